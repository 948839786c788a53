// A matrix product through local memory. `a` is transposed, and each work-item makes four columns of two rows.
kernel void tiled_product(global float4 *out, global const float2 *a, global const float4 *b, uint size) {
    local float2 a_tile[16][16];
    local float4 b_tile[16][8];
    int x = get_local_id(0), y = get_local_id(1), row = get_group_id(1) * 16;
    float4 upper = 0, lower = 0;
    for (int start = 0; start < size; start += 16) {
        for (int part = x; part < 16; part += 8) a_tile[y][part] = a[(start + y) * (size / 2) + row + part];
        b_tile[y][x] = b[(start + y) * (size / 4) + get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++) {
            upper += a_tile[k][y].x * b_tile[k][x];
            lower += a_tile[k][y].y * b_tile[k][x];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[2 * (row + y) * (size / 4) + get_global_id(0)] = upper;
    out[(2 * (row + y) + 1) * (size / 4) + get_global_id(0)] = lower;
}
