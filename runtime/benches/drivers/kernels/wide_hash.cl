// A toy hash of sixteen messages at once, vectorised by hand as password crackers are.
kernel void wide_hash(global uint16 *out, global const uint16 *messages) {
    size_t i = get_global_id(0);
    uint16 state[8];
    for (uint n = 0; n < 8; n++) state[n] = messages[i] + n;
    for (uint round = 0; round < 32; round++)
#pragma unroll
        for (uint n = 0; n < 8; n++) state[n] += rotate(state[(n + 1) % 8], (uint16)(9)) ^ (state[(n + 5) % 8] + round);
    out[i] = state[7];
}
