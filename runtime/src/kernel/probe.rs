//! Asks a driver's compiler what a program's types are.
//!
//! A driver names a parameter's type as the source does, which says nothing of a typedef or a struct. For those, the
//! source is built once more with a kernel after it that reports sizes, offsets and types. So the answer comes from
//! the compiler that built the program, on any driver.

use std::collections::HashMap;
use std::fmt::Write;

use crate::element::NUMBERS;
use crate::{Buffer, Device, ElementLayout, Error, ErrorCode, Kernel, Queue, Result, Type, lock};

/// What a program's types have been found to be, by the C type that was measured.
pub(crate) type Layouts = HashMap<String, Measured>;

/// C expressions for a type, and for its offset in the enclosing struct.
#[derive(Clone, Copy)]
pub(super) struct Question<'a> {
    pub c_type: &'a str,
    pub c_offset: &'a str,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Measured {
    pub layout: ElementLayout,
    pub offset: usize,
}

impl Kernel {
    /// The answer to each question. It is `None` where it takes a build and the source is not known.
    pub(super) fn probe(&self, questions: &[Question<'_>], device: &Device) -> Result<Vec<Option<Measured>>> {
        let mut known = lock(self.owner.layouts());
        let answer = |known: &Layouts, question: &Question<'_>| match Type::number(question.c_type) {
            number @ Some(&Type { size, .. }) => Some(Measured { layout: ElementLayout { size, number }, offset: 0 }),
            None => known.get(question.c_type).copied(),
        };
        let open: Vec<_> = questions.iter().copied().filter(|question| answer(&known, question).is_none()).collect();
        if !open.is_empty()
            && let Some(program) = self.owner.extended(device, &source(&open))
        {
            let program = program.map_err(|error| {
                let cause =
                    format_args!("the types of `{}` lack a field or an array that the Rust types have", self.name);
                Error::new("Kernel::with", ErrorCode::INVALID_ARG_VALUE, cause).with_logs(error.logs().to_vec())
            })?;
            let queue = Queue::new(self.home(), device)?;
            let mut output = Buffer::<u32>::zeroed(self.home(), 3 * open.len())?;
            Self::new(&program, "clforge_measure")?.with((&mut output,)).run(&queue, 1)?;
            for (question, &[size, offset, number]) in open.iter().zip(queue.to_vec(&output)?.as_chunks().0) {
                let layout = ElementLayout { size: size as usize, number: NUMBERS.get(number as usize).copied() };
                known.insert(question.c_type.to_owned(), Measured { layout, offset: offset as usize });
            }
        }
        Ok(questions.iter().map(|question| answer(&known, question)).collect())
    }
}

/// Types that the host holds as another.
const STAND_INS: &[(&str, &str, &str)] = &[
    ("signed char", "char", "1"),
    ("bool", "uchar", "1"),
    ("atomic_int", "int", "__OPENCL_C_VERSION__ >= 200"),
    ("atomic_uint", "uint", "__OPENCL_C_VERSION__ >= 200"),
    ("atomic_float", "float", "__OPENCL_C_VERSION__ >= 200"),
    (
        "atomic_long",
        "long",
        "__OPENCL_C_VERSION__ >= 200 && cl_khr_int64_base_atomics && cl_khr_int64_extended_atomics",
    ),
    (
        "atomic_ulong",
        "ulong",
        "__OPENCL_C_VERSION__ >= 200 && cl_khr_int64_base_atomics && cl_khr_int64_extended_atomics",
    ),
];

/// A kernel that writes each type's size, its offset and its index in `NUMBERS`, or -1.
fn source(questions: &[Question<'_>]) -> String {
    let needs = |name: &str| match name {
        _ if name.starts_with("double") => "cl_khr_fp64",
        _ if name.starts_with("half") && name != "half" => "cl_khr_fp16",
        _ => "1",
    };
    let numbers = NUMBERS.iter().map(|number| (number.name, number.name, needs(number.name)));
    let (mut source, mut choice) = (String::from("#line 1 \"<layout check>\"\n"), String::new());
    for extension in ["cl_khr_fp64", "cl_khr_fp16", "cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"] {
        let _ = write!(source, "#ifdef {extension}\n#pragma OPENCL EXTENSION {extension} : enable\n#endif\n");
    }
    for (test, (c_type, number, condition)) in numbers.chain(STAND_INS.iter().copied()).enumerate() {
        let index = NUMBERS.iter().position(|known| known.name == number).unwrap_or(NUMBERS.len());
        let define = format!("#define clforge_is{test}(clforge_type)");
        let _ = write!(
            source,
            "#if {condition}\n{define} __builtin_types_compatible_p(clforge_type, {c_type})\n#else\n{define} 0\n#endif\n"
        );
        let _ = write!(choice, "clforge_is{test}(clforge_type) ? {index} : ");
    }
    let _ = writeln!(
        source,
        "#define clforge_number(clforge_type) ({choice}-1)\nkernel void clforge_measure(global uint *clforge_output) {{"
    );
    for &Question { c_type, c_offset } in questions {
        for value in [format!("sizeof({c_type})"), c_offset.to_owned(), format!("clforge_number({c_type})")] {
            let _ = writeln!(source, "*clforge_output++ = {value};");
        }
    }
    source + "}\n"
}
