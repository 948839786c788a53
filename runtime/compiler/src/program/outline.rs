//! What the source says of a kernel's size and behaviour, found without compiling it.

use clforge_exec::Outline;
use clforge_ir::{Function, Map, Module, Op, Set, Value};

/// The outline of each of the module's kernels.
pub(super) fn outlines(module: &Module) -> Vec<Outline> {
    let own: Map<&str, (Outline, Set<&str>)> = module.functions.values().map(|f| (&*f.name, examine(f))).collect();
    let with_callees = |kernel: &str| {
        let (mut whole, mut reached, mut pending) = (Outline::default(), Set::default(), vec![kernel]);
        while let Some(name) = pending.pop() {
            let Some((part, callees)) = own.get(name).filter(|_| reached.insert(name)) else { continue };
            pending.extend(callees);
            whole.size += part.size;
            whole.has_loops |= part.has_loops;
            whole.prints |= part.prints;
        }
        whole
    };
    module.kernels.iter().map(|kernel| with_callees(&kernel.signature.name)).collect()
}

/// One function's own outline, and the names that it calls.
fn examine(f: &Function) -> (Outline, Set<&str>) {
    let callee = |inst: Value| if let Op::Call(name) = &f[inst].op { Some(&**name) } else { None };
    let callees: Set<&str> = f.insts().filter_map(callee).collect();
    // In reverse postorder, only the edge that closes a cycle leads to a block that has been seen.
    let mut seen = Set::default();
    let has_loops = f.cfg().order.iter().any(|&block| {
        seen.insert(block);
        f[block].terminator.edges().iter().any(|edge| seen.contains(&edge.target))
    });
    (Outline { size: f.size() as u64, has_loops, prints: callees.contains("printf") }, callees)
}
