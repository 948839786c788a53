//! The results of analyses, which a function keeps for as long as they hold.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Block, Function, Terminator};

/// Something that is computed from a function.
pub trait Analysis: Any + Send + Sync {
    const INPUT: Input;

    fn compute(f: &Function) -> Self;
}

/// The part of a function that an analysis reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// Only the blocks and the targets of their edges, which most changes leave alone.
    Edges,
    Everything,
}

#[derive(Debug, Default)]
pub(super) struct Cache {
    /// Counts the times that the function was lent out for changing.
    pub revision: u64,
    kept: Mutex<Kept>,
}

#[derive(Clone, Debug, Default)]
struct Kept {
    revision: u64,
    targets: Vec<[Option<Block>; 2]>,
    results: Vec<(Input, Arc<dyn Any + Send + Sync>)>,
}

impl Cache {
    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Clone for Cache {
    fn clone(&self) -> Self {
        Self { revision: self.revision, kept: Mutex::new(self.kept().clone()) }
    }
}

impl Function {
    /// The result of an analysis, computed only if the function has changed in a way that could affect it.
    pub fn analysis<A: Analysis>(&self) -> Arc<A> {
        let known = self.current_results().results.iter().find_map(|(_, result)| result.clone().downcast().ok());
        known.unwrap_or_else(|| {
            crate::limits::check_passes(self.value_count());
            let result = Arc::new(A::compute(self));
            self.current_results().results.push((A::INPUT, result.clone()));
            result
        })
    }

    fn current_results(&self) -> MutexGuard<'_, Kept> {
        let mut kept = self.cache.kept();
        if std::mem::replace(&mut kept.revision, self.cache.revision) != self.cache.revision {
            let targets = |terminator: &Terminator| [0, 1].map(|n| terminator.edges().get(n).map(|edge| edge.target));
            let targets: Vec<_> = self.blocks().map(|block| targets(&block.terminator)).collect();
            let has_same_edges = kept.targets == targets;
            kept.results.retain(|&(input, _)| input == Input::Edges && has_same_edges);
            kept.targets = targets;
        }
        kept
    }
}
