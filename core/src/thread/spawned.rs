//! Waiting for a spawned thread and clearing up after it, whatever its runnable's type.

use core::ptr::{self, NonNull};

use threadbare_platform::{HOSTED, Name, bound};

use super::{JoinError, StopToken, payload::Work};
use crate::{
    lifecycle::{Record, State, Word},
    park::WaitCell,
    port::must_block,
    wait::{Context, Expect, Local, Operation, WaitError},
};

/// A record whose slot has a runnable in it, for the spawner, the handle's owner or the thread.
#[derive(Clone, Copy)]
pub(crate) struct Spawned<'a>(pub(super) &'a Record);

impl<'a> Spawned<'a> {
    pub(crate) fn name(self) -> Name {
        // SAFETY: it was described as the runnable went in.
        unsafe { self.0.name() }
    }

    #[inline(always)]
    pub(super) fn work(self) -> Work {
        // SAFETY: `launch` put it there.
        unsafe { Work::from_raw(self.0.work()) }
    }

    pub(crate) fn stop(self) {
        StopToken::new(self.0).stop();
    }

    pub(crate) fn request_drain(self) {
        self.0.request_drain();
    }

    /// Whether the caller could sleep until the thread ends. It is the spawner, or borrows the handle
    /// mutably.
    pub(crate) fn check_joinable(self) -> Result<(), JoinError> {
        if !bound::can_block() {
            return Err(WaitError::CannotBlock.into());
        }
        let is_ours = |local: &Local<'_>| ptr::eq(local.record, self.0);
        // SAFETY: just checked, and the thread is the caller's to join.
        let is_caller = unsafe {
            Local::with_current(|local| local.is_some_and(is_ours))
                || self.is_caller_that_has_left()
        };
        if is_caller { Err(JoinError::Deadlock) } else { Ok(()) }
    }

    /// Whether the caller is a waker or a thread-local's destructor, on the thread after it has left.
    ///
    /// # Safety
    ///
    /// As for `Port::is_caller`.
    #[inline(always)]
    pub(super) unsafe fn is_caller_that_has_left(self) -> bool {
        // SAFETY: the caller's promise.
        (HOSTED || cfg!(feature = "async")) && unsafe { bound::is_caller(&self.0.native) }
    }

    /// What is over once the thread has stopped. To wait for it, borrow the handle mutably.
    #[inline]
    pub(crate) fn life(self) -> Phase<'a> {
        Phase { thread: self, phase: State::Stopping }
    }

    /// Waits until the thread is beyond `phase`, for its spawner or its handle's mutable borrower.
    #[inline(never)]
    pub(super) fn wait(self, cx: &Context, phase: State) -> Result<(), WaitError> {
        // A thread that has been stopped has usually to wake first, which outlasts any spin.
        let expect = if self.0.has_flag_relaxed(Word::STOP) { Expect::Later } else { Expect::Soon };
        let mut phase = Phase { thread: self, phase };
        loop {
            let word = cx.wait_here(&mut phase, expect, false)?;
            if phase.advance(word) {
                return Ok(());
            }
        }
    }

    /// # Safety
    ///
    /// The caller borrows the handle mutably, and the thread has not been joined.
    #[inline(never)]
    pub(super) unsafe fn join(self, cx: &Context) -> Result<(), JoinError> {
        self.check_joinable()?;
        self.wait(cx, State::Stopping)?;
        #[cfg(feature = "stats")]
        // SAFETY: blocking is legal, and we hold the handle.
        let _asleep = unsafe { Local::joining(self.0) };
        // SAFETY: just checked. The thread has stopped, but may be starved before it is gone.
        if unsafe { cx.join(&self.0.native) } { Ok(()) } else { Err(WaitError::TimedOut.into()) }
    }

    /// Stops the thread. If it `may_wait` and can, joins it and vacates the slot. Otherwise it
    /// detaches the thread, or ends the program if the caller needs the runnable back.
    ///
    /// # Safety
    ///
    /// The thread has been created, and this is the last use of the right to it. Any place `to` is
    /// room for the runnable.
    #[inline(never)]
    pub(super) unsafe fn recall(self, to: Option<NonNull<()>>, may_wait: bool) {
        /// Vacates even if the output's destructor panics.
        struct Vacating<'a>(Spawned<'a>, Option<NonNull<()>>);
        impl Drop for Vacating<'_> {
            fn drop(&mut self) {
                // SAFETY: the thread has been joined, and the caller promises the rest.
                unsafe { self.0.vacate(self.1) }
            }
        }

        self.stop();
        // SAFETY: the caller's promise, and the join follows its check. Only a thread that has run has
        // let go.
        unsafe {
            if !may_wait || self.check_joinable().is_err() {
                return if to.is_some() { must_block() } else { self.let_go() };
            }
            {
                #[cfg(feature = "stats")]
                let _asleep = Local::joining(self.0);
                bound::join(&self.0.native);
            }
            let _vacating = Vacating(self, to);
            if self.0.has_flag_relaxed(Word::PAYLOAD_RELEASED) {
                self.work().drop_output();
            }
        }
    }

    /// Gives up a share in the payload, for a handle that detaches or a thread that has run. The
    /// second of the two drops it.
    ///
    /// # Safety
    ///
    /// Each calls it at most once, and then leaves the payload alone.
    #[inline(never)]
    pub(super) unsafe fn let_go(self) {
        if self.0.change_flags(0, Word::PAYLOAD_RELEASED).has(Word::PAYLOAD_RELEASED) {
            let work = self.work();
            // SAFETY: the payload is whole, and ours until we mark the slot.
            unsafe { work.discard() };
            self.0.change_flags(0, Word::DETACHED);
            // SAFETY: it has just been detached.
            #[cfg(feature = "alloc")]
            work.code.pool.inspect(|pool| unsafe { (pool.take_detached)(self.0) });
        }
    }

    /// Moves the runnable `to` a place, or else drops it, and frees the slot.
    ///
    /// # Safety
    ///
    /// As for `release`. The runnable is still in the slot, and `to` is room for it.
    #[inline(never)]
    pub(crate) unsafe fn vacate(self, to: Option<NonNull<()>>) {
        /// Frees the slot even if the runnable's destructor panics.
        struct Releasing<'a>(Spawned<'a>);
        impl Drop for Releasing<'_> {
            fn drop(&mut self) {
                // SAFETY: the caller's promise.
                unsafe { self.0.release() }
            }
        }

        let (work, _releasing) = (self.work(), Releasing(self));
        // SAFETY: the caller's promise.
        unsafe {
            match to {
                Some(to) => work.relocate(work.payload, to),
                None => work.drop_runnable(),
            }
        }
    }

    /// Frees the slot.
    ///
    /// # Safety
    ///
    /// The thread has been joined or was never made, and the slot is not used again.
    #[inline]
    pub(super) unsafe fn release(self) {
        // SAFETY: the caller's promise.
        unsafe {
            #[cfg(feature = "alloc")]
            if let Some(pool) = self.work().code.pool {
                return (pool.release)(self.0);
            }
            self.0.release();
        }
    }
}

/// A phase of a thread's life, as its owner waits for the end of it. The wait also ends for stop
/// hooks that an interrupt has left to the owner.
pub(crate) struct Phase<'a> {
    thread: Spawned<'a>,
    phase: State,
}

impl Phase<'_> {
    /// Runs the hooks that are due, and returns whether the phase is over.
    #[inline]
    pub(crate) fn advance(&self, word: Word) -> bool {
        self.thread.0.run_hooks(word);
        word.is_beyond(self.phase)
    }
}

impl Operation for Phase<'_> {
    type Output = Word;
    type Link = ();
    crate::probe::waits_on!(|this| {
        use crate::probe::Wait::{Init, Join};
        (if this.phase == State::Starting { Init } else { Join })(this.thread.name())
    });

    #[inline]
    fn attempt(&mut self, _: Option<&Self::Link>) -> Option<Word> {
        let word = self.thread.0.word();
        (word.is_beyond(self.phase) || word.has_hooks_due()).then_some(word)
    }

    #[inline(always)]
    fn cell(&self) -> Option<&WaitCell> {
        Some(&self.thread.0.joiner)
    }
}
