//! OpenCL C to LLVM IR.
//!
//! The source, the embedded headers and the macros reach clang as memory files, which an overlay of its file system
//! shows in a folder that does not exist.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fmt::Write;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use clforge_ir::debug::Stepping;
use clforge_ir::{Error, ErrorKind, Result};
use clforge_text::command::clang_flags;
use clforge_toolchain::{MemoryFile, Sharing, Toolchain};

use super::declarations::{Declarations, OUR_HEADER};
use super::includes::{Includes, is_unrepeatable};
use super::{Header, Source, trimmed};
use crate::features::{self, Version};
use crate::options::FrontEnd;
use crate::tool::{Running, Tool, memory_file};

/// The folder that holds the source and the embedded headers, in the overlay only.
pub(crate) const ROOT: &str = "/<program>/";
/// What messages call a source that was passed as a string.
pub const SOURCE: &str = "<source>";
const PRELUDE: &str = "<options>";

/// What the CPU device adds to [`clang_flags`].
const FLAGS: &[&str] = &[
    // Gives `inline` functions their bodies, and runs no pass.
    "-O2",
    "-disable-llvm-passes",
    "-relaxed-aliasing",
    "-ffp-contract=on",
    "-nostdsysteminc",
    "-fshow-skipped-includes",
    "-sys-header-deps",
    "-ferror-limit",
    "20",
    // With these, clang's header would define features that we may lack.
    "-U__SPIR__",
    "-U__SPIR64__",
    "-U__SPIR",
    "-U__SPIR64",
];

/// The last version that clang knows. All that 3.1 adds is there already, as extensions.
const NEWEST_LANGUAGE: Version = Version::new(3, 0);

/// clang defines these under `-cl-std=CL2.0` whatever it is told.
const FEATURES_OF_2_0: &[&str] = &[
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_device_enqueue",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_pipes",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_work_group_collective_functions",
];

/// What clang made.
pub(super) struct Compiled {
    pub ir: String,
    pub messages: String,
    /// What both depend on, if that can be known.
    pub includes: Option<Includes>,
}

/// A running clang.
pub(super) struct Clang {
    running: Running,
    started: SystemTime,
    repeatable: bool,
    /// Where clang lists what it includes.
    listing: MemoryFile,
    /// The real folders that an `#include` may look in.
    folders: Vec<PathBuf>,
    resources: PathBuf,
}

impl Clang {
    /// `action` is the flag that says what to make.
    pub fn start(
        toolchain: &Toolchain,
        action: &str,
        source: Source,
        options: &FrontEnd,
        headers: &[Header],
        declarations: Declarations,
    ) -> Result<Self> {
        let mut folders: Vec<PathBuf> = options.include_folders.iter().map(|folder| not_a_flag(folder)).collect();
        folders.push(".".into());
        let mut arguments = arguments(toolchain, options, &folders);
        arguments.extend((declarations == Declarations::Table).then(|| "-fdeclare-opencl-builtins".into()));
        arguments.extend((!options.checked).then(|| "-discard-value-names".into()));

        let main = match source {
            Source::File { path, .. } => {
                let path = std::path::absolute(path).map_err(|error| Error::new(ErrorKind::Compile, error))?;
                folders.extend(path.parent().map(Path::to_owned));
                // The overlay is written in UTF-8, so a file with any other path goes by the usual name.
                path.to_str().map_or_else(|| format!("{ROOT}{SOURCE}"), str::to_owned)
            }
            _ => format!("{ROOT}{SOURCE}"),
        };
        let prelude = prelude(options, declarations);
        let mut texts = vec![(main.clone(), source.bytes()), (format!("{ROOT}{PRELUDE}"), &prelude[..])];
        for header in headers {
            texts.push((header_path(header)?, trimmed(header.text)));
        }
        let mut names = HashSet::new();
        texts.retain(|(name, _)| names.insert(name.clone()));

        let files = texts.iter().map(|(_, text)| memory_file(text)).collect::<Result<Vec<_>>>()?;
        let overlay = memory_file(overlay(texts.iter().map(|(name, _)| name.as_str()).zip(&files)).as_bytes())?;
        let listing = memory_file(&[])?;
        arguments.extend(
            [action.into(), "-ivfsoverlay".into(), overlay.path(), "-header-include-file".into(), listing.path(), main]
                .map(OsString::from),
        );

        let started = SystemTime::now();
        let inherited: Vec<_> = files.iter().chain([&overlay, &listing]).collect();
        let running = Tool::new(&toolchain.clang, arguments).sharing(Sharing::WithOwnJobs).start(&inherited)?;
        let repeatable = !texts.iter().any(|(_, text)| is_unrepeatable(text));
        Ok(Self { running, started, repeatable, listing, folders, resources: toolchain.resources.clone() })
    }

    pub fn finish(self) -> Result<Compiled> {
        let tidy = |log: &str| log.replace(ROOT, "");
        let finished = self.running.finish(&[], ErrorKind::Compile);
        let output = finished.map_err(|error| Error { log: tidy(&error.log), ..error })?;
        let includes = self.listing.contents().ok().filter(|_| self.repeatable).and_then(|listing| {
            Includes::observe(&listing, &self.folders, [Path::new(ROOT), &self.resources], self.started)
        });
        Ok(Compiled { messages: tidy(&output.messages), ir: output.text()?, includes })
    }
}

fn arguments(toolchain: &Toolchain, options: &FrontEnd, folders: &[PathBuf]) -> Vec<OsString> {
    let extensions = features::extensions().map(|extension| extension.name);
    let optional = features::language_features().map(|feature| feature.name);
    let enabled: String = extensions.clone().chain(optional.clone()).map(|name| format!(",+{name}")).collect();
    let macros = extensions.chain(optional.filter(|name| features::is_visible(name, options.language)));

    let mut words = clang_flags(&options.flags);
    words.extend(FLAGS.iter().map(|&flag| flag.into()));
    if options.is_cxx {
        let year = if options.language.major == 2 { "1.0" } else { "2021" };
        // Without these, C++ would call a run-time library.
        words.extend(["-xclcpp", "-fno-threadsafe-statics", "-fno-rtti"].map(String::from));
        words.push(format!("-cl-std=CLC++{year}"));
    } else {
        words.extend(["-xcl".into(), format!("-cl-std=CL{}", options.language.min(NEWEST_LANGUAGE))]);
    }
    let described = if options.stepping == Stepping::Never { "line-tables-only" } else { "standalone" };
    words.push(format!("-debug-info-kind={described}"));
    // Nothing reads columns, and they make the text half as long again.
    words.extend((options.stepping == Stepping::Never).then(|| "-gno-column-info".into()));
    words.push(format!("-cl-ext=-all{enabled}"));
    words.extend(macros.map(|name| format!("-D{name}=1")));
    words.push(format!("-D__OPENCL_VERSION__={}", features::device_version().macro_value()));
    if !features::has("__opencl_c_images") {
        words.push("-U__IMAGE_SUPPORT__".into());
    }
    words.extend(super::checked::warnings(options));
    words.extend(options.flags.iter().cloned());
    words.extend(["-include".into(), format!("{ROOT}{PRELUDE}"), "-I".into(), ROOT.trim_end_matches('/').into()]);

    let mut arguments: Vec<OsString> = words.into_iter().map(Into::into).collect();
    arguments.extend(["-resource-dir".into(), toolchain.resources.clone().into()]);
    arguments.extend(folders.iter().flat_map(|folder| ["-I".into(), folder.into()]));
    arguments
}

/// The user's macros. As a file they follow clang's own header, which they cannot break, and have no length limit.
fn prelude(options: &FrontEnd, declarations: Declarations) -> Vec<u8> {
    let lacking = FEATURES_OF_2_0.iter().filter(|name| !features::has(name));
    let mut text = lacking.map(|name| format!("#undef {name}\n")).collect::<String>();
    if options.language > NEWEST_LANGUAGE {
        let (Version { major, minor, .. }, value) = (options.language, options.language.macro_value());
        for name in ["__OPENCL_C_VERSION__".into(), format!("CL_VERSION_{major}_{minor}")] {
            let _ = writeln!(text, "#undef {name}\n#define {name} {value}");
        }
    }
    // clang's own has the same bits, but cannot initialise a variable at program scope.
    text += "#undef NAN\n#define NAN __builtin_nanf(\"0x3fffff\")\n";
    if declarations == Declarations::Header {
        text += OUR_HEADER;
    }
    // Other drivers take `half` without the pragma, and it changes the meaning of no valid source.
    text += "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";
    // This marks in the IR each function that the source declares.
    text += "#pragma GCC visibility push(hidden)\n";
    let mut text = text.into_bytes();
    for item in &options.macros {
        text.extend([b"#undef ", &item.name[..], b"\n"].concat());
        if let Some(definition) = &item.definition {
            // The empty comment keeps a final backslash from joining the next line to this one.
            text.extend([b"#define ", &item.name[..], definition, b" /**/\n"].concat());
        }
    }
    text
}

/// A relative folder may start with `-`, `@` or `=`, each of which means something to clang.
fn not_a_flag(folder: &Path) -> PathBuf {
    match folder.components().next() {
        Some(Component::Normal(_)) => Path::new(".").join(folder),
        _ => folder.to_owned(),
    }
}

fn header_path(header: &Header) -> Result<String> {
    let bad = |why| Error::new(ErrorKind::Compile, format!("the header name `{}` {why}", header.name.escape_ascii()));
    let name = str::from_utf8(header.name).map_err(|_| bad("is not UTF-8"))?;
    Path::new(name).file_name().ok_or_else(|| bad("does not name a file"))?;
    let mut path = PathBuf::from(ROOT);
    for component in Path::new(name).components() {
        match component {
            Component::ParentDir => drop(path.pop()),
            Component::CurDir => {}
            other => path.push(other),
        }
    }
    Ok(path.to_string_lossy().into_owned())
}

/// The source and the headers that are no files on disk, by the names that locations give them.
pub(super) fn embedded_files(source: Source, headers: &[Header]) -> Vec<(String, Vec<u8>)> {
    let main = match source {
        Source::File { path, .. } if path.to_str().is_some() => None,
        Source::Text(_) | Source::File { .. } => Some((SOURCE.to_owned(), source.bytes().to_vec())),
        Source::Spirv(_) => None,
    };
    let header = |header: &Header| {
        let path = header_path(header).ok()?;
        Some((path.strip_prefix(ROOT).unwrap_or(&path).to_owned(), trimmed(header.text).to_vec()))
    };
    let mut names = HashSet::new();
    main.into_iter().chain(headers.iter().filter_map(header)).filter(|(name, _)| names.insert(name.clone())).collect()
}

/// The description, in YAML, of a file system that shows each file under its name.
fn overlay<'a>(files: impl Iterator<Item = (&'a str, &'a MemoryFile)>) -> String {
    let mut text = String::from("{version: 0, use-external-names: false, roots: [\n");
    for (name, file) in files {
        let name: String = name.chars().map(|letter| format!("\\U{:08x}", u32::from(letter))).collect();
        let _ = writeln!(text, "{{type: file, name: \"{name}\", external-contents: \"{}\"}},", file.path());
    }
    text + "]}\n"
}
