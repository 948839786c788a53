"""The Python package on our driver. Each `type: ignore` is a mistake that mypy must go on finding."""

import ctypes
import gc
import os
import subprocess
import sys
import threading
import unittest
import weakref
from array import array

import clforge_opencl as cl

platform = cl.get_platform_ids()[0]
device = cl.get_device_ids(platform, cl.DeviceType.CPU)[0]
context = cl.create_context([device], properties=[cl.ContextProperties.PLATFORM(platform)])
queue = cl.create_command_queue_with_properties(context, device)

SOURCE = "kernel void add(global int *x, int n, local int *scratch) { *scratch = n; x[get_global_id(0)] += *scratch; }"


def built() -> cl.Program:
    program = cl.create_program_with_source(context, [SOURCE[:9], SOURCE[9:]])
    cl.build_program(program)
    return program


def buffer_of(*numbers: int) -> cl.Mem:
    return cl.create_buffer(context, cl.MemFlags.COPY_HOST_PTR, 4 * len(numbers), host_ptr=array("i", numbers).tobytes())


def read(buffer: cl.Mem) -> list[int]:
    size = cl.get_mem_object_info(buffer, cl.MemInfo.SIZE)
    numbers = array("i", bytes(size))
    cl.enqueue_read_buffer(queue, buffer, True, 0, size, numbers)
    return list(numbers)


class Queries(unittest.TestCase):
    def test_results_have_their_types(self) -> None:
        name: str = cl.get_platform_info(platform, cl.PlatformInfo.NAME)
        version: cl.Version = cl.get_device_info(device, cl.DeviceInfo.NUMERIC_VERSION)
        sizes: list[int] = cl.get_device_info(device, cl.DeviceInfo.MAX_WORK_ITEM_SIZES)
        self.assertEqual((name, version.major, len(sizes)), ("clforge", 3, 3))
        self.assertIs(cl.get_device_info(device, cl.DeviceInfo.AVAILABLE), True)
        self.assertIn(cl.DeviceType.CPU, cl.get_device_info(device, cl.DeviceInfo.TYPE))
        self.assertIsNone(cl.get_device_info(device, cl.DeviceInfo.PARENT_DEVICE))
        self.assertEqual(cl.get_context_info(context, cl.ContextInfo.DEVICES), [device])
        listed = cl.get_device_info(device, cl.DeviceInfo.EXTENSIONS_WITH_VERSION)
        self.assertEqual([it.name.decode() for it in listed], cl.get_device_info(device, cl.DeviceInfo.EXTENSIONS).split())
        status = cl.get_event_info(cl.create_user_event(context), cl.EventInfo.COMMAND_EXECUTION_STATUS)
        self.assertIs(status, cl.CommandExecutionStatus.SUBMITTED)
        self.assertEqual(cl.CommandExecutionStatus(-5), -5)

    def test_every_query_of_the_device_decodes_or_is_unknown_to_it(self) -> None:
        answered = 0
        for query in vars(cl.DeviceInfo).values():
            if isinstance(query, cl.Query):
                try:
                    cl.get_device_info(device, query)
                    answered += 1
                except cl.InvalidValueError:
                    pass
        self.assertGreater(answered, 100)

    def test_binaries_make_a_program_again(self) -> None:
        binaries = cl.get_program_info(built(), cl.ProgramInfo.BINARIES)
        program, statuses = cl.create_program_with_binary(context, [device], binaries)
        cl.build_program(program)
        names = [cl.get_kernel_info(it, cl.KernelInfo.FUNCTION_NAME) for it in cl.create_kernels_in_program(program)]
        self.assertEqual((statuses, names), ([0], ["add"]))


class Calls(unittest.TestCase):
    def test_properties_structs_and_images(self) -> None:
        flags = cl.QueueProperties.QUEUE_PROPERTIES(cl.CommandQueueProperties.PROFILING_ENABLE)
        timed = cl.create_command_queue_with_properties(context, device, properties=[flags])
        self.assertEqual(cl.get_command_queue_info(timed, cl.CommandQueueInfo.PROPERTIES_ARRAY), [0x1093, 2, 0])
        pixel = cl.ImageFormat(cl.ChannelOrder.RGBA, cl.ChannelType.UNSIGNED_INT8)
        shape = cl.ImageDesc(image_type=cl.MemObjectType.IMAGE2D, image_width=2, image_height=1)
        image, pixels = cl.create_image(context, 0, pixel, shape), bytearray(8)
        cl.enqueue_fill_image(timed, image, array("I", [1, 2, 3, 4]), [0, 0, 0], [2, 1, 1])
        cl.enqueue_read_image(timed, image, True, [0, 0, 0], [2, 1, 1], 0, 0, cl.address(pixels))
        self.assertEqual(list(pixels), [1, 2, 3, 4] * 2)
        whole = buffer_of(5, 6, 7)
        self.assertEqual(read(cl.create_sub_buffer(whole, 0, cl.BufferCreateType.REGION, cl.BufferRegion(0, 8))), [5, 6])
        shape.mem_object = whole.address
        self.assertEqual(shape.buffer, whole.address)

    def test_an_error_names_its_function_and_causes(self) -> None:
        with self.assertRaises(cl.InvalidKernelNameError) as caught:
            cl.create_kernel(built(), "subtract")
        self.assertEqual((caught.exception.code, caught.exception.function), (-46, "clCreateKernel"))
        self.assertIn("CL_INVALID_KERNEL_NAME (-46). The program has no kernel of that name. The", str(caught.exception))

    def test_a_failed_link_keeps_its_log(self) -> None:
        part = cl.create_program_with_source(context, ["void absent(void); kernel void k() { absent(); }"])
        cl.compile_program(part)
        with self.assertRaises(cl.LinkProgramFailureError) as caught:
            cl.link_program(context, [part])
        self.assertIn("absent", cl.get_program_build_info(caught.exception.result, device, cl.ProgramBuildInfo.LOG))

    def test_a_callback_hears_of_its_event(self) -> None:
        event, heard, called = cl.create_user_event(context), [], threading.Event()

        def hear(subject: cl.Event, status: int) -> None:
            heard.append((subject == event, status))
            called.set()

        cl.set_event_callback(event, cl.CommandExecutionStatus.COMPLETE, hear)
        cl.set_user_event_status(event, cl.CommandExecutionStatus.COMPLETE)
        self.assertTrue(called.wait(120))
        self.assertEqual(heard, [(True, 0)])

    def test_a_deprecated_function_warns(self) -> None:
        with self.assertWarnsRegex(DeprecationWarning, "clCreateCommandQueueWithProperties"):
            cl.create_command_queue(context, device, 0)

    def test_mistakes_are_refused_before_the_driver_sees_them(self) -> None:
        buffer, kernel = buffer_of(1, 2), cl.create_kernel(built(), "add")
        twice = [cl.QueueProperties.SIZE(1)] * 2
        with self.assertRaisesRegex(TypeError, "param_name must be a query of DeviceInfo"):
            cl.get_device_info(device, cl.PlatformInfo.NAME)  # type: ignore[arg-type]
        with self.assertRaisesRegex(TypeError, "command_queue must be a CommandQueue, not Context"):
            cl.finish(context)  # type: ignore[arg-type]
        with self.assertRaisesRegex(TypeError, "give a number its width"):
            cl.set_kernel_arg(kernel, 1, 7)  # type: ignore[arg-type]
        with self.assertRaisesRegex(TypeError, "entries of ContextProperties"):
            cl.create_context([device], properties=twice)  # type: ignore[arg-type]
        with self.assertRaisesRegex(TypeError, "size of ptr cannot be checked"):
            cl.enqueue_read_image(queue, buffer, True, [0] * 3, [1] * 3, 0, 0, bytearray(1))  # type: ignore[arg-type]
        with self.assertRaisesRegex(ValueError, "CL_QUEUE_SIZE twice"):
            cl.create_command_queue_with_properties(context, device, properties=twice)
        with self.assertRaisesRegex(ValueError, "ptr has 7 bytes, but the size is 8"):
            cl.enqueue_read_buffer(queue, buffer, True, 0, 8, bytearray(7))
        with self.assertRaisesRegex(TypeError, "ptr must be writable"):
            cl.enqueue_read_buffer(queue, buffer, True, 0, 8, bytes(8))
        with self.assertRaisesRegex(ValueError, "local_work_size has a length of 1, but needs 2"):
            cl.enqueue_nd_range_kernel(queue, kernel, [2, 2], local_work_size=[1])
        with self.assertRaisesRegex(OverflowError, "size is -1"):
            cl.create_buffer(context, 0, -1)
        with self.assertRaisesRegex(TypeError, "strings must be a list"):
            cl.create_program_with_source(context, SOURCE)
        with self.assertRaisesRegex(AttributeError, "no field 'width'"):
            cl.ImageDesc(width=1)
        buffer.release()
        with self.assertRaisesRegex(ValueError, "Mem has been released"):
            read(buffer)


class Lifetimes(unittest.TestCase):
    def test_an_object_is_released_once_and_a_queried_one_is_retained(self) -> None:
        def count() -> int:
            return cl.get_command_queue_info(queue, cl.CommandQueueInfo.REFERENCE_COUNT)

        event = cl.enqueue_marker_with_wait_list(queue)
        cl.finish(queue)
        before = count()
        again = cl.get_event_info(event, cl.EventInfo.COMMAND_QUEUE)
        assert again is not None
        with again:
            self.assertEqual(count(), before + 1)
        del again
        self.assertEqual(count(), before)

    def test_a_kernel_and_its_clone_keep_their_arguments(self) -> None:
        kernel, freed = cl.create_kernel(built(), "add"), threading.Event()
        with buffer_of(1, 2) as buffer:
            cl.set_mem_object_destructor_callback(buffer, lambda _: freed.set())
            cl.set_kernel_arg(kernel, 0, buffer)
        cl.set_kernel_arg(kernel, 1, ctypes.c_int32(40))
        cl.set_kernel_arg(kernel, 2, cl.Size(4))
        clone = cl.clone_kernel(kernel)
        kernel.release()
        self.assertFalse(freed.is_set())
        cl.wait_for_events([cl.enqueue_nd_range_kernel(queue, clone, [2], local_work_size=[1])])
        clone.release()
        self.assertTrue(freed.wait(120))

    def test_memory_lives_for_as_long_as_a_command_uses_it(self) -> None:
        buffer, gate, numbers = buffer_of(0, 0), cl.create_user_event(context), array("i", [8, 9])
        watch = weakref.ref(numbers)
        cl.enqueue_write_buffer(queue, buffer, False, 0, 8, numbers, event_wait_list=[gate])
        del numbers
        cl.flush(queue)
        gc.collect()
        is_kept = watch() is not None
        cl.set_user_event_status(gate, cl.CommandExecutionStatus.COMPLETE)
        self.assertEqual((is_kept, read(buffer), watch()), (True, [8, 9], None))

    def test_memory_lives_for_as_long_as_a_buffer_uses_it(self) -> None:
        numbers, freed = array("i", [3, 4]), threading.Event()
        watch = weakref.ref(numbers, lambda _: freed.set())
        buffer = cl.create_buffer(context, cl.MemFlags.USE_HOST_PTR, 8, host_ptr=numbers)
        del numbers
        gc.collect()
        self.assertEqual((watch() is None, read(buffer)), (False, [3, 4]))
        del buffer
        self.assertTrue(freed.wait(120))

    def test_callbacks_that_are_due_at_the_exit_are_delivered_first(self) -> None:
        script = """if True:
            from square import cl, context, kernel, queue
            cl.set_kernel_arg(kernel, 0, kept := cl.create_buffer(context, cl.MemFlags.USE_HOST_PTR, 1 << 22, host_ptr=bytearray(1 << 22)))
            for _ in range(20):
                event = cl.enqueue_nd_range_kernel(queue, kernel, [1 << 20])
                cl.set_event_callback(event, cl.CommandExecutionStatus.COMPLETE, lambda *_: print("heard"))
            cl.flush(queue)
            cl._callbacks.PATIENCE = 120  # A busy machine may stall for longer than a user would.
        """
        ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
        self.assertEqual((ran.returncode, ran.stderr, ran.stdout.count("heard")), (0, "", 20))


class Loading(unittest.TestCase):
    def test_a_platform_has_the_functions_of_its_extensions_and_no_others(self) -> None:
        by_type = cl.create_context_from_type(cl.DeviceType.CPU)
        cl.finish(cl.create_command_queue_with_properties_khr(by_type, device))
        with self.assertRaisesRegex(cl.MissingFunction, "clCreateFromGLBuffer is missing from the platform 'clforge'"):
            cl.create_from_gl_buffer(context, 0, 1)

    def test_an_old_platform_lacks_newer_functions(self) -> None:
        script = "import sys, clforge_opencl as cl; cl.load(sys.argv[1]); cl.unload_platform_compiler(cl.get_platform_ids()[0])"
        ran = subprocess.run([sys.executable, "-c", script, os.environ["OLD_PLATFORM"]], capture_output=True, text=True)
        self.assertIn("MissingFunction: clUnloadPlatformCompiler is missing from the platform 'OpenCL 1.1 old'", ran.stderr)


unittest.main()
