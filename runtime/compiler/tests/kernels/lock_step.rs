//! The device as a GPU. That is a setting of the whole process, so each test starts itself again.

use std::process::Command;
use std::{env, fs};

use clforge_compiler::abi::{DeviceKind, Facts, Plan, Tile, Variant};
use clforge_compiler::launch::{Argument, Launch, ThisThread};
use clforge_compiler::{ErrorKind, Options, Program, Source, Stage, device_kind};

use crate::{Fenced, range};

const ALL_RIGHT: u32 = (1 << 11) - 1;

fn as_gpu(test: impl FnOnce()) {
    if device_kind() == DeviceKind::Gpu {
        return test();
    }
    let mut again = Command::new(env::current_exe().unwrap());
    again.args(["--exact", std::thread::current().name().unwrap()]).env("CLFORGE_DEVICE_TYPE", "gpu");
    let printed = String::from_utf8(again.output().unwrap().stdout).unwrap();
    assert!(printed.contains("ok. 1 passed"), "{printed}");
}

fn run(options: &str, plan: Plan, is_fitted: bool) -> Result<Vec<u32>, String> {
    let options = Options::parse(options, Stage::Build).unwrap();
    let kernel = Program::build(Source::Text(include_bytes!("lock_step.cl")), &options).unwrap().kernel("k").unwrap();
    let (out, n) = (Fenced::new(&[0; 128]), 32u32.to_ne_bytes());
    let launch = Launch::new(&kernel, &range([128, 1], [64, 1]), [out.argument(), Argument::Value(&n)]);
    let code =
        kernel.code(&Variant { plan, facts: if is_fitted { launch.facts() } else { Facts::default() } }).unwrap();
    // SAFETY: the kernel keeps within its buffer, and the facts are the launch's own.
    unsafe { launch.run_code(&code, &ThisThread) }.map_err(|error| error.message)?;
    Ok(out.words().to_vec())
}

#[test]
fn sub_groups_run_in_lock_step_in_every_version_with_or_without_volatile() {
    as_gpu(|| {
        let two_vectors = Plan::Tile(Tile { lanes: 32, columns: 2, ..Tile::SCALAR });
        for (options, plan, is_fitted) in [
            ("", Plan::Quick, false),
            ("", Plan::Best, true),
            ("-DSHARED=", Plan::Quick, false),
            ("-DSHARED=", Plan::Best, true),
            ("-DSHARED=", two_vectors, true),
        ] {
            assert_eq!(run(options, plan, is_fitted).unwrap(), [ALL_RIGHT; 128], "{options} {plan:?}");
        }
    });
}

#[test]
fn a_gpu_opens_its_own_binaries_and_refuses_a_cpus() {
    let binary = || Program::build(Source::Text(b"kernel void k() {}"), &Options::default()).unwrap().to_binary();
    let of_a_cpu = concat!(env!("CARGO_TARGET_TMPDIR"), "/built-as-a-cpu.bin");
    if device_kind() == DeviceKind::Cpu {
        fs::write(of_a_cpu, binary().unwrap()).unwrap();
    }
    as_gpu(|| {
        assert!(Program::from_binary(&binary().unwrap()).unwrap().kernel("k").is_some());
        let error = Program::from_binary(&fs::read(of_a_cpu).unwrap()).err().unwrap();
        assert!(error.kind == ErrorKind::InvalidBinary && error.log.contains("lock-step"), "{}", error.log);
    });
}

#[test]
fn checked_mode_names_a_line_that_relies_on_lock_step() {
    as_gpu(|| {
        let report = run("-clforge-check", Plan::Plain, true).unwrap_err();
        let line = include_str!("lock_step.cl").lines().position(|line| line.contains("s[own + 16]")).unwrap() + 1;
        assert!(report.contains("race") && report.contains(&format!(":{line}")), "{report}");
    });
}
