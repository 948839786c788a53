//! The steps that a file can name. A pass changes each function, and an analysis says something of each.

use clforge_abi::{Plan, Variant};
use clforge_codegen::{DebugInfo, hide_constants, legalize, order_sums, print};
use clforge_compiler::pipeline::{ForTools, lower};
use clforge_ir::{Block, Function, Map};
use clforge_opt::check::inline_checked;
use clforge_opt::*;
use clforge_vectorize::analysis::{Among, ContextSlots, Divergence, Waiting};
use clforge_vectorize::components::pack_components;
use clforge_vectorize::plan::Chooser;
use clforge_vectorize::regions::*;
use clforge_vectorize::widen::{entry_function, pool_atomics, poolable};

use crate::analyses;
use crate::case::{Case, signature, words};

/// The source files whose step has another name.
pub const COVERED_BY: &[(&str, &str)] = &[
    ("definitions", "liveness"),
    ("form", "lcssa"),
    ("private_uses", "sroa"),
    ("context", "barriers"),
    ("nearby", "access_groups"),
    ("shape", "divergence"),
    ("guards", "divergence"),
    ("candidate", "waiting"),
    ("counters", "waiting"),
    ("retries", "waiting"),
    ("searches", "waiting"),
    ("positions", "place_ids"),
    ("scratch", "place_memory"),
    ("arrange", "widen"),
    ("whole_group", "widen"),
    ("ordered_operands", "widen"),
];

pub fn run(case: &mut Case, step: &str) -> String {
    let (module, target, kernel) = (case.module(), case.isa.target(), case.functions[0].clone());
    match step {
        "inline" | "checks" => {
            let mut f = kernel.empty_copy();
            let args = f.params().to_vec();
            case.functions = match step {
                "inline" => inline(&module, &mut f, &args, target, None).unwrap(),
                _ => inline_checked(&module, &mut f, &args, &signature(&kernel), &case.facts, target, |_| true)
                    .map(|_| Vec::new())
                    .unwrap(),
            };
            case.functions.insert(0, f);
        }
        "barriers" => {
            let cut = cut_at_barriers(kernel);
            let regions: String = (0..cut.depths.len() as u32).map(|number| cut.region(number).to_string()).collect();
            let slots =
                cut.slots.all.iter().zip(0..).map(|((ty, owner), n)| format!("slot {n}: {ty} of the {owner:?}\n"));
            return slots.collect::<String>() + &regions;
        }
        "plan" => {
            let variant = Variant { plan: Plan::Best, facts: case.facts.clone() };
            return case
                .functions
                .iter()
                .map(|f| lower(&module, &f.name, &variant, case.isa, ForTools::Nothing).unwrap().report)
                .collect();
        }
        // Without the attributes at its end, which are the same for all.
        "print" => {
            return print(&case.functions, case.isa, DebugInfo::None).split("\nattributes").next().unwrap().into();
        }
        _ => {
            let mut functions = std::mem::take(&mut case.functions);
            let each = |f: &mut Function| {
                transform(case, f, step).map(|()| String::new()).or_else(|| analyses::run(case, f, step))
            };
            let said = functions.iter_mut().map(each).collect::<Option<String>>();
            case.functions = functions;
            return said.unwrap_or_else(|| panic!("`{step}` is no step"));
        }
    }
    String::new()
}

fn transform(case: &Case, f: &mut Function, step: &str) -> Option<()> {
    let (facts, tile, (name, numbers)) = (&case.facts, case.tile, words(step));
    let signature = signature(f);
    match name {
        "fold" => fold(f),
        "simplify" => simplify(f),
        "mem2reg" => mem2reg(f),
        "make_reducible" => _ = make_reducible(f),
        "merge_blocks" => merge_blocks(f),
        "number_values" => number_values(f),
        "prune_params" => _ = prune_params(f),
        "remove_dead" => remove_dead(f),
        "sink_canonical" => sink_canonical(f),
        "unify_exits" => _ = unify_exits(f),
        "add_preheaders" => add_preheaders(f),
        "lcssa" => lcssa(f),
        "licm" => licm(f, facts),
        "rotate_loops" => rotate_loops(f),
        "split_inductions" => split_inductions(f),
        "fuse_atomics" => fuse_atomics(f),
        "unroll" => {
            let [usual, across_barriers] = [0, 1].map(|n| numbers.get(n).map_or(0, |&number| number as usize));
            unroll(f, UnrollBudget { usual, over_private_array: usual, across_barriers });
        }
        "unroll_partly" => {
            let iterations: Map<Block, i64> =
                f.loops().all.iter().map(|body| (body.header, numbers[0] as i64)).collect();
            unroll_partly(f, &iterations);
        }
        "sroa" => _ = sroa(f, if step.ends_with("any") { Indices::Any } else { Indices::Constant }),
        "read_in_place" => {
            _ = read_in_place(
                f,
                if step.ends_with("arguments") { Originals::ConstantsAndArguments } else { Originals::Constants },
            )
        }
        "expand_copies" => expand_copies(f),
        "flatten_addresses" => flatten_addresses(f, facts),
        "forward_memory" => forward_memory(f, facts),
        "lone_work_item" => _ = lone_work_item(f),
        "split_records" => split_records(f),
        "promote_objects" => promote_objects(f),
        "join_stores" => join_stores(f),
        "add_pauses" => _ = add_pauses(f, &mut []),
        "privatize_locals" => privatize_locals(f),
        "specialize" => specialize(f, &signature, facts),
        "recover_global_ids" => recover_global_ids(f, facts),
        "place_ids" => {
            *f = change_walk(&place_ids(f, facts, Grouping::AsEnqueued), tile.walk, facts, Grouping::AsEnqueued)
        }
        "sink_barriers" => sink_barriers(f),
        "place_memory" => _ = place_memory(f, &ContextSlots::default(), tile.lanes),
        "pack_components" => *f = pack_components(f, case.isa.target()).unwrap_or(f.clone()),
        "lock_step" => lock_step(f),
        "outline" => *f = outline(f, &f.loops().all[0], &[]).0,
        "pack_narrow" => {
            let code = structure(f.clone());
            let divergence = Divergence::new(&code, Among::Tile(tile, 0), &ContextSlots::default());
            *f = pack_narrow(&code, &divergence, facts).unwrap_or(code.f);
        }
        "fuse_updates" => {
            let code = structure(f.clone());
            let divergence = Divergence::new(&code, Among::Tile(tile, 0), &ContextSlots::default());
            *f = fuse_updates(&code, private_updates(&code.f), &divergence).unwrap_or(code.f);
        }
        "widen" => {
            let (target, costs, grouping) = (case.isa.target(), case.isa.costs(), Grouping::AsEnqueued);
            let choice =
                Chooser { kernel: f, facts, grouping, waiting: Waiting::Never, target, costs }.choose(Plan::Tile(tile));
            let mut entry = entry_function(&choice, &signature, &[], target);
            simplify(&mut entry);
            *f = entry;
        }
        "pool_atomics" => pool_atomics(f, &poolable(f)),
        "legalize" => legalize(f, case.isa),
        "hide_constants" => hide_constants(f),
        "order_sums" => order_sums(f, case.isa.target()),
        _ => return None,
    }
    Some(())
}
