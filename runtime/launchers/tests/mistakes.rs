//! Mistakes that must not compile, with their messages. `TRYBUILD=overwrite` records new messages.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

#[test]
fn each_mistake_says_what_to_change() -> io::Result<()> {
    let rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into())).arg("--version").output()?;
    let mut folder = PathBuf::from("tests/mistakes");
    // The recorded words are those of our oldest Rust. With another, the mistakes must still fail to compile.
    if !rustc.stdout.starts_with(concat!("rustc ", env!("CARGO_PKG_RUST_VERSION"), ".").as_bytes()) {
        let copies = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mistakes");
        fs::create_dir_all(&copies)?;
        for entry in fs::read_dir(std::mem::replace(&mut folder, copies))? {
            let entry = entry?;
            fs::copy(entry.path(), folder.join(entry.file_name()))?;
        }
        // SAFETY: this is the program's only test, and it has started no thread.
        unsafe { env::set_var("TRYBUILD", "overwrite") };
    }
    trybuild::TestCases::new().compile_fail(folder.join("*.rs"));
    Ok(())
}
