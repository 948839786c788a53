//! What the front end tells checked mode of the source, beyond what the code does.
//!
//! A hint is a pure call whose result nothing uses. So wherever no check takes it, it goes as dead code.

/// `(variable)`: a private variable's declaration is reached, so it has no value, whatever it had in an earlier round.
pub const DECLARED: &str = "declared";
/// `(index: I64, length: I64, writes: BOOL)`: an access goes through this subscript of an array within another object.
pub const SUBSCRIPT: &str = "subscript";
