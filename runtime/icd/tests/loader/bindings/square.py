from array import array

import clforge_opencl as cl

device = cl.get_device_ids(cl.get_platform_ids()[0], cl.DeviceType.ALL)[0]
context = cl.create_context([device])
queue = cl.create_command_queue_with_properties(context, device)
source = "kernel void square(global float *x) { x[get_global_id(0)] *= x[get_global_id(0)]; }"
program = cl.create_program_with_source(context, [source])
cl.build_program(program)
kernel = cl.create_kernel(program, "square")

numbers = array("f", [1, 2, 3, 4])
buffer = cl.create_buffer(context, cl.MemFlags.COPY_HOST_PTR, 16, host_ptr=numbers)
cl.set_kernel_arg(kernel, 0, buffer)
cl.enqueue_nd_range_kernel(queue, kernel, [4])
cl.enqueue_read_buffer(queue, buffer, True, 0, 16, numbers)
print(list(numbers))
