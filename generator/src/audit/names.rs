//! Finds the constant that a name such as `DEVICE_NAME`, `DeviceNotFound` or `MemFlags.ReadOnly` stands for.
//!
//! A name is compared by its letters and digits alone, with the ends of the constants' names. `Name` is the end of
//! many, so the scope decides: by its own name (`DeviceInfo`), or else by the group in which most of its values are
//! right.

use crate::document::{Constant, Document};
use crate::names;
use heck::ToShoutySnakeCase;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::RangeInclusive;

/// The group that the error codes are treated as.
const ERRORS: &str = "cl_error";
/// The values that Khronos hands out for enums. Few numbers of a binding's own are among them.
pub const ENUMERANTS: RangeInclusive<i128> = 0x900..=0xFFFF;
/// What bindings put before a name in place of `CL_`.
const PREFIXES: [&str; 6] = ["CL", "OPENCL", "ERR", "ERROR", "E", "K"];

/// A constant that a name could stand for.
#[derive(Clone)]
pub struct Candidate<'a> {
    pub constant: &'a Constant,
    groups: Vec<&'a str>,
    /// The words between `CL_` and the name.
    dropped: Vec<&'a str>,
    /// Whether the name also lacks the vendor's suffix.
    lacks_vendor: bool,
}

/// The constants, by each end of their names.
pub struct Index<'a> {
    ends: HashMap<String, Vec<Candidate<'a>>>,
    /// The constants whose values Khronos hands out, by value.
    enumerants: HashMap<i128, Vec<&'a Constant>>,
    types: HashSet<String>,
}

/// What the short names in one scope stand for.
pub struct Reading<'a> {
    /// For each name, the constants that fit it equally well.
    pub constants: Vec<Vec<&'a Constant>>,
    /// Whether the scope is named after the group that they are in.
    pub is_named_after_group: bool,
    /// Whether only their values say which group that is.
    pub is_guessed: bool,
}

/// The words of a name in capitals.
pub fn words(name: &str) -> Vec<String> {
    name.to_shouty_snake_case().split('_').filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

fn key(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_ascii_uppercase()
}

/// Whether `scope` has each of `wanted`, or a longer form of it: `Memory` for `MEM`, `Types` for `TYPE`.
fn covers<'a>(scope: &[String], mut wanted: impl Iterator<Item = &'a str>) -> bool {
    wanted.all(|word| scope.iter().any(|own| own.starts_with(word.to_ascii_uppercase().trim_end_matches('S'))))
}

impl<'a> Index<'a> {
    pub fn new(document: &'a Document) -> Self {
        let mut ends: HashMap<_, Vec<_>> = HashMap::new();
        let mut enumerants: HashMap<_, Vec<_>> = HashMap::new();
        for (number, constant) in document.all_constants().enumerate() {
            if let Some(value) = constant.exact_value().integer().filter(|value| ENUMERANTS.contains(value)) {
                enumerants.entry(value).or_default().push(constant);
            }
            let mut groups: Vec<_> = constant.groups.iter().map(String::as_str).collect();
            groups.extend((number < document.errors.len()).then_some(ERRORS));
            let candidate = Candidate { constant, groups, dropped: Vec::new(), lacks_vendor: false };
            let short = names::without_vendor(&constant.name, &constant.source.extensions);
            for name in [constant.name.as_str()].into_iter().chain((short != constant.name).then_some(short)) {
                let words: Vec<_> = name.split('_').skip(1).collect();
                for start in 0..words.len() {
                    let (dropped, lacks_vendor) = (words[..start].to_vec(), name != constant.name);
                    let end = ends.entry(key(&words[start..].concat())).or_default();
                    end.push(Candidate { dropped, lacks_vendor, ..candidate.clone() });
                }
            }
            // The type's name and then the member's, as is usual in Go: `DeviceInfoName`.
            for group in &constant.groups {
                let name = format!("{}{}", group.trim_start_matches("cl_"), names::member(group, &constant.name));
                ends.entry(key(&name)).or_default().push(candidate.clone());
            }
        }
        Self { ends, enumerants, types: document.types.iter().map(|ty| key(&ty.name)).collect() }
    }

    /// Whether a name could be that of a typedef: `DeviceType`, `cl_device_type`.
    pub fn is_type(&self, name: &str) -> bool {
        name.contains(char::is_lowercase)
            && [key(name), format!("CL{}", key(name))].iter().any(|key| self.types.contains(key))
    }

    /// A constant with this value that the name paraphrases, in another group than the one that it seemed to be in:
    /// `GlContextInfo.Devices` is `CL_DEVICES_FOR_GL_CONTEXT_KHR` rather than a wrong `CL_CONTEXT_DEVICES`.
    pub fn paraphrased(&self, scope: &[String], name: &str, value: i128, seeming: &Constant) -> Option<&'a Constant> {
        self.enumerants.get(&value)?.iter().copied().find(|constant| {
            let own: Vec<_> = constant.name.split('_').skip(1).collect();
            let is_in_scope = covers(scope, own.iter().copied().take(1))
                || constant.groups.iter().any(|group| covers(scope, group.split('_').skip(1)));
            let has = |word: &String| own.iter().any(|own| own.starts_with(word.as_str()) || word.starts_with(own));
            is_in_scope
                && words(name).iter().all(has)
                && !constant.groups.iter().any(|own| seeming.groups.contains(own))
        })
    }

    fn candidates(&self, name: &str) -> &[Candidate<'a>] {
        if name.starts_with('_') {
            return &[];
        }
        let whole = key(name);
        let unprefixed = || {
            let first = words(name).into_iter().next().filter(|first| PREFIXES.contains(&first.as_str()));
            self.ends.get(whole.strip_prefix(first.as_deref().unwrap_or("CL"))?)
        };
        let with_prefix = || whole.strip_prefix("CL").and_then(|rest| self.ends.get(rest));
        self.ends.get(&whole).or_else(with_prefix).or_else(unprefixed).map_or(&[], Vec::as_slice)
    }

    /// Reads the names of one scope. `is_right` says whether the name at an index has a constant's value.
    pub fn read(&self, scope: &[String], names: &[&str], is_right: impl Fn(usize, &Constant) -> bool) -> Reading<'a> {
        let all: Vec<_> = names.iter().map(|name| self.candidates(name)).collect();
        // For each group, how many of the names it has, and how many of them with the right value.
        let mut votes: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
        for (index, candidates) in all.iter().enumerate() {
            let mut groups: HashMap<&str, bool> = HashMap::new();
            for Candidate { constant, groups: own, .. } in *candidates {
                own.iter().for_each(|group| *groups.entry(group).or_default() |= is_right(index, constant));
            }
            for (group, is_right) in groups {
                let (right, matched) = votes.entry(group).or_default();
                (*right, *matched) = (*right + usize::from(is_right), *matched + 1);
            }
        }
        let is_named = |group: &str| covers(scope, group.split('_').skip(1));
        let is_elected = |&(right, matched): &(usize, usize)| right >= 2 && 2 * right > matched;
        let eligible =
            votes.iter().filter(|(group, votes)| !scope.is_empty() && (is_named(group) || is_elected(votes)));
        let group = eligible.max_by_key(|(group, votes)| (**votes, is_named(group))).map(|(group, _)| *group);

        let choose = |(index, candidates): (usize, &&[Candidate<'a>])| {
            let is_member = |candidate: &Candidate| group.is_some_and(|group| candidate.groups.contains(&group));
            let rank = |candidate: &Candidate| {
                let is_spelled_out = covers(scope, candidate.dropped.iter().copied());
                // Without its suffix a name says too little to be called wrong, unless the group vouches for it.
                let is_plausible =
                    !candidate.lacks_vendor || is_member(candidate) || is_right(index, candidate.constant);
                if is_plausible { u8::from(is_spelled_out) + u8::from(is_member(candidate)) } else { 0 }
            };
            let best = candidates.iter().map(rank).max().unwrap_or(0).max(1);
            let mut chosen: Vec<_> = candidates.iter().filter(|candidate| rank(candidate) == best).collect();
            chosen.sort_by_key(|candidate| (candidate.lacks_vendor, candidate.dropped.len()));
            chosen.into_iter().map(|candidate| candidate.constant).collect()
        };
        Reading {
            constants: all.iter().enumerate().map(choose).collect(),
            is_named_after_group: group.is_some_and(is_named),
            is_guessed: group.is_some_and(|group| !is_named(group)),
        }
    }
}
