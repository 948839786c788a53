//! Prints functions as LLVM's text.
//!
//! It states no flag that would let LLVM assume anything. Without AVX-512's mask registers, a mask is printed as a
//! vector of integers: LLVM would otherwise pack and unpack it wherever it crosses from one block to another.

use std::fmt::Write;
use std::sync::Arc;

use clforge_abi::ENTRY;
use clforge_ir::{
    Atomic, Binary, Block, Cast, Cfg, Compare, Function, Map, Op, Scalar, Set, Target, Terminator, Type, Unary, Value,
    sorted_set,
};

use super::mask_width::{MaskWidths, keeps_width};
use crate::debug::Annotator;
use crate::{DebugInfo, Isa};

/// `llc` takes more than linear time over a block, so a longer one than this is printed in pieces.
const PIECE: usize = 500;

/// The weights of a branch that is seldom taken. Registers are then spilled on that path, and not on the usual one.
const UNLIKELY: &str = r#"!0 = !{!"branch_weights", i32 1, i32 100}"#;

/// The bits to which a call aligns the stack. Unless `llc` is told to align it further, it spills wider vectors across
/// cache lines.
const STACK_ALIGNMENT: u32 = 128;
const REALIGN: &str = r#" "stackrealign""#;

fn piece(block: Block, number: usize) -> String {
    if number == 0 { format!("b{}", block.as_u32()) } else { format!("b{}.{number}", block.as_u32()) }
}

pub fn print(functions: &[Function], isa: Isa, debug: DebugInfo) -> String {
    let target = isa.target();
    let (text, declarations, data) = Default::default();
    let mut module = ModuleText { target, functions, text, declarations, data, annotator: debug.annotator() };
    for f in functions {
        let cfg = f.cfg();
        Printer { module: &mut module, f, masks: MaskWidths::new(f, &cfg, target), temporaries: 0 }.function(&cfg);
    }
    let mut text = format!("target triple = \"{}\"\n\n{}", isa.triple(), module.text);
    sorted_set(module.declarations.iter().collect()).iter().for_each(|declaration| _ = writeln!(text, "{declaration}"));
    text.extend(module.annotator.map(Annotator::finish));
    let widest = target.vector_bits;
    let attributes = format!(
        r#""target-cpu"="{}" "target-features"="{}" "min-legal-vector-width"="{widest}" "prefer-vector-width"="{widest}""#,
        isa.cpu(),
        isa.features()
    );
    text + &format!("\nattributes #0 = {{ nounwind {attributes} \"probe-stack\"=\"inline-asm\" }}\n{UNLIKELY}\n")
}

struct ModuleText<'m> {
    target: &'m Target,
    functions: &'m [Function],
    text: String,
    declarations: Set<String>,
    data: Map<Arc<[u8]>, usize>,
    annotator: Option<Box<dyn Annotator + 'm>>,
}

struct Printer<'p, 'm> {
    module: &'p mut ModuleText<'m>,
    f: &'m Function,
    masks: MaskWidths,
    temporaries: u32,
}

/// An operand as its type and its name.
#[derive(Clone)]
struct Operand(Type, String);

impl std::fmt::Display for Operand {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.0, self.1)
    }
}

fn list(items: impl IntoIterator<Item: std::fmt::Display>) -> String {
    let (mut text, mut separator) = (String::new(), "");
    for item in items {
        _ = write!(text, "{}{item}", std::mem::replace(&mut separator, ", "));
    }
    text
}

fn literal(ty: Type, bits: u64) -> String {
    match ty.scalar {
        _ if ty.is_vector() && bits == 0 => "zeroinitializer".into(),
        _ if ty.is_vector() => format!("splat ({} {})", ty.element(), literal(ty.element(), bits)),
        Scalar::Bool => (bits != 0).to_string(),
        Scalar::F16 => format!("0xH{bits:04X}"),
        Scalar::F32 => format!("bitcast (i32 {} to float)", bits as i32),
        Scalar::F64 => format!("0x{bits:016X}"),
        Scalar::Ptr if bits == 0 => "null".into(),
        Scalar::Ptr => format!("inttoptr (i64 {} to ptr)", bits as i64),
        _ => ty.signed(bits).to_string(),
    }
}

fn constant(ty: Type, bits: u64) -> Operand {
    Operand(ty, literal(ty, bits))
}

fn shuffle(x: &Operand, y: &Operand, lanes: impl ExactSizeIterator<Item: std::fmt::Display>) -> String {
    format!("shufflevector {x}, {y}, <{} x i32> <{}>", lanes.len(), list(lanes.map(|lane| format!("i32 {lane}"))))
}

/// How an intrinsic's name spells a type.
fn suffix(ty: Type) -> String {
    let element = if ty.scalar == Scalar::Ptr {
        "p0".into()
    } else {
        format!("{}{}", if ty.is_float() { 'f' } else { 'i' }, ty.bits())
    };
    if ty.is_vector() { format!("v{}{element}", ty.lanes) } else { element }
}

fn result_type(returns: &[Type]) -> String {
    if returns.is_empty() { "void".into() } else { format!("{{ {} }}", list(returns)) }
}

impl Printer<'_, '_> {
    fn line(&mut self, line: impl std::fmt::Display) {
        let ModuleText { text, annotator, .. } = self.module;
        let start = text.len();
        _ = writeln!(text, "  {line}");
        if let Some(annotator) = annotator {
            // A label may follow the instruction.
            text.insert_str(start + text[start..].find('\n').unwrap_or(0), annotator.attachment());
        }
    }

    /// Gives an expression a name of its own.
    fn name(&mut self, ty: Type, expression: String) -> Operand {
        self.temporaries += 1;
        let name = format!("%t{}", self.temporaries);
        self.line(format_args!("{name} = {expression}"));
        Operand(ty, name)
    }

    /// The type in which a value is held.
    fn held(&self, value: Value) -> Type {
        self.masks.held(self.f[value].ty, value)
    }

    /// A value as it is held.
    fn raw(&mut self, value: Value) -> Operand {
        self.raw_for(value, value)
    }

    /// A value as it is held for a block parameter, or for an instruction that [keeps its width](keeps_width).
    fn raw_for(&mut self, value: Value, user: Value) -> Operand {
        let (own, ty) = (self.f[value].ty, self.masks.held(self.f[value].ty, user));
        let lane = |bits: u64| if own == ty { bits } else { own.signed(bits) as u64 };
        Operand(
            ty,
            match &self.f[value].op {
                Op::Const(bits) => literal(ty, lane(*bits)),
                Op::Lanes(lanes) => format!("<{}>", list(lanes.iter().map(|&bits| constant(ty.element(), lane(bits))))),
                Op::Undefined => "undef".into(),
                Op::Data(bytes) => self.data(bytes),
                _ => format!("%v{}", value.as_u32()),
            },
        )
    }

    /// A value in its own type.
    fn operand(&mut self, value: Value) -> Operand {
        let (ty, raw) = (self.f[value].ty, self.raw(value));
        match self.f[value].op {
            _ if raw.0 == ty => raw,
            Op::Const(bits) => constant(ty, bits),
            _ => self.signs(raw),
        }
    }

    /// A mask in its own type.
    fn signs(&mut self, held: Operand) -> Operand {
        let ty = Type::BOOL.with_lanes(held.0.lanes);
        if held.0 == ty { held } else { self.name(ty, format!("icmp slt {held}, zeroinitializer")) }
    }

    fn data(&mut self, bytes: &Arc<[u8]>) -> String {
        let next = self.module.data.len();
        let number = *self.module.data.entry(bytes.clone()).or_insert_with(|| {
            let mut text = format!("@data{next} = private constant [{} x i8] c\"", bytes.len());
            bytes.iter().for_each(|byte| _ = write!(text, "\\{byte:02X}"));
            self.module.declarations.insert(text + "\", align 128");
            next
        });
        format!("@data{number}")
    }

    fn function(&mut self, cfg: &Cfg) {
        let f = self.f;
        let params = list(f.params().iter().map(|&param| self.raw(param)).collect::<Vec<_>>());
        let linkage = if &*f.name == ENTRY { "" } else { "internal " };
        let debug = self.module.annotator.as_mut().map(|annotator| annotator.function(f)).unwrap_or_default();
        let result = result_type(&f.returns);
        let is_wide = |inst: Value| f[inst].ty.bits() * u32::from(f[inst].ty.lanes) > STACK_ALIGNMENT;
        let stack = if f.insts().any(is_wide) { REALIGN } else { "" };
        _ = writeln!(self.module.text, "define {linkage}{result} @{}({params}) #0{stack}{debug} {{", f.name);
        // For each block, the label that each edge into it comes from, and that edge's arguments.
        let mut arrivals: Map<Block, Vec<(String, &[Value])>> = Map::default();
        for &block in &cfg.order {
            for (n, edge) in f[block].terminator.edges().iter().enumerate() {
                let label = if n == 1 && self.forks_to_one(block) {
                    format!("second{}", block.as_u32())
                } else {
                    piece(block, f[block].insts.len() / PIECE)
                };
                arrivals.entry(edge.target).or_default().push((label, &edge.args));
            }
        }
        for &block in &cfg.order {
            _ = writeln!(self.module.text, "b{}:", block.as_u32());
            self.module.text.extend(self.module.annotator.as_mut().map(|annotator| annotator.block(f, block)));
            if block == Block::ENTRY {
                self.allocas();
            }
            for (n, param) in f[block].params.iter().enumerate().filter(|_| block != Block::ENTRY) {
                let sources: Vec<String> = arrivals[&block]
                    .iter()
                    .map(|(label, args)| format!("[ {}, %{label} ]", self.raw_for(args[n], *param).1))
                    .collect();
                self.line(format_args!("%v{} = phi {} {}", param.as_u32(), self.held(*param), list(sources)));
            }
            for (n, &inst) in (1..).zip(&f[block].insts) {
                self.instruction(inst);
                if n % PIECE == 0 {
                    // A plain jump would be merged away.
                    self.line(format_args!(
                        "callbr void asm \"\", \"\"() to label %{0} []\n{0}:",
                        piece(block, n / PIECE)
                    ));
                }
            }
            self.terminator(block);
        }
        self.module.text += "}\n\n";
    }

    /// LLVM cannot tell two edges between the same blocks apart, so the second gets a block of its own.
    fn forks_to_one(&self, block: Block) -> bool {
        matches!(self.f[block].terminator.edges(), [a, b] if a.target == b.target)
    }

    fn allocas(&mut self) {
        let used = self.f.uses().map(|(_, value)| value);
        for value in sorted_set(used.filter(|&value| matches!(self.f[value].op, Op::Alloca { .. })).collect()) {
            if let Op::Alloca { size, align, .. } = self.f[value].op {
                self.line(format_args!("%v{} = alloca [{size} x i8], align {align}", value.as_u32()));
            }
        }
    }

    fn terminator(&mut self, block: Block) {
        let line = match &self.f[block].terminator {
            Terminator::Jump(edge) => format!("br label %b{}", edge.target.as_u32()),
            Terminator::Branch(condition, [a, b]) if self.forks_to_one(block) => {
                format!(
                    "br {}, label %b{}, label %second{2}\nsecond{2}:\n  br label %b{3}",
                    self.raw(*condition),
                    a.target.as_u32(),
                    block.as_u32(),
                    b.target.as_u32()
                )
            }
            Terminator::Branch(condition, [a, b]) => {
                let weights = if self.f.is_unlikely(*condition) { ", !prof !0" } else { "" };
                format!(
                    "br {}, label %b{}, label %b{}{weights}",
                    self.raw(*condition),
                    a.target.as_u32(),
                    b.target.as_u32()
                )
            }
            _ if self.f.returns.is_empty() => "ret void".into(),
            Terminator::Return(values) => {
                let (ty, mut all) = (result_type(&self.f.returns), "undef".to_owned());
                for (n, &value) in values.iter().enumerate() {
                    let value = self.raw(value);
                    all = self.name(Type::VOID, format!("insertvalue {ty} {all}, {value}, {n}")).1;
                }
                format!("ret {ty} {all}")
            }
            Terminator::Unreachable => format!("ret {} undef", result_type(&self.f.returns)),
        };
        self.line(line);
    }

    /// Tells the annotator of an instruction. Gives `true` if that was a marker, which it has printed.
    fn annotate(&mut self, value: Value) -> bool {
        let Some(mut annotator) = self.module.annotator.take() else { return false };
        let marker = annotator.instruction(self.f, value, &mut |value| self.raw(value).1);
        self.module.annotator = Some(annotator);
        marker.inspect(|text| self.module.text += text).is_some()
    }

    fn instruction(&mut self, value: Value) {
        if self.annotate(value) {
            return;
        }
        let inst = &self.f[value];
        let (held, keeps_width) = (self.held(value), keeps_width(&inst.op));
        let operand = |&arg: &Value| if keeps_width { self.raw_for(arg, value) } else { self.operand(arg) };
        let args: Vec<Operand> = inst.args.iter().map(operand).collect();
        let mut expression = self.expression(value, &args);
        if held != inst.ty && !keeps_width {
            expression = format!("sext {} to {held}", self.name(inst.ty, expression));
        }
        if inst.ty == Type::VOID && !expression.starts_with("call {") {
            self.line(expression);
        } else {
            self.line(format_args!("%v{} = {expression}", value.as_u32()));
        }
    }

    /// A call of a function that is declared by its first use.
    fn call(&mut self, name: &str, result: Type, args: &[Operand]) -> String {
        self.module.declarations.insert(format!("declare {result} @{name}({})", list(args.iter().map(|arg| arg.0))));
        format!("call {result} @{name}({})", list(args))
    }

    /// A call of an intrinsic that is named for its result's type.
    fn intrinsic(&mut self, name: &str, ty: Type, args: &[Operand]) -> String {
        self.call(&format!("llvm.{name}.{}", suffix(ty)), ty, args)
    }

    fn index(&mut self, base: &Operand, index: &Operand, scale: i64) -> String {
        if scale > 0 && scale < 1 << 32 {
            return format!("getelementptr [{scale} x i8], {base}, {index}");
        }
        let wide = Type::I64.with_lanes(index.0.lanes);
        let index = if index.0 == wide { index.clone() } else { self.name(wide, format!("sext {index} to {wide}")) };
        format!(
            "getelementptr i8, {base}, {}",
            self.name(wide, format!("mul {index}, {}", literal(wide, scale as u64)))
        )
    }

    /// Whether a lane of a mask is on. Its registers are merged first, which is quicker than packing them.
    fn any(&mut self, mask: Value) -> String {
        let mut held = self.raw(mask);
        while self.module.target.registers_for(held.0) > 1 {
            let half = held.0.with_lanes(held.0.lanes / 2);
            let [low, high] =
                [0, half.lanes].map(|start| self.name(half, shuffle(&held, &held, start..start + half.lanes)));
            held = self.name(half, format!("or {low}, {}", high.1));
        }
        let (lanes, mask) = (held.0.lanes, self.signs(held));
        let bits = self.name(Type::VOID, format!("bitcast {mask} to i{lanes}"));
        format!("icmp ne i{lanes} {}, 0", bits.1)
    }

    fn expression(&mut self, value: Value, args: &[Operand]) -> String {
        let (inst, ty) = (&self.f[value], self.f[value].ty);
        let unaligned = constant(Type::I32, 1);
        let access = |volatile: bool| if volatile { "volatile " } else { "" };
        match (&inst.op, args) {
            (Op::Unary(Unary::Opaque), [x]) => format!(r#"call {ty} asm "", "=r,0"({x})"#),
            (&Op::Cast(kind @ (Cast::FloatToSigned | Cast::FloatToUnsigned)), [x]) => {
                format!("freeze {}", self.name(ty, format!("{} {x} to {ty}", cast_name(kind, x.0, ty))))
            }
            (Op::Unary(Unary::FNeg), [x]) => format!("fneg {x}"),
            // Quick instruction selection knows no cast of an `i1`, and would give up on the whole block.
            (Op::Unary(Unary::Unlikely), [x]) => format!("and {x}, {}", literal(x.0, x.0.all_ones())),
            (&Op::Unary(operation), [x]) => {
                let defined_everywhere = matches!(operation, Unary::Abs | Unary::LeadingZeros | Unary::TrailingZeros);
                self.intrinsic(
                    unary_name(operation),
                    ty,
                    &[x.clone(), constant(Type::BOOL, 0)][..1 + usize::from(defined_everywhere)],
                )
            }
            (Op::Binary(Binary::RotateLeft), [x, count]) => {
                self.intrinsic("fshl", ty, &[x.clone(), x.clone(), count.clone()])
            }
            (&Op::Binary(operation), [x, y]) => match binary_name(operation) {
                Ok(name) => format!("{name} {x}, {}", y.1),
                Err(intrinsic) => self.intrinsic(intrinsic, ty, args),
            },
            (Op::Compare(Compare::Ne), _)
                if self.f[inst.args[0]].op == Op::MaskBits && self.f.constant(inst.args[1]) == Some(0) =>
            {
                self.any(self.f[inst.args[0]].args[0])
            }
            (&Op::Compare(comparison), [x, y]) => format!("{} {x}, {}", compare_name(comparison), y.1),
            (&Op::Cast(kind), [x]) => format!("{} {x} to {ty}", cast_name(kind, x.0, ty)),
            (Op::Select, _) => format!("select {}", list(args)),
            (Op::MulAdd, [x, y, z]) if !self.module.target.has_fma => {
                format!("fadd {}, {}", self.name(ty, format!("fmul {x}, {}", y.1)), z.1)
            }
            (Op::Fma | Op::MulAdd, _) => self.intrinsic("fma", ty, args),
            (&Op::Index(scale), [base, index]) => self.index(base, index, scale),
            (Op::Field(offset), [record]) => format!(
                "load {ty}, {}, align 1",
                self.name(Type::PTR, format!("getelementptr i8, {record}, i64 {offset}"))
            ),
            (Op::Load(how), [address]) => format!("load {}{ty}, {address}, align 1", access(how.volatile)),
            (Op::Store(how), [address, stored]) => {
                format!("store {}{stored}, {address}, align 1", access(how.volatile))
            }
            (Op::Atomic(Atomic::CompareExchange, _), _) => {
                let pair = self.name(Type::VOID, format!("cmpxchg {} seq_cst seq_cst", list(args)));
                format!("extractvalue {{ {ty}, i1 }} {}, 0", pair.1)
            }
            (&Op::Atomic(operation, _), _) => format!("atomicrmw {} {} seq_cst", atomic_name(operation), list(args)),
            (Op::Fence(true), _) => "fence seq_cst".into(),
            (Op::Fence(false), _) => "fence syncscope(\"singlethread\") seq_cst".into(),
            (Op::Call(name), _) => format!("call {} @{name}({})", self.returns_of(value), list(args)),
            (Op::Result(n), [call]) => format!("extractvalue {} {}, {n}", self.returns_of(inst.args[0]), call.1),
            // Registers are then saved around the call, and not all along the paths that avoid it.
            (Op::Support { name, .. }, _) => self.call(name, ty, args) + " cold",
            (Op::Intrinsic(name), _) => self.call(name, ty, args),
            (Op::Splat, [x]) => {
                let first = self.name(ty, format!("insertelement {ty} undef, {x}, i32 0"));
                format!("shufflevector {first}, {ty} undef, <{} x i32> zeroinitializer", ty.lanes)
            }
            (Op::Shuffle(lanes), [x, y]) => shuffle(x, y, lanes.iter()),
            (Op::Extract, _) => format!("extractelement {}", list(args)),
            (Op::Insert, _) => format!("insertelement {}", list(args)),
            (Op::MaskBits, [mask]) => {
                let bits = self.name(Type::VOID, format!("bitcast {mask} to i{}", mask.0.lanes));
                format!("{} i{} {} to i64", if mask.0.lanes == 64 { "bitcast" } else { "zext" }, mask.0.lanes, bits.1)
            }
            (op @ (Op::Prefetch | Op::FarPrefetch), [address]) => {
                let locality = if *op == Op::Prefetch { 3 } else { 2 };
                let [for_reading, locality, of_data] = [0, locality, 1].map(|flag| constant(Type::I32, flag));
                self.call("llvm.prefetch.p0", ty, &[address.clone(), for_reading, locality, of_data])
            }
            (Op::MaskedLoad, [address, mask]) => self.call(
                &format!("llvm.masked.load.{}.p0", suffix(ty)),
                ty,
                &[address.clone(), unaligned, mask.clone(), constant(ty, 0)],
            ),
            (Op::MaskedStore, [address, stored, mask]) => self.call(
                &format!("llvm.masked.store.{}.p0", suffix(stored.0)),
                ty,
                &[stored.clone(), address.clone(), unaligned, mask.clone()],
            ),
            (&(Op::Gather(scale) | Op::Scatter(scale)), [base, index, .., mask]) => {
                let expression = self.index(base, index, scale.into());
                let pointers = self.name(Type::PTR.with_lanes(mask.0.lanes), expression);
                let name = |verb: &str, ty: Type| format!("llvm.masked.{verb}.{}.{}", suffix(ty), suffix(pointers.0));
                match args {
                    [_, _, stored, _] => self.call(
                        &name("scatter", stored.0),
                        ty,
                        &[stored.clone(), pointers.clone(), unaligned, mask.clone()],
                    ),
                    _ => self.call(
                        &name("gather", ty),
                        ty,
                        &[pointers.clone(), unaligned, mask.clone(), constant(ty, 0)],
                    ),
                }
            }
            // `llc` refuses this, with the line in its message.
            (op, _) => format!("unlowered {op:?}"),
        }
    }

    fn returns_of(&self, call: Value) -> String {
        let callee = self.module.functions.iter().find(|f| self.f[call].op == Op::Call(f.name.clone()));
        result_type(callee.map_or(&[], |callee| &callee.returns))
    }
}

fn unary_name(operation: Unary) -> &'static str {
    match operation {
        Unary::FAbs => "fabs",
        Unary::Sqrt => "sqrt",
        Unary::Floor => "floor",
        Unary::Ceil => "ceil",
        Unary::RoundToZero => "trunc",
        Unary::RoundToEven => "rint",
        Unary::Abs => "abs",
        Unary::LeadingZeros => "ctlz",
        Unary::TrailingZeros => "cttz",
        Unary::CountOnes => "ctpop",
        Unary::SwapBytes => "bswap",
        Unary::ReverseBits => "bitreverse",
        Unary::FNeg
        | Unary::Unlikely
        | Unary::Canonical
        | Unary::Opaque
        | Unary::ReciprocalEstimate
        | Unary::RsqrtEstimate
        | Unary::Exponent
        | Unary::Mantissa => "unlowered",
    }
}

/// The name of an instruction, or else of an intrinsic.
fn binary_name(operation: Binary) -> Result<&'static str, &'static str> {
    use Binary::*;
    match operation {
        Add => Ok("add"),
        Sub => Ok("sub"),
        Mul => Ok("mul"),
        SDiv => Ok("sdiv"),
        UDiv => Ok("udiv"),
        SRem => Ok("srem"),
        URem => Ok("urem"),
        And => Ok("and"),
        Or => Ok("or"),
        Xor => Ok("xor"),
        Shl => Ok("shl"),
        LShr => Ok("lshr"),
        AShr => Ok("ashr"),
        FAdd => Ok("fadd"),
        FSub => Ok("fsub"),
        FMul => Ok("fmul"),
        FDiv => Ok("fdiv"),
        SMin => Err("smin"),
        SMax => Err("smax"),
        UMin => Err("umin"),
        UMax => Err("umax"),
        SAddSaturated => Err("sadd.sat"),
        UAddSaturated => Err("uadd.sat"),
        SSubSaturated => Err("ssub.sat"),
        USubSaturated => Err("usub.sat"),
        CopySign => Err("copysign"),
        RotateLeft | Scale | FMin | FMax => Err("unlowered"),
    }
}

fn atomic_name(operation: Atomic) -> &'static str {
    match operation {
        Atomic::Update(Binary::SMin) => "min",
        Atomic::Update(Binary::SMax) => "max",
        Atomic::Update(Binary::FMin) => "fmin",
        Atomic::Update(Binary::FMax) => "fmax",
        Atomic::Update(operation) => binary_name(operation).unwrap_or_else(|name| name),
        Atomic::Exchange | Atomic::CompareExchange => "xchg",
    }
}

fn compare_name(comparison: Compare) -> &'static str {
    match comparison {
        Compare::Eq => "icmp eq",
        Compare::Ne => "icmp ne",
        Compare::SLt => "icmp slt",
        Compare::SLe => "icmp sle",
        Compare::ULt => "icmp ult",
        Compare::ULe => "icmp ule",
        Compare::FEq => "fcmp oeq",
        Compare::FLt => "fcmp olt",
        Compare::FLe => "fcmp ole",
        Compare::FUnordered => "fcmp uno",
    }
}

fn cast_name(kind: Cast, from: Type, to: Type) -> &'static str {
    match kind {
        Cast::Truncate => "trunc",
        Cast::ZeroExtend => "zext",
        Cast::SignExtend => "sext",
        Cast::FloatResize if to.bits() > from.bits() => "fpext",
        Cast::FloatResize => "fptrunc",
        Cast::FloatToSigned => "fptosi",
        Cast::FloatToUnsigned => "fptoui",
        Cast::SignedToFloat => "sitofp",
        Cast::UnsignedToFloat => "uitofp",
        Cast::Bits if from.scalar == Scalar::Ptr => "ptrtoint",
        Cast::Bits if to.scalar == Scalar::Ptr => "inttoptr",
        Cast::Bits => "bitcast",
    }
}
