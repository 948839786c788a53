//! Makes one 32-bit access of neighbouring 8- and 16-bit ones, such as a `uchar4`'s: shifts cost less than shuffles.

use std::cell::OnceCell;

use clforge_ir::{Access, Binary, Cast, Cfg, Function, Id, Map, Op, Set, Space, Type, Value, rewrite};

use super::alias::Aliases;
use super::neighbours::neighbours;
use super::remove_dead::incoming;

struct Word {
    access: Access,
    base: Value,
    stores: bool,
    members: Vec<(i64, Value)>,
}

/// `disjoint` is as for [`Aliases::new`].
pub fn pack_narrow(f: &mut Function, disjoint: bool) {
    let cfg = Cfg::new(f);
    let aliases = Aliases::new(f, &cfg, disjoint);
    let (mut anchored, mut packed): (Map<Value, Vec<Word>>, Set<Value>) = Default::default();
    let own = OnceCell::new();
    let groups = cfg.order.iter().flat_map(|&block| neighbours(f, &aliases, block));
    for group in groups.filter(|group| group.size < 4 && group.access.space != Space::Private) {
        // Where the next work-item's bytes are this one's or overlap them, each access is cheap as it stands.
        let is_shared = !group.stores && !own.get_or_init(|| own_values(f, &cfg)).contains(&group.base);
        if is_shared || steps_by_element(f, group.base, group.size) {
            continue;
        }
        for members in group.runs().flat_map(|run| run.chunks_exact(4 / group.size as usize)) {
            packed.extend(members.iter().map(|&(_, member)| member));
            let word = Word { access: group.access, base: group.base, stores: group.stores, members: members.to_vec() };
            anchored.entry(group.anchor).or_default().push(word);
        }
    }
    if packed.is_empty() {
        return;
    }
    let old = &*f;
    let mut loaded: Map<Value, Value> = Map::default();
    *f = rewrite(old, |copier, b, value| {
        for word in anchored.remove(&value).unwrap_or_default() {
            let (base, start) = (copier.value(b, word.base), word.members[0].0);
            let address = b.offset(base, start);
            let mut whole = if word.stores { b.int(Type::I32, 0) } else { b.load(word.access, Type::I32, address) };
            for (offset, member) in word.members {
                let shift = 8 * (offset - start);
                if word.stores {
                    let part = copier.value(b, old[member].args[1]);
                    let part = b.cast(Cast::Bits, part, b.ty(part).as_integer());
                    let part = b.resize(part, Type::I32, false);
                    let part = b.with(Binary::Shl, part, shift);
                    whole = b.binary(Binary::Or, whole, part);
                } else {
                    let part = b.with(Binary::LShr, whole, shift);
                    let part = b.resize(part, old[member].ty.as_integer(), false);
                    loaded.insert(member, b.cast(Cast::Bits, part, old[member].ty));
                }
            }
            if word.stores {
                b.store(word.access, address, whole);
            }
        }
        packed.contains(&value).then(|| loaded.remove(&value).unwrap_or_else(|| b.undefined(Type::VOID)))
    });
}

/// The values that are computed from something of the work-item's own, and so are likely to differ between lanes.
fn own_values(f: &Function, cfg: &Cfg) -> Set<Value> {
    let incoming = incoming(f, &cfg.order);
    let mut users: Map<Value, Vec<Value>> = Map::default();
    for value in f.value_ids() {
        f[value]
            .args
            .iter()
            .chain(&incoming[value.index()])
            .for_each(|&source| users.entry(source).or_default().push(value));
    }
    let is_own = |&value: &Value| {
        matches!(
            f[value].op,
            Op::Id(Id::Global(_) | Id::Local(_) | Id::Position(_) | Id::Lane) | Op::Restore(_) | Op::Atomic(..)
        )
    };
    let (mut own, mut pending) = (Set::default(), f.value_ids().filter(is_own).collect::<Vec<_>>());
    while let Some(value) = pending.pop() {
        own.insert(value);
        pending.extend(users.remove(&value).into_iter().flatten());
    }
    own
}

/// Whether an address holds a work-item's id, scaled by the element's size and no more.
fn steps_by_element(f: &Function, address: Value, size: u64) -> bool {
    fn holds_id(f: &Function, value: Value, depth: u32) -> bool {
        match f[value].op {
            Op::Id(Id::Global(_) | Id::Local(_) | Id::Position(0)) => true,
            Op::Binary(Binary::Add | Binary::Sub) | Op::Cast(_) if depth > 0 => {
                f[value].args.iter().any(|&arg| holds_id(f, arg, depth - 1))
            }
            _ => false,
        }
    }
    f[address].op == Op::Index(size as i64) && holds_id(f, f[address].args[1], 6)
}
