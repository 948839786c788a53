//! A safe face on the part of libclang that reading headers needs.

#![allow(non_upper_case_globals)]

use crate::model::Value;
use anyhow::{Result, anyhow, ensure};
use clang_sys::*;
use std::ffi::{CStr, CString};
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};

/// A fault at a line of a file. One inside a macro is placed where the macro is used.
#[derive(Debug)]
pub struct Diagnostic {
    /// The last part of the file's path.
    pub file: String,
    pub line: usize,
    pub message: String,
}

/// A compiled file. Its pointers keep it on the thread that loaded the library.
pub struct Unit(CXIndex, CXTranslationUnit);

/// A declaration in a live [`Unit`].
#[derive(Clone, Copy)]
pub struct Cursor<'unit>(CXCursor, PhantomData<&'unit Unit>);

/// A type in a live [`Unit`].
#[derive(Clone, Copy)]
pub struct Type<'unit>(CXType, PhantomData<&'unit Unit>);

/// Whether libclang, which reading headers needs, can be loaded now.
pub fn has_libclang() -> bool {
    // Unloading LLVM is not safe, so the library stays.
    load_manually().map(std::mem::forget).is_ok()
}

/// Loads libclang for this thread.
fn load() -> Result<()> {
    static LIBRARY: OnceLock<Result<Arc<SharedLibrary>, String>> = OnceLock::new();
    let library = LIBRARY.get_or_init(|| load_manually().map(Arc::new)).as_ref().map_err(|error| {
        anyhow!("reading headers needs libclang: install it (Debian: libclang-dev), or set LIBCLANG_PATH\n{error}")
    })?;
    set_library(Some(library.clone()));
    Ok(())
}

impl Unit {
    /// Compiles the file that `arguments` name.
    pub fn parse(arguments: &[String]) -> Result<Self> {
        load()?;
        let arguments: Vec<_> = arguments.iter().map(|text| CString::new(text.as_str())).collect::<Result<_, _>>()?;
        let pointers: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
        let count = pointers.len().try_into()?;
        // SAFETY: the library is loaded, and the arguments outlive the parse.
        let unit = unsafe {
            let index = clang_createIndex(0, 0);
            Self(index, clang_parseTranslationUnit(index, null_mut(), pointers.as_ptr(), count, null_mut(), 0, 0))
        };
        ensure!(!unit.1.is_null(), "libclang could not read the headers; it must be of LLVM 9 or later");
        Ok(unit)
    }

    pub fn errors(&self) -> Vec<Diagnostic> {
        // SAFETY: the unit is live, each number is in range, and a diagnostic is read before it is disposed of.
        unsafe {
            let error = |number| {
                let diagnostic = clang_getDiagnostic(self.1, number);
                let is_error = clang_getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error;
                let found = at(clang_getDiagnosticLocation(diagnostic), take(clang_getDiagnosticSpelling(diagnostic)));
                clang_disposeDiagnostic(diagnostic);
                is_error.then_some(found)
            };
            (0..clang_getNumDiagnostics(self.1)).filter_map(error).collect()
        }
    }

    /// The declarations at the top level, in order.
    pub fn declarations(&self) -> Vec<Cursor<'_>> {
        // SAFETY: the unit is live.
        Cursor(unsafe { clang_getTranslationUnitCursor(self.1) }, PhantomData).children()
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        // SAFETY: no cursor or type outlives the unit, and libclang ignores a null one.
        unsafe {
            clang_disposeTranslationUnit(self.1);
            clang_disposeIndex(self.0);
        }
    }
}

/// Defines methods that pass the wrapped cursor or type to a function of libclang.
macro_rules! accessors {
    ($($(#[$doc:meta])* $name:ident -> $result:ty = |$this:ident| $body:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(self) -> $result {
            let $this = self.0;
            // SAFETY: the lifetime keeps the unit live, and these functions accept a cursor or type of any kind.
            unsafe { $body }
        }
    )*};
}

impl<'unit> Cursor<'unit> {
    accessors! {
        kind -> CXCursorKind = |this| clang_getCursorKind(this);
        /// What libclang calls it. Releases differ in what they make up for a thing without a name.
        spelling -> String = |this| take(clang_getCursorSpelling(this));
        ty -> Type<'unit> = |this| Type(clang_getCursorType(this), PhantomData);
        /// What a typedef stands for.
        target -> Type<'unit> = |this| Type(clang_getTypedefDeclUnderlyingType(this), PhantomData);
        /// The integer type of an enum.
        integer_type -> Type<'unit> = |this| Type(clang_getEnumDeclIntegerType(this), PhantomData);
        is_bit_field -> bool = |this| clang_Cursor_isBitField(this) != 0;
        /// The offset of a field, in bytes.
        offset -> Option<usize> = |this| usize::try_from(clang_Cursor_getOffsetOfField(this)).ok().map(|bits| bits / 8);
    }

    /// The name that the source gives it.
    pub fn name(self) -> Option<String> {
        Some(self.spelling()).filter(|name| crate::names::is_identifier(name))
    }

    /// The text of its file, up to where its name stands or would stand.
    pub fn text_before(self) -> &'unit [u8] {
        let (mut file, mut offset, mut size) = (null_mut(), 0, 0);
        // SAFETY: the unit is live, and owns the file's `size` bytes for as long as it is.
        unsafe {
            clang_getExpansionLocation(clang_getCursorLocation(self.0), &mut file, null_mut(), null_mut(), &mut offset);
            if file.is_null() {
                return &[];
            }
            let text = clang_getFileContents(clang_Cursor_getTranslationUnit(self.0), file, &mut size);
            if text.is_null() { &[] } else { std::slice::from_raw_parts(text.cast(), size.min(offset as usize)) }
        }
    }

    pub fn children(self) -> Vec<Self> {
        extern "C" fn push(child: CXCursor, _: CXCursor, list: CXClientData) -> CXChildVisitResult {
            // SAFETY: `children` passes its own list.
            unsafe { (*list.cast::<Vec<Cursor>>()).push(Cursor(child, PhantomData)) };
            CXChildVisit_Continue
        }
        let mut children: Vec<Self> = Vec::new();
        // SAFETY: the unit is live, and the list outlives the visit.
        unsafe { clang_visitChildren(self.0, push, (&raw mut children).cast()) };
        children
    }

    /// A fault at this declaration.
    pub fn fault(self, message: String) -> Diagnostic {
        // SAFETY: the unit is live.
        unsafe { at(clang_getCursorLocation(self.0), message) }
    }

    /// The value and OpenCL type of a variable that is a constant number or string.
    pub fn evaluate(self) -> Option<(Value, &'static str)> {
        let size = self.ty().size();
        let is_number = self.ty().canonical().kind() != CXType_Pointer;
        let width = [1, 2, 4, 8].iter().position(|&known| Some(known) == size).filter(|_| is_number);
        // SAFETY: the unit is live, and the result is read according to its kind before it is disposed of.
        unsafe {
            let result = clang_Cursor_Evaluate(self.0);
            if result.is_null() {
                return None;
            }
            let evaluated = match (clang_EvalResult_getKind(result), width) {
                (CXEval_Int, Some(width)) if clang_EvalResult_isUnsignedInt(result) != 0 => Some((
                    Value::Integer(clang_EvalResult_getAsUnsigned(result).into()),
                    ["cl_uchar", "cl_ushort", "cl_uint", "cl_ulong"][width],
                )),
                (CXEval_Int, Some(width)) => Some((
                    Value::Integer(clang_EvalResult_getAsLongLong(result).into()),
                    ["cl_char", "cl_short", "cl_int", "cl_long"][width],
                )),
                (CXEval_Float, Some(_)) => Some((
                    Value::Float(clang_EvalResult_getAsDouble(result).to_bits()),
                    if size == Some(8) { "cl_double" } else { "cl_float" },
                )),
                (CXEval_StrLiteral, _) => Some((
                    Value::Text(CStr::from_ptr(clang_EvalResult_getAsStr(result)).to_string_lossy().into()),
                    "char[]",
                )),
                _ => None,
            };
            clang_EvalResult_dispose(result);
            evaluated
        }
    }
}

impl PartialEq for Cursor<'_> {
    fn eq(&self, other: &Self) -> bool {
        // SAFETY: both units are live.
        unsafe { clang_equalCursors(self.0, other.0) != 0 }
    }
}

impl Eq for Cursor<'_> {}

impl Hash for Cursor<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // SAFETY: the unit is live.
        unsafe { clang_hashCursor(self.0) }.hash(state);
    }
}

impl<'unit> Type<'unit> {
    accessors! {
        spelling -> String = |this| take(clang_getTypeSpelling(this));
        declaration -> Cursor<'unit> = |this| Cursor(clang_getTypeDeclaration(this), PhantomData);
        /// The type without typedefs.
        canonical -> Self = |this| Self(clang_getCanonicalType(this), PhantomData);
        /// The type without the keyword or scope that it was written with.
        unelaborated -> Self = |this| Self(clang_Type_getNamedType(this), PhantomData);
        pointee -> Self = |this| Self(clang_getPointeeType(this), PhantomData);
        element -> Self = |this| Self(clang_getArrayElementType(this), PhantomData);
        result -> Self = |this| Self(clang_getResultType(this), PhantomData);
        is_const -> bool = |this| clang_isConstQualifiedType(this) != 0;
        length -> Option<usize> = |this| clang_getArraySize(this).try_into().ok();
        /// An incomplete type has no size.
        size -> Option<usize> = |this| clang_Type_getSizeOf(this).try_into().ok();
        align -> Option<usize> = |this| clang_Type_getAlignOf(this).try_into().ok();
        /// The types of a function's parameters.
        parameters -> Vec<Self> = |this| {
            (0..clang_getNumArgTypes(this)).map(|index| Self(clang_getArgType(this, index as u32), PhantomData)).collect()
        };
    }

    pub fn kind(self) -> CXTypeKind {
        self.0.kind
    }

    /// The fields of a struct or union, those without a name included.
    pub fn fields(self) -> Vec<Cursor<'unit>> {
        extern "C" fn push(field: CXCursor, list: CXClientData) -> CXVisitorResult {
            // SAFETY: `fields` passes its own list.
            unsafe { (*list.cast::<Vec<Cursor>>()).push(Cursor(field, PhantomData)) };
            CXVisit_Continue
        }
        let mut fields: Vec<Cursor> = Vec::new();
        // SAFETY: the unit is live, and the list outlives the visit.
        unsafe { clang_Type_visitFields(self.0, push, (&raw mut fields).cast()) };
        fields
    }
}

/// # Safety
/// `location` belongs to a live unit.
unsafe fn at(location: CXSourceLocation, message: String) -> Diagnostic {
    let (mut file, mut line) = (null_mut(), 0);
    // SAFETY: the caller vouches for the location. libclang accepts null for the parts that are not wanted.
    let path = unsafe {
        clang_getExpansionLocation(location, &mut file, &mut line, null_mut(), null_mut());
        take(clang_getFileName(file))
    };
    Diagnostic { file: path.rsplit(['/', '\\']).next().unwrap_or_default().to_owned(), line: line as usize, message }
}

/// # Safety
/// `string` comes from libclang, and is not used again.
unsafe fn take(string: CXString) -> String {
    // SAFETY: the text is null or ends with NUL, and is copied before it is disposed of.
    unsafe {
        let pointer = clang_getCString(string);
        let text = if pointer.is_null() { String::new() } else { CStr::from_ptr(pointer).to_string_lossy().into() };
        clang_disposeString(string);
        text
    }
}
