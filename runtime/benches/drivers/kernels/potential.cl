// The electric potential over a plane, from charges whose strength is in w.
kernel void potential(global float *out, global const float4 *charges, uint count) {
    size_t x = get_global_id(0), y = get_global_id(1), width = get_global_size(0);
    float3 place = (float3)(x, y, -100) / width;
    float sum = 0;
    for (uint i = 0; i < count; i++) {
        float3 apart = charges[i].xyz - place;
        sum += charges[i].w * rsqrt(dot(apart, apart));
    }
    out[y * width + x] = sum;
}
