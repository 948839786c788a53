//! Chooses the macros that may be constants, and writes the C that makes the compiler evaluate them.

use super::lines::words;
use super::scan::{Macro, Scan, is_extension_marker};
use crate::model::Value;
use std::collections::HashMap;
use std::fmt::Write;

/// The C types that a numeric constant can have, with the OpenCL type of each.
const NUMERIC_TYPES: [(&str, &str); 14] = [
    ("int", "cl_int"),
    ("unsigned", "cl_uint"),
    ("long", "cl_long"),
    ("unsigned long", "cl_ulong"),
    ("long long", "cl_long"),
    ("unsigned long long", "cl_ulong"),
    ("float", "cl_float"),
    ("double", "cl_double"),
    ("short", "cl_short"),
    ("unsigned short", "cl_ushort"),
    ("char", "cl_char"),
    ("signed char", "cl_char"),
    ("unsigned char", "cl_uchar"),
    ("_Bool", "cl_uchar"),
];
const DECORATIONS: [&str; 5] = ["__attribute__", "__declspec", "__stdcall", "__cdecl", "__extension__"];

/// The type given to string constants.
pub const STRING_TYPE: &str = "char[]";
/// What the names that a probe declares start with.
pub const PREFIX: &str = "clforge_probe_";
/// The name that the compiler gives to the file of a probe, followed by the macro's index.
pub const FILE: &str = "clforge probe ";

/// What the text of a macro says about it.
#[derive(Clone, Debug, PartialEq)]
pub enum Outlook {
    Number,
    Text,
    Skip(String),
}

/// The outlook of each of `scan.macros`.
pub fn outlooks(scan: &Scan) -> Vec<Outlook> {
    let mut outlooks: Vec<Outlook> = scan.macros.iter().map(own_outlook).collect();
    let decorations = scan.macros.iter().enumerate().filter(|(_, known)| {
        let mut bodies = known.definitions.iter().filter(|definition| !definition.is_function_like);
        bodies.any(|definition| definition.body.is_empty() || DECORATIONS.iter().any(|d| definition.body.contains(d)))
    });
    let decoration = Outlook::Skip("decorates declarations".into());
    spread(scan, &mut outlooks, decorations.map(|(index, _)| index).collect(), &decoration);
    let texts = (0..outlooks.len()).filter(|&index| outlooks[index] == Outlook::Text).collect();
    spread(scan, &mut outlooks, texts, &Outlook::Text);
    outlooks
}

fn own_outlook(known: &Macro) -> Outlook {
    let any = |test: &dyn Fn(&str) -> bool| known.definitions.iter().any(|definition| test(&definition.body));
    let reason = if known.definitions.iter().any(|definition| definition.is_function_like) {
        "function-like macro"
    } else if any(&|body| is_extension_marker(&known.name, body)) {
        "marks an extension, and is listed as one"
    } else if any(&|body| DECORATIONS.iter().any(|word| body.contains(word))) {
        "decorates declarations"
    } else if any(&str::is_empty) {
        "has no value: an include guard, a switch or a decoration"
    } else if !known.name.starts_with("CL_") {
        "private to the headers: the name does not start with CL_"
    } else if known.name == "CL_TARGET_OPENCL_VERSION" {
        "chosen by the program that includes the headers"
    } else if any(&|body| body.contains("__LINE__") || body.contains("__FILE__")) {
        "depends on where it is used"
    } else {
        return if any(&|body| body.trim_start_matches(['(', ' ']).starts_with('"')) {
            Outlook::Text
        } else {
            Outlook::Number
        };
    };
    Outlook::Skip(reason.into())
}

/// Gives `outlook` to each supposed number that uses one of the macros in `pending`, directly or not.
pub fn spread(scan: &Scan, outlooks: &mut [Outlook], mut pending: Vec<usize>, outlook: &Outlook) {
    let mut users: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, known) in scan.macros.iter().enumerate() {
        for word in known.definitions.iter().flat_map(|definition| words(&definition.body)) {
            users.entry(word).or_default().push(index);
        }
    }
    while let Some(index) = pending.pop() {
        for user in users.remove(scan.macros[index].name.as_str()).unwrap_or_default() {
            if outlooks[user] == Outlook::Number {
                outlooks[user] = outlook.clone();
                pending.push(user);
            }
        }
    }
}

/// C that declares the type and value of each of the `chosen` macros.
///
/// One enum for all is quickest to read back. With `isolate`, each has its own, so that an error in one spares the rest.
pub fn source(scan: &Scan, outlooks: &[Outlook], chosen: &[usize], isolate: bool) -> String {
    let kinds: Vec<_> = NUMERIC_TYPES.iter().enumerate().map(|(index, (c, _))| format!("{c}: {index}")).collect();
    let mut numbers = format!(
        "#define CLFORGE_KIND(x) _Generic((x), {})\n\
         #define CLFORGE_BITS(x) __builtin_bit_cast(long long, (double)(x))\n\
         #define CLFORGE_VALUE(x) _Generic((x), float: CLFORGE_BITS(x), double: CLFORGE_BITS(x), default: (long long)(x))\n\
         enum : long long {{ {PREFIX}start,\n",
        kinds.join(", "),
    );
    let mut texts = String::new();
    for &index in chosen {
        let Macro { name, definitions, .. } = &scan.macros[index];
        let (out, probe) = if outlooks[index] == Outlook::Text {
            (&mut texts, format!("static const char *const {PREFIX}text_{index} = {name};"))
        } else {
            let pair =
                format!("{PREFIX}kind_{index} = CLFORGE_KIND({name}), {PREFIX}value_{index} = CLFORGE_VALUE({name}),");
            (&mut numbers, if isolate { format!("{PREFIX}end_{index} }}; enum : long long {{ {pair}") } else { pair })
        };
        // The headers are read for their newest version, which hides what only older targets get.
        if let Some(old) = definitions.iter().find(|definition| definition.guard.old_targets_only) {
            let _ = writeln!(out, "#ifndef {name}\n#define {name} {}\n#endif", old.body);
        }
        let _ = writeln!(out, "#ifdef {name}\n#line 1 \"{FILE}{index}\"\n{probe}\n#endif");
    }
    format!("{numbers}{PREFIX}end }};\n{texts}")
}

/// The value and OpenCL type of a macro, from the values of the names that its probe declares.
pub fn result(index: usize, declared: &HashMap<String, Value>) -> Option<(Value, &'static str)> {
    let get = |part| declared.get(&format!("{PREFIX}{part}_{index}"));
    if let Some(text) = get("text") {
        return Some((text.clone(), STRING_TYPE));
    }
    let (_, c_type) = NUMERIC_TYPES.get(usize::try_from(get("kind")?.integer()?).ok()?)?;
    let bits = get("value")?.integer()?;
    let value = match *c_type {
        "cl_float" | "cl_double" => Value::Float(bits as u64),
        "cl_ulong" => Value::Integer((bits as u64).into()),
        _ => Value::Integer(bits),
    };
    Some((value, c_type))
}
