typedef unsigned long long Wide;

constant Wide table[2] = {3, 0xFFFFFFFFFFFFFFFFULL};

TEST(literals) {
    ulong x = 0xFEDCBA9876543210UL * one;
    long y = -7000000001L * one;
    CHECK(x % 1000000007ULL == x % 1000000007UL && x / 1000LL == x / 1000UL);
    CHECK(y / 1000LL == -7000000 && y % 1000LL == -1 && y / -1000LL == 7000000 && y % -1000LL == -1);
    CHECK((x & 0xFFULL) * 0.25 == 4 && (float)(x * 1ULL) == (float)x && (double)(y * 1LL) == y);
    CHECK((long long)(-2.75 * one) == -2 && (Wide)(1e19 * one) == 10000000000000000000UL);
    CHECK(table[one] == ULONG_MAX && table[one - 1] / 2 == 1);
    CHECK(one * 1.5L == 1.5 && (__int128)y * y / y == y);
    switch (x >> 60ULL ^ 1ULL) {
    case 14: break;
    default: CHECK(false);
    }
}

TEST(all_128_bits) {
    ulong a = 0xFEDCBA9876543210UL * one, b = 0xF123456789ABCDEFUL;
    Wide product = (Wide)a * b;
    CHECK(product / a == b && (product + 5) % b == 5 && product / (product - 1) == 1);
    CHECK(-(long long)(product >> 1) / (long long)b == -(long long)(a >> 1));
    CHECK((product >> 64) == mul_hi(a, b) && ((Wide)-one) % ((Wide)1 << 127) == (Wide)-1 >> 1);
    // A tie goes to even, and any lower bit breaks it.
    Wide tie = ((Wide)one << 100) + ((Wide)1 << 76);
    CHECK((float)tie == 0x1p100f && (float)(tie + 1) == 0x1.000002p100f && (double)-(long long)tie == -0x1.000001p100);
    CHECK((Wide)(0x1.8p100 * one) == (Wide)3 << 99 && (long long)(-0x1p70f * one) == -((long long)1 << 70));
    CHECK(__builtin_popcountll(tie) == 2 && __builtin_ctzll(tie) == 76 && __builtin_clzll(tie) == 27);
    CHECK(__builtin_llabs(-5LL * one) == 5 && __builtin_llround(2.5 * one) == 3);
    Wide sum;
    CHECK(__builtin_add_overflow(product, product, &sum) && !__builtin_mul_overflow(tie, 4, &sum) && sum == tie * 4);
}
