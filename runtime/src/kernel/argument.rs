//! What can be passed to a kernel.

use std::any::TypeId;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::{Discriminant, discriminant};
use std::ptr;

use crate::info::Sealed;
use crate::memory::Memory;
use crate::{Buffer, DeviceSlice, Element, Image, ImageShape, Result, Sampler};
use crate::{SubBuffer, SubBufferMut, Svm, Type, View, ViewMut};

/// One argument of a kernel.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an argument of a kernel",
    note = "pass a number of fixed width, a vector or a derived `Element` by value; a buffer or image as `&` or `&mut`; `&Sampler`; `Null`; or `Local::<T>::new(len)`"
)]
pub trait Argument {
    #[doc(hidden)]
    fn passed(&self) -> Passed<'_>;
}

/// All the arguments of a launch: a tuple or a `Vec` of [`Argument`]s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of arguments",
    note = "pass a tuple; one of a single argument is written `(argument,)`"
)]
pub trait Arguments {
    #[doc(hidden)]
    fn each<'a>(&'a self, _: Sealed, visit: impl FnMut(Passed<'a>) -> Result<()>) -> Result<()>;
}

/// An argument as a launch sees it. Other crates cannot name this, so they cannot implement [`Argument`].
#[derive(Clone, Copy)]
pub struct Passed<'a> {
    pub(super) payload: Payload<'a>,
    /// `None` if it is not to be compared.
    pub(super) ty: Option<(&'static Type, TypeId)>,
    pub(super) mutable: bool,
    /// Whether the caller says that the kernel only reads it, whatever the parameter's type allows.
    pub(super) is_only_read: bool,
    /// The number of items of a buffer.
    pub(super) len: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Payload<'a> {
    Value {
        start: *const c_void,
        size: usize,
    },
    Memory(&'a Memory),
    Null,
    Local {
        size: usize,
    },
    Image {
        memory: &'a Memory,
        shape: ImageShape,
    },
    Sampler(&'a Sampler),
    /// No argument, but memory that the kernel reaches through pointers.
    Reached(&'a Memory),
}

impl<'a> Payload<'a> {
    /// The device memory that the kernel is given.
    #[inline(always)]
    pub fn memory(self) -> Option<&'a Memory> {
        match self {
            Self::Memory(memory) | Self::Image { memory, .. } | Self::Reached(memory) => Some(memory),
            Self::Value { .. } | Self::Null | Self::Local { .. } | Self::Sampler(_) => None,
        }
    }
}

/// All that the checks look at, in a form that is quick to compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Signature {
    kind: u8,
    shape: Option<Discriminant<ImageShape>>,
    mutable: bool,
    is_only_read: bool,
    ty: Option<TypeId>,
}

impl<'a> Passed<'a> {
    #[inline]
    fn new(payload: Payload<'a>, ty: Option<(&'static Type, TypeId)>, mutable: bool) -> Self {
        Self { payload, ty, mutable, is_only_read: false, len: 0 }
    }

    #[inline]
    pub(super) fn signature(&self) -> Signature {
        let shape = if let Payload::Image { shape, .. } = &self.payload { Some(discriminant(shape)) } else { None };
        let kind = match self.payload {
            Payload::Value { .. } => 0,
            Payload::Memory(_) | Payload::Reached(_) => 1,
            Payload::Local { .. } => 2,
            Payload::Image { .. } => 3,
            Payload::Sampler(_) => 4,
            Payload::Null => 5,
        };
        Signature { kind, shape, mutable: self.mutable, is_only_read: self.is_only_read, ty: self.ty.map(|(_, id)| id) }
    }
}

#[inline]
fn described<T: Element>() -> Option<(&'static Type, TypeId)> {
    Some((T::TYPE, TypeId::of::<T>()))
}

/// Room for items of `T` in each work-group's local memory.
#[derive(Clone, Copy, Debug)]
pub struct Local<T>(usize, PhantomData<T>);

impl<T: Element> Local<T> {
    /// Room for `len` items.
    pub const fn new(len: usize) -> Self {
        Self(len, PhantomData)
    }
}

/// An argument whose element type is not compared with the parameter's, for tools that handle any kernel.
#[derive(Clone, Copy, Debug)]
pub struct Untyped<A>(pub A);

/// A null pointer, for a `global` or `constant` parameter. An `Option` of a buffer passes this for `None`, and so does
/// [`Buffer::null`], which the launchers of `kernels!` take too.
#[derive(Clone, Copy, Debug)]
pub struct Null;

/// Passes memory by `&` to a parameter that lacks `const`, though the kernel only reads through it.
///
/// That it does is a part of [trusting](crate::Program::trust) the program. Checked mode reports a write.
#[derive(Clone, Copy, Debug)]
pub struct ReadOnly<A>(pub A);

/// The bytes of a scalar, vector or struct whose type is known only at run time.
#[derive(Clone, Debug)]
pub struct Bytes(pub Vec<u8>);

/// One list of arguments after another, for kernels with more than a tuple holds.
#[derive(Clone, Copy, Debug)]
pub struct Joined<A, B>(pub A, pub B);

/// See [`Launch::reaching`](crate::Launch::reaching).
pub struct Reached<'a>(pub(super) &'a Memory);

#[diagnostic::do_not_recommend]
impl<T: Element> Argument for T {
    #[inline]
    fn passed(&self) -> Passed<'_> {
        Passed::new(Payload::Value { start: ptr::from_ref(self).cast(), size: size_of::<T>() }, described::<T>(), false)
    }
}

macro_rules! arguments {
    ($($([$($generics:tt)*])? for $type:ty => |$this:ident| $passed:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl$(<$($generics)*>)? Argument for $type {
            #[inline]
            fn passed(&self) -> Passed<'_> {
                let $this = self;
                $passed
            }
        }
    )*};
}

#[inline]
fn memory<T: Element>(slice: &DeviceSlice<T>, mutable: bool) -> Passed<'_> {
    Passed { len: slice.len(), ..Passed::new(Payload::Memory(slice.memory()), described::<T>(), mutable) }
}

fn image<P: Element>(image: &Image<P>, mutable: bool) -> Passed<'_> {
    Passed::new(Payload::Image { memory: &image.memory, shape: image.shape() }, None, mutable)
}

arguments! {
    [T: Element] for &DeviceSlice<T> => |this| memory(this, false);
    [T: Element] for &mut DeviceSlice<T> => |this| memory(this, true);
    [T: Element] for &Buffer<T> => |this| memory(this, false);
    [T: Element] for &mut Buffer<T> => |this| memory(this, true);
    [T: Element] for &SubBuffer<'_, T> => |this| memory(this, false);
    [T: Element] for &SubBufferMut<'_, T> => |this| memory(this, false);
    [T: Element] for &mut SubBufferMut<'_, T> => |this| memory(this, true);
    [T: Element] for &View<'_, T> => |this| memory(this, false);
    [T: Element] for &ViewMut<'_, T> => |this| memory(this, false);
    [T: Element] for &mut ViewMut<'_, T> => |this| memory(this, true);
    [T: Element] for &Svm<T> => |this| memory(this, false);
    [T: Element] for &mut Svm<T> => |this| memory(this, true);
    [P: Element] for &Image<P> => |this| image(this, false);
    [P: Element] for &mut Image<P> => |this| image(this, true);
    for &Sampler => |this| Passed::new(Payload::Sampler(this), None, false);
    [T: Element] for Local<T> => |this| Passed::new(Payload::Local { size: this.0.saturating_mul(size_of::<T>()) }, described::<T>(), true);
    [A: Argument] for Untyped<A> => |this| Passed { ty: None, ..this.0.passed() };
    [A: Argument] for ReadOnly<A> => |this| Passed { mutable: false, is_only_read: true, ..this.0.passed() };
    [A: Argument] for Option<A> => |this| this.as_ref().map_or(Null.passed(), A::passed);
    for Null => |_this| Passed::new(Payload::Null, None, false);
    for Passed<'_> => |this| *this;
    for Bytes => |this| Passed::new(Payload::Value { start: this.0.as_ptr().cast(), size: this.0.len() }, None, false);
    for Box<dyn Argument + '_> => |this| (**this).passed();
    for Reached<'_> => |this| Passed::new(Payload::Reached(this.0), None, true);
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Argument, $($rest: Argument),*> Arguments for ($first, $($rest,)*) {
            #[inline(always)]
            #[allow(non_snake_case)]
            fn each<'a>(&'a self, _: Sealed, mut visit: impl FnMut(Passed<'a>) -> Result<()>) -> Result<()> {
                let ($first, $($rest,)*) = self;
                visit($first.passed())?;
                $(visit($rest.passed())?;)*
                Ok(())
            }
        }

        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L M N O P);

impl Arguments for () {
    fn each<'a>(&'a self, _: Sealed, _: impl FnMut(Passed<'a>) -> Result<()>) -> Result<()> {
        Ok(())
    }
}

impl<A: Argument> Arguments for Vec<A> {
    fn each<'a>(&'a self, _: Sealed, mut visit: impl FnMut(Passed<'a>) -> Result<()>) -> Result<()> {
        self.iter().try_for_each(|argument| visit(argument.passed()))
    }
}

impl<A: Arguments, B: Arguments> Arguments for Joined<A, B> {
    #[inline]
    fn each<'a>(&'a self, _: Sealed, mut visit: impl FnMut(Passed<'a>) -> Result<()>) -> Result<()> {
        self.0.each(Sealed, &mut visit)?;
        self.1.each(Sealed, visit)
    }
}
