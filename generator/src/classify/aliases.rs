//! Finds the constants that are names for the same thing.

use crate::model::{Constant, Role, Spelling, Version};
use crate::names;
use crate::read::Define;
use std::collections::HashMap;

/// Core names are preferred to those of extensions, older to newer, and Khronos' extensions to a vendor's.
pub fn preference(constant: &Constant) -> (Version, bool) {
    (
        constant.origin.version.unwrap_or(Version(u8::MAX, 0)),
        constant.origin.version.is_none() && !constant.name.ends_with("_KHR"),
    )
}

/// Fills in `aliases` and `alias_of`. `defines` is what `constants` were made from.
///
/// An equal value alone is not enough: vendors reuse bits, and small numbers mean something else in each group.
pub fn link(constants: &mut [Constant], defines: &[Define]) {
    let mut leaders: Vec<usize> = (0..constants.len()).collect();
    let mut first_with: HashMap<(String, &str), usize> = HashMap::new();
    for (index, (constant, define)) in constants.iter().zip(defines).enumerate() {
        let mut keys = vec![names::without_vendor(&constant.name, &constant.origin.extensions)];
        keys.extend(define.same_as.as_deref());
        if constant.role == Role::Error {
            keys.push("error");
        } else if constant.role == Role::Member && constant.spelling == Spelling::Enumerant {
            keys.extend(constant.groups.first().map(String::as_str));
        }
        for key in keys {
            let other = *first_with.entry((constant.value.to_string(), key)).or_insert(index);
            let (a, b) = (leader(&leaders, index), leader(&leaders, other));
            leaders[a.max(b)] = a.min(b);
        }
    }
    let mut sets: HashMap<usize, Vec<usize>> = HashMap::new();
    (0..constants.len()).for_each(|index| sets.entry(leader(&leaders, index)).or_default().push(index));
    for mut set in sets.into_values().filter(|set| set.len() > 1) {
        set.sort_by_key(|&index| preference(&constants[index]));
        let names: Vec<_> = set.iter().map(|&index| constants[index].name.clone()).collect();
        for index in set {
            let constant = &mut constants[index];
            constant.aliases = names.iter().filter(|&name| *name != constant.name).cloned().collect();
            constant.alias_of = Some(names[0].clone()).filter(|preferred| *preferred != constant.name);
        }
    }
}

fn leader(leaders: &[usize], mut index: usize) -> usize {
    while leaders[index] != index {
        index = leaders[index];
    }
    index
}
