use super::{check, each, kernel, noise, range};
use clforge_compiler::abi::Variant;
use clforge_compiler::{Options, Program, Source};

#[test]
fn each_work_item_keeps_what_it_had_when_it_left_a_loop() {
    let input = noise(72);
    let source = "KERNEL {
        int i = get_global_id(1) * 36 + get_global_id(0), j, k = 0;
        for (j = 0; j < n; j++) {
            if ((in[i] >> j & 3) == 0) continue;
            for (k = 0; k < j; k++)
                if ((in[i] >> (k + j) & 15) == 5) goto found;
            if (j * j > i) break;
        }
        k = 99;
    found:
        out[i] = 100 * j + k;
    }";
    let expected = each(72, |i| {
        for j in (0..12).filter(|j| input[i] >> j & 3 != 0) {
            if let Some(k) = (0..j).find(|k| input[i] >> (k + j) & 15 == 5) {
                return 100 * j + k;
            } else if j * j > i as u32 {
                return 100 * j + 99;
            }
        }
        1299
    });
    check(source, range([36, 2], [36, 2]), &input, 12, &expected);
}

#[test]
fn a_divergent_loop_is_right_on_integers_of_every_width() {
    let input = noise(72);
    for (ty, bits) in [("uchar", 8), ("ushort", 16), ("uint", 32), ("ulong", 64)] {
        let source = "KERNEL {
            int i = get_global_id(1) * 36 + get_global_id(0);
            T x = in[i] * (ulong)in[i], turns = 0;
            for (; (x & 14) != 0 && turns < (T)n; turns++)
                x = x & 1 ? (T)(5 * x + 3) : (T)(x >> 1);
            out[i] = turns + (uint)(x >> (4 * sizeof x) << 8);
        }";
        let expected = each(72, |i| {
            let ones = u64::MAX >> (64 - bits);
            let (mut x, mut turns) = (u64::from(input[i]).pow(2) & ones, 0);
            while x & 14 != 0 && turns < 40 {
                (x, turns) = (if x & 1 == 1 { x.wrapping_mul(5).wrapping_add(3) & ones } else { x >> 1 }, turns + 1);
            }
            turns + (x >> (bits / 2) << 8) as u32
        });
        check(&format!("typedef {ty} T; {source}"), range([36, 2], [36, 2]), &input, 40, &expected);
    }
}

#[test]
fn a_tree_sum_is_right_after_some_work_items_have_returned() {
    let input = noise(100);
    let source = "KERNEL {
        local uint sums[64];
        size_t own = get_local_id(0), i = get_global_id(0);
        sums[own] = i < n ? in[i] : 0;
        if (i >= n) return;
        for (size_t step = 32; step > 0; step /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (own < step) sums[own] += sums[own + step];
        }
        if (own == 0) out[get_group_id(0)] = sums[0];
    }";
    let expected: Vec<u32> =
        input.chunks(64).map(|group| group.iter().fold(0, |sum: u32, &x| sum.wrapping_add(x))).collect();
    check(source, range([128, 1], [64, 1]), &input, 100, &expected);
}

#[test]
fn a_barrier_in_a_loop_of_uneven_length_is_met_by_all() {
    let source = "KERNEL {
        local uint board[3][32];
        uint own = get_local_id(0), sum = 0;
        for (int turn = 0; turn < n + own % 4; turn++) {
            if (turn < n) {
                board[turn][own] = own * turn;
                barrier(CLK_LOCAL_MEM_FENCE);
                sum += board[turn][31 - own];
            }
            sum += 1000;
        }
        out[own] = sum;
    }";
    check(source, range([32, 1], [32, 1]), &[0], 3, &each(32, |i| (3 + i as u32 % 4) * 1000 + 3 * (31 - i as u32)));
}

#[test]
fn division_is_exact_and_never_traps() {
    let mut input = noise(128);
    input[..6].copy_from_slice(&[0, 1, u32::MAX, 1 << 31, 7, 49]);
    let source = "KERNEL {
        int i = get_global_id(0), x = in[i], y = (int)in[(i + 127) % 128] >> i % 32;
        uint some = x / y + (uint)x % (uint)y + (short)x / (short)(y | 1), more = x / n + (uint)x / (uint)n + x % -n;
        out[i] = more + (y == 0 || y == -1 ? 0 : some);
    }";
    let expected = each(128, |i| {
        let (x, y) = (input[i] as i32, input[(i + 127) % 128] as i32 >> (i % 32));
        let some = if y == 0 || y == -1 {
            [0; 3]
        } else {
            [x / y, (x as u32 % y as u32) as i32, i32::from(x as i16) / i32::from((y | 1) as i16)]
        };
        some.into_iter().chain([x / 49, (x as u32 / 49) as i32, x % -49]).fold(0, i32::wrapping_add) as u32
    });
    check(source, range([128, 1], [64, 1]), &input, 49, &expected);
}

#[test]
fn calls_that_double_at_each_level_are_not_all_inlined() {
    let levels = (1..=17).map(|n| format!("uint f{n}(uint x) {{ return f{0}(f{0}(x) + {n}); }}\n", n - 1));
    let source = format!(
        "uint f0(uint x) {{ uint a[12]; a[x & 7] = x; a[8] = 0; return a[x & 7] * 5 + get_local_id(0); }}\n{}
         KERNEL {{ out[get_global_id(0)] = f17(n); }}",
        levels.collect::<String>()
    );
    fn level(n: u32, x: u32, id: u32) -> u32 {
        if n == 0 { x.wrapping_mul(5).wrapping_add(id) } else { level(n - 1, level(n - 1, x, id).wrapping_add(n), id) }
    }
    check(&source, range([3, 1], [3, 1]), &[0], 1, &each(3, |i| level(17, 1, i as u32)));
}

#[test]
fn a_function_kept_apart_runs_only_for_the_work_items_that_call_it() {
    let levels = (1..=14).map(|n| format!("uint f{n}(uint x) {{ return f{0}(f{0}(x) + {n}); }}\n", n - 1));
    let source = format!(
        "uint f0(uint x) {{ return x * 5 + 1; }}\n{}
         bool mark(global uint *p, uint x) {{ if (x % 5 == 0) return false; *p += f14(x); return x & 1; }}
         KERNEL {{ int i = get_global_id(0); if (i < n && in[i] % 3 && mark(out + i, in[i])) mark(out + i, i); }}",
        levels.collect::<String>()
    );
    fn level(n: u32, x: u32) -> u32 {
        if n == 0 { x.wrapping_mul(5).wrapping_add(1) } else { level(n - 1, level(n - 1, x).wrapping_add(n)) }
    }
    let (input, mark) = (noise(37), |x: u32| if x.is_multiple_of(5) { 0 } else { level(14, x) });
    let expected = each(37, |i| match input[i] {
        x if x % 3 == 0 || x % 5 == 0 => 0,
        x => mark(x).wrapping_add((x & 1) * mark(i as u32)),
    });
    check(&source, range([64, 1], [64, 1]), &input, 37, &expected);
}

#[test]
fn code_grows_in_step_with_the_number_of_conditional_barriers() {
    let lines = |stages: usize| {
        let stage = |n| {
            format!("if (on[{n}]) {{ t[own] = v; barrier(1); v += t[63 - own]; barrier(1); }} else v = v * 3 + {n};")
        };
        let stages: String = (0..stages).map(stage).collect();
        let source = format!(
            "kernel void k(global uint *on) {{ local uint t[64]; uint own = get_local_id(0), v = own; {stages} on[999 + own] = v; }}"
        );
        kernel(&source).widened_ir(&Variant::general()).unwrap().lines().count()
    };
    assert!(lines(120) < 4 * lines(40));
}

#[test]
fn a_work_group_scan_goes_by_local_ids_on_every_walk() {
    let source = "KERNEL { out[get_local_linear_id()] = work_group_scan_exclusive_add(1u); }";
    check(source, range([64, 4], [64, 4]), &[0], 0, &each(256, |i| i as u32));
}

#[test]
fn an_endless_loop_that_nobody_enters_does_no_harm() {
    let source = "KERNEL {
        int i = get_global_id(0);
        if (in[i] == 1) for (;;) out[i]++;
        out[i] = 2;
        if (in[i] != 1) out[i] += i; else for (;;) out[i]--;
    }";
    check(source, range([20, 1], [20, 1]), &[0; 20], 0, &each(20, |i| 2 + i as u32));
}

#[test]
fn barriers_that_double_at_each_level_fail_the_build() {
    let levels: String = (1..=40).map(|n| format!("void f{n}() {{ f{0}(); f{0}(); }}\n", n - 1)).collect();
    let source = format!("void f0() {{ barrier(1); }}\n{levels}kernel void k() {{ f40(); }}");
    let error = Program::build(Source::Text(source.as_bytes()), &Options::default()).unwrap_err();
    assert!(error.log.contains("kernel `k`: it has more than 1000000 instructions"), "{error}");
}
