/* Runs a kernel through the C loader, and calls what is missing. It is C99 and C++ alike. */
#define CL_TARGET_OPENCL_VERSION 300
#include "opencl_loader.h"
#include <CL/cl_ext.h>
#include <stdio.h>

int main(int count, char **arguments) {
    const char *source = "kernel void square(global float *x) { x[get_global_id(0)] *= x[get_global_id(0)]; }";
    float numbers[] = {1, 2, 3, 4};
    size_t items = 4;
    struct clforge_functions library, cl;
    cl_platform_id platform;
    cl_device_id device;
    cl_int code;
    if (count != 2 || !clforge_open(&library) || library.clGetPlatformIDs(1, &platform, NULL)) return 1;
    if (clforge_load_platform(&cl, &library, platform)) return 2;

    cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = cl.clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = cl.clCreateCommandQueueWithPropertiesKHR(context, device, NULL, NULL);
    cl_program program = cl.clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    cl.clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    cl_kernel kernel = cl.clCreateKernel(program, "square", NULL);
    cl_mem buffer = cl.clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, NULL);
    cl.clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    cl.clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL);
    cl.clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, NULL);
    printf("%g %g %g %g\n", numbers[0], numbers[1], numbers[2], numbers[3]);

    printf("an extension: library %d, platform %d\n", library.has.clCreateCommandQueueWithPropertiesKHR,
           cl.has.clCreateCommandQueueWithPropertiesKHR);
    buffer = cl.clCreateFromGLBuffer(context, 0, 1, &code);
    printf("not listed: library %d, platform %d, gives %d %d\n", library.has.clCreateFromGLBuffer,
           cl.has.clCreateFromGLBuffer, buffer != NULL, code);

    clforge_load(&library, clforge_symbol, dlopen(arguments[1], RTLD_NOW));
    library.clGetPlatformIDs(1, &platform, NULL);
    if (clforge_load_platform(&cl, &library, platform)) return 3;
    printf("too new: library %d, gives %d\n", library.has.clUnloadPlatformCompiler, cl.clUnloadPlatformCompiler(platform));

    clforge_load(&library, NULL, NULL);
    printf("no library: %d %d\n", library.clGetPlatformIDs(1, &platform, NULL), clforge_load_platform(&cl, &library, platform));
    return 0;
}
