//! Shrinks a case for as long as it stays well defined and still fails.

use crate::oracle::{Outcome, interpret};
use crate::syntax::{Action, Case, Expr, Kind, Statement, Type};

pub fn reduce(mut case: Case, fails: impl Fn(&Case, &Outcome) -> bool) -> Case {
    let mut has_shrunk = true;
    while std::mem::take(&mut has_shrunk) {
        for edit in [edit_statements, edit_expressions] {
            let mut number = 0;
            loop {
                let (mut candidate, mut skip) = (case.clone(), number);
                if !candidate.find_block(&mut |block| edit(block, &mut skip)) {
                    break;
                }
                // An edit to a function that is no longer called needs no build.
                let is_invisible = || candidate.to_string() == case.to_string();
                if interpret(&candidate).is_ok_and(|outcome| is_invisible() || fails(&candidate, &outcome)) {
                    (case, has_shrunk) = (candidate, true);
                } else {
                    number += 1;
                }
            }
        }
    }
    case
}

/// Takes the choice that comes after `skip` others, or counts these off.
fn take<T>(mut choices: Vec<T>, skip: &mut usize) -> Option<T> {
    let chosen = (*skip < choices.len()).then(|| choices.swap_remove(*skip));
    *skip = skip.saturating_sub(choices.len());
    chosen
}

/// Removes a statement, or puts one of its bodies in its place.
fn edit_statements(block: &mut Vec<Statement>, skip: &mut usize) -> bool {
    (0..block.len()).rev().any(|at| {
        let statement = &block[at];
        let mut choices = vec![Vec::new()];
        choices.extend(statement.bodies.iter().filter(|body| !body.is_empty()).cloned());
        if let (Action::Loop { counter, .. }, [_, body]) = (&statement.action, &mut choices[..]) {
            body.insert(0, Statement::new(Action::Assign(*counter), [statement.exprs[0].clone()]));
        }
        take(choices, skip).map(|replacement| drop(block.splice(at..=at, replacement))).is_some()
    })
}

/// Replaces an expression by a constant, or by one of its parts.
#[expect(clippy::ptr_arg, reason = "both edits have one type")]
fn edit_expressions(block: &mut Vec<Statement>, skip: &mut usize) -> bool {
    fn edit(expr: &mut Expr, skip: &mut usize) -> bool {
        let mut choices = Vec::new();
        if let (Type::Number(ty), false) = (expr.ty, matches!(expr.kind, Kind::Constant(_))) {
            choices.extend([0, 1].map(|value| Expr::constant(ty, value)));
        }
        let near = expr.args.iter().chain(expr.args.iter().flat_map(|arg| &arg.args));
        choices.extend(near.filter(|part| part.ty == expr.ty && !matches!(part.kind, Kind::Constant(_))).cloned());
        take(choices, skip).map(|simpler| *expr = simpler).is_some() || expr.args.iter_mut().any(|arg| edit(arg, skip))
    }
    block.iter_mut().rev().flat_map(|statement| &mut statement.exprs).any(|expr| edit(expr, skip))
}
