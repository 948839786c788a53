//! Where two devices' results differ.

use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};

use super::array::Array;

/// How many of the differing items are shown.
const SHOWN: usize = 5;

pub struct Difference<'a> {
    pair: [&'a Array; 2],
    count: usize,
    /// The indices of the first few.
    first: Vec<usize>,
    /// Over all scalars that are finite on both sides.
    largest: f64,
    /// The same, each as a share of the larger magnitude.
    largest_relative: f64,
}

impl<'a> Difference<'a> {
    /// Padding is not compared, and all NaNs are alike.
    pub fn new(pair: [&'a Array; 2]) -> Result<Self> {
        let [ours, theirs] = pair;
        ensure!(ours.item == theirs.item && ours.len() == theirs.len(), "the two devices give it different types");
        let (leaves, mut found) =
            (ours.item.leaves(), Self { pair, count: 0, first: Vec::new(), largest: 0.0, largest_relative: 0.0 });
        for (index, (left, right)) in
            ours.items().zip(theirs.items()).enumerate().filter(|(_, (left, right))| left != right)
        {
            let mut differs = false;
            for leaf in leaves.iter().filter(|leaf| leaf.of(left) != leaf.of(right)) {
                let [left, right] = [left, right].map(|item| (leaf.scalar.value)(leaf.of(item)));
                differs |= !(left.is_nan() && right.is_nan());
                if left.is_finite() && right.is_finite() {
                    found.largest = found.largest.max((left - right).abs());
                    found.largest_relative =
                        found.largest_relative.max((left - right).abs() / left.abs().max(right.abs()));
                }
            }
            found.count += usize::from(differs);
            found.first.extend(Some(index).filter(|_| differs && found.count <= SHOWN));
        }
        Ok(found)
    }

    pub fn show(&self, name: &str) -> String {
        let Self { count, largest, largest_relative, .. } = self;
        let len = self.pair[0].len();
        if *count == 0 {
            return format!("{name}: all {len} items are the same\n");
        }
        let line = |&index: &usize| {
            let [left, right] = self.pair.map(|array| array.item.show(&array.bytes[index * array.item.size()..]));
            format!("  {name}[{index}] = {left} against {right}\n")
        };
        let lines: String = self.first.iter().map(line).collect();
        format!(
            "{name}: {count} of {len} items differ, by up to {largest:.2e} ({largest_relative:.2e} of their size)\n{lines}"
        )
    }

    pub fn to_json(&self) -> Json {
        let example = |&index: &usize| json!({ "index": index, "values": self.pair.map(|array| array.item.to_json(&array.bytes[index * array.item.size()..])) });
        let first: Json = self.first.iter().map(example).collect();
        json!({ "count": self.count, "largest": self.largest, "largest_relative": self.largest_relative, "first": first })
    }
}
