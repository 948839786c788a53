//! What the helper knows of LLVM: how a tool's `main` can run again, and how to do `opt`'s work inside another tool.
//!
//! Both need a tool that has LLVM as a shared library. In any other, the symbols here are neither called nor found.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;
use core::{mem, ptr, slice};

use crate::give_up;
use crate::system::*;

static IS_SET_UP_OURS: AtomicBool = AtomicBool::new(false);

/// A tool's `main` starts with an `llvm::InitLLVM`, whose destructor shuts LLVM down for good. These take the place of
/// both its ends. All that the constructor adds is a report on a crash, and a job that crashes is run again without us.
macro_rules! replace_init_llvm {
    ($($name:literal => $body:expr),*) => {$(
        const _: () = {
            #[unsafe(export_name = $name)]
            extern "C" fn replacement() {
                $body
            }
        };
    )*};
}

replace_init_llvm! {
    "_ZN4llvm8InitLLVMC1ERiRPPKcb" => IS_SET_UP_OURS.store(true, Relaxed),
    "_ZN4llvm8InitLLVMC2ERiRPPKcb" => IS_SET_UP_OURS.store(true, Relaxed),
    // From LLVM 23 on.
    "_ZN4llvm8InitLLVMC1ERiRPPKcbb" => IS_SET_UP_OURS.store(true, Relaxed),
    "_ZN4llvm8InitLLVMC2ERiRPPKcbb" => IS_SET_UP_OURS.store(true, Relaxed),
    "_ZN4llvm8InitLLVMD1Ev" => (),
    "_ZN4llvm8InitLLVMD2Ev" => ()
}

/// Whether the `main` that has just returned has left LLVM fit for use.
pub fn has_survived_main() -> bool {
    IS_SET_UP_OURS.load(Relaxed)
}

type Handle = *mut c_void;

/// Declares [`Library`], with one field for each function of LLVM's.
macro_rules! library {
    ($($field:ident = $symbol:literal: fn($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Library {
            $($field: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Library {
            /// `None` unless the tool has every function.
            pub fn find() -> Option<Self> {
                Some(Self {$(
                    // SAFETY: the name ends in a NUL, and the function has the type that LLVM's headers give it.
                    $field: unsafe {
                        let address = dlsym(RTLD_DEFAULT, $symbol.as_ptr());
                        mem::transmute::<Handle, Option<unsafe extern "C" fn($($parameter),*) $(-> $result)?>>(address)?
                    },
                )*})
            }
        }
    };
}

library! {
    reset_options = c"_ZN4llvm2cl25ResetAllOptionOccurrencesEv": fn();
    parse_options = c"LLVMParseCommandLineOptions": fn(c_int, *const *mut c_char, *const c_char);
    read_input = c"LLVMCreateMemoryBufferWithSTDIN": fn(&mut Handle, &mut *mut c_char) -> c_int;
    new_context = c"LLVMContextCreate": fn() -> Handle;
    drop_context = c"LLVMContextDispose": fn(Handle);
    parse = c"LLVMParseIRInContext": fn(Handle, Handle, &mut Handle, &mut *mut c_char) -> c_int;
    new_pass_options = c"LLVMCreatePassBuilderOptions": fn() -> Handle;
    drop_pass_options = c"LLVMDisposePassBuilderOptions": fn(Handle);
    run_passes = c"LLVMRunPasses": fn(Handle, *const c_char, Handle, Handle) -> Handle;
    print = c"LLVMPrintModuleToFile": fn(Handle, *const c_char, &mut *mut c_char) -> c_int;
}

impl Library {
    /// Gives every option of LLVM's its default again, as clang does between two of its own jobs.
    pub fn reset_options(&self) {
        // SAFETY: it takes nothing, and no job is running.
        unsafe { (self.reset_options)() }
    }

    /// Does what `opt -S [-passes=LIST] [OPTION...]` does. A failure is left for `opt` itself to put into words.
    ///
    /// # Safety
    ///
    /// The arguments are as `main` takes them.
    pub unsafe fn optimize(&self, count: c_int, arguments: *mut *mut c_char) {
        const PASSES: &[u8] = b"-passes=";
        // SAFETY: the caller's contract. Each handle is used as LLVM's C interface says: parsing takes the input over,
        // and the context owns the module.
        unsafe {
            let arguments = slice::from_raw_parts_mut(arguments, count as usize);
            let (mut passes, mut kept) = (None, 0);
            for index in 0..arguments.len() {
                match CStr::from_ptr(arguments[index]).to_bytes() {
                    b"-S" => {}
                    word if word.starts_with(PASSES) => passes = Some(arguments[index].add(PASSES.len())),
                    _ => (arguments[kept], kept) = (arguments[index], kept + 1),
                }
            }
            (self.parse_options)(kept as c_int, arguments.as_ptr(), c"".as_ptr());

            let (context, options) = ((self.new_context)(), (self.new_pass_options)());
            let (mut input, mut module, mut message) = (ptr::null_mut(), ptr::null_mut(), ptr::null_mut());
            let no_target = ptr::null_mut();
            let has_succeeded = (self.read_input)(&mut input, &mut message) == 0
                && (self.parse)(context, input, &mut module, &mut message) == 0
                && passes.is_none_or(|passes| (self.run_passes)(module, passes, no_target, options).is_null())
                && (self.print)(module, c"-".as_ptr(), &mut message) == 0;
            if !has_succeeded {
                give_up();
            }
            (self.drop_pass_options)(options);
            (self.drop_context)(context);
        }
    }
}
