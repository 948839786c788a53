//! Replaces a pure instruction by an equal one that dominates it.

use clforge_ir::{Block, Function, Map, Op, Value};
use smallvec::SmallVec;

pub fn number_values(f: &mut Function) {
    let cfg = f.cfg();
    let mut known: Map<_, (Block, Value)> = Map::default();
    known.reserve(f.size());
    let mut replacements: Map<Value, Value> = Map::default();
    for block in cfg.preorder() {
        let mut insts = std::mem::take(&mut f[block].insts);
        insts.retain(|&value| {
            let inst = &f[value];
            if !inst.op.is_pure() {
                return true;
            }
            let mut args: SmallVec<[Value; 4]> =
                inst.args.iter().map(|arg| *replacements.get(arg).unwrap_or(arg)).collect();
            if matches!(inst.op, Op::Binary(operation) if operation.commutes()) && args[0] > args[1] {
                args.swap(0, 1);
            }
            let entry = known.entry((inst.op.clone(), inst.ty, args)).or_insert((block, value));
            if entry.1 != value && cfg.dominates(entry.0, block) {
                replacements.insert(value, entry.1);
                return false;
            }
            *entry = (block, value);
            true
        });
        f[block].insts = insts;
    }
    f.replace_uses(&replacements);
}
