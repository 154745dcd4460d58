//! Awaiting a thread's end.

use core::future::poll_fn;

use super::{JoinError, JoinHandle, Joined, Runnable, Spawned, spawned::Phase, try_attach};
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
            // SAFETY: there is no link. The thread's end, or the next wait, takes the waker back.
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
        let thread = self.owned.thread().filter(|thread| thread.check_joinable().is_ok());
        let is_over =
            |mut life: Phase<'_>| life.attempt(None).is_some_and(|word| life.advance(word));
        thread.map(Spawned::life).is_none_or(is_over).then_some(())
    }

    unsafe fn register(&self, link: &(), parker: Parker) {
        // SAFETY: the caller's promise.
        self.owned.thread().inspect(|thread| unsafe { thread.life().register(link, parker) });
    }

    unsafe fn withdraw(&self, link: &()) -> u32 {
        // SAFETY: the caller's promise.
        self.owned.thread().map_or(0, |thread| unsafe { thread.life().withdraw(link) })
    }
}

impl<R: Runnable> Sources for &mut JoinHandle<'_, R> {}
