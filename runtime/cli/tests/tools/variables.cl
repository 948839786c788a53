typedef struct { int whole; float2 halves; } Pair;
constant int primes[4] = {2, 3, 5, 7};

float scaled(float4 v, Pair pair) {
    float sum = v.x + v.w + pair.halves.y;
    return sum * pair.whole;
}

kernel void k(global int *out, int n) {
    local int tile[4];
    int i = get_global_id(0);
    float4 v = (float4)(i, 1, 2, 3);
    Pair pair = {n, (float2)(0.5f, 1.5f)};
    int history[3] = {0};
    for (int round = 0; round < n; round++) {
        tile[get_local_id(0)] = i * primes[round];
        barrier(CLK_LOCAL_MEM_FENCE);
        history[round] = tile[3 - get_local_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    int result = scaled(v, pair);
    out[i] = result + history[2];
}
