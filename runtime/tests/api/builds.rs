//! Build configurations.

use clforge::*;

use crate::{answer, device, refused, setup, trusted};

pub const ANSWER: &str = "
#ifndef A
#define A 0
#endif
#ifndef B
#define B 0
#endif
#ifdef __FAST_RELAXED_MATH__
#define FAST 100
#else
#define FAST 0
#endif
kernel void answer(global int *x) { *x = FAST + 10 * A + B; }";

#[test]
fn a_configuration_is_changed_reset_cloned_and_rebuilt() -> Result<()> {
    let mut config = Program::configure(&setup().0, ANSWER);
    assert_eq!(config.program(), None);
    let first = config.for_device(&device()).define("A", 4).define_flag("B").option("-cl-fast-relaxed-math").build()?;
    assert_eq!((answer(&first)?, config.program()), (141, Some(first.clone())));

    let mut clone = config.clone();
    assert_eq!(answer(&clone.defines([("A", 5), ("B", 6)]).reset_options().build()?)?, 56);
    assert_eq!(config.program(), Some(first.clone()));
    assert_eq!(answer(&config.reset_defines().define_flags(["A"]).reset_devices().build()?)?, 110);
    assert_eq!(config.get_defines().collect::<Vec<_>>(), [("A", "1")]);
    assert_eq!(
        answer(&config.reset().for_devices(&[device(), device()]).options(["-w", "-cl-mad-enable"]).build()?)?,
        0
    );
    assert_eq!(answer(&first)?, 141);
    Ok(())
}

#[test]
fn a_detached_configuration_builds_other_programs() -> Result<()> {
    let context = setup().0;
    let detached = Program::configure(&context, ANSWER).define("A", 7).detach();
    assert_eq!(answer(&detached.build(&context, "kernel void answer(global int *x) { *x = -A; }")?)?, -7);
    assert_eq!(answer(&BuildConfig::new().define("B", true).attach(&context, ANSWER).build()?)?, 1);
    Ok(())
}

#[test]
fn a_listener_hears_of_success_and_of_failure() -> Result<()> {
    let mut config = Program::configure(&setup().0, ANSWER);
    let heard = config.define("A", 3).build_with_listener(|built| built)?.join().unwrap()?;
    assert_eq!((answer(&heard)?, config.program()), (30, Some(heard.clone())));
    let failed = config.define("A", "nonsense").build_with_listener(|built| built)?.join().unwrap();
    refused(failed, ErrorCode::BUILD_PROGRAM_FAILURE, &["nonsense"]);
    assert_eq!(config.program(), Some(heard));
    Ok(())
}

#[test]
fn a_value_stays_one_value() -> Result<()> {
    let (context, queue) = setup();
    let mut random = fastrand::Rng::with_seed(3);
    let pieces = [
        " ",
        "\"",
        "'",
        "\\",
        "\n",
        "\r\n",
        "/*",
        "*/",
        "//",
        "??/",
        "-D B=9",
        "#define B 9",
        "$x",
        "é",
        "\t",
        "1",
        "%",
    ];
    let mut junk = || (0..random.usize(..8)).map(|_| random.choice(pieces).unwrap()).collect::<String>();
    let texts: Vec<_> = (0..40).map(|_| junk()).collect();
    let names: Vec<_> = (0..texts.len()).map(|index| format!("TEXT{index}")).collect();
    let source = format!(
        "constant char text[] = {};
        kernel void copy(global uchar *x) {{ x[get_global_id(0)] = text[get_global_id(0)]; }}
        kernel void answer(global int *x) {{ *x = TWICE(SUM) + (int)(1 / HALF * 4); }}
        #ifdef B
        #error a value broke out
        #endif",
        names.join(" ")
    );
    let mut config = Program::configure(&context, source);
    config
        .defines(names.iter().zip(texts.iter().map(Quoted)))
        .defines((0..200).map(|index| (format!("JUNK{index}"), junk())));
    let program =
        config.define("SUM", "1 + // one\n2 /* open").define("TWICE(x)", "2 * (x)").define("HALF", 2.0_f32).build()?;
    assert_eq!(answer(&program)?, 8);
    let (expected, mut copied) = (texts.concat(), Buffer::<u8>::zeroed(&context, texts.concat().len())?);
    trusted(program).kernel("copy")?.with((&mut copied,)).run(&queue, expected.len())?;
    assert_eq!(queue.to_vec(&copied)?, expected.as_bytes());
    refused(config.define("A -w", 1).build(), ErrorCode::INVALID_BUILD_OPTIONS, &["\"A -w\" is not a name"]);
    Ok(())
}

#[test]
fn a_build_error_carries_the_log_with_true_line_numbers() {
    let source = Source::named("broken.cl", "kernel void k() {\n\n    undeclared = 1;\n}");
    let built = Program::configure(&setup().0, source).defines([("A", 1), ("B", 2)]).build();
    let error = refused(built, ErrorCode::BUILD_PROGRAM_FAILURE, &["clBuildProgram", "broken.cl:3", "undeclared"]);
    assert_eq!(error.logs().iter().map(|log| &log.device).collect::<Vec<_>>(), [&device().to_string()]);
}

#[test]
fn a_file_builds_however_it_was_saved_and_wherever_it_lies() -> Result<()> {
    let root = tempfile::tempdir().unwrap();
    let (folder, other) = (root.path().join("größe 1"), root.path().join("more headers"));
    [&folder, &other].into_iter().try_for_each(std::fs::create_dir).unwrap();
    std::fs::write(folder.join("a.h"), "#define A 4\r\n").unwrap();
    std::fs::write(other.join("b.h"), "#define B 2\r\n").unwrap();
    let text = b"\xef\xbb\xbf// caf\xe9\r\n#include \"a.h\"\r\n#include \"b.h\"\r\nkernel void answer(global int *x) {\r\n*x = 10 * A \\\r\n+ B; }";
    std::fs::write(folder.join("é.cl"), text).unwrap();
    let mut config = Program::configure(&setup().0, Source::file(folder.join("é.cl"))?);
    assert_eq!(answer(&config.define_flag("C").include(&other).build()?)?, 42);
    refused(Source::file(folder.join("absent.cl")), None, &["absent.cl"]);
    Ok(())
}

#[test]
fn objects_compile_with_headers_and_link() -> Result<()> {
    let context = setup().0;
    let header = [("twice.h", "int twice(int x);")];
    let caller =
        Program::configure(&context, "#include \"twice.h\"\nkernel void answer(global int *x) { *x = twice(A); }")
            .define("A", 21)
            .compile(&header)?;
    let callee = Program::configure(&context, "int twice(int x) { return 2 * x; }").compile(&[])?;
    assert_eq!(callee.on(&device())?.binary_type()?, ProgramBinaryType::COMPILED_OBJECT);
    assert_eq!(answer(&Program::link(&context, &[&caller, &callee], &[])?)?, 42);
    assert_eq!(Program::link(&context, &[&caller], &[]).unwrap_err().call(), "clLinkProgram");
    Ok(())
}

#[test]
fn a_binary_builds_without_its_source() -> Result<()> {
    let (context, device) = (setup().0, device());
    let binary = Program::configure(&context, ANSWER).define("A", 6).build()?.binaries()?.remove(0);
    let mut config = ProgramConfig::from_binaries(&context, [(&device, binary)])?;
    assert_eq!(answer(&config.build()?)?, 60);
    refused(config.define("A", 7).build(), ErrorCode::INVALID_BINARY, &["other defines", "no source"]);
    Ok(())
}

#[test]
fn spirv_builds_where_the_device_reads_it() -> Result<()> {
    let text = |text: &[u8; 4]| u32::from_le_bytes(*text);
    // `kernel void answer(global int *x) { *x = 42; }`, each instruction as its opcode and operands.
    let instructions: [(u32, &[u32]); 15] = [
        (17, &[4]),
        (17, &[6]),
        (14, &[2, 2]),
        (15, &[6, 1, text(b"answ"), text(b"er\0\0")]),
        (21, &[2, 32, 0]),
        (43, &[2, 3, 42]),
        (19, &[4]),
        (32, &[5, 5, 2]),
        (33, &[6, 4, 5]),
        (54, &[4, 1, 0, 6]),
        (55, &[5, 7]),
        (248, &[8]),
        (62, &[7, 3]),
        (253, &[]),
        (56, &[]),
    ];
    let encode = |(opcode, operands): (u32, &[u32])| [&[(operands.len() as u32 + 1) << 16 | opcode], operands].concat();
    let words = [0x0723_0203, 0x0001_0000, 0, 9, 0].into_iter().chain(instructions.into_iter().flat_map(encode));
    let built = Program::build(&setup().0, Source::il(words.flat_map(u32::to_ne_bytes).collect::<Vec<_>>()));
    if device().il_version().is_ok_and(|il| il.contains("SPIR-V")) {
        assert_eq!(answer(&built?)?, 42);
    } else {
        refused(built, ErrorCode::INVALID_OPERATION, &["reads no intermediate language"]);
    }
    Ok(())
}
