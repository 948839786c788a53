//! A case's statements as a list of steps with jumps, so that a work-item can pause anywhere.

use std::collections::HashMap;

use crate::syntax::{Action, Case, Expr, Statement};

pub enum Step<'c> {
    /// Runs a statement that has no bodies and does not jump within its function.
    Run,
    Set(usize, &'c Expr),
    Jump(Mark),
    JumpUnless(&'c Expr, Mark),
    /// Jumps to the mark of the case that matches, or to the last.
    Switch(&'c Expr, &'c [i32], Vec<Mark>),
    EnterLoop,
    CountRound,
    /// The end of a function.
    End,
}

/// A place to jump to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mark {
    Function(usize),
    Label(usize),
    Own(usize),
}

pub struct Line<'c> {
    pub step: Step<'c>,
    /// `None` for the end of a function.
    pub statement: Option<&'c Statement>,
    /// The counters of the loops around it, which number their rounds too.
    pub loops: Vec<usize>,
}

#[derive(Default)]
pub struct Steps<'c> {
    pub lines: Vec<Line<'c>>,
    pub marks: HashMap<Mark, usize>,
    made: usize,
    loops: Vec<usize>,
}

/// Where `break` and `continue` go.
#[derive(Clone, Copy, Default)]
struct Exits([Option<Mark>; 2]);

impl<'c> Steps<'c> {
    /// Fails with a statement that has nowhere to jump to.
    pub fn new(case: &'c Case) -> Result<Self, &'c Statement> {
        let mut steps = Self::default();
        for (number, function) in case.functions.iter().enumerate() {
            steps.place(Mark::Function(number));
            steps.block(&function.body, Exits::default())?;
            steps.lines.push(Line { step: Step::End, statement: None, loops: Vec::new() });
        }
        let is_lost = |line: &&Line<'_>| matches!(line.step, Step::Jump(mark) if !steps.marks.contains_key(&mark));
        steps.lines.iter().find(is_lost).and_then(|line| line.statement).map_or(Ok(()), Err).map(|()| steps)
    }

    fn mark(&mut self) -> Mark {
        self.made += 1;
        Mark::Own(self.made)
    }

    fn place(&mut self, mark: Mark) {
        self.marks.insert(mark, self.lines.len());
    }

    fn block(&mut self, statements: &'c [Statement], exits: Exits) -> Result<(), &'c Statement> {
        statements.iter().try_for_each(|statement| self.statement(statement, exits))
    }

    fn statement(&mut self, statement: &'c Statement, exits: Exits) -> Result<(), &'c Statement> {
        let push = |this: &mut Self, step| {
            this.lines.push(Line { step, statement: Some(statement), loops: this.loops.clone() })
        };
        let (exprs, bodies, end) = (&statement.exprs, &statement.bodies, self.mark());
        match &statement.action {
            &Action::Assign(variable) => push(self, Step::Set(variable, &exprs[0])),
            Action::If => {
                let otherwise = self.mark();
                push(self, Step::JumpUnless(&exprs[0], otherwise));
                self.block(&bodies[0], exits)?;
                push(self, Step::Jump(end));
                self.place(otherwise);
                self.block(&bodies[1], exits)?;
            }
            &Action::Loop { counter, tests_first } => {
                let [test, body, next] = [(); 3].map(|()| self.mark());
                self.loops.push(counter);
                push(self, Step::EnterLoop);
                push(self, Step::Set(counter, &exprs[0]));
                push(self, Step::Jump(if tests_first { test } else { body }));
                self.place(body);
                self.block(&bodies[0], Exits([Some(end), Some(next)]))?;
                self.place(next);
                push(self, Step::CountRound);
                push(self, Step::Set(counter, &exprs[2]));
                self.place(test);
                push(self, Step::JumpUnless(&exprs[1], end));
                push(self, Step::Jump(body));
                self.loops.pop();
            }
            Action::Switch(cases) => {
                let marks: Vec<Mark> = bodies.iter().map(|_| self.mark()).collect();
                push(self, Step::Switch(&exprs[0], cases, marks.clone()));
                for (mark, body) in marks.into_iter().zip(bodies) {
                    self.place(mark);
                    self.block(body, Exits([Some(end), exits.0[1]]))?;
                }
            }
            Action::Break => push(self, Step::Jump(exits.0[0].ok_or(statement)?)),
            Action::Continue => push(self, Step::Jump(exits.0[1].ok_or(statement)?)),
            &Action::Goto(label) => push(self, Step::Jump(Mark::Label(label))),
            &Action::Label(label) => self.place(Mark::Label(label)),
            _ => push(self, Step::Run),
        }
        self.place(end);
        Ok(())
    }
}
