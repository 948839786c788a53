//! The backend's LLVM IR to machine code.

use clforge_codegen::LLC_FLAGS;
use clforge_exec::threads::cores;
use clforge_frontend::tool::{Tool, toolchain};
use clforge_ir::{Error, ErrorKind, Result};
use clforge_toolchain::{Sharing, TO_STANDARD_OUTPUT, Toolchain};

/// A loop with a load, some arithmetic and a store, which takes `llc` through the code that most kernels need.
const WARM_UP: &str = "
define void @f(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %q = getelementptr float, ptr %p, i64 %i
  %x = load float, ptr %q
  %size = call float @llvm.fabs.f32(float %x)
  %less = fcmp olt float %size, 1.0
  %z = select i1 %less, float %x, float 3.0
  %y = call float @llvm.fma.f32(float %z, float %x, float 3.0)
  store float %y, ptr %q
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
declare float @llvm.fabs.f32(float)
declare float @llvm.fma.f32(float, float, float)";

/// What `llc` writes.
#[derive(Clone, Copy)]
pub(crate) enum Product {
    Object,
    Assembly,
}

/// How hard `llc` tries. It changes the speed of the code, and never a result.
#[derive(Clone, Copy, Hash)]
pub(crate) enum Effort {
    /// About a sixth of the time of a full effort. Values live on the stack.
    Least,
    /// About half of it. Instructions are selected one at a time, but registers are allocated well.
    Low,
    Full,
}

impl Effort {
    /// These follow [`LLC_FLAGS`], and the last `-O` counts.
    fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Least => &["-O0"],
            Self::Low => &["-O1", "-fast-isel", "-disable-lsr", "-disable-cgp", "-enable-misched=false"],
            Self::Full => &[],
        }
    }
}

/// Compiles a kernel's text. Only a full effort heeds the further `flags`.
pub(crate) fn compile(kernel: &str, ir: &str, effort: Effort, flags: &[&str], product: Product) -> Result<Vec<u8>> {
    let running = tool(toolchain()?, effort, flags, product).start(&[])?;
    let context = |error: Error| Error { log: format!("error: no code for kernel `{kernel}`\n{}", error.log), ..error };
    Ok(running.finish(ir.as_bytes(), ErrorKind::Internal).map_err(context)?.product)
}

/// Has `llc` load while the caller prepares its input. Returns false if there is no need, or no way.
pub(crate) fn preload(toolchain: &Toolchain) -> bool {
    tool(toolchain, Effort::Low, &[], Product::Object).preload()
}

/// Readies `llc` while clang works, since a kernel's baseline is compiled within moments of its program's build.
///
/// A worker's first job takes milliseconds longer than its next. With a core to spare, that is one of no consequence.
pub(crate) fn prepare(toolchain: &Toolchain) {
    if preload(toolchain) && cores() > 1 {
        _ = compile("", WARM_UP, Effort::Least, &[], Product::Object);
    }
}

fn tool(toolchain: &Toolchain, effort: Effort, flags: &[&str], product: Product) -> Tool {
    let own = if matches!(effort, Effort::Full) { flags } else { effort.flags() };
    let product = match product {
        Product::Object => "-filetype=obj",
        Product::Assembly => "-filetype=asm",
    };
    // As with our own passes, only a debug build verifies.
    let verifying: &[&str] = if cfg!(debug_assertions) { &[] } else { &["-disable-verify"] };
    Tool::new(
        &toolchain.llc,
        LLC_FLAGS.iter().chain(own).chain(verifying).copied().chain([product, TO_STANDARD_OUTPUT]),
    )
    .sharing(Sharing::WithOwnJobs)
}
