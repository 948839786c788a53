//! What a function reaches through its calls, and so how much memory a kernel needs.

use clforge_abi::signature::KernelSignature;
use clforge_ir::{Function, Map, Module, Op, Set, Sorting, Space, Value};

/// The instructions that can run, and the unplaced values that they use.
pub(super) fn live_values(function: &Function) -> Vec<Value> {
    let (mut seen, mut values) = (Set::default(), Vec::new());
    for &block in &function.cfg().order {
        let data = &function[block];
        let args = data.insts.iter().flat_map(|&inst| function[inst].args.iter().copied());
        values.extend(
            args.chain(data.terminator.uses()).filter(|&arg| function[arg].op.is_unplaced() && seen.insert(arg)),
        );
        values.extend(&data.insts);
    }
    values
}

/// A function and all that it calls, directly or not.
pub(super) fn reached<'m>(module: &'m Module, root: &'m str) -> Vec<&'m Function> {
    let (mut seen, mut functions, mut pending) = (Set::default(), Vec::new(), vec![root]);
    while let Some(name) = pending.pop() {
        let Some(function) = module.functions.get(name).filter(|_| seen.insert(name)) else { continue };
        pending.extend(needs(module, function).callees);
        functions.push(function);
    }
    functions
}

/// What one function uses itself.
#[derive(Default)]
struct Needs<'m> {
    callees: Vec<&'m str>,
    locals: Vec<u32>,
    private_memory: u64,
}

/// Each kernel's signature, with the memory of every function that it reaches.
pub fn signatures(module: &Module) -> Vec<KernelSignature> {
    let needs: Map<&str, Needs<'_>> = module.functions.values().map(|f| (&*f.name, needs(module, f))).collect();
    let complete = |mut signature: KernelSignature| {
        let (mut reached, mut locals) = (Set::default(), Set::default());
        let mut pending = vec![signature.name.as_str()];
        while let Some(name) = pending.pop() {
            let Some(needs) = needs.get(name).filter(|_| reached.insert(name)) else { continue };
            pending.extend(&needs.callees);
            signature.private_memory = signature.private_memory.saturating_add(needs.private_memory);
            for global in needs.locals.iter().filter(|&&id| locals.insert(id)).map(|&id| &module.globals[id as usize]) {
                signature.local_memory = signature.local_memory.saturating_add(global.size);
            }
        }
        signature
    };
    module.kernels.iter().map(|kernel| kernel.signature.clone()).map(complete).collect()
}

fn needs<'m>(module: &Module, function: &'m Function) -> Needs<'m> {
    let mut needs = Needs::default();
    for value in live_values(function) {
        match &function[value].op {
            Op::Call(name) if module.functions.contains_key(name) => needs.callees.push(name),
            &Op::Global(id) if module.global(id).space == Space::Local => needs.locals.push(id.0),
            &Op::Alloca { size, .. } => needs.private_memory = needs.private_memory.saturating_add(size),
            _ => {}
        }
    }
    needs.callees.order();
    needs.callees.dedup();
    needs
}
