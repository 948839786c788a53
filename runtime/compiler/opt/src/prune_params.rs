//! Replaces each block parameter that can only ever hold one value by that value.

use clforge_ir::{Cfg, Function, Map, Op, Value};

use super::remove_dead::{incoming, retain_params};

/// Returns whether it replaced any.
pub fn prune_params(f: &mut Function) -> bool {
    let cfg = Cfg::new(f);
    let (incoming, homes) = (incoming(f, &cfg.order), f.defining_blocks());
    let mut replacements: Map<Value, Value> = Map::default();
    loop {
        let before = replacements.len();
        for &block in &cfg.order[1..] {
            for &param in &f[block].params {
                let resolve =
                    |&value: &Value| std::iter::successors(Some(value), |v| replacements.get(v).copied()).last();
                let others = || incoming[param.index()].iter().filter_map(resolve).filter(|&value| value != param);
                let defined = || others().filter(|&value| f[value].op != Op::Undefined);
                let Some(only) = defined().next().or_else(|| others().next()) else { continue };
                let home = homes[only.index()];
                if defined().all(|value| value == only) && home != block && cfg.dominates(home, block) {
                    replacements.entry(param).or_insert(only);
                }
            }
        }
        if replacements.len() == before {
            break;
        }
    }
    retain_params(f, |param| !replacements.contains_key(&param));
    f.replace_uses(&replacements);
    !replacements.is_empty()
}
