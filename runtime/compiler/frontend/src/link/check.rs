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
    let mut by_function: Map<&str, Vec<(usize, &Suspect)>> = Map::default();
    suspects.iter().enumerate().for_each(|entry| by_function.entry(&entry.1.function).or_default().push(entry));
    let mark = |(name, suspects): (_, Vec<_>)| (name, Marks::place(function_named(module, name), &suspects));
    let marks: Vec<(&str, Marks)> = by_function.into_iter().map(mark).collect();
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
    marks.into_iter().for_each(|(name, marks)| marks.remove(function_named(module, name)));
    Ok(())
}

/// A call that is an error if it can run, or a variable's address that is one if it is needed.
struct Suspect {
    function: String,
    value: Value,
    /// The block of a call.
    block: Option<Block>,
    location: Location,
    message: String,
}

fn function_named<'m>(module: &'m mut Module, name: &str) -> &'m mut Function {
    module.functions.get_mut(name).expect("suspects are found in the module's functions")
}

/// What stands in one function for its suspects.
#[derive(Default)]
struct Marks<'s> {
    /// The markers and the results of the calls that were taken out, each with what its uses get in the end.
    stand_ins: Map<Value, Option<Value>>,
    /// The blocks of those calls, and their messages.
    traps: Vec<(Block, &'s str)>,
}

impl<'s> Marks<'s> {
    /// A call's marker has an effect, so it stays while its block does. An address's is pure, and goes when unused.
    fn place(f: &mut Function, suspects: &[(usize, &'s Suspect)]) -> Self {
        let (mut marks, mut addresses, mut calls) = (Self::default(), Map::default(), Set::default());
        for &(number, &Suspect { value, block, ref message, .. }) in suspects {
            let op = Op::Support { name: format!("{MARKER}{number}").into(), pure: block.is_none() };
            if let Some(block) = block {
                f[value].op = op;
                f[value].args.clear();
                calls.insert(value);
                marks.traps.push((block, message));
                marks.stand_ins.insert(value, None);
            } else {
                let marker = f.create(op, Type::PTR, &[]);
                addresses.insert(value, marker);
                marks.stand_ins.insert(marker, Some(value));
            }
        }
        f.replace_uses(&addresses);
        f[Block::ENTRY].insts.splice(..0, addresses.into_values());
        let is_result = |&inst: &Value| matches!(f[inst].op, Op::Result(_)) && calls.contains(&f[inst].args[0]);
        // A result is unknown: as a constant it could decide a branch, and hide the faults behind it.
        for result in f.insts().filter(is_result).collect::<Vec<_>>() {
            f[result].op = Op::Support { name: "unknown".into(), pure: false };
            f[result].args.clear();
            marks.stand_ins.insert(result, Some(f.create(Op::Const(0), f[result].ty, &[])));
        }
        marks
    }

    /// No marker can run, but a version of the kernel that is optimised less may still hold a call's block.
    fn remove(self, f: &mut Function) {
        f.blocks_mut().for_each(|block| block.insts.retain(|inst| !self.stand_ins.contains_key(inst)));
        f.replace_uses(&self.stand_ins.into_iter().filter_map(|(old, new)| Some((old, new?))).collect());
        self.traps.into_iter().for_each(|(block, message)| fault::trap(&mut Builder::new(f, block), message));
    }
}

fn markers_in(f: &Function) -> Vec<usize> {
    let number = |value: Value| match &f[value].op {
        Op::Support { name, .. } => name.strip_prefix(MARKER)?.parse().ok(),
        _ => None,
    };
    live_values(f).into_iter().filter_map(number).collect()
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
                        self.suspect_call(caller, block, call, message);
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

    fn suspect_call(&mut self, f: &Function, block: Block, call: Value, message: String) {
        let (function, location) = (f.name.to_string(), f[call].location);
        self.suspects.push(Suspect { function, value: call, block: Some(block), location, message });
    }

    /// Notes the function's own suspects, and yields its other calls.
    fn examine(&mut self, f: &'m Function) -> Vec<Call<'m>> {
        self.examine_variables(f);
        let mut calls = Vec::new();
        for block in f.block_ids() {
            let insts = &f[block].insts;
            for (n, &inst) in insts.iter().enumerate() {
                let Op::Call(name) = &f[inst].op else { continue };
                // The reader puts a call's results right after it.
                let results = insts[n + 1..].iter().take_while(|&&next| matches!(f[next].op, Op::Result(_)));
                match self.callee(f, inst, name, results.map(|&result| f[result].ty).collect()) {
                    Ok(callee) => calls.extend(callee.map(|callee| (block, inst, callee))),
                    Err(message) => self.suspect_call(f, block, inst, message),
                }
            }
        }
        calls
    }

    /// A variable is reported at the first instruction that uses it, if one does.
    fn examine_variables(&mut self, f: &Function) {
        if self.undefined.is_empty() {
            return;
        }
        let in_instructions = f.insts().flat_map(|inst| f[inst].args.iter().map(move |&arg| (arg, f[inst].location)));
        let mut seen = Set::default();
        for (value, location) in in_instructions.chain(f.uses().map(|(_, value)| (value, Location::default()))) {
            if let Op::Global(id) = f[value].op
                && let Some(&missing) = self.undefined.get(&id).filter(|_| seen.insert(value))
            {
                let name = &self.module.global(missing).name;
                let message = fault::message(name).map_or_else(|| format!("undefined variable `{name}`"), Into::into);
                self.suspects.push(Suspect { function: f.name.to_string(), value, block: None, location, message });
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
