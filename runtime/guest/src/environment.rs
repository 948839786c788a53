//! Reading the host's environment variables.
//!
//! C's `setenv` may free what another thread is reading. A host can keep its own threads from that race, but does not
//! know of ours. So they read a copy, which a thread of the host's renews when it starts one of ours or meets a change.

use std::cell::Cell;
use std::env;
use std::ffi::OsString;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::PerProcess;

type Variables = Arc<[(OsString, OsString)]>;

thread_local! {
    /// Whether this thread was started by [`Thread`](crate::Thread).
    pub(crate) static IS_OURS: Cell<bool> = const { Cell::new(false) };
}

fn copy() -> MutexGuard<'static, Option<Variables>> {
    static COPY: PerProcess<Mutex<Option<Variables>>> = PerProcess::new();
    COPY.get(Mutex::default).lock().unwrap_or_else(PoisonError::into_inner)
}

/// The name and value of every variable.
pub fn variables() -> Variables {
    let known = copy().clone().filter(|_| IS_OURS.get());
    known.unwrap_or_else(|| {
        let now: Variables = env::vars_os().collect();
        *copy() = Some(Arc::clone(&now));
        now
    })
}

/// The value of one variable, unless it is unset or empty.
pub fn variable(name: &str) -> Option<OsString> {
    let find = |all: &Variables| all.iter().find(|(found, _)| found == name).map(|(_, value)| value.clone());
    let value = if IS_OURS.get() { find(&variables()) } else { env::var_os(name) };
    if copy().as_ref().is_some_and(|copied| find(copied) != value) {
        variables();
    }
    value.filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;
    use crate::Thread;

    #[test]
    fn our_threads_see_the_environment_as_the_host_last_showed_it() {
        const NAME: &str = "CLFORGE_TEST_VARIABLE";
        // SAFETY: no test of this crate reads the environment from C.
        let set = |value| unsafe { env::set_var(NAME, value) };
        let ((ask, asked), (answer, answered)) = (mpsc::channel(), mpsc::channel());
        set("first");
        let reader = move || asked.iter().for_each(|()| answer.send(variable(NAME).unwrap()).unwrap());
        Thread::new("reader", 1 << 20).spawn(reader).unwrap();
        let seen = || ask.send(()).map(|()| answered.recv().unwrap()).unwrap();
        set("second");
        assert_eq!([seen(), variable(NAME).unwrap(), seen()], ["first", "second", "second"]);
    }
}
