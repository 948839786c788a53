// A loop whose length differs from each work-item to the next, on 64-bit integers.
kernel void collatz(global ushort *out) {
    ulong n = get_global_id(0) + 1;
    ushort steps = 0;
    for (; n != 1; steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    out[get_global_id(0)] = steps;
}
