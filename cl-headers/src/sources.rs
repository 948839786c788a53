//! The places that a release of the headers can come from.

use crate::pin::is_plain_name;
use crate::{HeaderSet, Pin, read_text};
use anyhow::{Context, Result, bail, ensure};
use std::env;
use std::fmt::Write;
use std::path::Path;
use std::process::{Command, Stdio};

const CONDA_CLIENTS: [&str; 3] = ["micromamba", "mamba", "conda"];
const KHRONOS: &str = "https://github.com/KhronosGroup";

/// Tries each source in turn until one gives the pinned files.
pub(crate) fn fetch(pin: &Pin) -> Result<HeaderSet> {
    if let Some(dir) = env::var_os("CLFORGE_HEADERS") {
        let headers = HeaderSet::read(Path::new(&dir)).and_then(|headers| pin.verify(headers));
        return headers.context("CLFORGE_HEADERS does not name the pinned headers");
    }
    let (Some(c), Some(cxx)) = (&pin.c_release, &pin.cxx_release) else {
        bail!("the headers were pinned from a folder, and are not in the cache: set CLFORGE_HEADERS to a copy of it");
    };
    first_that_works(c, cxx, |headers| pin.verify(headers))
        .context("cannot obtain the pinned OpenCL headers; to work offline, set CLFORGE_HEADERS to a copy of them")
}

/// Downloads a release of the C headers and one of the C++ header, to be pinned. Nothing vouches for them yet.
pub fn download_release(c_release: &str, cxx_release: &str) -> Result<HeaderSet> {
    for release in [c_release, cxx_release] {
        ensure!(is_plain_name(release), "`{release}` is neither a folder nor the name of a release");
    }
    first_that_works(c_release, cxx_release, Ok)
}

fn first_that_works(c: &str, cxx: &str, accept: impl Fn(HeaderSet) -> Result<HeaderSet>) -> Result<HeaderSet> {
    let client = CONDA_CLIENTS.into_iter().find(|client| run(Command::new(client).arg("--version")).is_ok());
    let mut failures = String::from("no source has them:");
    for client in client.into_iter().map(Some).chain([None]) {
        let source = client.map_or("from GitHub".to_owned(), |client| format!("with {client}"));
        eprintln!("Obtaining the OpenCL headers {c} and the C++ header {cxx} {source}");
        let scratch = tempfile::tempdir()?;
        let headers = match client {
            Some(client) => from_conda(client, c, cxx, scratch.path()),
            None => from_github(c, cxx, scratch.path()),
        };
        match headers.and_then(&accept) {
            Ok(headers) => return Ok(headers),
            Err(error) => write!(failures, "\n- {source}: {error:#}")?,
        }
    }
    bail!(failures)
}

fn from_conda(client: &str, c: &str, cxx: &str, scratch: &Path) -> Result<HeaderSet> {
    let prefix = scratch.join("prefix");
    run(Command::new(client)
        .args(["create", "--yes", "--quiet", "--no-deps", "--override-channels", "--channel", "conda-forge"])
        .arg("--prefix")
        .arg(&prefix)
        .args([format!("opencl-headers={c}"), format!("clhpp={cxx}")]))?;
    let mut headers = HeaderSet::read(&prefix.join(if cfg!(windows) { "Library/include" } else { "include" }))?;
    // This one only forwards to opencl.hpp. Without it, both sources give the same files.
    if headers.files.contains_key("opencl.hpp") {
        headers.files.remove("cl2.hpp");
    }
    Ok(headers)
}

fn from_github(c: &str, cxx: &str, scratch: &Path) -> Result<HeaderSet> {
    for (repository, release) in [("OpenCL-Headers", c), ("OpenCL-CLHPP", cxx)] {
        let address = format!("{KHRONOS}/{repository}/archive/refs/tags/v{release}.tar.gz");
        run(Command::new("curl")
            .args(["--fail", "--silent", "--show-error", "--location", "--max-time", "300"])
            .args(["--output", "archive.tar.gz", &address])
            .current_dir(scratch))?;
        run(Command::new("tar").args(["-xzf", "archive.tar.gz"]).current_dir(scratch))?;
    }
    let mut headers = HeaderSet::read(&scratch.join(format!("OpenCL-Headers-{c}")))?;
    let include = scratch.join(format!("OpenCL-CLHPP-{cxx}/include/CL"));
    let name = if include.join("opencl.hpp").exists() { "opencl.hpp" } else { "cl2.hpp" };
    headers.files.insert(name.into(), read_text(&include.join(name))?);
    Ok(headers)
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}
