use std::process::Command;

use clap::Parser;
use clforge_compiler::Isa;
use clforge_compiler::abi::Tile;

use crate::generate::{draft, generate};
use crate::oracle::interpret;
use crate::reduce::reduce;
use crate::syntax::{Action, Case, Expr, INT, Kind, Space, Statement, Type, UINT};
use crate::{Arguments, count_failures, run};

/// The instruction set is chosen once in a process, so this starts itself again for each.
#[test]
fn random_kernels_agree_with_the_oracle_on_every_instruction_set() {
    let Ok(first) = std::env::var("RANDOM_KERNELS_FIRST") else {
        for (n, target) in Isa::supported().iter().enumerate() {
            let mut command = Command::new(std::env::current_exe().unwrap());
            command.arg("on_every_instruction_set").env("CLFORGE_ISA", target.name()).env("CLFORGE_CACHE_MIB", "0");
            let output = command.env("RANDOM_KERNELS_FIRST", (n * 1000).to_string()).output().unwrap();
            let text = String::from_utf8_lossy(&output.stdout);
            assert!(output.status.success() && text.contains("1 passed"), "{}: {text}", target.name());
        }
        return;
    };
    let first: u64 = first.parse().unwrap();
    let (mut missing, mut switches, mut unused) = (Tile::SHAPES.to_vec(), 0, first..);
    // A kernel may be too large for its candidate's shape, or not allow it. Another seed then has its turn.
    for _ in 0..5 {
        let (mut wanted, mut seeds) = (missing.clone(), Vec::new());
        while !wanted.is_empty() {
            let seed = unused.next().unwrap();
            let tile = run::candidate(&draft(seed));
            seeds.extend(wanted.extract_if(.., |shape| *shape == (tile.columns, tile.rows)).map(|_| seed));
        }
        let (failed, coverage) = count_failures(&seeds, &Arguments::parse_from(["", "0", "--list"]));
        assert_eq!(failed, 0);
        missing.retain(|(columns, rows)| !coverage.shapes.contains(&format!("{columns} x {rows}")));
        switches += coverage.switches;
    }
    assert!(missing.is_empty() && switches > 0, "no tile of {missing:?}, and {switches} switches");
    assert_eq!(count_failures(&[first, first + 1], &Arguments::parse_from(["", "0", "--list", "--check"])).0, 0);
    // Its index passes through memory in a vector of two lanes, which LLVM miscompiles for SSE2 unless it is stopped.
    assert_eq!(count_failures(&[1_008_985], &Arguments::parse_from(["", "0", "--list"])).0, 0);
}

#[test]
fn a_wrong_byte_is_noticed() {
    let (case, mut outcome) = (0..).map(generate).find(|(_, outcome)| !outcome.memory[0].is_empty()).unwrap();
    let program = run::build(std::slice::from_ref(&case), false).unwrap();
    outcome.memory[0].last_mut().unwrap().iter_mut().for_each(|byte| *byte ^= 1);
    for trial in 0..2 {
        let why = run::try_case(&program, &case, &outcome, trial, &mut Default::default()).unwrap_err();
        assert!(why.starts_with("wrong result"), "{why}");
    }
}

#[test]
fn the_oracle_refuses_what_is_undefined() {
    let (mut case, _) =
        (0..).map(generate).find(|(case, _)| case.range.global[0] > 1 && case.range.dimensions == 1).unwrap();
    let own = Expr::new(crate::syntax::SIZE, Kind::Id("get_global_id", 0), []).to(INT);
    let buffer =
        Expr { ty: Type::Pointer(Space::Global, case.objects[0].element), kind: Kind::Address(0), args: Vec::new() };
    let mut is_defined = |index: Expr, value: Expr| {
        case.functions[0].body =
            vec![Statement::new(Action::Store(None), [buffer.clone().offset(index), value.to(UINT)])];
        interpret(&case).is_ok()
    };
    assert!(is_defined(own.clone(), own.clone()));
    assert!(!is_defined(own.clone().with("&", 0), own.clone()));
    assert!(!is_defined(own.clone().with("-", 100), own.clone()));
    assert!(!is_defined(own.clone(), own.clone().with("+", i32::MAX.into())));
    assert!(!is_defined(own.clone(), own.with("/", 0)));
}

#[test]
fn the_reducer_keeps_only_what_matters() {
    let has_switch = |case: &Case| case.to_string().contains("switch");
    let (case, _) = (0..).map(generate).find(|(case, _)| has_switch(case) && case.functions.len() == 1).unwrap();
    let reduced = reduce(case, |case, _| has_switch(case));
    let [only] = &reduced.functions[0].body[..] else { panic!("{reduced}") };
    assert!(only.bodies.iter().all(Vec::is_empty) && only.exprs[0] == Expr::constant(INT, 0), "{reduced}");
}
