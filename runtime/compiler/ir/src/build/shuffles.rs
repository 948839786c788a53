//! Rearranges lanes among vectors of one type.

use super::Builder;
use crate::code::{Op, Value};

/// Lanes of `a` and then `b`, picked by number.
pub fn shuffle(b: &mut Builder<'_>, [x, y]: [Value; 2], lanes: impl IntoIterator<Item = usize>) -> Value {
    shuffle_by(b, [x, y], &mut lanes.into_iter())
}

/// Not generic, so that it is compiled once.
fn shuffle_by(b: &mut Builder<'_>, [x, y]: [Value; 2], lanes: &mut dyn Iterator<Item = usize>) -> Value {
    let lanes: std::sync::Arc<[u16]> = lanes.map(|lane| lane as u16).collect();
    let ty = b.ty(x).with_lanes(lanes.len() as u16);
    match (&b.f[x].op, &lanes[..]) {
        (&Op::Const(bits), _) if x == y => b.bits(ty, bits),
        (_, &[lane]) => {
            let count = b.ty(x).lanes;
            let number = b.int(crate::code::Type::I64, (lane % count).into());
            b.push(Op::Extract, ty, &[if lane < count { x } else { y }, number])
        }
        _ if ty == b.ty(x) && lanes.iter().copied().eq(0..ty.lanes) => x,
        _ => b.push(Op::Shuffle(lanes), ty, &[x, y]),
    }
}

pub fn slice(b: &mut Builder<'_>, vector: Value, lanes: std::ops::Range<usize>) -> Value {
    shuffle(b, [vector; 2], lanes)
}

/// Joins a power of two of vectors, or of scalars.
pub fn concatenate(b: &mut Builder<'_>, pieces: &[Value]) -> Value {
    let ty = b.ty(pieces[0]);
    if let [only] = pieces {
        return *only;
    }
    if !ty.is_vector() {
        let whole = b.undefined(ty.with_lanes(pieces.len() as u16));
        return (0..).zip(pieces).fold(whole, |whole, (lane, &piece)| {
            let lane = b.int(crate::code::Type::I64, lane);
            b.push(Op::Insert, b.ty(whole), &[whole, piece, lane])
        });
    }
    let (low, high) = pieces.split_at(pieces.len() / 2);
    let halves = [concatenate(b, low), concatenate(b, high)];
    shuffle(b, halves, 0..usize::from(ty.lanes) * pieces.len())
}

/// A vector whose every lane is the lane of `sources`, counted end to end, that `from` names.
pub fn pick(b: &mut Builder<'_>, sources: &[Value], from: impl Fn(usize) -> usize) -> Value {
    pick_by(b, sources, &from)
}

fn pick_by(b: &mut Builder<'_>, sources: &[Value], from: &dyn Fn(usize) -> usize) -> Value {
    let lanes = usize::from(b.ty(sources[0]).lanes);
    let own = |lane: usize| from(lane) % lanes;
    let mut used = (0..sources.len()).filter(|&n| (0..lanes).any(|lane| from(lane) / lanes == n));
    let first = used.next().unwrap_or(0);
    let mut result = None;
    for n in used {
        let kept = |lane: usize| if result.is_some() { lane } else { own(lane) };
        let numbers = (0..lanes).map(|lane| if from(lane) / lanes == n { lanes + own(lane) } else { kept(lane) });
        result = Some(shuffle(b, [result.unwrap_or(sources[first]), sources[n]], numbers));
    }
    result.unwrap_or_else(|| shuffle(b, [sources[first]; 2], (0..lanes).map(own)))
}

/// Vectors seen as rows of blocks. The blocks in one place of each vector, end to end, hold whole records.
#[derive(Clone, Copy)]
struct Blocks {
    lanes: usize,
    length: usize,
}

impl Blocks {
    /// In 256-bit registers, a shuffle that stays within each half is much the cheapest. Otherwise a vector is one block.
    fn of(b: &Builder<'_>, vectors: &[Value]) -> Self {
        let (ty, lanes) = (b.ty(vectors[0]), usize::from(b.ty(vectors[0]).lanes));
        let halved = vectors.len() > 2 && ty.bits() as usize * lanes == 256;
        Self { lanes, length: if halved { lanes / 2 } else { lanes } }
    }

    /// Among all the vectors' lanes, the element of this number in the blocks that are in `lane`'s place.
    fn element(self, lane: usize, number: usize) -> usize {
        number / self.length * self.lanes + lane / self.length * self.length + number % self.length
    }

    /// Moves whole blocks: each gets the one whose number `from` gives for its own.
    fn deal(self, b: &mut Builder<'_>, vectors: &[Value], from: impl Fn(usize) -> usize) -> Vec<Value> {
        let source = |lane: usize| from(lane / self.length) * self.length + lane % self.length;
        (0..vectors.len()).map(|n| pick(b, vectors, |lane| source(n * self.lanes + lane))).collect()
    }

    fn deinterleave(self, b: &mut Builder<'_>, vectors: &[Value]) -> Vec<Value> {
        let field = |b: &mut Builder<'_>, vectors: &[Value], field: usize| {
            pick(b, vectors, |lane| self.element(lane, lane % self.length * vectors.len() + field))
        };
        if vectors.len() % 2 == 1 {
            return (0..vectors.len()).map(|n| field(b, vectors, n)).collect();
        }
        let [even, odd] = [0, 1].map(|parity| {
            let half: Vec<Value> = vectors.chunks(2).map(|pair| field(b, pair, parity)).collect();
            self.deinterleave(b, &half)
        });
        even.into_iter().zip(odd).flat_map(<[Value; 2]>::from).collect()
    }

    fn interleave(self, b: &mut Builder<'_>, fields: &[Value]) -> Vec<Value> {
        let zip = |b: &mut Builder<'_>, fields: &[Value]| -> Vec<Value> {
            let source = |n: usize, lane: usize| {
                let number = n * self.length + lane % self.length;
                number % fields.len() * self.lanes + self.element(lane, number / fields.len())
            };
            (0..fields.len()).map(|n| pick(b, fields, |lane| source(n, lane))).collect()
        };
        if fields.len() % 2 == 1 {
            return zip(b, fields);
        }
        let [even, odd] = [0, 1]
            .map(|parity| self.interleave(b, &fields.iter().copied().skip(parity).step_by(2).collect::<Vec<_>>()));
        even.into_iter().zip(odd).flat_map(|(x, y)| zip(b, &[x, y])).collect()
    }
}

/// Given vectors that hold one record after another, a vector for each field. There are as many fields as vectors.
pub fn deinterleave(b: &mut Builder<'_>, vectors: &[Value]) -> Vec<Value> {
    let blocks = Blocks::of(b, vectors);
    let places = blocks.lanes / blocks.length;
    let dealt = blocks.deal(b, vectors, |block| block % places * vectors.len() + block / places);
    blocks.deinterleave(b, &dealt)
}

/// The inverse of [`deinterleave`].
pub fn interleave(b: &mut Builder<'_>, fields: &[Value]) -> Vec<Value> {
    let blocks = Blocks::of(b, fields);
    let (places, dealt) = (blocks.lanes / blocks.length, blocks.interleave(b, fields));
    blocks.deal(b, &dealt, |block| block % fields.len() * places + block / fields.len())
}
