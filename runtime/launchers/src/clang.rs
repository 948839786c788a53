//! Runs clang on the source, for its diagnostics and for the types in its debug information.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::input::Input;

/// The options that change what a source means. Others may be one vendor's, which clang would refuse.
const MEANINGFUL: &[&str] =
    &["-cl-std=", "-cl-single-precision-constant", "-cl-fast-relaxed-math", "-cl-finite-math-only", "-Werror"];

#[cfg(target_os = "linux")]
fn find() -> Result<PathBuf, String> {
    clforge_toolchain::Toolchain::installed()
        .map(|toolchain| toolchain.clang.clone())
        .map_err(|error| error.to_string())
}

#[cfg(not(target_os = "linux"))]
fn find() -> Result<PathBuf, String> {
    Ok(std::env::var_os("CLFORGE_CLANG").unwrap_or_else(|| "clang".into()).into())
}

/// The LLVM IR of `text`, or what is wrong with it.
pub fn compile(text: &str, input: &Input) -> Result<String, String> {
    let clang = find().map_err(|error| format!("`kernels!` needs clang: {error}"))?;
    let failed = |error| format!("`kernels!` cannot run {}: {error}", clang.display());
    let mut child = Command::new(&clang)
        .args(["-x", "cl", "--target=spir64", "-cl-std=CL1.2", "-D__OPENCL_VERSION__=300", "-cl-kernel-arg-info"])
        .args(["-g", "-O0", "-S", "-emit-llvm", "-fno-color-diagnostics", "-ferror-limit=5", "-o", "-"])
        // The drivers that this will meet only warn of these.
        .args(["-Wno-error=incompatible-pointer-types", "-Wno-error=int-conversion", "-Wno-error=implicit-int"])
        .args(input.defines.iter().map(|(name, value)| format!("-D{name}={value}")))
        .args(input.options.iter().filter(|option| MEANINGFUL.iter().any(|start| option.starts_with(start))))
        .arg("-")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(failed)?;
    // Clang reads all its input before it writes. If it has refused an option instead, its message says so.
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(text.as_bytes()));
    let output = child.wait_with_output().map_err(failed)?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    Err(format!("this OpenCL C does not compile:\n{}", String::from_utf8_lossy(&output.stderr).trim_end()))
}
