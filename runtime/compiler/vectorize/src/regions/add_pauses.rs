//! Makes each loop that waits give its core away now and then, to the thread that it may be waiting for.
//!
//! The call also keeps every later pass from moving the loop's loads out of it.

use clforge_abi::support::PAUSE;
use clforge_ir::{Builder, Function, Op, Terminator, Type};

use crate::analysis::{Waiting, waiting_loops, watches_memory};

/// Returns whom the kernel may wait for. `callees` are the functions that it still calls.
pub fn add_pauses(kernel: &mut Function, callees: &mut [Function]) -> Waiting {
    let (calls_watch, mut most) = (callees.iter().any(watches_memory), Waiting::Never);
    for f in callees.iter_mut().chain([kernel]) {
        let cfg = f.cfg();
        for (header, waiting) in waiting_loops(f, calls_watch) {
            most = most.max(waiting);
            for &latch in cfg.predecessors(header).iter().filter(|&&from| cfg.retreats(from, header)) {
                let pause = f.add_block();
                let back = f[latch].terminator.edges_mut().iter_mut().find(|edge| edge.target == header);
                let back = std::mem::replace(back.expect("a latch leads to its header"), pause.into());
                let mut b = Builder::new(f, pause);
                b.push(Op::Support { name: PAUSE.into(), pure: false }, Type::VOID, &[]);
                b.end(Terminator::Jump(back));
            }
        }
    }
    most
}
