//! Builds the helper library in `helper/`, which this crate embeds so that no file of ours needs to be installed.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

const FLAGS: &[&str] = &[
    "helper/lib.rs",
    "--crate-name=clforge_helper",
    "--crate-type=cdylib",
    "--edition=2024",
    "--cfg=embedded",
    "-Cpanic=abort",
    "-Copt-level=s",
    "-Clto",
    "-Cstrip=symbols",
    // It is loaded into LLVM's tools, however the host program is linked.
    "-Ctarget-feature=-crt-static",
];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=helper");
    println!("cargo::rustc-check-cfg=cfg(embedded)");
    let variable = |name| env::var_os(name).ok_or_else(|| io::Error::other(format!("Cargo has not set {name}")));
    let library = PathBuf::from(variable("OUT_DIR")?).join("helper.so");
    let mut rustc = Command::new(variable("RUSTC")?);
    rustc.args(FLAGS).arg("--target").arg(variable("TARGET")?).arg("-o").arg(&library);
    if let Ok(linker) = variable("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={}", linker.display()));
    }
    // The library spells out the system's constants and structures as they are on these processors.
    let is_known = ["x86_64", "aarch64"].map(Into::into).contains(&variable("CARGO_CFG_TARGET_ARCH")?);
    if !is_known || !rustc.status()?.success() {
        // As when checking for a target whose linker is not installed.
        println!(
            "cargo::warning=the helper library could not be built, so each run of LLVM's tools will load them anew"
        );
        fs::write(&library, [])?;
    }
    Ok(())
}
