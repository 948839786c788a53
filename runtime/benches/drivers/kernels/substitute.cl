// Rounds of a toy cipher, which looks up each byte in a table in local memory.
kernel void substitute(global uint *out, global const uchar *table) {
    local uchar box[256];
    box[get_local_id(0)] = table[get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    uint word = get_global_id(0);
    for (int round = 0; round < 16; round++) {
        uchar4 bytes = as_uchar4(word);
        word = rotate(as_uint((uchar4)(box[bytes.x], box[bytes.y], box[bytes.z], box[bytes.w])), 5u);
    }
    out[get_global_id(0)] = word;
}
