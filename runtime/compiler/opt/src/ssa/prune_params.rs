//! Replaces each block parameter that can only ever hold one value by that value.
//!
//! ```text
//! b1(n, i): ...; branch c, b1(n, j), b2()        b1(i): ...; branch c, b1(j), b2()
//! ```
//!
//! A parameter is passed nothing, one value, or several. What it passes to itself counts as nothing, and so does an
//! undefined value, which may as well be the other one. Each replacement can lower another parameter from several
//! values to one, so the search repeats until none does. The value must dominate the block, which it may fail to do
//! where it stands in for an undefined one.

use clforge_ir::{Function, Map, Op, Value};

use super::remove_dead::retain_params;

/// Returns whether it replaced any.
pub fn prune_params(f: &mut Function) -> bool {
    let cfg = f.cfg();
    let (incoming, defining) = (f.incoming(), f.defining_blocks());
    let mut replacements: Map<Value, Value> = Map::default();
    loop {
        let before = replacements.len();
        for &block in &cfg.order[1..] {
            for &param in &f[block].params {
                let resolve =
                    |&value: &Value| std::iter::successors(Some(value), |v| replacements.get(v).copied()).last();
                let others = || incoming[param].iter().filter_map(resolve).filter(|&value| value != param);
                let defined = || others().filter(|&value| f[value].op != Op::Undefined);
                let Some(only) = defined().next().or_else(|| others().next()) else { continue };
                let home = defining[only];
                if defined().all(|value| value == only) && home != block && cfg.dominates(home, block) {
                    replacements.entry(param).or_insert(only);
                }
            }
        }
        if replacements.len() == before {
            break;
        }
    }
    debug_assert!(f.params().iter().all(|param| !replacements.contains_key(param)));
    retain_params(f, |param| !replacements.contains_key(&param));
    f.replace_uses(&replacements);
    !replacements.is_empty()
}
