//! Typed OpenCL queries and driver entry points.

mod answer;
mod element;
mod entry_point;
mod get_info;

use proc_macro::TokenStream;

/// Makes a function of `clforge-driver` the entry point for the named C functions.
///
/// Each parameter's type takes one or more C arguments off the front of the generated signature, and checks them: a
/// `&Program` takes a handle, a `Query<F>` takes four. The `Result` becomes the return value and `errcode_ret`, and a
/// panic becomes an error code. Parameters that do not add up to the C signature do not compile.
#[proc_macro_attribute]
pub fn entry_point(slots: TokenStream, function: TokenStream) -> TokenStream {
    entry_point::expand(slots.into(), function.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Answers a `clGet*Info` call in `clforge-driver`: `answer!(query { CL_NAME | CL_OTHER if condition => value, .. })`.
///
/// A name of another family, or a value that is not of the query's type, does not compile. An arm that is a closure
/// receives the typed reply instead, for answers that are more than a value. Names without an arm give
/// `CL_INVALID_VALUE`, or the result of a `_` arm.
#[proc_macro]
pub fn answer(input: TokenStream) -> TokenStream {
    answer::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Asks an object for one query, given by its C name, and yields a `Result` of the query's own type.
///
/// `get_info!(device, CL_DEVICE_NAME)` is a `Result<String>`. An unknown name, or a query of another kind of object,
/// is a compile error at the name.
#[proc_macro]
pub fn get_info(input: TokenStream) -> TokenStream {
    get_info::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Lets a `#[repr(C)]` struct be a kernel's argument or a buffer's item.
///
/// Its fields have the names of the kernel's, and a launch compares their types and offsets. Fields whose names
/// begin with `_` count as padding. A struct with one unnamed field stands for that field's type.
#[proc_macro_derive(Element)]
pub fn derive_element(input: TokenStream) -> TokenStream {
    element::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}
