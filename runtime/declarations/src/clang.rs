//! Runs clang on a source, for its diagnostics and for the types in its debug information.

use std::ffi::OsString;
use std::path::PathBuf;

use clforge_text::command::clang_flags;

use crate::process::{Output, run_clang};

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

/// What describing adds to [`clang_flags`]. The source is standard input.
const FLAGS: &[&str] = &[
    "-xcl",
    "-cl-std=CL1.2",
    "-D__OPENCL_VERSION__=300",
    "-fdeclare-opencl-builtins",
    "-debug-info-kind=standalone",
    "-emit-llvm",
    "-ferror-limit",
    "5",
    "-",
];

/// The options that change what a source means or what is said of it. Others may be one vendor's, which clang refuses.
const MEANINGFUL: &[&str] =
    &["-cl-std=", "-cl-single-precision-constant", "-cl-fast-relaxed-math", "-cl-finite-math-only", "-W"];

/// Describes the source, or says what is wrong with it.
pub fn describe(request: Request<'_>) -> Result<Description, String> {
    // `-Wp,` and its like pass flags on, and are no warnings.
    let is_meaningful = |option: &&String| {
        *option == "-w" || MEANINGFUL.iter().any(|start| option.starts_with(start)) && !option.contains(',')
    };
    let mut arguments: Vec<OsString> = clang_flags(request.options).into_iter().map(OsString::from).collect();
    arguments.extend(FLAGS.iter().map(OsString::from));
    arguments.extend(request.defines.iter().map(|(name, value)| format!("-D{name}={value}").into()));
    arguments.extend(request.options.iter().filter(is_meaningful).map(OsString::from));
    arguments.extend(request.folders.iter().flat_map(|folder| ["-I".into(), folder.into()]));

    let Output { product, messages } = run_clang(arguments, request.text.as_bytes())?;
    let module = product.ok_or_else(|| format!("this OpenCL C does not compile:\n{}", messages.trim_end()))?;
    let is_wanted = |line: &&str| {
        line.starts_with("define ") || line.starts_with('!') && !line.contains("!DILoc") && !line.contains("!DILexical")
    };
    let types = String::from_utf8_lossy(&module).split_inclusive('\n').filter(is_wanted).collect();
    Ok(Description { types, warnings: messages.trim_end().to_owned() })
}
