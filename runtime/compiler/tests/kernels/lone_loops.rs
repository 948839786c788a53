//! Kernels written for a CPU: a work-item for each core, with a long loop.

use clforge_compiler::abi::{Facts, Plan, Variant};
use clforge_compiler::launch::{Argument, Launch, NdRange, ThisThread};

use crate::{Fenced, kernel, noise};

/// Runs `k(out, in, n)` as one work-item, for every length around those of whole tiles, and compares it with `expected`.
fn check(body: &str, is_vectorised: bool, expected: impl Fn(&[u32]) -> Vec<u32>) {
    let kernel = kernel(&format!("kernel void k(global uint *out, global const uint *in, int n) {{ {body} }}"));
    let facts = Facts { small: true, disjoint: true, global_size: Some([1; 3]), ..Facts::default() };
    let variant = Variant { plan: Plan::Best, facts };
    let (code, report) = (kernel.code(&variant).unwrap(), kernel.report(&variant).unwrap());
    assert_eq!(report.contains("iterations at a time"), is_vectorised, "{report}");
    for n in 1..=150 {
        let (words, range) = (noise(n), NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: None });
        let (expected, n) = (expected(&words), (n as u32).to_ne_bytes());
        let (out, input) = (Fenced::new(&vec![0; expected.len()]), Fenced::new(&words));
        let launch = Launch::new(&kernel, &range, [out.argument(), input.argument(), Argument::Value(&n)]);
        // SAFETY: the kernels keep within their buffers, and the facts hold.
        unsafe { launch.run_code(&code, &ThisThread) }.unwrap();
        assert_eq!(out.words(), expected, "for {} words", words.len());
    }
}

#[test]
fn integers_are_combined_in_vectors() {
    let body = "uint sum = 7, odd = 0, bits = 0; int least = 5;
        for (int i = 0; i < n; i++) { sum += in[i] * i; if (in[i] & 1) odd++; bits ^= in[i]; least = min(least, (int)in[i]); }
        out[0] = sum; out[1] = odd; out[2] = bits; out[3] = least;";
    check(body, true, |words| {
        vec![
            (0..).zip(words).fold(7u32, |sum, (i, word)| sum.wrapping_add(word.wrapping_mul(i))),
            words.iter().map(|word| word & 1).sum(),
            words.iter().fold(0, |bits, word| bits ^ word),
            words.iter().fold(5, |least, &word| least.min(word as i32)) as u32,
        ]
    });
}

#[test]
fn a_loop_may_walk_a_pointer_backwards_and_store_only_some() {
    let body =
        "global const uint *p = in + n - 1; for (int i = 0; i < n; i++, p--) if (*p % 4) out[i] = *p * *p / 7 + i;";
    let value = |(i, &word): (u32, &u32)| if word % 4 == 0 { 0 } else { word.wrapping_mul(word) / 7 + i };
    check(body, true, |words| (0..).zip(words.iter().rev()).map(value).collect());
}

#[test]
fn float_sums_keep_their_order_where_their_terms_are_found_in_vectors() {
    let body = "float sum = 1, rest = 0, product = 1;
        for (int i = 0; i < n; i++) {
            float x = sqrt((float)(in[i] % 1000)) / 7;
            if (in[i] & 4) { sum += x / 3; rest -= x; sum -= 1 / (x + 1); }
            product = product * (1 + x / 1024);
        }
        out[0] = as_uint(sum); out[1] = as_uint(rest); out[2] = as_uint(product);";
    check(body, true, |words| {
        let step = |[sum, rest, product]: [f32; 3], word: &u32| {
            let x = ((word % 1000) as f32).sqrt() / 7.0;
            let product = product * (1.0 + x / 1024.0);
            if word & 4 == 0 { [sum, rest, product] } else { [sum + x / 3.0 - 1.0 / (x + 1.0), rest - x, product] }
        };
        words.iter().fold([1.0, 0.0, 1.0], step).map(f32::to_bits).to_vec()
    });
}

#[test]
fn a_sum_that_no_iteration_adds_to_keeps_its_bits() {
    for bits in [0x7f80_0123, 0x8000_0000, 0, 1] {
        let body = format!(
            "float sum = as_float({bits}u | (uint)(n > 1000));
            for (int i = 0; i < n; i++) if (in[i] == 7) sum += sqrt(1.0f / in[i]) / (i + 1);
            out[0] = as_uint(sum);"
        );
        check(&body, true, |_| vec![bits]);
    }
}

#[test]
fn a_random_number_generator_runs_ahead_of_the_vectors_that_use_it() {
    let body = "uint a = n, b = 7;
        for (int i = 0; i < n; i++) { uint c = a * 69069 + b + i; a = b; b = c ^ c >> 9; out[i] = sqrt((float)in[i]) / (a % 5 + 1); }
        out[n] = b;";
    check(body, true, |words| {
        let (mut a, mut b) = (words.len() as u32, 7u32);
        let step = |(i, &word): (u32, &u32)| {
            let c = a.wrapping_mul(69069).wrapping_add(b).wrapping_add(i);
            (a, b) = (b, c ^ c >> 9);
            ((word as f32).sqrt() / (a % 5 + 1) as f32) as u32
        };
        let mut out: Vec<u32> = (0..).zip(words).map(step).collect();
        out.push(b);
        out
    });
}

#[test]
fn an_iteration_sees_what_the_one_before_has_stored() {
    let body = "for (int i = 0; i < n; i++) out[i + 1] = out[i] ^ in[i];";
    check(body, false, |words| (0..=words.len()).map(|n| words[..n].iter().fold(0, |all, word| all ^ word)).collect());
}

#[test]
fn the_first_of_the_greatest_is_found_beside_a_sum() {
    let body = "float best = -1; uint at = 0, sum = 0;
        for (int i = 0; i < n; i++) { float x = in[i] % 40 + i / 50; bool wins = x > best; sum += at; at = wins ? i : at; best = wins ? x : best; }
        out[0] = best; out[1] = at; out[2] = sum;";
    check(body, true, |words| {
        let step = |(best, at, sum): (i32, u32, u32), (i, word): (u32, &u32)| match (word % 40 + i / 50) as i32 {
            x if x > best => (x, i, sum + at),
            _ => (best, at, sum + at),
        };
        let (best, at, sum) = (0..).zip(words).fold((-1, 0, 0), step);
        vec![best as u32, at, sum]
    });
}

#[test]
fn nothing_is_loaded_by_a_value_that_may_be_stale() {
    let body = "uint at = 0; for (int i = 0; i < n; i++) at = in[i] > in[at] ? i : at; out[0] = at;";
    check(body, false, |words| vec![words.iter().position(|word| Some(word) == words.iter().max()).unwrap() as u32]);
}

#[test]
fn a_prefix_sum_runs_in_vectors() {
    let body =
        "uint sum = 9; for (int i = 0; i < n; i++) { uint x = in[i] >> 8; out[i] = sum; sum += x; } out[n] = sum;";
    check(body, true, |words| {
        (0..=words.len()).map(|n| words[..n].iter().fold(9, |all, word| all + (word >> 8))).collect()
    });
}
