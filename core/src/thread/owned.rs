//! The part of a handle that does not depend on the runnable's type.

use core::ptr::{self, NonNull};

use threadbare_platform::{Name, bound};

use super::{JoinError, StopToken, payload::Work};
use crate::{
    lifecycle::{Record, State, Word},
    park::WaitCell,
    port::catch,
    wait::{Context, Local, Operation, WaitError},
};

/// The sole right to wait for a spawned thread and to free its slot.
#[derive(Debug)]
pub(crate) struct Owned<'a> {
    pub(super) record: &'a Record,
    /// Frees a heap slot's memory.
    #[cfg(feature = "alloc")]
    pub(super) on_release: Option<unsafe fn(&Record)>,
    /// The phase that the owner waits for the thread to get beyond.
    beyond: State,
    /// A stop from an interrupt leaves its hooks to us. Later hooks run by themselves.
    ran_hooks: bool,
    /// A join timed out, so dropping the handle must not wait for ever.
    pub(crate) overdue: bool,
}

impl<'a> Owned<'a> {
    /// # Safety
    ///
    /// The caller has claimed the record, and makes only one.
    pub(super) unsafe fn new(record: &'a Record) -> Self {
        Self {
            record,
            #[cfg(feature = "alloc")]
            on_release: None,
            beyond: State::Starting,
            ran_hooks: false,
            overdue: false,
        }
    }

    pub(crate) fn token(&self) -> StopToken<'a> {
        StopToken::new(self.record)
    }

    pub(crate) fn request_drain(&self) {
        self.record.request_drain();
    }

    pub(crate) fn name(&self) -> Name {
        // SAFETY: we hold the handle.
        unsafe { self.record.name() }
    }

    /// Whether the caller is the thread itself. Blocking must be legal, or it cannot be known.
    fn is_caller(&self) -> Option<bool> {
        let is_ours = |local: &Local<'_>| ptr::eq(local.record, self.record);
        // SAFETY: checked first.
        bound::can_block()
            .then(|| unsafe { Local::with_current(|local| local.is_some_and(is_ours)) })
    }

    /// Whether the caller could sleep until the thread ends.
    pub(crate) fn check_joinable(&self) -> Result<(), JoinError> {
        match self.is_caller() {
            None => Err(WaitError::CannotBlock.into()),
            Some(true) => Err(JoinError::Deadlock),
            Some(false) => Ok(()),
        }
    }

    #[cfg(feature = "stats")]
    fn awaited(&self) -> crate::probe::Wait {
        use crate::probe::Wait::{Init, Join};
        (if self.beyond == State::Starting { Init } else { Join })(self.name())
    }

    /// Lets reports name the thread, if a join of it has timed out.
    #[cfg(feature = "stats")]
    pub(crate) fn note_lateness(&self) {
        // SAFETY: we hold the handle.
        unsafe { self.record.edit_status(|status| status.is_late |= self.overdue) }
    }

    /// Whether [`advance`](Self::advance) has something to do.
    pub(crate) fn has_news(&self) -> bool {
        let word = self.record.word();
        word.is_beyond(self.beyond) || word.has(Word::STOP) && !self.ran_hooks
    }

    /// Runs the hooks that are due, and returns whether the awaited phase is over.
    pub(crate) fn advance(&mut self) -> bool {
        let word = self.record.word();
        if word.has(Word::STOP) && !core::mem::replace(&mut self.ran_hooks, true) {
            self.record.run_hooks();
        }
        word.is_beyond(self.beyond)
    }

    /// Waits until `init` has returned the first time that it succeeds, and from then on until the
    /// thread has stopped.
    #[inline(never)]
    pub(super) fn wait(&mut self, cx: &Context) -> Result<(), WaitError> {
        loop {
            cx.wait_here(&mut &*self, false)?;
            if self.advance() {
                self.beyond = State::Stopping;
                return Ok(());
            }
        }
    }

    /// Sleeps until the kernel is done with the thread.
    ///
    /// # Safety
    ///
    /// Called once, after `check_joinable` has passed.
    pub(super) unsafe fn join(&self) {
        // SAFETY: the caller's promise.
        unsafe {
            #[cfg(feature = "stats")]
            let _asleep = Local::joining(self.record);
            bound::join(&self.record.native)
        }
    }

    /// Waits for the thread to end, and joins it.
    ///
    /// # Safety
    ///
    /// After `Ok`, nothing but `release` is called.
    #[inline(never)]
    pub(super) unsafe fn wait_and_join(&mut self, cx: &Context) -> Result<(), JoinError> {
        self.check_joinable()?;
        self.wait(cx).inspect_err(|&error| {
            self.overdue |= error == WaitError::TimedOut;
            #[cfg(feature = "stats")]
            self.note_lateness();
        })?;
        // SAFETY: just checked.
        unsafe { self.join() };
        Ok(())
    }

    /// Stops the thread and joins it. If that could hang, it abandons the thread and returns false.
    ///
    /// # Safety
    ///
    /// As for `abandon`, except that `release` follows `true`.
    #[inline(never)]
    pub(super) unsafe fn recall(&self, work: NonNull<dyn Work + '_>) -> bool {
        self.token().stop();
        let joins = !self.overdue && self.check_joinable().is_ok();
        // SAFETY: just checked, and the caller promises the rest.
        unsafe { if joins { self.join() } else { self.abandon(work) } };
        joins
    }

    /// Leaves the thread to drop its work, or drops that now if the thread has stopped.
    ///
    /// # Safety
    ///
    /// The thread runs on `work`, and neither that nor `self` is used again.
    pub(super) unsafe fn abandon(&self, work: NonNull<dyn Work + '_>) {
        if !self.record.detach() {
            // SAFETY: the thread has stopped, so the work is ours until we mark the slot.
            catch(|| unsafe { work.drop_in_place() });
            self.record.change(0, Word::DETACHED);
        }
    }

    /// Frees the slot.
    ///
    /// # Safety
    ///
    /// The thread has been joined or was never made, and neither it nor `self` is used again.
    pub(super) unsafe fn release(&self) {
        // SAFETY: the caller's promise.
        unsafe {
            #[cfg(feature = "alloc")]
            self.on_release.inspect(|free| free(self.record));
            self.record.release();
        }
    }
}

impl Operation for &Owned<'_> {
    type Output = ();
    type Link = ();
    crate::probe::waits_on!(|this| this.awaited());

    fn attempt(&mut self) -> Option<()> {
        self.has_news().then_some(())
    }

    /// There is one `Owned`, and only code that borrows it mutably waits on it.
    #[inline(always)]
    fn cell(&self) -> Option<&WaitCell> {
        Some(&self.record.joiner)
    }
}
