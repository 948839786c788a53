//! The environment variables that steer any stage.

/// The value of an environment variable, unless it is unset or empty. Safe to ask on the compiler's own threads.
pub fn setting(variable: &str) -> Option<String> {
    clforge_guest::variable(variable).map(|value| value.to_string_lossy().into_owned())
}

/// Whether an environment variable has any value but nothing or 0.
pub fn is_switched_on(variable: &str) -> bool {
    setting(variable).is_some_and(|value| value != "0")
}
