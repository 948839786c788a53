TEST(reductions) {
    int4 v = (int4)(5, -3, 12, 6) * one;
    float4 f = convert_float4(v);
    CHECK(__builtin_reduce_add(v) == 20 && __builtin_reduce_mul(v) == -1080);
    CHECK(__builtin_reduce_min(v) == -3 && __builtin_reduce_max(as_uint4(v)) == -3u);
    CHECK(__builtin_reduce_and(v) == 4 && __builtin_reduce_or(v) == -1 && __builtin_reduce_xor(v) == (5 ^ -3 ^ 12 ^ 6));
    CHECK(__builtin_reduce_max(f) == 12 && __builtin_reduce_min(f.xzw) == 5);
}

TEST(elementwise) {
    int2 v = (int2)(INT_MAX, -9) * one;
    CHECK(all(__builtin_elementwise_add_sat(v, v) == (int2)(INT_MAX, -18)) && __builtin_elementwise_abs(v).y == 9);
    CHECK(__builtin_elementwise_roundeven((float2)2.5f * one).y == 2 && __builtin_elementwise_max(v, v.yx).y == INT_MAX);
    CHECK(__builtin_convertvector(v, float2).y == -9 && __builtin_shufflevector(v, v, 1, 0).x == -9);
}

TEST(c_library) {
    float whole, x = 2.5f * one;
    int exponent;
    CHECK(__builtin_cbrtf(27 * one) == cbrt(27.0f * one) && __builtin_erf(x) == erf((double)x));
    CHECK(__builtin_hypotf(3, 4 * one) == 5 && __builtin_tanhf(x) == tanh(x) && __builtin_log1p(x) == log1p((double)x));
    CHECK(__builtin_frexpf(x, &exponent) == 0.625f && exponent == 2 && __builtin_ilogbf(x) == 1);
    CHECK(__builtin_modff(x, &whole) == 0.5f && whole == 2 && __builtin_scalbnf(x, 2) == 10);
    CHECK(__builtin_lroundf(x) == 3 && __builtin_lrintf(x) == 2 && __builtin_fmodf(x, 2) == 0.5f);
    CHECK(__builtin_isnormal(x) && __builtin_isinf_sign(-x / 0) == -1 && __builtin_fpclassify(0, 1, 2, 3, 4, x) == 2);
    char a[4] = {'a', 'b', one - 1, 'd'}, b[4] = {'a', 'b', 0, 'e'};
    CHECK(__builtin_strlen(a) == 2 && __builtin_memcmp(a, b, 2 + one) == 0 && __builtin_memcmp(a, b, 3 + one) < 0);
    CHECK(__builtin_strcmp(a, b) == 0 && __builtin_strcmp(a, b + one) < 0 && __builtin_strncmp(b + 3, a + 3, one) > 0);
}

TEST(bits_and_pointers) {
    uint carry, x = 0x80000001u * one;
    long product;
    CHECK(__builtin_addc(x, x, 1, &carry) == 3 && carry == 1 && __builtin_mul_overflow((ulong)x << 31, -4L, &product));
    CHECK(__builtin_parity(x) == 0 && __builtin_ffs(x << 3) == 4 && __builtin_clrsb(one) == 30);
    CHECK(__builtin_rotateleft32(x, 1) == 3 && __builtin_bswap16(one) == 256 && __builtin_flt_rounds() == 1);
    char bytes[64];
    char *aligned = __builtin_align_up(bytes + one, 16);
    CHECK(__builtin_is_aligned(aligned, 16) && aligned > bytes && aligned <= bytes + 16);
    CHECK(__builtin_object_size(bytes + one, 0) >= 63 && __builtin_object_size(bytes + one, 2) <= 63);
    ulong before = __builtin_readcyclecounter(), after = __builtin_readcyclecounter();
    CHECK(after >= before);
    if (__builtin_expect(one != 1, 0)) __builtin_trap();
}

// clang 18 makes invalid IR of the `__atomic` functions.
#if __clang_major__ > 18
TEST(atomics) {
    global uchar *byte = (global uchar *)answer + 1;
    global float *number = (global float *)answer;
    int steps = __sync_fetch_and_add(byte, 6) + __sync_fetch_and_xor(byte, 1);
    steps += __atomic_fetch_nand(byte, 5, __ATOMIC_SEQ_CST) + __atomic_exchange_n(byte, 0, __ATOMIC_SEQ_CST);
    __atomic_fetch_sub(number, 1.5f, __ATOMIC_RELAXED);
    bool swapped = __sync_bool_compare_and_swap(answer, as_int(-1.5f), 0);
    CHECK(steps == 0 + 6 + 7 + 0xFA && swapped);
}
#endif

__asm__("");

TEST(empty_assembly) {
    int x = one, y = 0, z = 3;
    float4 v = one;
    global int *pointer = answer;
    __asm__ volatile("" ::: "memory");
    __asm__ volatile("\n\t" : "+r"(x), "+r"(v), "+r"(pointer) : "r"(z), "m"(*answer));
    __asm__("/* copy */" : "=r"(y) : "0"(z));
    __asm__ volatile("# keep" : "+m"(z), "+g"(x));
    CHECK(x == 1 && y == 3 && z == 3 && v.w == 1 && pointer == answer);
}

constant float specials[] = {NAN, -INFINITY, 0.1f, 1e-40f};

TEST(special_constants) {
    CHECK(as_int(specials[one - 1]) == INT_MAX && as_int(NAN) == INT_MAX && specials[one] == -1 / (one - 1.0f));
    CHECK(as_int(specials[one + 1]) == 0x3DCCCCCD && as_int(specials[one + 2]) == 71362);
}
