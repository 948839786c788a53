use clforge_compiler::{BinaryType, ErrorKind, Options, Program};

use crate::{answer, answering, build, compile, link};

fn reloaded(program: &Program) -> Program {
    let reloaded = Program::from_binary(&program.to_binary().unwrap()).unwrap();
    assert_eq!(reloaded.binary_type(), program.binary_type());
    reloaded
}

#[test]
fn every_type_of_program_survives_saving() {
    let object = reloaded(&compile("int scaled(int x) { return x * 6; }"));
    let library = reloaded(&link(&[object], "-create-library").unwrap());
    let user =
        compile(&format!("int scaled(int); {} kernel void l(global int *out) {{ *out = 2; }}", answering("scaled(9)")));
    let whole = link(&[user, library], "").unwrap();
    let rebuilt = reloaded(&whole).rebuild(&Options::default()).unwrap();
    assert_eq!([answer(&rebuilt, "k"), answer(&rebuilt, "l")], [54, 2]);
    assert_eq!(rebuilt.to_binary(), whole.to_binary());
}

#[test]
fn an_object_can_be_built_into_an_executable() {
    assert_eq!(answer(&reloaded(&compile(&answering(8))).rebuild(&Options::default()).unwrap(), "k"), 8);
}

/// `format-1.bin` is `format-1.cl` as the first release built it. It must never be made again.
#[test]
fn a_binary_of_format_1_still_opens() {
    let old = Program::from_binary(include_bytes!("format-1.bin")).unwrap();
    assert_eq!(old.binary_type(), BinaryType::Executable);
    assert_eq!(answer(&old, "k"), 1229);
    assert_eq!(answer(&build(include_str!("format-1.cl"), "").unwrap(), "k"), 1229);
}

/// An object is not read until it is linked, so its binary can hold what the first release's executables did.
#[test]
fn a_binary_opens_with_what_a_build_now_refuses() {
    let requiring = |size: u32| format!("__attribute__((intel_reqd_sub_group_size({size})))");
    let object = compile(&format!(
        "__attribute__((destructor)) void end(void) {{}} {} {} {} kernel void l(global int *out) {{  }}",
        requiring(4),
        answering(5),
        requiring(8)
    ));
    assert!(object.rebuild(&Options::default()).is_err());
    let opened = reloaded(&object).rebuild(&Options::default()).unwrap();
    assert_eq!(answer(&opened, "k"), 5);
    assert_eq!(opened.kernel("l").unwrap().signature().required_sub_group_size, Some(8));
}

#[test]
fn any_damage_is_refused() {
    let whole = build(&answering(1), "").unwrap().to_binary().unwrap();
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..500 {
        // Half of the damage falls on the header.
        let end = if random.bool() { 32 } else { whole.len() };
        let (mut bytes, at) = (whole.to_vec(), random.usize(..end));
        match random.u8(..4) {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, random.u8(..)),
            2 => drop(bytes.remove(at)),
            _ => bytes[at] ^= 1 << random.u8(..8),
        }
        assert_eq!(Program::from_binary(&bytes).unwrap_err().kind, ErrorKind::InvalidBinary);
    }
}

#[test]
fn a_later_format_is_named() {
    let mut bytes = include_bytes!("format-1.bin").to_vec();
    bytes[8] = 200;
    assert!(Program::from_binary(&bytes).unwrap_err().log.contains("format 200"));
}
