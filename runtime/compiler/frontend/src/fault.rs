//! What cannot run, and the lines of a build log that say so.
//!
//! Code that the reader cannot translate fails a build only if a kernel reaches it. So the reader leaves a *fault* in its
//! place: a call to a name that holds the message. The linker's check decides which faults count.

use std::fmt::Display;
use std::sync::Arc;

use clforge_abi::support;
use clforge_ir::mangling::demangled;
use clforge_ir::{Builder, Id, Location, Op, Type};

/// No name in a source starts like this.
const PREFIX: &str = "fault: ";

/// The operation that stands for code which cannot run.
pub(crate) fn fault(message: &str) -> Op {
    Op::Call(name(message))
}

/// The name that stands for a function or a variable which cannot be used.
pub(crate) fn name(message: &str) -> Arc<str> {
    format!("{PREFIX}{message}").into()
}

/// The message of a fault, if this name is one.
pub(crate) fn message(name: &str) -> Option<&str> {
    name.strip_prefix(PREFIX)
}

/// Appends code that fails the launch with a message.
pub(crate) fn trap(b: &mut Builder, message: &str) {
    let text = Op::Data([message.as_bytes(), b"\0"].concat().into());
    let [state, text] = [Op::State, text].map(|op| b.push(op, Type::PTR, &[]));
    let [x, y, z] = [0, 1, 2].map(|dimension| b.id(Id::Global(dimension)));
    b.push(Op::Support { name: support::TRAP.into(), pure: false }, Type::VOID, &[state, text, x, y, z]);
}

/// `file:line: `, or nothing for a place that is not known.
pub(crate) fn place(files: &[String], location: Location) -> String {
    let file = files.get(location.file as usize).filter(|_| location.line > 0);
    file.map(|file| format!("{file}:{}: ", location.line)).unwrap_or_default()
}

/// A line for the build log, in clang's form.
pub(crate) fn diagnostic(files: &[String], location: Location, message: impl Display) -> String {
    format!("{}error: {message}\n", place(files, location))
}

/// A function's name as the source spells it, without what mangling or linking added.
pub(crate) fn source_name(name: &str) -> String {
    demangled(name.split('#').next().unwrap_or(name))
}
