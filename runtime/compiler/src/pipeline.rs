//! Turns one kernel into LLVM's text for a function that runs work-groups. [`lower`] shows the whole pipeline.

use clforge_abi::check::Checks;
use clforge_abi::signature::KernelSignature;
use clforge_abi::{Facts, Layout, Plan, Variant};
use clforge_codegen::{Isa, Order, extra_llc_flags, legalize, print};
use clforge_ir::pass::{print_times, timed};
use clforge_ir::{Function, Module, Op, Target, Value, run};
use clforge_opt::check::inline_checked;
use clforge_opt::*;
use clforge_vectorize::analysis::{Waiting, waiting};
use clforge_vectorize::plan::{Chooser, report};
use clforge_vectorize::regions::{Grouping, always_agree, bound_ids, grouping, known_parameters, recover_global_ids};
use clforge_vectorize::widen::{entry_function, pool_atomics, poolable};

pub struct Lowered {
    pub text: String,
    pub layout: Layout,
    pub report: String,
    pub llc_flags: Vec<&'static str>,
}

/// The steps of polynomials from which a kernel counts as mostly that: about one math function's.
const POLYNOMIAL_STEPS: usize = 8;

/// Fails, with a message for the build log, if the kernel is past a limit.
pub fn lower(module: &Module, kernel: &str, variant: &Variant, isa: Isa) -> Result<Lowered, String> {
    let Variant { plan, facts, .. } = variant;
    let refuse = |why: String| format!("error: no code for kernel `{kernel}`: {why}");
    let definition = module.kernels.iter().find(|definition| definition.signature.name == kernel);
    let signature = &definition.ok_or_else(|| refuse("the program has no such kernel".into()))?.signature;
    let target = &Target { sub_group_size: signature.sub_group_size(), ..*isa.target() };

    let (mut f, mut callees, checks) = gather(module, signature, facts, target).map_err(refuse)?;
    callees.iter_mut().for_each(|callee| optimize(callee, Plan::Quick, &Facts::default()));
    optimize(&mut f, *plan, facts);
    let waiting = waiting(&f, &callees);
    let grouping = if waiting == Waiting::Never { grouping(&f, signature) } else { Grouping::AsEnqueued };
    let choice = Chooser { kernel: &f, facts, grouping, waiting, target, costs: isa.costs() }.choose(*plan);
    let mut entry = timed("widen", || entry_function(&choice, signature, &callees, target));
    if facts.disjoint && *plan != Plan::Quick {
        pool_atomics(&mut entry, &poolable(&f));
    }
    run!(mem2reg(&mut entry));
    run!(make_reducible(&mut entry));
    callees.push(entry);
    let functions: Vec<Function> = callees.iter().map(|function| finish(function, target)).collect();

    let report = report(module, kernel, &choice);
    let layout = Layout {
        tile: choice.tile,
        ungrouped: grouping == Grouping::Free,
        local_bytes: choice.arrangement.scratch.local_bytes,
        private_bytes: choice.arrangement.scratch.private_bytes,
        scratch_alignment: choice.arrangement.scratch.alignment,
        has_barriers: choice.arrangement.slots.has_barriers(),
        checks,
        has_loops: !f.loops().all.is_empty() || f.contains(|op| matches!(op, Op::Call(_))),
        may_wait: waiting != Waiting::Never,
        candidates: choice.candidates(),
        size: f.size() as u64,
    };
    let is_step = |&inst: &Value| f[inst].op == Op::MulAdd && f.constant(f[inst].args[2]).is_some();
    let interleaved = choice.tile.parts() > 1 && f.insts().filter(is_step).count() >= POLYNOMIAL_STEPS;
    let llc_flags = extra_llc_flags(&functions, if interleaved { Order::Interleaved } else { Order::Free }, target);
    let text = timed("print", || print(&functions, isa));
    print_times(kernel);
    Ok(Lowered { text, layout, report, llc_flags })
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
    let signature = &module.kernels.iter().find(|definition| definition.signature.name == kernel)?.signature;
    let target = Target { sub_group_size: signature.sub_group_size(), ..Target::BASELINE };
    let (f, mut callees, _) = gather(module, signature, &Facts::default(), &target).ok()?;
    let (mut pending, mut functions) = (vec![f], Vec::new());
    while let Some(mut f) = pending.pop() {
        optimize(&mut f, Plan::Plain, &Facts::default());
        pending.extend(callees.extract_if(.., |callee| f.contains(|op| *op == Op::Call(callee.name.clone()))));
        functions.push(f);
    }
    Some(functions)
}

/// The kernel as one function, with the facts written into it, the functions that it still calls, and what it checks.
fn gather(
    module: &Module,
    signature: &KernelSignature,
    facts: &Facts,
    target: &Target,
) -> Result<(Function, Vec<Function>, Checks), String> {
    let mut f = module.functions.get(signature.name.as_str()).ok_or("it has no body")?.empty_copy();
    let arguments = known_parameters(&mut f, signature, facts);
    let (callees, checks) = if facts.checked {
        let barriers_agree = |f: &Function| always_agree(f, facts);
        (Vec::new(), inline_checked(module, &mut f, &arguments, signature, target, barriers_agree)?)
    } else {
        (inline(module, &mut f, &arguments, target, None)?, Checks::default())
    };
    read_in_place(&mut f, Originals::ConstantsAndArguments);
    Ok((bound_ids(&f, facts), callees, checks))
}

/// Everything that is done to one work-item's code before a tile is chosen.
fn optimize(f: &mut Function, plan: Plan, facts: &Facts) {
    let split = |f: &mut Function, indices: Indices| {
        while run!(sroa(f, indices)) {
            run!(simplify(f));
        }
    };
    run!(mem2reg(f));
    run!(make_reducible(f));
    run!(simplify(f));
    split(f, Indices::Constant);
    *f = recover_global_ids(f, facts);
    if plan == Plan::Quick {
        run!(expand_copies(f));
        return run!(simplify(f));
    }

    let budget = if plan == Plan::Plain {
        UnrollBudget { usual: 100, over_private_array: 600 }
    } else {
        UnrollBudget { usual: 400, over_private_array: 2_000 }
    };
    for _ in 0..4 {
        if !run!(unroll(f, budget)) {
            break;
        }
        run!(simplify(f));
        split(f, Indices::Constant);
    }
    split(f, Indices::Any);
    run!(expand_copies(f));
    run!(join_stores(f));
    run!(simplify(f));
    if f.contains(|op| *op == Op::Barrier) {
        run!(split_inductions(f));
        run!(simplify(f));
    }
    run!(rotate_loops(f));
    run!(simplify(f));
    run!(licm_pure(f));
    run!(fuse_atomics(f));
    tidy_memory(f, facts);
}

fn finish(f: &Function, target: &Target) -> Function {
    let mut f = legalize(f, target);
    run!(simplify(&mut f));
    // In a long function, all that could move would be live at once, and registers would take long to allocate.
    if f.size() <= 8_000 {
        run!(licm_pure(&mut f));
        run!(number_values(&mut f));
    }
    f
}
