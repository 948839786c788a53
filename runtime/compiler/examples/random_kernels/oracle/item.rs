//! Runs one work-item, until it ends or must wait for others.

use super::arithmetic::{self, integer};
use super::memory::{Byte, Stamp, Storage, Touch};
use super::steps::{Line, Mark, Step, Steps};
use crate::syntax::{Action, Case, Expr, FIELDS, Home, Kind, Number, Space, Statement};

/// The bits of each lane, or a pointer's object and offset.
pub type Value = [u64; 16];

/// The steps that one work-item may take.
const FUEL: u32 = 3000;

pub struct Item<'c> {
    case: &'c Case,
    steps: &'c Steps<'c>,
    pub stamp: Stamp,
    group: [u64; 3],
    local: [u64; 3],
    pub variables: Vec<Option<Value>>,
    /// The round that each loop is in, by its counter.
    rounds: Vec<u32>,
    private: Vec<Storage>,
    /// The line that each active function is at. It is empty once the kernel has ended.
    stack: Vec<usize>,
    fuel: u32,
}

pub fn scalar(bits: u64) -> Value {
    std::array::from_fn(|lane| if lane == 0 { bits } else { 0 })
}

impl<'c> Item<'c> {
    pub fn new(case: &'c Case, steps: &'c Steps<'c>, stamp: Stamp, group: [u64; 3], local: [u64; 3]) -> Self {
        let mut variables = vec![None; case.variables.len()];
        case.functions[0]
            .variables
            .iter()
            .zip(&case.arguments)
            .for_each(|(&n, &bits)| variables[n] = Some(scalar(bits)));
        let (rounds, private) = (vec![0; variables.len()], vec![Storage::default(); case.objects.len()]);
        Self { case, steps, stamp, group, local, variables, rounds, private, stack: vec![0], fuel: FUEL }
    }

    fn line(&self) -> Option<&'c Line<'c>> {
        self.stack.last().map(|&line| &self.steps.lines[line])
    }

    /// The statement that it is at, unless it has ended.
    pub fn statement(&self) -> Option<&'c Statement> {
        self.line()?.statement
    }

    /// The same for two work-items that wait at one place, through the same calls and in the same round of each loop.
    pub fn whereabouts(&self) -> Vec<usize> {
        let rounds = |line: usize| self.steps.lines[line].loops.iter().map(|&counter| self.rounds[counter] as usize);
        self.stack.iter().flat_map(|&line| rounds(line).chain([line])).collect()
    }

    pub fn advance(&mut self) {
        self.stack.last_mut().into_iter().for_each(|line| *line += 1);
    }

    fn jump(&mut self, mark: Mark) {
        self.stack.pop();
        self.stack.push(self.steps.marks[&mark]);
    }

    /// `None` if the statement that it is at is undefined.
    pub fn run(&mut self, shared: &mut [Storage]) -> Option<()> {
        while let Some(line) = self.line() {
            self.fuel = self.fuel.checked_sub(1)?;
            match &line.step {
                Step::Run => {
                    let statement = line.statement?;
                    if matches!(statement.action, Action::Barrier | Action::Collective(..)) {
                        break;
                    }
                    self.act(statement, shared)?;
                }
                Step::Set(variable, value) => {
                    self.variables[*variable] = Some(self.evaluate(value, shared)?);
                    self.advance();
                }
                Step::Jump(mark) => self.jump(*mark),
                Step::JumpUnless(condition, mark) if self.evaluate(condition, shared)?[0] == 0 => self.jump(*mark),
                Step::JumpUnless(..) => self.advance(),
                Step::Switch(selector, cases, marks) => {
                    let selector = self.evaluate(selector, shared)?[0] as i32;
                    self.jump(marks[cases.iter().position(|&case| case == selector).unwrap_or(cases.len())]);
                }
                Step::EnterLoop | Step::CountRound => {
                    let round = &mut self.rounds[*line.loops.last()?];
                    *round = if matches!(line.step, Step::EnterLoop) { 0 } else { *round + 1 };
                    self.advance();
                }
                Step::End => {
                    // A helper function must return a value, so its call is at fault.
                    self.stack.pop();
                    self.stack.is_empty().then_some(())?;
                }
            }
        }
        Some(())
    }

    fn act(&mut self, statement: &Statement, shared: &mut [Storage]) -> Option<()> {
        let values: Vec<Value> =
            statement.exprs.iter().map(|expr| self.evaluate(expr, shared)).collect::<Option<_>>()?;
        match statement.action {
            Action::Store(lane) => {
                let (ty, mut pointer) = (statement.exprs[1].ty.number(), values[0]);
                pointer[1] = pointer[1].wrapping_add((lane.unwrap_or(0) * ty.bytes()) as u64);
                write(self.touch(shared, pointer, ty.bytes(), Touch::Write)?, ty, values[1]);
            }
            Action::Copy => {
                let size = statement.exprs[0].ty.pointee().1.bytes();
                let source = self.touch(shared, values[1], size, Touch::Read)?.to_vec();
                let destination = self.touch(shared, values[0], size, Touch::Write)?;
                destination.iter_mut().zip(source).for_each(|(to, from)| to.value = from.value);
            }
            Action::Atomic(name, result) => {
                let (ty, touch) =
                    (statement.exprs[1].ty.number(), result.map_or(Touch::Atomic(name), |_| Touch::Write));
                let bytes = self.touch(shared, values[0], ty.bytes(), touch)?;
                let (old, operand) = (read(bytes, ty)?[0], values[1][0]);
                let new = match &name["atomic_".len()..] {
                    "add" => old + operand,
                    "sub" => old.wrapping_sub(operand),
                    "or" => old | operand,
                    "xor" => old ^ operand,
                    extreme => arithmetic::builtin(extreme, ty.scalar, [old, operand, 0])?,
                };
                write(bytes, ty, scalar(new));
                result.into_iter().for_each(|result| self.variables[result] = Some(scalar(old)));
            }
            Action::Call { function, .. } => {
                for (n, &variable) in self.case.functions[function].variables.iter().enumerate() {
                    self.variables[variable] = values.get(n).copied();
                }
                let own = self
                    .case
                    .objects
                    .iter()
                    .zip(&mut self.private)
                    .filter(|(object, _)| object.home == Home::Function(function));
                own.for_each(|(_, storage)| *storage = Storage::default());
                self.stack.push(self.steps.marks[&Mark::Function(function)]);
                return Some(());
            }
            _ => {
                self.stack.pop();
                if let Some(&Statement { action: Action::Call { result, .. }, .. }) = self.statement() {
                    self.variables[result] = Some(values[0]);
                }
            }
        }
        self.advance();
        Some(())
    }

    fn touch<'m>(
        &'m mut self,
        shared: &'m mut [Storage],
        pointer: Value,
        bytes: usize,
        touch: Touch,
    ) -> Option<&'m mut [Byte]> {
        let object = pointer[0] as usize;
        let storage = if self.case.objects[object].space == Space::Private {
            &mut self.private[object]
        } else {
            &mut shared[object]
        };
        storage.touch(self.case, [pointer[0], pointer[1]], bytes, touch, self.stamp)
    }

    fn id(&self, name: &str, dimension: usize) -> u64 {
        let range = &self.case.range;
        let [offset, global, size, group, local] =
            [range.offset, range.global, range.local, self.group, self.local].map(|all| all[dimension]);
        match name {
            "get_global_id" => offset + group * size + local,
            "get_global_size" => global,
            "get_global_offset" => offset,
            "get_local_id" => local,
            "get_local_size" => size.min(global - group * size),
            "get_enqueued_local_size" => size,
            "get_group_id" => group,
            "get_num_groups" => global.div_ceil(size),
            _ => panic!("unknown function {name}"),
        }
    }

    pub fn evaluate(&mut self, expr: &Expr, shared: &mut [Storage]) -> Option<Value> {
        let mut arg = |n: usize| self.evaluate(&expr.args[n], shared);
        let type_of = |n: usize| expr.args[n].ty.number();
        let each = |lane: &dyn Fn(usize) -> Option<u64>| {
            let mut value = Value::default();
            (0..expr.ty.number().lanes).try_for_each(|n| lane(n).map(|bits| value[n] = bits)).map(|()| value)
        };
        let moved = |pointer: Value, bytes: i128| {
            let offset = i32::try_from(i128::from(pointer[1] as i64) + bytes).ok()?;
            Some(std::array::from_fn(|lane| [pointer[0], offset as u64].get(lane).copied().unwrap_or(0)))
        };
        match &expr.kind {
            Kind::Constant(bits) => each(&|_| Some(*bits)),
            Kind::Variable(variable) => self.variables[*variable],
            Kind::Id(name, dimension) => Some(scalar(self.id(name, *dimension))),
            Kind::Address(object) => Some(scalar(self.case.storage(*object) as u64)),
            Kind::Offset => {
                moved(arg(0)?, integer(type_of(1).scalar, arg(1)?[0]) * expr.ty.pointee().1.bytes() as i128)
            }
            Kind::Field(n) => moved(arg(0)?, FIELDS[*n].offset as i128),
            Kind::Recast => arg(0),
            Kind::Load => {
                let (pointer, ty) = (arg(0)?, expr.ty.number());
                read(self.touch(shared, pointer, ty.bytes(), Touch::Read)?, ty)
            }
            Kind::Operator(name) => {
                let (x, y) = (arg(0)?, arg(1)?);
                each(&|n| arithmetic::operator(name, type_of(0), x[n], y[n]))
            }
            Kind::Test("&&") => Some(scalar((arg(0)?[0] != 0 && arg(1)?[0] != 0).into())),
            Kind::Test("||") => Some(scalar((arg(0)?[0] != 0 || arg(1)?[0] != 0).into())),
            Kind::Test(name) => {
                Some(scalar(arithmetic::compare(name, type_of(0).scalar, arg(0)?[0], arg(1)?[0]).into()))
            }
            Kind::Choose if arg(0)?[0] != 0 => arg(1),
            Kind::Choose => arg(2),
            Kind::Builtin(name) => {
                let mut args = [Value::default(); 3];
                (0..expr.args.len()).try_for_each(|n| arg(n).map(|value| args[n] = value))?;
                each(&|n| arithmetic::builtin(name, type_of(0).scalar, args.map(|arg| arg[n])))
            }
            Kind::Convert => {
                let x = arg(0)?;
                each(&|n| arithmetic::convert(type_of(0).scalar, expr.ty.number().scalar, x[n]))
            }
            Kind::Reinterpret => {
                let mut bytes = [Byte::default(); 64];
                write(&mut bytes[..type_of(0).bytes()], type_of(0), arg(0)?);
                read(&bytes, expr.ty.number())
            }
            Kind::Compose => {
                let lanes: Vec<Value> = (0..expr.args.len()).map(arg).collect::<Option<_>>()?;
                each(&|n| Some(lanes[n][0]))
            }
            Kind::Swizzle(lanes) => {
                let x = arg(0)?;
                each(&|n| Some(x[lanes[n]]))
            }
        }
    }
}

/// `None` for an undefined byte or a NaN.
fn read(bytes: &[Byte], ty: Number) -> Option<Value> {
    let mut value = Value::default();
    for (lane, bytes) in value[..ty.lanes].iter_mut().zip(bytes.chunks(ty.scalar.bytes())) {
        *lane = bytes.iter().rev().try_fold(0, |high, byte| Some(high << 8 | u64::from(byte.value?)))?;
        (!ty.scalar.is_float() || !arithmetic::float(ty.scalar, *lane).is_nan()).then_some(())?;
    }
    Some(value)
}

/// The fourth lane of a 3-vector becomes undefined.
fn write(bytes: &mut [Byte], ty: Number, value: Value) {
    for (lane, bytes) in bytes.chunks_mut(ty.scalar.bytes()).enumerate() {
        bytes
            .iter_mut()
            .zip(value[lane].to_le_bytes())
            .for_each(|(byte, bits)| byte.value = (lane < ty.lanes).then_some(bits));
    }
}
