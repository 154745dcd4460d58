//! One entry of a running layout: a thread, or a group of threads alike.

use super::Group;
use crate::{
    thread::{JoinError, JoinHandle, Runnable, Spawned},
    wait::Context,
};

/// A layout's field, as shutting down sees it.
///
/// Other crates cannot reach its threads:
///
/// ```compile_fail,E0624
/// fn reach<E: threadbare::layout::__private::Entry>(one: &E) {
///     one.thread(0);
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
    fn thread(&self, index: usize) -> Option<Spawned<'_>>;
    /// The caller's time for all of them is up.
    fn give_up(&mut self);
    /// Joins a thread and drops its runnable.
    fn retire(&mut self, index: usize, cx: &Context) -> Result<(), JoinError>;
}

impl<R: Runnable> Members for JoinHandle<'static, R> {
    fn count(&self) -> usize {
        1
    }

    fn thread(&self, _: usize) -> Option<Spawned<'_>> {
        self.owned.thread()
    }

    fn give_up(&mut self) {
        self.owned.give_up();
    }

    fn retire(&mut self, _: usize, cx: &Context) -> Result<(), JoinError> {
        self.retire(cx)
    }
}

impl<R: Runnable> Entry for JoinHandle<'static, R> {
    #[inline(always)]
    fn end(&mut self) {
        self.end();
    }
}

impl<E: Members, const N: usize> Members for Group<E, N> {
    fn count(&self) -> usize {
        self.len()
    }

    fn thread(&self, index: usize) -> Option<Spawned<'_>> {
        self.get(index)?.thread(0)
    }

    fn give_up(&mut self) {
        self.iter_mut().for_each(E::give_up);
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
