//! The option strings of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.
//!
//! Each option is recognised here and rebuilt for clang, so no text of the user's can become a flag of clang's.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::LazyLock;

use clforge_abi::DeviceKind;
use clforge_abi::check::CheckSet;
use clforge_ir::debug::Stepping;
use clforge_ir::{Error, ErrorKind, Result, device_kind, is_switched_on, limits};

use crate::features::{ACCEPTED_LANGUAGES, Version};

/// The call that a string of options was given to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Compiling and linking in one step.
    Build,
    /// Compiling to an object.
    Compile,
    /// Linking objects and libraries.
    Link,
}

/// Parsed build options. The default is what an empty string gives.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub front_end: FrontEnd,
    pub report: bool,
    pub flushes_subnormals: bool,
    /// The names of the instruction sets that the program's binary is to have vector code for.
    pub targets: Vec<String>,
    library: bool,
}

/// The options that decide what clang makes of a source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FrontEnd {
    /// The version of OpenCL C, or the one that C++ for OpenCL builds on.
    pub language: Version,
    pub is_cxx: bool,
    /// Whether an option chose that language.
    pub names_language: bool,
    pub macros: Vec<Macro>,
    pub include_folders: Vec<PathBuf>,
    /// Options that clang takes as they are spelled.
    pub flags: Vec<String>,
    /// For checked mode, variables keep their names, and no pass runs that could remove a fault.
    pub checked: bool,
    /// What checked mode tests beside the basic checks.
    pub checks: CheckSet,
    /// For a device whose work-items run in lock-step, no pass runs that takes a work-item to be alone with memory.
    pub lock_step: bool,
    /// Unless it is `Never`, the source gets an [`Appendix`](crate::Appendix) for debuggers and profilers.
    pub stepping: Stepping,
}

/// A `-D` or `-U` option.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Macro {
    pub name: Vec<u8>,
    /// What follows the name in a `#define`: any parameters, a space and the body.
    pub definition: Option<Vec<u8>>,
}

const CLANG_FLAGS: &[&str] = &[
    "-w",
    "-cl-single-precision-constant",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-uniform-work-group-size",
    "-cl-mad-enable",
];
/// Liberties with arithmetic. The linker accepts them too, and takes none.
const MATH_FLAGS: &[&str] =
    &["-cl-no-signed-zeros", "-cl-unsafe-math-optimizations", "-cl-finite-math-only", "-cl-fast-relaxed-math"];
/// Liberties that we do not take, at any stage. The specification spells one option in two ways.
const UNUSED_LIBERTIES: &[&str] = &["-cl-no-subgroup-ifp", "-cl-no-signed-zeroes"];
/// Compiler options that change nothing: argument names are always kept, and no pass relies on strict aliasing.
const WITHOUT_EFFECT: &[&str] = &["-cl-kernel-arg-info", "-cl-strict-aliasing", "-fno-strict-aliasing", "-profiling"];
/// The same for whole families, by how they start: tuning and reports for other vendors' devices.
const FAMILIES_WITHOUT_EFFECT: &[&str] = &["-cl-intel-", "-cl-nv-", "-fbin-", "-fno-bin-"];
/// What may follow `-g`, and what may follow `-O`, which has no effect.
const DEBUG_LEVELS: &[&str] = &["", "1", "2", "3", "gdb", "line-tables-only"];
const OPTIMISATION_LEVELS: &[&str] = &["", "0", "1", "2", "3", "4", "5", "s", "z", "g"];
/// The names of C++ for OpenCL, and the version of OpenCL C that each builds on.
const CXX_LANGUAGES: [(&str, Version); 3] =
    [("CLC++", Version::new(2, 0)), ("CLC++1.0", Version::new(2, 0)), ("CLC++2021", Version::new(3, 0))];

/// Whether `CLFORGE_SYMBOLS` asks for `-g` in every program.
pub fn wants_symbols_everywhere() -> bool {
    static WANTED: LazyLock<bool> = LazyLock::new(|| is_switched_on("CLFORGE_SYMBOLS"));
    *WANTED
}

impl Default for FrontEnd {
    fn default() -> Self {
        Self {
            language: Version::new(1, 2),
            is_cxx: false,
            names_language: false,
            macros: Vec::new(),
            include_folders: Vec::new(),
            flags: Vec::new(),
            checked: CheckSet::from_environment().is_some(),
            checks: CheckSet::from_environment().unwrap_or_default(),
            lock_step: device_kind() == DeviceKind::Gpu,
            stepping: if wants_symbols_everywhere() { Stepping::UnderDebugger } else { Stepping::Never },
        }
    }
}

impl FrontEnd {
    fn set_language(&mut self, name: &str) -> Result<()> {
        let c = ACCEPTED_LANGUAGES.into_iter().find(|version| name.eq_ignore_ascii_case(&format!("CL{version}")));
        let cxx = CXX_LANGUAGES.iter().find(|(cxx, _)| name.eq_ignore_ascii_case(cxx)).map(|&(_, version)| version);
        let unknown = || invalid(format_args!("`-cl-std={name}` is not a language that this device has"));
        (self.language, self.is_cxx) = (c.or(cxx).ok_or_else(unknown)?, cxx.is_some());
        self.names_language = true;
        Ok(())
    }
}

impl Options {
    /// Reads the options of one call. Any fault is an [`ErrorKind::InvalidOptions`] that names the option.
    pub fn parse(text: impl AsRef<[u8]>, stage: Stage) -> Result<Self> {
        let text = text.as_ref();
        limits::check_size("the options", text.len(), limits::OPTION_BYTES).map_err(|error| invalid(error.log))?;
        let mut words = split(crate::text::trimmed(text))?.into_iter();
        let mut options = Self::default();
        let mut link_options_enabled = false;
        let (mut debugs, mut optimises) = (false, true);
        let compiling = stage != Stage::Link;
        while let Some(word) = words.next() {
            match &*String::from_utf8_lossy(&word) {
                "-clforge-report" => options.report = true,
                "-cl-denorms-are-zero" => options.flushes_subnormals = true,
                "-clforge-check" => {
                    (options.front_end.checked, options.front_end.checks) =
                        (true, CheckSet::from_environment().unwrap_or(CheckSet::USUAL))
                }
                flag if let Some(list) = flag.strip_prefix("-clforge-check=") => {
                    (options.front_end.checked, options.front_end.checks) = (true, list.parse().map_err(invalid)?);
                }
                flag if let Some(names) = flag.strip_prefix("-clforge-target=") => {
                    options.targets.extend(names.split(',').map(String::from));
                }
                "-cl-opt-disable" => optimises = false,
                "-g0" => debugs = false,
                flag if is_level(flag, "-g", DEBUG_LEVELS) => debugs = true,
                "-create-library" if !compiling => options.library = true,
                "-enable-link-options" if !compiling => link_options_enabled = true,
                flag if UNUSED_LIBERTIES.contains(&flag) => {}
                flag if MATH_FLAGS.contains(&flag) => options.front_end.flags.push(flag.to_owned()),
                flag if is_without_effect(flag) => {}
                flag if CLANG_FLAGS.contains(&flag) || is_warning(flag) => {
                    options.front_end.flags.push(flag.to_owned())
                }
                flag if flag.starts_with("-cl-std=") => options.front_end.set_language(&flag["-cl-std=".len()..])?,
                flag if !compiling => return Err(invalid(format_args!("`{flag}` is not a link option"))),
                // The name of the source, for another vendor's debugger.
                "-s" => drop(value(&word, &mut words)?),
                "-x" => match &value(&word, &mut words)?[..] {
                    b"cl" | b"clc" => {}
                    b"clc++" if options.front_end.is_cxx => {}
                    b"clc++" => options.front_end.set_language("CLC++")?,
                    other => {
                        return Err(invalid(format_args!(
                            "`-x {}` is not a language of this device",
                            other.escape_ascii()
                        )));
                    }
                },
                flag if flag.starts_with("-D") => {
                    options.front_end.macros.push(Macro::defined(&value(&word, &mut words)?)?)
                }
                flag if flag.starts_with("-U") => {
                    options.front_end.macros.push(Macro::removed(&value(&word, &mut words)?)?)
                }
                flag if flag.starts_with("-I") => {
                    // An unset setting gives `-I ""`.
                    let folder = Some(value(&word, &mut words)?).filter(|folder| !folder.is_empty());
                    options.front_end.include_folders.extend(folder.map(|folder| OsString::from_vec(folder).into()));
                }
                flag => return Err(invalid(format_args!("`{flag}` is not a compiler option"))),
            }
        }
        if debugs {
            options.front_end.stepping = if optimises { Stepping::UnderDebugger } else { Stepping::Always };
        }
        if link_options_enabled && !options.library {
            return Err(invalid("`-enable-link-options` needs `-create-library`"));
        }
        Ok(options)
    }

    /// Whether a link with these options makes a library, not an executable.
    pub fn creates_library(&self) -> bool {
        self.library
    }
}

impl Macro {
    fn defined(option: &[u8]) -> Result<Self> {
        let mut parts = option.splitn(2, |&byte| byte == b'=');
        let (head, body) = (parts.next().unwrap_or_default(), parts.next().unwrap_or(b"1"));
        // As in other C compilers, the name ends at the first character that cannot be part of one.
        let head = head.trim_ascii();
        let (name, parameters) = head.split_at(head.iter().take_while(|byte| in_identifier(byte)).count());
        let mut definition = [parameters, b" ", body].concat();
        // A line break would end the `#define` and make the rest of the value a line of source.
        definition.iter_mut().filter(|byte| matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
        Ok(Self { definition: Some(definition), ..Self::removed(name)? })
    }

    fn removed(name: &[u8]) -> Result<Self> {
        let name = name.trim_ascii();
        if name.first().is_none_or(u8::is_ascii_digit) || !name.iter().all(in_identifier) {
            return Err(invalid(format_args!("`{}` is not a name for a macro", String::from_utf8_lossy(name))));
        }
        Ok(Self { name: name.to_owned(), definition: None })
    }
}

fn in_identifier(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn invalid(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidOptions, message)
}

/// Splits at white space outside double quotes. A backslash makes a double quote or a space ordinary.
///
/// These are not a shell's rules: `-DLETTER='a'` and `-DEND='\n'` must reach the preprocessor as they are.
fn split(text: &[u8]) -> Result<Vec<Vec<u8>>> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quoted = false;
    let mut bytes = text.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        match byte {
            0 => return Err(invalid("the options hold a NUL byte")),
            b'"' => {
                // In `-I""` the value is the empty string, not the next word.
                if !quoted && matches!(word.as_deref(), Some(b"-I" | b"-D" | b"-U")) {
                    words.extend(word.take());
                }
                quoted = !quoted;
                word.get_or_insert_default();
            }
            b'\\' => {
                let escaped = bytes.next_if(|&next| next == b'"' || (next == b' ' && !quoted));
                word.get_or_insert_default().push(escaped.unwrap_or(byte));
            }
            _ if byte.is_ascii_whitespace() && !quoted => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    if quoted {
        return Err(invalid("a double quote in the options is never closed"));
    }
    words.extend(word);
    Ok(words)
}

/// The value of a two-letter option: the rest of its word, or else the next word.
fn value(word: &[u8], following: &mut impl Iterator<Item = Vec<u8>>) -> Result<Vec<u8>> {
    let (option, attached) = word.split_at(2);
    let value = if attached.is_empty() { following.next() } else { Some(attached.to_owned()) };
    value.ok_or_else(|| invalid(format_args!("`{}` needs a value", option.escape_ascii())))
}

fn is_warning(flag: &str) -> bool {
    let in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"-=+#_".contains(&byte);
    flag.strip_prefix("-W").is_some_and(|name| !name.is_empty() && name.bytes().all(in_name))
}

fn is_level(flag: &str, option: &str, levels: &[&str]) -> bool {
    flag.strip_prefix(option).is_some_and(|level| levels.contains(&level))
}

fn is_without_effect(flag: &str) -> bool {
    WITHOUT_EFFECT.contains(&flag)
        || FAMILIES_WITHOUT_EFFECT.iter().any(|family| flag.starts_with(family))
        || is_level(flag, "-O", OPTIMISATION_LEVELS)
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn macros(text: &str) -> Vec<String> {
        let line = |item: Macro| String::from_utf8([item.name, item.definition.unwrap_or_default()].concat()).unwrap();
        Options::parse(text, Stage::Build).unwrap().front_end.macros.into_iter().map(line).collect()
    }

    #[test]
    fn macro_values_keep_their_text() {
        assert_eq!(macros(r#"-D A="(6 + 7)" -DB -DC= -UD"#), ["A (6 + 7)", "B 1", "C ", "D"]);
        assert_eq!(macros(r#"-DS=\"a\ b\" -DL='\n' -DF(x)=x==1"#), [r#"S "a b""#, r"L '\n'", "F(x) x==1"]);
        assert_eq!(macros("-DA=\"1\n#error\""), ["A 1 #error"]);
    }

    #[test]
    fn spacing_and_a_byte_order_mark_change_nothing() {
        let plain = Options::parse("-DA=4 -I x -w", Stage::Build);
        assert_eq!(Options::parse("\u{feff} -D\tA=4\r\n-Ix   -w\r\n\0", Stage::Build), plain);
    }

    #[test]
    fn options_that_other_drivers_take_change_nothing() {
        let others =
            r#"-I "" -I"" -g -g0 -cl-opt-disable -s "a b.cl" -profiling -x clc -Os -cl-nv-verbose -fno-bin-llvmir -DA"#;
        assert_eq!(Options::parse(others, Stage::Build), Options::parse("-DA", Stage::Build));
        assert!(Options::parse("-g -cl-std=CL2.0 -cl-mad-enable -w -cl-kernel-arg-info", Stage::Link).is_ok());
        assert_eq!(macros(r#"-DA-B -D"C=1 2""#), ["A-B 1", "C 1 2"]);
    }

    #[test]
    fn a_bad_option_is_named() {
        let cases = [
            (Stage::Build, "-cl-no-such-option", "-cl-no-such-option"),
            (Stage::Build, "-cl-mad-enable -I", "`-I` needs"),
            (Stage::Build, "-create-library", "-create-library"),
            (Stage::Build, "-I \"open", "never closed"),
            (Stage::Compile, "-cl-std=CL2.1", "CL2.1"),
            (Stage::Compile, "-D 1x=2", "`1x`"),
            (Stage::Compile, "-Wl,-x", "-Wl,-x"),
            (Stage::Compile, "@file", "@file"),
            (Stage::Link, "-DA", "-DA"),
            (Stage::Link, "-enable-link-options", "needs `-create-library`"),
        ];
        for (stage, text, named) in cases {
            let error = Options::parse(text, stage).unwrap_err();
            assert!(error.kind == ErrorKind::InvalidOptions && error.log.contains(named), "{text}: {error}");
        }
        assert!(Options::parse("-create-library -enable-link-options", Stage::Link).unwrap().creates_library());
    }

    #[test]
    fn any_folder_name_survives_quoting() {
        let mut random = Rng::with_seed(1);
        for _ in 0..2000 {
            let mut name: Vec<u8> =
                (0..random.usize(..12)).map(|_| *random.choice(b" \t\n\"'\\-@=$aI\xff\xc3").unwrap()).collect();
            name.push(b'x');
            let quoted = name.iter().flat_map(|&byte| if byte == b'"' { vec![b'\\', byte] } else { vec![byte] });
            let text = [b"-I \"".to_vec(), quoted.collect(), b"\" -w".to_vec()].concat();
            let options = Options::parse(text, Stage::Compile).unwrap();
            assert_eq!(options.front_end.include_folders, [PathBuf::from(OsString::from_vec(name))]);
            assert_eq!(options.front_end.flags, ["-w"]);
        }
    }

    #[test]
    fn random_text_is_refused_or_gives_only_known_flags() {
        let pieces =
            ["-D", "-I", "-U", "-W", "-w", "-cl-std=", "CL1.2", "-load", " ", " ", "\"", "\\", "=", "(", "é", ","];
        let mut random = Rng::with_seed(2);
        for _ in 0..5000 {
            let text: String = (0..random.usize(..8)).map(|_| random.choice(pieces).unwrap()).collect();
            match Options::parse(&text, Stage::Build) {
                Ok(options) => {
                    assert!(options.front_end.flags.iter().all(|flag| flag == "-w" || flag.starts_with("-W")))
                }
                Err(error) => assert_eq!(error.kind, ErrorKind::InvalidOptions, "{text}"),
            }
        }
    }
}
