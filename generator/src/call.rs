//! What a call means beyond its C signature: how it uses each parameter, how it fails, and what must be released.
//!
//! These types are also a part of `opencl.json`, so a field may be added but not renamed.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The meaning of one function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// What it does, as a sentence.
    pub summary: Option<String>,
    /// One for each parameter, in order. `opencl.json` has each beside its parameter.
    #[serde(skip)]
    pub parameters: Vec<Usage>,
    pub failure: Failure,
    /// The errors that it can give, in the headers' order.
    pub errors: Vec<String>,
    /// Whether `errors` is the specification's list. Otherwise it is inferred from the signature, and may lack some.
    pub errors_specified: bool,
    /// What some of those errors mean in this function.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub error_meanings: BTreeMap<String, String>,
    /// The function that the result must be passed to in the end.
    pub release: Option<String>,
    /// Whether a call that fails may still return an object, which must be released too.
    pub result_on_failure: bool,
    /// The version of OpenCL that deprecated it.
    pub deprecated: Option<String>,
    /// The function to use in its place.
    pub replacement: Option<String>,
    /// Whether an ICD loader exports it. The others must be asked of a platform.
    pub exported: bool,
}

/// How a function says that it failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    /// It returns an error code.
    Status,
    /// It stores an error code in the parameter whose purpose is [`Purpose::ErrorCode`].
    Parameter,
    /// It returns null, and gives no reason.
    Null,
    /// It does not say.
    Silent,
}

/// How a function uses one parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub purpose: Purpose,
    pub direction: Direction,
    pub nullable: bool,
    /// How much a pointer points to. It is absent for other types, and where the signature cannot tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub length: Option<Length>,
    /// The group that names its values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values: Option<String>,
    /// The function that each object stored here must be passed to in the end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
    /// What it is, as a sentence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub meaning: Option<String>,
}

/// What a parameter is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// A number, an object, or typed data behind a pointer.
    Value,
    /// An output that is an error to ask for, unless the driver has some further extension.
    OnRequest,
    /// The length of other parameters, and nothing more.
    Count,
    /// An array of the length in bytes of each element of the array next to it.
    Lengths,
    /// An output whose length a first call with null tells, through the [`Purpose::Found`] after it.
    Listing,
    /// Where the full length of the [`Purpose::Listing`] before it is stored.
    Found,
    /// Where the error code is stored.
    ErrorCode,
    /// Untyped bytes that are copied before the function returns.
    Bytes,
    /// Memory that the command uses until it is complete.
    Memory,
    /// Memory that the new object copies or goes on using, as the flags say.
    HostMemory,
    /// A pointer that the function passes on or keeps, or whose target is not OpenCL's to describe.
    Address,
    /// Whether the function waits for its command.
    Blocking,
    /// A function that is called at most once.
    Callback,
    /// A function that may be called any number of times.
    Listener,
    /// What the callback before it is given.
    UserData,
}

/// Who writes what a parameter points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    In,
    Out,
    InOut,
}

/// How many elements a pointer points to. Those of `void` are bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "value", rename_all = "snake_case")]
pub enum Length {
    Fixed(usize),
    /// The value of the parameter of this name.
    Parameter(String),
    /// A string that ends with NUL.
    String,
    /// A property list, which ends with a key of 0.
    Properties,
}

impl Usage {
    /// The parameter that gives this one's length.
    pub fn counted_by(&self) -> Option<&str> {
        if let Some(Length::Parameter(name)) = &self.length { Some(name) } else { None }
    }
}
