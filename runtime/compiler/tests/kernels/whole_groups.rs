//! Kernels whose work-group is one tile, with its local memory in registers.

use clforge_compiler::abi::{Plan, Variant, Walk};
use clforge_compiler::launch::{Argument, Launch};

use crate::{Fenced, check, each, kernel, noise, range};

fn best_walk(source: &str, local: [u64; 2]) -> Walk {
    let kernel = kernel(&source.replace("KERNEL", "kernel void k(global uint *out, global const uint *in, int n)"));
    let buffers = [(); 2].map(|()| Fenced::new(&[0; 4096]));
    let arguments = [buffers[0].argument(), buffers[1].argument(), Argument::Value(&[1, 0, 0, 0])];
    let mut facts = Launch::new(&kernel, &range(local.map(|length| 4 * length), local), arguments).facts();
    facts.arguments.clear();
    kernel.code(&Variant { plan: Plan::Best, facts }).unwrap().layout.tile.walk
}

#[test]
fn a_tree_sum_is_right_in_the_group_that_fails_its_guard_too() {
    let source = "KERNEL { local uint part[64]; int l = get_local_id(0), i = get_global_id(0);
        part[l] = i < n ? in[i] : 0;
        for (int step = 32; step > 0; step /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (l < step) part[l] += part[l + step];
        }
        if (l == 0) out[get_group_id(0)] = part[0]; }";
    let input = noise(150);
    let sums = each(4, |group| input.iter().skip(64 * group).take(64).fold(0, |sum, &x| x.wrapping_add(sum)));
    check(source, range([256, 1], [64, 1]), &input, 150, &sums);
    assert_eq!(best_walk(source, [64, 1]), Walk::WholeGroup);
}

#[test]
fn a_transposition_through_a_padded_tile_stops_at_its_borders() {
    let source = "KERNEL { local uint tile[8][9];
        int x = get_local_id(0), y = get_local_id(1), left = 8 * get_group_id(0), top = 8 * get_group_id(1);
        if (left + x < n && top + y < 19) tile[y][x] = in[(top + y) * n + left + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (top + x < 19 && left + y < n) out[(left + y) * 19 + top + x] = tile[x][y]; }";
    let input = noise(27 * 19);
    check(source, range([32, 24], [8, 8]), &input, 27, &each(27 * 19, |at| input[at % 19 * 27 + at / 19]));
    assert_eq!(best_walk(source, [8, 8]), Walk::WholeGroup);
}

#[test]
fn work_items_that_are_apart_at_a_barrier_keep_their_regions() {
    let source = "KERNEL { local uint v[32]; int l = get_local_id(0);
        if (in[l] & 1) { v[l] = in[l]; barrier(CLK_LOCAL_MEM_FENCE); out[l] = v[31 - l]; }
        else { v[l] = ~in[l]; barrier(CLK_LOCAL_MEM_FENCE); out[l] = v[31 - l] + 1; } }";
    let input = noise(32);
    let stored = each(32, |l| if input[l] & 1 == 1 { input[l] } else { !input[l] });
    check(source, range([32, 1], [32, 1]), &input, 0, &each(32, |l| stored[31 - l].wrapping_add(!input[l] & 1)));
}

/// Each step reads a place that is made from the local id, and then writes another, under conditions of several kinds.
#[test]
fn random_exchanges_through_local_memory_agree_with_a_model() {
    type Rule = (String, Box<dyn Fn(usize, u32) -> usize>);
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let local = [[64, 1], [32, 1], [16, 4], [8, 8], [4, 8]][random.usize(..5)];
        let size = (local[0] * local[1]) as usize;
        let (ty, ones) = [("uint", u32::MAX), ("ushort", 0xffff), ("ulong", u32::MAX)][random.usize(..3)];
        let input = noise(2 * size);
        let mut own = input.clone();
        let mut memory: Vec<u32> = (0..4 * size).map(|at| input[at / size / 2 * size + at % size] & ones).collect();
        let mut steps = String::new();
        for _ in 0..4 {
            let mut place = || -> Rule {
                let c = random.usize(1..size);
                match random.u8(..5) {
                    0 => (format!("l + {c}"), Box::new(move |l, _| l + c)),
                    1 => (format!("l ^ {c}"), Box::new(move |l, _| l ^ c)),
                    2 => (format!("2 * l + {}", c & 1), Box::new(move |l, _| 2 * l + (c & 1))),
                    3 => (format!("{} - l", size + c), Box::new(move |l, _| size + c - l)),
                    _ => (format!("l % 4 * {} + l / 4", size / 4), Box::new(move |l, _| l % 4 * (size / 4) + l / 4)),
                }
            };
            let (from, to) = (place(), place());
            let mut condition = || -> Rule {
                let c = 1 << random.u8(..6);
                match random.u8(..5) {
                    0 => (format!("l < {c}"), Box::new(move |l, _| (l < c).into())),
                    1 => (format!("l >= {c}"), Box::new(move |l, _| (l >= c).into())),
                    2 => ("l % 3 == 0".into(), Box::new(|l, _| (l % 3 == 0).into())),
                    3 => ("x & 2".into(), Box::new(|_, x| x as usize & 2)),
                    _ => ("1".into(), Box::new(|_, _| 1)),
                }
            };
            let (reads, writes) = (condition(), condition());
            steps += &format!("WAIT; if ({}) x += v[{}]; WAIT; if ({}) v[{}] = x;", reads.0, from.0, writes.0, to.0);
            for (own, memory) in own.chunks_mut(size).zip(memory.chunks_mut(2 * size)) {
                for (l, x) in own.iter_mut().enumerate().filter(|(l, x)| reads.1(*l, **x) != 0) {
                    *x = x.wrapping_add(memory[from.1(l, 0)]);
                }
                for (l, x) in own.iter().enumerate().filter(|(l, x)| writes.1(*l, **x) != 0) {
                    memory[to.1(l, 0)] = x & ones;
                }
            }
        }
        let source = format!(
            "#define WAIT barrier(CLK_LOCAL_MEM_FENCE)
            KERNEL {{ local {ty} v[2 * {size}];
            uint l = get_local_id(1) * {} + get_local_id(0), i = get_group_id(0) * {size} + l, x = in[i];
            v[l] = v[{size} + l] = x; {steps} WAIT; out[i] = x ^ v[l] ^ 3 * v[{size} + l]; }}",
            local[0]
        );
        let at = |i: usize| i / size * 2 * size + i % size;
        let expected = each(2 * size, |i| own[i] ^ memory[at(i)] ^ memory[at(i) + size].wrapping_mul(3));
        check(&source, range([2 * local[0], local[1]], local), &input, 0, &expected);
    }
}
