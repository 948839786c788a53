//! Runs clang on a source, for its diagnostics and for the types in its debug information.

use std::ffi::OsString;
use std::path::PathBuf;

/// A source with what a build of it would be given.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub text: &'a str,
    /// Names, and values of one line.
    pub defines: &'a [(String, String)],
    pub folders: &'a [PathBuf],
    pub options: &'a [String],
}

pub struct Description {
    /// The lines of LLVM's text that [`kernels`](crate::kernels) reads.
    pub types: String,
    pub warnings: String,
}

/// The options that change what a source means or what is said of it. Others may be one vendor's, which clang refuses.
const MEANINGFUL: &[&str] =
    &["-cl-std=", "-cl-single-precision-constant", "-cl-fast-relaxed-math", "-cl-finite-math-only", "-W"];

/// Describes the source, or says what is wrong with it.
pub fn describe(request: Request<'_>) -> Result<Description, String> {
    // `-Wp,` and its like pass flags on, and are no warnings.
    let is_meaningful = |option: &&String| {
        *option == "-w" || MEANINGFUL.iter().any(|start| option.starts_with(start)) && !option.contains(',')
    };
    let mut arguments: Vec<OsString> = ["-x", "cl", "--target=spir64", "-cl-std=CL1.2", "-D__OPENCL_VERSION__=300"]
        .into_iter()
        .chain(["-cl-kernel-arg-info", "-g", "-O0", "-S", "-emit-llvm", "-fno-color-diagnostics", "-ferror-limit=5"])
        // The drivers that this will meet only warn of these.
        .chain(["-Wno-error=incompatible-pointer-types", "-Wno-error=int-conversion", "-Wno-error=implicit-int"])
        .chain(["-o", "-", "-"])
        .map(OsString::from)
        .collect();
    arguments.extend(request.defines.iter().map(|(name, value)| format!("-D{name}={value}").into()));
    arguments.extend(request.options.iter().filter(is_meaningful).map(OsString::from));
    arguments.extend(request.folders.iter().flat_map(|folder| ["-I".into(), folder.into()]));

    let (module, messages) = run(arguments, request.text.as_bytes())?;
    let module = module.ok_or_else(|| format!("this OpenCL C does not compile:\n{}", messages.trim_end()))?;
    let is_wanted = |line: &&str| {
        line.starts_with("define ") || line.starts_with('!') && !line.contains("!DILoc") && !line.contains("!DILexical")
    };
    let types = String::from_utf8_lossy(&module).split_inclusive('\n').filter(is_wanted).collect();
    Ok(Description { types, warnings: messages.trim_end().to_owned() })
}

/// The product, if clang succeeded, and its messages.
#[cfg(target_os = "linux")]
fn run(arguments: Vec<OsString>, input: &[u8]) -> Result<(Option<Vec<u8>>, String), String> {
    use clforge_toolchain::{Caps, Invocation, Toolchain};

    const CAPS: Caps = Caps { seconds: 60, memory_bytes: 4 << 30, output_bytes: 256 << 20 };
    let tool = Toolchain::installed().map_err(|error| format!("this needs clang: {error}"))?.clang.clone();
    let invocation = Invocation { tool, arguments, caps: CAPS };
    let output = invocation.start(&[]).and_then(|child| child.finish(input));
    output.map(|output| (output.product, output.messages)).map_err(|error| format!("clang {error}"))
}

#[cfg(not(target_os = "linux"))]
fn run(arguments: Vec<OsString>, input: &[u8]) -> Result<(Option<Vec<u8>>, String), String> {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let failed = |error| format!("this needs clang, which cannot be run: {error}");
    let mut command = Command::new(std::env::var_os("CLFORGE_CLANG").unwrap_or_else(|| "clang".into()));
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(failed)?;
    // Clang reads all its input before it writes. If it has refused an option instead, its message says so.
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input));
    let output = child.wait_with_output().map_err(failed)?;
    Ok((output.status.success().then_some(output.stdout), String::from_utf8_lossy(&output.stderr).into_owned()))
}
