int absent(int);
extern constant int missing[4];
constant int *constant leads_to_missing = missing;

int never_called(int n) {
    __asm__("mov.u32 %0, %%laneid;" : "=r"(n));
    if (n > 9) return absent(n) + *leads_to_missing;
    return never_called(n - 1) * never_called(n - 2) + (long double)n / 3;
}

typedef struct { bool has_plugin; int vendor; } Settings;
constant Settings settings = {false, 2};

bool is_vendor(constant Settings *all, int vendor) { return all->vendor == vendor; }

int lane(bool has_instruction) {
    int n = 7;
    if (has_instruction) __asm__("mov.u32 %0, %%laneid;" : "=r"(n));
    return n;
}

int pick(int kind, int n) {
    switch (kind) {
    case 0: return absent(n) ? missing[n] : never_called(n);
    default: return n + 1;
    }
}

int first_or_zero(constant int *table, bool has_table) { return has_table ? *table : 0; }

TEST(what_constants_rule_out) {
    CHECK(lane(is_vendor(&settings, 1)) == 7 && pick(3, one) == 2);
    int unused = missing[one];
    CHECK(first_or_zero(missing, false) == 0);
    for (int i = 1; i < 3; i++) CHECK(pick(i, one) == 2);
}
