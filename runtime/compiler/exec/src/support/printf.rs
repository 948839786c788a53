//! OpenCL's `printf`. We read the format, and the C library writes each number.

use std::ffi::{CStr, c_char, c_int};

use clforge_abi::support::Kind;
use clforge_guest::Lazy;

use super::State;
use crate::float_mode::unflushed;

/// The widest field, and the greatest precision.
const MAX_FIELD: u32 = 1 << 16;

/// Prints nothing and returns -1 if the format is faulty or does not fit the arguments.
///
/// # Safety
/// `kinds` and `values` have `count` elements. `format` and each argument for `%s` are null or C strings.
pub(super) unsafe extern "C" fn printf(
    state: &State,
    format: *const c_char,
    kinds: *const Kind,
    values: *const u64,
    count: usize,
) -> i32 {
    // SAFETY: the caller's promise.
    let text = unsafe {
        let args = (0..count).map(|number| (kinds.add(number).read(), values.add(number).read_unaligned()));
        c_string(format as u64).and_then(|format| unflushed(|| render(format, args, |address| c_string(address))))
    };
    text.map(|text| state.output.print(&text)).map_or(-1, |()| 0)
}

/// # Safety
/// The address is null, or that of a C string which outlives the result.
unsafe fn c_string<'a>(address: u64) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    (address != 0).then(|| unsafe { CStr::from_ptr(address as *const c_char) }.to_bytes())
}

/// The text for a format and the components of its arguments. `string` reads what an argument for `%s` points to.
pub fn render<'a>(
    mut format: &[u8],
    mut args: impl Iterator<Item = (Kind, u64)>,
    string: impl Fn(u64) -> Option<&'a [u8]>,
) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    loop {
        text.extend(take_while(&mut format, |byte| byte != b'%'));
        if !eat(&mut format, b"%") {
            return Some(text);
        }
        if eat(&mut format, b"%") {
            text.push(b'%');
            continue;
        }
        let conversion = Conversion::parse(&mut format, &mut args)?;
        for lane in 0..conversion.lanes {
            text.extend((lane > 0).then_some(b','));
            match (conversion.letter, args.next()?) {
                (b's', (Kind::Pointer, address)) => {
                    let whole = string(address).unwrap_or(b"(null)");
                    conversion.pad(&mut text, whole.get(..conversion.precision as usize).unwrap_or(whole));
                }
                (b'c', (Kind::Int | Kind::Long, bits)) => conversion.pad(&mut text, &[bits as u8]),
                (b'p', (_, bits)) => conversion.pad(&mut text, format!("{bits:#018x}").as_bytes()),
                (_, (kind, bits)) => text.extend(conversion.number(kind, bits)?),
            }
        }
    }
}

fn eat(text: &mut &[u8], prefix: &[u8]) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

fn take_while<'a>(text: &mut &'a [u8], test: impl Fn(u8) -> bool) -> &'a [u8] {
    text.split_off(..text.iter().take_while(|&&byte| test(byte)).count()).unwrap_or_default()
}

fn take_number(text: &mut &[u8]) -> i32 {
    let digits = take_while(text, |byte| byte.is_ascii_digit());
    digits.iter().fold(0, |number: i32, digit| number.saturating_mul(10).saturating_add((digit - b'0').into()))
}

/// What follows a `%`.
struct Conversion {
    flags: Vec<u8>,
    /// Negative to pad on the right.
    width: c_int,
    /// Negative if none is given.
    precision: c_int,
    lanes: usize,
    integer_bits: u32,
    letter: u8,
}

impl Conversion {
    fn parse(format: &mut &[u8], args: &mut impl Iterator<Item = (Kind, u64)>) -> Option<Self> {
        const FLAGS: &[u8] = b"-+ #0";
        let given = take_while(format, |byte| FLAGS.contains(&byte));
        let flags: Vec<u8> = FLAGS.iter().copied().filter(|flag| given.contains(flag)).collect();
        let mut size = |format: &mut &[u8]| {
            let size = if eat(format, b"*") { args.next()?.1 as i32 } else { take_number(format) };
            (size.unsigned_abs() <= MAX_FIELD).then_some(size)
        };
        let width = size(format)?;
        let precision = if eat(format, b".") { size(format)? } else { -1 };
        let lanes =
            if eat(format, b"v") { Some(take_number(format)).filter(|n| [2, 3, 4, 8, 16].contains(n))? } else { 1 };
        // OpenCL C lacks the last four, which programs use for `size_t` all the same.
        let lengths = [("hh", 8), ("hl", 32), ("h", 16), ("ll", 64), ("l", 64), ("z", 64), ("t", 64), ("j", 64)];
        let integer_bits = lengths.iter().find(|length| eat(format, length.0.as_bytes())).map_or(32, |length| length.1);
        let width = if flags.contains(&b'-') { -width.abs() } else { width };
        Some(Self { flags, width, precision, lanes: lanes as usize, integer_bits, letter: *format.split_off_first()? })
    }

    fn pad(&self, text: &mut Vec<u8>, field: &[u8]) {
        let spaces = vec![b' '; (self.width.unsigned_abs() as usize).saturating_sub(field.len())];
        text.extend(if self.width < 0 { [field, &spaces] } else { [&spaces, field] }.concat());
    }

    fn number(&self, kind: Kind, bits: u64) -> Option<Vec<u8>> {
        let unused =
            64 - self.integer_bits.min(if kind == Kind::Int && !b"di".contains(&self.letter) { 32 } else { 64 });
        let (length, bits) = match (self.letter, kind == Kind::Float) {
            (b'd' | b'i', false) => ("ll", ((bits << unused) as i64 >> unused) as u64),
            (b'o' | b'u' | b'x' | b'X', false) => ("ll", bits << unused >> unused),
            // The sign of a NaN means nothing, and differs between CPUs.
            (b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G', true) => {
                ("", if f64::from_bits(bits).is_nan() { f64::NAN.to_bits() } else { bits })
            }
            _ => return None,
        };
        let format = [b"%", &self.flags[..], b"*.*", length.as_bytes(), &[self.letter, 0]].concat();
        // Beside its width and precision, a double needs at most 309 digits and a few signs.
        let mut text = vec![0u8; (self.width.abs() + self.precision.max(0)) as usize + 336];
        let (buffer, size, format) = (text.as_mut_ptr().cast(), text.len(), format.as_ptr().cast());
        // SAFETY: the format is one conversion, built above, which takes two `int`s and a value of the type passed.
        let written = in_c_locale(|| unsafe {
            match kind {
                Kind::Float => libc::snprintf(buffer, size, format, self.width, self.precision, f64::from_bits(bits)),
                _ => libc::snprintf(buffer, size, format, self.width, self.precision, bits),
            }
        });
        text.truncate(usize::try_from(written).ok()?);
        Some(text)
    }
}

/// Keeps the host's locale from turning a decimal point into a comma.
fn in_c_locale<T>(task: impl FnOnce() -> T) -> T {
    // SAFETY: the name ends in a NUL, and no locale is given to start from.
    static LOCALE: Lazy<usize> =
        Lazy::new(|| unsafe { libc::newlocale(libc::LC_ALL_MASK, c"C".as_ptr(), std::ptr::null_mut()) } as usize);
    // SAFETY: the locale is never freed, and this thread gets its own back. Given null, `uselocale` changes nothing.
    unsafe {
        let previous = libc::uselocale(*LOCALE as libc::locale_t);
        let result = task();
        libc::uselocale(previous);
        result
    }
}
