//! SPIR-V modules. Khronos' translator reads them; we check their outline and set their specialisation constants.

mod editor;
mod lower;
mod variables;

use std::collections::HashMap;
use std::ops::Range;

use clforge_ir::{Error, ErrorKind, Result, limits};
use clforge_toolchain::Translator;
use spirv::{AddressingModel, Decoration, MAGIC_NUMBER, MemoryModel, Op};

use crate::tool::{Output, Running, Tool, memory_file, unavailable};

const HEADER_WORDS: usize = 5;
const NEWEST_VERSION: u32 = 0x0001_0400;

const ADDRESSING: u32 = AddressingModel::Physical64 as u32;
const MEMORY_MODEL: u32 = MemoryModel::OpenCL as u32;
const SPEC_ID: u32 = Decoration::SpecId as u32;

/// A SPIR-V module for a 64-bit OpenCL device, with the values given so far to its specialisation constants.
#[derive(Clone, Debug, Hash)]
pub struct Spirv {
    original: Vec<u8>,
    /// In this machine's byte order, and specialised.
    words: Vec<u32>,
    constants: Vec<Constant>,
}

#[derive(Clone, Debug, Hash)]
struct Constant {
    id: u32,
    /// Its instruction.
    words: Range<usize>,
    /// `None` for a Boolean.
    bytes: Option<usize>,
}

/// Why a specialisation constant was not set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SpecializeError {
    /// No constant has the identifier.
    #[error("the module has no specialisation constant with this identifier")]
    UnknownId,
    /// The value's size is not the constant's. A Boolean takes one byte.
    #[error("the value's size is not that of the specialisation constant")]
    WrongSize,
}

impl Spirv {
    /// Checks the header and the outline of a module. Faults within instructions show when it is built.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        limits::check_size("the SPIR-V module", bytes.len(), limits::SOURCE_BYTES)?;
        let (words, rest) = bytes.as_chunks();
        let mut words: Vec<u32> = words.iter().map(|&word| u32::from_ne_bytes(word)).collect();
        if words.first() == Some(&MAGIC_NUMBER.swap_bytes()) {
            words.iter_mut().for_each(|word| *word = word.swap_bytes());
        }
        match words[..] {
            [MAGIC_NUMBER, version, ..] if version > NEWEST_VERSION => Err(invalid("is of a version after 1.4")),
            [MAGIC_NUMBER, _, _, _, _, ..] if rest.is_empty() => {
                Ok(Self { original: bytes.to_owned(), constants: scan(&words)?, words })
            }
            _ => Err(invalid("is not SPIR-V")),
        }
    }

    /// The module as it was given.
    pub fn bytes(&self) -> &[u8] {
        &self.original
    }

    /// Gives the specialisation constant `id` a value for later builds.
    pub fn specialize(&mut self, id: u32, value: &[u8]) -> Result<(), SpecializeError> {
        let mut constants = self.constants.iter().filter(|constant| constant.id == id).peekable();
        constants.peek().ok_or(SpecializeError::UnknownId)?;
        if constants.clone().any(|constant| constant.bytes.unwrap_or(1) != value.len()) {
            return Err(SpecializeError::WrongSize);
        }
        for constant in constants {
            let words = &mut self.words[constant.words.clone()];
            if constant.bytes.is_none() {
                let opcode = if value == [0] { Op::SpecConstantFalse } else { Op::SpecConstantTrue };
                words[0] = words[0] & !0xffff | opcode as u32;
            }
            for (word, bytes) in words[3..].iter_mut().zip(value.chunks(4)) {
                *word = bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
            }
        }
        Ok(())
    }
}

/// Each instruction after the header, with its operands. An error is the last item.
fn instructions(words: &[u32]) -> impl Iterator<Item = Result<(Op, &[u32])>> {
    let mut rest = &words[HEADER_WORDS..];
    std::iter::from_fn(move || {
        let first = *rest.first()?;
        let error = match (rest.split_off(..(first >> 16) as usize), Op::from_u32(first & 0xffff)) {
            (Some([_, operands @ ..]), Some(op)) => return Some(Ok((op, operands))),
            (Some([_, ..]), None) => invalid(format_args!("has the unknown instruction {}", first & 0xffff)),
            _ => invalid("is cut short or damaged"),
        };
        rest = &[];
        Some(Err(error))
    })
}

/// Checks the outline, and finds the specialisation constants.
fn scan(words: &[u32]) -> Result<Vec<Constant>> {
    let (mut ids, mut sizes, mut constants) = (HashMap::new(), HashMap::new(), Vec::new());
    let (mut for_opencl, mut in_function, mut end) = (false, false, HEADER_WORDS);
    for instruction in instructions(words) {
        let (op, operands) = instruction?;
        let words = end..end + 1 + operands.len();
        end = words.end;
        match (op, operands) {
            (Op::MemoryModel, [ADDRESSING, MEMORY_MODEL]) => for_opencl = true,
            (Op::Decorate, &[target, SPEC_ID, id]) => drop(ids.insert(target, id)),
            (Op::TypeInt | Op::TypeFloat, &[result, bits, ..]) => drop(sizes.insert(result, bits as usize / 8)),
            (Op::SpecConstantTrue | Op::SpecConstantFalse | Op::SpecConstant, [of_type, result, ..]) => {
                constants.extend(ids.get(result).map(|&id| Constant { id, words, bytes: sizes.get(of_type).copied() }));
            }
            (Op::Function, _) => in_function = true,
            (Op::FunctionEnd, _) => in_function = false,
            _ => {}
        }
    }
    match (for_opencl, in_function) {
        (false, _) => Err(invalid("is not for OpenCL with 64-bit addresses")),
        (_, true) => Err(invalid("ends inside a function")),
        _ => Ok(constants),
    }
}

fn invalid(why: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidIl, format_args!("the module {why}"))
}

/// Starts the translation of `module` to LLVM bitcode.
pub(super) fn start(module: &Spirv) -> Result<Running> {
    let bytes: Vec<u8> = lower::lower(&module.words)?.iter().flat_map(|word| word.to_ne_bytes()).collect();
    let file = memory_file(&bytes)?;
    // This environment gives built-in functions the mangled names that clang gives them.
    let arguments = ["-r", "--spirv-target-env=CL2.0", "-o", "-", &file.path()];
    Tool::new(&Translator::installed().map_err(unavailable)?.path, arguments).start(&[&file])
}

/// The translator rejects most faults by aborting, so a crash counts against the module.
pub(super) fn finish(translator: Running) -> Result<Output> {
    translator.finish(&[], ErrorKind::Compile).map_err(|error| match error.kind {
        ErrorKind::Limit => error,
        _ => Error::new(ErrorKind::Compile, format!("error: the SPIR-V module could not be read\n{}", error.log)),
    })
}
