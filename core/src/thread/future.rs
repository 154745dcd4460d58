//! Awaiting a thread's end.

use core::future::poll_fn;

use super::{JoinError, JoinHandle, Joined, Runnable, StateWait, try_attach};
use crate::{
    future::poll_operation,
    park::Parker,
    wait::{Deferral, Operation, Sources, Waitable},
};

impl<R: Runnable> JoinHandle<'static, R> {
    /// [`join`](Self::join) as a future. For a scoped thread, await a
    /// [`select`](crate::future::select) of its handle, and then join.
    ///
    /// Once the thread runs no more user code, the last poll blocks for the moment that the kernel
    /// needs to let go of it.
    ///
    /// # Errors
    ///
    /// See [`JoinError`]. An executor that runs in an interrupt handler cannot join.
    pub fn join_async(
        mut self: &mut Self,
    ) -> impl Future<Output = Result<Joined<R>, JoinError>> + Send {
        let mut deferral = Deferral::NONE;
        // In an `async` block, the compiler would forget the `'static` that makes a handle `Send`.
        poll_fn(move |task| {
            // SAFETY: this operation has no link to keep in place. The waker stays in the record until
            // the thread ends or the next wait replaces it.
            let ended = unsafe { poll_operation(&mut self, &(), &mut false, &mut deferral, task) };
            ended.map(|()| try_attach("joiner", |cx| self.join(&cx.shielded()))?)
        })
    }
}

/// Ready once [`join`](JoinHandle::join) would not wait for the thread's code.
impl<R: Runnable> Waitable for &mut JoinHandle<'_, R> {
    type Output = ();
    type Operation = Self;

    fn operation(self) -> Self {
        self
    }
}

impl<R: Runnable> Operation for &mut JoinHandle<'_, R> {
    type Output = ();
    type Link = ();

    fn attempt(&mut self, _: Option<&Self::Link>) -> Option<()> {
        // A join that would fail at once is ready too.
        let wait = self.raw.end_wait().filter(|_| self.raw.check_joinable().is_ok());
        let has_ended =
            |mut wait: StateWait<'_>| wait.attempt(None).is_some_and(|word| wait.complete(word));
        wait.is_none_or(has_ended).then_some(())
    }

    unsafe fn register(&self, link: &(), parker: Parker) {
        // SAFETY: the caller's promise.
        self.raw.end_wait().inspect(|wait| unsafe { wait.register(link, parker) });
    }

    unsafe fn withdraw(&self, link: &()) -> u32 {
        // SAFETY: the caller's promise.
        self.raw.end_wait().map_or(0, |wait| unsafe { wait.withdraw(link) })
    }
}

impl<R: Runnable> Sources for &mut JoinHandle<'_, R> {}
