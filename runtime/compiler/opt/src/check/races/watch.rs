//! The code with which one access reads and leaves stamps.
//!
//! Lanes of one vector stamp a cell at the same moment, so each reads its stamp back to see whether another's won.

use clforge_abi::check::{PLANES, Role, Roles, Test};
use clforge_ir::{Atomic, Binary, Builder, Cast, Compare, Op, Space, Type, Value};

use super::plan::Class;
use super::stamp::{Format, Own, RELEASES};
use crate::check::extent::Visit;
use crate::check::sites::{Sites, Subject};

/// The cells up to which no loop is made.
const STRAIGHT: u64 = 4;

/// What one side of a step does to the stamps of one address space.
#[derive(Clone, Copy)]
pub struct Duty {
    pub format: Format,
    pub class: Class,
    pub role: Role,
    /// The roles whose stamps it could find a race in.
    pub rivals: Roles,
    pub leaves_stamp: bool,
    /// The lowest bits of its stamp.
    pub access: i64,
    pub may_have_acquired: bool,
}

pub struct Watcher<'a, 'm> {
    pub sites: &'a mut Sites<'m>,
    pub accesses: &'a [Value],
    pub visit: Visit,
    pub duty: Duty,
    pub own: Own,
}

/// Divides by the size of a cell, through the sums and products that made the offset, so that neighbours stay so.
pub fn cell_number(b: &mut Builder<'_>, bytes: Value, cell_bytes: u64) -> Value {
    /// A number of whole cells, and the bytes that are left.
    fn split(b: &mut Builder<'_>, bytes: Value, by: i64, depth: u32) -> [Value; 2] {
        let zero = b.bits(Type::I64, 0);
        let exactly = |b: &Builder<'_>, n: Value| b.f.signed_constant(n).filter(|n| n % by == 0).map(|n| n / by);
        if let Some(cells) = exactly(b, bytes) {
            return [b.int(Type::I64, cells), zero];
        }
        if let Some((x, factor)) = b.made_by(bytes, Binary::Mul)
            && let Some(cells) = exactly(b, factor)
        {
            return [b.with(Binary::Mul, x, cells), zero];
        }
        let Some((x, y)) = b.made_by(bytes, Binary::Add).filter(|_| depth > 0) else { return [zero, bytes] };
        let (x, y) = (split(b, x, by, depth - 1), split(b, y, by, depth - 1));
        [0, 1].map(|n| b.binary(Binary::Add, x[n], y[n]))
    }
    let [cells, rest] = split(b, bytes, cell_bytes as i64, 6);
    let more = b.with(Binary::AShr, rest, cell_bytes.ilog2().into());
    b.binary(Binary::Add, more, cells)
}

impl Watcher<'_, '_> {
    /// Gives `visit` the addresses of each cell's stamps, and what it yielded for the cell before.
    fn fold_cells<const N: usize>(
        &self,
        b: &mut Builder<'_>,
        initial: [Value; N],
        visit: impl Fn(&mut Builder<'_>, [Value; PLANES], [Value; N]) -> [Value; N],
    ) -> [Value; N] {
        let (Visit { extent, subject, .. }, size) = (self.visit, self.duty.format.ty().bytes() as i64);
        let [first, count] =
            [extent.offset, subject.bytes].map(|bytes| cell_number(b, bytes, self.duty.class.cell_bytes));
        let starts = extent.planes.map(|plane| b.index(plane, first, size));
        let step = |b: &mut Builder<'_>, n: Value, so_far: [Value; N]| {
            let stamps = starts.map(|start| b.index(start, n, size));
            visit(b, stamps, so_far)
        };
        if let Some(count @ ..=STRAIGHT) = b.f.constant(count) {
            return (0..count).fold(initial, |so_far, n| {
                let n = b.bits(Type::I64, n);
                step(b, n, so_far)
            });
        }
        let rest = |state: &[Value]| std::array::from_fn(|k| state[k + 1]);
        let initial = [&[b.bits(Type::I64, 0)], &initial[..]].concat();
        let body = |b: &mut Builder<'_>, state: &[Value]| {
            [&[b.with(Binary::Add, state[0], 1)], &step(b, state[0], rest(state))[..]].concat()
        };
        rest(&b.while_loop(&initial, |b, state| b.compare(Compare::SLt, state[0], count), body))
    }

    fn load(&self, b: &mut Builder<'_>, address: Value) -> Value {
        b.load(self.duty.format.space(), self.duty.format.ty(), address)
    }

    /// The stamp at `address` if this access races with it, and otherwise `found`.
    fn look(&self, b: &mut Builder<'_>, address: Value, found: Value) -> Value {
        let stamp = self.load(b, address);
        let mut races = self.own.is_rival(b, stamp);
        if self.duty.may_have_acquired {
            let flag = b.with(Binary::And, stamp, RELEASES);
            let is_unreleased = b.compare_with(Compare::Eq, flag, 0);
            races = b.binary(Binary::And, races, is_unreleased);
        }
        b.select(races, stamp, found)
    }

    fn stamp_unless_rival(&self, b: &mut Builder<'_>, address: Value) {
        let old = self.load(b, address);
        let is_taken = self.own.is_rival(b, old);
        let is_free = b.not(is_taken);
        b.if_then(is_free, |b| b.store(self.duty.format.space(), address, self.own.stamp));
    }

    /// Any number of work-items may read a cell. The stamps of two are enough: no writer is both.
    fn join(&self, b: &mut Builder<'_>, first: Value, second: Value) {
        self.stamp_unless_rival(b, first);
        b.push(Op::Fence(false), Type::VOID, &[]);
        let kept = self.load(b, first);
        let has_company = self.own.is_rival(b, kept);
        b.if_then(has_company, |b| self.stamp_unless_rival(b, second));
    }

    pub fn before(&mut self, b: &mut Builder<'_>) {
        let Duty { format, class, role, rivals, leaves_stamp, .. } = self.duty;
        let op = b.f[self.accesses[0]].op.clone();
        let is_plain_store = role == Role::Write && matches!(op, Op::Store(_));
        let (none, never) = (b.bits(format.ty(), 0), b.boolean(false));
        let [rival, rival_store, has_unwritten, has_written] = self.fold_cells(
            b,
            [none, none, never, never],
            |b, stamps, [mut rival, mut rival_store, unwritten, written]| {
                for other in rivals.iter() {
                    let found = if is_plain_store && other == Role::Write { &mut rival_store } else { &mut rival };
                    other.planes().for_each(|plane| *found = self.look(b, stamps[plane], *found));
                }
                let mut writers = none;
                for writer in class.stamped.iter().filter(|role| role.writes()) {
                    let stamp = self.load(b, stamps[writer.planes().start]);
                    writers = b.binary(Binary::Or, writers, stamp);
                }
                match stamps[role.planes()] {
                    [only] if leaves_stamp => b.store(format.space(), only, self.own.stamp),
                    [first, second] if leaves_stamp => self.join(b, first, second),
                    _ => {}
                }
                let [is_unwritten, is_written] = [Compare::Eq, Compare::Ne].map(|test| b.compare(test, writers, none));
                [
                    rival,
                    rival_store,
                    b.binary(Binary::Or, unwritten, is_unwritten),
                    b.binary(Binary::Or, written, is_written),
                ]
            },
        );
        self.report_race(b, rival, false);
        if is_plain_store {
            self.report_race(b, rival_store, true);
        }
        let is_unwritten = match op {
            _ if format.space() != Space::Local => return,
            // A copy may carry a struct's padding along.
            Op::Copy { .. } if !role.writes() => {
                let is_blank = b.not(has_written);
                b.binary(Binary::And, is_blank, has_unwritten)
            }
            Op::Atomic(Atomic::Exchange, _) => return,
            Op::Load(_) | Op::Atomic(..) => has_unwritten,
            _ => return,
        };
        self.sites.report_if(b, is_unwritten, Test::Written, Some(self.visit.subject));
    }

    /// Finds a write that another lane made to the same cell.
    pub fn after(&mut self, b: &mut Builder<'_>) {
        b.push(Op::Fence(false), Type::VOID, &[]);
        let none = b.bits(self.duty.format.ty(), 0);
        let [rival] = self.fold_cells(b, [none], |b, stamps, [found]| [self.look(b, stamps[0], found)]);
        self.report_race(b, rival, matches!(b.f[self.accesses[0]].op, Op::Store(_)));
    }

    /// Reports the stamp that was found, if any was. Work-items that all store one value, as in setting a flag, get the
    /// same result in any order, so `unless_alike` lets a store pass if memory holds its value.
    fn report_race(&mut self, b: &mut Builder<'_>, rival: Value, unless_alike: bool) {
        let (Duty { format, role, .. }, is_found) = (self.duty, b.compare_with(Compare::Ne, rival, 0));
        b.if_then(is_found, |b| {
            let mut differs = b.boolean(!unless_alike);
            for &store in self.accesses.iter().filter(|_| unless_alike) {
                let (address, value) = (b.f[store].args[0], b.f[store].args[1]);
                let ty = b.ty(value).as_integer();
                let (held, stored) = (b.load(self.visit.touch.space, ty, address), b.cast(Cast::Bits, value, ty));
                let here = b.compare(Compare::Ne, held, stored);
                differs = b.binary(Binary::Or, differs, here);
            }
            let subject = Subject { other: format.reported(b, rival), ..self.visit.subject };
            self.sites.report_if(b, differs, Test::Race { role, numbering: format.numbering }, Some(subject));
        });
    }
}
