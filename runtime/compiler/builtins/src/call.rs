//! A call to a built-in: its arguments, and the checks that they fit one of its overloads.

use clforge_ir::mangling::{Param, Shape};
use clforge_ir::{Space, Type};

use super::emitter::Emitter;
use super::expr::Expr;

/// The components of what a built-in returns. `None` means that it has no such overload.
pub type Results<'e> = Option<Vec<Expr<'e>>>;

pub struct Argument<'e> {
    pub param: &'e Param<'e>,
    pub lanes: Vec<Expr<'e>>,
}

/// A pointer argument.
#[derive(Clone, Copy)]
pub struct Pointer<'e> {
    pub address: Expr<'e>,
    pub space: Space,
    pub target: Shape,
}

impl<'e> Argument<'e> {
    pub fn number(&self) -> Option<Shape> {
        if let Param::Number(shape) = self.param { Some(*shape) } else { None }
    }

    /// The argument, if it is a scalar of this type.
    pub fn scalar(&self, ty: Type) -> Option<Expr<'e>> {
        self.vector(ty).map(|[x]| x)
    }

    /// An id or a count as a `ty`. In SPIR-V it may be any scalar integer.
    pub fn integer(&self, ty: Type) -> Option<Expr<'e>> {
        Some(self.scalar(self.number().filter(|shape| shape.ty.is_integer())?.ty)?.to(ty))
    }

    /// The components, if the argument has so many of this type.
    pub fn vector<const N: usize>(&self, ty: Type) -> Option<[Expr<'e>; N]> {
        (self.number()?.ty == ty).then_some(())?;
        self.lanes[..].try_into().ok()
    }

    pub fn pointer(&self) -> Option<Pointer<'e>> {
        let Param::Pointer(space, target) = self.param else { return None };
        Some(Pointer { address: self.lanes[0], space: *space, target: target.shape() })
    }
}

/// How a parameter's type follows from the overload's generic type, which the specification calls `gentype`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Like {
    Same,
    SameOrScalar,
    /// As many `int`s, or one.
    Int,
    /// As many integers of the same width.
    Mask,
}

pub struct Call<'e> {
    pub emitter: Emitter<'e>,
    pub name: &'e str,
    pub args: Vec<Argument<'e>>,
}

impl<'e> Call<'e> {
    /// The arguments, if there are so many.
    pub fn arguments<const N: usize>(&self) -> Option<&[Argument<'e>; N]> {
        self.args[..].try_into().ok()
    }

    /// The type of the first argument, if that is a number or a vector.
    pub fn first(&self) -> Option<Shape> {
        self.args.first()?.number()
    }

    /// The first `N` arguments of each component's scalar call, if they are as `pattern` says.
    ///
    /// Signs are not compared: SPIR-V has none, so its translator guesses those that do not matter.
    pub fn leading<const N: usize>(&self, pattern: [Like; N]) -> Option<Vec<[Expr<'e>; N]>> {
        let args: &[Argument<'e>; N] = self.args.first_chunk()?;
        let (ty, lanes) = (self.first()?.ty, args.iter().map(|arg| arg.lanes.len()).max()?);
        for (arg, like) in args.iter().zip(pattern) {
            let expected = match like {
                Like::Same | Like::SameOrScalar => ty,
                Like::Int => Type::I32,
                Like::Mask => ty.as_integer(),
            };
            let shape = arg.number()?;
            let spreads = shape.lanes == 1 && matches!(like, Like::SameOrScalar | Like::Int);
            (shape.ty == expected && ty != Type::BOOL && (shape.lanes == lanes || spreads)).then_some(())?;
        }
        Some((0..lanes).map(|lane| args.each_ref().map(|arg| arg.lanes[lane % arg.lanes.len()])).collect())
    }

    /// The same, if there are no other arguments.
    pub fn components<const N: usize>(&self, pattern: [Like; N]) -> Option<Vec<[Expr<'e>; N]>> {
        self.arguments::<N>().and_then(|_| self.leading(pattern))
    }

    /// Applies a scalar function to each component.
    pub fn map_with<const N: usize>(
        &self,
        pattern: [Like; N],
        mut function: impl FnMut([Expr<'e>; N]) -> Expr<'e>,
    ) -> Results<'e> {
        self.apply(pattern, &mut function)
    }

    /// Takes its function by reference, so that it is compiled once for each `N` and not for each built-in.
    #[inline(never)]
    fn apply<const N: usize>(
        &self,
        pattern: [Like; N],
        function: &mut dyn FnMut([Expr<'e>; N]) -> Expr<'e>,
    ) -> Results<'e> {
        Some(self.components(pattern)?.into_iter().map(function).collect())
    }

    /// The same, for arguments of one type.
    pub fn map<const N: usize>(&self, function: impl FnMut([Expr<'e>; N]) -> Expr<'e>) -> Results<'e> {
        self.map_with([Like::Same; N], function)
    }
}
