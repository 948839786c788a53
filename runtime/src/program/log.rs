//! Gives diagnostics the user's own file names and line numbers on drivers that ignore `#line`.

/// What NVIDIA's driver calls the text that it was given.
const WHOLE_TEXT: &str = "<kernel>:";

pub(super) fn with_source_lines(log: String, text: &str) -> String {
    if !log.contains(WHOLE_TEXT) {
        return log;
    }
    // For each `#line`: the number in `text` of the line after it, the number that it gives that line, and the name.
    let marks: Vec<(usize, usize, &str)> = (2..)
        .zip(text.lines())
        .filter_map(|(next, line)| {
            let (number, name) = line.strip_prefix("#line ")?.split_once(' ')?;
            Some((next, number.parse().ok()?, name.trim_matches('"')))
        })
        .collect();
    let renamed = |line: &str| {
        let (before, after) = line.split_once(WHOLE_TEXT)?;
        let (number, rest) = after.split_once(':')?;
        let number: usize = number.parse().ok()?;
        let (start, first, name) = marks[..marks.partition_point(|mark| mark.0 <= number)].last()?;
        Some(format!("{before}{}:{}:{rest}", name.replace(r"\\", r"\"), first.saturating_add(number - start)))
    };
    log.split_inclusive('\n').map(|line| renamed(line).unwrap_or_else(|| line.to_owned())).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_count_from_the_last_mark_before_them() {
        let text = "#define A\n#line 1 \"a.cl\"\none\n#line 7 \"b.h\"\nseven\neight\n";
        let log = "<kernel>:1:2: x\n<kernel>:3:4: y\nfrom <kernel>:6:\nplain";
        assert_eq!(super::with_source_lines(log.to_owned(), text), "<kernel>:1:2: x\na.cl:1:4: y\nfrom b.h:8:\nplain");
    }
}
