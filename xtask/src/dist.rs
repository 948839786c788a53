//! `cargo xtask dist`: a Debian package and a tarball. The package is described in `runtime/cli/Cargo.toml`.

use crate::stage;
use crate::workspace::{cargo, output_of, run as run_command};
use anyhow::Result;
use std::process::Command;
use std::{env, fs};

pub fn run() -> Result<()> {
    let (tree, target) = (stage::build()?, stage::target_folder()?);
    let folder = target.join("dist");
    fs::create_dir_all(&folder)?;

    let name = format!("clforge-{}-{}-linux", env!("CARGO_PKG_VERSION"), env::consts::ARCH);
    let mut tar = Command::new("tar");
    tar.args(["--create", "--gzip", "--sort=name", "--owner=0", "--group=0", "--mode=u=rwX,go=rX"]);
    tar.arg(format!("--transform=s,^\\.,{name},")).arg("--file").arg(folder.join(format!("{name}.tar.gz")));
    run_command(tar.arg("--directory").arg(&tree).arg("."))?;

    fs::write(tree.with_file_name("clforge.icd"), format!("/usr/{}\n", stage::DRIVER))?;
    let mut deb = Command::new("cargo-deb");
    if output_of("cargo-deb", &["--version"]).is_none() {
        eprintln!("cargo-deb is missing. It goes into the build folder");
        let tools = target.join("tools");
        let install = ["install", "cargo-deb", "--locked", "--debug", "--no-default-features", "--root"];
        run_command(cargo().args(install).arg(&tools))?;
        deb = Command::new(tools.join("bin/cargo-deb"));
    }
    deb.current_dir(crate::workspace::root()).args(["--package", "clforge-cli", "--no-build", "--output"]);
    run_command(deb.arg(folder.join("")))?;
    eprintln!("The package and the tarball are in {}", folder.display());
    Ok(())
}
