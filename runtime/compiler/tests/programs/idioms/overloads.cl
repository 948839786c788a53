typedef struct { float re, im; } Complex;

OVERLOAD int fma(int a, int b, int c) { return a * b + c + 1000; }
static inline OVERLOAD int floor(int x) { return x; }
OVERLOAD Complex sqrt(Complex z) { return z; }
// A prototype of one real overload must not hide the others either.
OVERLOAD float exp2(float);
#define DEFINE_STEP(T) OVERLOAD T step(T edge, T x) { return x >= edge ? 7 : 0; }
DEFINE_STEP(int)
int trunc(int x) { return -x; }

OVERLOAD float atomic_add(volatile global float *p, float x) {
    int old, seen = as_int(*p);
    do old = seen, seen = atomic_cmpxchg((volatile global int *)p, old, as_int(as_float(old) + x));
    while (seen != old);
    return as_float(old);
}

TEST(both_are_reached) {
    float half_of_one = 0.5f * one;
    CHECK(fma(half_of_one, 3.0f, 0.25f) == 1.75f && fma(one, 2, 3) == 1005);
    CHECK(floor(-half_of_one) == -1 && floor(one) == 1);
    CHECK(sqrt(0.25f * one) == 0.5f && sqrt((Complex){one, 2}).im == 2);
    CHECK(sizeof exp2(200.0 * one) == 8 && exp2(200.0 * one) > 1e60);
    CHECK(step(0.75f, half_of_one) == 0 && step(0.25f, half_of_one) == 1 && step(0, one) == 7);
    CHECK(trunc(1.5f * one) == 1 && trunc(one) == -1);
    CHECK(all(floor((float4)half_of_one) == 0));
}

TEST(atomics) {
    atomic_add((global float *)answer, 1.5f * one);
    int bits = atomic_add(answer, one);
    bool is_right = bits == as_int(1.5f) && *answer == bits + 1;
    *answer = 0;
    CHECK(is_right);
}

// A kernel may have the name of a built-in that it calls.
kernel void dot(global int *answer) { *answer = dot((float2)(*answer, 1), (float2)1); }
