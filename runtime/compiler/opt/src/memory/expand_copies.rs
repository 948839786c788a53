//! Turns each `Copy` and `Fill` into loads and stores, which the widener understands.

use clforge_ir::{Binary, Builder, Function, Op, Space, Type, Value, rewrite};

/// Words up to which no loop is made.
const STRAIGHT: i64 = 32;
/// The type and number of the words that each loop moves at a time: whole cache lines, which LLVM joins into vectors,
/// and then what is left.
const IN_LINES: [(Type, i64); 3] = [(Type::I64, 8), (Type::I64, 1), (Type::I8, 1)];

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
        let (transfer, known) = (Transfer { to, from, destination, source }, b.f.signed_constant(bytes));
        // Most arrays hold 32-bit elements, and a private one is fastest if all its accesses have one size.
        let word = [Type::I32, Type::I16]
            .into_iter()
            .find(|ty| known.is_some_and(|n| n % ty.bytes() as i64 == 0))
            .unwrap_or(Type::I8);
        if let Some(count @ ..=STRAIGHT) = known.map(|bytes| bytes / word.bytes() as i64) {
            transfer.words(b, word, count);
        } else if from.into_iter().chain([to]).any(|space| matches!(space, Space::Private | Space::Generic)) {
            transfer.in_loops(b, &[(word, 1)], bytes);
        } else {
            transfer.in_loops(b, &IN_LINES, bytes);
        }
        Some(b.undefined(Type::VOID))
    });
}

/// A copy, or a fill. A fill has no `from`, and its `source` is the byte.
#[derive(Clone, Copy)]
struct Transfer {
    to: Space,
    from: Option<Space>,
    destination: Value,
    source: Value,
}

impl Transfer {
    /// Moves the first words. All are read before any is written.
    fn words(self, b: &mut Builder<'_>, word: Type, count: i64) {
        let offsets = (0..count).map(|n| n * word.bytes() as i64);
        let read = |offset: i64| match self.from {
            Some(space) => {
                let address = b.offset(self.source, offset);
                b.load(space, word, address)
            }
            None => {
                let byte = b.resize(self.source, word, false);
                b.with(Binary::Mul, byte, 0x0101_0101_0101_0101)
            }
        };
        let values: Vec<Value> = offsets.clone().map(read).collect();
        for (offset, value) in offsets.zip(values) {
            let address = b.offset(self.destination, offset);
            b.store(self.to, address, value);
        }
    }

    /// Makes a loop for each step, which goes on from where the last one ended. The last step must divide `bytes`.
    fn in_loops(self, b: &mut Builder<'_>, steps: &[(Type, i64)], bytes: Value) {
        let mut done = b.int(Type::I64, 0);
        for &(word, count) in steps {
            let size = word.bytes() as i64;
            let end = b.with(Binary::And, bytes, -size * count);
            let [first, last] = [done, end].map(|offset| b.with(Binary::UDiv, offset, size));
            b.for_loop(first, last, count, |b, n| {
                let source = if self.from.is_some() { b.index(self.source, n, size) } else { self.source };
                Self { destination: b.index(self.destination, n, size), source, ..self }.words(b, word, count);
            });
            done = end;
        }
    }
}
