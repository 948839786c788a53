//! What the source says of a kernel's size and behaviour, found without compiling it.

use clforge_exec::Outline;
use clforge_ir::{Function, Map, Module, Op, Set, Terminator, Type, Value};

/// The outline of each of the module's kernels.
pub(super) fn outlines(module: &Module) -> Vec<Outline> {
    let called: Set<&str> = module.functions.values().flat_map(callees).collect();
    let own: Map<&str, (Outline, Set<&str>)> =
        module.functions.values().map(|f| (&*f.name, examine(module, &called, f))).collect();
    let with_callees = |kernel: &str| {
        let (mut whole, mut reached, mut pending) = (Outline::default(), Set::default(), vec![kernel]);
        while let Some(name) = pending.pop() {
            let Some((part, callees)) = own.get(name).filter(|_| reached.insert(name)) else { continue };
            pending.extend(callees);
            whole.size += part.size;
            whole.has_loops |= part.has_loops;
            whole.branches_on_memory |= part.branches_on_memory;
            whole.prints |= part.prints;
            whole.has_rows |= part.has_rows;
            whole.minds_groups |= part.minds_groups;
        }
        whole
    };
    module.kernels.iter().map(|kernel| with_callees(&kernel.signature.name)).collect()
}

fn callees(f: &Function) -> impl Iterator<Item = &str> {
    f.insts().filter_map(|inst| if let Op::Call(name) = &f[inst].op { Some(&**name) } else { None })
}

/// One function's own outline, and the names that it calls.
fn examine<'f>(module: &Module, called: &Set<&str>, f: &'f Function) -> (Outline, Set<&'f str>) {
    let callees: Set<&str> = callees(f).collect();
    // In reverse postorder, only the edge that closes a cycle leads to a block that has been seen.
    let mut seen = Set::default();
    let has_loops = f.cfg().order.iter().any(|&block| {
        seen.insert(block);
        f[block].terminator.edges().iter().any(|edge| seen.contains(&edge.target))
    });
    let branches_on_memory = branches_on_memory(module, called, f);
    let has_rows = f.insts().any(|inst| match (&f[inst].op, &f[inst].args[..]) {
        (Op::Call(name), &[dimension]) => {
            ["get_global_id", "get_local_id", "get_group_id"].iter().any(|id| name.contains(id))
                && f.constant(dimension) != Some(0)
        }
        _ => false,
    });
    let prints = callees.contains("printf");
    let is_about_groups =
        |name: &&str| ["local", "group", "barrier"].iter().any(|word| name.to_lowercase().contains(word));
    let minds_groups = callees.iter().any(|name| !module.functions.contains_key(*name) && is_about_groups(name));
    (Outline { size: f.size() as u64, has_loops, branches_on_memory, prints, has_rows, minds_groups }, callees)
}

/// Follows each branch's condition back to its sources. What one function hands another may be anything.
fn branches_on_memory(module: &Module, called: &Set<&str>, f: &Function) -> bool {
    let (mut passed, mut pending) = (Map::<Value, Vec<Value>>::default(), Vec::new());
    for terminator in f.block_ids().map(|block| &f[block].terminator) {
        if let Terminator::Branch(condition, _) = terminator {
            pending.push(*condition);
        }
        for edge in terminator.edges() {
            f[edge.target]
                .params
                .iter()
                .zip(&edge.args)
                .for_each(|(&param, &arg)| passed.entry(param).or_default().push(arg));
        }
    }
    let mut seen = Set::default();
    while let Some(value) = pending.pop() {
        let inst = &f[value];
        let is_from_arguments = match &inst.op {
            _ if !seen.insert(value) => continue,
            Op::Param => passed.contains_key(&value) || !called.contains(&*f.name),
            Op::Call(name) => {
                !module.functions.contains_key(name) && inst.args.iter().all(|&arg| f[arg].ty != Type::PTR)
            }
            Op::Result(_) => true,
            op => op.is_pure() || op.is_unplaced(),
        };
        if !is_from_arguments {
            return true;
        }
        pending.extend(inst.args.iter().chain(passed.get(&value).into_iter().flatten()));
    }
    false
}
