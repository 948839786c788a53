//! Keeps host memory alive while a command that does not block uses it.

use std::pin::Pin;

use crate::{Event, Result, sys};

/// A read or write in progress, which owns its host memory. [Wait](Self::wait) for it or `.await` it.
///
/// If it is dropped, the command goes on and the memory is freed afterwards.
#[derive(Debug)]
pub struct Transfer<T: Copy + Send + 'static> {
    event: Event,
    items: Vec<T>,
    /// The number of items once the command has succeeded.
    len: usize,
}

impl<T: Copy + Send + 'static> Transfer<T> {
    /// # Safety
    /// The first `len` of the vector's room are items once the command has succeeded.
    pub(super) unsafe fn new(event: Event, items: Vec<T>, len: usize) -> Self {
        Self { event, items, len }
    }

    /// The command's event.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Blocks until the command ends, and gives the host memory back.
    pub fn wait(self) -> Result<Vec<T>> {
        // SAFETY: the command has succeeded.
        self.event.confirm().map(|()| unsafe { self.finish() })
    }

    /// # Safety
    /// The command has succeeded.
    unsafe fn finish(mut self) -> Vec<T> {
        let mut items = std::mem::take(&mut self.items);
        // SAFETY: a write left its items in place, and a read has set them.
        unsafe { items.set_len(self.len) };
        items
    }
}

impl<T: Copy + Send + 'static> IntoFuture for Transfer<T> {
    type Output = Result<Vec<T>>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        // SAFETY: the command has succeeded.
        Box::pin(async move { self.event.clone().await.map(|()| unsafe { self.finish() }) })
    }
}

impl<T: Copy + Send + 'static> Drop for Transfer<T> {
    fn drop(&mut self) {
        if self.items.capacity() > 0 && !self.event.status().is_ok_and(|status| status <= sys::CL_COMPLETE) {
            let items = std::mem::take(&mut self.items);
            let _ = self.event.notify(Box::new(move |_| drop(items)));
        }
    }
}
