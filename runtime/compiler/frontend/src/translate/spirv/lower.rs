//! Rewrites a module with only the instructions that every release of the translator reads.
//!
//! Release 15, which is all that some systems have, lacks parts of SPIR-V and aborts on others. Each rewrite means exactly
//! the same as the original, and is made for every release so that there is one path to test. An instruction that is
//! malformed stays as it is, for the translator to refuse.

use clforge_ir::{Error, ErrorKind, Result, Set, limits};
use spirv::{
    Capability, Decoration, ExecutionMode, FunctionParameterAttribute, MemorySemantics, Op, OpenclStd100Op, Scope,
};

use super::editor::{Editor, Id, starts_with};
use super::instructions;
use super::variables::BuiltInVariables;

const PARAMETER_ATTRIBUTE: u32 = Decoration::FuncParamAttr as u32;
const NO_READ_WRITE: u32 = FunctionParameterAttribute::NoReadWrite as u32;
const ALIGNMENT_ID: u32 = Decoration::AlignmentId as u32;
const FINALIZER: u32 = ExecutionMode::Finalizer as u32;

/// The capabilities and extensions whose instructions are all rewritten here.
const LOWERED_CAPABILITIES: [Capability; 2] = [Capability::ExpectAssumeKHR, Capability::ShaderClockKHR];
const LOWERED_EXTENSIONS: [&str; 3] = ["SPV_KHR_expect_assume", "SPV_KHR_shader_clock", "SPV_KHR_non_semantic_info"];

/// The most members that all of a module's logical copies may take apart, and how deep one may nest.
const COPIED_MEMBERS: u32 = limits::SOURCE_BYTES as u32 / 64;
const COPY_DEPTH: u32 = 200;

pub fn lower(words: &[u32]) -> Result<Vec<u32>> {
    let mut lowering = Lowering { editor: Editor::new(words), non_semantic: Set::default(), members: COPIED_MEMBERS };
    let mut variables = BuiltInVariables::default();
    for (op, operands) in instructions(words).flatten() {
        if let (Op::ExecutionMode, [_, FINALIZER]) = (op, operands) {
            return Err(Error::new(ErrorKind::Compile, "a finalizer, or global destructor, is not supported"));
        }
        let is_done = lowering.is_hint(op, operands)
            || variables.lower(&mut lowering.editor, op, operands).or_else(|| lowering.rewrite(op, operands)).is_some();
        if !is_done {
            lowering.editor.emit(op, operands);
        }
    }
    Ok(lowering.editor.finish())
}

struct Lowering<'m> {
    editor: Editor<'m>,
    /// The instruction sets that only inform tools.
    non_semantic: Set<Id>,
    /// What is left of [`COPIED_MEMBERS`].
    members: u32,
}

impl Lowering<'_> {
    /// Whether the module means the same without this instruction.
    fn is_hint(&mut self, op: Op, operands: &[u32]) -> bool {
        match (op, operands) {
            (Op::DecorateId, [_, ALIGNMENT_ID, _]) => false,
            (Op::Decorate, [_, PARAMETER_ATTRIBUTE, NO_READ_WRITE]) => true,
            (Op::DecorateId | Op::DecorateString | Op::MemberDecorateString, _) => true,
            (Op::AssumeTrueKHR | Op::LoopMerge | Op::SelectionMerge, _) => true,
            (Op::Capability, &[number]) => LOWERED_CAPABILITIES.iter().any(|&lowered| lowered as u32 == number),
            (Op::Extension, name) => LOWERED_EXTENSIONS.iter().any(|lowered| starts_with(name, lowered)),
            (Op::ExtInstImport, [set, name @ ..]) => {
                starts_with(name, "NonSemantic.") && self.non_semantic.insert(*set)
            }
            (Op::ExtInst, [_, _, set, ..]) => self.non_semantic.contains(set),
            _ => false,
        }
    }

    /// `None` leaves the instruction as it is.
    fn rewrite(&mut self, op: Op, operands: &[u32]) -> Option<()> {
        let e = &mut self.editor;
        match (op, operands) {
            (Op::DecorateId, &[target, _, bytes]) => {
                e.emit(Op::Decorate, &[target, Decoration::Alignment as u32, e.integer(bytes)? as u32]);
            }
            (Op::ExecutionModeId, &[kernel, mode, ref ids @ ..]) => {
                let mode = match ExecutionMode::from_u32(mode)? {
                    ExecutionMode::LocalSizeId => ExecutionMode::LocalSize,
                    ExecutionMode::LocalSizeHintId => ExecutionMode::LocalSizeHint,
                    ExecutionMode::SubgroupsPerWorkgroupId => ExecutionMode::SubgroupsPerWorkgroup,
                    _ => return None,
                };
                let values = ids.iter().map(|&id| e.integer(id)?.try_into().ok()).collect::<Option<Vec<u32>>>()?;
                e.emit(Op::ExecutionMode, &[&[kernel, mode as u32], &values[..]].concat());
            }
            // The memory operands, of which there may be two, only promise alignment.
            (Op::CopyMemory, &[to, from, ..]) => {
                let bytes = self.pointee_size(to)?;
                self.editor.emit(Op::CopyMemorySized, &[to, from, bytes]);
            }
            (Op::CopyMemorySized, &[to, from, bytes, ..]) => e.emit(op, &[to, from, bytes]),
            (Op::ConstantNull, &[ty, result]) => match e.definition(ty)? {
                (Op::TypeBool, _) => e.emit(Op::ConstantFalse, &[ty, result]),
                _ => e.emit(Op::Constant, &[ty, result, 0, 0][..2 + e.bytes(ty)?.div_ceil(4) as usize]),
            },
            (_, &[ty, result, ref operands @ ..]) if let Some(value) = self.expand(op, ty, operands) => {
                self.editor.emit(Op::CopyObject, &[ty, result, value]);
            }
            _ => return self.settle_ordering(op, operands),
        }
        Some(())
    }

    /// Computes an instruction's result by other means.
    fn expand(&mut self, op: Op, ty: Id, operands: &[u32]) -> Option<Id> {
        let e = &mut self.editor;
        Some(match (op, operands) {
            (Op::ExpectKHR, &[value, _]) => value,
            (Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended, &[x, y]) => {
                let halves = self.extended(op, x, y)?;
                self.assemble(ty, &halves)
            }
            (Op::CompositeConstruct, _) if e.vector(ty).is_some() => {
                let components = self.components(operands)?;
                self.assemble(ty, &components)
            }
            (Op::CompositeConstruct, _) => self.assemble(ty, operands),
            (Op::VectorShuffle, &[x, y, ref picks @ ..]) if e.type_of(x) != e.type_of(y) => {
                let (component, _) = e.vector(ty)?;
                let undefined = e.constant(Op::Undef, component, &[]);
                let all = self.components(&[x, y])?;
                let picked: Vec<Id> =
                    picks.iter().map(|&n| all.get(n as usize).copied().unwrap_or(undefined)).collect();
                self.assemble(ty, &picked)
            }
            // One instruction cannot reach through an aggregate into a vector.
            (Op::CompositeExtract, &[whole, ref path @ .., component]) if !path.is_empty() => {
                let vector = e.compute(op, e.vector_at(whole, path)?, &[&[whole], path].concat());
                e.compute(op, ty, &[vector, component])
            }
            (Op::CompositeInsert, &[new, whole, ref path @ .., component]) if !path.is_empty() => {
                let vector_type = e.vector_at(whole, path)?;
                let old = e.compute(Op::CompositeExtract, vector_type, &[&[whole], path].concat());
                let vector = e.compute(op, vector_type, &[new, old, component]);
                e.compute(op, ty, &[&[vector, whole], path].concat())
            }
            (Op::CopyLogical, &[value]) => self.copy(value, self.editor.type_of(value)?, ty, 0)?,
            (Op::PtrEqual | Op::PtrNotEqual, &[x, y]) => {
                let long = e.ty(Op::TypeInt, &[64, 0]);
                let addresses = [x, y].map(|pointer| e.compute(Op::ConvertPtrToU, long, &[pointer]));
                e.compute(if op == Op::PtrEqual { Op::IEqual } else { Op::INotEqual }, ty, &addresses)
            }
            (Op::PtrDiff, &[x, y]) => {
                let (size, long) = (self.pointee_size(x)?, self.editor.ty(Op::TypeInt, &[64, 0]));
                let e = &mut self.editor;
                let addresses = [x, y].map(|pointer| e.compute(Op::ConvertPtrToU, long, &[pointer]));
                let bytes = e.compute(Op::ISub, long, &addresses);
                let count = e.compute(Op::SDiv, long, &[bytes, size]);
                if ty == long { count } else { e.compute(Op::SConvert, ty, &[count]) }
            }
            (Op::SizeOf, &[pointer]) => {
                let size = self.pointee_size(pointer)?;
                self.editor.compute(Op::UConvert, ty, &[size])
            }
            (Op::ReadClockKHR, &[_]) => {
                let name =
                    if e.vector(ty).is_some() { "_Z22clock_read_hilo_devicev" } else { "_Z17clock_read_devicev" };
                let function = e.import(name, ty);
                e.compute(Op::FunctionCall, ty, &[function])
            }
            _ => return None,
        })
    }

    /// The low and the high half of a sum, a difference or a product.
    fn extended(&mut self, op: Op, x: Id, y: Id) -> Option<[Id; 2]> {
        let (ty, e) = (self.editor.type_of(x)?, &mut self.editor);
        let (low, less, greater) = match op {
            Op::IAddCarry => {
                let sum = e.compute(Op::IAdd, ty, &[x, y]);
                (sum, sum, x)
            }
            Op::ISubBorrow => (e.compute(Op::ISub, ty, &[x, y]), x, y),
            _ => {
                let high = if op == Op::UMulExtended { OpenclStd100Op::u_mul_hi } else { OpenclStd100Op::s_mul_hi };
                let set = e.instruction_set("OpenCL.std");
                return Some([e.compute(Op::IMul, ty, &[x, y]), e.compute(Op::ExtInst, ty, &[set, high as u32, x, y])]);
            }
        };
        let boolean = e.ty(Op::TypeBool, &[]);
        let boolean = e.vector(ty).map_or(boolean, |(_, length)| e.ty(Op::TypeVector, &[boolean, length]));
        let wraps = e.compute(Op::ULessThan, boolean, &[less, greater]);
        let [one, zero] = [1, 0].map(|value| e.small_integer(ty, value));
        Some([low, e.compute(Op::Select, ty, &[wraps, one, zero])])
    }

    /// Scalars as they are, and vectors taken apart.
    fn components(&mut self, values: &[Id]) -> Option<Vec<Id>> {
        let (e, mut components) = (&mut self.editor, Vec::new());
        for &value in values {
            match e.vector(e.type_of(value)?) {
                Some((ty, length)) => {
                    components.extend((0..length).map(|n| e.compute(Op::CompositeExtract, ty, &[value, n])))
                }
                None => components.push(value),
            }
        }
        Some(components)
    }

    fn assemble(&mut self, ty: Id, members: &[Id]) -> Id {
        let empty = self.editor.constant(Op::Undef, ty, &[]);
        members
            .iter()
            .zip(0..)
            .fold(empty, |whole, (&member, n)| self.editor.compute(Op::CompositeInsert, ty, &[member, whole, n]))
    }

    /// The same value in another type of the same structure.
    fn copy(&mut self, value: Id, from: Id, to: Id, depth: u32) -> Option<Id> {
        if from == to {
            return Some(value);
        }
        let (old, new) = (self.member_types(from)?, self.member_types(to).filter(|_| depth < COPY_DEPTH)?);
        let copy = |((from, to), n): ((Id, Id), u32)| {
            let member = self.editor.compute(Op::CompositeExtract, from, &[value, n]);
            self.copy(member, from, to, depth + 1)
        };
        let members = old.into_iter().zip(new).zip(0..).map(copy).collect::<Option<Vec<Id>>>()?;
        Some(self.assemble(to, &members))
    }

    fn member_types(&mut self, ty: Id) -> Option<Vec<Id>> {
        let (types, repeats) = match self.editor.definition(ty)? {
            (Op::TypeStruct, members) => (members, 1),
            (Op::TypeArray, operands @ &[_, length]) => (&operands[..1], self.editor.integer(length)?.try_into().ok()?),
            _ => return None,
        };
        self.members = self.members.checked_sub(u32::checked_mul(types.len() as u32, repeats)?)?;
        Some(types.repeat(repeats as usize))
    }

    /// The distance from a pointer to the next element, as a 64-bit integer.
    fn pointee_size(&mut self, pointer: Id) -> Option<Id> {
        let (ty, e) = (self.editor.type_of(pointer)?, &mut self.editor);
        let long = e.ty(Op::TypeInt, &[64, 0]);
        let (null, one) = (e.constant(Op::ConstantNull, ty, &[]), e.small_integer(long, 1));
        let next = e.compute(Op::PtrAccessChain, ty, &[null, one]);
        Some(e.compute(Op::ConvertPtrToU, long, &[next]))
    }

    /// Gives an atomic or a barrier the widest scope and the strongest order in place of any that is not a constant.
    fn settle_ordering(&mut self, op: Op, operands: &[u32]) -> Option<()> {
        let is_update = (Op::AtomicLoad as u32..=Op::AtomicXor as u32).contains(&(op as u32));
        let (scope, orders) = match op {
            Op::MemoryBarrier => (0, 1),
            Op::ControlBarrier | Op::AtomicStore | Op::AtomicFlagClear => (1, 1),
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => (3, 2),
            Op::AtomicFlagTestAndSet | Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT => (3, 1),
            _ => is_update.then_some((3, 1))?,
        };
        let strongest = MemorySemantics::SEQUENTIALLY_CONSISTENT
            | MemorySemantics::WORKGROUP_MEMORY
            | MemorySemantics::CROSS_WORKGROUP_MEMORY;
        let (e, mut operands) = (&mut self.editor, operands.to_vec());
        for (n, operand) in operands.get_mut(scope..=scope + orders)?.iter_mut().enumerate() {
            if e.integer(*operand).is_none() {
                let int = e.ty(Op::TypeInt, &[32, 0]);
                *operand = e.small_integer(int, if n == 0 { Scope::CrossDevice as u32 } else { strongest.bits() });
            }
        }
        e.emit(op, &operands);
        Some(())
    }
}
