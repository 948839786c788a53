// Written for a CPU: each of a few work-items adds up, in order, the energies of the points within reach of its own.
kernel void pair_energy(global float *out, global const float4 *points, uint count) {
    float4 own = points[get_global_id(0)];
    float energy = 0;
    for (uint other = 0; other < count; other++) {
        float3 apart = points[other].xyz - own.xyz;
        float square = dot(apart, apart) + 0.01f;
        if (square < 0.3f) energy += points[other].w * exp(-square) / sqrt(square);
    }
    out[get_global_id(0)] = energy / count;
}
