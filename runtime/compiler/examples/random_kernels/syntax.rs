//! The part of OpenCL C from which random kernels are made.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Char,
    Uchar,
    Short,
    Ushort,
    Int,
    Uint,
    Long,
    Ulong,
    Float,
    Double,
}

impl Scalar {
    pub fn bytes(self) -> usize {
        match self {
            Self::Char | Self::Uchar => 1,
            Self::Short | Self::Ushort => 2,
            Self::Int | Self::Uint | Self::Float => 4,
            Self::Long | Self::Ulong | Self::Double => 8,
        }
    }

    pub fn bits(self) -> u32 {
        self.bytes() as u32 * 8
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Char | Self::Short | Self::Int | Self::Long)
    }

    pub fn times(self, lanes: usize) -> Number {
        Number { scalar: self, lanes }
    }
}

/// A scalar or a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub scalar: Scalar,
    pub lanes: usize,
}

pub const INT: Number = Number { scalar: Scalar::Int, lanes: 1 };
pub const UINT: Number = Number { scalar: Scalar::Uint, lanes: 1 };
pub const SIZE: Number = Number { scalar: Scalar::Ulong, lanes: 1 };

impl Number {
    pub fn bytes(self) -> usize {
        self.scalar.bytes() * self.lanes.next_power_of_two()
    }
}

/// What a pointer points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Number(Number),
    Record,
}

impl Element {
    pub fn bytes(self) -> usize {
        match self {
            Self::Number(number) => number.bytes(),
            Self::Record => 32,
        }
    }

    /// The offset and type of each of its scalars.
    pub fn scalars(self) -> Vec<(usize, Scalar)> {
        let run = |offset: usize, scalar: Scalar, count| (0..count).map(move |n| (offset + n * scalar.bytes(), scalar));
        match self {
            Self::Number(number) => run(0, number.scalar, number.lanes).collect(),
            Self::Record => FIELDS.iter().flat_map(|f| run(f.offset, f.ty.scalar, f.ty.lanes * f.length)).collect(),
        }
    }
}

/// A member of the one struct that kernels use. It is an array if its length is more than 1.
pub struct Field {
    pub name: &'static str,
    pub offset: usize,
    pub ty: Number,
    pub length: usize,
}

pub const FIELDS: [Field; 5] = [
    Field { name: "c", offset: 0, ty: Number { scalar: Scalar::Char, lanes: 1 }, length: 1 },
    Field { name: "u", offset: 4, ty: UINT, length: 1 },
    Field { name: "s", offset: 8, ty: Number { scalar: Scalar::Short, lanes: 1 }, length: 3 },
    Field { name: "v", offset: 16, ty: Number { scalar: Scalar::Float, lanes: 2 }, length: 1 },
    Field { name: "l", offset: 24, ty: SIZE, length: 1 },
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Private,
    Global,
    Constant,
    Local,
    Generic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Number(Number),
    Pointer(Space, Element),
}

impl Type {
    pub fn number(self) -> Number {
        match self {
            Self::Number(number) | Self::Pointer(_, Element::Number(number)) => number,
            Self::Pointer(_, Element::Record) => panic!("a record is no number"),
        }
    }

    pub fn pointee(self) -> (Space, Element) {
        match self {
            Self::Pointer(space, element) => (space, element),
            Self::Number(_) => panic!("a number is no pointer"),
        }
    }
}

/// An expression, which has no effects. Each operator computes in its result's type.
#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub ty: Type,
    pub kind: Kind,
    pub args: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// The bits of every lane.
    Constant(u64),
    Variable(usize),
    /// A work-item function, such as `get_global_id`, with its dimension.
    Id(&'static str, usize),
    /// A pointer to an object's first element.
    Address(usize),
    /// `pointer + index`.
    Offset,
    /// A pointer to a record's field.
    Field(usize),
    /// A pointer cast.
    Recast,
    Load,
    Operator(&'static str),
    /// A comparison of scalars, `&&` or `||`.
    Test(&'static str),
    /// `?:`, with a scalar condition.
    Choose,
    Builtin(&'static str),
    /// Saturates from floats to integers.
    Convert,
    Reinterpret,
    /// A vector literal.
    Compose,
    Swizzle(Vec<usize>),
}

impl Expr {
    pub fn new(ty: Number, kind: Kind, args: impl Into<Vec<Self>>) -> Self {
        Self { ty: Type::Number(ty), kind, args: args.into() }
    }

    pub fn constant(ty: Number, value: i64) -> Self {
        let bits = match ty.scalar {
            Scalar::Float => (value as f32).to_bits().into(),
            Scalar::Double => (value as f64).to_bits(),
            scalar => value as u64 & u64::MAX >> (64 - scalar.bits()),
        };
        Self::new(ty, Kind::Constant(bits), [])
    }

    pub fn operator(self, operator: &'static str, other: Self) -> Self {
        Self::new(self.ty.number(), Kind::Operator(operator), [self, other])
    }

    pub fn with(self, operator: &'static str, constant: i64) -> Self {
        let other = Self::constant(self.ty.number(), constant);
        self.operator(operator, other)
    }

    pub fn test(self, operator: &'static str, other: Self) -> Self {
        Self::new(INT, Kind::Test(operator), [self, other])
    }

    pub fn to(self, ty: Number) -> Self {
        if self.ty == Type::Number(ty) { self } else { Self::new(ty, Kind::Convert, [self]) }
    }

    pub fn choose(self, if_true: Self, if_false: Self) -> Self {
        Self { ty: if_true.ty, kind: Kind::Choose, args: vec![self, if_true, if_false] }
    }

    pub fn offset(self, index: Self) -> Self {
        Self { ty: self.ty, kind: Kind::Offset, args: vec![self, index] }
    }

    pub fn load(self) -> Self {
        Self::new(self.ty.number(), Kind::Load, [self])
    }
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub action: Action,
    pub exprs: Vec<Expr>,
    pub bodies: Vec<Vec<Statement>>,
}

/// Each comment lists the statement's expressions. Numbers name variables, but for labels and functions.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// `(value)`.
    Assign(usize),
    /// `(pointer, value)`, to all lanes or to one.
    Store(Option<usize>),
    /// `(to, from)`: assigns a record.
    Copy,
    /// `(pointer, value)`: an atomic function. Unless the old value is kept, it does not race with others of its name.
    Atomic(&'static str, Option<usize>),
    /// `(condition)`, with two bodies.
    If,
    /// `(first, condition, next)`.
    Loop {
        counter: usize,
        tests_first: bool,
    },
    /// `(selector)`, with a body for each case and one for the default.
    Switch(Vec<i32>),
    Break,
    Continue,
    /// `(value)` in a helper function, `()` in the kernel.
    Return,
    Label(usize),
    Goto(usize),
    Barrier,
    /// `(value)`: a work-group or sub-group function on `uint`.
    Collective(&'static str, usize),
    /// `(arguments...)`.
    Call {
        function: usize,
        result: usize,
    },
}

impl Statement {
    pub fn new(action: Action, exprs: impl Into<Vec<Expr>>) -> Self {
        Self { action, exprs: exprs.into(), bodies: Vec::new() }
    }

    pub fn around(self, bodies: impl Into<Vec<Vec<Self>>>) -> Self {
        Self { bodies: bodies.into(), ..self }
    }
}

/// An array.
#[derive(Clone, Debug)]
pub struct Object {
    pub space: Space,
    pub element: Element,
    pub length: usize,
    pub home: Home,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// A parameter of the kernel. A private one is a record, passed by value.
    Parameter,
    /// A parameter that is passed the same buffer as this other object.
    Alias(usize),
    /// Declared in this function, or at program scope if it is constant. Only a local one has no initialiser.
    Function(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    /// The variables that it owns. The first `parameters` are its parameters.
    pub variables: Vec<usize>,
    pub parameters: usize,
    pub returns: Option<Number>,
    pub body: Vec<Statement>,
}

#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u64; 3],
}

/// A kernel with its launch.
#[derive(Clone, Debug)]
pub struct Case {
    pub seed: u64,
    pub range: Range,
    pub objects: Vec<Object>,
    pub variables: Vec<Type>,
    /// The kernel, then the functions that it may call.
    pub functions: Vec<Function>,
    /// The bits of the kernel's scalar parameters, which follow its objects.
    pub arguments: Vec<u64>,
}

impl Case {
    /// The object whose memory this one is.
    pub fn storage(&self, object: usize) -> usize {
        if let Home::Alias(other) = self.objects[object].home { other } else { object }
    }

    /// The bits with which the scalar at an offset in an object starts. Integers are small half of the time.
    pub fn initial(&self, object: usize, offset: usize, scalar: Scalar) -> u64 {
        let mut random = fastrand::Rng::with_seed(self.seed << 32 ^ (object << 24 ^ offset) as u64);
        match scalar {
            Scalar::Float => (random.i16(..) as f32 / 64.0).to_bits().into(),
            Scalar::Double => (f64::from(random.i32(..)) / 4096.0).to_bits(),
            _ if random.bool() => random.u64(..8),
            _ => random.u64(..) >> (64 - scalar.bits()),
        }
    }

    /// The bytes with which some of an object's elements start. Padding is zero.
    pub fn initial_bytes(&self, object: usize, elements: std::ops::Range<usize>) -> Vec<u8> {
        let (size, scalars) = (self.objects[object].element.bytes(), self.objects[object].element.scalars());
        let mut bytes = vec![0; elements.len() * size];
        for (element, bytes) in elements.zip(bytes.chunks_mut(size)) {
            for &(offset, scalar) in &scalars {
                let bits = self.initial(object, element * size + offset, scalar);
                bytes[offset..][..scalar.bytes()].copy_from_slice(&bits.to_le_bytes()[..scalar.bytes()]);
            }
        }
        bytes
    }

    /// Offers each list of statements to `visit`, outer ones first, until it returns true.
    pub fn find_block(&mut self, visit: &mut impl FnMut(&mut Vec<Statement>) -> bool) -> bool {
        fn walk(block: &mut Vec<Statement>, visit: &mut impl FnMut(&mut Vec<Statement>) -> bool) -> bool {
            visit(block) || block.iter_mut().flat_map(|statement| &mut statement.bodies).any(|body| walk(body, visit))
        }
        self.functions.iter_mut().any(|function| walk(&mut function.body, visit))
    }
}
