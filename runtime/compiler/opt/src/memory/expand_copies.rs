//! Turns each `Copy` and `Fill` into loads and stores, which the widener understands.

use clforge_ir::{Binary, Builder, Function, Op, Space, Type, Value, rewrite};

/// Words up to which no loop is made.
const STRAIGHT: i64 = 32;

pub fn expand_copies(f: &mut Function) {
    if !f.contains(|op| matches!(op, Op::Copy { .. } | Op::Fill(_))) {
        return;
    }
    let old = &*f;
    *f = rewrite(old, |copier, b, value| {
        let (to, from) = match old[value].op {
            Op::Copy { to, from } => (to, Some(from)),
            Op::Fill(to) => (to, None),
            _ => return None,
        };
        let &[destination, source, bytes] = &copier.args(b, value)[..] else { return None };
        let known = b.f.signed_constant(bytes);
        // Most arrays hold 32-bit elements, and a private one is fastest if all its accesses have one size.
        let word = [Type::I32, Type::I16]
            .into_iter()
            .find(|ty| known.is_some_and(|n| n % ty.bytes() as i64 == 0))
            .unwrap_or(Type::I8);
        let size = word.bytes() as i64;
        let read = |b: &mut Builder<'_>, n: Value| match from {
            Some(space) => {
                let address = b.index(source, n, size);
                b.load(space, word, address)
            }
            None => {
                let byte = b.resize(source, word, false);
                b.with(Binary::Mul, byte, 0x0101_0101)
            }
        };
        let write = |b: &mut Builder<'_>, n: Value, value: Value| {
            let address = b.index(destination, n, size);
            b.store(to, address, value);
        };
        if let Some(count @ ..=STRAIGHT) = known.map(|bytes| bytes / size) {
            let numbers: Vec<Value> = (0..count).map(|n| b.int(Type::I64, n)).collect();
            let words: Vec<Value> = numbers.iter().map(|&n| read(b, n)).collect();
            numbers.into_iter().zip(words).for_each(|(n, word)| write(b, n, word));
        } else if let (Space::Local, Some(from @ Space::Global)) | (Space::Global, Some(from @ Space::Local)) =
            (to, from)
        {
            copy_in_lines(b, (to, destination), (from, source), bytes);
        } else {
            let (start, end) = (b.int(Type::I64, 0), b.with(Binary::UDiv, bytes, size));
            b.for_loop(start, end, 1, |b, n| {
                let word = read(b, n);
                write(b, n, word);
            });
        }
        Some(b.undefined(Type::VOID))
    });
}

/// A work-group's copy, which one work-item makes: whole cache lines, which LLVM joins into vectors, then words and bytes.
fn copy_in_lines(b: &mut Builder<'_>, to: (Space, Value), from: (Space, Value), bytes: Value) {
    let mut done = b.int(Type::I64, 0);
    for (ty, count) in [(Type::I64, 8), (Type::I64, 1), (Type::I8, 1)] {
        let size = ty.bytes() as i64;
        let end = b.with(Binary::And, bytes, -size * count);
        b.for_loop(done, end, size * count, |b, offset| {
            let [destination, source] = [to.1, from.1].map(|start| b.index(start, offset, 1));
            let read = |n: i64| {
                let address = b.offset(source, n * size);
                b.load(from.0, ty, address)
            };
            let words: Vec<Value> = (0..count).map(read).collect();
            for (n, word) in (0..).zip(words) {
                let address = b.offset(destination, n * size);
                b.store(to.0, address, word);
            }
        });
        done = end;
    }
}
