//! A profile as text: a table for each kind of work, and how the hottest kernels were vectorised.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use clforge_profile::{Kind, Profile, Total};

/// The most rows of a table. The last of them then sums up the rest.
const ROWS: usize = 25;

/// The totals with one name, which for a kernel are its versions.
struct Row<'p> {
    name: String,
    parts: Vec<&'p Total>,
}

impl Row<'_> {
    fn time(&self) -> Duration {
        self.parts.iter().map(|part| part.time).sum()
    }

    fn sum(&self, of: impl Fn(&Total) -> u64) -> u64 {
        self.parts.iter().fold(0, |sum, part| of(part).saturating_add(sum))
    }
}

pub fn tables(profile: &Profile, hottest: usize) -> String {
    let mut text = format!("\nThe program ran for {}.\n", time(profile.elapsed));
    for kind in Kind::ALL {
        text += &table(kind, rows(profile, kind), profile.elapsed);
    }
    rows(profile, Kind::Kernel).iter().take(hottest).for_each(|kernel| text += &explanation(kernel));
    text
}

/// The longest first.
fn rows(profile: &Profile, kind: Kind) -> Vec<Row<'_>> {
    let mut named: BTreeMap<&str, Vec<&Total>> = BTreeMap::new();
    for total in profile.totals.iter().filter(|total| total.kind == kind) {
        named.entry(&total.label.name).or_default().push(total);
    }
    let mut rows: Vec<Row> = named.into_iter().map(|(name, parts)| Row { name: printable(name), parts }).collect();
    rows.sort_by_cached_key(|row| Reverse(row.time()));
    rows
}

fn table(kind: Kind, mut rows: Vec<Row>, elapsed: Duration) -> String {
    if rows.is_empty() {
        return String::new();
    }
    if rows.len() > ROWS {
        let rest = rows.split_off(ROWS - 1);
        rows.push(Row {
            name: format!("({} more)", rest.len()),
            parts: rest.into_iter().flat_map(|row| row.parts).collect(),
        });
    }
    let (title, amount) = match kind {
        Kind::Kernel => ("Kernel", "Work-items"),
        Kind::Transfer => ("Transfer", "Bytes"),
        Kind::Build => ("Build", ""),
    };
    let mut cells = vec![[title, "Count", "Total", "Of run", "Mean", "Longest", amount].map(str::to_owned)];
    for row in &rows {
        let (count, total) = (row.sum(|part| part.count), row.time());
        cells.push([
            row.name.clone(),
            count.to_string(),
            time(total),
            format!("{:.1}%", 100.0 * total.div_duration_f64(elapsed)),
            time(total.div_f64(count as f64)),
            time(row.parts.iter().map(|part| part.longest).max().unwrap_or_default()),
            if amount.is_empty() { String::new() } else { row.sum(|part| part.amount).to_string() },
        ]);
    }
    let width = |column: usize| cells.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..cells[0].len()).map(width).collect();
    let mut text = String::from("\n");
    for row in &cells {
        let mut line = format!("{:1$}", row[0], widths[0].min(80));
        row.iter().zip(&widths).skip(1).for_each(|(cell, &width)| _ = write!(line, "  {cell:>width$}"));
        _ = writeln!(text, "{}", line.trim_end());
    }
    text
}

/// A report on the kernel, and the time in each of its versions.
fn explanation(kernel: &Row) -> String {
    let mut versions = kernel.parts.clone();
    versions.sort_by_key(|version| Reverse(version.last_start));
    let mut text = String::from("\n");
    // Scalar code, to which a kernel with slow lines may end up tuned, has nothing to say of those lines.
    let telling = versions.iter().find(|version| version.label.report.lines().count() > 1).unwrap_or(&versions[0]);
    telling.label.report.lines().for_each(|line| _ = writeln!(text, "{}", printable(line)));
    for version in versions.iter().take(ROWS).rev() {
        let (Total { label, count, .. }, total) = (version, time(version.time));
        let launches = if *count == 1 { "launch" } else { "launches" };
        _ = writeln!(text, "  {count} {launches}, {total}: {}", printable(&label.version));
    }
    text
}

/// Names come from the program, and must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

fn time(time: Duration) -> String {
    let seconds = time.as_secs_f64();
    let (scale, unit) =
        [(1.0, "s"), (1e-3, "ms")].into_iter().find(|&(scale, _)| seconds >= scale).unwrap_or((1e-6, "us"));
    format!("{:.2} {unit}", seconds / scale)
}

#[cfg(test)]
mod tests {
    use clforge_profile::Label;

    use super::*;

    #[test]
    fn a_kernel_that_ends_up_scalar_still_shows_its_slow_lines() {
        let version = |start: u64, version: &str, report: &str| Total {
            kind: Kind::Kernel,
            label: Label { name: "k".into(), version: version.into(), report: report.into() },
            count: start,
            time: Duration::from_millis(start),
            longest: Duration::from_millis(1),
            amount: 8,
            last_start: Duration::from_secs(start),
        };
        let totals = vec![version(3, "width 1", "scalar\n"), version(1, "width 16", "vectors\n  k.cl:5: gather\n")];
        let text = tables(&Profile { elapsed: Duration::from_millis(8), totals, spans: Vec::new() }, 1);
        assert!(text.contains("\nk           4  4.00 ms   50.0%  1.00 ms  1.00 ms          16\n"), "{text}");
        assert!(text.ends_with("  k.cl:5: gather\n  1 launch, 1.00 ms: width 16\n  3 launches, 3.00 ms: width 1\n"));
    }
}
