//! Random statements and control flow.

use super::{Generator, Role};
use crate::syntax::{Action, Element, Expr, INT, Space, Statement, Type, UINT};

const COLLECTIVES: [&str; 8] = [
    "sub_group_reduce_add",
    "sub_group_reduce_max",
    "sub_group_scan_inclusive_add",
    "sub_group_scan_exclusive_add",
    "sub_group_broadcast",
    "work_group_reduce_add",
    "work_group_scan_inclusive_max",
    "work_group_scan_exclusive_add",
];

/// What is allowed at a place.
#[derive(Clone, Copy, Default)]
struct Context {
    /// All of a work-group is here together.
    is_converged: bool,
    /// `break` or `continue` has a target, and taking it parts no work-items that must stay together.
    may_break: bool,
    may_continue: bool,
    /// The same, but only for a whole work-group.
    may_leave_together: bool,
    may_return: bool,
    /// Labels from the first up to the second may be jumped to, while the third, a variable, allows.
    labels: Option<(usize, usize, usize)>,
    depth: u32,
}

impl Generator {
    pub fn kernel_body(&mut self) -> Vec<Statement> {
        self.body(Context { is_converged: true, may_return: self.features.returns, ..Context::default() })
    }

    pub fn helper_body(&mut self, waits: bool) -> Vec<Statement> {
        self.body(Context { is_converged: waits, may_return: !waits, ..Context::default() })
    }

    fn body(&mut self, context: Context) -> Vec<Statement> {
        let mut body = Vec::new();
        while self.budget > 0 {
            body.extend(self.statements(context));
        }
        body
    }

    fn block(&mut self, context: Context) -> Vec<Statement> {
        let context = Context { depth: context.depth + 1, ..context };
        (0..self.random.u8(1..if self.budget > 0 { 4 } else { 2 })).flat_map(|_| self.statements(context)).collect()
    }

    fn statements(&mut self, context: Context) -> Vec<Statement> {
        self.budget -= 1;
        let nests = self.budget >= 0 && context.depth < 4;
        loop {
            let features = &self.features;
            let made = match self.random.u8(..32) {
                0..4 => self.assignment(context),
                4..7 => self.store(),
                7..12 if nests => Some(vec![self.branch(context)]),
                12..16 if nests && features.loops => Some(vec![self.repetition(context)]),
                16..18 if nests && features.switches => Some(vec![self.switch(context)]),
                18..20 if nests && features.gotos && context.labels.is_none() => Some(self.tangle(context)),
                20..23 => self.exit(context),
                23..27 if features.barriers && context.is_converged => Some(self.exchange()),
                27 | 28 if features.collectives && context.is_converged => {
                    let action = Action::Collective(self.pick(&COLLECTIVES), self.first_free_variable());
                    Some(vec![Statement::new(action, [self.expr(UINT, 1, false)])])
                }
                29 if features.atomics => self.atomic(),
                30 | 31 => self.call(context),
                _ => None,
            };
            if let Some(statements) = made {
                return statements;
            }
        }
    }

    /// Each function's is a `uint`.
    fn first_free_variable(&self) -> usize {
        self.variables.iter().find(|(_, role)| *role == Role::Free).unwrap().0
    }

    fn assignment(&mut self, context: Context) -> Option<Vec<Statement>> {
        let (variable, role) = self.pick(&self.variables.clone());
        let uniform = match role {
            Role::Free => self.chance(15),
            Role::Uniform if context.is_converged => true,
            _ => return None,
        };
        let old = self.variable(variable);
        let value = match old.ty {
            Type::Pointer(..) if self.chance(30) => old.offset(Expr::constant(INT, 1)),
            Type::Pointer(..) if self.chance(50) => self.address_like(old.ty)?,
            Type::Pointer(..) => self.condition(0, false).choose(self.address_like(old.ty)?, old),
            // Most assignments keep something of the old value, so that earlier statements still matter.
            Type::Number(ty) if self.chance(65) => {
                let operator = if ty.scalar.is_signed() { "^" } else { "+" };
                old.operator(operator, self.expr(ty, 1, uniform))
            }
            Type::Number(ty) => self.expr(ty, 2, uniform),
        };
        Some(vec![Statement::new(Action::Assign(variable), [value])])
    }

    fn store(&mut self) -> Option<Vec<Statement>> {
        let address = self.writable()?;
        if address.ty.pointee().1 == Element::Record
            && let Some(source) = self.readable(false).filter(|source| source.ty.pointee().1 == Element::Record)
        {
            return Some(vec![Statement::new(Action::Copy, [address, source])]);
        }
        let address = self.narrow_to_number(address);
        let ty = address.ty.number();
        let lane = (ty.lanes > 1 && self.chance(30)).then(|| self.random.usize(..ty.lanes));
        let uniform = self.chance(10);
        let value = self.expr(if lane.is_some() { ty.scalar.times(1) } else { ty }, 1, uniform);
        Some(vec![Statement::new(Action::Store(lane), [address, value])])
    }

    /// Whether a condition is to be uniform, and what then holds in the code that it guards.
    fn guarded(&mut self, context: Context) -> (bool, Context) {
        let uniform = self.chance(if context.is_converged && self.features.barriers { 60 } else { 25 });
        (uniform, Context { is_converged: context.is_converged && uniform, ..context })
    }

    fn branch(&mut self, context: Context) -> Statement {
        let (uniform, inside) = self.guarded(context);
        let (condition, then) = (self.condition(1, uniform), self.block(inside));
        let otherwise = if self.chance(40) { self.block(inside) } else { Vec::new() };
        Statement::new(Action::If, [condition]).around([then, otherwise])
    }

    fn repetition(&mut self, context: Context) -> Statement {
        let ty = self.index_type();
        let (uniform, counter) = (self.chance(60), self.declare(Type::Number(ty)));
        let is_converged = context.is_converged && uniform && self.chance(70);
        let rounds = match self.random.u8(..4) {
            0 => Expr::constant(ty, self.random.i64(1..7)),
            1 => self.small(ty, uniform).with("%", 7),
            2 => self.index(ty, 0, uniform).with("%", self.pick(&[3, 4, 5])),
            _ => self.expr(UINT, 0, uniform).with("&", 3).to(ty),
        };
        let (i, zero) = (self.variable(counter), Expr::constant(ty, 0));
        let [first, mut condition, next] = match self.random.u8(..8) {
            0 => [rounds.with("+", 1), i.clone().test(">", zero), i.with("-", 1)],
            1 => [rounds.with("*", 3), i.clone().test(">", zero), i.with(">>", 1)],
            2 => {
                let (first, step) = (self.position(ty, uniform), self.pick(&[32, 50, 64]));
                [first, i.clone().test("<", rounds.with("*", step)), i.with("+", step)]
            }
            _ => [zero, i.clone().test("<", rounds), i.with("+", self.pick(&[1, 1, 1, 2]))],
        };
        self.variables.push((counter, Role::Counter { is_uniform: is_converged }));
        if self.chance(15) {
            condition = condition.test("&&", self.condition(0, is_converged));
        }
        let parts = !is_converged;
        let mut body = self.block(Context {
            is_converged,
            may_break: parts,
            may_continue: parts,
            may_leave_together: true,
            ..context
        });
        if is_converged && self.features.barriers && self.chance(40) {
            body.extend(self.exchange());
            body.push(Statement::new(Action::Barrier, []));
        }
        // Now and then later code sees where the loop stopped.
        if self.chance(70) || context.depth > 0 {
            self.variables.retain(|&(variable, _)| variable != counter);
        }
        Statement::new(Action::Loop { counter, tests_first: self.chance(80) }, [first, condition, next]).around([body])
    }

    fn switch(&mut self, context: Context) -> Statement {
        let (uniform, inside) = self.guarded(context);
        let selector = self.expr(UINT, 0, uniform).with("%", 7).to(INT).with("-", 1);
        let mut cases: Vec<i32> = (-1..6).collect();
        self.random.shuffle(&mut cases);
        cases.truncate(self.random.usize(1..6));
        let arm = |_| {
            let may_break = !inside.is_converged;
            let mut body = if self.chance(70) { self.block(Context { may_break, ..inside }) } else { Vec::new() };
            body.extend(self.chance(70).then(|| Statement::new(Action::Break, [])));
            body
        };
        let bodies: Vec<_> = (0..=cases.len()).map(arm).collect();
        Statement::new(Action::Switch(cases), [selector]).around(bodies)
    }

    /// Statements with labels anywhere among them, and jumps to those.
    fn tangle(&mut self, context: Context) -> Vec<Statement> {
        let (first, jumps) = (self.labels, self.declare(Type::Number(INT)));
        self.labels += self.random.usize(1..4);
        let inside = Context { is_converged: false, labels: Some((first, self.labels, jumps)), ..context };
        let known = self.case.variables.len();
        let mut body: Vec<Statement> = self.exit_by(inside, Action::Goto(first));
        for _ in first..self.labels {
            body.extend(self.block(inside));
            let label = self.random.usize(first..self.labels);
            body.extend(self.exit_by(inside, Action::Goto(label)));
        }
        for label in first..self.labels {
            let mut block = &mut body;
            let at = loop {
                let at = self.random.usize(..block.len().max(1));
                if block.get(at).is_none_or(|statement| statement.bodies.is_empty()) || self.chance(40) {
                    break at;
                }
                let arm = self.random.usize(..block[at].bodies.len());
                block = &mut block[at].bodies[arm];
            };
            block.insert(at, Statement::new(Action::Label(label), []));
        }
        // A jump into a loop skips the start of its counter.
        let start = |variable: usize| {
            Statement::new(Action::Assign(variable), [Expr::constant(self.case.variables[variable].number(), 1)])
        };
        (known - 1..self.case.variables.len()).map(start).chain(body).collect()
    }

    fn exit(&mut self, context: Context) -> Option<Vec<Statement>> {
        let together = context.may_leave_together && context.is_converged;
        let action = match (self.random.u8(..5), context.labels) {
            (0 | 1, _) if context.may_break || together => Action::Break,
            (2, _) if context.may_continue || together => Action::Continue,
            (3, _) if context.may_return => Action::Return,
            (4, Some((first, end, _))) => Action::Goto(self.random.usize(first..end)),
            _ => return None,
        };
        Some(self.exit_by(context, action))
    }

    fn exit_by(&mut self, context: Context, action: Action) -> Vec<Statement> {
        let must_agree = match action {
            Action::Break => !context.may_break,
            Action::Continue => !context.may_continue,
            _ => false,
        };
        let uniform = must_agree || self.chance(if self.features.barriers { 50 } else { 15 });
        let (mut condition, mut body, mut exprs) = (self.condition(1, uniform), Vec::new(), Vec::new());
        match (&action, context.labels) {
            (Action::Goto(_), Some((.., jumps))) => {
                condition = condition.test("&&", self.variable(jumps).test("<", Expr::constant(INT, 5)));
                body.push(Statement::new(Action::Assign(jumps), [self.variable(jumps).with("+", 1)]));
            }
            (Action::Return, _) => match self.case.functions[self.function].returns {
                Some(ty) => exprs.push(self.expr(ty, 1, false)),
                None => body.extend(self.store().filter(|_| self.chance(60)).into_iter().flatten()),
            },
            _ => {}
        }
        body.push(Statement::new(action, exprs));
        vec![Statement::new(Action::If, [condition]).around([body, Vec::new()])]
    }

    /// A barrier, or two around a write to local memory that other work-items then read.
    fn exchange(&mut self) -> Vec<Statement> {
        let barrier = Statement::new(Action::Barrier, []);
        let local = self.objects.iter().copied().find(|&object| self.case.objects[object].space == Space::Local);
        let Some(object) = local.filter(|_| self.chance(75)) else { return vec![barrier] };
        let (ty, variable) = (self.address(object).ty.number(), self.first_free_variable());
        // Nothing between the barriers may read what others write.
        let objects = self.objects.clone();
        self.objects.retain(|&other| other != object);
        let (own, value) = (self.own_address(object), self.expr(ty, 1, false));
        let mut write = match self.tally {
            Some(_) if [INT, UINT].contains(&ty) => {
                Statement::new(Action::Atomic(self.atomic_function(), None), [self.any_address(object, false), value])
            }
            _ => Statement::new(Action::Store(None), [own, value]),
        };
        if self.chance(30) {
            write = Statement::new(Action::If, [self.condition(0, false)]).around([vec![write], Vec::new()]);
        }
        self.objects = objects;
        let seen = self.any_address(object, false).load();
        let read =
            Statement::new(Action::Assign(variable), [self.variable(variable).operator("+", self.adapt(seen, UINT))]);
        vec![barrier.clone(), write, barrier, read]
    }

    pub fn atomic_function(&mut self) -> &'static str {
        self.pick(&["atomic_add", "atomic_add", "atomic_sub", "atomic_min", "atomic_max", "atomic_or", "atomic_xor"])
    }

    fn atomic(&mut self) -> Option<Vec<Statement>> {
        let ((tally, name), uniform) = (self.tally?, self.chance(40));
        let (address, action) = if self.chance(70) {
            (self.any_address(tally, uniform), Action::Atomic(name, None))
        } else {
            (self.own_address(0), Action::Atomic(self.atomic_function(), Some(self.first_free_variable())))
        };
        let uniform = self.chance(40);
        let value = self.expr(address.ty.number(), 1, uniform);
        Some(vec![Statement::new(action, [address, value])])
    }

    fn call(&mut self, context: Context) -> Option<Vec<Statement>> {
        let (function, _) =
            self.pick_any(&self.helpers.clone()).filter(|&(_, waits)| context.is_converged || !waits)?;
        let callee = &self.case.functions[function];
        let types: Vec<Type> = callee.variables[..callee.parameters].iter().map(|&n| self.case.variables[n]).collect();
        let (result, variable) = (self.declare(Type::Number(callee.returns?)), self.first_free_variable());
        let argument = |ty: Type| match ty {
            Type::Number(ty) => Some(self.expr(ty, 0, false)),
            Type::Pointer(..) => self.address_like(ty),
        };
        let arguments = types.into_iter().map(argument).collect::<Option<Vec<Expr>>>()?;
        let sum = self.variable(variable).operator("+", self.adapt(self.variable(result), UINT));
        Some(vec![
            Statement::new(Action::Call { function, result }, arguments),
            Statement::new(Action::Assign(variable), [sum]),
        ])
    }
}
