/* Builds source files as strings, launches the kernel `k(global int *out, int n)` with n = 3, and prints `out`.
 *
 *     host OPTIONS GLOBAL LOCAL LAUNCHES FILE [SECOND_FILE]
 *
 * The variable HOST may list further steps: `gpu`, `binary`, `fork` and `crash`. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static cl_int error;
static cl_context context;
static cl_device_id device;

#define TRY(call) \
    do { \
        call; \
        if (error) exit((fprintf(stderr, "error %d from %s\n", error, #call), 2)); \
    } while (0)

static int wants(const char *step) { return getenv("HOST") && strstr(getenv("HOST"), step); }

static cl_program from_file(const char *path) {
    static char text[1 << 16];
    size_t length = fread(text, 1, sizeof text, fopen(path, "rb"));
    cl_program program;
    TRY(program = clCreateProgramWithSource(context, 1, &(const char *){text}, &length, &error));
    return program;
}

static cl_program through_binary(cl_program program) {
    size_t size;
    TRY(error = clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    const unsigned char *bytes = malloc(size);
    TRY(error = clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL));
    TRY(program = clCreateProgramWithBinary(context, 1, &device, &size, &bytes, NULL, &error));
    TRY(error = clBuildProgram(program, 0, NULL, "", NULL, NULL));
    return program;
}

static void launch_kernels(cl_command_queue queue, cl_kernel kernel, size_t global, size_t local, long count) {
    while (count--) TRY(error = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    if (clFinish(queue)) fputs("a launch has failed\n", stderr);
}

int main(int count, char **words) {
    const char *options = words[1];
    size_t global = atol(words[2]), local = atol(words[3]);
    cl_platform_id platform;
    cl_uint platforms;
    TRY(error = clGetPlatformIDs(1, &platform, &platforms));
    if (platforms != 1) return 3;
    TRY(error = clGetDeviceIDs(platform, wants("gpu") ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    TRY(context = clCreateContext(NULL, 1, &device, NULL, NULL, &error));
    cl_program program = from_file(words[5]);
    if (count > 6) {
        cl_program parts[] = {program, from_file(words[6])};
        for (int n = 0; n < 2; n++) TRY(error = clCompileProgram(parts[n], 0, NULL, options, 0, NULL, NULL, NULL, NULL));
        TRY(program = clLinkProgram(context, 0, NULL, "", 2, parts, NULL, NULL, &error));
    } else {
        TRY(error = clBuildProgram(program, 0, NULL, options, NULL, NULL));
    }
    if (wants("binary")) program = through_binary(program);

    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem buffer;
    cl_int *out = calloc(global, sizeof *out), n = 3;
    TRY(queue = clCreateCommandQueue(context, device, 0, &error));
    TRY(error = clCreateKernelsInProgram(program, 1, &kernel, NULL));
    TRY(buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, global * sizeof *out, out, &error));
    TRY(error = clSetKernelArg(kernel, 0, sizeof buffer, &buffer) | clSetKernelArg(kernel, 1, sizeof n, &n));
    launch_kernels(queue, kernel, global, local, atol(words[4]));
    if (wants("fork")) {
        if (fork() == 0) {
            TRY(queue = clCreateCommandQueue(context, device, 0, &error));
            launch_kernels(queue, kernel, global, local, atol(words[4]));
            _exit(0);
        }
        wait(NULL);
    }
    if (wants("crash")) raise(SIGKILL);
    TRY(error = clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, global * sizeof *out, out, 0, NULL, NULL));
    printf("out:");
    for (size_t i = 0; i < global && i < 64; i++) printf(" %d", out[i]);
    puts("");
}
