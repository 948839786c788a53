// Each test relies on 32 work-items running in lock-step, and sets a bit of the result if it gives what it should.
// A group has 64 work-items, and `n` is 32.

uint value(uint id) { return id * id % 61 + 1; }

uint sum_of(uint first, uint end) {
    uint sum = 0;
    for (uint id = first; id < end; id++) sum += value(id);
    return sum;
}

typedef struct { uint a, b, c; } Triple;

#ifndef SHARED
#define SHARED volatile
#endif

kernel void k(global uint *out, int n) {
    local uint memory[9][64];
    local Triple triples[2][65];
    uint id = get_global_id(0), lane = id % 32, first = id - lane, own = get_local_id(0), base = own - lane, right = 0;

    // A reduction by halves, with a branch at each step.
    SHARED local uint *s = memory[0];
    s[own] = value(id);
    if (lane < 16) s[own] += s[own + 16];
    if (lane < 8) s[own] += s[own + 8];
    if (lane < 4) s[own] += s[own + 4];
    if (lane < 2) s[own] += s[own + 2];
    if (lane < 1) s[own] += s[own + 1];
    right |= s[base] == sum_of(first, first + 32);

    // A scan in place, whose steps read what neighbours are about to overwrite.
    s = memory[1];
    s[own] = value(id);
    for (uint step = 1; step < n; step *= 2) {
        uint before = lane >= step ? s[own - step] : 0;
        s[own] += before;
    }
    right |= (s[own] == sum_of(first, id + 1)) << 1;

    // A butterfly, with no branch at all.
    s = memory[2];
    s[own] = value(id);
    for (uint step = 16; step; step /= 2) s[own] += s[own ^ step];
    right |= (s[own] == sum_of(first, first + 32)) << 2;

    // Both sides of a branch have written by the time that they meet again.
    s = memory[3];
    if (value(id) & 1) s[own] = 3 * id; else s[own] = id + 7;
    right |= (s[own ^ 1] == (value(id ^ 1) & 1 ? 3 * (id ^ 1) : (id ^ 1) + 7)) << 3;

    // So have loops of uneven length.
    s = memory[4];
    s[own] = 0;
    for (uint other = first; other <= id; other++) s[own] += value(other);
    right |= (s[own ^ 31] == sum_of(first, (id ^ 31) + 1)) << 4;

    // One place serves for a broadcast from each lane in turn.
    s = memory[5];
    uint sum = 0;
    for (uint from = 0; from < n; from++) {
        if (lane == from) s[base] = value(id);
        sum += s[base];
    }
    right |= (sum == sum_of(first, first + 32)) << 5;

    // A vote: all clear one place, a few set it, and all read it.
    s = memory[6];
    uint passed = 0;
    for (uint round = 0; round < 4; round++) {
        s[base] = 0;
        if (lane == 5 * round && round != 2) s[base] = 1;
        passed += s[base];
    }
    right |= (passed == 3) << 7;

    // A histogram with no atomics: each writes its count under a tag until it finds that its own write has won.
    s = memory[7] + base + lane % 4;
    *s = 0;
    uint tagged;
    do {
        tagged = lane << 16 | ((*s & 0xffff) + 1);
        *s = tagged;
    } while (*s != tagged);
    right |= ((*s & 0xffff) == 8) << 8;

    // A lock that is given back in the iteration that took it.
    s = memory[8] + base;
    s[0] = s[1] = 0;
    for (bool done = false; !done;) {
        if (atomic_cmpxchg(s, 0, 1) == 0) {
            s[1]++;
            done = true;
            atomic_xchg(s, 0);
        }
    }
    right |= (s[1] == 32) << 9;

    // Whole structs are copied and cleared between looks at the neighbour's.
    local Triple *mine = triples[0] + own;
    triples[1][own].b = value(id);
    mine->b = 100;
    uint before = mine[1].b;
    *mine = triples[1][own];
    uint copied = mine[1].b;
    __builtin_memset(mine, 0, sizeof *mine);
    right |= (lane == 31 || (before == 100 && copied == value(id + 1) && mine[1].b == 0)) << 10;

    // A rotation through global memory.
    SHARED global uint *g = out;
    g[id] = value(id);
    for (int turn = 0; turn < 3; turn++) g[id] = g[first + (lane + 1) % 32];
    right |= (g[id] == value(first + (lane + 3) % 32)) << 6;
    g[id] = right;
}
