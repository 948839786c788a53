//! Tells a loop that takes numbers from a counter from one that uses the counter as a lock.
//!
//! ```c
//! while ((job = atomic_inc(next)) < jobs) work(job);    // each step brings the end nearer
//! while (atomic_inc(users) >= 4) {}                     // ends only if another work-item sets `users` back
//! ```

use clforge_ir::{Binary, Compare, Op, Value};

use super::candidate::Candidate;

impl Candidate<'_> {
    /// Whether the loop ends once the number that an atomic returns has risen, or fallen, far enough.
    pub fn runs_out(&self, counter: Value, upwards: bool) -> bool {
        let f = self.f;
        let keeps_order = |value: Value| match f[value].op {
            Op::Param | Op::Cast(_) | Op::Binary(Binary::Add | Binary::Shl) => true,
            Op::Binary(Binary::Mul) => f[value].args.iter().all(|&factor| f[factor].range.high > 0),
            _ => value == counter,
        };
        self.has_sure_exit(|comparison, truth| {
            let side = f[comparison].args[usize::from(truth == upwards)];
            matches!(f[comparison].op, Op::Compare(Compare::SLt | Compare::SLe | Compare::ULt | Compare::ULe))
                && self.sources([side], keeps_order).contains(&counter)
        })
    }
}
