// Rounds of a toy block cipher: additions, rotations and exclusive ors in one long chain.
kernel void feistel(global uint2 *out, constant uint *keys, uint rounds) {
    size_t i = get_global_id(0);
    uint2 block = (uint2)(i, 0);
    for (uint r = 0; r < rounds; r++)
        block = (uint2)(block.y, block.x ^ (rotate(block.y, 7u) + (block.y >> 3) + keys[r]));
    out[i] = block;
}
