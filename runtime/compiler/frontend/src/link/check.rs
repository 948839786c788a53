//! Finds what keeps a module from being an executable: undefined names, calls that do not fit, recursion, and what the
//! reader could not translate.
//!
//! Only code that a kernel can run counts. In `use_plugin() ? plugin() : 0`, `plugin` may stay undefined if `use_plugin`
//! returns a constant `false`. So each suspect instruction becomes a numbered marker, the kernels that hold markers are
//! optimised, and the markers that survive are the errors. A program without suspects costs one walk.

use clforge_ir::{Block, Builder, Function, GlobalId, Location, Map, Module, Op, Set, Type, Value};

use super::calls::{live_values, reached};
use crate::fault::{self, diagnostic, source_name};

/// The start of a marker's name. Its number follows.
const MARKER: &str = "suspect ";
/// The name of what stands for a result of a call that was taken out.
const UNKNOWN: &str = "unknown";

/// Fails with a line for the build log about each fault. A message is given once.
///
/// `fold` gives a kernel's code with its calls inlined and its constants folded, or `None` if it cannot. Afterwards the
/// kernels reach nothing that is undefined.
pub fn check(
    module: &mut Module,
    is_builtin: fn(&str) -> bool,
    fold: impl Fn(&Module, &str) -> Option<Vec<Function>>,
) -> Result<(), String> {
    let suspects = Search::new(module, is_builtin).run();
    if suspects.is_empty() {
        return Ok(());
    }
    let markers = mark(module, &suspects);
    let mut guilty = vec![false; suspects.len()];
    for kernel in module.kernels.iter().map(|kernel| &*kernel.signature.name) {
        let held: Vec<usize> = reached(module, kernel).into_iter().flat_map(markers_in).collect();
        if held.iter().any(|&number| !guilty[number]) {
            let left = fold(module, kernel).map_or(held, |code| code.iter().flat_map(markers_in).collect());
            left.into_iter().for_each(|number| guilty[number] = true);
        }
    }
    let mut reported = Set::default();
    let errors = suspects.iter().zip(guilty).filter(|(suspect, guilty)| *guilty && reported.insert(&suspect.message));
    let log: String =
        errors.map(|(suspect, _)| diagnostic(&module.files, suspect.location, &suspect.message)).collect();
    if !log.is_empty() {
        return Err(log);
    }
    for (suspect, marker) in suspects.iter().zip(markers) {
        replace_by_trap(function_of(module, suspect), suspect, marker);
    }
    Ok(())
}

/// A place that is an error if it can run.
struct Suspect {
    function: String,
    block: Block,
    /// `None` for the block's terminator.
    inst: Option<Value>,
    /// Whether the instruction is a call that must go.
    is_call: bool,
    location: Location,
    message: String,
}

fn function_of<'m>(module: &'m mut Module, suspect: &Suspect) -> &'m mut Function {
    module.functions.get_mut(&*suspect.function).expect("suspects are found in the module's functions")
}

/// Puts a marker in the block of each suspect, and takes out the calls that cannot be made. Yields the markers.
fn mark(module: &mut Module, suspects: &[Suspect]) -> Vec<Value> {
    let mut calls: Map<&str, Set<Value>> = Map::default();
    let place = |(number, suspect): (usize, &Suspect)| {
        let marker = Op::Support { name: format!("{MARKER}{number}").into(), pure: false };
        Builder::new(function_of(module, suspect), suspect.block).push(marker, Type::VOID, &[])
    };
    let markers = suspects.iter().enumerate().map(place).collect();
    for suspect in suspects.iter().filter(|suspect| suspect.is_call) {
        calls.entry(&suspect.function).or_default().extend(suspect.inst);
    }
    for (name, gone) in calls {
        let f = module.functions.get_mut(name).expect("suspects are found in the module's functions");
        let is_result = |&inst: &Value| matches!(f[inst].op, Op::Result(_)) && gone.contains(&f[inst].args[0]);
        let results: Vec<Value> = f.insts().filter(is_result).collect();
        // A result is unknown: as a constant it could decide a branch, and hide the faults behind it.
        for result in results {
            f[result].op = Op::Support { name: UNKNOWN.into(), pure: false };
            f[result].args.clear();
        }
        for block in f.block_ids() {
            f[block].insts.retain(|inst| !gone.contains(inst));
        }
    }
    markers
}

fn markers_in(f: &Function) -> Vec<usize> {
    let number = |value: Value| match &f[value].op {
        Op::Support { name, .. } => name.strip_prefix(MARKER)?.parse().ok(),
        _ => None,
    };
    live_values(f).into_iter().filter_map(number).collect()
}

/// The block never runs, but a version of the kernel that is optimised less may still hold it.
fn replace_by_trap(f: &mut Function, suspect: &Suspect, marker: Value) {
    let is_unknown = |&inst: &Value| matches!(&f[inst].op, Op::Support { name, .. } if &**name == UNKNOWN);
    let unknown: Vec<Value> = f[suspect.block].insts.iter().copied().filter(is_unknown).collect();
    f[suspect.block].insts.retain(|inst| *inst != marker && !unknown.contains(inst));
    let mut b = Builder::new(f, suspect.block);
    let zeros = unknown.into_iter().map(|value| (value, b.bits(b.ty(value), 0))).collect();
    fault::trap(&mut b, &suspect.message);
    f.replace_uses(&zeros);
}

/// A depth-first walk from the kernels.
struct Search<'m> {
    module: &'m Module,
    is_builtin: fn(&str) -> bool,
    /// Whether each name that the module does not define is a built-in.
    builtins: Map<&'m str, bool>,
    /// For each variable that cannot be used, the undefined one that it is or leads to.
    undefined: Map<GlobalId, GlobalId>,
    suspects: Vec<Suspect>,
}

/// A call to a function of the module: its block, the instruction, and the callee.
type Call<'m> = (Block, Value, &'m Function);

impl<'m> Search<'m> {
    fn new(module: &'m Module, is_builtin: fn(&str) -> bool) -> Self {
        Self { module, is_builtin, builtins: Map::default(), undefined: undefined(module), suspects: Vec::new() }
    }

    fn run(mut self) -> Vec<Suspect> {
        // Whether each function met so far is on the path.
        let mut on_path: Map<&str, bool> = Map::default();
        let module = self.module;
        for root in module.kernels.iter().filter_map(|kernel| module.functions.get(&*kernel.signature.name)) {
            if on_path.contains_key(&*root.name) {
                continue;
            }
            on_path.insert(&root.name, true);
            let mut path = vec![(root, self.examine(root).into_iter())];
            while let Some((caller, calls)) = path.last_mut() {
                let Some((block, call, callee)) = calls.next() else {
                    on_path.insert(&caller.name, false);
                    path.pop();
                    continue;
                };
                match on_path.get(&*callee.name) {
                    Some(true) => {
                        let name = source_name(&callee.name);
                        let message = format!("`{name}` is recursive, and OpenCL C does not allow recursion");
                        self.suspect(caller, block, Some(call), true, message);
                    }
                    Some(false) => {}
                    None => {
                        on_path.insert(&callee.name, true);
                        path.push((callee, self.examine(callee).into_iter()));
                    }
                }
            }
        }
        self.suspects
    }

    fn suspect(&mut self, f: &Function, block: Block, inst: Option<Value>, is_call: bool, message: String) {
        let location = inst.map(|inst| f[inst].location).unwrap_or_default();
        self.suspects.push(Suspect { function: f.name.to_string(), block, inst, is_call, location, message });
    }

    /// Notes the function's own suspects, and yields its other calls.
    fn examine(&mut self, f: &'m Function) -> Vec<Call<'m>> {
        let mut calls = Vec::new();
        for block in f.block_ids() {
            let insts = &f[block].insts;
            for (n, &inst) in insts.iter().enumerate() {
                self.examine_uses(f, block, Some(inst), f[inst].args.iter().copied());
                let Op::Call(name) = &f[inst].op else { continue };
                // The reader puts a call's results right after it.
                let results = insts[n + 1..].iter().take_while(|&&next| matches!(f[next].op, Op::Result(_)));
                match self.callee(f, inst, name, results.map(|&result| f[result].ty).collect()) {
                    Ok(callee) => calls.extend(callee.map(|callee| (block, inst, callee))),
                    Err(message) => self.suspect(f, block, Some(inst), true, message),
                }
            }
            self.examine_uses(f, block, None, f[block].terminator.uses());
        }
        calls
    }

    fn examine_uses(&mut self, f: &Function, block: Block, inst: Option<Value>, uses: impl Iterator<Item = Value>) {
        for used in uses {
            if let Op::Global(id) = f[used].op
                && let Some(&missing) = self.undefined.get(&id)
            {
                let name = &self.module.global(missing).name;
                let message = fault::message(name).map_or_else(|| format!("undefined variable `{name}`"), Into::into);
                self.suspect(f, block, inst, false, message);
            }
        }
    }

    /// The function that a call goes to, `None` for a built-in, or why the call cannot be made.
    fn callee(
        &mut self,
        f: &Function,
        call: Value,
        name: &'m str,
        results: Vec<Type>,
    ) -> Result<Option<&'m Function>, String> {
        if let Some(message) = fault::message(name) {
            return Err(message.into());
        }
        let Some(callee) = self.module.functions.get(name) else {
            let is_builtin = *self.builtins.entry(name).or_insert_with(|| (self.is_builtin)(name));
            return if is_builtin { Ok(None) } else { Err(format!("undefined function `{}`", source_name(name))) };
        };
        let arguments = f[call].args.iter().map(|&arg| f[arg].ty);
        if arguments.eq(callee.params().iter().map(|&param| callee[param].ty)) && callee.returns.starts_with(&results) {
            Ok(Some(callee))
        } else {
            Err(format!("the call to `{}` does not match its definition", source_name(name)))
        }
    }
}

/// For each variable that is undefined, or whose value points to one that is, the undefined one.
fn undefined(module: &Module) -> Map<GlobalId, GlobalId> {
    let mut pointers_to: Map<GlobalId, Vec<GlobalId>> = Map::default();
    let mut pending = Vec::new();
    for (global, id) in module.globals.iter().zip((0..).map(GlobalId)) {
        global.relocations.iter().for_each(|relocation| pointers_to.entry(relocation.target).or_default().push(id));
        pending.extend(global.external.then_some((id, id)));
    }
    let mut undefined = Map::default();
    while let Some((id, missing)) = pending.pop() {
        undefined.entry(id).or_insert(missing);
        pending.extend(pointers_to.remove(&id).into_iter().flatten().map(|pointer| (pointer, missing)));
    }
    undefined
}
