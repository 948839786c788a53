//! Calls to the module's functions and to OpenCL's built-ins.

use clforge_ir::mangling::SPACE_CASTS;
use clforge_ir::{Binary, Builder, Cast, Op, Type, Value};
use smallvec::smallvec;

use super::body::Body;
use super::header::function_name;
use super::operand::{Scalars, Typed};
use super::types::Kind;
use super::{Result, malformed, unsupported};
use crate::fault;
use crate::llvm_text::Cursor;
use crate::translate::divisions;

/// Intrinsics that only inform an optimiser or a debugger.
const HINTS: [&str; 11] = [
    "llvm.lifetime.",
    "llvm.dbg.",
    "llvm.assume",
    "llvm.experimental.noalias.",
    "llvm.var.annotation",
    "llvm.prefetch",
    "llvm.donothing",
    "llvm.sideeffect",
    "llvm.fake.use",
    "llvm.invariant.end",
    "llvm.stackrestore",
];

impl<'t> Body<'_, 't> {
    pub fn call(&mut self, at: &mut Cursor<'t>) -> Result<Scalars> {
        let (_, returns) = self.context.types.parse_flagged(at)?;
        if at.eat("(") {
            at.items(")")?;
        }
        if at.peek_word() == "asm" {
            return self.assembly(at, &returns);
        }
        if !at.eat("@") {
            return unsupported("a call through a pointer");
        }
        let name = function_name(at.bare_name()?);
        match &*name {
            "llvm.trap" | "llvm.debugtrap" | "llvm.ubsantrap" => {
                let place = fault::place(&self.context.locations.files, self.b.location);
                fault::trap(&mut self.b, &format!("{place}the kernel called __builtin_trap()"));
                self.has_trapped = true;
                return Ok(Scalars::new());
            }
            "__cxa_atexit" => return unsupported("the destructor of a variable that outlives its kernel"),
            _ => {}
        }
        if HINTS.iter().any(|hint| name.starts_with(hint)) {
            return Ok(Scalars::new());
        }
        at.expect("(")?;
        let mut items = at.items(")")?;
        if name.starts_with("llvm.ptr.annotation") || name.starts_with("llvm.annotation") {
            items.truncate(1);
        }
        let arguments = items.into_iter().map(|mut item| self.typed(&mut item)).collect::<Result<Vec<Typed>>>()?;
        if let Some(intrinsic) = name.strip_prefix("llvm.") {
            let results = self.intrinsic(intrinsic, &arguments, &returns)?;
            let fits = results.iter().map(|&result| self.b.ty(result)).eq(returns.scalars()?);
            return if fits { Ok(results) } else { malformed(format_args!("`{name}` has the wrong type")) };
        }
        if let (Some(instruction), [x, y]) = (name.strip_prefix(divisions::PREFIX), &arguments[..]) {
            let operation = match instruction.split('.').next() {
                Some("sdiv") => Binary::SDiv,
                Some("udiv") => Binary::UDiv,
                Some("srem") => Binary::SRem,
                Some("urem") => Binary::URem,
                _ => return malformed("an unknown division"),
            };
            return self.integer_lanes(operation, x, &y.scalars);
        }
        let mut args: Vec<Value> = Vec::new();
        for argument in &arguments {
            // A `long long` has 128 bits, and `%llu` prints the lower 64.
            let is_cut = &*name == "printf" && matches!(argument.ty.kind, Kind::Integer(65..));
            args.extend(if is_cut { &argument.scalars[..1] } else { &argument.scalars[..] });
        }
        // At run time only this thread's own local and private memory can be told from global memory.
        if let Some((_, wanted)) = SPACE_CASTS.iter().find(|(cast, _)| *cast == &*name)
            && let Some((pointer, block, space)) = self.last_generic
            && (&args[..], block) == (&[pointer][..], self.b.block())
        {
            return Ok(smallvec![if space == *wanted { pointer } else { self.b.bits(Type::PTR, 0) }]);
        }
        // `llvm-spirv` passes samplers as pointers.
        if &*name == "__translate_sampler_initializer" {
            return match args[..] {
                [bits] if self.b.ty(bits) != Type::I32 => malformed("a sampler is no i32"),
                [bits] => Ok(smallvec![if returns.space().is_ok() { self.integer_to_pointer(bits) } else { bits }]),
                _ => malformed("a sampler has several values"),
            };
        }
        if name.contains("read_image")
            && name.contains("11ocl_sampler")
            && let Some(sampler) = args.get_mut(1)
            && self.b.ty(*sampler) == Type::PTR
        {
            let bits = self.b.cast(Cast::Bits, *sampler, Type::I64);
            *sampler = self.b.resize(bits, Type::I32, false);
        }
        let attributes = self.context.attributes(*at);
        if !attributes.contains("memory(none)") && !attributes.contains("memory(read)") {
            self.contents.resume(None);
        }
        let call = self.b.push(Op::Call(name), Type::VOID, &args);
        Ok(returns.scalars()?.into_iter().zip(0..).map(|(ty, n)| self.b.push(Op::Result(n), ty, &[call])).collect())
    }

    /// Calls the scalar overload of a math built-in, whose result has its first argument's type.
    pub fn call_math(&mut self, name: &str, args: &[Value]) -> Value {
        let params: String = args.iter().map(|&arg| mangled(self.b.ty(arg))).collect();
        let returns = self.b.ty(args[0]);
        call_builtin(&mut self.b, name, &params, args, returns)
    }
}

/// How a float's type, or `int`, is spelled in a mangled name.
pub fn mangled(ty: Type) -> &'static str {
    match ty {
        Type::F16 => "Dh",
        Type::F32 => "f",
        Type::F64 => "d",
        _ => "i",
    }
}

/// Calls the overload of a built-in that has these mangled parameters and a scalar result.
pub fn call_builtin(b: &mut Builder, name: &str, params: &str, args: &[Value], returns: Type) -> Value {
    let call = b.push(Op::Call(format!("_Z{}{name}{params}", name.len()).into()), Type::VOID, args);
    b.push(Op::Result(0), returns, &[call])
}
