// A power series in half precision.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void half_series(global float *out, global const float *in) {
    half x = (half)in[get_global_id(0)] * 0.5h, sum = 1;
    for (int term = 0; term < 16; term++) sum = sum * x + 1;
    out[get_global_id(0)] = sum;
}
