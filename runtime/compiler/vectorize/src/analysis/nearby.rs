//! Finds the loads, or the stores, of a block that lie at constant distances from one another and can happen at once.

use clforge_ir::alias::{Aliases, Place, Touch};
use clforge_ir::{Access, Block, Function, Op, Sorting, Value};

/// The most accesses in a group, and the most groups open at once.
const MEMBERS: usize = 128;
const OPEN: usize = 32;

/// Accesses of one size. Loads may all happen in place of the first, stores in place of the last.
#[derive(Clone, Debug)]
pub struct Nearby {
    pub base: Value,
    pub size: u64,
    pub access: Access,
    pub stores: bool,
    /// Each access with its offset from the base. No two overlap.
    pub members: Vec<(i64, Value)>,
    /// The access in whose place they all happen.
    pub anchor: Value,
}

/// Every load and store of the block is in one group, sorted by offset.
pub fn nearby_accesses(f: &Function, aliases: &Aliases, block: Block) -> Vec<Nearby> {
    let (mut closed, mut open): (Vec<Nearby>, Vec<Nearby>) = Default::default();
    for &inst in &f[block].insts {
        let (Op::Load(access) | Op::Store(access)) = f[inst].op else {
            if matches!(Touch::of(f, inst), Touch::Everything) {
                closed.append(&mut open);
            }
            continue;
        };
        let access = Access { align: 0, ..access };
        let (stores, address) = (f[inst].args.len() == 2, f[inst].args[0]);
        let size = f[*f[inst].args.get(1).unwrap_or(&inst)].ty.bytes();
        let (base, offset) = f.split_offset(address);
        let kin = |group: &Nearby| (group.base, group.size, group.access, group.stores) == (base, size, access, stores);
        let must_close = |group: &mut Nearby| {
            let place =
                |member: Value| Place { address: f[member].args[0], size: group.size, space: group.access.space };
            let this = Place { address, size, space: access.space };
            let touches = || group.members.iter().any(|&(_, member)| aliases.may_overlap(f, place(member), this));
            match (group.stores, stores) {
                _ if access.volatile || group.access.volatile => true,
                _ if kin(group) => group.members.len() == MEMBERS || touches(),
                (false, false) => false,
                // A later load would move above this store, wherever near the base it lies.
                (false, true) => group.base == base || touches(),
                (true, _) => touches(),
            }
        };
        closed.extend(open.extract_if(.., must_close));
        match open.iter_mut().find(|group| kin(group)) {
            Some(group) => {
                group.members.push((offset, inst));
                group.anchor = if stores { inst } else { group.anchor };
            }
            None => open.push(Nearby { base, size, access, stores, members: vec![(offset, inst)], anchor: inst }),
        }
        closed.extend(open.drain(..open.len().saturating_sub(OPEN)));
    }
    closed.append(&mut open);
    closed.iter_mut().for_each(|group| group.members.order());
    closed
}

impl Nearby {
    /// The members in runs without gaps.
    pub fn runs(&self) -> impl Iterator<Item = &[(i64, Value)]> {
        self.members.chunk_by(|a, b| a.0.wrapping_add(self.size as i64) == b.0)
    }
}
