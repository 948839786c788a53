//! Asks a driver's compiler what a program's types are.
//!
//! A driver names a parameter's type as the source does, which says nothing of a typedef or a struct. For those, the
//! source is built once more with a kernel after it that reports sizes, offsets and types. So the answer comes from
//! the compiler that built the program, on any driver.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Mutex;

use crate::element::NUMBERS;
use crate::extension::{KHR_FP16, KHR_FP64, KHR_INT64_BASE_ATOMICS, KHR_INT64_EXTENDED_ATOMICS};
use crate::{
    Buffer, CommandQueueProperties, Device, ElementLayout, Error, ErrorCode, Kernel, Queue, Result, Type, lock,
};

/// What a program's types have been found to be, by their [label](KnownLayout::label).
#[derive(Debug, Default)]
pub(crate) struct Layouts(Mutex<BTreeMap<String, KnownLayout>>);

/// The layout of a type or of a part of one, in the form in which it travels with a binary.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub struct KnownLayout {
    /// The type's name, and any path into it, as in `Particle.counts[0]`.
    pub label: String,
    pub size: usize,
    pub alignment: usize,
    /// Within the enclosing struct.
    pub offset: usize,
    /// The name of the scalar or vector type, or nothing if it is none.
    pub number: String,
}

/// A label, and C expressions for its type and for its offset in the enclosing struct.
#[derive(Clone, Copy)]
pub(super) struct Question<'a> {
    pub label: &'a str,
    pub c_type: &'a str,
    pub c_offset: &'a str,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Measured {
    pub layout: ElementLayout,
    pub alignment: usize,
    pub offset: usize,
}

impl Layouts {
    pub fn get(&self, label: &str) -> Option<Measured> {
        if let number @ Some(&Type { size, .. }) = Type::number(label) {
            return Some(Measured { layout: ElementLayout { size, number }, alignment: size, offset: 0 });
        }
        lock(&self.0).get(label).map(|&KnownLayout { size, alignment, offset, ref number, .. }| Measured {
            layout: ElementLayout { size, number: Type::number(number) },
            alignment,
            offset,
        })
    }

    pub fn add(&self, layouts: impl IntoIterator<Item = KnownLayout>) {
        lock(&self.0).extend(layouts.into_iter().map(|layout| (layout.label.clone(), layout)));
    }

    #[cfg(feature = "save")]
    pub fn all(&self) -> Vec<KnownLayout> {
        lock(&self.0).values().cloned().collect()
    }
}

impl Kernel {
    /// The answer to each question. It is `None` where it takes a build, and the source is not known or no longer builds.
    pub(super) fn probe(&self, questions: &[Question<'_>], device: &Device) -> Result<Vec<Option<Measured>>> {
        let known = self.owner.layouts();
        let open: Vec<_> = questions.iter().copied().filter(|question| known.get(question.label).is_none()).collect();
        match (!open.is_empty()).then(|| self.owner.extended(device, &source(&open))).flatten() {
            Some(Ok(program)) => known.add(Self::new(&program, "clforge_measure")?.measurements(&open, device)?),
            // A program from a binary may lack a compiler or its included files, which is no fault of the types.
            Some(Err(error)) if self.owner.extended(device, "").is_some_and(|built| built.is_ok()) => {
                let cause =
                    format_args!("the types of `{}` lack a field or an array that the Rust types have", self.name);
                let logs = error.logs().to_vec();
                return Err(Error::new("Kernel::with", ErrorCode::INVALID_ARG_VALUE, cause).with_logs(logs));
            }
            _ => {}
        }
        Ok(questions.iter().map(|question| known.get(question.label)).collect())
    }

    /// Runs the kernel that [`source`] wrote.
    fn measurements(mut self, questions: &[Question<'_>], device: &Device) -> Result<Vec<KnownLayout>> {
        let queue = Queue::unlisted(self.home(), device, CommandQueueProperties(0))?;
        let mut output = Buffer::<[u32; 4]>::zeroed(self.home(), questions.len())?;
        self.with((output.cast_mut::<u32>()?,)).run(&queue, 1)?;
        let layout = |(question, answer): (&Question<'_>, [u32; 4])| {
            let [size, alignment, offset, number] = answer.map(|value| value as usize);
            let number = NUMBERS.get(number).map_or("", |number| number.name).to_owned();
            KnownLayout { label: question.label.to_owned(), size, alignment, offset, number }
        };
        Ok(questions.iter().zip(queue.to_vec(&output)?).map(layout).collect())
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

/// A kernel that writes each type's size, its alignment, its offset and its index in `NUMBERS`, or -1.
fn source(questions: &[Question<'_>]) -> String {
    let needs = |name: &str| match name {
        _ if name.starts_with("double") => KHR_FP64,
        _ if name.starts_with("half") && name != "half" => KHR_FP16,
        _ => "1",
    };
    let numbers = NUMBERS.iter().map(|number| (number.name, number.name, needs(number.name)));
    let (mut source, mut choice) = (String::from("#line 1 \"<layout check>\"\n"), String::new());
    for extension in [KHR_FP64, KHR_FP16, KHR_INT64_BASE_ATOMICS, KHR_INT64_EXTENDED_ATOMICS] {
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
    for &Question { c_type, c_offset, .. } in questions {
        for value in [
            format!("sizeof({c_type})"),
            format!("__alignof__({c_type})"),
            c_offset.to_owned(),
            format!("clforge_number({c_type})"),
        ] {
            let _ = writeln!(source, "*clforge_output++ = {value};");
        }
    }
    source + "}\n"
}
