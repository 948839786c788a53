use clforge_compiler::abi::{Facts, Plan, Tile, Variant};
use clforge_compiler::features::{self, Version};
use clforge_compiler::launch::{Argument, Launch, NdRange, ThisThread};
use clforge_compiler::{ErrorKind, Options, Program, Source, SpecializeError, Spirv};

use crate::answer;
use crate::spirv_lowering::assemble;

/// A kernel `k` that stores `flag ? number : 0`, where `number` is constant 7 (at first 42) and `flag` is 8 (true).
fn module() -> Vec<u32> {
    let [k, void, int, boolean, pointer, function, number, flag, zero, out, label, chosen, bound] =
        std::array::from_fn(|index| index as u32 + 1);
    let instructions: &[(u32, &[u32])] = &[
        (17, &[4]),                                // OpCapability Addresses
        (17, &[6]),                                // OpCapability Kernel
        (14, &[2, 2]),                             // OpMemoryModel Physical64 OpenCL
        (15, &[6, k, b'k'.into()]),                // OpEntryPoint Kernel
        (71, &[number, 1, 7]),                     // OpDecorate SpecId
        (71, &[flag, 1, 8]),                       // OpDecorate SpecId
        (71, &[out, 38, 7]),                       // OpDecorate FuncParamAttr NoReadWrite
        (19, &[void]),                             // OpTypeVoid
        (21, &[int, 32, 0]),                       // OpTypeInt
        (20, &[boolean]),                          // OpTypeBool
        (32, &[pointer, 5, int]),                  // OpTypePointer CrossWorkgroup
        (33, &[function, void, pointer]),          // OpTypeFunction
        (50, &[int, number, 42]),                  // OpSpecConstant
        (48, &[boolean, flag]),                    // OpSpecConstantTrue
        (46, &[int, zero]),                        // OpConstantNull
        (54, &[void, k, 0, function]),             // OpFunction
        (55, &[pointer, out]),                     // OpFunctionParameter
        (248, &[label]),                           // OpLabel
        (169, &[int, chosen, flag, number, zero]), // OpSelect
        (62, &[out, chosen]),                      // OpStore
        (253, &[]),                                // OpReturn
        (56, &[]),                                 // OpFunctionEnd
    ];
    let mut words = vec![0x0723_0203, 0x0001_0000, 0, bound, 0];
    for (opcode, operands) in instructions {
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(*operands);
    }
    words
}

fn parse(words: &[u32]) -> clforge_compiler::Result<Spirv> {
    Spirv::parse(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
}

fn run(module: &Spirv) -> i32 {
    answer(&Program::build(Source::Spirv(module), &Options::default()).unwrap(), "k")
}

#[test]
fn specialisation_constants_change_later_builds() {
    let mut spirv = parse(&module()).unwrap();
    assert_eq!(run(&spirv), 42);
    spirv.specialize(7, &(-70_000i32).to_ne_bytes()).unwrap();
    assert_eq!(run(&spirv), -70_000);
    spirv.specialize(8, &[0]).unwrap();
    assert_eq!(run(&spirv), 0);
    assert_eq!(spirv.specialize(9, &[0]), Err(SpecializeError::UnknownId));
    assert_eq!(spirv.specialize(7, &[0; 8]), Err(SpecializeError::WrongSize));
    assert_eq!(spirv.bytes(), parse(&module()).unwrap().bytes());
}

#[test]
fn each_advertised_version_builds_in_either_byte_order() {
    let versions = features::spirv::versions();
    assert!(versions.contains(&Version::new(1, 4)), "llvm-spirv is not installed");
    for version in versions {
        let mut words = module();
        words[1] = version.major << 16 | version.minor << 8;
        if version.minor % 2 == 1 {
            words.iter_mut().for_each(|word| *word = word.swap_bytes());
        }
        assert_eq!(run(&parse(&words).unwrap()), 42, "SPIR-V {version}");
    }
}

#[test]
fn a_module_cut_inside_a_function_or_meant_for_graphics_is_refused() {
    let mut words = module();
    for length in (0..10).chain(words.len() - 16..words.len()) {
        assert_eq!(parse(&words[..length]).unwrap_err().kind, ErrorKind::InvalidIl, "{length} words");
    }
    words[10] = 0;
    assert!(parse(&words).unwrap_err().log.contains("not for OpenCL"));
}

#[test]
fn a_fault_that_only_the_translator_sees_fails_the_build() {
    let mut words = module();
    let stored = words.len() - 3;
    words[stored] = 999;
    let error = Program::build(Source::Spirv(&parse(&words).unwrap()), &Options::default()).unwrap_err();
    assert!(error.kind == ErrorKind::Compile && error.log.contains("SPIR-V"), "{error}");
}

#[test]
fn random_damage_is_refused_or_leaves_constants_that_can_be_set() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut set = 0;
    for _ in 0..5000 {
        let mut words = module();
        let at = random.usize(..words.len());
        words[at] ^= 1 << random.u8(..32);
        match parse(&words) {
            Ok(mut spirv) => set += usize::from(spirv.specialize(7, &[1; 4]).and(spirv.specialize(8, &[1])).is_ok()),
            Err(error) => assert_eq!(error.kind, ErrorKind::InvalidIl),
        }
    }
    // Most of the module is operands that neither check reads.
    assert!((2500..4500).contains(&set), "{set}");
}

#[test]
fn neighbours_see_each_others_local_writes_without_a_barrier_in_every_version() {
    use ::spirv::Op::*;
    // slots[id] = id + 1; out[id] = slots[id ^ 1];
    let program = assemble(&[
        (Capability, "4"),
        (Capability, "6"),
        (Capability, "11"),
        (MemoryModel, "2 2"),
        (EntryPoint, "6 k 107 ids"),
        (Decorate, "ids 11 27"), // BuiltIn LocalInvocationId
        (TypeVoid, "void"),
        (TypeInt, "long 64 0"),
        (Constant, "long one 1 0"),
        (Constant, "long count 32 0"),
        (TypeVector, "long3 long 3"),
        (TypeArray, "array long count"),
        (TypePointer, "to_long3 1 long3"),
        (TypePointer, "to_array 4 array"),
        (TypePointer, "to_local 4 long"),
        (TypePointer, "to_global 5 long"),
        (TypeFunction, "signature void to_global"),
        (Variable, "to_long3 ids 1"),
        (Variable, "to_array slots 4"),
        (Function, "void k 0 signature"),
        (FunctionParameter, "to_global out"),
        (Label, "entry"),
        (Load, "long3 all ids"),
        (CompositeExtract, "long id all 0"),
        (IAdd, "long number id one"),
        (Bitcast, "to_local first slots"),
        (PtrAccessChain, "to_local own first id"),
        (Store, "own number"),
        (BitwiseXor, "long other id one"),
        (PtrAccessChain, "to_local neighbours first other"),
        (Load, "long seen neighbours"),
        (PtrAccessChain, "to_global result out id"),
        (Store, "result seen"),
        (Return, ""),
        (FunctionEnd, ""),
    ]);
    let kernel = program.unwrap().kernel("k").unwrap();
    let range = NdRange { dimensions: 1, offset: [0; 3], global: [32, 1, 1], local: Some([32, 1, 1]) };
    for plan in [Plan::Quick, Plan::Plain, Plan::Best, Plan::Tile(Tile::SCALAR)] {
        let mut out = [0u64; 32];
        let launch = Launch::new(&kernel, &range, [Argument::buffer(out.as_mut_ptr().cast(), size_of_val(&out))]);
        let code = kernel.code(&Variant { plan, facts: Facts::default() }).unwrap();
        // SAFETY: each work-item writes its own element of `out`, which outlives the launch.
        unsafe { launch.run_code(&code, &ThisThread) }.unwrap();
        assert_eq!(out, std::array::from_fn(|id| (id as u64 ^ 1) + 1), "{plan:?}");
    }
}
