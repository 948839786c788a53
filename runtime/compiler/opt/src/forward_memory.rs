//! Reuses what a work-item has just loaded or stored, and drops a store that another overwrites unseen.

use clforge_ir::{Block, Cfg, Function, Map, Set, Value};

use super::alias::{Aliases, Place, Touch};

/// How many places are remembered at once.
const WINDOW: usize = 96;

/// `disjoint` is as for [`Aliases::new`].
pub fn forward_memory(f: &mut Function, disjoint: bool) {
    let cfg = Cfg::new(f);
    let aliases = Aliases::new(f, &cfg, disjoint);
    let touches = |block: Block| f[block].insts.iter().map(|&inst| Touch::of(f, inst));
    let writes: Vec<bool> = f
        .block_ids()
        .map(|block| touches(block).any(|touch| matches!(touch, Touch::Write(_) | Touch::Everything)))
        .collect();
    let mut at_end: Vec<Vec<(Place, Value)>> = vec![Vec::new(); f.blocks.len()];
    let (mut replacements, mut dead): (Map<Value, Value>, Set<Value>) = Default::default();
    for &block in &cfg.order {
        let above = cfg.dominator(block);
        let undisturbed = |&from: &_| from == above || (cfg.predecessors(from) == [above] && !writes[from.index()]);
        let mut known =
            if cfg.predecessors(block).iter().all(undisturbed) { at_end[above.index()].clone() } else { Vec::new() };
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
        at_end[block.index()] = known;
    }
    f.blocks.iter_mut().for_each(|block| block.insts.retain(|inst| !dead.contains(inst)));
    f.replace_uses(&replacements);
}
