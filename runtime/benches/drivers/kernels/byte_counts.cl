// Each work-group of 256 counts the bytes of one block, with atomics in local memory.
kernel void byte_counts(global uint *out, global const uchar *text, uint block) {
    local uint counts[256];
    size_t item = get_local_id(0);
    counts[item] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (size_t at = item; at < block; at += 256)
        atomic_inc(&counts[text[get_group_id(0) * block + at]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = counts[item];
}
