//! The one future: the wait routine, with a return to the executor in place of the park.

use core::{
    borrow::Borrow,
    cell::OnceCell,
    marker::PhantomPinned,
    mem,
    pin::Pin,
    task::{self, Poll},
};

use crate::{
    atomic::{Ordering, fence},
    park::Parker,
    queue::debug_without_items,
    wait::{Deferral, Operation, PollScope},
    waker::Parts,
};

/// The future of [`select`](super::select) and of the `_async` methods. It takes something only in
/// the poll that returns it.
#[must_use = "a future does nothing until it is awaited"]
pub(crate) struct Wait<O: Operation> {
    operation: O,
    link: Lazy<O::Link>,
    registered: bool,
    deferral: Deferral,
    /// Other waiters point at the link.
    _pinned: PhantomPinned,
}

debug_without_items!([O: Operation] Wait<O>);

impl<O: Operation> Wait<O> {
    #[inline]
    pub(crate) fn new(operation: O) -> Self {
        let (link, deferral) = (Lazy(OnceCell::new()), Deferral::NONE);
        Self { operation, link, registered: false, deferral, _pinned: PhantomPinned }
    }
}

/// A link that is made when it is first needed. Most futures are ready at once, and need none.
struct Lazy<L>(OnceCell<L>);

// SAFETY: only `&mut Wait` reaches the cell.
unsafe impl<L: Sync> Sync for Lazy<L> {}

impl<L: Default> Borrow<L> for Lazy<L> {
    #[inline]
    fn borrow(&self) -> &L {
        self.0.get_or_init(L::default)
    }
}

impl<O: Operation> Future for Wait<O> {
    type Output = O::Output;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<O::Output> {
        // SAFETY: the link is pinned, and `drop` withdraws it.
        unsafe {
            // Wakers may be writing the link, so no unique reference to it is made.
            let this = self.get_unchecked_mut();
            poll_operation(
                &mut this.operation,
                &this.link,
                &mut this.registered,
                &mut this.deferral,
                task,
            )
        }
    }
}

impl<O: Operation> Drop for Wait<O> {
    #[inline(always)]
    fn drop(&mut self) {
        drop(Done {
            operation: &self.operation,
            link: &self.link,
            registered: &mut self.registered,
        });
    }
}

/// Completes an operation, or leaves the task's waker where it will be woken to try again.
///
/// # Safety
///
/// `registered` starts false. While it is true, the link stays in place.
#[inline(always)]
pub(crate) unsafe fn poll_operation<O: Operation>(
    operation: &mut O,
    link: &impl Borrow<O::Link>,
    registered: &mut bool,
    deferral: &mut Deferral,
    task: &task::Context<'_>,
) -> Poll<O::Output> {
    // Without this, a loop over a source that is always ready would never reach its executor.
    if PollScope::with_current(|scope| scope.is_some_and(|scope| scope.refuses(deferral))) {
        task.waker().wake_by_ref();
        return Poll::Pending;
    }
    // Withdraws once the output is in place, so that a large one is not put aside meanwhile.
    match operation.attempt(None) {
        Some(output) => {
            let _done = Done { operation, link, registered };
            Poll::Ready(output)
        }
        // SAFETY: the caller's promise.
        None => unsafe { register(operation, link, registered, task) },
    }
}

/// Follows an attempt that failed: leaves the task's waker and attempts once more.
///
/// # Safety
///
/// As for `poll_operation`.
#[inline(never)]
unsafe fn register<O: Operation>(
    operation: &mut O,
    link: &impl Borrow<O::Link>,
    registered: &mut bool,
    task: &task::Context<'_>,
) -> Poll<O::Output> {
    let place = link.borrow();
    // SAFETY: each `withdraw` follows a `register`, or finds nothing if that unwound. The waker
    // outlasts the call.
    unsafe {
        if mem::replace(registered, true) {
            operation.withdraw(place);
        }
        operation.register(place, Parker::Future(Parts::of(task.waker())));
    }
    // Pairs with the waker's fence: it sees our waker, or this attempt sees its change.
    fence(Ordering::SeqCst);
    let Some(output) = operation.attempt(None) else {
        PollScope::with_current(|scope| scope.map(PollScope::refund));
        return Poll::Pending;
    };
    let _done = Done { operation, link, registered };
    Poll::Ready(output)
}

/// Withdraws a future as it is dropped. `registered` says whether this link is.
struct Done<'a, O: Operation, L: Borrow<O::Link>> {
    operation: &'a O,
    link: &'a L,
    registered: &'a mut bool,
}

impl<O: Operation, L: Borrow<O::Link>> Drop for Done<'_, O, L> {
    #[inline(always)]
    fn drop(&mut self) {
        #[inline(never)]
        fn withdraw<O: Operation>(operation: &O, link: &impl Borrow<O::Link>) {
            // SAFETY: `register` has set the flag. A future is owed no token, so nothing is counted.
            unsafe {
                operation.withdraw(link.borrow());
                operation.leave(link.borrow());
            }
        }

        if *self.registered {
            *self.registered = false;
            withdraw(self.operation, self.link);
        }
    }
}
