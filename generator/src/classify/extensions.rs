//! Gives each extension its revision, what it depends on, and what it became.

use crate::facts::Facts;
use crate::model::{Constant, Model};
use std::collections::HashMap;

pub fn complete(model: &mut Model, facts: &Facts) {
    let number = |constant: &Constant| u32::try_from(constant.value.integer()?).ok();
    let numbers: HashMap<_, _> = model.constants.iter().filter_map(|c| Some((c.name.as_str(), number(c)?))).collect();
    let bits = model.version_bits();
    for extension in &mut model.extensions {
        let name = &extension.name;
        // The headers write 0.0.0 for an extension that has no revision.
        let packed = numbers.get(&*format!("{}_EXTENSION_VERSION", name.to_uppercase())).filter(|&&packed| packed > 0);
        extension.revision = packed.zip(bits).map(|(packed, [minor, patch])| {
            [packed >> (minor + patch), (packed >> patch) % (1 << minor), packed % (1 << patch)]
        });
        let guard = || Vec::from_iter(extension.origin.requires.map(|version| vec![version.macro_name()]));
        extension.depends = facts.depends.get(name).cloned().unwrap_or_else(guard);
        extension.promoted_to = facts.promoted.get(name).cloned();
        extension.obsoleted_by = facts.obsoleted.get(name).cloned();
    }
}
