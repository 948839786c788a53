typedef struct { float3 a; char c; int d[3]; } Record;
typedef struct { int a, b; } Pair;
typedef uint2 Alias;

constant Record records[2] = {{(float3)(1, 2, -0.5f), 'a', {1, -2, 3}}};
constant char *constant names[] = {" a\\\n", "b" + 1};
constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST;

Pair twice(int a) { return (Pair){a, a}; }
inline float4 swapped(float4 x) { return x.wzyx; }

kernel void inner(global int *out) {
    local int shared[5];
    shared[out[0]] = twice(out[1]).b;
    out[2] = shared[out[3]];
}

__attribute__((reqd_work_group_size(4, 2, 1))) __attribute__((vec_type_hint(uint4)))
kernel void outer(global float3 *restrict out, Record record, const local Alias *pairs, char3 small,
                  volatile global int *flags, constant short *table) {
    local short tile[8];
    int i = get_global_id(0);
    switch (i) {
    case 1: out[i] = record.a * out[i] + records[i].a; break;
    case 3: out[1].x = swapped(out[2].xyzz).x; break;
    case 4: case 9: case -7: tile[i & 7] = table[names[i][0]]; break;
    }
    for (int n = 0; n < i; n++) flags[n] = as_int(small) + tile[n] + pairs[n].y;
    inner((global int *)out);
}
