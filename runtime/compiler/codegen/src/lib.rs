//! The last stage: our IR to LLVM's text for `llc`. No other stage names an instruction set.

#![forbid(unsafe_code)]

mod costs;
mod debug;
mod isa;
mod legalize;
mod llc_flags;
mod mask_width;
mod order_sums;
mod print;

pub use debug::DebugInfo;
pub use isa::Isa;
pub use legalize::{hide_constants, legalize};
pub use llc_flags::{LLC_FLAGS, Order, extra_llc_flags};
pub use order_sums::order_sums;
pub use print::print;
