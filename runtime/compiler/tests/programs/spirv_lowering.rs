//! The instructions that are rewritten before the translator sees them.

use std::collections::HashMap;

use ::spirv::Op;
use clforge_compiler::{Options, Program, Result, Spirv};

use crate::answer;

/// Instructions as an opcode and its operands: numbers, or names that get an id when first met.
type Code<'c> = &'c [(Op, &'c str)];

/// A kernel `k` that computes `result` from `x`, which is -1, and `xs`, which is (-1, 3).
fn build(modes: Code, body: Code) -> Result<Program> {
    use Op::*;
    let start: Code =
        &[(Capability, "4"), (Capability, "6"), (Capability, "11"), (MemoryModel, "2 2"), (EntryPoint, "6 k 107")];
    let declarations: Code = &[
        (Decorate, "ids 11 25"), // BuiltIn WorkgroupSize
        (TypeVoid, "void"),
        (TypeBool, "bool"),
        (TypeInt, "int 32 0"),
        (TypeInt, "long 64 0"),
        (TypeVector, "int2 int 2"),
        (TypeVector, "int4 int 4"),
        (TypeVector, "long3 long 3"),
        (TypeStruct, "pair int int"),
        (TypeStruct, "same_pair int int"),
        (TypeStruct, "pair2 int2 int2"),
        (TypePointer, "to_int 5 int"),
        (TypePointer, "to_long 1 long"),
        (TypePointer, "to_long3 1 long3"),
        (TypeFunction, "signature void to_int"),
        (Constant, "int three 3"),
        (Constant, "int two 2"),
        (Variable, "to_long3 ids 1"),
        (Function, "void k 0 signature"),
        (FunctionParameter, "to_int out"),
        (Label, "entry"),
        (Load, "int x out"),
        (CompositeConstruct, "int2 xs x three"),
    ];
    let end: Code = &[(Store, "out result"), (Return, ""), (FunctionEnd, "")];
    assemble(&[start, modes, declarations, body, end].concat())
}

pub fn assemble(code: Code) -> Result<Program> {
    let (mut words, mut ids) = (vec![::spirv::MAGIC_NUMBER, 0x0001_0300, 0, 0, 0], HashMap::new());
    for &(op, operands) in code {
        words.push((operands.split_whitespace().count() as u32 + 1) << 16 | op as u32);
        for operand in operands.split_whitespace() {
            let next = ids.len() as u32 + 1;
            words.push(operand.parse().unwrap_or_else(|_| *ids.entry(operand).or_insert(next)));
        }
    }
    words[3] = ids.len() as u32 + 1;
    let module = Spirv::parse(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>())?;
    Program::build(clforge_compiler::Source::Spirv(&module), &Options::default())
}

fn result(body: Code) -> i32 {
    answer(&build(&[], body).unwrap_or_else(|error| panic!("{body:?}: {error}")), "k")
}

#[test]
fn carries_borrows_and_extended_products_have_both_halves() {
    // The low and the high half for (-1, 3), and the high half for (3, -1).
    let cases = [
        (Op::IAddCarry, [2, 1, 1]),
        (Op::ISubBorrow, [-4, 0, 1]),
        (Op::UMulExtended, [-3, 2, 2]),
        (Op::SMulExtended, [-3, -1, -1]),
    ];
    for (op, [low, high, swapped]) in cases {
        let both: Code = &[
            (op, "pair scalar x three"),
            (Op::VectorShuffle, "int2 ys xs xs 1 0"),
            (op, "pair2 vector xs ys"),
            (Op::CompositeExtract, "int low scalar 0"),
            (Op::CompositeExtract, "int high scalar 1"),
            (Op::CompositeInsert, "pair2 changed x vector 1 0"),
            (Op::CompositeExtract, "int swapped changed 1 1"),
            (Op::ShiftLeftLogical, "int a low three"),
            (Op::IAdd, "int b a high"),
            (Op::ShiftLeftLogical, "int c b three"),
            (Op::IAdd, "int result c swapped"),
        ];
        assert_eq!(result(both), low * 64 + high * 8 + swapped, "{op:?}");
    }
}

#[test]
fn composites_are_built_shuffled_and_copied() {
    let body: Code = &[
        (Op::CompositeConstruct, "int4 four two xs x"),
        (Op::VectorShuffle, "int2 picked four xs 0 5"),
        (Op::CompositeExtract, "int a picked 0"),
        (Op::CompositeExtract, "int b picked 1"),
        (Op::CompositeConstruct, "pair both a b"),
        (Op::CopyLogical, "same_pair copy both"),
        (Op::CompositeExtract, "int c copy 1"),
        (Op::ShiftLeftLogical, "int result a c"),
    ];
    assert_eq!(result(body), 2 << 3);
}

#[test]
fn pointers_compare_and_subtract() {
    let body: Code = &[
        (Op::PtrAccessChain, "to_int later out three"),
        (Op::PtrDiff, "int distance out later"),
        (Op::PtrEqual, "bool same out later"),
        (Op::Select, "int result same two distance"),
    ];
    assert_eq!(result(body), -3);
}

#[test]
fn a_pointer_knows_the_size_of_what_it_points_to() {
    assert_eq!(result(&[(Op::CopyMemory, "out out 1 1"), (Op::SizeOf, "int result out")]), 4);
}

#[test]
fn a_built_in_variable_is_read_through_a_cast_pointer() {
    let body: Code = &[
        (Op::Bitcast, "to_long first ids"),
        (Op::InBoundsPtrAccessChain, "to_long last first two"),
        (Op::Load, "long size last"),
        (Op::UConvert, "int result size"),
    ];
    assert_eq!(result(body), 1);
}

#[test]
fn an_atomics_order_need_not_be_a_constant() {
    assert_eq!(result(&[(Op::AtomicIAdd, "int old out x x three"), (Op::Load, "int result out")]), 2);
}

#[test]
fn execution_modes_are_honoured_or_refused() {
    let with = |mode: (Op, &str)| build(&[mode], &[(Op::CopyObject, "int result x")]);
    let signature = |mode| with(mode).unwrap().kernel("k").unwrap().signature().clone();
    assert_eq!(signature((Op::ExecutionMode, "k 35 8")).sub_group_size(), 8);
    assert_eq!(signature((Op::ExecutionModeId, "k 38 three two two")).required_work_group_size, Some([3, 2, 2]));
    assert!(with((Op::ExecutionMode, "k 35 5")).unwrap_err().log.contains("intel_reqd_sub_group_size(5)"));
    assert!(with((Op::ExecutionMode, "k 34")).unwrap_err().log.contains("finalizer"));
}
