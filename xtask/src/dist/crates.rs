//! Holds each crate to what a registry asks of it. `cargo package` makes the crates themselves.

use crate::workspace::{metadata, root};
use anyhow::Result;
use serde_json::Value;
use std::fs;
use std::path::Path;

#[test]
fn each_crate_is_described_and_licensed_and_its_dependencies_have_versions() -> Result<()> {
    let mut crates = metadata(&["--no-deps"])?;
    crates.retain(|package| package["publish"].is_null());
    assert!(crates.iter().any(|package| package["name"] == "clforge"));
    for package in &crates {
        let name = &package["name"];
        for key in ["description", "license", "readme", "rust_version"] {
            assert!(package[key].is_string(), "{name} has no {key}");
        }
        for key in ["keywords", "categories"] {
            assert!((1..=5).contains(&items(&package[key]).len()), "{name} needs 1 to 5 {key}");
        }
        let manifest = Path::new(package["manifest_path"].as_str().unwrap());
        for licence in crate::stage::LICENCES {
            let linked = fs::read(manifest.with_file_name(licence)).ok();
            assert!(linked == Some(fs::read(root().join(licence))?), "{name} needs a link to {licence}");
        }
        for dependency in items(&package["dependencies"]).iter().filter(|dependency| dependency["kind"] != "dev") {
            assert_ne!(dependency["req"], "*", "{name} needs a version for {}", dependency["name"]);
        }
    }
    Ok(())
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
