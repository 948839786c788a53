//! A Python function for each C function, written from what the model says of its parameters.
//!
//! ```python
//! def create_kernel(program: Program, kernel_name: str) -> Kernel:
//!     call = Call("clCreateKernel")
//!     call.value("program", c_void_p, Program, program)    # one statement for each parameter
//!     call.text("kernel_name", kernel_name)
//!     call.error_code()
//!     return call.create(c_void_p, Kernel)
//! ```

use super::spell::{self, Crossing, docstring};
use super::{IMPORTS, Module};
use crate::call::{Call, Direction, Failure, Length, Purpose, Usage};
use crate::ctype::{CType, Definition, Parameter};
use crate::explain;
use crate::model::{Function, Model};
use std::collections::HashSet;

pub fn emit(model: &Model) -> String {
    let mut module = Module { exports: Vec::new(), body: "\nT = TypeVar(\"T\")\n".into() };
    // Objects count their own references.
    let counters = model.types.0.keys().filter_map(|name| model.reference_counters(name));
    let counted: HashSet<_> =
        counters.map(|(retain, _)| &retain.signature.parameters[0].ty).filter_map(CType::name).collect();
    for (function, call) in model.functions_with_calls() {
        let is_counter = ["clRetain", "clRelease"].iter().any(|prefix| function.name.starts_with(prefix))
            && matches!(&function.signature.parameters[..], [only] if only.ty.name().is_some_and(|ty| counted.contains(ty)));
        match Writer::new(model, function, call).write() {
            _ if is_counter => {}
            Some(text) => *module.define(&spell::function(function)) += &text,
            None => put!(
                module.body,
                "\n\n# {} is left out: the headers give no size for a type that it takes.",
                function.name
            ),
        }
    }
    let imports = format!(
        "{}\nfrom ._bases import Handle, Property, Query, Struct\nfrom ._call import Call\nfrom ._memory import Buffer, Size\n\
         from .enums import *\nfrom .objects import *\nfrom .properties import *\nfrom .queries import *\nfrom .structs import *\n",
        IMPORTS.replacen("from ctypes", "import warnings\nfrom ctypes", 1)
    );
    module.finish("A function for each C function, except those that retain and release.", &imports)
}

/// The parts of one Python function, gathered a parameter at a time.
struct Writer<'a> {
    model: &'a Model,
    function: &'a Function,
    call: &'a Call,
    positional: Vec<String>,
    keywords: Vec<String>,
    notes: Vec<String>,
    statements: Vec<String>,
    /// The type and expression of each result.
    results: Vec<(String, String)>,
    /// Whether a result's expression makes the call, as that of a listing does.
    runs_in_result: bool,
}

impl<'a> Writer<'a> {
    fn new(model: &'a Model, function: &'a Function, call: &'a Call) -> Self {
        let (positional, keywords, notes, statements, results) = Default::default();
        Self { model, function, call, positional, keywords, notes, statements, results, runs_in_result: false }
    }

    fn write(mut self) -> Option<String> {
        let (function, call) = (self.function, self.call);
        let mut index = 0;
        while index < call.parameters.len() {
            index += self.parameter(index)?;
        }
        self.run()?;
        let (types, expressions): (Vec<_>, Vec<_>) = self.results.into_iter().unzip();
        let returns = match &types[..] {
            [] => "None".to_owned(),
            [one] => one.clone(),
            all => format!("tuple[{}]", all.join(", ")),
        };
        let star = (!self.keywords.is_empty()).then(|| "*".to_owned());
        let parameters: Vec<_> = self.positional.into_iter().chain(star).chain(self.keywords).collect();
        let mut out = format!("def {}({}) -> {returns}:\n", spell::function(function), parameters.join(", "));
        if out.len() > 120 {
            let lines: String = parameters.iter().map(|parameter| format!("    {parameter},\n")).collect();
            out = format!("def {}(\n{lines}) -> {returns}:\n", spell::function(function));
        }
        let (origin, deprecation) =
            (format!("`{}`, from {}.", function.name, function.origin), explain::deprecation(call));
        let paragraphs = [call.summary.clone(), Some(origin), deprecation.clone(), Some(self.notes.join("\n"))];
        out += &docstring("    ", paragraphs.into_iter().flatten());
        if let Some(text) = deprecation {
            put!(out, "    warnings.warn(\"{}: {text}\", DeprecationWarning, stacklevel=2)", function.name);
        }
        put!(out, "    call = Call(\"{}\")", function.name);
        self.statements.iter().for_each(|statement| put!(out, "    {statement}"));
        if !expressions.is_empty() {
            put!(out, "    return {}", expressions.join(", "));
        }
        Some(out)
    }

    /// Adds the parameter at `index`, and returns how many it has taken, since some go in pairs.
    fn parameter(&mut self, index: usize) -> Option<usize> {
        let (parameter, usage) = (&self.function.signature.parameters[index], &self.call.parameters[index]);
        let (c_name, name) = (&parameter.name, spell::identifier(&parameter.name));
        let next = self.function.signature.parameters.get(index + 1).zip(self.call.parameters.get(index + 1));
        let nullable = if usage.nullable { ", nullable=True" } else { "" };
        let size = usage.counted_by().map_or("None".to_owned(), spell::identifier);
        let memory = if usage.length.is_some() { "Buffer | int" } else { "int" };
        let (accepts, statement) = match (usage.purpose, &parameter.ty, next) {
            (Purpose::Count, ty, _) => (None, format!("count(\"{c_name}\", {})", self.crossing(ty, None)?.c_type)),
            (Purpose::Lengths, ..) => (None, "string_sizes()".into()),
            (Purpose::ErrorCode, ..) => (None, "error_code()".into()),
            (Purpose::Blocking, ..) => (Some("bool".into()), format!("blocking(\"{name}\", {name})")),
            (Purpose::Listing, _, Some((found, _))) => return self.listing(parameter, usage, found).map(|()| 2),
            (Purpose::Callback | Purpose::Listener, CType::Function(callback), Some((_, data)))
                if data.purpose == Purpose::UserData && callback.returns.name() == Some("void") =>
            {
                return self.callback(parameter, usage, callback.parameters.split_last()?.1).map(|()| 2);
            }
            (Purpose::Bytes, ..) if usage.length.is_some() => {
                let is_argument = self.function.signature.parameters.iter().any(|other| other.name == "arg_index");
                let accepts = if is_argument { "Buffer | Handle | Size" } else { "Buffer" };
                (Some(accepts.into()), format!("data(\"{name}\", {name}, {}{nullable})", length(usage)?))
            }
            (Purpose::Memory, ..) => {
                let writable = if usage.direction == Direction::In { "False" } else { "True" };
                (Some(memory.into()), format!("memory(\"{name}\", {name}, {size}, writable={writable})"))
            }
            (Purpose::HostMemory, ..)
                if self.function.signature.parameters.iter().any(|other| other.name == "flags") =>
            {
                (Some(memory.into()), format!("host_memory(\"{name}\", {name}, {size}, flags)"))
            }
            (Purpose::Value | Purpose::OnRequest, ty, _) if usage.direction == Direction::Out => {
                return self.output(parameter, usage, ty.pointee()?).map(|()| 1);
            }
            (Purpose::Value, ty, _) if ty.pointee().is_none() || usage.length.is_some() => {
                self.input(parameter, usage)?
            }
            _ => (Some("int | Struct".into()), format!("address(\"{name}\", {name}{nullable})")),
        };
        accepts.into_iter().for_each(|accepts| self.accept(parameter, usage, &accepts));
        self.statements.push(format!("call.{statement}"));
        Some(1)
    }

    /// What a typed input accepts, and the statement that passes it.
    fn input(&self, Parameter { name, ty }: &Parameter, usage: &Usage) -> Option<(Option<String>, String)> {
        let (model, name) = (self.model, spell::identifier(name));
        let nullable = if usage.nullable { ", nullable=True" } else { "" };
        let element = ty.pointee().unwrap_or(ty);
        let is_record =
            element.name().is_some_and(|name| matches!(model.types.resolve(name), Some(Definition::Record(_))));
        let Crossing { c_type, kind, accepts } = self.crossing(element, usage.values.as_deref())?;
        let (accepts, statement) = match &usage.length {
            None if self.is_query(ty) => {
                let class = spell::class(model, ty.name()?);
                (format!("Query[{class}, T]"), format!("query(\"{name}\", {c_type}, {class}, {name})"))
            }
            None if is_record => return None,
            None => (accepts, format!("value(\"{name}\", {c_type}, {kind}, {name}{nullable})")),
            Some(Length::String) => ("str".into(), format!("text(\"{name}\", {name}{nullable})")),
            Some(Length::Properties) => {
                let class = spell::class(model, element.name()?);
                (format!("Sequence[Property[{class}]]"), format!("properties(\"{name}\", {c_type}, {class}, {name})"))
            }
            Some(Length::Fixed(1)) if is_record => (accepts, format!("struct(\"{name}\", {kind}, {name}{nullable})")),
            Some(_) if element.pointee().is_some_and(|byte| model.types.size_of(byte) == 1) => {
                let kind = if element.is_string() { "str" } else { "bytes" };
                (format!("Sequence[{kind}]"), format!("strings(\"{name}\", {kind}, {name}, {})", length(usage)?))
            }
            Some(_) => {
                // Only `None` stands for a null pointer, so a list that is required goes through `list`.
                let values = if usage.nullable { name.clone() } else { format!("call.listed(\"{name}\", {name})") };
                (
                    format!("Sequence[{accepts}]"),
                    format!("array(\"{name}\", {c_type}, {kind}, {values}, {})", length(usage)?),
                )
            }
        };
        Some((Some(accepts), statement))
    }

    fn output(&mut self, parameter: &Parameter, usage: &Usage, element: &CType) -> Option<()> {
        let Crossing { c_type, kind, .. } = self.crossing(element, usage.values.as_deref())?;
        let (name, take) = (spell::identifier(&parameter.name), take(usage));
        let mut arguments = format!("{c_type}, {}", length(usage)?);
        let mut result = match usage.length {
            Some(Length::Fixed(1)) => (kind.clone(), format!("call.{take}({kind}, {name}_out[0])")),
            _ => (format!("list[{kind}]"), format!("[call.{take}({kind}, item) for item in {name}_out]")),
        };
        if usage.purpose == Purpose::OnRequest {
            self.keywords.push(format!("{name}: bool = False"));
            arguments += &format!(", wanted={name}");
            result = (format!("{} | None", result.0), format!("({} if {name} else None)", result.1));
        }
        self.statements.push(format!("{name}_out = call.output({arguments})"));
        self.results.push(result);
        Some(())
    }

    fn listing(&mut self, parameter: &Parameter, usage: &Usage, found: &Parameter) -> Option<()> {
        let found = self.crossing(found.ty.pointee()?, None)?.c_type;
        self.statements.push(format!("call.listing({}, {found})", length(usage)?));
        let query = self.function.signature.parameters.iter().find(|other| self.is_query(&other.ty));
        let result = match (parameter.ty.pointee()?, query) {
            (_, Some(query)) => ("T".into(), format!("call.answer({})", spell::identifier(&query.name))),
            (element, _) if element.name() == Some("void") => ("bytes".into(), "bytes(call.fetch(c_char))".into()),
            (element, _) => {
                let Crossing { c_type, kind, .. } = self.crossing(element, None)?;
                (
                    format!("list[{kind}]"),
                    format!("[call.{}({kind}, item) for item in call.fetch({c_type})]", take(usage)),
                )
            }
        };
        // The other outputs have their values only once this has run.
        self.results.insert(0, result);
        self.runs_in_result = true;
        Some(())
    }

    fn callback(&mut self, parameter: &Parameter, usage: &Usage, takes: &[Parameter]) -> Option<()> {
        let takes: Vec<_> = takes.iter().map(|it| self.crossing(&it.ty, None)).collect::<Option<_>>()?;
        let kinds: Vec<_> = takes.iter().map(|it| it.kind.as_str()).collect();
        self.accept(parameter, usage, &format!("Callable[[{}], object]", kinds.join(", ")));
        let pairs: String = takes.iter().map(|it| format!(", ({}, {})", it.c_type, it.kind)).collect();
        let once = if usage.purpose == Purpose::Callback { "True" } else { "False" };
        self.statements.push(format!("call.callback({}, {once}{pairs})", spell::identifier(&parameter.name)));
        Some(())
    }

    /// Adds the statement that makes the call.
    fn run(&mut self) -> Option<()> {
        let returns = &self.function.signature.returns;
        match self.call.failure {
            Failure::Status if self.runs_in_result => {}
            _ if self.runs_in_result => return None,
            Failure::Status => self.statements.push("call.run()".into()),
            _ if returns.name() == Some("void") => self.statements.push("call.invoke(None)".into()),
            failure => {
                let Crossing { c_type, kind, .. } = self.crossing(returns, None)?;
                let survives = if self.call.result_on_failure { ", survives_failure=True" } else { "" };
                let (kind, value) = match failure {
                    Failure::Parameter => (kind.clone(), format!("call.create({c_type}, {kind}{survives})")),
                    Failure::Null => {
                        (format!("{kind} | None"), format!("call.own({kind}, call.invoke({c_type})) or None"))
                    }
                    _ => (kind.clone(), format!("call.own({kind}, call.invoke({c_type}))")),
                };
                self.statements.push(format!("result = {value}"));
                self.results.insert(0, (kind, "result".into()));
            }
        }
        // A kernel does not retain its arguments.
        let mut parameters = self.function.signature.parameters.iter().zip(&self.call.parameters);
        if parameters.clone().any(|(parameter, _)| parameter.name == "arg_index")
            && let Some((value, _)) = parameters.find(|(_, usage)| usage.purpose == Purpose::Bytes)
        {
            self.statements.push(format!("call.keep_argument(arg_index, {})", spell::identifier(&value.name)));
        }
        Some(())
    }

    /// Adds a parameter of the Python function. One that may be null is a keyword, unless it is the point of a setter.
    fn accept(&mut self, parameter: &Parameter, usage: &Usage, accepts: &str) {
        let name = spell::identifier(&parameter.name);
        let is_last = self.function.signature.parameters.last().is_some_and(|last| last.name == parameter.name);
        match usage.nullable {
            false => self.positional.push(format!("{name}: {accepts}")),
            true if is_last => self.positional.push(format!("{name}: {accepts} | None")),
            true => self.keywords.push(format!("{name}: {accepts} | None = None")),
        }
        self.notes.extend(usage.meaning.iter().map(|meaning| format!("{name}: {meaning}")));
    }

    fn is_query(&self, ty: &CType) -> bool {
        let family = ty.name().and_then(|name| self.model.group(name));
        family.is_some_and(|family| family.functions.contains(&self.function.name))
            && self.call.parameters.iter().any(|usage| usage.purpose == Purpose::Listing)
    }

    fn crossing(&self, ty: &CType, values: Option<&str>) -> Option<Crossing> {
        spell::crossing(self.model, ty, values)
    }
}

/// A fixed length, or the name of the parameter that is the length.
fn length(usage: &Usage) -> Option<String> {
    match usage.length.as_ref()? {
        Length::Fixed(length) => Some(length.to_string()),
        Length::Parameter(name) => Some(format!("\"{name}\"")),
        Length::String | Length::Properties => None,
    }
}

/// The method of `Call` that makes a result of an output.
fn take(usage: &Usage) -> &'static str {
    if usage.release.is_some() { "own" } else { "share" }
}
