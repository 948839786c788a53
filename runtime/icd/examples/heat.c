/*
 * Heat spreading through a plate, split over MPI ranks. Each rank keeps a band of rows on its OpenCL device, and
 * swaps the rows at the band's edges with its neighbours after every step. Rank 0 checks the result on the host.
 *
 *     mpicc -O2 heat.c -o heat -lOpenCL -lm && mpirun -n 4 ./heat
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { WIDTH = 512, HEIGHT = 512, STEPS = 100, ROW_BYTES = WIDTH * sizeof(float) };

/* A band has one more row above and below it. The plate's rim is held at zero. */
static const char *SOURCE =
    "kernel void spread(global const float *before, global float *after) {\n"
    "    int x = get_global_id(0), width = get_global_size(0), i = (get_global_id(1) + 1) * width + x;\n"
    "    float left = x > 0 ? before[i - 1] : 0, right = x < width - 1 ? before[i + 1] : 0;\n"
    "    after[i] = 0.2f * (before[i] + left + right + before[i - width] + before[i + width]);\n"
    "}\n";

static void check(cl_int code, const char *what) {
    if (code != CL_SUCCESS) {
        fprintf(stderr, "%s failed with %d\n", what, code);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}
#define CHECK(call) check(call, #call)

static float initial(int x, int y) { return (x / 32 + y / 48) % 2 ? 100 : 0; }

static int first_row(int rank, int ranks) { return HEIGHT * rank / ranks; }

static cl_kernel build(cl_context context, cl_device_id device) {
    cl_int code;
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &code);
    check(code, "clCreateProgramWithSource");
    if ((code = clBuildProgram(program, 1, &device, "", NULL, NULL)) != CL_SUCCESS) {
        static char log[1 << 16];
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        fputs(log, stderr);
    }
    check(code, "clBuildProgram");
    cl_kernel kernel = clCreateKernel(program, "spread", &code);
    check(code, "clCreateKernel");
    clReleaseProgram(program);
    return kernel;
}

/* Sends row `from` of the band to one neighbour, and fills row `to` from the other. */
static void shift(cl_command_queue queue, cl_mem band, size_t from, int receiver, size_t to, int sender) {
    float out[WIDTH], in[WIDTH] = {0};
    CHECK(clEnqueueReadBuffer(queue, band, CL_TRUE, from * ROW_BYTES, ROW_BYTES, out, 0, NULL, NULL));
    MPI_Sendrecv(out, WIDTH, MPI_FLOAT, receiver, 0, in, WIDTH, MPI_FLOAT, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(clEnqueueWriteBuffer(queue, band, CL_TRUE, to * ROW_BYTES, ROW_BYTES, in, 0, NULL, NULL));
}

/* The largest difference between `plate` and the same steps on the host. */
static float largest_error(float (*plate)[WIDTH]) {
    static float grids[2][HEIGHT + 2][WIDTH + 2];
    float largest = 0;
    for (int step = 0; step <= STEPS; step++)
        for (int y = 1; y <= HEIGHT; y++)
            for (int x = 1; x <= WIDTH; x++) {
                float (*old)[WIDTH + 2] = grids[(step + 1) % 2];
                float sum = old[y][x] + old[y][x - 1] + old[y][x + 1] + old[y - 1][x] + old[y + 1][x];
                float value = grids[step % 2][y][x] = step ? 0.2f * sum : initial(x - 1, y - 1);
                float error = fabsf(value - plate[y - 1][x - 1]);
                if (step == STEPS && (error > largest || isnan(error))) largest = error;
            }
    return largest;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int above = rank > 0 ? rank - 1 : MPI_PROC_NULL, below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
    int first = first_row(rank, ranks);
    size_t rows = first_row(rank + 1, ranks) - first;

    cl_int code;
    cl_platform_id platform;
    cl_device_id device;
    cl_uint units;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    CHECK(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
    printf("rank %d: %zu rows, compute units: %u\n", rank, rows, units);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    check(code, "clCreateContext");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &code);
    check(code, "clCreateCommandQueueWithProperties");
    cl_kernel kernel = build(context, device);

    static float band[HEIGHT + 2][WIDTH], plate[HEIGHT][WIDTH];
    for (size_t y = 0; y < rows; y++)
        for (int x = 0; x < WIDTH; x++) band[y + 1][x] = initial(x, first + y);
    cl_mem bands[2];
    for (int i = 0; i < 2; i++) {
        bands[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, (rows + 2) * ROW_BYTES, band, &code);
        check(code, "clCreateBuffer");
    }

    for (int step = 0; step < STEPS; step++) {
        cl_mem before = bands[step % 2], after = bands[(step + 1) % 2];
        shift(queue, before, 1, above, rows + 1, below);
        shift(queue, before, rows, below, 0, above);
        CHECK(clSetKernelArg(kernel, 0, sizeof before, &before));
        CHECK(clSetKernelArg(kernel, 1, sizeof after, &after));
        CHECK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){WIDTH, rows}, NULL, 0, NULL, NULL));
    }
    CHECK(clEnqueueReadBuffer(queue, bands[STEPS % 2], CL_TRUE, ROW_BYTES, rows * ROW_BYTES, band, 0, NULL, NULL));

    int counts[ranks], starts[ranks], is_right = 1;
    for (int other = 0; other < ranks; other++) {
        starts[other] = first_row(other, ranks) * WIDTH;
        counts[other] = first_row(other + 1, ranks) * WIDTH - starts[other];
    }
    MPI_Gatherv(band, counts[rank], MPI_FLOAT, plate, counts, starts, MPI_FLOAT, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        float error = largest_error(plate);
        is_right = error < 1e-3f;
        printf("%d steps on %d ranks: %s, within %g of the host\n", STEPS, ranks, is_right ? "right" : "WRONG", error);
    }

    clReleaseMemObject(bands[0]);
    clReleaseMemObject(bands[1]);
    clReleaseKernel(kernel);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    MPI_Finalize();
    return !is_right;
}
