//! Makes code: a builder that folds as it goes, and a rewriter that copies a function through it.

mod builder;
mod fold;
mod pieces;
mod rewrite;
pub mod shuffles;
mod vectors;

pub use builder::Builder;
pub use pieces::Piece;
pub use rewrite::{Rewriter, rewrite};
