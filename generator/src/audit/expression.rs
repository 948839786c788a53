//! Evaluates one constant expression by the rules of its language, by precedence climbing.

use super::language::{Arithmetic, Literals, Operator, POWER, Syntax};
use super::number::{Number, Width};
use super::source::{Kind, Token};

/// Each operator's spellings, as a mark, an infix word or a function. `^` is left to the language.
const OPERATORS: [(Operator, &str); 10] = [
    (Operator::Power, "** expt"),
    (Operator::Multiply, "*"),
    (Operator::Divide, "/ div"),
    (Operator::Add, "+"),
    (Operator::Subtract, "-"),
    (Operator::ShiftLeft, "<< <<< shl lsl bsl shiftl shift_left lshift ishft ash arithmetic-shift bit-shift-left"),
    (Operator::ShiftRight, ">> shr asr bsr shiftr shift_right"),
    (Operator::And, "& &&& .&. and land band iand logand"),
    (Operator::Xor, "^^^ ⊻ xor lxor bxor ieor"),
    (Operator::Or, "| ||| .|. or lor bor ior logior"),
];
/// Functions and members that pass a value on unchanged.
const TRANSPARENT: &str =
    "unchecked fromIntegral from_bits_retain from_bits_truncate from_raw bits value rawValue init";

/// Gives the value of a name, given the name before it in its path.
pub type Lookup<'a> = &'a mut dyn FnMut(Option<&str>, &str) -> Option<Number>;

/// The value of `tokens`, if they are one expression that is understood.
pub fn evaluate(tokens: &[Token], syntax: Syntax, arithmetic: &Arithmetic, lookup: Lookup) -> Option<Number> {
    let mut parser = Parser { rest: tokens, syntax, arithmetic, lookup };
    parser.binary(0).filter(|_| parser.rest.is_empty())
}

struct Parser<'a> {
    rest: &'a [Token],
    syntax: Syntax,
    arithmetic: &'a Arithmetic,
    lookup: Lookup<'a>,
}

impl<'a> Parser<'a> {
    /// The precedence of a sign, which only a power exceeds.
    const SIGN: u8 = POWER - 1;

    fn take(&mut self, spellings: &str) -> bool {
        self.rest.first().is_some_and(|token| token.is(spellings)) && self.rest.split_off_first().is_some()
    }

    fn word(&mut self) -> Option<&'a str> {
        self.rest.first().filter(|token| token.kind == Kind::Word)?;
        Some(&self.rest.split_off_first()?.text)
    }

    fn part(&mut self, tokens: &[Token]) -> Option<Number> {
        evaluate(tokens, self.syntax, self.arithmetic, self.lookup)
    }

    /// An expression whose operators all bind tighter than `floor`.
    fn binary(&mut self, floor: u8) -> Option<Number> {
        let mut left = self.unary()?;
        // A sign binds tighter than `as`: `-1 as u32`.
        while floor < Self::SIGN && self.take("as ::") {
            let (_, ty) = self.path()?;
            left = self.convert(left, ty);
        }
        loop {
            let (token, length) = match self.rest {
                [open, function, close, ..] if open.is("`") && close.is("`") => (function, 3),
                [token, ..] => (token, 1),
                [] => return Some(left),
            };
            let Some(operator) = self.operator(token).filter(|&operator| self.arithmetic.precedence(operator) > floor)
            else {
                return Some(left);
            };
            self.rest = &self.rest[length..];
            let right = self.binary(self.arithmetic.precedence(operator) - u8::from(operator == Operator::Power))?;
            left = self.apply(operator, left, right)?;
        }
    }

    fn operator(&self, token: &Token) -> Option<Operator> {
        let spelled = OPERATORS.iter().find(|(_, spellings)| token.is(spellings)).map(|&(operator, _)| operator);
        spelled.or(token.is("^").then_some(self.arithmetic.caret))
    }

    fn unary(&mut self) -> Option<Number> {
        let not = match self.syntax {
            Syntax::Rust => "!",
            Syntax::Go => "^",
            _ => "~ ~~~ not lnot bnot complement",
        };
        let value = if self.take("-") {
            match self.binary(Self::SIGN)? {
                Number::Integer(value, width) => Number::wrapped(value.checked_neg()?, width),
                Number::Float(value) => Number::Float(-value),
                Number::Text(_) => return None,
            }
        } else if self.take(not) {
            let Number::Integer(value, width) = self.binary(Self::SIGN)? else { return None };
            Number::wrapped(!value, width)
        } else if self.take("+ new") {
            self.unary()?
        } else if let Some(ty) = self.cast() {
            let value = self.unary()?;
            self.convert(value, ty)
        } else {
            let value = self.primary()?;
            self.members(value)?
        };
        Some(value)
    }

    /// Takes `(type)`, D's `cast(type)` or `static_cast<type>`, and returns the type's name.
    fn cast(&mut self) -> Option<&'a str> {
        let (start, close) = match self.rest {
            [word, open, ..] if word.is("cast") && open.is("(") => (2, ")"),
            [word, open, ..] if word.is("static_cast") && open.is("<") => (2, ">"),
            [open, ..] if open.is("(") && matches!(self.syntax, Syntax::C | Syntax::Java | Syntax::Unknown) => (1, ")"),
            _ => return None,
        };
        let end = self.rest.iter().position(|token| token.is(close))?;
        let (ty, operand) = (&self.rest[start..end], self.rest.get(end + 1)?);
        let is_type = ty.iter().all(|token| token.kind == Kind::Word || token.is(". :: < > >> [ ]"));
        // `(cl_int) - 1` is a cast, and `(CL_R) - 1` a difference.
        let is_difference = operand.is("- +") && !ty.iter().any(|token| token.text.contains(char::is_lowercase));
        if !is_type || is_difference || operand.kind == Kind::Mark && !operand.is("( ~ - +") {
            return None;
        }
        self.rest = &self.rest[end + 1..];
        Some(match ty {
            [sign, .., last] if sign.is("unsigned") => {
                if last.is("long") {
                    "uint64"
                } else {
                    "uint"
                }
            }
            _ => &ty.last()?.text,
        })
    }

    fn primary(&mut self) -> Option<Number> {
        let first = self.rest.first()?;
        if first.is("(") {
            return match (&self.arguments()?[..], self.syntax) {
                ([[function, left, right]], Syntax::Lisp) => {
                    let (left, right) =
                        (self.part(std::slice::from_ref(left))?, self.part(std::slice::from_ref(right))?);
                    self.apply(self.operator(function)?, left, right)
                }
                ([inner], _) => self.part(inner),
                _ => None,
            };
        } else if matches!(first.kind, Kind::Number | Kind::Text) {
            self.rest = &self.rest[1..];
            return match first.kind {
                Kind::Number => Number::parse(&first.text, self.syntax, self.arithmetic),
                _ => Some(Number::Text(first.text.trim_end_matches("\\0").trim_end_matches("\\x00").to_owned())),
            };
        }
        // Zig reaches its helpers through `@import("std").`.
        if self.take("@") && self.take("import") {
            self.arguments().filter(|_| self.take("."))?;
        }
        let (owner, name) = self.path()?;
        let starts_operand = |token: &Token| token.kind == Kind::Number || token.is("(");
        match self.rest.first() {
            Some(next) if next.kind == Kind::Text && ["b", "c", "L"].contains(&name) => self.primary(),
            Some(next) if self.syntax == Syntax::Haskell && starts_operand(next) => {
                let argument = self.primary()?;
                match self.operator(first) {
                    Some(operator) => self.primary().and_then(|right| self.apply(operator, argument, right)),
                    None if name == "bit" => self.apply(Operator::ShiftLeft, Number::Integer(1, None), argument),
                    None => is_conversion(name).then(|| self.convert(argument, name)),
                }
            }
            Some(next) if next.is("(") => {
                let arguments = self.arguments()?;
                self.call(name, &arguments)
            }
            _ => (self.lookup)(owner, name).or_else(|| self.built_in(owner, name)),
        }
    }

    /// Takes `a.b.c` or `a::b::c`, and returns the last two names.
    fn path(&mut self) -> Option<(Option<&'a str>, &'a str)> {
        let mut path = (None, self.word()?);
        while let [mark, name, ..] = self.rest
            && (mark.is(".") || mark.is("::") && self.syntax != Syntax::Haskell)
            && name.kind == Kind::Word
            && !name.is(TRANSPARENT)
        {
            (path, self.rest) = ((Some(path.1), name.text.as_str()), &self.rest[2..]);
        }
        Some(path)
    }

    /// Takes a list in brackets, and returns what stands between its commas.
    fn arguments(&mut self) -> Option<Vec<&'a [Token]>> {
        let (tokens, mut arguments, mut start, mut depth) = (self.rest, Vec::new(), 1, 0);
        for (index, token) in tokens.iter().enumerate() {
            depth += token.nesting();
            if depth == 0 || depth == 1 && token.is(",") {
                arguments.extend(tokens.get(start..index).filter(|argument| !argument.is_empty()));
                start = index + 1;
            }
            if depth == 0 {
                self.rest = &tokens[start..];
                return Some(arguments);
            }
        }
        None
    }

    fn call(&mut self, function: &str, arguments: &[&[Token]]) -> Option<Number> {
        let operator = OPERATORS.iter().find(|(_, all)| all.split(' ').any(|own| own.eq_ignore_ascii_case(function)));
        match (function.to_ascii_lowercase().as_str(), arguments) {
            ("as" | "cast" | "convert", [ty, value]) => {
                self.part(value).and_then(|value| Some(self.convert(value, &ty.last()?.text)))
            }
            ("promoteintliteral", [_, value, _]) => self.part(value).map(|value| self.convert(value, "")),
            ("int" | "real", [value, _kind]) if self.syntax == Syntax::Fortran => self.part(value),
            ("typemax" | "maxint", [[ty]]) => self.built_in(Some(&ty.text), "max"),
            ("cl_make_version" | "cl_make_version_khr" | "make_version", [major, minor, patch]) => {
                let mut field = |tokens: &[Token], shift: i128| {
                    let value = self.part(tokens)?;
                    self.apply(Operator::ShiftLeft, self.convert(value, "u32"), Number::Integer(shift, None))
                };
                let (major, minor, patch) = (field(major, 22)?, field(minor, 12)?, field(patch, 0)?);
                self.apply(Operator::Or, self.apply(Operator::Or, major, minor)?, patch)
            }
            (_, [left, right]) => {
                let (left, right) = (self.part(left)?, self.part(right)?);
                self.apply(operator?.0, left, right)
            }
            (_, [argument]) if is_conversion(function) => {
                // Swift labels the argument: `Flags(rawValue: 4)`.
                let value = if argument.get(1).is_some_and(|mark| mark.is(":")) { &argument[2..] } else { argument };
                self.part(value).map(|value| self.convert(value, function))
            }
            _ => None,
        }
    }

    /// Takes conversions that follow a value, such as `.toInt()`, `.cint` and `.bits()`.
    fn members(&mut self, mut value: Number) -> Option<Number> {
        while self.take(".") {
            let name = self.word()?;
            let name = name.strip_prefix("to").unwrap_or(name);
            if !is_conversion(name)
                || self.rest.first().is_some_and(|next| next.is("(")) && !self.arguments()?.is_empty()
            {
                return None;
            }
            value = self.convert(value, name);
        }
        Some(value)
    }

    /// The value of `true`, `u32::MAX`, `Long.MAX_VALUE`, `UINT32_MAX` and the like.
    fn built_in(&self, owner: Option<&str>, name: &str) -> Option<Number> {
        let name = name.to_ascii_lowercase();
        let (ty, limit) = owner.map_or_else(|| name.rsplit_once('_').unwrap_or(("", &name)), |ty| (ty, &name));
        let width = Width::named(ty, self.arithmetic);
        match limit.trim_end_matches("value").trim_end_matches('_') {
            "max" => Some(Number::Integer(width?.max(), width)),
            "min" => Some(Number::Integer(width?.min(), width)),
            "true" | "false" if ty.is_empty() => Some(Number::Integer((limit == "true").into(), None)),
            "infinity" | "inf" => Some(Number::Float(f64::INFINITY)),
            "nan" => Some(Number::Float(f64::NAN)),
            _ => None,
        }
    }

    fn convert(&self, value: Number, ty: &str) -> Number {
        match value {
            Number::Integer(value, _) => Number::wrapped(value, Width::named(ty, self.arithmetic)),
            other => other,
        }
    }

    fn apply(&self, operator: Operator, left: Number, right: Number) -> Option<Number> {
        let (Number::Integer(a, left_width), Number::Integer(b, right_width)) = (&left, &right) else {
            return apply_to_floats(operator, &left, &right);
        };
        let (a, b) = (*a, *b);
        let mut width = left_width.zip(*right_width).map(|(left, right)| if left > right { left } else { right });
        let mut count = || {
            width = *left_width;
            let count = u32::try_from(b).ok().filter(|&count| count <= 64)?;
            let is_masked = self.arithmetic.literals == Literals::IntWithMaskedShift;
            Some(left_width.filter(|_| is_masked).map_or(count, |width| count % width.bits))
        };
        let value = match operator {
            // JavaScript has 32-bit shifts, but raises to a power as a float.
            Operator::Power => return Some(Number::Integer(a.checked_pow(b.try_into().ok()?)?, None)),
            Operator::Multiply => a.checked_mul(b)?,
            // Languages round differently, or not at all.
            Operator::Divide => a.checked_div(b).filter(|quotient| quotient * b == a)?,
            Operator::Add => a.checked_add(b)?,
            Operator::Subtract => a.checked_sub(b)?,
            Operator::ShiftLeft => a.checked_mul(1 << count()?)?,
            Operator::ShiftRight => a >> count()?,
            Operator::And => a & b,
            Operator::Xor => a ^ b,
            Operator::Or => a | b,
        };
        Some(Number::wrapped(value, width))
    }
}

fn apply_to_floats(operator: Operator, left: &Number, right: &Number) -> Option<Number> {
    let float = |number: &Number| match *number {
        Number::Integer(value, _) => Some(value as f64),
        Number::Float(value) => Some(value),
        Number::Text(_) => None,
    };
    let (a, b) = (float(left)?, float(right)?);
    Some(Number::Float(match operator {
        Operator::Power => a.powf(b),
        Operator::Multiply => a * b,
        Operator::Divide => a / b,
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        _ => return None,
    }))
}

/// Whether a function is named as a type is, and so is taken to convert its argument. `Bit(3)` is not 3.
fn is_conversion(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let is_camel_case = name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
    let computes =
        ["bit", "shift", "mask", "flag"].contains(&&*lower) || lower.starts_with("make") || lower.starts_with("get");
    let is_type = ["cl_", "c_", "cint", "cuint", "culong", "int", "uint", "long", "ulong"]
        .iter()
        .any(|start| lower.starts_with(start));
    (is_camel_case || is_type && name.contains(char::is_lowercase)) && !computes
        || TRANSPARENT.split(' ').any(|own| own == name)
}
