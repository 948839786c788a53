//! Chooses how neighbouring loads or stores reach memory, from the way that their address differs between lanes.

use clforge_abi::Facts;
use clforge_ir::alias::Aliases;
use clforge_ir::{Access, Address, Binary, Function, Linear, Map, Op, Space, Target, Type, Value};

use super::butterflies::distance;
use super::divergence::Divergence;
use super::nearby::{Nearby, nearby_accesses};
use super::structure::Structured;

/// Contiguous loads of narrow elements that start within this many bytes share the test that a mask may need.
pub const REACH: i64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// All lanes have one address.
    Shared,
    Contiguous,
    /// Contiguous from the last lane to the first.
    Reversed,
    /// Each lane has a record of this many elements, right after its neighbour's: whole vectors, and shuffles.
    Interleaved(usize),
    /// Each lane has a run of elements somewhere: a short vector for each lane, and a transposition.
    Transposed,
    /// Each lane's elements in the rows of the tile are a run. It is transposed if every lane is on, else scattered.
    AcrossRows,
    /// Each lane has a run of narrow elements somewhere: a gather of words, and shifts. Only for loads.
    InWord,
    /// A gather or a scatter.
    Scattered,
}

/// Accesses that happen as one.
#[derive(Clone, Debug)]
pub struct AccessGroup {
    pub method: Method,
    pub base: Value,
    pub size: u64,
    pub access: Access,
    pub stores: bool,
    /// Each load or store with its offset from the base, in order.
    pub members: Vec<(i64, Value)>,
    /// The distance, if it is scattered and its work-items swap places in pairs, as in `keys[id ^ distance]`.
    pub butterfly: Option<Value>,
}

impl AccessGroup {
    /// Whether the addresses are made from ids in a way that we cannot follow, and so worth a look as the kernel runs.
    pub fn may_be_close(&self, f: &Function, divergence: &Divergence) -> bool {
        let (shape, address) = (divergence.shape(self.base), Address::of(f, self.base));
        let is_table = matches!(f[address.root].op, Op::Data(_));
        // A quotient changes once in a while, as a row's number does. A remainder changes with every lane.
        let leaps = |&(term, factor): &(Value, i64)| {
            let is_remainder = matches!(f[term].op, Op::Binary(Binary::And | Binary::URem | Binary::SRem));
            let stride = divergence.shape(term).stride.unwrap_or(is_remainder.into());
            stride.wrapping_mul(factor).unsigned_abs() > 2 * self.bytes().max(4)
        };
        let is_made_from_ids =
            shape.stride.is_none() && !shape.loaded && self.access.space != Space::Private && !is_table;
        let narrowest = address.indices.iter().map(|&(index, _)| f[index].ty).min().unwrap_or(Type::I64);
        let terms = Linear::of(f, self.base, narrowest).terms;
        // `id * n` may step through a vector, where `n` is likely to be 1. Beside another index, it picks a row.
        let has_unknown_step = |&(term, _): &(Value, i64)| {
            let strides = || [0, 1].map(|n| divergence.shape(f[term].args[n]).stride.map(|stride| stride != 0));
            f[term].op == Op::Binary(Binary::Mul) && matches!(strides(), [Some(x), Some(y)] if x != y)
        };
        let indices = terms.iter().filter(|(term, _)| *term != address.root && !f.params().contains(term)).count();
        is_made_from_ids && !terms.iter().any(leaps) && !(indices > 1 && terms.iter().any(has_unknown_step))
    }

    /// A butterfly's distance, if one instruction can permute so many of its elements.
    pub fn permuted_by(&self, lanes: u16, target: &Target) -> Option<Value> {
        self.butterfly.filter(|_| target.can_permute(8 * self.size as u32, lanes))
    }

    /// What each lane accesses in all.
    pub fn bytes(&self) -> u64 {
        self.size * self.members.len() as u64
    }
}

/// The groups that happen in place of each instruction.
pub fn access_groups(code: &Structured, divergence: &Divergence, facts: &Facts) -> Map<Value, Vec<AccessGroup>> {
    let aliases = Aliases::new(&code.f, facts);
    let mut groups: Map<Value, Vec<AccessGroup>> = Map::default();
    for nearby in code.cfg.order.iter().flat_map(|&block| nearby_accesses(&code.f, &aliases, block)) {
        let Nearby { base, size, access, stores, anchor, .. } = nearby;
        for (method, members) in divide(&nearby, divergence.shape(base).stride, divergence.tile.lanes.into()) {
            let across_rows = method == Method::Scattered
                && divergence.shape(base).pitch == Some(size as i64)
                && divergence.tile.rows <= divergence.tile.lanes;
            let method = if across_rows { Method::AcrossRows } else { method };
            let place = if let [(_, only)] = members { *only } else { anchor };
            groups.entry(place).or_default().push(AccessGroup {
                method,
                base,
                size,
                access,
                stores,
                members: members.to_vec(),
                butterfly: (method == Method::Scattered)
                    .then(|| distance(&nearby, &code.f, divergence, facts))
                    .flatten(),
            });
        }
    }
    groups
}

fn divide(group: &Nearby, stride: Option<i64>, lanes: usize) -> Vec<(Method, &[(i64, Value)])> {
    let size = group.size as i64;
    let alone = match stride {
        Some(0) => Some(Method::Shared),
        Some(stride) if stride == size => Some(Method::Contiguous),
        Some(stride) if stride == -size => Some(Method::Reversed),
        _ => None,
    };
    if alone == Some(Method::Contiguous) && size < 4 && !group.stores {
        let start = group.members[0].0;
        let near = |a: &(i64, Value), b: &(i64, Value)| (a.0 - start) / REACH == (b.0 - start) / REACH;
        return group.members.chunk_by(near).map(|members| (Method::Contiguous, members)).collect();
    }
    if let Some(method) = alone {
        return group.members.chunks(1).map(|member| (method, member)).collect();
    }
    let fields = stride.filter(|stride| stride % size == 0).map_or(0, |stride| stride / size);
    let (mut rest, mut divided) = (&group.members[..], Vec::new());
    while let Some(&(start, _)) = rest.first() {
        let in_record = rest
            .iter()
            .take_while(|(offset, _)| offset - start < fields * size && (offset - start) % size == 0)
            .count();
        let in_run = rest.iter().zip(0..).take_while(|&((offset, _), n)| offset - start == n * size).count();
        let sparsest = if group.stores { 2 } else { 4 };
        let (method, count) = match fields as usize {
            fields @ 2..=16 if fields <= sparsest * in_record && (fields <= 8 || fields.is_power_of_two()) => {
                (Method::Interleaved(fields), in_record)
            }
            _ if in_run >= 2 && size < 4 && in_run as i64 * size <= 4 && !group.stores => (Method::InWord, in_run),
            // The x, y and z of a point are read as four, with the last masked off.
            _ if in_run == 3 && lanes >= 4 && size >= 4 && !group.stores => (Method::Transposed, 3),
            _ if in_run >= 2 => (Method::Transposed, 1 << in_run.min(lanes).ilog2()),
            _ => (Method::Scattered, 1),
        };
        divided.push((method, &rest[..count]));
        rest = &rest[count..];
    }
    divided
}
