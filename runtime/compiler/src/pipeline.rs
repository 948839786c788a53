//! Turns one kernel into LLVM's text for a function that runs work-groups. [`lower`] shows the whole pipeline.

use std::path::PathBuf;

use clforge_abi::check::Checks;
use clforge_abi::signature::KernelSignature;
use clforge_abi::{DeviceKind, Facts, Layout, Plan, Variant};
use clforge_codegen::{DebugInfo, Isa, Order, extra_llc_flags, hide_constants, legalize, order_sums, print};
use clforge_ir::debug::{Descriptions, Marker, Steps};
use clforge_ir::pass::{print_times, timed};
use clforge_ir::{Function, Module, Op, Target, Value, run};
use clforge_opt::check::inline_checked;
use clforge_opt::*;
use clforge_vectorize::analysis::{Waiting, has_unordered_read};
use clforge_vectorize::components::pack_components;
use clforge_vectorize::plan::{Choice, Chooser, report};
use clforge_vectorize::regions::{
    Grouping, add_pauses, always_agree, grouping, groups_as_items, known_formats, lock_step, recover_global_ids,
    sink_barriers, specialize,
};
use clforge_vectorize::widen::{entry_function, pool_atomics, poolable, widen_callee};

pub struct Lowered {
    pub text: String,
    pub layout: Layout,
    pub report: String,
    pub llc_flags: Vec<&'static str>,
}

/// The steps of polynomials from which a kernel counts as mostly that: about one math function's.
const POLYNOMIAL_STEPS: usize = 8;
/// How many levels of a nest of loops may be unrolled.
const UNROLLED_LEVELS: usize = 4;
/// The size past which nothing moves in finished code. All that could would be live at once, and `llc` would take long.
const LONG_FUNCTION: usize = 8_000;

/// The instructions from which a loop counts as very long: some tens of microseconds for each work-item.
const LONG_LOOP: u64 = 100_000;

/// What a program that was compiled with `-g` adds to a kernel's code.
#[derive(Clone, Copy)]
pub enum ForTools<'t> {
    Nothing,
    /// Where each of the module's files is.
    Lines(&'t [PathBuf]),
    /// For [`Plan::Stepped`]: the module as it was read for a debugger, and what its markers refer to.
    Steps(&'t Module, &'t Descriptions),
}

/// Fails, with a message for the build log, if the kernel is past a limit.
pub fn lower(module: &Module, kernel: &str, variant: &Variant, isa: Isa, tools: ForTools) -> Result<Lowered, String> {
    let Variant { plan, facts } = variant;
    let refuse = |why: String| format!("error: no code for kernel `{kernel}`: {why}");
    let signature = signature_of(module, kernel).ok_or_else(|| refuse("the program has no such kernel".into()))?;
    let target = &Target { sub_group_size: signature.sub_group_size(), ..*isa.target() };

    // All that decides a result, or whether the kernel ends, is settled before the launch's facts go in.
    let Gathered { mut f, callees: mut functions, checks } =
        gather(module, signature, facts, target).map_err(refuse)?;
    let waiting = run!(add_pauses(&mut f, &mut functions));
    let in_lock_step = needs_lock_step(&f, signature, waiting);

    // With its variables in memory, code hides whether it waits. So a debugger's code takes over no sooner.
    let steps;
    let debug = match tools {
        ForTools::Nothing => DebugInfo::None,
        ForTools::Lines(files) => DebugInfo::Lines { kernel, files },
        ForTools::Steps(described, descriptions) => {
            (f, steps) = gather_steps(described, kernel, target).map_err(refuse)?;
            functions.clear();
            DebugInfo::Steps(descriptions, &steps)
        }
    };

    if in_lock_step {
        functions.iter_mut().chain([&mut f]).for_each(|f| run!(lock_step(f)));
    }

    run!(specialize(&mut f, signature, facts));
    optimize(&mut f, *plan, facts);
    if waiting == Waiting::Never && !matches!(plan, Plan::Quick | Plan::Stepped) && has_many_groups_of_one(facts) {
        run!(privatize_locals(&mut f));
        run!(groups_as_items(&mut f, facts));
    }
    functions.iter_mut().for_each(|callee| optimize(callee, *plan, &Facts::default()));

    if waiting == Waiting::Never && !facts.checked && matches!(plan, Plan::Best | Plan::Interim | Plan::Tile(_)) {
        run!(sink_barriers(&mut f));
    }

    let grouping = if waiting == Waiting::Never { grouping(&f, signature) } else { Grouping::AsEnqueued };
    let choice = Chooser { kernel: &f, facts, grouping, waiting, target, costs: isa.costs() }.choose(*plan);
    let mut entry = timed("widen", || entry_function(&choice, signature, &functions, target));
    if choice.whole_group.is_some() {
        to_registers(&mut entry);
    }
    let pooled = if facts.disjoint && *plan != Plan::Quick { poolable(&f) } else { Vec::new() };
    pool_atomics(&mut entry, &pooled);

    let widened = functions.iter().map(|callee| widen_callee(callee, &functions, choice.tile.lanes, target));
    let mut functions: Vec<Function> = widened.chain([entry]).collect();
    let mut report = report(module, kernel, &choice);
    if choice.tile.lanes == 1 && !matches!(plan, Plan::Quick | Plan::Stepped) && pack(&mut functions, target) {
        report += "  the components of vector types run side by side\n";
    }
    functions.iter_mut().for_each(|function| finish(function, isa));
    let lowered = Lowered {
        text: timed("print", || print(&functions, isa, debug)),
        layout: layout(&f, &choice, checks, waiting, !pooled.is_empty()),
        report,
        llc_flags: extra_llc_flags(&functions, order(&f, &choice), target),
    };
    print_times(kernel);
    Ok(lowered)
}

fn signature_of<'m>(module: &'m Module, kernel: &str) -> Option<&'m KernelSignature> {
    module.kernels.iter().map(|definition| &definition.signature).find(|signature| signature.name == kernel)
}

/// SPIR-V mostly comes from SYCL libraries. They are tested only on devices with lock-step, and some lack a barrier.
fn needs_lock_step(kernel: &Function, signature: &KernelSignature, waiting: Waiting) -> bool {
    // In lock-step, a work-item that waits for a neighbour would never end.
    let is_tolerated = signature.is_from_spirv && waiting <= Waiting::OnOtherGroups;
    signature.device == DeviceKind::Gpu || (is_tolerated && has_unordered_read(kernel))
}

/// Whether each work-item is a group, and there may be enough of them to fill vectors on every core.
fn has_many_groups_of_one(facts: &Facts) -> bool {
    const MANY: u64 = 64;
    let is_many = facts.global_size.is_none_or(|size| size.into_iter().fold(1, u64::saturating_mul) > MANY);
    facts.local_size == Some([1; 3]) && !facts.checked && is_many
}

/// A kernel as its source has it, in SSA form, with its calls inlined.
struct Gathered {
    f: Function,
    /// The functions that it still calls.
    callees: Vec<Function>,
    checks: Checks,
}

fn gather(module: &Module, signature: &KernelSignature, facts: &Facts, target: &Target) -> Result<Gathered, String> {
    let mut f = module.functions.get(signature.name.as_str()).ok_or("it has no body")?.empty_copy();
    let arguments = known_formats(&mut f, signature, facts);
    let (mut callees, checks) = if facts.checked {
        let barriers_agree = |f: &Function| always_agree(f, facts);
        (Vec::new(), inline_checked(module, &mut f, &arguments, signature, facts, target, barriers_agree)?)
    } else {
        (timed("inline", || inline(module, &mut f, &arguments, target, None))?, Checks::default())
    };
    read_in_place(&mut f, Originals::ConstantsAndArguments);
    callees.iter_mut().chain([&mut f]).for_each(to_ssa);
    Ok(Gathered { f, callees, checks })
}

/// A kernel as one function that keeps every variable in memory, and the places where a debugger can stop in it.
fn gather_steps(module: &Module, kernel: &str, target: &Target) -> Result<(Function, Steps), String> {
    let is_described = |f: &&Function| f.insts().any(|inst| Marker::of(f, inst).is_some());
    let mut f = module.functions.get(kernel).filter(is_described).ok_or("it has no debug information")?.empty_copy();
    let arguments = f.params().to_vec();
    let callees = inline(module, &mut f, &arguments, target, Some(&mut |_| {}))?;
    assert!(callees.is_empty(), "given a hook, it inlines every call");
    let steps = run!(number_steps(&mut f));
    to_ssa(&mut f);
    Ok((f, steps))
}

fn to_ssa(f: &mut Function) {
    variables_to_values(f);
    split_arrays(f, Indices::Constant);
}

fn variables_to_values(f: &mut Function) {
    run!(mem2reg(f));
    run!(make_reducible(f));
    run!(simplify(f));
}

fn split_arrays(f: &mut Function, indices: Indices) {
    while run!(sroa(f, indices)) {
        run!(simplify(f));
    }
}

/// Everything that is done to one work-item's code before a tile is chosen.
fn optimize(f: &mut Function, plan: Plan, facts: &Facts) {
    run!(sink_canonical(f));
    run!(recover_global_ids(f, facts));
    let budget = match plan {
        Plan::Quick | Plan::Stepped => return run!(expand_copies(f)),
        Plan::Plain => UnrollBudget { usual: 100, over_private_array: 600, across_barriers: 0 },
        Plan::Best | Plan::Interim | Plan::Tile(_) => {
            UnrollBudget { usual: 400, over_private_array: 2_000, across_barriers: 0 }
        }
    };
    run!(simplify(f));
    split_arrays(f, Indices::Constant);
    for _ in 0..UNROLLED_LEVELS {
        if !run!(unroll(f, budget)) {
            break;
        }
        run!(simplify(f));
        split_arrays(f, Indices::Constant);
    }
    split_arrays(f, Indices::Any);
    run!(expand_copies(f));
    if !facts.checked {
        run!(split_records(f));
    }
    run!(join_stores(f));
    run!(simplify(f));
    let is_lone = facts.local_size == Some([1; 3]) && !facts.checked;
    if is_lone && run!(lone_work_item(f)) {
        run!(simplify(f));
    }
    if f.contains(|op| *op == Op::Barrier) {
        run!(split_inductions(f));
        run!(simplify(f));
    }
    run!(rotate_loops(f));
    run!(sink_canonical(f));
    run!(simplify(f));
    run!(licm_pure(f));
    run!(fuse_atomics(f));
    tidy_memory(f, facts);
    // Its own stores to local memory have now reached its loads.
    if is_lone && run!(lone_work_item(f)) {
        run!(simplify(f));
    }
}

/// Moves local memory into registers, now that the places of a whole work-group's accesses are constants.
fn to_registers(entry: &mut Function) {
    variables_to_values(entry);
    run!(promote_objects(entry));
    run!(simplify(entry));
    run!(sink_canonical(entry));
}

/// Gives the lanes of a lone work-item to its vector types. Returns whether any function has gained.
fn pack(functions: &mut [Function], target: &Target) -> bool {
    let pack_one = |f: &mut Function| {
        variables_to_values(f);
        timed("pack_components", || pack_components(f, target)).map(|packed| *f = packed)
    };
    functions.iter_mut().filter_map(pack_one).count() > 0
}

/// Readies widened code for printing.
fn finish(f: &mut Function, isa: Isa) {
    run!(mem2reg(f));
    run!(make_reducible(f));
    run!(legalize(f, isa));
    run!(simplify(f));
    run!(hide_constants(f));
    if f.size() <= LONG_FUNCTION {
        run!(licm_pure(f));
        run!(number_values(f));
    }
    run!(order_sums(f, isa.target()));
}

fn layout(kernel: &Function, choice: &Choice, checks: Checks, waiting: Waiting, pools_atomics: bool) -> Layout {
    let arrangement = &choice.arrangement;
    Layout {
        tile: choice.tile,
        ungrouped: arrangement.grouping == Grouping::Free,
        local_bytes: arrangement.scratch.local_bytes,
        private_bytes: arrangement.scratch.private_bytes,
        scratch_alignment: arrangement.scratch.alignment,
        has_barriers: arrangement.slots.has_barriers(),
        checks,
        has_loops: !kernel.loops().all.is_empty() || kernel.contains(|op| matches!(op, Op::Call(_))),
        has_long_loop: kernel.loops().all.iter().any(|body| likely_work(kernel, body) >= LONG_LOOP),
        scalar_has_vector_loops: choice.scalar_has_vector_loops,
        may_wait: waiting != Waiting::Never,
        pools_atomics,
        candidates: choice.candidates(),
        size: kernel.size() as u64,
    }
}

fn order(kernel: &Function, choice: &Choice) -> Order {
    let is_step = |&inst: &Value| kernel[inst].op == Op::MulAdd && kernel.constant(kernel[inst].args[2]).is_some();
    let is_interleaved = choice.tile.parts() > 1 && kernel.insts().filter(is_step).count() >= POLYNOMIAL_STEPS;
    if is_interleaved { Order::Interleaved } else { Order::Free }
}

/// Fails, with a line for the build log about each, if kernels are sure to be past the limit on their size.
pub fn check_sizes(module: &Module) -> Result<(), String> {
    let kernels = module.kernels.iter().filter_map(|kernel| module.functions.get(kernel.signature.name.as_str()));
    let refusal = |kernel: &Function| {
        let why = check_inlined_size(module, kernel).err()?;
        Some(format!("error: no code for kernel `{}`: {why}\n", kernel.name))
    };
    let log: String = kernels.filter_map(refusal).collect();
    if log.is_empty() { Ok(()) } else { Err(log) }
}

/// A kernel and the functions that it still calls, once what is constant in every launch has been folded.
pub fn folded(module: &Module, kernel: &str) -> Option<Vec<Function>> {
    let signature = signature_of(module, kernel)?;
    let target = Target { sub_group_size: signature.sub_group_size(), ..Target::BASELINE };
    let Gathered { f, mut callees, .. } = gather(module, signature, &Facts::default(), &target).ok()?;
    let (mut pending, mut functions) = (vec![f], Vec::new());
    while let Some(mut f) = pending.pop() {
        optimize(&mut f, Plan::Plain, &Facts::default());
        pending.extend(callees.extract_if(.., |callee| f.contains(|op| *op == Op::Call(callee.name.clone()))));
        functions.push(f);
    }
    Some(functions)
}
