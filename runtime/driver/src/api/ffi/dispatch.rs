//! The C functions of the dispatch table, made from its generated signatures.
//!
//! Each passes its arguments, as a nested list `(a, (b, ()))`, to its slot's [`EntryPoint`]. A slot with no entry point,
//! or with one whose parameters do not add up to the C signature, does not compile.

use clforge_generated::for_each_dispatch_slot;
use clforge_generated::sys::cl_icd_dispatch;

pub trait Slot {
    type Arguments;
    type Return;
}

pub trait EntryPoint: Slot {
    /// # Safety
    ///
    /// The arguments are as the OpenCL specification requires.
    unsafe fn call(arguments: Self::Arguments) -> Self::Return;
}

macro_rules! list {
    () => { () };
    ($first:tt $(, $rest:tt)*) => { ($first, list!($($rest),*)) };
}

pub(super) use list;

macro_rules! table {
    ($($name:ident($($argument:ident: $type:ty),*) -> $return:ty;)*) => {
        /// A marker type for each function.
        #[allow(non_camel_case_types)]
        pub mod slot {
            $(pub struct $name;)*
        }

        $(impl Slot for slot::$name {
            type Arguments = list!($($type),*);
            type Return = $return;
        })*

        pub static DISPATCH: cl_icd_dispatch = cl_icd_dispatch {
            $($name: Some({
                #[allow(non_snake_case, clippy::unused_unit)]
                unsafe extern "C" fn $name($($argument: $type),*) -> $return {
                    // SAFETY: the host program is bound by the specification.
                    unsafe { slot::$name::call(list!($($argument),*)) }
                }
                $name
            }),)*
        };
    };
}
for_each_dispatch_slot!(table);

/// Takes the arguments of one parameter, as a flat tuple, off the front of a list.
#[diagnostic::on_unimplemented(message = "a parameter takes `{Front}`, but the C arguments left are `{Self}`")]
pub trait Split<Front> {
    type Rest;
    fn split(self) -> (Front, Self::Rest);
}

macro_rules! with_rest {
    ($rest:ident) => { $rest };
    ($rest:ident $first:ident $($others:ident)*) => { ($first, with_rest!($rest $($others)*)) };
}

macro_rules! split {
    ($($name:ident)*) => {
        impl<$($name,)* Rest> Split<($($name,)*)> for with_rest!(Rest $($name)*) {
            type Rest = Rest;

            #[inline]
            #[allow(non_snake_case)]
            fn split(self) -> (($($name,)*), Rest) {
                let with_rest!(rest $($name)*) = self;
                (($($name,)*), rest)
            }
        }
    };
}
split!(A);
split!(A B);
split!(A B C);
split!(A B C D);
split!(A B C D E F);
