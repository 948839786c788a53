//! The kernel that runs a program's global constructors.

use clforge_abi::signature::{INITIALIZER, KernelSignature};
use clforge_ir::{Block, Builder, Function, KernelDefinition, Module, Op, Sorting, Terminator, Type};

/// Adds the kernel [`INITIALIZER`] if there are constructors. It calls them by priority, and then in link order.
pub(super) fn add_initializer(module: &mut Module) {
    if module.constructors.is_empty() {
        return;
    }
    module.constructors.order_by_key(|&(priority, _)| priority);
    let mut function = Function::new(INITIALIZER, &[], &[]);
    let mut b = Builder::new(&mut function, Block::ENTRY);
    for (_, name) in &module.constructors {
        b.push(Op::Call(name.clone()), Type::VOID, &[]);
    }
    b.end(Terminator::Return(Vec::new()));
    module.functions.insert(INITIALIZER.into(), function);
    let signature = KernelSignature { name: INITIALIZER.into(), ..KernelSignature::default() };
    module.kernels.push(KernelDefinition { signature });
}
