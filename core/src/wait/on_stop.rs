//! Stopping a wait that is not threadbare's.

use super::{Context, Operation};
use crate::{
    lifecycle::{Hook, Word},
    port::catch,
};

/// A hook that stoppers can reach. Dropping it withdraws the hook, or waits until it has run.
struct Installed<'a> {
    cx: &'a Context<'a>,
    hook: &'a Hook,
}

impl Drop for Installed<'_> {
    fn drop(&mut self) {
        if !self.cx.record.pop_hook(self.hook) {
            self.cx.local.expect(1);
            self.cx.wait_to_the_end(&mut self.hook);
        }
    }
}

/// The stopper that claimed a hook wakes its owner, so there is nothing to register.
impl Operation for &Hook {
    type Output = ();
    type Link = ();
    crate::probe::waits_on!(StopHook);

    fn attempt(&mut self) -> Option<()> {
        self.is_done().then_some(())
    }
}

impl Context<'_> {
    /// Calls `body`, with a `hook` that makes it return if this thread is asked to stop.
    ///
    /// Use it around a wait that is not threadbare's, such as a socket's or a driver's. The hook
    /// runs at most once: on the stopping thread, or here and first if stop has been requested
    /// already. This call returns only after a running hook has. A shielded context runs no hook.
    ///
    /// The hook may run just before `body` blocks, so its effect must last: shut the socket down.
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
        if self.heeds & Word::STOP == 0 {
            return body();
        }
        let (mut once, mut panicked) = (Some(hook), false);
        let mut call = || panicked = once.take().is_some_and(|hook| catch(hook).is_none());
        let hook = &Hook::new(&mut call, self.record.parker());
        // SAFETY: this is the record's thread, `catch` never unwinds, and `Installed` keeps the rest
        // of the promise.
        let installed = if unsafe { self.record.push_hook(hook) } {
            Some(Installed { cx: self, hook })
        } else {
            once.take().into_iter().for_each(|hook| hook());
            None
        };
        let output = body();
        drop(installed);
        assert!(cfg!(panic = "abort") || !panicked, "this thread's stop hook panicked");
        output
    }
}
