//! What newer headers add to the pinned ones: extracted once, and merged until the pin catches up.

use crate::ctype::Definition;
use crate::model::{DISPATCH_TYPE, Extension, Function, Origin, Version};
use crate::read::{Declarations, Define};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

const FORMAT_VERSION: u32 = 1;

/// The names, values and signatures that came after some set of headers.
#[derive(Debug, Default)]
pub struct Supplement(Vec<Entry>);

/// One line of a supplement's file.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
    Format {
        version: u32,
        about: String,
    },
    Version(Version),
    Extension {
        name: String,
        origin: Origin,
    },
    Define(Define),
    Type {
        name: String,
        definition: Definition,
        origin: Origin,
    },
    Function(Function),
    /// A slot at the end of the dispatch table.
    Slot(crate::ctype::Field),
}

impl Supplement {
    /// The supplement that this crate was built with.
    pub fn built_in() -> Self {
        Self::parse(include_str!("../data/supplement.jsonl")).expect("written by `cargo xtask regen --supplement`")
    }

    /// What `newer` has and `base` lacks. An extension that `base` has in beta stays as it is there, since the names of
    /// two drafts do not go together.
    pub fn extract(base: &Declarations, newer: &Declarations) -> Self {
        let drafts: HashSet<_> =
            base.extensions.iter().filter(|known| known.origin.beta).map(|known| &known.name).collect();
        let defines = base.defines.iter().map(|define| &define.name);
        let known: HashSet<_> = defines
            .chain(base.types.0.keys())
            .chain(base.functions.iter().map(|f| &f.name))
            .chain(base.extensions.iter().map(|extension| &extension.name))
            .collect();
        let is_new = |name: &String, origin: &Origin| {
            !known.contains(name) && !origin.extensions.iter().any(|extension| drafts.contains(extension))
        };
        let about =
            "Extracted by `cargo xtask regen --supplement` from the OpenCL headers of The Khronos Group.".into();
        let mut entries = vec![Entry::Format { version: FORMAT_VERSION, about }];
        entries.extend(newer.versions.iter().filter(|v| !base.versions.contains(v)).map(|&v| Entry::Version(v)));
        for Extension { name, origin, .. } in newer.extensions.iter().filter(|new| is_new(&new.name, &new.origin)) {
            entries.push(Entry::Extension { name: name.clone(), origin: origin.clone() });
        }
        entries.extend(
            newer.defines.iter().filter(|define| is_new(&define.name, &define.origin)).cloned().map(Entry::Define),
        );
        for (name, origin) in newer.type_origins.iter().filter(|(name, origin)| is_new(name, origin)) {
            let definition = newer.types.0[name].clone();
            entries.push(Entry::Type { name: name.clone(), definition, origin: origin.clone() });
        }
        entries.extend(
            newer
                .functions
                .iter()
                .filter(|function| is_new(&function.name, &function.origin))
                .cloned()
                .map(Entry::Function),
        );
        if let (Some(Definition::Record(old)), Some(Definition::Record(new))) =
            (base.types.resolve(DISPATCH_TYPE), newer.types.resolve(DISPATCH_TYPE))
        {
            entries.extend(new.fields.iter().skip(old.fields.len()).cloned().map(Entry::Slot));
        }
        Self(entries)
    }

    /// Adds to `declarations` what they lack. Headers that have caught up are left as they are.
    pub fn merge_into(&self, declarations: &mut Declarations) {
        let newest = declarations.versions.last().copied();
        if !self.0.iter().any(|entry| matches!(entry, Entry::Version(version) if Some(*version) > newest)) {
            return;
        }
        let defined: HashSet<_> = declarations.defines.iter().map(|define| define.name.clone()).collect();
        for entry in &self.0 {
            match entry {
                Entry::Version(version) if Some(*version) > newest => declarations.versions.push(*version),
                Entry::Extension { name, origin }
                    if declarations.extensions.iter().all(|known| known.name != *name) =>
                {
                    declarations.extensions.push(Extension::new(name, origin.clone()));
                }
                Entry::Define(define) if !defined.contains(&define.name) => declarations.defines.push(define.clone()),
                Entry::Type { name, definition, origin } if !declarations.types.knows(name) => {
                    declarations.types.0.insert(name.clone(), definition.clone());
                    declarations.type_origins.insert(name.clone(), origin.clone());
                }
                Entry::Function(function) if declarations.functions.iter().all(|f| f.name != function.name) => {
                    declarations.functions.push(function.clone());
                }
                Entry::Slot(slot) => {
                    let size = declarations.types.size_of(&crate::ctype::CType::named("size_t"));
                    let name = declarations.types.chain(DISPATCH_TYPE).last().unwrap_or_default().to_owned();
                    if let Some(Definition::Record(table)) = declarations.types.0.get_mut(&name)
                        && table.size == slot.offset
                    {
                        table.fields.push(slot.clone());
                        table.size += size;
                    }
                }
                _ => {}
            }
        }
    }

    /// Reads the text that [`Supplement::to_text`] wrote.
    pub fn parse(text: &str) -> Result<Self> {
        let entry = |(line, number)| serde_json::from_str(line).with_context(|| format!("supplement.jsonl:{number}"));
        let entries: Vec<Entry> = text.lines().zip(1..).map(entry).collect::<Result<_>>()?;
        let too_new = matches!(entries.first(), Some(Entry::Format { version, .. }) if *version > FORMAT_VERSION);
        ensure!(!too_new, "supplement.jsonl:1: written by a later release of the generator");
        Ok(Self(entries))
    }

    /// One line of JSON for each entry.
    pub fn to_text(&self) -> String {
        self.0.iter().map(|entry| serde_json::to_string(entry).expect("entries are plain data") + "\n").collect()
    }
}
