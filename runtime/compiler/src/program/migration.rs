//! Opens the binaries of programs that ask for what the first release ignored, and that a build now refuses.
//!
//! They run as they did: a global destructor is dropped, and so is a required sub-group size that the device lacks.

use std::sync::Arc;

use clforge_abi::SUB_GROUP_SIZES;

const DESTRUCTORS: &str = "@llvm.global_dtors = ";
const REQUIRED_SIZE: &str = " !intel_reqd_sub_group_size ";

/// Takes and gives LLVM's text for one source.
pub(super) fn migrate(text: Arc<str>) -> Arc<str> {
    if !text.contains(DESTRUCTORS) && !text.contains(REQUIRED_SIZE) {
        return text;
    }
    let is_offered =
        |node: &str| SUB_GROUP_SIZES.iter().any(|size| text.contains(&format!("\n{node} = !{{i32 {size}}}")));
    let without_lacking_size = |line: &str| {
        let (before, after) = line.split_once(REQUIRED_SIZE).filter(|_| line.starts_with("define "))?;
        let (node, rest) = after.split_once(' ')?;
        (!is_offered(node)).then(|| format!("{before} {rest}"))
    };
    let lines = text.split_inclusive('\n').filter(|line| !line.starts_with(DESTRUCTORS));
    lines.map(|line| without_lacking_size(line).unwrap_or_else(|| line.into())).collect::<String>().into()
}
