//! The functions of C's library that clang calls for its own built-ins, such as `cbrtf` for `__builtin_cbrtf`.
//!
//! Each gets a weak definition, which gives way to a program's own. A function that the source itself declares gets none.

use clforge_abi::support;
use clforge_ir::{Binary, Block, Builder, Compare, Function, Op, Space, Terminator, Type, Value};

use super::call::{call_builtin, mangled};

/// Functions that mean the same in OpenCL C, by their parameters. `x` is the float, `i` an `int`, and `P` points.
const MATH: &[(&str, &[&str])] = &[
    ("x", &["acos", "acosh", "asin", "asinh", "atan", "atanh", "cbrt", "cosh", "erf", "erfc", "exp10", "expm1"]),
    ("x", &["ilogb", "lgamma", "log1p", "logb", "sinh", "tan", "tanh", "tgamma"]),
    ("xx", &["atan2", "fdim", "fmod", "hypot", "nextafter", "remainder"]),
    ("xi", &["ldexp", "scalbn"]),
    ("xPx", &["modf"]),
    ("xPi", &["frexp"]),
    ("xxPi", &["remquo"]),
];

/// What `assert` calls in DPC++. The body that a module may bring only notes the failure where no host looks.
pub const ASSERTION_FAILURE: &str = "__devicelib_assert_fail";

/// The definition of the function with this name, if we have one.
pub fn define(name: &str) -> Option<Function> {
    match name {
        ASSERTION_FAILURE => Some(assertion_failure()),
        "strlen" => Some(function(name, &[Type::PTR], string_length)),
        "strcmp" => Some(function(name, &[Type::PTR; 2], |b, args| compare_bytes(b, args, Ends::AtNul))),
        "strncmp" | "memcmp" | "bcmp" => {
            let ends = if name == "strncmp" { Ends::AtNul } else { Ends::AtCount };
            Some(function(name, &[Type::PTR, Type::PTR, Type::I64], |b, args| compare_bytes(b, args, ends)))
        }
        _ => math(name, name, Type::F64).or_else(|| math(name, name.strip_suffix('f')?, Type::F32)),
    }
}

fn function(name: &str, params: &[Type], body: impl FnOnce(&mut Builder, &[Value]) -> Value) -> Function {
    let mut function = Function::new(name, params, &[]);
    let params = function.params().to_vec();
    let mut b = Builder::new(&mut function, Block::ENTRY);
    let result = body(&mut b, &params);
    b.f.returns = vec![b.ty(result)];
    b.end(Terminator::Return(vec![result]));
    function
}

fn math(name: &str, stem: &str, float: Type) -> Option<Function> {
    let (pattern, _) = MATH.iter().find(|(_, names)| names.contains(&stem))?;
    let (values, pointer) = pattern.split_once('P').map_or((*pattern, None), |(values, _)| (values, Some(Type::PTR)));
    let params: Vec<Type> = values.chars().map(|x| if x == 'x' { float } else { Type::I32 }).chain(pointer).collect();
    let (builtin, returns) = match stem {
        "scalbn" => ("ldexp", float),
        "ilogb" => (stem, Type::I32),
        _ => (stem, float),
    };
    let mangled_params = pattern.replace('x', mangled(float)).replace('P', "PU3AS4");
    Some(function(name, &params, |b, args| call_builtin(b, builtin, &mangled_params, args, returns)))
}

/// Its parameters are the expression, the file, the line, the function, three global ids and three local ones.
fn assertion_failure() -> Function {
    let params = [&[Type::PTR, Type::PTR, Type::I32, Type::PTR][..], &[Type::I64; 6]].concat();
    let mut function = Function::new(ASSERTION_FAILURE, &params, &[]);
    let params = function.params().to_vec();
    let mut b = Builder::new(&mut function, Block::ENTRY);
    let args = [&[b.push(Op::State, Type::PTR, &[])], &params[..3], &params[4..7]].concat();
    b.push(Op::Support { name: support::FAIL_ASSERTION.into(), pure: false }, Type::VOID, &args);
    b.end(Terminator::Unreachable);
    function
}

fn byte_at(b: &mut Builder, pointer: Value, index: Value) -> Value {
    let address = b.index(pointer, index, 1);
    let byte = b.load(Space::Generic, Type::I8, address);
    b.resize(byte, Type::I32, false)
}

fn string_length(b: &mut Builder, args: &[Value]) -> Value {
    let goes_on = |b: &mut Builder, state: &[Value]| {
        let byte = byte_at(b, args[0], state[0]);
        b.compare_with(Compare::Ne, byte, 0)
    };
    let zero = b.bits(Type::I64, 0);
    b.while_loop(&[zero], goes_on, |b, state| vec![b.with(Binary::Add, state[0], 1)])[0]
}

#[derive(Clone, Copy, PartialEq)]
enum Ends {
    AtCount,
    /// Or at the count, if there is one.
    AtNul,
}

/// The difference of the first bytes that differ. The arguments are two pointers, and perhaps a count.
fn compare_bytes(b: &mut Builder, args: &[Value], ends: Ends) -> Value {
    let count = args.get(2).copied().unwrap_or_else(|| b.int(Type::I64, -1));
    let goes_on = |b: &mut Builder, state: &[Value]| {
        let (within, same) = (b.compare(Compare::ULt, state[0], count), b.compare_with(Compare::Eq, state[1], 0));
        b.binary(Binary::And, within, same)
    };
    let step = |b: &mut Builder, state: &[Value]| {
        let [x, y] = [args[0], args[1]].map(|pointer| byte_at(b, pointer, state[0]));
        let is_last = if ends == Ends::AtNul { b.compare_with(Compare::Eq, x, 0) } else { b.boolean(false) };
        let next = b.with(Binary::Add, state[0], 1);
        vec![b.select(is_last, count, next), b.binary(Binary::Sub, x, y)]
    };
    let initial = [Type::I64, Type::I32].map(|ty| b.bits(ty, 0));
    b.while_loop(&initial, goes_on, step)[1]
}
