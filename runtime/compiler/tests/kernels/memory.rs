use std::num::Wrapping;

use clforge_compiler::abi::{Facts, Plan, Variant};

use super::{check, each, kernel, noise, range};

fn assert_no_gather(report: &str) {
    assert!(!report.contains("gather") && !report.contains("scatter"), "{report}");
}

#[test]
fn unsigned_ids_that_wrap_in_an_idle_lane_stay_contiguous() {
    let input = noise(99);
    let source = "KERNEL { uint i = get_global_id(0); if (i > 0 && i < n) out[i] = in[i - 1]; }";
    assert_no_gather(&check(
        source,
        range([128, 1], [64, 1]),
        &input,
        100,
        &each(100, |i| if i > 0 { input[i - 1] } else { 0 }),
    ));
}

#[test]
fn records_are_read_and_written_by_shuffles_up_to_the_last_byte() {
    let input = noise(3 * 96 - 1);
    let source = "KERNEL { int i = get_global_id(0); out[2 * i] = in[3 * i + 1]; out[2 * i + 1] = in[3 * i]; }";
    assert_no_gather(&check(source, range([96, 1], [32, 1]), &input, 0, &each(192, |i| input[i / 2 * 3 + 1 - i % 2])));
}

#[test]
fn a_reversed_array_needs_no_gather() {
    let input = noise(70);
    let source = "KERNEL { size_t i = get_global_id(0); out[i] = in[n - 1 - i]; }";
    assert_no_gather(&check(source, range([70, 1], [35, 1]), &input, 70, &each(70, |i| input[69 - i])));
}

#[test]
fn a_groups_copy_moves_its_bytes_and_no_others() {
    let input = noise(2 * 64);
    let source = "KERNEL {
        local uchar staged[256];
        size_t start = get_group_id(0) * 256;
        event_t event = async_work_group_copy(staged + 3, (global uchar *)in + start + 1, n, 0);
        wait_group_events(1, &event);
        event = async_work_group_copy((global uchar *)out + start + 1, staged + 3, n, 0);
        wait_group_events(1, &event);
    }";
    for bytes in [0, 7, 64, 72, 253] {
        let mask = |i: usize| {
            u32::from_le_bytes([0, 1, 2, 3].map(|n| 255 * u8::from((1..=bytes).contains(&(i % 64 * 4 + n)))))
        };
        check(source, range([40, 1], [20, 1]), &input, bytes as u32, &each(128, |i| input[i] & mask(i)));
    }
}

#[test]
fn each_work_item_copies_and_fills_its_own_number_of_bytes() {
    let input = noise(40 * 64);
    let source = "KERNEL {
        size_t id = get_global_id(0);
        global uchar *row = (global uchar *)out + 256 * id;
        __builtin_memset(row + 1, 0x80 + id, 6 * id);
        __builtin_memcpy(row + 2, (global uchar *)in + 256 * id + 3, n * id);
    }";
    let bytes: Vec<u8> = input.iter().flat_map(|word| word.to_le_bytes()).collect();
    for step in [0, 3, 5] {
        let byte = |at: usize| match (at / 256, at % 256) {
            (id, place) if (2..2 + step * id).contains(&place) => bytes[at + 1],
            (id, place) if (1..=6 * id).contains(&place) => 0x80 + id as u8,
            _ => 0,
        };
        let expected = each(40 * 64, |i| u32::from_le_bytes([0, 1, 2, 3].map(|n| byte(4 * i + n))));
        check(source, range([40, 1], [20, 1]), &input, step as u32, &expected);
    }
}

#[test]
fn one_work_item_fills_scans_and_sums_local_memory_for_its_group() {
    let input = noise(2 * 200);
    let source = "KERNEL {
        local uint t[200], total;
        uint id = get_local_id(0), sum = 0;
        if (id == 0) for (uint i = 0; i < 200; i++) t[i] = 5;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id == 21) for (uint i = 0; i < n; i++) t[i] = in[get_group_id(0) * 200 + i];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id % 3 == 1) for (uint i = 0; i < n; i++) sum += t[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id == 39) { uint run = 0; for (uint i = 0; i < 200; i++) t[i] = run += t[i]; total = run; }
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = t[5 * id] + 3 * sum + 7 * total;
    }";
    for n in [0, 16, 17, 199] {
        let expected = each(80, |i| {
            let (id, element) = (i % 40, |k: usize| Wrapping(if k < n { input[i / 40 * 200 + k] } else { 5 }));
            let sum = |count: usize| (0..count).map(element).sum::<Wrapping<u32>>();
            (sum(5 * id + 1) + Wrapping(3) * sum(if id % 3 == 1 { n } else { 0 }) + Wrapping(7) * sum(200)).0
        });
        let report = check(source, range([80, 1], [40, 1]), &input, n as u32, &expected);
        assert!(report.contains("iterations at a time"), "{report}");
    }
}

#[test]
fn bytes_of_a_pixel_move_as_one_word() {
    let input = noise(75);
    let source =
        "KERNEL { int i = get_global_id(0); ((global uchar4 *)out)[i] = ((global const uchar4 *)in)[i].wzyx; }";
    assert_no_gather(&check(source, range([75, 1], [25, 1]), &input, 0, &each(75, |i| input[i].swap_bytes())));
}

#[test]
fn a_loop_along_a_row_is_transposed() {
    let input = noise(40 * 21);
    let source =
        "KERNEL { int i = get_global_id(0); for (int j = 0; j < n; j++) out[i] = out[i] * 3 + in[i * n + j]; }";
    let expected =
        each(40, |i| input[i * 21..][..21].iter().fold(0, |sum: u32, &x| sum.wrapping_mul(3).wrapping_add(x)));
    let report = check(source, range([40, 1], [20, 1]), &input, 21, &expected);
    assert!(report.contains(":1: transposition of"), "{report}");
}

#[test]
fn the_report_names_the_lines_that_gather_and_why() {
    let input = noise(64);
    let source = "KERNEL {\n int i = get_global_id(0);\n uint x = in[in[i] % 64];\n out[i * 20 % 67] = x;\n}";
    let mut expected = vec![0; 67];
    (0..64).for_each(|i| expected[i * 20 % 67] = input[input[i] as usize % 64]);
    let report = check(source, range([64, 1], [64, 1]), &input, 0, &expected);
    assert!(report.contains(":3: gather: the address depends on data") && report.contains(":4: scatter"), "{report}");
}

#[test]
fn clamped_and_wrapped_neighbours_are_right_at_the_borders() {
    let (width, height) = (200, 5);
    let input = noise(width * height);
    let source = "KERNEL {
        int x = get_global_id(0), y = get_global_id(1), flat = y * n + x;
        out[flat] = in[y * n + clamp(x - 2, 0, n - 1)] ^ in[flat / n * n + (flat % n + 1) % n] ^ in[max(y - 1, 0) * n + (x == 0 ? n - 1 : x - 1)];
    }";
    let at = |x: usize, y: usize| input[y * width + x % width];
    let expected = each(width * height, |i| {
        let (x, y) = (i % width, i / width);
        at(x.saturating_sub(2), y) ^ at(x + 1, y) ^ at(x + width - 1, y.saturating_sub(1))
    });
    check(source, range([200, 5], [8, 5]), &input, 200, &expected);
}

#[test]
fn a_private_array_with_a_uniform_index_is_contiguous() {
    let input = noise(48);
    let source = "KERNEL {
        int i = get_global_id(0);
        uint a[200];
        for (int j = 0; j < n; j++) a[j] = in[i] + j;
        for (int j = 0; j < n; j++) out[i] += a[n - 1 - j] * j;
    }";
    let expected = each(48, |i| {
        (0..150u32).fold(0, |sum: u32, j| sum.wrapping_add(input[i].wrapping_add(149 - j).wrapping_mul(j)))
    });
    assert_no_gather(&check(source, range([48, 1], [48, 1]), &input, 150, &expected));
}

#[test]
fn a_float_sum_by_compare_exchange_becomes_one_atomic() {
    let source = "KERNEL {
        volatile global float *p = (volatile global float *)out + get_global_id(0) % 3;
        union { uint u; float f; } next, expected, current;
        current.f = *p;
        do {
            expected.f = current.f;
            next.f = expected.f + 0.5f;
            current.u = atomic_cmpxchg((volatile global uint *)p, expected.u, next.u);
        } while (current.u != expected.u);
    }";
    let report = check(source, range([96, 1], [32, 1]), &[0], 0, &[16f32.to_bits(); 3]);
    assert!(!report.contains("width 1 "), "{report}");
}

#[test]
fn each_usual_form_of_a_retried_update_is_vectorised_and_loses_nothing() {
    let (sum, greatest) = ((0..96).sum(), 95);
    for (update, expected) in [
        ("for (;;) { uint seen = atomic_cmpxchg(p, old, old + x); if (seen == old) break; old = seen; }", sum),
        ("while (old < x) { uint seen = atomic_cmpxchg(p, old, x); if (seen == old) break; old = seen; }", greatest),
        ("while ((old = *p) < x && atomic_cmpxchg(p, old, x) != old);", greatest),
        ("while (!atomic_compare_exchange_strong((global atomic_uint *)p, &old, old + x));", sum),
        ("while (old < x && !atomic_compare_exchange_weak((global atomic_uint *)p, &old, x));", greatest),
    ] {
        let source =
            format!("KERNEL {{ volatile global uint *p = out; uint x = get_global_id(0), old = *p; {update} }}");
        let report = check(&source, range([96, 1], [32, 1]), &[0], 0, &[expected]);
        assert!(!report.contains("width 1 "), "{update}: {report}");
    }
}

#[test]
fn a_lock_is_taken_by_one_work_item_at_a_time() {
    let source = "KERNEL { while (atomic_cmpxchg(out, 0, 1) != 0); out[1] += 2; atomic_xchg(out, 0); }";
    let report = check(source, range([64, 1], [32, 1]), &[0], 0, &[0, 128]);
    assert!(report.contains("width 1 "), "{report}");
}

#[test]
fn lanes_that_share_a_counter_each_get_their_own_number() {
    let source = "KERNEL { if (get_global_id(0) % 3) out[1 + atomic_inc(out)] += 1; }";
    check(source, range([90, 1], [45, 1]), &[0], 0, &each(61, |i| if i == 0 { 60 } else { 1 }));
}

#[test]
fn bytes_under_a_mask_are_right_across_pages_and_up_to_the_last_one() {
    let input = noise(1500);
    let source = "KERNEL {
        int i = get_global_id(0);
        if (i < n && i % 7 != 3) ((global uchar *)out)[i + 3] = ((global const uchar *)in)[i + 3] ^ 1;
    }";
    let byte = |at: usize| if at >= 3 && (at - 3) % 7 != 3 { input[at / 4].to_le_bytes()[at % 4] ^ 1 } else { 0 };
    let expected = each(1500, |i| u32::from_le_bytes([0, 1, 2, 3].map(|n| byte(4 * i + n))));
    check(source, range([6016, 1], [64, 1]), &input, 5997, &expected);
}

#[test]
fn a_window_of_bytes_under_a_mask_is_right_across_pages_and_up_to_the_last_one() {
    let input = noise(1500);
    let source = "KERNEL {
        int i = get_global_id(0);
        if (i >= n) return;
        uchar8 window = vload8(0, (global const uchar *)in + i);
        out[i] = window.s0 + 3 * window.s3 + 5 * window.s7;
    }";
    let byte = |at: usize| u32::from(input[at / 4].to_le_bytes()[at % 4]);
    check(
        source,
        range([6000, 1], [15, 1]),
        &input,
        5993,
        &each(5993, |i| byte(i) + 3 * byte(i + 3) + 5 * byte(i + 7)),
    );
}

#[test]
fn three_fields_of_scattered_records_are_read_without_the_fourth() {
    let input = noise(3 * 64);
    let source = "KERNEL { int i = get_global_id(0); uint3 p = vload3(i == 9 ? 63 : in[i] % 64, in); out[i] = p.x ^ p.y * p.z; }";
    let expected = each(64, |i| {
        let point = &input[3 * if i == 9 { 63 } else { input[i] as usize % 64 }..];
        point[0] ^ point[1].wrapping_mul(point[2])
    });
    assert_no_gather(&check(source, range([64, 1], [32, 1]), &input, 0, &expected));
}

#[test]
fn records_of_every_length_keep_their_fields_apart() {
    for length in [3, 4, 5, 6, 8, 16] {
        let input = noise(40 * length);
        let source = format!(
            "KERNEL {{ int i = get_global_id(0) * {length}; uint a[{length}];
                for (int j = 0; j < {length}; j++) a[j] = in[i + j];
                for (int j = 0; j < {length}; j++) out[i + j] = a[{length} - 1 - j] + j; }}"
        );
        let expected =
            each(40 * length, |at| input[at + length - 1 - 2 * (at % length)].wrapping_add((at % length) as u32));
        check(&source, range([40, 1], [20, 1]), &input, 0, &expected);
    }
}

#[test]
fn arms_that_store_to_one_place_each_keep_their_value() {
    let input = noise(100);
    let source = "KERNEL {
        int i = get_global_id(0);
        if (i >= n) return;
        if (in[i] & 1) { out[2 * i] = 1; out[2 * i + 1] = in[i]; }
        else if (in[i] & 2) out[2 * i + 1] = 7;
        else if (in[i] & 4) { out[2 * i] = 2; out[2 * i + 1] = 9; }
        else out[2 * i] = 3;
    }";
    let pair = |x: u32| [[1, x], [0, 7], [2, 9], [3, 0]][x.trailing_zeros().min(3) as usize];
    check(source, range([128, 1], [64, 1]), &input, 100, &each(200, |at| pair(input[at / 2])[at % 2]));
}

#[test]
fn a_private_table_of_counts_takes_every_update_and_shows_what_is_read_between_them() {
    let source = "KERNEL {
        int i = get_global_id(0);
        uint counts[64] = {0}, seen = 0;
        for (int k = 0; k < n + i % 3; k++) {
            uint x = in[i + k];
            counts[x & 63] += x;
            if (x & 64) counts[x >> 26] -= 3;
            counts[x >> 8 & 63] = 5 - counts[x >> 8 & 63];
            seen += counts[x >> 16 & 63]++;
        }
        for (int k = 0; k < 64; k++) seen = seen * 3 + counts[k];
        out[i] = seen;
    }";
    let input = noise(200);
    let expected = each(100, |i| {
        let (mut counts, mut seen) = ([Wrapping(0u32); 64], Wrapping(0));
        for &x in &input[i..][..40 + i % 3] {
            let place = |shift: u32| (x >> shift & 63) as usize;
            counts[place(0)] += x;
            counts[place(26)] -= if x & 64 != 0 { 3 } else { 0 };
            counts[place(8)] = Wrapping(5) - counts[place(8)];
            seen += counts[place(16)];
            counts[place(16)] += 1;
        }
        counts.iter().fold(seen, |seen, count| seen * Wrapping(3) + count).0
    });
    check(source, range([100, 1], [100, 1]), &input, 40, &expected);
}

#[test]
fn groups_of_one_share_a_vector_and_keep_their_own_local_memory() {
    let source = "KERNEL {
        local uint table[40];
        uint i = get_group_id(0), sum = get_num_groups(0);
        for (int k = 0; k < n; k++) table[k] = in[i + k];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < n; k++) sum = sum * 3 + table[sum % n];
        atomic_xchg(out + i, sum);
    }";
    let input = noise(140);
    let step = |i: usize, sum: u32| sum.wrapping_mul(3).wrapping_add(input[i + sum as usize % 40]);
    let expected = each(100, |i| (0..40).fold(100, |sum, _| step(i, sum)));
    let range = range([100, 1], [1, 1]);
    check(source, range, &input, 40, &expected);

    let kernel = kernel(&source.replace("KERNEL", "kernel void k(global uint *out, global const uint *in, int n)"));
    let facts = Facts { small: true, zero_offset: true, local_size: range.local, ..Facts::default() };
    assert!(kernel.code(&Variant { plan: Plan::Best, facts }).unwrap().layout.ungrouped);
}

#[test]
fn pooled_atomics_all_arrive_with_few_addresses_or_many() {
    let input = noise(40_000);
    let source = "KERNEL { uint x = in[get_global_id(0)]; atomic_add(out + x % n, x); atomic_dec(out + (x >> 29)); }";
    for bins in [10, 30_000, 300_001] {
        let mut expected = vec![0u32; bins];
        for &x in &input {
            expected[x as usize % bins] = expected[x as usize % bins].wrapping_add(x);
            expected[x as usize >> 29] = expected[x as usize >> 29].wrapping_sub(1);
        }
        check(source, range([40_000, 1], [100, 1]), &input, bins as u32, &expected);
    }
}

#[test]
fn pooled_atomics_leave_the_neighbours_of_their_elements_alone() {
    let input = noise(64);
    let source = "KERNEL { uint x = in[get_global_id(0)]; atomic_min((global int *)out + x % 7 * 3, (int)x); }";
    let least = |bin: usize| input.iter().filter(|&&x| x as usize % 7 * 3 == bin).fold(0, |a, &x| a.min(x as i32));
    check(source, range([64, 1], [32, 1]), &input, 0, &each(19, |bin| least(bin) as u32));
}

#[test]
fn butterflies_swap_the_right_pairs_at_every_distance() {
    let source = "KERNEL {
        size_t i = get_global_id(0), row = get_global_id(1) * 101;
        if ((i ^ n) < 101 && in[i] % 3 != 0) out[row + (i ^ n)] = in[(i ^ n) + 27] + i;
    }";
    let wide = "KERNEL {
        uint i = get_global_id(0);
        if (get_global_id(1) == 0 && (i ^ n) < 64) ((global ulong *)out)[i ^ n] = ((global const ulong *)in)[i ^ n] + 1;
    }";
    let input = noise(128);
    for n in [0, 1, 6, 15, 16, 45] {
        let partner = |at: usize| (at % 101) ^ n;
        let value = |at: usize| input[at % 101 + 27].wrapping_add(partner(at) as u32);
        let expected = each(404, |at| if input[partner(at)].is_multiple_of(3) { 0 } else { value(at) });
        let report = check(source, range([128, 4], [64, 4]), &input, n as u32, &expected);
        assert!(report.contains("swap places in pairs"), "{report}");
        check(wide, range([128, 4], [64, 4]), &input, n as u32, &each(128, |at| input[at] + u32::from(at % 2 == 0)));
    }
}

#[test]
fn rows_that_share_a_register_keep_their_own_values() {
    let source = "KERNEL {
        int at = get_global_id(1) * 64 + get_global_id(0);
        global const uchar *bytes = (global const uchar *)in;
        uchar low = bytes[at], high = bytes[get_global_id(1)];
        for (int k = 0; k < n; k++) {
            uchar mixed = rotate(low, (uchar)3) ^ high;
            high = max(mixed, add_sat(high, (uchar)k));
            low = min(mixed, low) + (uchar)(high > 200 ? 1 : 77);
        }
        ((global uchar *)out)[at] = low ^ high;
    }";
    let input = noise(128);
    let bytes: Vec<u8> = input.iter().flat_map(|word| word.to_le_bytes()).collect();
    let result = |at: usize| {
        let (low, high) = (0..9).fold((bytes[at], bytes[at / 64]), |(low, high), k| {
            let mixed = low.rotate_left(3) ^ high;
            let high = mixed.max(high.saturating_add(k));
            (mixed.min(low).wrapping_add(if high > 200 { 1 } else { 77 }), high)
        });
        low ^ high
    };
    let expected = each(128, |word| u32::from_le_bytes([0, 1, 2, 3].map(|n| result(4 * word + n))));
    check(source, range([64, 8], [64, 4]), &input, 9, &expected);
}

#[test]
fn atomics_that_the_kernel_can_observe_are_not_held_back() {
    let by = |more: &str| format!("KERNEL {{ int i = get_global_id(0); atomic_add(out + i, 5); {more}; }}");
    for (more, value) in
        [("out[i] *= 2", 10), ("atomic_max(out + i, 7)", 7), ("atomic_add(out + i, atomic_add(out + i, 0))", 10)]
    {
        check(&by(more), range([64, 1], [32, 1]), &[0], 0, &[value; 64]);
    }
}

#[test]
fn work_items_may_write_different_components_of_one_vector() {
    let bodies = [
        "v[i / 4][i % 4] = i + 1;",
        "((volatile global uint4 *)v)[i / 4][i % 4] += i + 1;",
        "if (i % 2 == 0) { global uint4 *p = v + i / 4; (*p)[i % 4] = i + 1; (*p)[i % 4 + 1] = i + 2; }",
        "global uint4 *p = v + i / 4; if (i % 4 == 0) { p->x = i + 1; if (n) p->y = i + 2; } if (i % 4 == 2) p->hi = i + (uint2)(1, 2);",
        "local uint8 l[4]; l[i % 32 / 8][i % 8] = i + 1; barrier(CLK_LOCAL_MEM_FENCE); out[i] = ((local uint *)l)[i % 32];",
    ];
    for body in bodies {
        let source = format!("KERNEL {{ uint i = get_global_id(0); global uint4 *v = (global uint4 *)out; {body} }}");
        check(&source, range([64, 1], [32, 1]), &[0], 1, &each(64, |i| i as u32 + 1));
    }
}

#[test]
fn a_clamp_holds_for_ids_that_count_down() {
    let source = "KERNEL { int x = get_global_id(0), y = get_global_id(1); out[y * 128 + x] = in[min(150 - x, n)] + in[max(100 - x, 0)]; }";
    let input = noise(141);
    let expected = each(256, |i| input[(150 - i % 128).min(140)].wrapping_add(input[100usize.saturating_sub(i % 128)]));
    check(source, range([128, 2], [64, 2]), &input, 140, &expected);
}

fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[test]
fn pixels_of_three_bytes_move_up_to_the_last_and_no_further() {
    let (input, count) = (noise(75), 100);
    let source = "KERNEL { int i = get_global_id(0);
        if (i < n) vstore3(vload3(i, (global const uchar *)in).zxy, i, (global uchar *)out); }";
    let turned: Vec<u8> = bytes_of(&input).chunks(3).flat_map(|pixel| [pixel[2], pixel[0], pixel[1]]).collect();
    let expected = each(75, |i| u32::from_le_bytes(turned[4 * i..][..4].try_into().unwrap()));
    assert_no_gather(&check(source, range([128, 1], [64, 1]), &input, count, &expected));
}

#[test]
fn scaled_pixels_are_found_near_and_far_up_to_both_ends_of_their_pages() {
    let input = noise(3 * 1024);
    let source = "KERNEL { int i = get_global_id(0), x = min((int)(i * (n / 8.0f)), 4095);
        uchar3 pixel = vload3(x, (global const uchar *)in); out[i] = pixel.x + 256 * pixel.y + 65536 * pixel.z; }";
    for eighths in [3, 9, 12, 21, 100] {
        let bytes = bytes_of(&input);
        let pixel = |x: usize| u32::from_le_bytes([bytes[3 * x], bytes[3 * x + 1], bytes[3 * x + 2], 0]);
        check(
            source,
            range([4096, 1], [64, 1]),
            &input,
            eighths,
            &each(4096, |i| pixel((i * eighths as usize / 8).min(4095))),
        );
    }
}

#[test]
fn a_table_may_be_shorter_than_its_index_allows() {
    let source =
        "KERNEL { uint i = get_global_id(0); out[i] = ((global const ushort *)in)[(uchar)(in[i % n] % (2 * n))]; }";
    for words in [5, 128, 1024] {
        let input = noise(words);
        let entry = |at: u32| input[at as usize / 2] >> (at % 2 * 16) & 0xffff;
        let expected = each(70, |i| entry((input[i % words] % (2 * words as u32)) & 255));
        check(source, range([70, 1], [35, 1]), &input, words as u32, &expected);
    }
}

#[test]
fn a_small_local_table_is_looked_up_by_data() {
    let input = noise(96);
    let source = "KERNEL { local uchar box[96]; int i = get_local_id(0);
        box[i] = in[i]; barrier(CLK_LOCAL_MEM_FENCE); out[i] = box[in[i] % n]; }";
    check(source, range([96, 1], [96, 1]), &input, 96, &each(96, |i| input[input[i] as usize % 96] & 255));
}

#[test]
fn an_index_mirrored_at_both_borders_is_right_beside_them() {
    let input = noise(200);
    let source = "KERNEL { int i = get_global_id(0), x = i - 5; out[i] = in[min(2 * (n - 1) - x, (int)abs(x))]; }";
    let mirrored = |i: usize| input[(398 - (i as i32 - 5)).min((i as i32 - 5).abs()) as usize];
    check(source, range([256, 1], [128, 1]), &input, 200, &each(256, mirrored));
}

#[test]
fn a_tiled_product_copies_along_rows_and_computes_along_columns() {
    let input = noise(2 * 32 * 64);
    let source = "KERNEL { local uint4 a[32 * 8]; local uint2 b[32 * 16];
        int x = get_local_id(0), y = get_local_id(1); volatile int id = x + 8 * y;
        uint4 left = 0, right = 0;
        for (int start = 0; start < n; start += 32) {
            for (int i = 0; i < 2; i++) a[id + 128 * i] = vload4(start * 8 + id + 128 * i, in);
            for (int i = 0; i < 4; i++) b[id + 128 * i] = vload2(1024 + start * 16 + id + 128 * i, in);
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int k = 0; k < 32; k++) { left += a[k * 8 + x] * b[k * 16 + y].x; right += a[k * 8 + x] * b[k * 16 + y].y; }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        vstore4(left, 16 * y + x, out); vstore4(right, 16 * y + 8 + x, out); }";
    let product = |i: usize| {
        (0..64)
            .fold(0u32, |sum, k| sum.wrapping_add(input[k * 32 + i % 32].wrapping_mul(input[2048 + k * 32 + i / 32])))
    };
    check(source, range([8, 16], [8, 16]), &input, 64, &each(1024, product));
}

#[test]
fn regions_of_different_widths_scatter_bytes_under_a_mask() {
    let input = noise(256);
    let source = "KERNEL { local uchar bytes[1280]; int x = get_local_id(0), y = get_local_id(1), id = 64 * y + x;
        if (in[id] & 1) bytes[5 * (4 * x + y)] = 1; else bytes[5 * (4 * x + y)] = 2;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (in[id] & 2) bytes[5 * id + 1] = id; else bytes[5 * id + 1] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[id] = bytes[5 * (4 * x + y)] + 256 * bytes[5 * id + 1]; }";
    let expected = each(256, |i| 2 - (input[i] & 1) + if input[i] & 2 != 0 { 256 * i as u32 } else { 0 });
    check(source, range([64, 4], [64, 4]), &input, 0, &expected);
}
