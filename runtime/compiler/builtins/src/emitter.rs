//! A builder that many [`Expr`]s can share, so that built-ins read as formulas.

use std::cell::RefCell;

use clforge_ir::{Builder, Id, Op, Space, Target, Type, Value};

use super::expr::Expr;

/// Hides the builder's own lifetimes.
pub trait SharedBuilder {
    fn lend(&self, task: &mut dyn FnMut(&mut Builder));
    fn target(&self) -> &Target;
}

impl SharedBuilder for (RefCell<&mut Builder<'_>>, &Target) {
    fn lend(&self, task: &mut dyn FnMut(&mut Builder)) {
        task(&mut self.0.borrow_mut());
    }

    fn target(&self) -> &Target {
        self.1
    }
}

#[derive(Clone, Copy)]
pub struct Emitter<'e>(pub &'e dyn SharedBuilder);

impl<'e> Emitter<'e> {
    pub fn target(self) -> &'e Target {
        self.0.target()
    }

    /// Runs a task on the builder. The task must not compute with expressions.
    pub fn build<R>(self, mut task: impl FnMut(&mut Builder) -> R) -> R {
        let mut result = None;
        self.0.lend(&mut |b| result = Some(task(b)));
        result.expect("`lend` runs its task")
    }

    /// The expression for a value. An integer starts as a signed one.
    pub fn wrap(self, value: Value) -> Expr<'e> {
        Expr { emitter: self, value, ty: self.build(|b| b.ty(value)), signed: true }
    }

    pub fn make(self, task: impl FnMut(&mut Builder) -> Value) -> Expr<'e> {
        self.wrap(self.build(task))
    }

    pub fn push(self, op: Op, ty: Type, args: &[Expr<'e>]) -> Expr<'e> {
        let args: smallvec::SmallVec<[Value; 4]> = args.iter().map(|arg| arg.value).collect();
        self.make(|b| b.push(op.clone(), ty, &args))
    }

    /// Appends an instruction that has no result.
    pub fn effect(self, op: Op, args: &[Expr<'e>]) {
        self.push(op, Type::VOID, args);
    }

    pub fn int(self, ty: Type, value: i64) -> Expr<'e> {
        self.make(|b| b.int(ty, value))
    }

    pub fn float(self, ty: Type, value: f64) -> Expr<'e> {
        self.make(|b| b.float(ty, value))
    }

    pub fn id(self, id: Id) -> Expr<'e> {
        self.make(|b| b.id(id)).unsigned()
    }

    pub fn alloca(self, space: Space, size: u64) -> Expr<'e> {
        self.make(|b| b.alloca(space, size, 8))
    }

    /// Calls a function of [`support`](clforge_abi::support), once for each work-item.
    pub fn support(self, name: &str, pure: bool, ty: Type, args: &[Expr<'e>]) -> Expr<'e> {
        self.push(Op::Support { name: name.into(), pure }, ty, args)
    }

    /// Yields the values of the arm that runs. If the condition is known, only that arm is built.
    pub fn if_else<const N: usize>(
        self,
        condition: Expr<'e>,
        if_true: impl FnOnce() -> [Expr<'e>; N],
        if_false: impl FnOnce() -> [Expr<'e>; N],
    ) -> [Expr<'e>; N] {
        let (mut if_true, mut if_false) = (Some(if_true), Some(if_false));
        self.branches(condition, &mut |truth| {
            if truth { if_true.take().map(|arm| arm()) } else { if_false.take().map(|arm| arm()) }
        })
    }

    /// Takes its arms by reference, so that it is compiled once for each `N` and not for each call.
    #[inline(never)]
    fn branches<const N: usize>(
        self,
        condition: Expr<'e>,
        arms: &mut dyn FnMut(bool) -> Option<[Expr<'e>; N]>,
    ) -> [Expr<'e>; N] {
        let mut last = None;
        let arm = |_: &mut (), truth: bool| {
            last = arms(truth);
            last.iter().flatten().map(|result| result.value).collect()
        };
        let values = Builder::if_else_in(&mut (), |(), step| self.build(|b| step(b)), condition.value, arm);
        let like = last.expect("one arm was built");
        std::array::from_fn(|n| like[n].like(self.wrap(values[n])))
    }

    pub fn if_then(self, condition: Expr<'e>, body: impl FnOnce()) {
        let arm = || {
            body();
            []
        };
        self.if_else(condition, arm, || []);
    }

    /// Builds `while test(state) { state = body(state) }`, and yields the last state.
    pub fn while_loop<const N: usize>(
        self,
        initial: [Expr<'e>; N],
        test: impl FnOnce([Expr<'e>; N]) -> Expr<'e>,
        body: impl FnOnce([Expr<'e>; N]) -> [Expr<'e>; N],
    ) -> [Expr<'e>; N] {
        let [header, inside, after] = self.build(|b| [(); 3].map(|()| b.f.add_block()));
        let repeat = |state: [Expr<'e>; N]| self.build(|b| b.jump(header, &state.map(|part| part.value)));
        let state = initial.map(|like| like.like(self.make(|b| b.f.add_param(header, like.ty))));
        repeat(initial);
        self.build(|b| b.switch_to(header));
        let again = test(state);
        self.build(|b| b.branch(again.value, inside, after));
        self.build(|b| b.switch_to(inside));
        repeat(body(state));
        self.build(|b| b.switch_to(after));
        state
    }
}
