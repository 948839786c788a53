// Bound by memory: two loads and a store for each multiply-add.
kernel void blend(global float *out, global const float *a, global const float *b) {
    size_t i = get_global_id(0);
    out[i] = a[i] + 0.25f * (b[i] - a[i]);
}
