//! Tells which memory each barrier orders.
//!
//! This device orders all memory at any barrier, but OpenCL promises only the spaces that its flags name. So
//! `barrier(CLK_LOCAL_MEM_FENCE)` between two accesses to global memory leaves a race.

use clforge_ir::mangling::Prototype;
use clforge_ir::{Builder, Function, Map, Op, Space, Type, Value};

use crate::check::sites::{Sites, place};
use crate::check::{is, remove};

/// `(flags)`: a stand-in that comes just before a barrier of the source.
const FLAGS: &str = "barrier flags";
/// The spaces that have races. Each one's flag is the bit of its place here.
pub const SHARED: [Space; 2] = [Space::Local, Space::Global];

/// Keeps the flags of a call to a built-in, if that is a barrier.
pub fn note_barrier_flags(b: &mut Builder<'_>, mangled: &str, args: &[Value]) {
    let is_barrier =
        Prototype::parse(mangled).is_some_and(|called| matches!(called.name, "barrier" | "work_group_barrier"));
    if let Some(&flags) = args.first().filter(|_| is_barrier) {
        b.push(Op::Support { name: FLAGS.into(), pure: false }, Type::VOID, &[flags]);
    }
}

/// The flags of each barrier for which they are known. Any other orders all memory.
pub struct Fences(Map<Value, u64>);

impl Fences {
    /// Leaves none of the stand-ins.
    pub fn take(f: &mut Function, sites: &mut Sites<'_>) -> Self {
        let mut fences = Self(Map::default());
        // A fence beside a barrier may make up for a missing flag.
        if !f.contains(|op| matches!(op, Op::Fence(_))) {
            let mut flags = None;
            for inst in f.insts() {
                match &f[inst].op {
                    op if is(op, FLAGS) => flags = f.constant(f[inst].args[0]),
                    Op::Barrier => fences.0.extend(flags.take().map(|flags| (inst, flags))),
                    _ => {}
                }
            }
        }
        for (space, places) in SHARED.into_iter().zip(&mut sites.checks.barriers_without_fence) {
            let without = f.insts().filter(|&inst| f[inst].op == Op::Barrier && !fences.orders(f, inst, space));
            places.extend(without.map(|inst| place(sites.files, f[inst].location)));
        }
        remove(f, &[FLAGS]);
        fences
    }

    /// Whether an instruction is a barrier that orders this space.
    pub fn orders(&self, f: &Function, inst: Value, space: Space) -> bool {
        f[inst].op == Op::Barrier && self.0.get(&inst).is_none_or(|flags| flags >> number_of(space) & 1 != 0)
    }
}

/// A space's place in [`SHARED`].
pub fn number_of(space: Space) -> usize {
    SHARED.iter().position(|&shared| shared == space).expect("no other space has races")
}
