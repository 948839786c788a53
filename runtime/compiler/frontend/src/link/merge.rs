//! Merges modules: resolves the names that they share, and keeps apart those that they do not.

use std::collections::btree_map::Entry;
use std::sync::Arc;

use clforge_ir::{Function, Global, GlobalId, KernelDefinition, Location, Map, Module, Op, Set};

use super::constructors::add_initializer;
use super::sub_groups::fit_to_rows;
use crate::fault::{diagnostic, source_name};

/// One module with all that these define. Names may stay undefined, as in a library: [`check`](super::check) finds them.
pub fn link(modules: Vec<Module>) -> Result<Module, String> {
    let mut linker = Linker::default();
    let rename = modules.len() > 1;
    for module in modules {
        linker.add(module, rename);
    }
    fit_to_rows(&mut linker.module);
    add_initializer(&mut linker.module);
    if linker.log.is_empty() { Ok(linker.module) } else { Err(linker.log) }
}

#[derive(Default)]
struct Linker {
    module: Module,
    shared_globals: Map<Arc<str>, GlobalId>,
    file_numbers: Map<String, u32>,
    kernels: Set<String>,
    log: String,
}

impl Linker {
    fn add(&mut self, module: Module, rename: bool) {
        let files: Vec<u32> = module.files.into_iter().map(|file| self.file_number(file)).collect();
        let globals = self.add_globals(module.globals);
        // No source can spell such a name, so it meets no other module's.
        let mut names: Map<Arc<str>, Arc<str>> = Map::default();
        for name in module.internal {
            let stem = name.split('#').next().unwrap_or(&name);
            let new = if rename { format!("{stem}#{}", self.module.internal.len()).into() } else { name.clone() };
            self.module.internal.push(new.clone());
            names.insert(name, new);
        }
        let renamed = |(priority, name): (u32, Arc<str>)| (priority, names.get(&name).cloned().unwrap_or(name));
        self.module.constructors.extend(module.constructors.into_iter().map(renamed));
        for mut function in module.functions.into_values() {
            relocate(&mut function, &names, &globals, &files);
            let (name, location) = (function.name.clone(), first_location(&function));
            if module.weak.contains(&name) {
                if let Entry::Vacant(place) = self.module.functions.entry(name.clone()) {
                    place.insert(function);
                    self.module.weak.insert(name);
                }
            } else if self.module.functions.insert(name.clone(), function).is_some() && !self.module.weak.remove(&name)
            {
                self.fail(location, format!("the function `{}` is defined more than once", source_name(&name)));
            }
        }
        // A link-once kernel may come from several modules.
        let is_new = |kernel: &KernelDefinition| self.kernels.insert(kernel.signature.name.clone());
        self.module.kernels.extend(module.kernels.into_iter().filter(is_new));
    }

    fn fail(&mut self, location: Location, message: String) {
        self.log += &diagnostic(&self.module.files, location, message);
    }

    fn file_number(&mut self, file: String) -> u32 {
        *self.file_numbers.entry(file).or_insert_with_key(|file| {
            self.module.files.push(file.clone());
            self.module.files.len() as u32 - 1
        })
    }

    /// Yields what each variable has become.
    fn add_globals(&mut self, globals: Vec<Global>) -> Vec<GlobalId> {
        let ids: Vec<GlobalId> = globals.iter().map(|global| self.declare(global)).collect();
        for (mut global, &id) in globals.into_iter().zip(&ids).filter(|(global, _)| !global.external) {
            global.relocations.iter_mut().for_each(|relocation| relocation.target = ids[relocation.target.0 as usize]);
            let known = &mut self.module.globals[id.0 as usize];
            if global.weak && !known.external {
                continue;
            }
            let old = std::mem::replace(known, global);
            if !old.external && !old.weak {
                self.fail(Location::default(), format!("the variable `{}` is defined more than once", old.name));
            }
        }
        ids
    }

    fn declare(&mut self, global: &Global) -> GlobalId {
        let next = GlobalId(self.module.globals.len() as u32);
        let id = if global.internal { next } else { *self.shared_globals.entry(global.name.clone()).or_insert(next) };
        if id == next {
            self.module.globals.push(Global { external: true, relocations: Vec::new(), ..global.clone() });
        }
        // An array that is declared without a length has no size.
        let known = &mut self.module.globals[id.0 as usize];
        let sizes = [&*known, global].map(|side| Some(side.size).filter(|&size| size > 0 || !side.external));
        known.size = known.size.max(global.size);
        if let [Some(a), Some(b)] = sizes
            && a != b
        {
            let message = format!("the variable `{}` has {a} bytes in one program and {b} in another", global.name);
            self.fail(Location::default(), message);
        }
        id
    }
}

fn relocate(function: &mut Function, names: &Map<Arc<str>, Arc<str>>, globals: &[GlobalId], files: &[u32]) {
    let rename = |name: &mut Arc<str>| *name = names.get(name).unwrap_or(name).clone();
    rename(&mut function.name);
    for inst in function.values_mut() {
        inst.location.file = files.get(inst.location.file as usize).copied().unwrap_or(0);
        match &mut inst.op {
            Op::Call(name) => rename(name),
            Op::Global(id) => *id = globals[id.0 as usize],
            _ => {}
        }
    }
    function.index_unplaced();
}

fn first_location(function: &Function) -> Location {
    function.insts().map(|inst| function[inst].location).find(|location| location.line > 0).unwrap_or_default()
}
