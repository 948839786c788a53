//! What instructions do to memory, and which of them are tested as one access.

use clforge_ir::{Address, Function, Op, Space, Type, Value};

/// One side of an instruction that touches memory.
#[derive(Clone, Copy)]
pub struct Touch {
    pub address: Value,
    pub space: Space,
    pub writes: bool,
    /// `None` for a copy or a fill, whose last argument is its length.
    pub bytes: Option<u64>,
    pub align: u16,
}

pub fn touches(f: &Function, inst: Value) -> Vec<Touch> {
    let args = &f[inst].args;
    let scalar = |space, writes, ty: Type, align: u16| {
        let align = if align == 0 { ty.bytes() as u16 } else { align };
        vec![Touch { address: args[0], space, writes, bytes: Some(ty.bytes()), align }]
    };
    let bulk = |n: usize, space| Touch { address: args[n], space, writes: n == 0, bytes: None, align: 1 };
    match f[inst].op {
        Op::Load(access) => scalar(access.space, false, f[inst].ty, access.align),
        Op::Store(access) => scalar(access.space, true, f[args[1]].ty, access.align),
        Op::Atomic(_, space) => scalar(space, true, f[inst].ty, 0),
        Op::Copy { to, from } => vec![bulk(1, from), bulk(0, to)],
        Op::Fill(space) => vec![bulk(0, space)],
        _ => Vec::new(),
    }
}

/// The pointer that an address is built on, and a power of two that divides the distance between them.
pub fn root_and_step(f: &Function, address: Value) -> (Value, u64) {
    let address = Address::of(f, address);
    (address.root, address.alignment(1 << 16) as u64)
}

/// Cuts a block's instructions into steps, each of which is one instruction or shares one test.
pub fn steps<'i>(f: &Function, mut insts: &'i [Value]) -> Vec<&'i [Value]> {
    let mut steps = Vec::new();
    while !insts.is_empty() {
        let (step, later) = insts.split_at(run_length(f, insts));
        steps.push(step);
        insts = later;
    }
    steps
}

/// The instructions of a step that touch memory.
pub fn accesses(f: &Function, step: &[Value]) -> Vec<Value> {
    step.iter().copied().filter(|&inst| !touches(f, inst).is_empty()).collect()
}

/// How many instructions share the first one's test: the loads or stores of one vector's lanes, and their addresses.
fn run_length(f: &Function, insts: &[Value]) -> usize {
    let first = &f[insts[0]];
    let (Op::Load(_) | Op::Store(_), &[Touch { address, bytes: Some(bytes), writes, .. }]) =
        (&first.op, &touches(f, insts[0])[..])
    else {
        return 1;
    };
    let (base, mut next) = f.split_offset(address);
    let mut length = 1;
    for (n, &inst) in insts.iter().enumerate().skip(1).take(32).take_while(|_| first.ty != Type::PTR) {
        if matches!(f[inst].op, Op::Index(_)) && f.split_offset(inst).0 == base {
            continue;
        }
        next = next.wrapping_add(bytes as i64);
        let follows = |touch: &Touch| {
            (touch.writes, touch.bytes) == (writes, Some(bytes)) && f.split_offset(touch.address) == (base, next)
        };
        let is_alike =
            std::mem::discriminant(&f[inst].op) == std::mem::discriminant(&first.op) && f[inst].ty == first.ty;
        if !is_alike || f[inst].location != first.location || !touches(f, inst).iter().all(follows) {
            break;
        }
        length = n + 1;
    }
    length
}
