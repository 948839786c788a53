//! Runs one work-item's scalar IR on the host's own memory.

use std::mem::transmute;

use clforge_abi::support;
use clforge_codegen::Isa;
use clforge_ir::evaluate::{evaluate, float, float_bits};
use clforge_ir::{Binary, Block, Cast, Function, Op, Target, Terminator, Type, Unary, Value};

use crate::instantiate;

pub const TARGETS: [&Target; 3] = [Isa::Avx512.target(), Isa::Avx2.target(), Isa::Sse2.target()];

pub fn mangled(name: &str, params: &str) -> String {
    format!("_Z{}{name}{params}", name.len())
}

/// The bits of the nearest float.
pub fn bits_of(ty: Type, value: f64) -> u64 {
    float_bits(ty, value)
}

pub fn value_of(ty: Type, bits: u64) -> f64 {
    float(ty, bits).unwrap()
}

pub struct Interpreter {
    function: Function,
    values: clforge_ir::Table<clforge_ir::Value, u64>,
    /// What allocas and constant data point to.
    _memory: Vec<Vec<u8>>,
}

impl Interpreter {
    pub fn of(name: &str, params: &str, target: &Target) -> Self {
        let function = instantiate(&mangled(name, params), target);
        Self::new(function.unwrap_or_else(|| panic!("there is no {name} for {params}")))
    }

    pub fn new(function: Function) -> Self {
        function.verify().unwrap();
        let mut memory: Vec<Vec<u8>> = Vec::new();
        let mut keep = |bytes: Vec<u8>| memory.push_mut(bytes).as_mut_ptr() as u64;
        let initial = function.values().map(|inst| match &inst.op {
            Op::Const(bits) => *bits,
            Op::Data(bytes) => keep(bytes.to_vec()),
            Op::Alloca { size, .. } => keep(vec![0; *size as usize]),
            _ => 0,
        });
        Self { values: initial.collect(), function, _memory: memory }
    }

    /// Pointers among the arguments must be valid for what the function does with them.
    pub fn call(&mut self, args: &[u64]) -> Vec<u64> {
        let (mut block, mut passed) = (Block::ENTRY, args.to_vec());
        loop {
            let data = &self.function[block];
            for (&param, bits) in data.params.iter().zip(passed) {
                self.values[param] = bits & self.function[param].ty.all_ones();
            }
            for &inst in &data.insts {
                self.values[inst] = self.step(inst);
            }
            let read = |values: &[Value]| values.iter().map(|&value| self.values[value]).collect();
            let edge = match &data.terminator {
                Terminator::Jump(edge) => edge,
                Terminator::Branch(condition, edges) => &edges[usize::from(self.values[*condition] == 0)],
                Terminator::Return(results) => return read(results),
                Terminator::Unreachable => panic!("a block has no end"),
            };
            (block, passed) = (edge.target, read(&edge.args));
        }
    }

    fn step(&self, value: Value) -> u64 {
        let (inst, mut args) = (&self.function[value], [0; 5]);
        let (ty, operands) = (inst.ty, inst.args.as_slice());
        for (slot, operand) in args.iter_mut().zip(operands) {
            *slot = self.values[*operand];
        }
        let (from, [a, b, c, ..]) = (self.function[operands[0]].ty, args);
        let compute =
            |op: &Op, args: &[u64]| evaluate(op, ty, from, args).unwrap_or_else(|| unfolded(op, ty, from, args));
        match &inst.op {
            Op::Select if a != 0 => b,
            Op::Select => c,
            Op::MulAdd => compute(&Op::Binary(Binary::FAdd), &[compute(&Op::Binary(Binary::FMul), &[a, b]), c]),
            Op::Index(scale) => a.wrapping_add_signed(self.function[operands[1]].ty.signed(b).wrapping_mul(*scale)),
            Op::Field(offset) => load(a + u64::from(*offset), ty),
            Op::Load(_) => load(a, ty),
            Op::Store(_) => {
                let size = self.function[operands[1]].ty.bytes() as usize;
                // SAFETY: tests pass valid pointers.
                unsafe { (a as *mut u8).copy_from(b.to_le_bytes().as_ptr(), size) };
                0
            }
            Op::Support { name, .. } => call_support(name, ty, args),
            op => compute(op, &args[..operands.len()]),
        }
    }
}

fn load(address: u64, ty: Type) -> u64 {
    let mut bytes = [0; 8];
    // SAFETY: tests pass valid pointers.
    unsafe { bytes.as_mut_ptr().copy_from(address as *const u8, ty.bytes() as usize) };
    u64::from_le_bytes(bytes)
}

fn call_support(name: &str, ty: Type, [a, b, c, d, e]: [u64; 5]) -> u64 {
    type OfIntegers = extern "C" fn(u64, u32, u32, u32, u64);
    let address = clforge_exec::support::resolve(name).unwrap();
    // SAFETY: these are the types of the math and of the pixel functions.
    unsafe {
        match (name, ty) {
            (support::FMOD, _) => {
                transmute::<*const (), extern "C" fn(f64, f64) -> f64>(address)(f64::from_bits(a), f64::from_bits(b))
            }
            (_, Type::F64) => transmute::<*const (), extern "C" fn(f64) -> f64>(address)(f64::from_bits(a)),
            _ => {
                transmute::<*const (), OfIntegers>(address)(a, b as u32, c as u32, d as u32, e);
                0.0
            }
        }
    }
    .to_bits()
}

/// What the compiler leaves to the CPU: NaNs, halves, conversions out of range, and estimates.
fn unfolded(op: &Op, ty: Type, from: Type, args: &[u64]) -> u64 {
    let (Some(x), y) = (float(from, args[0]).filter(|_| *op != Op::Cast(Cast::Bits)), args.get(1)) else {
        return args[0];
    };
    if matches!(op, Op::Cast(Cast::FloatToSigned | Cast::FloatToUnsigned)) {
        return 1 << (ty.bits() - 1);
    }
    let y = y.map_or(0.0, |&bits| value_of(from, bits));
    // As far off as the instruction may be, either way.
    let estimate = |exact: f64| exact * (1.0 + [0.99, -0.99, 0.3][args[0] as usize % 3] / 16384.0);
    let value = match op {
        Op::Cast(Cast::FloatResize) => x,
        Op::Unary(Unary::ReciprocalEstimate) => estimate(x.recip()),
        Op::Unary(Unary::RsqrtEstimate) => estimate(x.sqrt().recip()),
        Op::Binary(Binary::FMin) => x.min(y),
        Op::Binary(Binary::FMax) => x.max(y),
        Op::Binary(Binary::CopySign) => x.copysign(y),
        _ => {
            assert!(matches!(ty, Type::F32 | Type::F64), "{op:?} on {ty}");
            f64::NAN
        }
    };
    bits_of(ty, value)
}
