//! The formats of `printf`.

use clforge_abi::support::Kind;
use fastrand::Rng;

use super::printf::render;

const TEXT: (Kind, u64) = (Kind::Pointer, 1);

fn int(value: i64) -> (Kind, u64) {
    (Kind::Int, value as u64)
}

fn float(value: f64) -> (Kind, u64) {
    (Kind::Float, value.to_bits())
}

fn printed(format: &str, args: &[(Kind, u64)]) -> Option<String> {
    let text =
        render(format.as_bytes(), args.iter().copied(), |address| (address == 1).then_some(b"100%d".as_slice()))?;
    Some(String::from_utf8_lossy(&text).into())
}

#[test]
fn flags_lengths_and_vectors_are_obeyed() {
    let cases: [(&str, &[_], &str); 8] = [
        ("%5d|%-4i|%+05d|%.3u|%#x|%#o|%%", &[int(9); 6], "    9|9   |+0009|009|0x9|011|%"),
        (
            "%hhd %hu %x %lx %ld",
            &[int(200), int(-1), int(-1), (Kind::Long, u64::MAX), int(-3)],
            "-56 65535 ffffffff ffffffffffffffff -3",
        ),
        ("%7.2f|%-9.1e|%G|%#.0f|%a", &[float(0.75); 5], "   0.75|7.5e-01  |0.75|1.|0x1.8p-1"),
        ("%f %F %f", &[float(f64::INFINITY), float(f64::NEG_INFINITY), float(-f64::NAN)], "inf -INF nan"),
        ("%s|%7s|%-4.2s|%3c|%s", &[TEXT, TEXT, TEXT, int(65), (Kind::Pointer, 0)], "100%d|  100%d|10  |  A|(null)"),
        ("%v2hhx;%3v3hd", &[int(-1), int(16), int(1), int(-2), int(3)], "ff,10;  1, -2,  3"),
        ("%.1v2hlf é", &[float(1.0), float(-0.25), int(5)], "1.0,-0.2 é"),
        ("%*d|%.*f", &[int(-3), int(1), int(1), float(2.0)], "1  |2.0"),
    ];
    for (format, args, want) in cases {
        assert_eq!(printed(format, args).as_deref(), Some(want));
    }
}

#[test]
fn a_format_that_does_not_fit_its_arguments_is_refused() {
    for format in ["%", "%n", "%s", "%f", "%d %d", "%v2d", "%v5d", "%99999999999d", "%.70000d", "%1$d", "%\0"] {
        assert_eq!(printed(format, &[int(1)]), None, "{format}");
    }
}

#[test]
fn random_formats_fill_their_width_or_are_refused() {
    let rng = &mut Rng::with_seed(8);
    let mut accepted = 0;
    for _ in 0..20_000 {
        let arg =
            [int(rng.i32(..).into()), (Kind::Long, rng.u64(..)), (Kind::Float, rng.u64(..)), TEXT][rng.usize(..4)];
        let mut pick = |choices: &[&'static str]| choices[rng.usize(..choices.len())];
        let flags = [pick(&["", "-", "+", "0"]), pick(&["", " ", "#", "-"])].concat();
        let rest =
            [pick(&["", ".", ".3", ".400"]), pick(&["", "", "v2", "v16", "v"]), pick(&["", "h", "hh", "hl", "l", "L"])]
                .concat();
        let (width, letter) = (rng.usize(1..500), b"diouxXaAeEfFgGcspn%."[rng.usize(..20)] as char);
        let [padded, bare] = [width.to_string(), String::new()]
            .map(|width| printed(&format!("%{flags}{width}{rest}{letter}"), &[arg; 16]));
        if let (Some(padded), Some(bare), false) = (padded, bare, letter == 'c') {
            let fields = |text: &str| text.split(',').map(str::len).collect::<Vec<_>>();
            let want: Vec<_> = fields(&bare).iter().map(|&length| length.max(width)).collect();
            assert_eq!(fields(&padded), want, "%{flags}{width}{rest}{letter}");
            accepted += 1;
        }
        let noise: String = (0..rng.usize(..12)).map(|_| b"%%%-*.019vhlsdfc\0"[rng.usize(..17)] as char).collect();
        assert!(printed(&noise, &[arg; 3]).is_some() || noise.contains('%'), "{noise:?}");
    }
    assert!(accepted > 3000, "only {accepted} formats were valid");
}
