//! Makes a case from a seed.
//!
//! Each kernel draws a few features and uses only those, which keeps it small and lets rare combinations come up. Most
//! of what is generated is well defined by design. The oracle finds the statements that are not, and those are dropped.

mod address;
mod expression;
mod statement;
mod sweep;

use fastrand::Rng;

use crate::oracle::{Outcome, interpret};
use crate::syntax::{Action, Case, Element, Expr, Function, Home, INT, Kind, Number, Object, Range, SIZE, Scalar};
use crate::syntax::{Space, Statement, Type, UINT};

/// Elements enough for any index into a buffer. A launch gets only those that the kernel touches.
const BUFFER_LENGTH: usize = 1 << 13;

/// The case of a seed, and its outcome.
pub fn generate(seed: u64) -> (Case, Outcome) {
    let mut case = draft(seed);
    loop {
        match interpret(&case) {
            Ok(outcome) => return (case, outcome),
            Err(culprit) => {
                assert!(case.find_block(&mut |block| repair(block, culprit)), "seed {seed} cannot be repaired")
            }
        }
    }
}

/// The case of a seed, before the statements that the oracle refuses are repaired.
pub fn draft(seed: u64) -> Case {
    Generator::new(seed).case()
}

fn repair(block: &mut Vec<Statement>, culprit: Option<*const Statement>) -> bool {
    let Some(at) = block.iter().position(|statement| Some(std::ptr::from_ref(statement)) == culprit) else {
        return false;
    };
    let statement = &mut block[at];
    match (&statement.action, &mut statement.exprs[..]) {
        (Action::Assign(_) | Action::Return, [value])
            if matches!(value.ty, Type::Number(_)) && !matches!(value.kind, Kind::Constant(_)) =>
        {
            *value = Expr::constant(value.ty.number(), 3);
        }
        _ => drop(block.remove(at)),
    }
    true
}

struct Features {
    /// A few work-items in groups of one, as libraries give a CPU, with long loops and wide vectors.
    lone: bool,
    groups: bool,
    barriers: bool,
    collectives: bool,
    floats: bool,
    widths: bool,
    vectors: bool,
    records: bool,
    arrays: bool,
    pointers: bool,
    atomics: bool,
    loops: bool,
    switches: bool,
    gotos: bool,
    returns: bool,
    calls: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Free,
    /// It holds one value in a whole work-group.
    Uniform,
    /// A small number that only its loop or the host changes.
    Counter {
        is_uniform: bool,
    },
}

/// The elements of a shared object that belong to one work-item: `count` of them, from `first` on.
#[derive(Clone)]
struct Share {
    first: Expr,
    count: i64,
}

struct Generator {
    random: Rng,
    features: Features,
    case: Case,
    /// The function being made, and what it can see.
    function: usize,
    variables: Vec<(usize, Role)>,
    objects: Vec<usize>,
    /// The objects that work-items write, each to its own share.
    shares: Vec<(usize, Share)>,
    /// The object that atomic functions share, and the function that they use on it.
    tally: Option<(usize, &'static str)>,
    /// The statements that the function may still have.
    budget: i32,
    labels: usize,
    /// The helper functions, and whether each waits for other work-items.
    helpers: Vec<(usize, bool)>,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut chance = |percent: u32| random.u32(..100) < percent;
        let lone = chance(15);
        let groups = !lone && chance(55);
        let features = Features {
            lone,
            groups,
            barriers: groups && chance(65),
            collectives: groups && chance(20),
            floats: chance(25),
            widths: chance(40),
            vectors: chance(if lone { 40 } else { 25 }),
            records: chance(15),
            arrays: chance(30),
            pointers: chance(20),
            atomics: chance(15),
            loops: chance(75),
            switches: chance(20),
            gotos: chance(20),
            returns: chance(35),
            calls: chance(20),
        };
        let (range, functions) =
            (if lone { few_items(&mut random) } else { range(&mut random) }, vec![Function::default()]);
        let case = Case { seed, range, objects: Vec::new(), variables: Vec::new(), functions, arguments: Vec::new() };
        let (variables, objects, shares, helpers) = Default::default();
        Self {
            random,
            features,
            case,
            function: 0,
            variables,
            objects,
            shares,
            tally: None,
            budget: 0,
            labels: 0,
            helpers,
        }
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn pick_any<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        (!choices.is_empty()).then(|| self.pick(choices))
    }

    fn scalar(&mut self) -> Scalar {
        use Scalar::*;
        if self.features.floats && self.chance(45) {
            self.pick(&[Float, Float, Double])
        } else if self.features.widths && self.chance(60) {
            self.pick(&[Char, Uchar, Short, Ushort, Long, Ulong])
        } else {
            self.pick(&[Int, Uint, Uint])
        }
    }

    fn number(&mut self) -> Number {
        let widths: &[usize] = if self.features.lone { &[4, 8, 16] } else { &[2, 2, 2, 3, 3, 4, 4, 8] };
        let lanes = if self.features.vectors && self.chance(40) { self.pick(widths) } else { 1 };
        self.scalar().times(lanes)
    }

    fn element(&mut self) -> Element {
        if self.features.records && self.chance(50) { Element::Record } else { Element::Number(self.number()) }
    }

    /// A new variable of the function being made, which expressions cannot see yet.
    fn declare(&mut self, ty: Type) -> usize {
        self.case.variables.push(ty);
        self.case.functions[self.function].variables.push(self.case.variables.len() - 1);
        self.case.variables.len() - 1
    }

    fn variable(&self, number: usize) -> Expr {
        Expr { ty: self.case.variables[number], kind: Kind::Variable(number), args: Vec::new() }
    }

    fn add_object(&mut self, space: Space, element: Element, length: usize, home: Home) -> usize {
        self.case.objects.push(Object { space, element, length, home });
        self.objects.push(self.case.objects.len() - 1);
        self.case.objects.len() - 1
    }

    fn case(mut self) -> Case {
        let range = self.case.range;
        // The first argument is the width of a row.
        self.case.arguments = vec![range.offset[0] + range.global[0], self.random.u64(1..7)];
        for _ in 0..2 {
            let parameter = self.declare(Type::Number(INT));
            self.variables.push((parameter, Role::Counter { is_uniform: true }));
        }
        self.case.functions[0].parameters = 2;
        let result = self.add_buffers();
        if self.features.calls {
            (0..self.random.u8(1..3)).for_each(|_| self.add_helper());
        }
        let mut body = self.add_local_memory();
        body.extend(self.prologue());
        self.budget = self.random.i32(2..11);
        body.extend(self.kernel_body());
        if self.features.lone {
            body.extend(self.sweeps());
        }
        let (digest, own) = (self.digest(), self.own_address(result));
        body.push(Statement::new(Action::Store(None), [own, digest]));
        self.case.functions[0].body = body;
        self.case
    }

    /// Yields the buffer that takes each work-item's digest.
    fn add_buffers(&mut self) -> usize {
        let elements = [Element::Number(UINT), self.element(), self.element(), Element::Number(INT)];
        let [result, output, ..] =
            elements.map(|element| self.add_object(Space::Global, element, BUFFER_LENGTH, Home::Parameter));
        for object in [result, output] {
            let share = self.share(false);
            self.shares.push((object, share));
        }
        if self.chance(15) {
            let alias = self.add_object(Space::Global, elements[1], BUFFER_LENGTH, Home::Alias(output));
            self.shares.push((alias, self.shares[1].1.clone()));
        }
        if self.chance(20) {
            let (element, length) = (self.element(), self.pick(&[3, 8, 16, 21]));
            let home = self.pick(&[Home::Parameter, Home::Function(0)]);
            self.add_object(Space::Constant, element, length, home);
        }
        if self.features.records && self.chance(40) {
            self.add_object(Space::Private, Element::Record, 1, Home::Parameter);
        }
        if self.features.atomics {
            let element = Element::Number(self.pick(&[INT, UINT]));
            self.tally = Some((self.add_object(Space::Global, element, 8, Home::Parameter), self.atomic_function()));
            self.objects.pop();
        }
        result
    }

    /// Yields the statements that fill it.
    fn add_local_memory(&mut self) -> Vec<Statement> {
        if !self.features.barriers || self.chance(15) {
            return Vec::new();
        }
        let (ty, home) = (self.number(), self.pick(&[Home::Parameter, Home::Function(0), Home::Function(0)]));
        let (value, share) = (self.expr(ty, 1, false), self.share(true));
        let length = self.case.range.local.iter().product::<u64>() as usize * share.count as usize;
        let object = self.add_object(Space::Local, Element::Number(ty), length, home);
        self.shares.push((object, share));
        let (counter, first) = (self.declare(Type::Number(INT)), self.linear_id(INT, true));
        let (i, step) = (self.variable(counter), self.group_size(INT));
        let fill = Statement::new(Action::Store(None), [self.address(object).offset(i.clone()), value]);
        let bounds = [first, i.clone().test("<", Expr::constant(INT, length as i64)), i.operator("+", step)];
        let fill_all = Statement::new(Action::Loop { counter, tests_first: true }, bounds).around([vec![fill]]);
        vec![fill_all, Statement::new(Action::Barrier, [])]
    }

    /// Gives the function its private arrays and its variables, and yields the statements that set those.
    fn prologue(&mut self) -> Vec<Statement> {
        for _ in 0..if self.features.arrays || self.features.records { self.random.u8(1..3) } else { 0 } {
            let element = self.element();
            let length =
                if element == Element::Record { self.random.usize(1..3) } else { self.pick(&[2, 3, 4, 8, 9, 13]) };
            self.add_object(Space::Private, element, length, Home::Function(self.function));
        }
        let mut values: Vec<(Expr, Role)> = Vec::new();
        for n in 0..self.random.usize(2..5) {
            let (ty, role) = (
                if n == 0 { UINT } else { self.number() },
                if n > 0 && self.chance(25) { Role::Uniform } else { Role::Free },
            );
            values.push((self.expr(ty, 1, role == Role::Uniform), role));
        }
        if self.features.pointers {
            values.extend(self.movable_pointer().map(|pointer| (pointer, Role::Free)));
        }
        let assign = |(value, role): (Expr, Role)| {
            let variable = self.declare(value.ty);
            self.variables.push((variable, role));
            Statement::new(Action::Assign(variable), [value])
        };
        values.into_iter().map(assign).collect()
    }

    fn add_helper(&mut self) {
        let pointer = self.movable_pointer().filter(|_| self.chance(60));
        let types =
            [Type::Number(UINT), Type::Number(self.number())].into_iter().chain(pointer.map(|pointer| pointer.ty));
        let kernel = (std::mem::take(&mut self.variables), std::mem::take(&mut self.objects), self.tally.take());
        // A function may call only those made after it, and none is.
        let helpers = std::mem::take(&mut self.helpers);
        let (returns, waits) = (self.number(), self.features.barriers && self.chance(40));
        self.function = self.case.functions.len();
        self.case.functions.push(Function { returns: Some(returns), ..Function::default() });
        for ty in types {
            let parameter = self.declare(ty);
            self.variables.push((parameter, Role::Free));
        }
        self.case.functions[self.function].parameters = self.variables.len();
        let mut body = self.prologue();
        self.budget = self.random.i32(1..4);
        body.extend(self.helper_body(waits));
        let digest = self.digest();
        body.push(Statement::new(Action::Return, [self.adapt(digest, returns)]));
        self.case.functions[self.function].body = body;
        self.helpers = [helpers, vec![(self.function, waits)]].concat();
        (self.function, (self.variables, self.objects, self.tally)) = (0, kernel);
    }

    /// A `uint` that depends on every variable that statements may change, and on each private array.
    fn digest(&mut self) -> Expr {
        let changing = self.variables.iter().filter(|(_, role)| !matches!(role, Role::Counter { .. }));
        let mut parts: Vec<Expr> =
            changing.map(|&(n, _)| self.variable(n)).filter(|part| matches!(part.ty, Type::Number(_))).collect();
        for object in self.objects.clone() {
            if self.case.objects[object].space == Space::Private {
                let address = self.any_address(object, false);
                parts.push(self.narrow_to_number(address).load());
            }
        }
        let lanes = parts.into_iter().flat_map(|part| {
            let ty = part.ty.number();
            let lane = move |n| {
                if ty.lanes == 1 {
                    part.clone()
                } else {
                    Expr::new(ty.scalar.times(1), Kind::Swizzle(vec![n]), [part.clone()])
                }
            };
            [0, ty.lanes - 1].into_iter().take(ty.lanes).map(lane)
        });
        let word = |lane: Expr| match lane.ty.number().scalar {
            Scalar::Float => Expr::new(UINT, Kind::Reinterpret, [lane]),
            Scalar::Double => Expr::new(SIZE, Kind::Reinterpret, [lane]).with(">>", 27).to(UINT),
            Scalar::Long | Scalar::Ulong => lane.clone().with(">>", 32).operator("^", lane).to(UINT),
            _ => lane.to(UINT),
        };
        lanes
            .map(word)
            .reduce(|digest, word| digest.with("*", 33).operator("+", word))
            .unwrap_or(Expr::constant(UINT, 0))
    }
}

fn few_items(random: &mut Rng) -> Range {
    Range { dimensions: 1, offset: [0; 3], global: [random.u64(1..4), 1, 1], local: [1; 3] }
}

/// Rows are long enough for several vectors now and then, and often no multiple of the work-group's width.
fn range(random: &mut Rng) -> Range {
    if random.u8(..12) == 0 {
        // Enough groups of one to share vectors.
        return Range { global: [random.u64(65..200), 1, 1], ..few_items(random) };
    }
    let dimensions = [1, 1, 1, 2, 2, 3][random.usize(..6)];
    let mut range = Range { dimensions, offset: [0; 3], global: [1; 3], local: [1; 3] };
    let (mut room, is_uniform, has_offset) = (320, random.u8(..4) > 0, random.u8(..5) == 0);
    let mut order: Vec<usize> = (0..dimensions as usize).collect();
    if random.u8(..5) == 0 {
        random.shuffle(&mut order);
    }
    for (n, dimension) in order.into_iter().enumerate() {
        let sizes: &[u64] = if n == 0 {
            &[1, 3, 4, 7, 8, 16, 16, 17, 24, 32, 32, 33, 64, 64, 100, 128]
        } else {
            &[1, 2, 2, 3, 4, 4, 8]
        };
        let share = if n + 1 < dimensions as usize { (room / 4).max(1) } else { room };
        let local = sizes[random.usize(..sizes.len())].min(share);
        let global =
            local * random.u64(1..=(share / local).min(4)) + if is_uniform { 0 } else { random.u64(..local) / 2 };
        (range.local[dimension], range.global[dimension], room) = (local, global, (room / global).max(1));
        range.offset[dimension] = if has_offset { random.u64(..if dimension == 0 { 20 } else { 3 }) } else { 0 };
    }
    range
}
