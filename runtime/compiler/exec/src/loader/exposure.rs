//! Maps code from a [library](super::library) on disk, so that debuggers and profilers can read about it.
//!
//! A profiler learns of any file that is mapped. A debugger learns only of those that the dynamic linker opens, which takes
//! a lock that the host may hold, so that is done only where a debugger is expected.

use std::ffi::{CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use clforge_guest::PerProcess;

use super::mapping::{Mapping, page_size};
use super::{Elf, Failure, Plan, library, link, runtime};
use crate::debugger::Exposure;
use crate::stored::Digest;

/// Keeps a library open.
#[derive(Debug)]
pub(super) struct Handle(usize);

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: `dlopen` gave this handle, and whoever runs the library's code keeps its owner alive.
        unsafe { libc::dlclose(self.0 as *mut c_void) };
    }
}

pub(super) fn map(
    file: &Elf,
    plan: &Plan,
    (entry, name): (&str, &str),
    exposure: Exposure,
) -> Result<(Mapping, Option<Handle>), Failure> {
    if plan.align > page_size() {
        return Err("it needs more alignment than a page has".into());
    }
    let linked = |base: usize, resolve: fn(&str) -> Option<*const ()>| {
        let mut image = vec![0; plan.size];
        link(file, plan, base, &mut image, resolve).map(|()| image)
    };
    let stored = linked(library::start(), |_| Some(std::ptr::null()))?;
    let bytes = library::write(file, plan, &stored, entry, name)?;
    let stem: String = name.chars().take_while(|&c| c.is_ascii_alphanumeric() || c == '_').take(64).collect();
    let path = exposure.folder.keep(format!("{stem}-{:.12}.so", Digest::of(&bytes).to_string()).as_ref(), &bytes)?;
    let (mut mapping, handle) = if exposure.to_debugger {
        let (base, handle) = open(&path)?;
        // SAFETY: the library's segments cover this range for as long as the handle lives, and `Loaded` holds both.
        (unsafe { Mapping::borrowed(base + library::start(), plan.size) }, Some(handle))
    } else {
        (Mapping::of_file(&path, library::start(), plan.size)?, None)
    };

    // The code is never written, since a debugger may have put its breakpoints there already.
    let (wanted, code) = (linked(mapping.address(), runtime::resolve)?, plan.code_bytes());
    if wanted[..code] != stored[..code] {
        return Err("its code depends on its address".into());
    }
    // Two programs with the same code share one open library, whose constants the first has completed and protected.
    static COMPLETION: PerProcess<Mutex<()>> = PerProcess::new();
    let _alone = COMPLETION.get(Mutex::default).lock().unwrap_or_else(PoisonError::into_inner);
    let addresses = (code..plan.size).filter(|&at| wanted[at] != stored[at]);
    addresses.for_each(|at| mapping.complete(at, wanted[at]));
    mapping.protect(&plan.parts)?;
    Ok((mapping, handle))
}

/// Gives the address at which the library has been loaded.
fn open(path: &Path) -> Result<(usize, Handle), Failure> {
    let name = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: the library has no initialiser and needs no other.
    let raw = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW) };
    if raw.is_null() {
        return Err(
            format!("the dynamic linker cannot open {}, whose folder may be mounted noexec", path.display()).into()
        );
    }
    let (handle, mut link_map) = (Handle(raw as usize), std::ptr::null::<usize>());
    // SAFETY: this request writes one pointer.
    if unsafe { libc::dlinfo(raw, libc::RTLD_DI_LINKMAP, (&raw mut link_map).cast()) } != 0 {
        return Err("the dynamic linker does not tell where the library is".into());
    }
    // SAFETY: a link map starts with the address at which its library was loaded.
    Ok((unsafe { *link_map }, handle))
}
