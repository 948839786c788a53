//! The long loops of a lone work-item, with each kind of recurrence that lets their iterations run as lanes.

use super::{BUFFER_LENGTH, Generator, Role};
use crate::syntax::{Action, Expr, Home, INT, Kind, Number, Scalar, Space, Statement, Type, UINT};

/// More than any sweep's iterations.
const ROW: i64 = 80;
/// The buffer that nobody writes.
const INPUT: usize = 2;

impl Generator {
    pub fn sweeps(&mut self) -> Vec<Statement> {
        let element = self.element();
        let rows = self.add_object(Space::Global, element, BUFFER_LENGTH, Home::Parameter);
        self.objects.pop();
        (0..self.random.u8(1..3)).flat_map(|_| self.sweep(rows)).collect()
    }

    fn sweep(&mut self, rows: usize) -> Vec<Statement> {
        let ty = self.index_type();
        let counter = self.declare(Type::Number(ty));
        let i = self.variable(counter);
        // Each is set ahead of the loop. Only once the loop is made can all of them be seen.
        let (mut before, mut body, mut carried, known) = (Vec::new(), Vec::new(), Vec::new(), self.variables.len());
        for _ in 0..self.random.u8(1..6) {
            let (own, mut updates) = self.recurrence(&i);
            let first = self.fresh(self.case.variables[own].number());
            before.push(Statement::new(Action::Assign(own), [first]));
            body.append(&mut updates);
            carried.push((own, Role::Free));
        }
        if self.chance(50) {
            let row = self.linear_id(ty, false).with("*", ROW).operator("+", i.clone());
            let address = self.narrow_to_number(self.address(rows).offset(row));
            let value = self.datum(&i, address.ty.number());
            let store = Statement::new(Action::Store(None), [address, value]);
            body.push(self.sometimes(&i, store));
        }
        self.variables.splice(known.., carried);
        let length = match self.chance(50) {
            true => Expr::constant(ty, self.pick(&[15, 16, 17, 32, 33, 48, 64, 70])),
            false => self.variable(1).to(ty).with("*", self.pick(&[4, 8, 11])),
        };
        let bounds =
            [Expr::constant(ty, 0), i.clone().test(self.pick(&["<", "<", "<=", "!="]), length), i.with("+", 1)];
        before.push(Statement::new(Action::Loop { counter, tests_first: self.chance(80) }, bounds).around([body]));
        before
    }

    /// A first value that the loop's other variables have no part in.
    fn fresh(&mut self, ty: Number) -> Expr {
        if self.chance(50) { Expr::constant(ty, self.random.i64(0..3)) } else { self.variable(1).to(ty) }
    }

    /// A new variable, and the statements by which each iteration changes it.
    fn recurrence(&mut self, i: &Expr) -> (usize, Vec<Statement>) {
        let kind = self.random.u8(..8);
        let ty = if kind < 4 { self.pick(&[Scalar::Float, Scalar::Float, Scalar::Double]).times(1) } else { UINT };
        let own = self.declare(Type::Number(ty));
        let (old, builtin) = (self.variable(own), |name, args: Vec<Expr>| Expr::new(ty, Kind::Builtin(name), args));
        let assign = |value: Expr| Statement::new(Action::Assign(own), [value]);
        let mut updates = Vec::new();
        match kind {
            0..=4 => {
                for _ in 0..self.random.u8(1..3) {
                    let (old, datum) = (old.clone(), self.datum(i, ty));
                    let value = match self.random.u8(..6) {
                        0 if kind < 4 => builtin("fma", vec![datum, self.datum(i, ty), old]),
                        1 if kind < 4 => old.operator("*", datum.with("/", 1000).with("+", 1)),
                        2 => old.operator("-", datum),
                        _ => old.operator("+", datum),
                    };
                    updates.push(self.sometimes(i, assign(value)));
                }
                return (own, updates);
            }
            5 => updates.push(assign(old.clone().with("*", 69_069).operator("^", old.with(">>", 7)).with("+", 1))),
            6 => updates.push(assign(old.operator("+", self.datum(i, ty)))),
            _ => updates.push(assign(builtin("max", vec![old, self.datum(i, ty)]))),
        }
        // The rest of the iteration may use a sequence, a prefix sum or the greatest so far.
        self.variables.push((own, Role::Free));
        (own, updates)
    }

    /// A value that differs from one iteration to the next.
    fn datum(&mut self, i: &Expr, ty: Number) -> Expr {
        let index = i.clone().with("*", self.pick(&[1, 1, 1, 2, 3])).with("+", self.random.i64(0..9));
        let loaded = self.narrow_to_number(self.address(INPUT).offset(index)).load();
        let loaded = if ty.scalar.is_float() { self.adapt(loaded, INT).with("%", 1000) } else { loaded };
        let (loaded, other) = (self.adapt(loaded, ty), self.expr(ty, 1, false));
        loaded.operator(if ty.scalar.is_float() { self.pick(&["+", "*"]) } else { "^" }, other)
    }

    fn sometimes(&mut self, i: &Expr, statement: Statement) -> Statement {
        if self.chance(50) {
            return statement;
        }
        let condition = self.datum(i, UINT).with("%", self.pick(&[2, 3, 17])).test("==", Expr::constant(UINT, 1));
        Statement::new(Action::If, [condition]).around([vec![statement], Vec::new()])
    }
}
