//! Finds what keeps a module from being an executable: undefined names, calls that do not fit, and recursion.

use clforge_ir::{Function, GlobalId, Location, Map, Module, Op, Set, Value};

use super::calls::live_values;
use super::{diagnostic, source_name};

/// Fails with a line for the build log about each fault. A name is reported once.
pub fn check(module: &Module, is_builtin: fn(&str) -> bool) -> Result<(), String> {
    let mut checker = Checker {
        module,
        is_builtin,
        calls: Map::default(),
        builtins: Map::default(),
        reported: Set::default(),
        log: String::new(),
    };
    module.functions.values().for_each(|function| checker.check_function(function));
    for relocation in module.globals.iter().flat_map(|global| &global.relocations) {
        checker.check_variable(relocation.target, Location::default());
    }
    checker.find_recursion();
    if checker.log.is_empty() { Ok(()) } else { Err(checker.log) }
}

struct Checker<'m> {
    module: &'m Module,
    is_builtin: fn(&str) -> bool,
    /// Each function's calls to others of the module.
    calls: Map<&'m str, Vec<(&'m str, Location)>>,
    /// Whether each name that the module does not define is a built-in.
    builtins: Map<&'m str, bool>,
    reported: Set<String>,
    log: String,
}

impl<'m> Checker<'m> {
    fn fail(&mut self, location: Location, message: String) {
        if !self.reported.contains(&message) {
            self.log += &diagnostic(&self.module.files, location, &message);
            self.reported.insert(message);
        }
    }

    fn check_variable(&mut self, id: GlobalId, location: Location) {
        let global = self.module.global(id);
        if global.external {
            self.fail(location, format!("undefined variable `{}`", global.name));
        }
    }

    fn check_function(&mut self, f: &'m Function) {
        let values = live_values(f);
        // A variable is reported at an instruction that uses it, if one does.
        for &value in values.iter().filter(|&&value| !f[value].op.is_unplaced()) {
            for &arg in &f[value].args {
                if let Op::Global(id) = f[arg].op {
                    self.check_variable(id, f[value].location);
                }
            }
            self.check_call(f, value);
        }
        for value in values {
            if let Op::Global(id) = f[value].op {
                self.check_variable(id, Location::default());
            }
        }
    }

    fn check_call(&mut self, f: &'m Function, value: Value) {
        let inst = &f[value];
        let call = if matches!(inst.op, Op::Result(_)) { &f[inst.args[0]] } else { inst };
        let Op::Call(name) = &call.op else { return };
        let fits = match (self.module.functions.get(name), &inst.op) {
            (Some(callee), &Op::Result(n)) => callee.returns.get(n as usize) == Some(&inst.ty),
            (Some(callee), _) => {
                self.calls.entry(&f.name).or_default().push((name, inst.location));
                inst.args.iter().map(|&arg| f[arg].ty).eq(callee.params().iter().map(|&param| callee[param].ty))
            }
            (None, Op::Call(_)) if !*self.builtins.entry(name).or_insert_with(|| (self.is_builtin)(name)) => {
                return self.fail(inst.location, format!("undefined function `{}`", source_name(name)));
            }
            (None, _) => true,
        };
        if !fits {
            self.fail(inst.location, format!("the call to `{}` does not match its definition", source_name(name)));
        }
    }

    fn find_recursion(&mut self) {
        let calls = std::mem::take(&mut self.calls);
        let calls_of = |name: &str| calls.get(name).map(Vec::as_slice).unwrap_or_default().iter();
        // Whether each function met so far is on the path.
        let mut on_path: Map<&str, bool> = Map::default();
        for root in self.module.functions.keys() {
            if on_path.contains_key(&**root) {
                continue;
            }
            on_path.insert(root, true);
            let mut path = vec![(&**root, calls_of(root))];
            while let Some((caller, remaining)) = path.last_mut() {
                let Some(&(callee, location)) = remaining.next() else {
                    on_path.insert(caller, false);
                    path.pop();
                    continue;
                };
                match on_path.get(callee) {
                    Some(true) => {
                        let name = source_name(callee);
                        self.fail(location, format!("`{name}` is recursive, and OpenCL C does not allow recursion"));
                    }
                    Some(false) => {}
                    None => {
                        on_path.insert(callee, true);
                        path.push((callee, calls_of(callee)));
                    }
                }
            }
        }
    }
}
