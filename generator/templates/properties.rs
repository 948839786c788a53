//! Typed builders for property lists: the arrays of keys and values that many functions take.
//!
//! ```
//! use clforge_generated::properties::QueuePropertiesBuilder;
//! use clforge_generated::{CommandQueueProperties, sys};
//!
//! let list = QueuePropertiesBuilder::new().queue_properties(CommandQueueProperties::PROFILING_ENABLE).build()?;
//! assert_eq!(*list, [sys::CL_QUEUE_PROPERTIES.into(), sys::CL_QUEUE_PROFILING_ENABLE, 0]);
//! // Pass `list.as_ptr()` to `clCreateCommandQueueWithProperties`.
//! # Ok::<(), clforge_generated::properties::PropertyError>(())
//! ```
//!
//! A builder needs no allocator, and has room for 64 elements. For more, write `QueuePropertiesBuilder::<500>::default()`.

#![allow(dead_code, clippy::unnecessary_cast)]

/// Defines a builder for lists of the type in brackets.
macro_rules! builder {
    ($(#[$attribute:meta])* pub struct $name:ident($element:ty $(,)?);) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, Default)]
        #[must_use]
        pub struct $name<const N: usize = 64>(Words<N>);

        impl $name {
            /// A list without keys.
            #[inline]
            pub fn new() -> Self {
                Self::default()
            }
        }

        impl<const N: usize> $name<N> {
            /// Ends the list, or says why a driver would misread it.
            pub fn build(self) -> Result<PropertyList<$element, N>, PropertyError> {
                let (words, length) = self.0.end()?;
                Ok(PropertyList { elements: words.map(|word| word as $element), length })
            }
        }
    };
}

mod builders;

pub use builders::*;
use core::fmt;

/// A finished list. It dereferences to its elements, of which the last is the 0 that ends it.
#[derive(Clone, Debug)]
pub struct PropertyList<T, const N: usize> {
    elements: [T; N],
    length: usize,
}

impl<T, const N: usize> core::ops::Deref for PropertyList<T, N> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.elements[..self.length]
    }
}

/// Why a list cannot be built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PropertyError {
    /// It has more elements than the builder has room for.
    TooLong,
    /// This key was given twice.
    Repeated(&'static str),
    /// One of this key's values is the one that marks their end.
    EndsEarly(&'static str),
}

impl fmt::Display for PropertyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLong => f.write_str("the property list is longer than its builder's `N`"),
            Self::Repeated(key) => write!(f, "the property list has {key} twice"),
            Self::EndsEarly(key) => write!(f, "a value of {key} is the one that marks the end of its values"),
        }
    }
}

impl core::error::Error for PropertyError {}

/// The elements so far, whatever the list's type, and the first fault.
#[derive(Clone, Debug)]
struct Words<const N: usize> {
    words: [u64; N],
    is_key: [bool; N],
    length: usize,
    fault: Option<PropertyError>,
}

impl<const N: usize> Default for Words<N> {
    fn default() -> Self {
        Self { words: [0; N], is_key: [false; N], length: 0, fault: None }
    }
}

impl<const N: usize> Words<N> {
    fn one(mut self, name: &'static str, key: u64, value: u64) -> Self {
        self.push_key(name, key);
        self.push(value, false);
        self
    }

    fn many(mut self, name: &'static str, key: u64, values: impl Iterator<Item = u64>, end: u64) -> Self {
        self.push_key(name, key);
        for value in values {
            if value == end {
                self.fault.get_or_insert(PropertyError::EndsEarly(name));
            }
            self.push(value, false);
        }
        self.push(end, false);
        self
    }

    fn end(mut self) -> Result<([u64; N], usize), PropertyError> {
        self.push(0, true);
        self.fault.map_or(Ok((self.words, self.length)), Err)
    }

    fn push_key(&mut self, name: &'static str, key: u64) {
        if (0..self.length).any(|index| self.is_key[index] && self.words[index] == key) {
            self.fault.get_or_insert(PropertyError::Repeated(name));
        }
        self.push(key, true);
    }

    fn push(&mut self, word: u64, is_key: bool) {
        if self.length == N {
            self.fault.get_or_insert(PropertyError::TooLong);
            return;
        }
        (self.words[self.length], self.is_key[self.length]) = (word, is_key);
        self.length += 1;
    }
}
