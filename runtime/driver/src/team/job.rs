//! How a job's units are dealt out among the members of a team.

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

use crossbeam_utils::CachePadded;

use crate::sync::atomic::Ordering::Relaxed;
use crate::sync::atomic::{AtomicBool, AtomicU64};

/// A member takes at most this fraction of a share at once, which bounds the imbalance that one piece can cause.
const PIECES_PER_SHARE: u64 = 16;

/// Runs a range of units.
pub type Body<'a> = &'a (dyn Fn(Range<u64>) + Sync);

pub struct Job<'a> {
    body: Body<'a>,
    units: u64,
    deal: Deal,
    panicked: AtomicBool,
}

enum Deal {
    Shares(Shares),
    /// One unit at a time, starting with this one.
    InOrder(AtomicU64),
}

/// One contiguous share for each member, so that repeated launches find their data in the same core's cache. A member
/// takes pieces from the front of its own share, then steals from the back of the others'.
struct Shares {
    /// Units to a block. Shares count blocks, so that both ends of one fit a single atomic.
    block: u64,
    largest_piece: u64,
    /// The blocks that are left of each share: the first in the low half, the end in the high half.
    left: Vec<CachePadded<AtomicU64>>,
}

impl<'a> Job<'a> {
    /// Every piece starts at a multiple of `grain`.
    pub fn in_shares(units: u64, grain: u64, members: usize, body: Body<'a>) -> Self {
        let block = grain * units.div_ceil(grain).div_ceil(u32::MAX.into());
        let blocks = units.div_ceil(block);
        let members = blocks.min(members as u64);
        let share = |member| AtomicU64::new(pack(blocks * member / members..blocks * (member + 1) / members)).into();
        let largest_piece = (blocks / members).div_ceil(PIECES_PER_SHARE);
        Self::new(body, units, Deal::Shares(Shares { block, largest_piece, left: (0..members).map(share).collect() }))
    }

    pub fn in_order(units: u64, body: Body<'a>) -> Self {
        Self::new(body, units, Deal::InOrder(AtomicU64::new(0)))
    }

    fn new(body: Body<'a>, units: u64, deal: Deal) -> Self {
        Self { body, units, deal, panicked: AtomicBool::new(false) }
    }

    /// Runs pieces until none is left to take. The leader is member 0.
    pub fn work(&self, member: usize, mut after_piece: impl FnMut()) {
        match &self.deal {
            Deal::InOrder(next) => {
                while let Ok(unit) = next.fetch_update(Relaxed, Relaxed, |unit| (unit < self.units).then(|| unit + 1)) {
                    (self.body)(unit..unit + 1);
                }
            }
            Deal::Shares(shares) if member < shares.left.len() => {
                for owner in (member..shares.left.len()).chain(0..member) {
                    while let Some(Range { start, end }) = shares.take(owner, owner == member) {
                        (self.body)(start * shares.block..end.saturating_mul(shares.block).min(self.units));
                        after_piece();
                    }
                }
            }
            Deal::Shares(_) => {}
        }
    }

    /// The same on a worker's thread, which must outlive a panic.
    pub fn help(&self, member: usize) {
        if panic::catch_unwind(AssertUnwindSafe(|| self.work(member, || ()))).is_err() {
            self.panicked.store(true, Relaxed);
        }
    }

    /// Passes a worker's panic on to the leader, once all have left.
    pub fn conclude(&self) {
        assert!(!self.panicked.load(Relaxed), "a worker panicked");
    }
}

impl Shares {
    /// Pieces shrink towards the end of a share, so that the members finish together.
    fn take(&self, owner: usize, from_front: bool) -> Option<Range<u64>> {
        let mut piece = 0..0;
        let split = |packed| {
            let Range { start, end } = unpack(packed);
            let length = (end - start).div_ceil(2).min(self.largest_piece);
            let rest;
            (piece, rest) = match from_front {
                true => (start..start + length, start + length..end),
                false => (end - length..end, start..end - length),
            };
            (length > 0).then(|| pack(rest))
        };
        self.left[owner].fetch_update(Relaxed, Relaxed, split).ok().map(|_| piece)
    }
}

fn pack(blocks: Range<u64>) -> u64 {
    blocks.end << 32 | blocks.start
}

fn unpack(packed: u64) -> Range<u64> {
    packed & u64::from(u32::MAX)..packed >> 32
}
