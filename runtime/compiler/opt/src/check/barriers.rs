//! Finds barriers that only part of a work-group reaches.
//!
//! Each work-item notes in local memory which barrier it has come to, or that it has ended. After a barrier it compares
//! its note with the next work-item's, in a ring. Two sets of notes take turns, so that one is never overwritten
//! while it is being read.

use clforge_abi::MAX_WORK_GROUP_SIZE;
use clforge_abi::check::Test;
use clforge_ir::{Binary, Block, Builder, Compare, Function, Op, Space, Terminator, Type, Value, Variable};

use super::place_in_group;
use super::sites::Sites;

const ENDED: i64 = 0;

pub fn check_barriers(f: &mut Function, sites: &mut Sites<'_>) {
    let turn = f.add_variable(Type::I32);
    let notes = Builder::new(f, Block::ENTRY).alloca(Space::Local, 2 * 4 * MAX_WORK_GROUP_SIZE, 64);
    let mut number = ENDED;
    for block in f.block_ids() {
        let (insts, terminator) = (std::mem::take(&mut f[block].insts), std::mem::take(&mut f[block].terminator));
        let b = &mut Builder::new(f, block);
        if block == Block::ENTRY {
            let zero = b.bits(Type::I32, 0);
            b.set(turn, zero);
        }
        for inst in insts {
            if b.f[inst].op != Op::Barrier {
                b.append(inst);
                continue;
            }
            number += 1;
            b.location = b.f[inst].location;
            let current = note(b, notes, turn, number);
            b.append(inst);
            compare_notes(b, sites, current, number);
            let before = b.get(turn);
            let other = b.with(Binary::Xor, before, MAX_WORK_GROUP_SIZE as i64);
            b.set(turn, other);
        }
        if matches!(terminator, Terminator::Return(_) | Terminator::Unreachable) {
            note(b, notes, turn, ENDED);
        }
        b.end(terminator);
    }
    crate::ssa::mem2reg(f);
}

/// Yields the set of notes whose turn it is.
fn note(b: &mut Builder<'_>, notes: Value, turn: Variable, number: i64) -> Value {
    let (start, (item, _), number) = (b.get(turn), place_in_group(b), b.int(Type::I32, number));
    let current = b.index(notes, start, 4);
    let own = b.index(current, item, 4);
    b.store(Space::Local, own, number);
    current
}

fn compare_notes(b: &mut Builder<'_>, sites: &mut Sites<'_>, notes: Value, number: i64) {
    let (item, count) = place_in_group(b);
    let next = b.with(Binary::Add, item, 1);
    let is_last = b.compare(Compare::Eq, next, count);
    let other = b.if_else(is_last, |b, is_last| {
        let address = if is_last { notes } else { b.index(notes, next, 4) };
        vec![b.load(Space::Local, Type::I32, address)]
    });
    let differs = b.compare_with(Compare::Ne, other[0], number);
    sites.report_if(b, differs, Test::Barrier, None);
}
