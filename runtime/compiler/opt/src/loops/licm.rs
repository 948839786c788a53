//! Loop-invariant code motion: moves out of each loop what gives the same result in every iteration.
//!
//! That is pure instructions, loads that nothing in the loop can change, and a place in memory that the loop keeps
//! updating, which lives in a register meanwhile. Kernels are free of races, so other work-items cannot tell.

use clforge_abi::Facts;
use clforge_ir::alias::{Aliases, Place, Touch};
use clforge_ir::{Block, Builder, Cfg, Edge, Function, LoopId, Loops, Op, Value};

use super::form::{add_preheaders, exits, preheader};
use crate::ssa::mem2reg;

/// Past this many writes in a loop, its loads stay.
const WRITES: usize = 128;

/// Moves pure instructions only.
pub fn licm_pure(f: &mut Function) {
    hoist(f, None);
}

/// Moves memory accesses too.
pub fn licm(f: &mut Function, facts: &Facts) {
    hoist(f, Some(facts));
    // An inner loop's register may go on to serve the loop around it.
    for _ in 0..3 {
        if !keep_in_registers(f, facts) {
            break;
        }
        hoist(f, Some(facts));
    }
}

/// The blocks of a loop that every iteration runs before it can leave.
fn certain(f: &Function, cfg: &Cfg, loops: &Loops, id: LoopId) -> impl Fn(&Cfg, Block) -> bool + use<> {
    let header = loops.all[id].header;
    let latches = cfg.latches(header);
    let last =
        exits(f, loops, id).into_iter().map(|(from, _)| from).chain(latches).reduce(|a, b| cfg.common_dominator(a, b));
    move |cfg, block| cfg.dominates(block, last.unwrap_or(header))
}

/// Every read and write of a loop, unless there are too many or something orders them.
fn accesses(f: &Function, blocks: &[Block]) -> Option<[Vec<(Value, Place)>; 2]> {
    let (mut reads, mut writes) = (Vec::new(), Vec::new());
    for &inst in blocks.iter().flat_map(|&block| &f[block].insts) {
        match Touch::of(f, inst) {
            Touch::Nothing => {}
            Touch::Read(place) => reads.push((inst, place)),
            Touch::Write(place) => writes.push((inst, place)),
            Touch::Everything => return None,
        }
    }
    (writes.len() <= WRITES).then_some([reads, writes])
}

fn hoist(f: &mut Function, facts: Option<&Facts>) {
    add_preheaders(f);
    let cfg = f.cfg();
    let loops = f.loops();
    if loops.all.is_empty() {
        return;
    }
    let aliases = facts.map(|facts| Aliases::new(f, facts));
    let mut defining = f.defining_blocks();
    for (id, body) in loops.all.iter().enumerate() {
        let (before, certain) = (preheader(&cfg, &loops, id), certain(f, &cfg, &loops, id));
        let writes = aliases.as_ref().zip(accesses(f, &body.blocks));
        let unchanged = |f: &Function, inst: Value| match (Touch::of(f, inst), &writes) {
            (Touch::Read(read), Some((aliases, [_, writes]))) => {
                !writes.iter().any(|&(_, write)| aliases.may_overlap(f, read, write))
            }
            _ => false,
        };
        for &block in body.blocks.iter().filter(|&&block| loops.of(block) == Some(id)) {
            for inst in std::mem::take(&mut f[block].insts) {
                let invariant = f[inst].args.iter().all(|&arg| !loops.contains(id, defining[arg]));
                let moves = invariant
                    && (f[inst].op.can_speculate()
                        || (certain(&cfg, block) && (f[inst].op.is_pure() || unchanged(f, inst))));
                defining[inst] = if moves { before } else { block };
                f[defining[inst]].insts.push(inst);
            }
        }
    }
}

/// Handles the innermost loops that it can. Returns whether there were any.
fn keep_in_registers(f: &mut Function, facts: &Facts) -> bool {
    let cfg = f.cfg();
    let loops = f.loops();
    let (aliases, defining) = (Aliases::new(f, facts), f.defining_blocks());
    let mut touched = vec![false; loops.all.len()];
    for (id, body) in loops.all.iter().enumerate() {
        let Some([reads, writes]) = accesses(f, &body.blocks).filter(|_| !touched[id]) else { continue };
        let (certain, mut kept) = (certain(f, &cfg, &loops, id), Vec::new());
        for &(store, place) in &writes {
            let Op::Store(access) = f[store].op else { continue };
            let ty = f[f[store].args[1]].ty;
            let sharing = reads.iter().chain(&writes).filter(|&&(_, other)| aliases.may_overlap(f, place, other));
            let sharing: Vec<Value> = sharing.map(|&(inst, _)| inst).collect();
            let same = |&inst: &Value| {
                f[inst].args.first() == Some(&place.address) && f[*f[inst].args.get(1).unwrap_or(&inst)].ty == ty
            };
            if loops.contains(id, defining[place.address])
                || !certain(&cfg, defining[store])
                || !sharing.iter().all(same)
            {
                continue;
            }
            let variable = f.add_variable(ty);
            for inst in sharing {
                f[inst].args.remove(0);
                f[inst].op = if f[inst].args.is_empty() { Op::Get(variable) } else { Op::Set(variable) };
            }
            let mut b = Builder::new(f, preheader(&cfg, &loops, id));
            b.location = b.f[store].location;
            let first = b.load(access, ty, place.address);
            b.set(variable, first);
            kept.push((store, access, place.address, variable));
        }
        if kept.is_empty() {
            continue;
        }
        loops.around(body.header).for_each(|outer| touched[outer] = true);
        for (from, to) in exits(f, &loops, id) {
            let landing = f.add_block();
            let Some(edge) = f[from].terminator.edges_mut().iter_mut().find(|edge| edge.target == to) else { continue };
            let Edge { target, args } = std::mem::replace(edge, landing.into());
            let mut b = Builder::new(f, landing);
            for &(store, access, address, variable) in &kept {
                b.location = b.f[store].location;
                let last = b.get(variable);
                b.store(access, address, last);
            }
            b.jump(target, &args);
        }
    }
    mem2reg(f);
    touched.contains(&true)
}
