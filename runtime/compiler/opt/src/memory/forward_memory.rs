//! Reuses what a work-item has just loaded or stored, and drops a store that another overwrites unseen.

use clforge_abi::Facts;
use clforge_ir::alias::{Aliases, Place, Touch};
use clforge_ir::{Address, Block, Function, Map, Op, Set, Table, Value};

/// How many places are remembered at once.
const WINDOW: usize = 96;

pub fn forward_memory(f: &mut Function, facts: &Facts) {
    let cfg = f.cfg();
    let aliases = Aliases::new(f, facts);
    let touches = |block: Block| f[block].insts.iter().map(|&inst| Touch::of(f, inst));
    let writes: Table<Block, bool> = f
        .block_ids()
        .map(|block| touches(block).any(|touch| matches!(touch, Touch::Write(_) | Touch::Everything)))
        .collect();
    let mut at_end: Table<Block, Vec<(Place, Value)>> = f.per_block(Vec::new());
    let (mut replacements, mut dead): (Map<Value, Value>, Set<Value>) = Default::default();
    let mut selections: Vec<(Value, [Value; 3])> = Vec::new();
    for &block in &cfg.order {
        let above = cfg.dominator(block);
        let undisturbed = |&from: &_| from == above || (cfg.predecessors(from) == [above] && !writes[from]);
        let mut known =
            if cfg.predecessors(block).iter().all(undisturbed) { at_end[above].clone() } else { Vec::new() };
        let mut unseen: Vec<(Place, Value)> = Vec::new();
        for &inst in &f[block].insts {
            match Touch::of(f, inst) {
                Touch::Nothing => {}
                Touch::Read(place) => match known
                    .iter()
                    .find(|(other, value)| other.address == place.address && f[*value].ty == f[inst].ty)
                {
                    Some(&(_, value)) => drop((replacements.insert(inst, value), dead.insert(inst))),
                    None => {
                        selections.extend(among_known(f, inst, &known).map(|args| (inst, args)));
                        unseen.retain(|&(other, _)| !aliases.may_overlap(f, place, other));
                        known.push((place, inst));
                    }
                },
                Touch::Write(place) => {
                    known.retain(|&(other, _)| !aliases.may_overlap(f, place, other));
                    known.push((place, f[inst].args[1]));
                    let covered =
                        |(other, _): &mut (Place, Value)| other.address == place.address && other.size <= place.size;
                    dead.extend(unseen.extract_if(.., covered).map(|(_, store)| store));
                    unseen.push((place, inst));
                }
                Touch::Everything => (known, unseen) = Default::default(),
            }
            for list in [&mut known, &mut unseen] {
                list.drain(..list.len().saturating_sub(WINDOW));
            }
        }
        at_end[block] = known;
    }
    for (load, args) in selections {
        (f[load].op, f[load].args) = (Op::Select, args[..].into());
    }
    f.blocks_mut().for_each(|block| block.insts.retain(|inst| !dead.contains(inst)));
    f.replace_uses(&replacements);
}

/// A load of `a[c ? i : j]` as `c ? a[i] : a[j]`, if both are known. A search for the greatest element reads so.
fn among_known(f: &Function, load: Value, known: &[(Place, Value)]) -> Option<[Value; 3]> {
    let Address { root, indices, offset } = Address::of(f, f[load].args[0]);
    let &[(index, scale)] = &indices[..] else { return None };
    let (Op::Select, &[condition, x, y]) = (&f[index].op, &f[index].args[..]) else { return None };
    let element = |index: Value| {
        let wanted = match f.signed_constant(index) {
            Some(index) => {
                Address { root, indices: Default::default(), offset: offset.wrapping_add(index.wrapping_mul(scale)) }
            }
            None => Address { root, indices: [(index, scale)][..].into(), offset },
        };
        let is_it =
            |&&(place, value): &&(Place, Value)| f[value].ty == f[load].ty && Address::of(f, place.address) == wanted;
        known.iter().rev().find(is_it).map(|&(_, value)| value)
    };
    Some([condition, element(x)?, element(y)?])
}
