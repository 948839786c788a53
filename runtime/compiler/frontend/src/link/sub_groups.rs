//! The size of sub-groups for kernels that were written for Intel's devices and require none.
//!
//! There a sub-group does not span two rows of a work-group that is 8 wide, and programs count on it: they require such a
//! work-group, and shuffle values as if each row were a sub-group.

use clforge_abi::{SUB_GROUP_SIZE, SUB_GROUP_SIZES};
use clforge_ir::mangling::Prototype;
use clforge_ir::{Module, Op};

use super::calls::reached;

/// Gives sub-groups of one row to each kernel that calls Intel's functions and requires rows shorter than the usual size.
pub(super) fn fit_to_rows(module: &mut Module) {
    let is_intels = |op: &Op| matches!(op, Op::Call(name) if Prototype::parse(name).is_some_and(|call| call.name.starts_with("intel_sub_group_")));
    for n in 0..module.kernels.len() {
        let signature = &module.kernels[n].signature;
        let Some([width, ..]) = signature.required_work_group_size else { continue };
        let row = SUB_GROUP_SIZES.into_iter().find(|&size| size < SUB_GROUP_SIZE && u64::from(size) == width);
        let row = row.filter(|_| reached(module, &signature.name).iter().any(|function| function.contains(is_intels)));
        module.kernels[n].signature.implied_sub_group_size = row;
    }
}
