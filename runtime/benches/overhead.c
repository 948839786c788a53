/* The calls that overhead.rs makes, from C. Each function repeats its calls `count` times and ORs their codes. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdlib.h>

struct objects {
    cl_device_id device;
    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem x, y;
    void *host;
    size_t bytes;
};

#define REPEATED(name, ...)                            \
    cl_int name(struct objects *o, size_t count) {     \
        cl_int code = CL_SUCCESS;                      \
        for (size_t i = 0; i < count && !code; i++) {  \
            __VA_ARGS__                                \
        }                                              \
        return code | clFinish(o->queue);              \
    }

static cl_int launch(struct objects *o, cl_event *event) {
    float a = 1;
    size_t global = 64;
    cl_int code = clSetKernelArg(o->kernel, 0, sizeof a, &a);
    code |= clSetKernelArg(o->kernel, 1, sizeof o->x, &o->x);
    code |= clSetKernelArg(o->kernel, 2, sizeof o->y, &o->y);
    return code | clEnqueueNDRangeKernel(o->queue, o->kernel, 1, NULL, &global, NULL, 0, NULL, event);
}

REPEATED(query_number,
    cl_uint units;
    code = clGetDeviceInfo(o->device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);)

REPEATED(query_string,
    size_t size;
    code = clGetDeviceInfo(o->device, CL_DEVICE_NAME, 0, NULL, &size);
    char *name = malloc(size);
    code |= clGetDeviceInfo(o->device, CL_DEVICE_NAME, size, name, NULL);
    free(name);)

REPEATED(submit, code = launch(o, NULL);)

REPEATED(run,
    cl_event event;
    code = launch(o, &event);
    code |= clWaitForEvents(1, &event);
    code |= clReleaseEvent(event);)

REPEATED(read_buffer, code = clEnqueueReadBuffer(o->queue, o->x, CL_TRUE, 0, o->bytes, o->host, 0, NULL, NULL);)

REPEATED(write_buffer, code = clEnqueueWriteBuffer(o->queue, o->x, CL_TRUE, 0, o->bytes, o->host, 0, NULL, NULL);)
