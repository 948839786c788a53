//! What differs between the languages that bindings are written in.

use std::path::Path;

/// A binary operator, whatever its spelling.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Power,
    Multiply,
    Divide,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    And,
    Xor,
    Or,
}

/// How tightly the operators bind, in the order `**`, `*`, `+`, `<<`, `&`, xor, `|`. A higher number binds tighter.
type Precedence = [u8; 7];

/// The precedence of `**`, which is the highest everywhere.
pub const POWER: u8 = 8;

const AS_IN_C: Precedence = [POWER, 6, 5, 4, 3, 2, 1];
const AS_IN_RUBY: Precedence = [POWER, 6, 5, 4, 3, 1, 1];
const AS_IN_ZIG: Precedence = [POWER, 6, 5, 4, 1, 1, 1];
const AS_IN_KOTLIN: Precedence = [POWER, 6, 5, 1, 1, 1, 1];
const AS_IN_GO: Precedence = [POWER, 2, 1, 2, 2, 1, 1];
const AS_IN_JULIA: Precedence = [POWER, 2, 1, 3, 2, 1, 1];
const AS_IN_NIM: Precedence = [POWER, 6, 5, 6, 2, 1, 1];
const AS_IN_HASKELL: Precedence = [POWER, 3, 2, 4, 3, 2, 1];
const AS_IN_OCAML: Precedence = [POWER, 2, 1, 3, 2, 2, 2];
const AS_IN_BASIC: Precedence = [POWER, 6, 5, 4, 3, 1, 2];

/// The type of an integer literal without a suffix, which decides what `1 << 36` is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literals {
    /// At least 64 bits, or as wide as the context asks.
    Wide,
    /// 32 bits if it fits, and a shift moves bits out.
    Int,
    /// 32 bits if it fits, and a shift count is taken modulo the width.
    IntWithMaskedShift,
    /// A hexadecimal or binary literal is unsigned, and as wide as its digits.
    SizedByDigits,
}

/// The rules that give an expression its value.
#[derive(Clone, Copy, Debug)]
pub struct Arithmetic {
    precedence: Precedence,
    pub caret: Operator,
    pub leading_zero_is_octal: bool,
    pub literals: Literals,
}

impl Arithmetic {
    const fn new(precedence: Precedence) -> Self {
        Self { precedence, caret: Operator::Xor, leading_zero_is_octal: false, literals: Literals::Wide }
    }

    const fn octal(self) -> Self {
        Self { leading_zero_is_octal: true, ..self }
    }

    const fn power(self) -> Self {
        Self { caret: Operator::Power, ..self }
    }

    const fn with(self, literals: Literals) -> Self {
        Self { literals, ..self }
    }

    pub fn precedence(&self, operator: Operator) -> u8 {
        self.precedence[match operator {
            Operator::Power => 0,
            Operator::Multiply | Operator::Divide => 1,
            Operator::Add | Operator::Subtract => 2,
            Operator::ShiftLeft | Operator::ShiftRight => 3,
            Operator::And => 4,
            Operator::Xor => 5,
            Operator::Or => 6,
        }]
    }
}

const PLAIN: Arithmetic = Arithmetic::new(AS_IN_C);
const MASKED: Arithmetic = PLAIN.with(Literals::IntWithMaskedShift);
/// Where the rules are not known, an expression has a value only if all of these give the same.
const ANY: &[Arithmetic] = &[
    PLAIN.octal(),
    Arithmetic::new(AS_IN_KOTLIN),
    Arithmetic::new(AS_IN_GO),
    Arithmetic::new(AS_IN_JULIA).power(),
    Arithmetic::new(AS_IN_OCAML),
    MASKED,
];

/// The languages whose declarations or literals need a rule of their own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    /// `type NAME = value;`
    C,
    /// As C, but `0xFFFFFFFF` is a negative `int`.
    Java,
    /// `NAME: type = value`, up to the end of the line.
    Script,
    Ada,
    Basic,
    Fortran,
    Go,
    Haskell,
    Lisp,
    Pascal,
    Rust,
    Unknown,
}

/// One language.
#[derive(Debug)]
pub struct Language {
    extensions: &'static str,
    pub syntax: Syntax,
    pub comments: Comments,
    /// One set of rules, or each that the language might have.
    pub arithmetic: &'static [Arithmetic],
}

/// What opens and what closes each kind of comment. The first that matches counts.
pub type Comments = &'static [(&'static str, &'static str)];

const SLASHES: Comments = &[("//", "\n"), ("/*", "*/"), ("/+", "+/")];
const HASH: Comments = &[("#", "\n"), ("\n=begin", "\n=end"), ("\n=head", "\n=cut"), ("\n=pod", "\n=cut")];
const DASHES: Comments = &[("--[[", "]]"), ("--", "\n"), ("{-", "-}")];
const STARS: Comments = &[("(*", "*)"), ("//", "\n")];

const fn language(
    extensions: &'static str,
    syntax: Syntax,
    comments: Comments,
    arithmetic: &'static [Arithmetic],
) -> Language {
    Language { extensions, syntax, comments, arithmetic }
}

static LANGUAGES: &[Language] = &[
    language("c cc cpp cxx h hh hpp hxx mm d di", Syntax::C, SLASHES, &[PLAIN.octal().with(Literals::Int)]),
    language("cs", Syntax::C, SLASHES, &[MASKED]),
    language("dart", Syntax::C, SLASHES, &[PLAIN]),
    language("java", Syntax::Java, SLASHES, &[MASKED.octal()]),
    language("js mjs cjs ts", Syntax::Script, SLASHES, &[MASKED.octal()]),
    language("scala", Syntax::Script, SLASHES, &[MASKED]),
    language("kt kts", Syntax::Script, SLASHES, &[Arithmetic::new(AS_IN_KOTLIN).with(Literals::IntWithMaskedShift)]),
    language("swift", Syntax::Script, SLASHES, &[Arithmetic::new(AS_IN_JULIA)]),
    language("zig", Syntax::Script, &[("//", "\n"), ("\\\\", "\n")], &[Arithmetic::new(AS_IN_ZIG)]),
    language("go", Syntax::Go, SLASHES, &[Arithmetic::new(AS_IN_GO).octal()]),
    language("rs", Syntax::Rust, SLASHES, &[PLAIN]),
    language("php", Syntax::Script, &[("#", "\n"), ("//", "\n"), ("/*", "*/")], &[PLAIN.octal()]),
    language("py pyi pyx pxd", Syntax::Script, HASH, &[PLAIN.octal()]),
    language("rb cr pl pm", Syntax::Script, HASH, &[Arithmetic::new(AS_IN_RUBY).octal()]),
    language(
        "jl",
        Syntax::Script,
        &[("#=", "=#"), ("#", "\n")],
        &[Arithmetic::new(AS_IN_JULIA).power().with(Literals::SizedByDigits)],
    ),
    language("nim", Syntax::Script, &[("#[", "]#"), ("#", "\n"), ("{.", ".}")], &[Arithmetic::new(AS_IN_NIM).power()]),
    language("lua", Syntax::Script, DASHES, &[PLAIN.power()]),
    language("hs hsc chs", Syntax::Haskell, DASHES, &[Arithmetic::new(AS_IN_HASKELL).power()]),
    language("ml mli", Syntax::Script, STARS, &[Arithmetic::new(AS_IN_OCAML)]),
    language("fs fsi fsx", Syntax::Script, STARS, ANY),
    language("ads adb", Syntax::Ada, DASHES, &[PLAIN]),
    language("pas pp dpr", Syntax::Pascal, &[("{", "}"), ("(*", "*)"), ("//", "\n")], &[Arithmetic::new(AS_IN_GO)]),
    language("f f90 f95 f03 f08", Syntax::Fortran, &[("!", "\n")], &[PLAIN]),
    language(
        "vb bas",
        Syntax::Basic,
        &[("'", "\n")],
        &[Arithmetic::new(AS_IN_BASIC).power().with(Literals::IntWithMaskedShift)],
    ),
    language("erl hrl", Syntax::Script, &[("%", "\n")], &[Arithmetic::new(AS_IN_GO)]),
    language("lisp scm rkt ss clj", Syntax::Lisp, &[(";", "\n"), ("#|", "|#")], ANY),
];

static UNKNOWN: Language = language(
    "",
    Syntax::Unknown,
    &[("//", "\n"), ("/*", "*/"), ("(*", "*)"), ("--", "\n"), ("# ", "\n"), ("% ", "\n")],
    ANY,
);

impl Language {
    /// The language of a file, by its extension.
    pub fn of(path: &Path) -> &'static Self {
        let extension = path.extension().unwrap_or_default();
        let claims = |language: &&Self| language.extensions.split(' ').any(|own| extension.eq_ignore_ascii_case(own));
        LANGUAGES.iter().find(claims).unwrap_or(&UNKNOWN)
    }

    /// Whether a statement goes on past the end of a line.
    pub fn needs_semicolons(&self) -> bool {
        matches!(self.syntax, Syntax::C | Syntax::Java | Syntax::Ada | Syntax::Pascal | Syntax::Rust)
    }
}
