//! The built-ins that involve other work-items or the launch, in real kernels.

use clforge_compiler::abi::{Plan, Variant};
use clforge_compiler::launch::{Argument, Launch, NdRange, ThisThread};
use clforge_compiler::{Options, Program, Source, Stage};

const RANGES: [NdRange; 3] = [
    NdRange { dimensions: 1, offset: [5, 0, 0], global: [128, 1, 1], local: Some([64, 1, 1]) },
    NdRange { dimensions: 2, offset: [0, 3, 0], global: [17, 7, 1], local: Some([7, 5, 1]) },
    NdRange { dimensions: 1, offset: [0; 3], global: [3, 1, 1], local: Some([1, 1, 1]) },
];

fn memory(numbers: &mut [i32]) -> Argument<'static> {
    Argument::buffer(numbers.as_mut_ptr().cast(), size_of_val(numbers))
}

#[test]
fn kernels_that_check_themselves_pass() {
    assert_kernels_pass("-DSIZE=16 -DATTRIBUTES=", "");
}

#[test]
fn sub_groups_have_the_size_that_a_kernel_requires() {
    for size in [8, 32] {
        let options = format!("-DSIZE={size} -DATTRIBUTES=__attribute__((intel_reqd_sub_group_size({size})))");
        assert_kernels_pass(&options, "sub_group");
    }
}

/// Runs the kernels whose names hold `word`.
fn assert_kernels_pass(options: &str, word: &str) {
    let options = Options::parse(format!("-cl-std=CL3.0 {options}"), Stage::Build).unwrap();
    let program = Program::build(Source::Text(include_bytes!("builtins.cl")), &options).unwrap();
    assert_eq!(program.kernels().len(), 10);
    for (kernel, range) in program
        .kernels()
        .filter(|kernel| kernel.name().contains(word))
        .flat_map(|kernel| RANGES.map(|range| (kernel.clone(), range)))
    {
        let (mut verdicts, mut shared) = (vec![0; range.global.iter().product::<u64>() as usize], [0; 128]);
        let launch = Launch::new(
            &kernel,
            &range,
            [memory(&mut verdicts), memory(&mut shared), Argument::Value(&1i32.to_ne_bytes())],
        );
        let special = Variant { plan: Plan::Plain, facts: launch.facts() };
        for variant in [Variant::general(), special] {
            verdicts.fill(0);
            // SAFETY: the kernels keep within the two arrays, and the facts are this launch's.
            unsafe { launch.run_code(&kernel.code(&variant).unwrap(), &ThisThread) }.unwrap();
            assert!(
                verdicts.iter().all(|&line| line == -1),
                "{} in {range:?} as {variant:?}: {verdicts:?}",
                kernel.name()
            );
        }
    }
}
