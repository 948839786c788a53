//! Hides integer divisions from `opt`, as calls that the reader turns back.
//!
//! In OpenCL a division by zero only gives some value. LLVM takes it never to happen, and would drop the test from
//! `q = x / y; return y == 0 ? 0 : q;`.

use clforge_ir::sorted_set;

/// How the name of each such function starts. The instruction's name follows.
pub const PREFIX: &str = "clforge.";

pub fn hide_divisions(text: &str) -> String {
    let (mut hidden, mut declarations) = (String::with_capacity(text.len()), Vec::new());
    for line in text.lines() {
        match as_call(line) {
            Some((call, declaration)) => {
                hidden += &call;
                declarations.push(declaration);
            }
            None => hidden += line,
        }
        hidden.push('\n');
    }
    hidden.extend(sorted_set(declarations));
    hidden
}

fn as_call(line: &str) -> Option<(String, String)> {
    let (result, instruction) = line.strip_prefix("  %")?.split_once(" = ")?;
    let (opcode, rest) =
        instruction.split_once(' ').filter(|(opcode, _)| ["sdiv", "udiv", "srem", "urem"].contains(opcode))?;
    let (ty, operands) = split_outside_brackets(rest.trim_start_matches("exact "), ' ')?;
    let (dividend, rest) = split_outside_brackets(operands, ',')?;
    let (divisor, location) =
        split_outside_brackets(rest, ',').map_or((rest, ""), |(divisor, _)| rest.split_at(divisor.len()));
    let name = format!("@\"{PREFIX}{opcode}.{ty}\"");
    let declaration = format!("declare {ty} {name}({ty}, {ty}) nounwind willreturn memory(none)\n");
    Some((format!("  %{result} = call {ty} {name}({ty} {dividend}, {ty}{divisor}){location}"), declaration))
}

fn split_outside_brackets(text: &str, separator: char) -> Option<(&str, &str)> {
    let mut depth = 0;
    text.split_once(|letter: char| {
        depth += i32::from("<(".contains(letter)) - i32::from(">)".contains(letter));
        depth == 0 && letter == separator
    })
}
