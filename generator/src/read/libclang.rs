//! Has libclang check a file and evaluate its variables.
//!
//! bindgen cannot do this part: it stops at the first macro that is no constant, and prints its errors itself.

use crate::model::Value;
use anyhow::{Result, anyhow, ensure};
use clang_sys::*;
use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};

/// An error that the compiler reported. One inside a macro is placed where the macro is used.
#[derive(Debug)]
pub struct Diagnostic {
    /// The last part of the file's path.
    pub file: String,
    pub line: usize,
    pub message: String,
}

/// What the compiler makes of a file.
#[derive(Default)]
pub struct Checked {
    pub errors: Vec<Diagnostic>,
    /// Each variable, with its value and OpenCL type if it is a constant number or string.
    pub variables: HashMap<String, Option<(Value, &'static str)>>,
}

/// Whether libclang, which reading headers needs, can be loaded now.
pub fn has_libclang() -> bool {
    // Unloading LLVM is not safe, so the library stays.
    load_manually().map(std::mem::forget).is_ok()
}

/// Loads libclang for this thread, for bindgen too. Left to bindgen, a missing library would be a panic.
pub fn load() -> Result<()> {
    static LIBRARY: OnceLock<Result<Arc<SharedLibrary>, String>> = OnceLock::new();
    let library = LIBRARY.get_or_init(|| load_manually().map(Arc::new)).as_ref().map_err(|error| {
        anyhow!("reading headers needs libclang: install it (Debian: libclang-dev), or set LIBCLANG_PATH\n{error}")
    })?;
    set_library(Some(library.clone()));
    Ok(())
}

/// Compiles the file that `arguments` name.
pub fn check(arguments: &[String]) -> Result<Checked> {
    load()?;
    let arguments: Vec<_> =
        arguments.iter().map(|argument| CString::new(argument.as_str())).collect::<Result<_, _>>()?;
    let pointers: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
    let count = pointers.len().try_into()?;
    let mut checked = Checked::default();
    // SAFETY: the library is loaded and the arguments outlive the parse. The unit is used only when it is not null, and
    // nothing that belongs to it is kept once it is disposed of.
    let parsed = unsafe {
        let index = clang_createIndex(0, 0);
        let unit = clang_parseTranslationUnit(index, null_mut(), pointers.as_ptr(), count, null_mut(), 0, 0);
        if !unit.is_null() {
            checked.errors.extend(
                (0..clang_getNumDiagnostics(unit)).filter_map(|number| error(clang_getDiagnostic(unit, number))),
            );
            clang_visitChildren(clang_getTranslationUnitCursor(unit), visit, (&raw mut checked).cast());
            clang_disposeTranslationUnit(unit);
        }
        clang_disposeIndex(index);
        !unit.is_null()
    };
    ensure!(parsed, "libclang could not read the headers; it must be of LLVM 9 or later");
    Ok(checked)
}

extern "C" fn visit(cursor: CXCursor, _: CXCursor, checked: CXClientData) -> CXChildVisitResult {
    // SAFETY: `check` passes its own `Checked`, and libclang passes cursors of the live unit.
    unsafe {
        if clang_getCursorKind(cursor) == CXCursor_VarDecl {
            (*checked.cast::<Checked>()).variables.insert(take(clang_getCursorSpelling(cursor)), evaluate(cursor));
        }
    }
    CXChildVisit_Continue
}

/// # Safety
/// `variable` is the declaration of a variable in a live unit.
#[allow(non_upper_case_globals)]
unsafe fn evaluate(variable: CXCursor) -> Option<(Value, &'static str)> {
    // SAFETY: the caller vouches for the cursor, and the result is read according to its kind before it is disposed of.
    unsafe {
        let result = clang_Cursor_Evaluate(variable);
        if result.is_null() {
            return None;
        }
        let size = clang_Type_getSizeOf(clang_getCursorType(variable));
        let is_number = clang_getCanonicalType(clang_getCursorType(variable)).kind != CXType_Pointer;
        let width = [1, 2, 4, 8].iter().position(|&known| known == size).filter(|_| is_number);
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
                if size == 8 { "cl_double" } else { "cl_float" },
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

/// # Safety
/// `diagnostic` belongs to a live unit, and is not used again.
unsafe fn error(diagnostic: CXDiagnostic) -> Option<Diagnostic> {
    let (mut file, mut line) = (null_mut(), 0);
    // SAFETY: the caller vouches for the diagnostic. libclang accepts null for the parts of a location that are not wanted.
    unsafe {
        clang_getExpansionLocation(
            clang_getDiagnosticLocation(diagnostic),
            &mut file,
            &mut line,
            null_mut(),
            null_mut(),
        );
        let is_error = clang_getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error;
        let (path, message) = (take(clang_getFileName(file)), take(clang_getDiagnosticSpelling(diagnostic)));
        clang_disposeDiagnostic(diagnostic);
        let file = path.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
        is_error.then_some(Diagnostic { file, line: line as usize, message })
    }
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
