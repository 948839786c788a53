//! Gathers a kernel, the functions that it calls and the built-ins that they use into one function.
//!
//! Where that would pass a budget, large functions with several callers stay apart and are widened by themselves.
//! Whatever such a function needs of its work-item (ids, private and local memory) becomes extra parameters.
//!
//! Each float that the program computes is made [canonical](clforge_ir::Unary::Canonical) here, before any fact of a
//! launch can fold its operation away.

use std::cell::LazyCell;
use std::sync::Arc;

use clforge_abi::support;
use clforge_builtins as builtins;
use clforge_ir::{
    Block, Builder, Function, GlobalId, Map, Module, Op, Rewriter, Set, Space, Target, Type, Value, rewrite,
};

use crate::memory::{Indices, sroa};
use crate::ssa::{mem2reg, remove_dead};

/// Instructions up to which everything is inlined.
const BUDGET: usize = 30_000;
/// The size from which a built-in counts as large, and the instructions up to which all such are inlined.
const LARGE_BUILTIN: usize = 24;
const BUILTIN_BUDGET: usize = 6_000;
/// Instructions past which a kernel is refused.
pub const LIMIT: usize = 1_000_000;
/// The copies of a function that get private objects of their own. Later ones share.
const OWN_MEMORY: usize = 16;
/// The deepest nest of calls.
const DEPTH: usize = 2_000;

/// Fills `kernel`, an empty function, with the code of the module's function of its name. `args` stand for the
/// parameters. Returns the functions that it still calls.
///
/// Given `instrument`, it inlines everything, and calls that while the module's variables still have their names.
pub fn inline(
    module: &Module,
    kernel: &mut Function,
    args: &[Value],
    target: &Target,
    instrument: Option<&mut dyn FnMut(&mut Function)>,
) -> Result<Vec<Function>, String> {
    let name = kernel.name.clone();
    let source = module.functions.get(&name).ok_or("it has no body")?;
    let mut inliner = Inliner {
        module,
        target,
        apart: if instrument.is_some() { Set::default() } else { choose_apart(module, source).0 },
        offsets: module.block_layout().0,
        called: Map::default(),
        finished: Vec::new(),
        objects: Map::default(),
        copies: Map::default(),
        builtin_room: if instrument.is_some() { usize::MAX } else { BUILTIN_BUDGET },
        depth: 0,
        failure: None,
    };
    inliner.copy(&mut Builder::new(kernel, Block::ENTRY), source, args, None);
    if let Some(instrument) = instrument.filter(|_| inliner.failure.is_none()) {
        instrument(kernel);
    }
    *kernel = inliner.place_globals(kernel);
    inliner.failure.map_or(Ok(inliner.finished), Err)
}

fn callees<'m>(module: &'m Module, f: &'m Function) -> impl Iterator<Item = (&'m Arc<str>, Option<&'m Function>)> {
    f.insts().filter_map(|inst| match &f[inst].op {
        Op::Call(name) => Some((name, module.functions.get(name))),
        _ => None,
    })
}

/// The functions that `kernel` reaches, each after all that it calls.
pub(super) fn bottom_up<'m>(module: &'m Module, kernel: &'m Function) -> Vec<&'m Function> {
    let (mut order, mut seen) = (Vec::new(), Set::default());
    let mut stack = vec![(kernel, callees(module, kernel))];
    while let Some((function, calls)) = stack.last_mut() {
        match calls.next() {
            Some((name, Some(callee))) if seen.insert(name) => stack.push((callee, callees(module, callee))),
            Some(_) => {}
            None => {
                order.push(*function);
                stack.pop();
            }
        }
    }
    order
}

/// Refuses a kernel that is sure to pass `LIMIT`, without building it.
pub fn check_inlined_size(module: &Module, kernel: &Function) -> Result<(), String> {
    if choose_apart(module, kernel).1 > LIMIT { Err(too_large()) } else { Ok(()) }
}

fn too_large() -> String {
    format!("it has more than {LIMIT} instructions once its calls are inlined")
}

/// The functions to keep apart, and the instructions that all then add up to.
fn choose_apart(module: &Module, kernel: &Function) -> (Set<Arc<str>>, usize) {
    let order = bottom_up(module, kernel);
    let mut callers: Map<&Arc<str>, usize> = Map::default();
    order
        .iter()
        .flat_map(|function| callees(module, function))
        .for_each(|(name, _)| *callers.entry(name).or_default() += 1);
    let synchronising = LazyCell::new(|| {
        let builtin = |name: &&Arc<str>| !module.functions.contains_key(*name) && builtins::synchronises(name);
        let mut names: Set<&Arc<str>> = callers.keys().copied().filter(builtin).collect();
        for function in &order {
            // A function that is kept apart could not end its work-item.
            let traps = function.contains(|op| matches!(op, Op::Support { name, .. } if support::ends_work_item(name)));
            if traps || callees(module, function).any(|(name, _)| names.contains(name)) {
                names.insert(&function.name);
            }
        }
        names
    });
    let mut total = 0usize;
    let mut apart = Set::default();
    for threshold in [usize::MAX, 4_000, 1_000, 250, 60] {
        apart.clear();
        total = 0;
        let mut sizes = Map::default();
        for &function in &order {
            let inlined = callees(module, function).filter_map(|(name, _)| sizes.get(name));
            let size = inlined.fold(function.size(), |size, &callee| size.saturating_add(callee));
            let name = &function.name;
            if size > threshold && callers.get(name) > Some(&1) && !synchronising.contains(name) {
                apart.insert(name.clone());
            } else {
                sizes.insert(name, size);
            }
            if apart.contains(name) || *name == kernel.name {
                total = total.saturating_add(size);
            }
        }
        if total <= BUDGET {
            break;
        }
    }
    (apart, total)
}

fn call(b: &mut Builder<'_>, name: Arc<str>, args: &[Value], returns: &[Type]) -> Vec<Value> {
    let call = b.push(Op::Call(name), Type::VOID, args);
    (0..).zip(returns).map(|(n, &ty)| b.push(Op::Result(n), ty, &[call])).collect()
}

/// Something that a function kept apart takes from its caller. No function is active twice, so one object serves.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Borrowed {
    op: Op,
    ty: Type,
    /// Tells allocas apart.
    owner: Option<(Arc<str>, Value)>,
}

struct Inliner<'m> {
    module: &'m Module,
    target: &'m Target,
    apart: Set<Arc<str>>,
    offsets: Vec<Option<u64>>,
    /// The name and extra parameters of each function that has been built apart.
    called: Map<Arc<str>, (Arc<str>, Vec<Borrowed>)>,
    finished: Vec<Function>,
    /// The allocas that the function being built passes on, or shares among its calls.
    objects: Map<Borrowed, Value>,
    /// How often each function has been inlined.
    copies: Map<Arc<str>, usize>,
    /// What is left of [`BUILTIN_BUDGET`].
    builtin_room: usize,
    depth: usize,
    failure: Option<String>,
}

impl Inliner<'_> {
    fn copy(&mut self, b: &mut Builder<'_>, source: &Function, args: &[Value], exit: Option<Block>) {
        let mut results: Map<Value, Vec<Value>> = Map::default();
        let copies = self.copies.entry(source.name.clone()).or_default();
        let is_late = std::mem::replace(copies, *copies + 1) >= OWN_MEMORY;
        Rewriter::new(source).copy_body(b, args, exit, &mut |copier, b, value| match &source[value].op {
            Op::Call(name) => {
                let args = copier.args(b, value);
                results.insert(value, self.call(b, name, &args));
                Some(b.undefined(Type::VOID))
            }
            // Separate objects are easier to split into registers, but hundreds, or large ones, would fill memory.
            op @ &Op::Alloca { size, space: Space::Private, .. } if is_late || size > 1024 => {
                let what = Borrowed { op: op.clone(), ty: Type::PTR, owner: Some((source.name.clone(), value)) };
                Some(*self.objects.entry(what).or_insert_with(|| copier.value(b, value)))
            }
            op if op.is_float_arithmetic() => {
                let args: Vec<Value> = copier.args(b, value).iter().map(|&arg| b.f.before_canonical(arg)).collect();
                let result = b.push(op.clone(), source[value].ty, &args);
                Some(b.unary(clforge_ir::Unary::Canonical, result))
            }
            Op::Result(n) => {
                let returned = results.get(&source[value].args[0]).and_then(|values| values.get(*n as usize)).copied();
                Some(returned.unwrap_or_else(|| b.undefined(source[value].ty)))
            }
            _ => None,
        });
    }

    fn call(&mut self, b: &mut Builder<'_>, name: &Arc<str>, args: &[Value]) -> Vec<Value> {
        if b.f.value_count() > LIMIT {
            self.failure = Some(too_large());
        } else if self.depth > DEPTH {
            self.failure = Some(format!("its calls nest more than {DEPTH} deep"));
        }
        if self.failure.is_some() {
            return Vec::new();
        }
        let Some(callee) = self.module.functions.get(name) else {
            return self.call_builtin(b, name, args);
        };
        self.depth += 1;
        let results = if self.apart.contains(name) {
            self.call_apart(b, callee, args)
        } else {
            let exit = b.f.add_block();
            let results = callee.returns.iter().map(|&ty| b.f.add_param(exit, ty)).collect();
            self.copy(b, callee, args, Some(exit));
            b.switch_to(exit);
            results
        };
        self.depth -= 1;
        results
    }

    /// One that has a constant argument is always inlined, as that may choose much shorter code.
    fn call_builtin(&mut self, b: &mut Builder<'_>, name: &Arc<str>, args: &[Value]) -> Vec<Value> {
        let is_general = args.iter().all(|&arg| b.ty(arg).is_float() && b.f.constant(arg).is_none());
        if self.builtin_room == 0
            && is_general
            && let Some(own_name) = self.builtin_apart(name)
        {
            let returns = &self.finished.iter().find(|f| f.name == own_name).expect("it was built").returns;
            return call(b, own_name, args, returns);
        }
        let before = b.f.value_count();
        let results = builtins::emit(b, self.target, name, args);
        let size = b.f.value_count() - before;
        if is_general && size >= LARGE_BUILTIN {
            self.builtin_room = self.builtin_room.saturating_sub(size);
        }
        results.unwrap_or_else(|| {
            self.failure = Some(format!("it calls {}, which is not defined", clforge_ir::mangling::demangled(name)));
            Vec::new()
        })
    }

    /// The name of a built-in as a function of its own, if it is large and needs nothing but its arguments.
    fn builtin_apart(&mut self, name: &Arc<str>) -> Option<Arc<str>> {
        if !self.called.contains_key(name) {
            let stands_alone = |f: &Function| {
                f.values().all(|inst| inst.op.is_pure() || matches!(inst.op, Op::Param | Op::Const(_) | Op::Undefined))
            };
            let f =
                builtins::instantiate(name, self.target).filter(|f| f.size() >= LARGE_BUILTIN && stands_alone(f))?;
            self.finish(name, f, Vec::new());
        }
        Some(self.called[name].0.clone())
    }

    fn finish(&mut self, name: &Arc<str>, mut f: Function, borrowed: Vec<Borrowed>) {
        // The user's name must not meet a symbol of ours.
        f.name = format!("function{}", self.finished.len()).into();
        self.called.insert(name.clone(), (f.name.clone(), borrowed));
        self.finished.push(f);
    }

    fn call_apart(&mut self, b: &mut Builder<'_>, callee: &Function, args: &[Value]) -> Vec<Value> {
        if !self.called.contains_key(&callee.name) {
            self.build_apart(callee);
        }
        let (name, borrowed) = self.called[&callee.name].clone();
        let mut args = args.to_vec();
        args.extend(borrowed.into_iter().map(|what| {
            *self.objects.entry(what).or_insert_with_key(|what| b.f.create(what.op.clone(), what.ty, &[]))
        }));
        call(b, name, &args, &callee.returns)
    }

    fn build_apart(&mut self, callee: &Function) {
        let mut f = callee.empty_copy();
        let params = f.params().to_vec();
        let outer = std::mem::take(&mut self.objects);
        self.copy(&mut Builder::new(&mut f, Block::ENTRY), callee, &params, None);
        let passed_on: Map<Value, Borrowed> =
            std::mem::replace(&mut self.objects, outer).into_iter().map(|(what, value)| (value, what)).collect();
        sroa(&mut f, Indices::Any);
        mem2reg(&mut f);
        remove_dead(&mut f);

        let (mut borrowed, mut replacements) = (Vec::new(), Map::default());
        for value in f.uses().map(|(_, value)| value).collect::<Vec<_>>() {
            let (op, ty) = (f[value].op.clone(), f[value].ty);
            if matches!(op, Op::Id(_) | Op::State | Op::Global(_) | Op::Alloca { .. })
                && !replacements.contains_key(&value)
            {
                let owner = matches!(op, Op::Alloca { .. }).then(|| (callee.name.clone(), value));
                borrowed.push(passed_on.get(&value).cloned().unwrap_or(Borrowed { op, ty, owner }));
                replacements.insert(value, f.add_param(Block::ENTRY, ty));
            }
        }
        f.replace_uses(&replacements);
        self.finish(&callee.name, f, borrowed);
    }

    /// Gives each of the module's variables its storage.
    fn place_globals(&self, f: &Function) -> Function {
        rewrite(f, |_, b, value| {
            let Op::Global(id @ GlobalId(n)) = f[value].op else { return None };
            let global = self.module.global(id);
            Some(match self.offsets[n as usize] {
                _ if global.space == Space::Local => b.alloca(Space::Local, global.size, global.align),
                Some(offset) => {
                    let block = b.push(Op::Variables, Type::PTR, &[]);
                    b.offset(block, offset as i64)
                }
                None => {
                    let mut bytes = global.initial.to_vec();
                    bytes.resize(global.size as usize, 0);
                    b.push(Op::Data(bytes.into()), Type::PTR, &[])
                }
            })
        })
    }
}
