//! One entry of a running layout: a thread, or a group of threads alike.

use super::Group;
use crate::{
    thread::{JoinError, JoinHandle, Owned, Runnable},
    wait::Context,
};

/// A layout's field, as shutting down sees it.
///
/// Other crates cannot part a handle from its thread, whose runnable it would then take too soon:
///
/// ```compile_fail,E0624
/// fn exchange<E: threadbare::layout::__private::Entry>(one: &mut E, other: &mut E) {
///     core::mem::swap(one.thread_mut(0).unwrap(), other.thread_mut(0).unwrap());
/// }
/// ```
#[expect(private_bounds, reason = "a bound on a public supertrait lets any crate call its methods")]
pub trait Entry: Members {
    /// Does what dropping the handles would, last first.
    fn end(&mut self);
}

/// An entry's threads. The same ones must answer from one call to the next, until they are retired.
pub(crate) trait Members {
    /// How many threads it started with.
    fn count(&self) -> usize;
    /// A thread that has not been joined.
    fn thread(&self, index: usize) -> Option<&Owned<'static>>;
    /// The same, to wait for.
    fn thread_mut(&mut self, index: usize) -> Option<&mut Owned<'static>>;
    /// Joins a thread and drops its runnable.
    fn retire(&mut self, index: usize, cx: &Context) -> Result<(), JoinError>;
}

impl<R: Runnable> Members for JoinHandle<'static, R> {
    fn count(&self) -> usize {
        1
    }

    fn thread(&self, _: usize) -> Option<&Owned<'static>> {
        self.owned.as_ref()
    }

    fn thread_mut(&mut self, _: usize) -> Option<&mut Owned<'static>> {
        self.owned.as_mut()
    }

    fn retire(&mut self, _: usize, cx: &Context) -> Result<(), JoinError> {
        self.retire(cx)
    }
}

impl<R: Runnable> Entry for JoinHandle<'static, R> {
    fn end(&mut self) {
        self.recall(None);
    }
}

impl<E: Members, const N: usize> Members for Group<E, N> {
    fn count(&self) -> usize {
        self.len()
    }

    fn thread(&self, index: usize) -> Option<&Owned<'static>> {
        self.get(index)?.thread(0)
    }

    fn thread_mut(&mut self, index: usize) -> Option<&mut Owned<'static>> {
        self.get_mut(index)?.thread_mut(0)
    }

    fn retire(&mut self, index: usize, cx: &Context) -> Result<(), JoinError> {
        self.get_mut(index).ok_or(JoinError::AlreadyJoined)?.retire(0, cx)
    }
}

impl<E: Entry, const N: usize> Entry for Group<E, N> {
    fn end(&mut self) {
        self.iter_mut().rev().for_each(E::end);
    }
}

/// Whether a layout has a source, as a type.
#[derive(Debug)]
pub struct Sources<const ANY: bool>;

/// Holds for a layout that can be drained.
#[diagnostic::on_unimplemented(
    message = "this layout has no source, so draining it would never end",
    note = "add `source: true` to each thread where work originates, or call `join` or `stop`"
)]
pub trait HasSource {}

impl HasSource for &Sources<true> {}
