//! Stopping a wait that is not threadbare's.

use core::cell::Cell;

use super::{Context, Operation};
use crate::{
    atomic::{AtomicBool, Ordering::Relaxed},
    lifecycle::{Hook, Removal, Word},
    port::catch,
};

/// A hook that stoppers can reach. Dropping it withdraws the hook, or waits until it has run.
struct Installed<'a> {
    cx: &'a Context<'a>,
    hook: &'a Hook,
}

impl Drop for Installed<'_> {
    fn drop(&mut self) {
        let cx = self.cx;
        if self.attempt(None).unwrap_or_else(|| cx.wait_to_the_end(self)) == Removal::Taken {
            cx.local.expect(1);
            cx.wait_to_the_end(&mut self.hook);
        }
    }
}

/// Withdraws the hook. The stopper that has pinned it wakes its owner, so there is nothing to register.
impl Operation for Installed<'_> {
    type Output = Removal;
    type Link = ();
    crate::probe::waits_on!(StopHook);

    #[inline]
    fn attempt(&mut self, _: Option<&()>) -> Option<Removal> {
        self.cx.record.pop_hook(self.hook)
    }
}

/// The stopper that took a hook wakes its owner, so there is nothing to register.
impl Operation for &Hook {
    type Output = ();
    type Link = ();
    crate::probe::waits_on!(StopHook);

    fn attempt(&mut self, _: Option<&Self::Link>) -> Option<()> {
        self.is_done().then_some(())
    }
}

/// A task's hook, which the stop of its thread and its own stop may both call.
struct SharedHook<F> {
    hook: Cell<Option<F>>,
    is_taken: AtomicBool,
    has_panicked: AtomicBool,
}

// SAFETY: only the first caller touches the cell.
unsafe impl<F: Send> Sync for SharedHook<F> {}

impl<F: FnOnce()> SharedHook<F> {
    fn new(hook: F) -> Self {
        Self {
            hook: Cell::new(Some(hook)),
            is_taken: AtomicBool::new(false),
            has_panicked: AtomicBool::new(false),
        }
    }

    /// Relaxed: each way of stopping orders its call between the hook's installation and its removal.
    fn call(&self) {
        if !self.is_taken.swap(true, Relaxed) {
            self.has_panicked.store(self.hook.take().and_then(catch).is_none(), Relaxed);
        }
    }
}

impl Context<'_> {
    /// Calls `body`, with a `hook` that makes it return if this thread is asked to stop.
    ///
    /// Use it around a wait that is not threadbare's, such as a socket's or a driver's. The hook
    /// runs at most once: on the stopping thread, or here and first if stop has been requested
    /// already. This call returns only after a running hook has. A shielded context runs no hook.
    ///
    /// A stop from a handler leaves the hook to the next `stop` or to the joiner. A thread that has
    /// neither needs [`on_stop_in_handler`](Self::on_stop_in_handler).
    ///
    /// The hook may run just before `body` blocks, so its effect must last: shut the socket down.
    /// On Linux that ends an `accept` too. A listener has no `shutdown`, so convert a clone of it:
    /// `UnixStream::from(OwnedFd::from(listener.try_clone()?))`.
    ///
    /// ```
    /// # threadbare::port!(threadbare_std::Std);
    /// use std::sync::mpsc;
    /// use threadbare::{Context, thread::Slot};
    ///
    /// static SLOT: Slot<4096> = Slot::new();
    ///
    /// threadbare::attach("main", |cx| {
    ///     let (wake, foreign) = mpsc::channel();
    ///     let mut thread = SLOT.spawn(cx, "reader", move |cx| {
    ///         cx.on_stop(|| wake.send("stop").unwrap(), || foreign.recv().unwrap())
    ///     })?;
    ///     thread.stop();
    ///     assert_eq!(thread.join(cx)?.output, "stop");
    ///     Ok::<(), Box<dyn std::error::Error>>(())
    /// })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If the hook did. Its panic is this thread's, and never the stopper's.
    pub fn on_stop<T>(&self, hook: impl FnOnce() + Send, body: impl FnOnce() -> T) -> T {
        self.with_hook(hook, false, body)
    }

    /// As [`on_stop`](Self::on_stop), with a `hook` that runs at once wherever the thread is stopped,
    /// even in an interrupt or signal handler. So it needs no joiner, which an attached or detached
    /// thread does not have.
    ///
    /// ```
    /// # threadbare::port!(threadbare_std::Std);
    /// use core::sync::atomic::{AtomicBool, Ordering::SeqCst};
    ///
    /// let aborted = AtomicBool::new(false);
    /// threadbare::attach("main", |cx| {
    ///     let transfer = || {
    ///         cx.stop_token().stop_from_interrupt(); // As a handler would.
    ///         while !aborted.load(SeqCst) {}
    ///     };
    ///     // SAFETY: an atomic store is legal in any handler.
    ///     unsafe { cx.on_stop_in_handler(|| aborted.store(true, SeqCst), transfer) }
    /// });
    /// ```
    ///
    /// # Safety
    ///
    /// Calling the hook, and dropping what it captured, is legal in each handler that can stop this
    /// thread. In a Unix signal handler, that rules out the heap, locks and panics.
    ///
    /// # Panics
    ///
    /// If the hook did, and the panic unwound.
    pub unsafe fn on_stop_in_handler<T>(
        &self,
        hook: impl FnOnce() + Send,
        body: impl FnOnce() -> T,
    ) -> T {
        self.record.enable_immediate_hooks();
        self.with_hook(hook, true, body)
    }

    #[inline(always)]
    fn with_hook<T>(
        &self,
        hook: impl FnOnce() + Send,
        is_immediate: bool,
        body: impl FnOnce() -> T,
    ) -> T {
        let Some(task) = self.task() else {
            return self.with_thread_hook(hook, is_immediate, body);
        };
        let (hook, mut body, mut output) = (&SharedHook::new(hook), Some(body), None);
        let mut guarded = || {
            output =
                body.take().map(|body| self.with_thread_hook(|| hook.call(), is_immediate, body))
        };
        task.on_stop(self, &|| hook.call(), &mut guarded);
        assert!(
            cfg!(panic = "abort") || !hook.has_panicked.load(Relaxed),
            "this task's stop hook panicked"
        );
        output.unwrap_or_else(|| unreachable!())
    }

    #[inline(always)]
    pub(crate) fn with_thread_hook<T>(
        &self,
        hook: impl FnOnce() + Send,
        is_immediate: bool,
        body: impl FnOnce() -> T,
    ) -> T {
        if self.watched_flags & Word::STOP == 0 {
            return body();
        }
        let (mut once, mut panicked) = (Some(hook), false);
        let mut call = || panicked |= once.take().is_some_and(|hook| catch(hook).is_none());
        let hook = &Hook::new(&mut call, self.record.parker(), is_immediate);
        // SAFETY: this is the record's thread, `catch` never unwinds, and `Installed` keeps the rest
        // of the promise.
        let installed =
            unsafe { self.record.push_hook(hook) }.then(|| Installed { cx: self, hook });
        // The stopper may have looked for immediate hooks just before the push.
        let installed = installed.filter(|_| !(is_immediate && self.is_stopped()));
        if installed.is_none() {
            once.take().into_iter().for_each(|hook| hook());
        }
        let output = body();
        drop(installed);
        assert!(cfg!(panic = "abort") || !panicked, "this thread's stop hook panicked");
        output
    }
}
