// A scan within each work-group of 256, with 16 barriers.
kernel void running_maximum(global uint *out, global const uint *in) {
    local uint tile[256];
    uint item = get_local_id(0), best = in[get_global_id(0)];
    for (uint reach = 1; reach < 256; reach *= 2) {
        tile[item] = best;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item >= reach)
            best = max(best, tile[item - reach]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = best;
}
