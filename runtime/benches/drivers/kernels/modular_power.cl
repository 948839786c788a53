// Squares a number again and again modulo the prime 2^61 - 1, as number-theoretic transforms multiply.
kernel void modular_power(global uint *out, global const ulong *in) {
    const ulong prime = (1UL << 61) - 1;
    ulong x = in[get_global_id(0)];
    for (int round = 0; round < 32; round++) {
        ulong low = x * x, folded = (low & prime) + (low >> 61 | mul_hi(x, x) << 3);
        x = folded >= prime ? folded - prime : folded;
    }
    out[get_global_id(0)] = x;
}
