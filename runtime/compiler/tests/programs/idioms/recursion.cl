uint common_divisor(uint a, uint b) { return b ? common_divisor(b, a % b) : a; }

static long factorial(int n) {
    if (n < 2) return 1;
    return n * factorial(n - 1);
}

bool is_odd(uint n);
bool is_even(uint n) { return n == 0 ? true : is_odd(n - 1); }
bool is_odd(uint n) { return n == 0 ? false : is_even(n - 1); }

__attribute__((always_inline)) int halved(int n) { return n / 2; }

void count_bits(int n, int *total) {
    if (n == 0) return;
    *total += n & 1;
    count_bits(halved(n), total);
}

float2 power(float2 x, float2 product, int n) { return n ? power(x, product * x, n - 1) : product; }

TEST(becomes_a_loop) {
    int total = 0;
    count_bits(one * 0x1234, &total);
    CHECK(common_divisor(84 * one, 360) == 12 && factorial(15 * one) == 1307674368000);
    CHECK(is_even(100000 * one) && is_odd(7 * one) && total == 5 && power((float2)(2, 3), 1, 4 * one).y == 81);
}
