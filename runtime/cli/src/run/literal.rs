//! Values as the command line spells them: `1,2,3`, `(1,2),(3,4)` or `{mass=1, place=(0,2)}`.

use anyhow::{Context, Result, bail, ensure};

use super::item::{Item, Leaf};

const MOST_NESTING: usize = 64;

enum Value<'a> {
    Number(&'a str),
    List(Vec<Entry<'a>>),
}

/// A value, with its name if it has one.
type Entry<'a> = (Option<&'a str>, Value<'a>);

/// The bytes of a list of items. Bare numbers fill the items' scalars in order.
pub fn items(text: &str, item: &Item) -> Result<Vec<u8>> {
    let (mut rest, size) = (text.trim(), item.size());
    let mut entries = list(&mut rest, None, 0)?;
    if text.trim().starts_with('[')
        && let [(None, Value::List(inner))] = &mut entries[..]
    {
        entries = std::mem::take(inner);
    }
    ensure!(!entries.is_empty(), "there is no value; write zeros:0 for an empty buffer");
    ensure!(entries.iter().all(|(name, _)| name.is_none()), "write a struct in braces, as in '{{x=1, y=2}}'");
    if entries.iter().any(|(_, value)| matches!(value, Value::List(_))) {
        let mut bytes = vec![0; entries.len() * size];
        entries.iter().zip(bytes.chunks_mut(size)).try_for_each(|((_, value), place)| fill(item, value, place))?;
        return Ok(bytes);
    }
    let leaves = item.leaves();
    let (count, each) = (entries.len(), leaves.len());
    ensure!(count.is_multiple_of(each), "{count} numbers do not make whole items of {each}");
    let mut bytes = vec![0; count / each * size];
    for (entries, place) in entries.chunks(each).zip(bytes.chunks_mut(size)) {
        for ((_, value), leaf) in entries.iter().zip(&leaves) {
            fill(&Item::Number { scalar: leaf.scalar, lanes: 1 }, value, leaf.of_mut(place))?;
        }
    }
    Ok(bytes)
}

/// Writes one item at the start of `bytes`. One number fills a vector, and a field that is left out by name stays zero.
fn fill(item: &Item, value: &Value<'_>, bytes: &mut [u8]) -> Result<()> {
    let parts = item.parts();
    let entries = match (value, item) {
        (Value::Number(text), Item::Number { .. } | Item::Void) => {
            let write = |leaf: Leaf| (leaf.scalar.parse)(text).map(|it| leaf.of_mut(bytes).copy_from_slice(&it));
            return item.leaves().into_iter().try_for_each(write);
        }
        (Value::Number(text), _) => bail!("`{text}` stands where {} values in brackets belong", parts.len()),
        (Value::List(_), _) if parts.is_empty() => bail!("a list stands where a number belongs"),
        (Value::List(entries), _) => entries,
    };
    let by_name = entries.iter().all(|(name, _)| name.is_some());
    ensure!(by_name || entries.iter().all(|(name, _)| name.is_none()), "name all the fields in a list, or none");
    ensure!(by_name || entries.len() == parts.len(), "{} values stand where {} belong", entries.len(), parts.len());
    for (index, (name, value)) in entries.iter().enumerate() {
        let part = if by_name { parts.iter().find(|part| part.1 == *name) } else { parts.get(index) };
        let (offset, field, part) = part.with_context(|| {
            let known: Vec<_> = parts.iter().filter_map(|part| part.1).collect();
            format!("there is no field `{}` among {known:?}", name.unwrap_or_default())
        })?;
        ensure!(
            !by_name || entries[..index].iter().all(|earlier| earlier.0 != *name),
            "`{}` is given twice",
            name.unwrap_or_default()
        );
        let filled = fill(part, value, &mut bytes[*offset..]);
        if let Some(field) = field { filled.with_context(|| format!("`{field}`")) } else { filled }?;
    }
    Ok(())
}

/// Takes values and their closing bracket, or without one all the text.
fn list<'a>(rest: &mut &'a str, close: Option<char>, depth: usize) -> Result<Vec<Entry<'a>>> {
    ensure!(depth < MOST_NESTING, "brackets nest more than {MOST_NESTING} deep");
    let mut entries = Vec::new();
    while !close.map_or(rest.is_empty(), |close| eat(rest, close)) {
        let (mut name, mut text) = (None, word(rest));
        if eat(rest, '=') {
            // C's designated initialisers begin with a dot.
            (name, text) = (Some(text.trim_start_matches('.')), word(rest));
        }
        let brackets =
            [('(', ')'), ('{', '}'), ('[', ']')].into_iter().find(|&(open, _)| text.is_empty() && eat(rest, open));
        entries.push(match brackets {
            Some((_, close)) => (name, Value::List(list(rest, Some(close), depth + 1)?)),
            None if text.is_empty() && rest.is_empty() => bail!("a value or a closing bracket is missing at the end"),
            None => (name, Value::Number(text)),
        });
        let is_end = rest.is_empty() || close.is_some_and(|close| rest.starts_with(close));
        ensure!(eat(rest, ',') || is_end, "a comma is missing before `{rest}`");
    }
    Ok(entries)
}

fn word<'a>(rest: &mut &'a str) -> &'a str {
    let (word, after) = rest.split_at(rest.find([',', '=', '(', ')', '{', '}', '[', ']']).unwrap_or(rest.len()));
    *rest = after;
    word.trim()
}

fn eat(rest: &mut &str, mark: char) -> bool {
    rest.strip_prefix(mark).map(|after| *rest = after.trim_start()).is_some()
}
