//! Makes one 32-bit access of neighbouring 8- and 16-bit ones, such as a `uchar4`'s: shifts cost less than shuffles.

use clforge_abi::Facts;
use clforge_ir::alias::Aliases;
use clforge_ir::{Access, Binary, Cast, Function, Map, Set, Space, Type, Value, rewrite};

use crate::analysis::{Divergence, Structured, nearby_accesses};

struct Word {
    access: Access,
    base: Value,
    stores: bool,
    members: Vec<(i64, Value)>,
}

/// The region's code with such accesses packed, if it has any.
pub fn pack_narrow(code: &Structured, divergence: &Divergence, facts: &Facts) -> Option<Function> {
    let (old, aliases) = (&code.f, Aliases::new(&code.f, facts));
    let (mut anchored, mut packed): (Map<Value, Vec<Word>>, Set<Value>) = Default::default();
    let groups = code.cfg.order.iter().flat_map(|&block| nearby_accesses(old, &aliases, block));
    for group in groups.filter(|group| group.size < 4 && group.access.space != Space::Private) {
        // Where the next work-item's bytes are this one's or overlap them, each access is cheap as it stands.
        let stride = divergence.shape(group.base).stride.map(i64::unsigned_abs);
        if stride == Some(group.size) || (stride == Some(0) && !group.stores) {
            continue;
        }
        for members in group.runs().flat_map(|run| run.chunks_exact(4 / group.size as usize)) {
            packed.extend(members.iter().map(|&(_, member)| member));
            let word = Word { access: group.access, base: group.base, stores: group.stores, members: members.to_vec() };
            anchored.entry(group.anchor).or_default().push(word);
        }
    }
    if packed.is_empty() {
        return None;
    }
    let mut loaded: Map<Value, Value> = Map::default();
    Some(rewrite(old, |copier, b, value| {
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
    }))
}
