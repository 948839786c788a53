typedef struct {
    int2 bounds;
    float scale;
} Range;

constant int first_primes[] = {2, 3, 5, 7};

static bool is_prime(int n) {
    for (int divisor = 2; divisor * divisor <= n; divisor++)
        if (n % divisor == 0) return false;
    return true;
}

// Counts the primes below 10,000.
kernel void k(global int *out) {
    local int count;
    Range range = {(int2)(8, 10000), 1.0f};
    count = sizeof first_primes / sizeof *first_primes + first_primes[get_global_id(0)] - 2;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int n = range.bounds.x; n < range.bounds.y; n++) count += is_prime(n);
    *out = max(count, 0) * range.scale;
}
