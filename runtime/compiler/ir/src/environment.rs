//! The environment variables that switch something on in any stage.

/// Whether an environment variable has any value but nothing or 0.
pub fn is_switched_on(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty() && value != "0")
}
