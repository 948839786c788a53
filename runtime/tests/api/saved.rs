//! Saving and loading configurations.

use clforge::*;

use crate::builds::ANSWER;
use crate::{answer, device, refused, setup};

fn saved(config: &ProgramConfig, contents: Contents) -> Result<String> {
    let mut bytes = Vec::new();
    config.save(&mut bytes, contents)?;
    Ok(String::from_utf8(bytes).unwrap())
}

#[test]
fn each_kind_of_contents_loads_and_builds() -> Result<()> {
    let context = setup().0;
    let mut config = Program::configure(&context, ANSWER);
    config.define("A", 1).build()?;
    config.for_device(&device()).define("A", 2).option("-cl-fast-relaxed-math");
    for contents in [Contents::Source, Contents::Binaries, Contents::SourceAndBinaries] {
        let text = saved(&config, contents)?;
        assert_eq!(
            (text.contains("kernel void"), text.contains("crc32")),
            (contents != Contents::Binaries, contents != Contents::Source)
        );
        assert_eq!(answer(&ProgramConfig::load(&context, text.as_bytes())?.build()?)?, 120, "{contents:?}");
    }
    let mut bytes = Vec::new();
    config.detach().save(&mut bytes)?;
    assert_eq!(answer(&BuildConfig::load(&*bytes)?.build(&context, ANSWER)?)?, 120);
    refused(ProgramConfig::load(&context, &*bytes), None, &["BuildConfig::load"]);
    Ok(())
}

#[test]
fn a_binary_is_used_while_it_fits_and_then_the_source() -> Result<()> {
    let (context, folder) = (setup().0, tempfile::tempdir().unwrap());
    // Only a build from source can see that the header has changed.
    let set_header = |b: i32| std::fs::write(folder.path().join("b.h"), format!("#define B {b}\n")).unwrap();
    set_header(1);
    let mut config = Program::configure(&context, format!("#include \"b.h\"\n{ANSWER}"));
    let text = saved(config.include(folder.path()).define("A", 4), Contents::SourceAndBinaries)?;
    let binaries_alone = saved(&config, Contents::Binaries)?;
    set_header(2);
    let load = |text: &str| ProgramConfig::load(&context, text.as_bytes());
    assert_eq!(answer(&load(&text)?.build()?)?, 41);
    assert_eq!(answer(&load(&text)?.define("A", 5).build()?)?, 52);
    for (old, new) in [
        ("\"driver\": \"", "\"driver\": \"older "),
        ("\"base64\": \"", "\"base64\": \"AAAA"),
        ("\"base64\": \"", "\"base64\": \"!"),
    ] {
        assert_eq!(answer(&load(&text.replace(old, new))?.build()?)?, 42, "{new}");
        refused(
            load(&binaries_alone.replace(old, new))?.build(),
            ErrorCode::INVALID_BINARY,
            &["no intact binary", "no source"],
        );
    }
    assert_eq!(answer(&load(&text.replace("\"value\": \"4\"", "\"value\": \"6\""))?.build()?)?, 62);
    Ok(())
}

#[test]
fn a_binary_launches_and_checks_its_structs_though_its_source_no_longer_builds() -> Result<()> {
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    struct Pair {
        a: i32,
        b: i32,
    }
    let ((context, queue), folder) = (setup(), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("pair.h"), "typedef struct { int a, b; } Pair;").unwrap();
    let source =
        "#include \"pair.h\"\nkernel void k(global const Pair *pair, global int *sum) { *sum = pair->a + pair->b; }";
    let text = saved(Program::configure(&context, source).include(folder.path()), Contents::SourceAndBinaries)?;
    drop(folder);
    let mut kernel = crate::trusted(ProgramConfig::load(&context, text.as_bytes())?.build()?).kernel("k")?;
    let mut sum = Buffer::<i32>::zeroed(&context, 1)?;
    kernel.with((&Buffer::from_slice(&context, &[Pair { a: 40, b: 2 }])?, &mut sum)).run(&queue, 1)?;
    assert_eq!(queue.to_vec(&sum)?, [42]);
    if kernel.parameters().is_some() {
        let wrong = kernel.with((&Buffer::from_slice(&context, &[0_u64])?, &mut sum)).run(&queue, 1);
        refused(wrong, ErrorCode::INVALID_ARG_VALUE, &["`Pair` is no scalar"]);
    }
    Ok(())
}

#[test]
fn a_file_of_format_version_1_opens() -> Result<()> {
    let (context, sample) = (setup().0, include_str!("../data/saved-v1.json"));
    for text in [sample.to_owned(), format!("\u{feff}{}", sample.replace('\n', "\r\n"))] {
        let mut config = ProgramConfig::load(&context, text.as_bytes())?;
        assert_eq!(config.get_defines().collect::<Vec<_>>(), [("ENABLED", "1"), ("TIMES(x)", "6 * (x)")]);
        assert_eq!(config.get_options(), ["-cl-mad-enable"]);
        refused(config.build(), ErrorCode::INVALID_DEVICE, &["Example device", "reset_devices"]);
        assert_eq!(answer(&config.reset_devices().build()?)?, 42);
    }
    Ok(())
}

#[test]
fn other_files_are_refused_with_their_cause() {
    let sample = include_str!("../data/saved-v1.json");
    refused(
        BuildConfig::load(sample.replace("\"version\": 1", "\"version\": 2").as_bytes()),
        None,
        &["format version 2"],
    );
    refused(BuildConfig::load(&b"kernel void k() {}"[..]), None, &["not a saved"]);
    for end in 0..sample.trim_end().len() {
        refused(BuildConfig::load(&sample.as_bytes()[..end]), None, &["Config::load"]);
    }
}
