//! Turns variables into SSA values, and values into variables.
//!
//! A pass that reshapes control flow demotes the values whose definitions will no longer dominate their uses, makes its
//! change, and promotes. Parameters go on the iterated dominance frontier, wherever the variable is live.

use clforge_ir::{Block, Cfg, Function, Map, Op, Table, Type, Value, Variable};

use super::remove_dead::clear_unreachable;

/// Removes every `Get` and `Set`. A variable that nothing has set is undefined.
pub fn mem2reg(f: &mut Function) {
    if f.variable_ids().len() == 0 {
        return;
    }
    let cfg = f.cfg();
    clear_unreachable(f);
    let placed = place_parameters(f, &cfg);
    rename(f, &cfg, &placed);
    f.clear_variables();
}

/// Sends through a variable each use for which `select(value, its block, the using block)` holds.
///
/// Uses within the defining block, and of unplaced values, always stay. Returns the variables made.
pub fn demote_uses(f: &mut Function, select: impl Fn(Value, Block, Block) -> bool) -> Map<Value, Variable> {
    demote_selected(f, &select)
}

/// Not generic, so that it is compiled once.
fn demote_selected(f: &mut Function, select: &dyn Fn(Value, Block, Block) -> bool) -> Map<Value, Variable> {
    let defining = f.defining_blocks();
    let mut variables: Map<Value, Variable> = Map::default();
    for block in f.block_ids() {
        let mut data = std::mem::take(&mut f[block]);
        let mut gets: Map<Value, Value> = Map::default();
        let mut insts = Vec::new();
        let mut route = |f: &mut Function, value: Value| {
            let (home, ty) = (defining[value], f[value].ty);
            if home == block || f[value].op.is_unplaced() || ty == Type::VOID || !select(value, home, block) {
                return value;
            }
            *gets.entry(value).or_insert_with(|| {
                let variable = *variables.entry(value).or_insert_with(|| f.add_variable(ty));
                insts.push(f.create(Op::Get(variable), ty, &[]));
                insts[insts.len() - 1]
            })
        };
        for &inst in &data.insts {
            for n in 0..f[inst].args.len() {
                let arg = f[inst].args[n];
                f[inst].args[n] = route(f, arg);
            }
        }
        data.terminator.map_uses(|value| route(f, value));
        data.insts.splice(0..0, insts);
        f[block] = data;
    }
    for (&value, &variable) in &variables {
        let set = f.create(Op::Set(variable), Type::VOID, &[value]);
        f[defining[value]].insts.push(set);
    }
    variables
}

fn frontiers(f: &Function, cfg: &Cfg) -> Table<Block, Vec<Block>> {
    let mut frontiers = f.per_block(Vec::new());
    for &block in &cfg.order {
        for &predecessor in cfg.predecessors(block) {
            let mut runner = predecessor;
            while runner != cfg.dominator(block) && frontiers[runner].last() != Some(&block) {
                frontiers[runner].push(block);
                runner = cfg.dominator(runner);
            }
        }
    }
    frontiers
}

/// For each block, the variables that its new, last parameters stand for.
fn place_parameters(f: &mut Function, cfg: &Cfg) -> Table<Block, Vec<Variable>> {
    let mut writers: Table<Variable, Vec<Block>> = f.variable_ids().map(|_| Vec::new()).collect();
    let mut readers = writers.clone();
    for &block in &cfg.order {
        for &inst in &f[block].insts {
            match f[inst].op {
                Op::Set(n) if writers[n].last() != Some(&block) => writers[n].push(block),
                Op::Get(n) if writers[n].last() != Some(&block) => readers[n].push(block),
                _ => {}
            }
        }
    }
    let frontiers = frontiers(f, cfg);
    let mut placed = f.per_block(Vec::new());
    // Each holds the last variable for which the block had the property.
    let [mut writes, mut live, mut merges] = [(); 3].map(|()| f.per_block(None));
    for ((variable, mut writers), (_, mut readers)) in writers.into_iter().zip(readers) {
        let n = Some(variable);
        if matches!(writers[..], [only] if readers.iter().all(|&reader| reader != only && cfg.dominates(only, reader)))
        {
            continue;
        }
        writers.iter().for_each(|&block| writes[block] = n);
        while let Some(block) = readers.pop() {
            if std::mem::replace(&mut live[block], n) != n {
                readers.extend(cfg.predecessors(block).iter().filter(|&&from| writes[from] != n));
            }
        }
        while let Some(block) = writers.pop() {
            for &merge in &frontiers[block] {
                if live[merge] == n && std::mem::replace(&mut merges[merge], n) != n {
                    f.add_param(merge, f[variable]);
                    placed[merge].push(variable);
                    writers.push(merge);
                }
            }
        }
    }
    placed
}

fn rename(f: &mut Function, cfg: &Cfg, placed: &Table<Block, Vec<Variable>>) {
    // In a preorder walk, a definition that no longer dominates never will again.
    let mut definitions: Table<Variable, Vec<(Block, Value)>> = f.variable_ids().map(|_| Vec::new()).collect();
    let current =
        |f: &mut Function, definitions: &mut Table<Variable, Vec<(Block, Value)>>, n: Variable, block: Block| {
            let stack = &mut definitions[n];
            while stack.pop_if(|(home, _)| !cfg.dominates(*home, block)).is_some() {}
            stack.last().map_or_else(|| f.create(Op::Undefined, f[n], &[]), |&(_, value)| value)
        };
    let mut replacements = Map::default();
    for block in cfg.preorder() {
        let mut data = std::mem::take(&mut f[block]);
        for (&variable, &param) in placed[block].iter().rev().zip(data.params.iter().rev()) {
            definitions[variable].push((block, param));
        }
        data.insts.retain(|&inst| {
            match f[inst].op {
                Op::Get(variable) => drop(replacements.insert(inst, current(f, &mut definitions, variable, block))),
                Op::Set(variable) => definitions[variable].push((block, f[inst].args[0])),
                _ => return true,
            }
            false
        });
        for edge in data.terminator.edges_mut() {
            let passed = placed[edge.target].iter();
            edge.args.extend(passed.map(|&variable| current(f, &mut definitions, variable, block)));
        }
        f[block] = data;
    }
    f.replace_uses(&replacements);
}
