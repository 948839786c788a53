//! Makes each loop that waits give its core away now and then, to the thread that it may be waiting for.
//!
//! The call also keeps every later pass from moving the loop's loads out of it.

use std::iter;

use clforge_abi::support::PAUSE;
use clforge_ir::{Binary, Block, Builder, Compare, Function, Op, Terminator, Type, Unary, Value};

use crate::analysis::{Waiting, waiting_loops, watches_memory};

/// Spinning for so long costs about as much as a call to the system. A loop that only retries an update ends sooner.
const SPINS: i64 = 64;
/// The same for a loop that [`advances`]. On a busy machine, each pause may cost it a whole time slice.
const STEPS: i64 = 1 << 20;

/// Returns whom the kernel may wait for. `callees` are the functions that it still calls.
pub fn add_pauses(kernel: &mut Function, callees: &mut [Function]) -> Waiting {
    let (calls_watch, mut most) = (callees.iter().any(watches_memory), Waiting::Never);
    for (f, is_called) in callees.iter_mut().map(|callee| (callee, true)).chain([(kernel, false)]) {
        let cfg = f.cfg();
        for (header, waiting) in waiting_loops(f, calls_watch, is_called) {
            most = most.max(waiting);
            pause_now_and_then(f, header, &cfg.latches(header).collect::<Vec<_>>());
        }
    }
    most
}

/// Whether each iteration computes a new number from one that the loop carries, as a search does that stops once another
/// has succeeded. Such a loop is seldom just waiting.
fn advances(f: &Function, header: Block, latches: &[Block]) -> bool {
    let (cfg, carried) = (f.cfg(), &f[header].params);
    let is_step = |&inst: &Value| {
        matches!(f[inst].op, Op::Binary(_))
            && f[inst].ty != Type::BOOL
            && f[inst].args.iter().any(|arg| carried.contains(arg))
    };
    latches.iter().all(|&latch| {
        let always_run = iter::successors(Some(latch), |&block| (block != header).then(|| cfg.dominator(block)));
        always_run.flat_map(|block| &f[block].insts).any(is_step)
    })
}

fn pause_now_and_then(f: &mut Function, header: Block, latches: &[Block]) {
    let period = if advances(f, header, latches) { STEPS } else { SPINS };
    let (iterations, zero) = (f.add_param(header, Type::I32), Builder::new(f, header).int(Type::I32, 0));
    let edges = f.blocks_mut().flat_map(|block| block.terminator.edges_mut());
    edges.filter(|edge| edge.target == header).for_each(|edge| edge.args.push(zero));
    for &latch in latches {
        let pause = f.add_block();
        let back = f[latch].terminator.edges_mut().iter_mut().find(|edge| edge.target == header);
        let mut back = std::mem::replace(back.expect("a latch leads to its header"), pause.into());
        let mut b = Builder::new(f, pause);
        let counted = b.with(Binary::Add, iterations, 1);
        let spins = b.with(Binary::URem, counted, period);
        let is_due = b.compare_with(Compare::Eq, spins, 0);
        let is_due = b.unary(Unary::Unlikely, is_due);
        b.if_then(is_due, |b| _ = b.push(Op::Support { name: PAUSE.into(), pure: false }, Type::VOID, &[]));
        *back.args.last_mut().expect("it was added above") = counted;
        b.end(Terminator::Jump(back));
    }
}
