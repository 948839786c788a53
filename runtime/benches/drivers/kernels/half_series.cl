// A power series in half precision. A driver without that arithmetic rounds a `float` at each step.
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half real;
#define rounded(x) (half)(x)
#else
typedef float real;
float rounded(float x) {
    ushort bits;
    vstore_half(x, 0, (half *)&bits);
    return vload_half(0, (half *)&bits);
}
#endif

kernel void half_series(global float *out, global const float *in) {
    real x = rounded(in[get_global_id(0)] / 2), sum = 1;
    for (int term = 0; term < 16; term++) sum = rounded(sum * x + 1);
    out[get_global_id(0)] = sum;
}
