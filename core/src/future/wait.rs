//! The one future: the wait routine, with a return to the executor in place of the park.

use core::{
    marker::PhantomPinned,
    mem,
    pin::Pin,
    task::{self, Poll},
};

use crate::{
    atomic::{Ordering, fence},
    park::Parker,
    queue::debug_without_items,
    wait::{Operation, Turn},
    waker::Parts,
};

/// The future of [`select`](super::select) and of the `_async` methods. It takes something only in
/// the poll that returns it.
#[must_use = "a future does nothing until it is awaited"]
pub(crate) struct Wait<O: Operation> {
    operation: O,
    link: O::Link,
    registered: bool,
    /// Other waiters point at the link.
    _pinned: PhantomPinned,
}

debug_without_items!([O: Operation] Wait<O>);

impl<O: Operation> Wait<O> {
    #[inline]
    pub(crate) fn new(operation: O) -> Self {
        Self { operation, link: O::Link::default(), registered: false, _pinned: PhantomPinned }
    }
}

impl<O: Operation> Future for Wait<O> {
    type Output = O::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<O::Output> {
        // SAFETY: the link is pinned, and `drop` withdraws it.
        unsafe {
            let Self { operation, link, registered, .. } = self.get_unchecked_mut();
            poll_operation(operation, link, registered, task)
        }
    }
}

impl<O: Operation> Drop for Wait<O> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: only `poll` sets the flag, for this link.
        unsafe { withdraw(&self.operation, &self.link, &mut self.registered) }
    }
}

/// Completes an operation, or leaves the task's waker where it will be woken to try again.
///
/// # Safety
///
/// `registered` starts false. While it is true, the link stays in place.
#[inline]
pub(crate) unsafe fn poll_operation<O: Operation>(
    operation: &mut O,
    link: &O::Link,
    registered: &mut bool,
    task: &task::Context<'_>,
) -> Poll<O::Output> {
    let attempted = Turn::with_current(|turn| match turn {
        // Without this, a loop over a source that is always ready would never reach its executor.
        Some(turn) if turn.is_over() => None,
        Some(turn) if O::ONLY_TIME => Some(operation.attempt_at(turn.now())),
        _ => Some(operation.attempt()),
    });
    let Some(mut output) = attempted else {
        task.waker().wake_by_ref();
        return Poll::Pending;
    };
    if output.is_none() {
        // SAFETY: each `unregister` follows a `register`, or finds nothing if that unwound. The waker
        // outlasts the call.
        unsafe {
            if mem::replace(registered, true) {
                operation.unregister(link);
            }
            operation.register(link, Parker::Future(Parts::of(task.waker())));
        }
        if !O::ONLY_TIME {
            // Pairs with the waker's fence: it sees our waker, or this attempt sees its change.
            fence(Ordering::SeqCst);
            output = operation.attempt();
        }
    }
    let Some(output) = output else { return Poll::Pending };
    // SAFETY: the caller's promise.
    unsafe { withdraw(operation, link, registered) };
    Poll::Ready(output)
}

/// # Safety
///
/// `registered` says whether this link is.
#[inline]
unsafe fn withdraw<O: Operation>(operation: &O, link: &O::Link, registered: &mut bool) {
    if mem::take(registered) {
        // SAFETY: the caller's promise. A future is owed no token, so there is nothing to count.
        unsafe { operation.unregister(link) };
        operation.pass_on();
    }
}
