//! SPIR-V modules. Khronos' translator reads them; we check their outline and set their specialisation constants.

use std::collections::HashMap;
use std::ops::Range;

use clforge_ir::{Error, ErrorKind, Result, limits};
use clforge_toolchain::Translator;
use spirv::{AddressingModel, Decoration, FunctionParameterAttribute, MAGIC_NUMBER, MemoryModel, Op};

use crate::tool::{Output, Running, Tool, memory_file, unavailable};

const HEADER_WORDS: usize = 5;
const NEWEST_VERSION: u32 = 0x0001_0400;

const ADDRESSING: u32 = AddressingModel::Physical64 as u32;
const MEMORY_MODEL: u32 = MemoryModel::OpenCL as u32;
const SPEC_ID: u32 = Decoration::SpecId as u32;
const PARAMETER_ATTRIBUTE: u32 = Decoration::FuncParamAttr as u32;
const NO_READ_WRITE: u32 = FunctionParameterAttribute::NoReadWrite as u32;

/// A SPIR-V module for a 64-bit OpenCL device, with the values given so far to its specialisation constants.
#[derive(Clone, Debug, Hash)]
pub struct Spirv {
    original: Vec<u8>,
    /// What the translator gets: in this machine's byte order, and specialised.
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
                let (words, constants) = scan(&words)?;
                Ok(Self { original: bytes.to_owned(), words, constants })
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

/// Walks the instructions. Returns the words to translate, and the specialisation constants among them.
fn scan(words: &[u32]) -> Result<(Vec<u32>, Vec<Constant>)> {
    let (mut ids, mut sizes, mut constants) = (HashMap::new(), HashMap::new(), Vec::new());
    let (mut for_opencl, mut in_function, mut boolean) = (false, false, None);
    let (header, mut rest) = words.split_at(HEADER_WORDS);
    let mut kept = header.to_vec();
    while let Some(&first) = rest.first() {
        let Some(instruction @ [_, operands @ ..]) = rest.split_off(..(first >> 16) as usize) else {
            return Err(invalid("is cut short or damaged"));
        };
        match (Op::from_u32(first & 0xffff).ok_or_else(|| invalid("has an unknown instruction"))?, operands) {
            (Op::MemoryModel, [ADDRESSING, MEMORY_MODEL]) => for_opencl = true,
            // Only a hint, which clang gives to an unused pointer and on which older translators abort.
            (Op::Decorate, [_, PARAMETER_ATTRIBUTE, NO_READ_WRITE]) => continue,
            (Op::Decorate, &[target, SPEC_ID, id]) => drop(ids.insert(target, id)),
            (Op::TypeInt | Op::TypeFloat, &[result, bits, ..]) => drop(sizes.insert(result, bits as usize / 8)),
            (Op::SpecConstantTrue | Op::SpecConstantFalse | Op::SpecConstant, [of_type, result, ..]) => {
                let (words, bytes) = (kept.len()..kept.len() + instruction.len(), sizes.get(of_type).copied());
                constants.extend(ids.get(result).map(|&id| Constant { id, words, bytes }));
            }
            // Older translators abort on a null constant of a scalar type too.
            (Op::ConstantNull, &[of_type, result]) if Some(of_type) == boolean => {
                emit(&mut kept, Op::ConstantFalse, &[of_type, result]);
                continue;
            }
            (Op::ConstantNull, &[of_type, result]) if let Some(&bytes @ 1..=8) = sizes.get(&of_type) => {
                emit(&mut kept, Op::Constant, &[of_type, result, 0, 0][..2 + bytes.div_ceil(4)]);
                continue;
            }
            (Op::TypeBool, &[result]) => boolean = Some(result),
            (Op::Function, _) => in_function = true,
            (Op::FunctionEnd, _) => in_function = false,
            _ => {}
        }
        kept.extend(instruction);
    }
    match (for_opencl, in_function) {
        (false, _) => Err(invalid("is not for OpenCL with 64-bit addresses")),
        (_, true) => Err(invalid("ends inside a function")),
        _ => Ok((kept, constants)),
    }
}

fn emit(words: &mut Vec<u32>, op: Op, operands: &[u32]) {
    words.push((operands.len() as u32 + 1) << 16 | op as u32);
    words.extend(operands);
}

fn invalid(why: &str) -> Error {
    Error::new(ErrorKind::InvalidIl, format_args!("the module {why}"))
}

/// Starts the translation of `module` to LLVM bitcode.
pub(super) fn start(module: &Spirv) -> Result<Running> {
    let bytes: Vec<u8> = module.words.iter().flat_map(|word| word.to_ne_bytes()).collect();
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
