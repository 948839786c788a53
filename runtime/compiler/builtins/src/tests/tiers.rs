//! Runs the built-ins through every tier of real code, and compares the bits.
//!
//! Each is called with arguments from memory, and with arguments made from a kernel's integers. The last tier knows those
//! integers, so it folds what the others compute. Vector overloads are left out where they are their scalars' code again.

use clforge_compiler::abi::{Facts, Plan, Variant};
use clforge_compiler::launch::{Argument, Launch, NdRange, ThisThread};
use clforge_compiler::{Options, Program, Source, Stage};
use clforge_ir::evaluate::float_bits;
use clforge_ir::mangling::{Param, Prototype};
use clforge_ir::{Space, Target, Type};
use fastrand::Rng;

use super::overloads::declared;

const ITEMS: usize = 48;
/// The words that each call of each work-item may write: a result, and what a pointer argument points to.
const ROOM: usize = 12;
const CALLS_IN_A_KERNEL: usize = 60;
const TYPES: [Type; 7] = [Type::I8, Type::I16, Type::I32, Type::I64, Type::F16, Type::F32, Type::F64];

/// The kernel's integers, and what is made of them.
const INTEGERS: [i32; 3] = [0, 1, 7];
const KNOWN_INTEGERS: &[&str] = &["zero", "one", "seven", "-one", "seven * 10", "one << 31"];
const KNOWN_FLOATS: &[&str] = &[
    "(float)zero",
    "-(float)zero",
    "(float)one",
    "(float)-one",
    "(float)seven",
    "0.5f * one",
    "1.0f / zero",
    "0.0f / zero",
    "seven * 1e9f",
    "seven * -43.5f",
    "one * 1e-40f",
];

/// Numbers of a type, with its extremes and several kinds of NaN among them.
fn numbers(ty: Type, random: &mut Rng) -> Vec<u64> {
    let sign = 1 << (ty.bits() - 1);
    let mut numbers = vec![0, 1, 2, 7, sign, sign - 1, sign + 1, ty.all_ones()];
    if ty.is_float() {
        let usual =
            [1.0, -1.0, 0.5, 2.5, -3.0, 300.0, -70_000.0, 3e9, 1e19, 1e30, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        numbers.extend(usual.map(|number| float_bits(ty, number)));
        numbers.extend((0..16).map(|_| float_bits(ty, 8.0 * random.f64() - 4.0)));
    }
    numbers.resize_with(ITEMS, || random.u64(..) & ty.all_ones());
    random.shuffle(&mut numbers);
    numbers
}

/// The source of an argument from memory. Each type has three lists of numbers there.
fn loaded(param: &Param, position: usize) -> String {
    let (shape, scalar) = (param.shape(), Param::Number(clforge_ir::mangling::Shape { lanes: 1, ..param.shape() }));
    let list = 3 * TYPES.iter().position(|&ty| ty == shape.ty).unwrap() + position % 3;
    let lane = |lane: usize| format!("*(global {scalar} *)(in + {} + (id + {lane}) % {ITEMS})", list * ITEMS);
    format!("({param})({})", (0..shape.lanes).map(lane).collect::<Vec<_>>().join(", "))
}

/// The calls to make of one overload. `SLOT` stands for the call's own memory.
fn calls_of(mangled: &str, random: &mut Rng) -> Vec<String> {
    let Prototype { name, params } = Prototype::parse(mangled).unwrap();
    let is_geometric = ["dot", "cross", "length", "distance", "normalize"].iter().any(|word| name.contains(word));
    let argument = |(position, param): (usize, &Param)| match param {
        Param::Number(shape) if shape.ty == Type::BOOL || (shape.lanes > 1 && !is_geometric) => None,
        // An offset, a lane, a cluster's size or a fence's flags, which a number from memory would take out of bounds.
        Param::Number(shape) if (name.starts_with('v') && shape.ty == Type::I64 && position + 2 == params.len()) => {
            Some(format!("({param})0"))
        }
        Param::Number(_) if name.contains("group_") && position > 0 => Some(format!("({param})1")),
        Param::Number(_) => Some(loaded(param, position)),
        Param::Pointer(Space::Global, target) if matches!(**target, Param::Number(shape) if shape.lanes == 1) => {
            let prefix = if ["fetch", "exchange", "load", "store", "init"]
                .iter()
                .any(|word| name.starts_with("atomic_") && name.contains(word))
            {
                "atomic_"
            } else {
                ""
            };
            Some(format!("(global {prefix}{target} *)(SLOT + 4)"))
        }
        _ => None,
    };
    // These give no bits of their own, take vectors only, or are meant to differ from one run to the next.
    let left_out = ["barrier", "fence", "prefetch", "clock_", "block_", "atomic_flag", "compare_exchange"];
    let arguments: Option<Vec<String>> = params.iter().enumerate().map(argument).collect();
    let Some(arguments) = arguments.filter(|_| !left_out.iter().any(|word| name.contains(word))) else {
        return Vec::new();
    };
    // The fourth place of a vector of three holds anything.
    let bytes: u64 = crate::instantiate(mangled, &Target::BASELINE).unwrap().returns.iter().map(|ty| ty.bytes()).sum();
    let call = |arguments: &[String]| match format!("{name}({})", arguments.join(", ")) {
        call if bytes == 0 => format!("{call};"),
        call => format!("KEEP_BYTES({bytes}, {call});"),
    };
    let mut calls = vec![call(&arguments)];
    for (position, param) in
        params.iter().enumerate().filter(|&(n, _)| arguments[n].contains("(in + ") && !name.contains("group_"))
    {
        let mut known = if param.shape().ty.is_float() { KNOWN_FLOATS } else { KNOWN_INTEGERS }.to_vec();
        random.shuffle(&mut known);
        // A constant is likeliest to matter beside a variable, where it can choose other code.
        let is_likely =
            params.len() == 2 && position == 1 && params[0].shape().ty == Type::F32 && params[0].shape().lanes == 1;
        let count = if is_likely { known.len() } else { usize::from(param.shape().ty.is_float() || params.len() > 1) };
        for value in &known[..count] {
            let mut arguments = arguments.clone();
            arguments[position] = format!("({param})({value})");
            calls.push(call(&arguments));
        }
    }
    calls
}

/// What differs between the tiers of a kernel that makes these calls.
fn differences(calls: &[String], options: &str, inputs: &mut [u64]) -> Vec<String> {
    let statement = |(n, call): (usize, &String)| {
        format!("{{ global ulong *SLOT = out + ({n} * {ITEMS} + id) * {ROOM}; {call} }}\n")
    };
    let source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
         #define KEEP_BYTES(bytes, call) __auto_type result = call; __builtin_memcpy(SLOT, &result, bytes)
         #define KEEP(call) KEEP_BYTES(sizeof result, call)
         kernel void k(global ulong *out, global ulong *in, int zero, int one, int seven) {{ int id = get_global_id(0); {} }}",
        calls.iter().enumerate().map(statement).collect::<String>()
    );
    let options = Options::parse(format!("-cl-std=CL3.0 -w {options}"), Stage::Build).unwrap();
    let kernel = Program::build(Source::Text(source.as_bytes()), &options)
        .unwrap_or_else(|error| panic!("{error}"))
        .kernel("k")
        .unwrap();
    let range =
        NdRange { dimensions: 1, offset: [0; 3], global: [ITEMS as u64, 1, 1], local: Some([ITEMS as u64, 1, 1]) };
    let integers = INTEGERS.map(i32::to_ne_bytes);
    let [baseline, general, tuned] = [Plan::Quick, Plan::Plain, Plan::Best].map(|plan| {
        let mut out: Vec<u64> = inputs.iter().copied().cycle().take(calls.len() * ITEMS * ROOM).collect();
        let buffers =
            [&mut out[..], &mut *inputs].map(|words| Argument::buffer(words.as_mut_ptr().cast(), size_of_val(words)));
        let launch = Launch::new(
            &kernel,
            &range,
            buffers.into_iter().chain(integers.iter().map(|bytes| Argument::Value(bytes))),
        );
        let facts = if plan == Plan::Best { launch.facts() } else { Facts::default() };
        // SAFETY: each call keeps to its own room, and the facts are the launch's.
        unsafe { launch.run_code(&kernel.code(&Variant { plan, facts }).unwrap(), &ThisThread) }.unwrap();
        out
    });
    let difference = |(n, call): (usize, &String)| {
        let at = (n * ITEMS * ROOM..(n + 1) * ITEMS * ROOM)
            .find(|&at| baseline[at] != general[at] || baseline[at] != tuned[at])?;
        Some(format!("{call} gives {:#x}, {:#x} and {:#x}", baseline[at], general[at], tuned[at]))
    };
    calls.iter().enumerate().filter_map(difference).collect()
}

fn assert_tiers_agree(calls: &[String], options: &str) {
    let mut random = Rng::with_seed(1);
    let mut inputs: Vec<u64> = TYPES.iter().flat_map(|&ty| [ty; 3]).flat_map(|ty| numbers(ty, &mut random)).collect();
    let found: Vec<String> =
        calls.chunks(CALLS_IN_A_KERNEL).flat_map(|calls| differences(calls, options, &mut inputs)).collect();
    assert!(found.is_empty(), "{} of {} calls differ: {found:#?}", found.len(), calls.len());
}

fn builtin_calls(is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let mut names = declared("-cl-std=CL3.0", "__opencl_c_generic_address_space");
    names.sort();
    names.dedup();
    let mut random = Rng::with_seed(2);
    let calls: Vec<String> =
        names.iter().filter(|name| is_wanted(name)).flat_map(|name| calls_of(name, &mut random)).collect();
    assert!(calls.len() > 1000, "only {} calls", calls.len());
    calls
}

#[test]
fn conversions_and_group_functions_give_the_same_bits_in_every_tier() {
    assert_tiers_agree(&builtin_calls(|name| name.contains("convert_") || name.contains("group_")), "");
}

#[test]
fn the_other_built_ins_give_the_same_bits_in_every_tier() {
    assert_tiers_agree(&builtin_calls(|name| !name.contains("convert_") && !name.contains("group_")), "");
}

#[test]
fn operators_give_the_same_bits_in_every_tier_with_and_without_subnormals() {
    let param = |name: &str| Param::Number(clforge_ir::mangling::Shape::named(name).unwrap());
    let mut calls = Vec::new();
    let floats = (&["half", "float", "double"][..], &["+", "-", "*", "/", "<"][..], KNOWN_FLOATS);
    let integers = (&["char", "ushort", "int", "uint", "long"][..], &["/", "%", "<<", ">>"][..], KNOWN_INTEGERS);
    for (types, operators, known) in [floats, integers] {
        for (ty, operator) in types.iter().flat_map(|ty| operators.iter().map(move |operator| (ty, operator))) {
            let [x, y] = [0, 1].map(|position| loaded(&param(ty), position));
            calls.push(format!("KEEP(-({x} {operator} {y}));"));
            calls.extend(known.iter().map(|value| format!("KEEP({x} {operator} ({ty})({value}));")));
        }
    }
    for to in ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"] {
        let sources = floats
            .0
            .iter()
            .map(|from| loaded(&param(from), 0))
            .chain(KNOWN_FLOATS.iter().map(|value| format!("({value})")));
        calls.extend(sources.map(|source| format!("KEEP((long)({to}){source});")));
    }
    ["", "-cl-denorms-are-zero"].into_iter().for_each(|options| assert_tiers_agree(&calls, options));
}
