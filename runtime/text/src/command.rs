//! What every run of clang has in common, for the CPU device or for `kernels!`: its first flags and its caps.

/// `-cc1` skips the driver, which would look for a C toolchain and read `CPATH` and configuration files.
const FLAGS: &[&str] = &[
    "-cc1",
    "-triple=spir64",
    "-o-",
    "-disable-llvm-verifier",
    "-fno-builtin",
    "-cl-kernel-arg-info",
    "-fdebug-compilation-dir=.",
    "-finclude-default-header",
    "-fshow-overloads=best",
    // Ported C has these types, and literals such as `3.14L`.
    "-D__int128=long long",
    "-mlong-double-64",
    // The target has no atomics of its own, but every device does.
    "-Wno-atomic-alignment",
];

/// Kernels in the field rely on what compilers used only to warn about.
const LENIENCE: &[&str] =
    &["-Wno-error=incompatible-pointer-types", "-Wno-error=int-conversion", "-Wno-error=implicit-int"];

/// How a command for clang begins, given the options that the user's build will add to it.
pub fn clang_flags(options: &[String]) -> Vec<String> {
    let lenience = if options.iter().any(|option| option == "-Werror") { &[] } else { LENIENCE };
    FLAGS.iter().chain(lenience).map(|&flag| flag.to_owned()).collect()
}

/// The most that a tool may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caps {
    /// Processor time.
    pub seconds: u32,
    /// Heap and other private memory.
    pub memory_bytes: u64,
    /// The size of any one file that it writes, standard output included.
    pub output_bytes: u64,
}

impl Caps {
    /// The caps on each tool of a build. `setting` reads an environment variable.
    pub fn of_builds(setting: fn(&str) -> Option<String>) -> Self {
        let chosen = setting("CLFORGE_COMPILE_SECONDS").and_then(|seconds| seconds.trim().parse().ok());
        let seconds = chosen.filter(|&seconds| seconds > 0).unwrap_or(60);
        Self { seconds, memory_bytes: 4 << 30, output_bytes: 256 << 20 }
    }
}
