//! Reads the text that LLVM prints for a `spir64` module into our IR.
//!
//! Vectors and aggregates become scalars, in parameters and results too. Calls to OpenCL's built-ins keep their mangled
//! names. The text must be laid out as LLVM's own printer does it, one instruction to a line.
//!
//! What cannot be translated inside a function or a variable is no error yet, as no kernel may reach it. It becomes a
//! fault, which the linker's check reports.

mod assembly;
mod atomic;
mod body;
mod call;
mod components;
mod debug;
mod float;
mod globals;
mod header;
mod hints;
mod instruction;
mod integer;
mod intrinsic;
mod kernel;
mod library;
mod locations;
mod memory;
mod operand;
#[cfg(test)]
pub(crate) mod tests;
mod types;
mod wide;

use std::fmt::Display;
use std::path::PathBuf;

use clforge_ir::debug::Descriptions;
use clforge_ir::{GlobalId, KernelDefinition, Location, Map, Module, Set, Sorting};
use clforge_text::metadata::Metadata;

use self::debug::Describer;
use self::header::Header;
use self::locations::Locations;
use self::types::Types;
use crate::fault::diagnostic;
use crate::llvm_text::{Cursor, DECLARED_BY_SOURCE, symbols};
use crate::translate::CHECKED_MARK;

type Result<T> = std::result::Result<T, String>;

/// How deep types and constants may nest, which bounds the reader's stack.
const MAX_NESTING: u32 = 200;

/// The module in `text`, or a line for the build log that says what stands in the way.
pub fn read(text: &str) -> Result<Module> {
    Context::default().read(text)
}

/// The same, with the [markers](clforge_ir::debug::Marker) that a debugger needs. What they refer to is added to
/// `descriptions`. `paths` says where the files that came from memory are to be found.
pub fn read_for_debugger(text: &str, descriptions: &mut Descriptions, paths: &Map<String, PathBuf>) -> Result<Module> {
    let describer = Some(Describer::new(std::mem::take(descriptions), paths));
    let mut context = Context { describer, ..Context::default() };
    let module = context.read(text);
    *descriptions = context.describer.map(|describer| describer.descriptions).unwrap_or_default();
    module
}

/// What all functions of a module share.
#[derive(Default)]
struct Context<'t> {
    types: Types<'t>,
    metadata: Metadata<'t>,
    locations: Locations<'t>,
    globals: Map<&'t str, GlobalId>,
    /// A number for each function that has a body, which serves as its address.
    functions: Map<&'t str, u64>,
    /// The functions without a body that the compiler declared, and the source did not.
    implicit: Vec<&'t str>,
    /// What follows the name of `llvm.global_ctors`.
    constructors: Option<Cursor<'t>>,
    attribute_groups: Map<&'t str, &'t str>,
    /// Only in a reading for a debugger.
    describer: Option<Describer<'t>>,
    /// Whether the text was made for checked mode.
    is_checked: bool,
    /// Whether `llvm-spirv` made the text.
    is_from_spirv: bool,
    /// The place being read, for errors.
    location: Location,
}

/// A variable's name, and the rest of its line.
type Variable<'t> = (&'t str, Cursor<'t>);
/// A function's first line, and the lines of its body.
type Definition<'t> = (Cursor<'t>, Vec<Cursor<'t>>);

impl<'t> Context<'t> {
    fn read(&mut self, text: &'t str) -> Result<Module> {
        match self.read_module(text) {
            Ok(module) => Ok(Module { files: std::mem::take(&mut self.locations.files), ..module }),
            Err(message) => Err(diagnostic(&self.locations.files, self.location, message)),
        }
    }

    fn read_module(&mut self, text: &'t str) -> Result<Module> {
        let (variables, definitions) = self.index(text)?;
        let mut module = Module { globals: globals::read(self, &variables), ..Module::default() };
        self.describe_globals(&variables, &module.globals);
        module.constructors = self.constructors.map_or(Ok(Vec::new()), |list| globals::constructors(self, list))?;
        let constructors: Set<_> = module.constructors.iter().map(|(_, name)| name.clone()).collect();
        let mut order = Vec::new();
        for definition @ &(line, _) in &definitions {
            self.location = self.location_of(line).unwrap_or_default();
            let mut header = match Header::parse(&mut self.types, line) {
                Ok(header) => header,
                // No caller can pass or receive what the header could not be read for.
                Err(_) if !line.rest().contains("spir_kernel ") => continue,
                Err(message) => return Err(message),
            };
            // clang makes a kernel of a module's constructors, for a host to launch. We do that ourselves.
            header.is_kernel &= !constructors.contains(&header.name);
            if header.is_kernel {
                module.kernels.push(KernelDefinition { signature: kernel::signature(self, &header)? });
            }
            order.push((header, definition));
        }
        // From release 21, clang gives a kernel's body a function of its own, which takes the kernel's name here.
        order.order_by_key(|(header, _)| header.is_kernel);
        for (header, (line, lines)) in order {
            if !module.functions.contains_key(&header.name) {
                self.location = self.location_of(*line).unwrap_or_default();
                module.functions.insert(header.name.clone(), body::read(self, &header, lines));
                module.weak.extend(header.is_weak.then(|| header.name.clone()));
                module.internal.extend((header.is_internal && !header.is_kernel).then(|| header.name.clone()));
            }
        }
        self.implicit
            .extend(self.functions.contains_key(library::ASSERTION_FAILURE).then_some(library::ASSERTION_FAILURE));
        for function in self.implicit.iter().filter_map(|name| library::define(name)) {
            module.weak.insert(function.name.clone());
            module.functions.insert(function.name.clone(), function);
        }
        Ok(module)
    }

    /// Notes where each name is defined, since uses may come first. Yields the variables and the functions.
    fn index(&mut self, text: &'t str) -> Result<(Vec<Variable<'t>>, Vec<Definition<'t>>)> {
        let (mut variables, mut definitions) = (Vec::new(), Vec::new());
        let lines = text.lines().inspect(|&line| self.is_checked |= line == CHECKED_MARK);
        let mut lines = lines.map(Cursor::new).filter(|line| !matches!(line.peek(), None | Some(b';')));
        while let Some(mut line) = lines.next() {
            let named = |line: &mut Cursor<'t>| line.bare_name().and_then(|name| line.expect("=").map(|()| name));
            if line.peek() == Some(b'!') {
                self.is_from_spirv |= line.rest().starts_with("!spirv.MemoryModel ");
                self.metadata.define(line)?;
            } else if line.eat("%") {
                let name = named(&mut line)?;
                line.expect("type")?;
                self.types.definitions.insert(name, line);
            } else if line.eat("@") {
                let name = named(&mut line)?;
                if name == "llvm.global_ctors" {
                    self.constructors = Some(line);
                } else if name == "llvm.global_dtors" && !line.rest().contains("[0 x") {
                    return unsupported("a global destructor");
                } else if !name.starts_with("llvm.") && !line.rest().ends_with("\"llvm.metadata\"") {
                    self.globals.insert(name, GlobalId(variables.len() as u32));
                    variables.push((name, line));
                }
            } else if line.eat("attributes #") {
                self.attribute_groups.insert(named(&mut line)?, line.rest());
            } else if line.eat_word("define") {
                self.functions.extend(symbols(line.rest()).next().zip(Some(definitions.len() as u64 + 1)));
                definitions.push((line, lines.by_ref().take_while(|line| line.peek() != Some(b'}')).collect()));
            } else if line.peek_word() == "declare" {
                let is_implicit = !line.rest().contains(DECLARED_BY_SOURCE);
                self.implicit.extend(symbols(line.rest()).next().filter(|_| is_implicit));
            } else if line.eat("module asm") {
                if !assembly::is_empty(line.quoted()?) {
                    return unsupported("inline assembly");
                }
            } else if line.eat("target triple =") {
                if !line.quoted()?.starts_with("spir64") {
                    return unsupported("a module whose addresses are not those of spir64");
                }
            } else if line.peek() != Some(b'$') && !matches!(line.peek_word(), "target" | "source_filename") {
                return line.unexpected("a definition");
            }
        }
        Ok((variables, definitions))
    }

    fn location_of(&mut self, line: Cursor<'t>) -> Option<Location> {
        self.locations.of(&self.metadata, line)
    }

    /// The attributes that follow a function's parameters or a call's arguments.
    fn attributes(&self, tail: Cursor<'t>) -> &'t str {
        let group = tail.rest().split_once('#').map(|(_, number)| Cursor::new(number).peek_word());
        group.and_then(|group| self.attribute_groups.get(group)).copied().unwrap_or_default()
    }
}

fn unsupported<T>(construct: impl Display) -> Result<T> {
    Err(format!("{construct} is not supported"))
}

fn malformed<T>(fault: impl Display) -> Result<T> {
    Err(format!("cannot read the LLVM IR: {fault}"))
}

/// One more than `depth`, if that is allowed.
fn nested(depth: u32) -> Result<u32> {
    if depth < MAX_NESTING {
        Ok(depth + 1)
    } else {
        unsupported(format_args!("a type or constant that nests more than {MAX_NESTING} deep"))
    }
}
