//! Tells a loop that retries an update, until no other work-item gets in between, from one that waits.
//!
//! ```c
//! for (uint old = *sum, seen; (seen = atomic_cmpxchg(sum, old, add(old, x))) != old;) old = seen;
//! ```

use clforge_ir::{Atomic, Block, Cast, Compare, Op, Terminator, Value};

use super::candidate::Candidate;

impl Candidate<'_> {
    /// Whether the loop ends once an update has gone through, whatever else may end it. An atomic maximum is such a loop.
    pub fn ends_on_success(&self) -> bool {
        self.has_sure_exit(|test, truth| {
            self.tests_retry(test) && truth != (self.f[test].op == Op::Compare(Compare::Ne))
        })
    }

    /// Whether a value tells if a compare-exchange went through, which expected what the loop last read and which every
    /// iteration reaches. If it fails, another work-item has got through.
    pub fn tests_retry(&self, value: Value) -> bool {
        let (f, cfg, header) = (self.f, self.f.cfg(), self.header());
        let bare = |value: Value| f.before_casts(value, |kind, _| kind == Cast::Bits);
        let (Op::Compare(Compare::Eq | Compare::Ne | Compare::FEq), &[x, y]) = (&f[value].op, &f[value].args[..])
        else {
            return false;
        };
        // `if (seen != old) old = seen;` leaves a choice, of which only the arm for a failure matters.
        let after_failure = |next: Value| {
            let (test, [if_true, if_false]) = self.as_choice(next)?;
            let (&Op::Compare(comparison), &[p, q]) = (&f[test].op, &f[test].args[..]) else { return None };
            match comparison {
                _ if [p, q] != [x, y] && [p, q] != [y, x] => None,
                Compare::Ne => Some(if_true),
                Compare::Eq | Compare::FEq => Some(if_false),
                _ => None,
            }
        };
        [(bare(x), bare(y)), (bare(y), bare(x))].into_iter().any(|(exchange, seen)| {
            let (Op::Atomic(Atomic::CompareExchange, _), &[address, expected, _]) =
                (&f[exchange].op, &f[exchange].args[..])
            else {
                return false;
            };
            let is_passed_on = |latch: Block| {
                let back = f[latch].terminator.edges().iter().filter(|edge| edge.target == header);
                back.flat_map(|edge| f[header].params.iter().zip(&edge.args))
                    .any(|(&param, &arg)| param == seen && bare(after_failure(bare(arg)).unwrap_or(arg)) == exchange)
            };
            let is_reloaded = matches!(f[seen].op, Op::Load(_))
                && f[seen].args[0] == address
                && cfg.dominates(header, self.defining[seen]);
            bare(expected) == seen
                && cfg
                    .latches(header)
                    .all(|latch| cfg.dominates(self.defining[exchange], latch) && (is_reloaded || is_passed_on(latch)))
        })
    }

    /// A value's condition and arms, if it is a select, or the parameter of a block that both edges of a branch lead to.
    fn as_choice(&self, value: Value) -> Option<(Value, [Value; 2])> {
        let (f, block) = (self.f, self.defining[value]);
        if let (Op::Select, &[condition, if_true, if_false]) = (&f[value].op, &f[value].args[..]) {
            return Some((condition, [if_true, if_false]));
        }
        let n = f[block].params.iter().position(|&param| param == value).filter(|_| block != Block::ENTRY)?;
        let Terminator::Branch(condition, edges) = &f[f.cfg().dominator(block)].terminator else { return None };
        let is_only_way = edges.iter().all(|edge| edge.target == block) && self.incoming[value].len() == 2;
        is_only_way.then(|| (*condition, edges.each_ref().map(|edge| edge.args[n])))
    }
}
