//! Checks that no folders of a crate import one another in a circle. Cargo forbids that only between crates.

use anyhow::{Context, Result, ensure};
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, ItemMod, ItemUse, UseTree};

/// A path within a crate, by its segments.
type Names = Vec<String>;

/// What one file declares, and the paths that its code names. Tests are left out.
#[derive(Default)]
struct Module {
    is_folder: bool,
    children: Vec<String>,
    items: BTreeSet<String>,
    /// Each name that a `use` brings in, with its path. A glob's name is `*`.
    imports: Vec<(String, Names)>,
    paths: Vec<Names>,
}

/// Checks the crate whose root is this file.
pub fn check(root: &Path) -> Result<()> {
    let mut modules = Modules::default();
    modules.read(root.to_owned(), Names::new())?;
    let mut edges: BTreeSet<(Names, Names)> = BTreeSet::new();
    for (user, module) in &modules.0 {
        for home in module.paths.iter().filter_map(|path| modules.resolve(user, path, 0)) {
            let shared = user.iter().zip(&home).take_while(|(a, b)| a == b).count();
            edges.extend(user.get(..=shared).zip(home.get(..=shared)).map(|(from, to)| (from.to_vec(), to.to_vec())));
        }
    }
    let graph: DiGraphMap<&Names, ()> = edges.iter().map(|(from, to)| (from, to)).collect();
    for circle in kosaraju_scc(&graph) {
        let mut folders: Vec<String> =
            circle.iter().filter(|name| modules.0[**name].is_folder).map(|name| name.join("/")).collect();
        folders.sort();
        ensure!(
            folders.len() < 2,
            "under {}, these folders import one another: {}",
            root.display(),
            folders.join(", ")
        );
    }
    Ok(())
}

#[derive(Default)]
struct Modules(BTreeMap<Names, Module>);

/// More re-exports than this in a row are a circle of globs.
const LONGEST_CHAIN: usize = 8;

impl Modules {
    fn read(&mut self, file: PathBuf, name: Names) -> Result<()> {
        let mut module = Module { is_folder: file.ends_with("mod.rs"), ..Module::default() };
        module.visit_file(&syn::parse_file(&fs::read_to_string(&file)?).with_context(|| file.display().to_string())?);
        for child in &module.children {
            let places = [format!("{child}.rs"), format!("{child}/mod.rs")].map(|place| file.with_file_name(place));
            if let Some(place) = places.into_iter().find(|place| place.exists()) {
                self.read(place, [&name[..], std::slice::from_ref(child)].concat())?;
            }
        }
        self.0.insert(name, module);
        Ok(())
    }

    /// The module that defines what a path names, if it is in this crate.
    fn resolve(&self, from: &[String], path: &[String], depth: usize) -> Option<Names> {
        let Some((first, rest)) = path.split_first() else { return Some(from.to_vec()) };
        let (module, child) = (self.0.get(from).filter(|_| depth < LONGEST_CHAIN)?, [from, &path[..1]].concat());
        match first.as_str() {
            "crate" => self.resolve(&[], rest, depth),
            "self" => self.resolve(from, rest, depth),
            "super" => self.resolve(from.split_last()?.1, rest, depth),
            _ if self.0.contains_key(&child) => self.resolve(&child, rest, depth),
            _ if module.items.contains(first) => Some(from.to_vec()),
            _ => module.imports.iter().find_map(|(name, source)| {
                let rest = if name == "*" { path } else { Some(rest).filter(|_| name == first)? };
                self.resolve(from, &[source, rest].concat(), depth + 1)
            }),
        }
    }
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        attribute.path().is_ident("cfg") && attribute.parse_args::<syn::Ident>().is_ok_and(|word| word == "test")
    })
}

impl Module {
    fn import(&mut self, before: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [before, &[name.to_string()]].concat();
        let (name, path) = match tree {
            UseTree::Path(step) => return self.import(&with(&step.ident), &step.tree),
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.import(before, tree)),
            UseTree::Name(last) => (last.ident.to_string(), with(&last.ident)),
            UseTree::Rename(last) => (last.rename.to_string(), with(&last.ident)),
            UseTree::Glob(_) => ("*".into(), before.to_vec()),
        };
        self.paths.push(path.clone());
        self.imports.push((name, path));
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        let name = match item {
            Item::Const(item) => Some(&item.ident),
            Item::Enum(item) => Some(&item.ident),
            Item::Fn(item) => Some(&item.sig.ident),
            Item::Static(item) => Some(&item.ident),
            Item::Struct(item) => Some(&item.ident),
            Item::Trait(item) => Some(&item.ident),
            Item::Type(item) => Some(&item.ident),
            _ => None,
        };
        self.items.extend(name.map(ToString::to_string));
        visit::visit_item(self, item);
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        self.children.extend((item.content.is_none() && !is_for_tests(&item.attrs)).then(|| item.ident.to_string()));
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        self.import(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.extend(
            (path.segments.len() > 1).then(|| path.segments.iter().map(|segment| segment.ident.to_string()).collect()),
        );
        visit::visit_path(self, path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check_with(in_b: &str) -> Result<()> {
        let folder = tempfile::tempdir().unwrap();
        let files = [
            ("lib.rs", "mod a; mod b; pub use a::*;"),
            ("a/mod.rs", "use crate::b::B; pub struct A;"),
            ("b/mod.rs", in_b),
        ];
        for (name, text) in files {
            fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
            fs::write(folder.path().join(name), text).unwrap();
        }
        check(&folder.path().join("lib.rs"))
    }

    #[test]
    fn a_circle_is_found_through_a_re_export_and_not_through_a_test() {
        check_with("pub struct B; #[cfg(test)] mod tests { use crate::A; }").unwrap();
        assert!(check_with("pub struct B(crate::A);").unwrap_err().to_string().ends_with("a, b"));
    }
}
