//! Stable sorts that share one copy of the algorithm.
//!
//! The standard library's sort is compiled anew for each closure, which adds about 0.15 s to a release build each time.
//! These sort the items' positions instead, and then move the items. Use the standard sort where a profile shows the cost.

use std::cmp::Ordering;

/// Counterparts of a slice's `sort`, `sort_by` and `sort_by_key`.
pub trait Sorting<T> {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn order_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.order_by(|a, b| key(a).cmp(&key(b)));
    }

    fn order(&mut self)
    where
        T: Ord,
    {
        self.order_by(T::cmp);
    }
}

impl<T> Sorting<T> for [T] {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        let sources = sorted_positions(self.len(), &|a, b| compare(&self[a], &self[b]));
        permute(sources, &mut |a, b| self.swap(a, b));
    }
}

/// The distinct items in rising order, as a `BTreeSet` would give them.
pub fn sorted_set<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.order();
    items.dedup();
    items
}

/// Where the item that belongs at each position is now. It is empty if all are in place.
fn sorted_positions(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    if (1..count).all(|n| compare(n - 1, n).is_le()) {
        return Vec::new();
    }
    let mut positions: Vec<usize> = (0..count).collect();
    positions.sort_by(|&a, &b| compare(a, b));
    positions
}

/// Brings the item at `sources[n]` to position `n`, one cycle of the permutation after another.
fn permute(mut sources: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..sources.len() {
        let mut at = start;
        loop {
            let source = std::mem::replace(&mut sources[at], at);
            if source == start {
                break;
            }
            swap(at, source);
            at = source;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_short_list_gets_the_order_of_the_standard_stable_sort() {
        for length in 0..=6 {
            for digits in 0..4_u32.pow(length) {
                let mut ours: Vec<(u32, u32)> = (0..length).map(|n| (digits >> (2 * n) & 3, n)).collect();
                let mut expected = ours.clone();
                ours.order_by_key(|item| item.0);
                expected.sort_by_key(|item| item.0);
                assert_eq!(ours, expected);
            }
        }
    }

    #[test]
    fn a_sorted_set_has_each_item_once() {
        assert_eq!(sorted_set(vec!["b", "a", "c", "a", "b"]), ["a", "b", "c"]);
    }
}
