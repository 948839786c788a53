use clforge_compiler::features::{self, Version};
use clforge_compiler::{ErrorKind, Options, Program, Source, SpecializeError, Spirv};

use crate::answer;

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
