//! The part of a [`JoinHandle`](super::JoinHandle) that does not depend on the runnable's type.
//!
//! The methods of [`RawHandle`] are inline. They pass the record to the functions below, and never the
//! handle's own address, so that the compiler can keep a handle in registers.

use core::{
    mem,
    ptr::{self, NonNull},
};

use threadbare_platform::{HOSTED, bound};

use super::{
    JoinError, StopToken,
    payload::{ErasedPayload, drop_payload_ref, empty_slot},
};
use crate::{
    lifecycle::{Record, SettingsRef, State, Word},
    park::WaitCell,
    port::must_block,
    wait::{Context, Expect, Local, Operation, WaitError},
};

/// The sole right to wait for a spawned thread and to free its slot. Joining or detaching the thread
/// consumes that right.
#[derive(Debug)]
pub(crate) struct RawHandle<'a> {
    token: StopToken<'a>,
    state: HandleState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum HandleState {
    /// The thread has been joined or detached, and the slot may hold another thread by now.
    Consumed,
    Joinable,
    /// Still joinable, but a join has timed out, so dropping the handle must not wait for ever.
    Overdue,
}

impl<'a> RawHandle<'a> {
    /// # Safety
    ///
    /// The caller has launched the record's thread, and makes only one handle for it.
    #[inline(always)]
    pub(super) unsafe fn new(record: &'a Record) -> Self {
        Self { token: StopToken::new(record), state: HandleState::Joinable }
    }

    #[inline(always)]
    pub(crate) fn token(&self) -> StopToken<'a> {
        self.token
    }

    /// The thread's record, until the handle is consumed.
    #[inline(always)]
    pub(crate) fn record(&self) -> Option<&Record> {
        (self.state != HandleState::Consumed).then_some(self.token.record)
    }

    /// The thread's settings, until the handle is consumed.
    #[inline(always)]
    pub(crate) fn settings(&self) -> Option<SettingsRef<'_>> {
        // SAFETY: the result borrows the thread's handle, which is not consumed.
        self.record().map(|record| unsafe { record.settings() })
    }

    /// The wait for the thread to reach `Stopped`, until the handle is consumed. A record has room for
    /// one waiter, so only a mutable borrower of the handle may register this wait.
    #[inline(always)]
    pub(crate) fn end_wait(&self) -> Option<StateWait<'_>> {
        self.record().map(|record| StateWait { record, state: State::Stopping })
    }

    /// Whether the caller could sleep until the thread ends.
    #[inline(always)]
    pub(crate) fn check_joinable(&self) -> Result<(), JoinError> {
        // SAFETY: the handle is not consumed, so the thread has not been joined.
        unsafe { check_joinable(self.record().ok_or(JoinError::AlreadyJoined)?) }
    }

    /// Notes that a wait for the thread has timed out. Reports name the thread from now on.
    #[inline]
    pub(crate) fn mark_overdue(&mut self) {
        if self.state == HandleState::Joinable {
            self.state = HandleState::Overdue;
            // SAFETY: this is the thread's handle, and it is not consumed.
            #[cfg(feature = "stats")]
            unsafe {
                self.token.record.edit_status(|status| status.is_overdue = true)
            }
        }
    }

    /// Waits for the thread to end, and joins it. The caller then empties and frees the record's slot.
    #[inline(always)]
    pub(crate) fn join(&mut self, cx: &Context) -> Result<&'a Record, JoinError> {
        // SAFETY: the handle is borrowed mutably, and a join that succeeds consumes it.
        let joined = unsafe { join(self.record().ok_or(JoinError::AlreadyJoined)?, cx) };
        match joined {
            Ok(()) => self.state = HandleState::Consumed,
            Err(JoinError::Wait(WaitError::TimedOut)) => self.mark_overdue(),
            Err(_) => {}
        }
        joined.map(|()| self.token.record)
    }

    /// Consumes the handle with [`stop_and_join`], which waits unless the thread is overdue.
    ///
    /// # Safety
    ///
    /// `to`, if given, is room for the runnable.
    #[inline(always)]
    pub(crate) unsafe fn stop_and_join(&mut self, to: Option<NonNull<()>>) {
        let state = mem::replace(&mut self.state, HandleState::Consumed);
        if state != HandleState::Consumed {
            // SAFETY: the handle has just been consumed, and the caller promises the rest.
            unsafe { stop_and_join(self.token.record, to, state == HandleState::Joinable) }
        }
    }

    /// Leaves the thread to run on by itself.
    #[inline]
    pub(super) fn detach(&mut self) {
        if mem::replace(&mut self.state, HandleState::Consumed) != HandleState::Consumed {
            // SAFETY: the handle has just been consumed, so it never reaches the payload again.
            unsafe { drop_payload_ref(self.token.record) }
        }
    }
}

// In the functions below, a thread's *owner* is its spawner until the spawn returns, and after that
// whoever borrows its handle mutably.

/// # Safety
///
/// The record's thread has been created, and nobody joins it before this returns.
unsafe fn check_joinable(record: &Record) -> Result<(), JoinError> {
    if !bound::can_block() {
        return Err(WaitError::CannotBlock.into());
    }
    let is_target = |local: &Local<'_>| ptr::eq(local.record, record);
    // SAFETY: blocking is legal, and the caller promises the rest.
    let is_self_join = unsafe {
        Local::with_current(|local| local.is_some_and(is_target)) || is_exiting_caller(record)
    };
    if is_self_join { Err(JoinError::Deadlock) } else { Ok(()) }
}

/// Whether the caller runs on the record's thread after that has lost its context, as a joiner's
/// waker or a thread-local's destructor does.
///
/// # Safety
///
/// As for `Port::is_caller`.
#[inline(always)]
pub(super) unsafe fn is_exiting_caller(record: &Record) -> bool {
    // SAFETY: the caller's promise.
    (HOSTED || cfg!(feature = "async")) && unsafe { bound::is_caller(&record.native) }
}

/// Waits until the thread has moved beyond `state`.
///
/// # Safety
///
/// The caller is the thread's owner, and has not joined it.
#[inline(never)]
pub(super) unsafe fn wait_beyond(
    record: &Record,
    cx: &Context,
    state: State,
) -> Result<(), WaitError> {
    // A thread that has been stopped usually has to wake first, which takes longer than any spin.
    let expect = if record.has_flag_relaxed(Word::STOP) { Expect::Later } else { Expect::Soon };
    let mut wait = StateWait { record, state };
    loop {
        let word = cx.wait_here(&mut wait, expect, false)?;
        if wait.complete(word) {
            return Ok(());
        }
    }
}

/// # Safety
///
/// The caller is the thread's owner, and has not joined it.
#[inline(never)]
unsafe fn join(record: &Record, cx: &Context) -> Result<(), JoinError> {
    // SAFETY: the caller's promise, and `check_joinable` finds that blocking is legal.
    unsafe {
        check_joinable(record)?;
        wait_beyond(record, cx, State::Stopping)?;
        #[cfg(feature = "stats")]
        let _asleep = Local::joining(record);
        // The deadline still applies: a thread that has stopped may be starved before it is gone.
        if cx.join(&record.native) { Ok(()) } else { Err(WaitError::TimedOut.into()) }
    }
}

/// Stops and joins the thread, moves its runnable `to` a place or else drops it, and frees the slot.
///
/// If the caller may not or cannot wait, this detaches the thread instead, or ends the program if the
/// caller needs the runnable back.
///
/// # Safety
///
/// The caller is the thread's owner, has not joined it, and gives it up with this call. `to`, if given,
/// is room for the runnable.
#[inline(never)]
pub(super) unsafe fn stop_and_join(record: &Record, to: Option<NonNull<()>>, may_wait: bool) {
    /// Empties the slot even if the output's destructor panics.
    struct EmptyOnDrop<'a>(&'a Record, Option<NonNull<()>>);
    impl Drop for EmptyOnDrop<'_> {
        fn drop(&mut self) {
            // SAFETY: the thread has been joined, and the caller promises the rest.
            unsafe { empty_slot(self.0, self.1) }
        }
    }

    StopToken::new(record).stop();
    // SAFETY: the caller's promise, and the join follows `check_joinable`. A thread drops its reference
    // to the payload only if it entered `run`, and so has written an output.
    unsafe {
        if !may_wait || check_joinable(record).is_err() {
            return if to.is_some() { must_block() } else { drop_payload_ref(record) };
        }
        {
            #[cfg(feature = "stats")]
            let _asleep = Local::joining(record);
            bound::join(&record.native);
        }
        let _guard = EmptyOnDrop(record, to);
        if record.has_flag_relaxed(Word::PAYLOAD_REF_DROPPED) {
            ErasedPayload::of(record).drop_output();
        }
    }
}

/// The owner's wait for a thread to move beyond a state. The wait also ends early if an interrupt
/// handler has stopped the thread and left its stop hooks for the owner to run.
pub(crate) struct StateWait<'a> {
    record: &'a Record,
    state: State,
}

impl StateWait<'_> {
    /// Takes the wait's output, runs any stop hooks that are due, and returns whether the thread has
    /// moved beyond the state. If it has not, the owner waits again.
    #[inline]
    pub(crate) fn complete(&self, word: Word) -> bool {
        self.record.run_hooks(word);
        word.is_beyond(self.state)
    }
}

impl Operation for StateWait<'_> {
    type Output = Word;
    type Link = ();
    crate::probe::waits_on!(|this| {
        use crate::probe::Wait::{Init, Join};
        // SAFETY: only the thread's owner makes a `StateWait`, and cannot free the slot meanwhile.
        let name = unsafe { this.record.name() };
        if this.state == State::Starting { Init(name) } else { Join(name) }
    });

    #[inline]
    fn attempt(&mut self, _: Option<&Self::Link>) -> Option<Word> {
        let word = self.record.word();
        (word.is_beyond(self.state) || word.has_hooks_due()).then_some(word)
    }

    #[inline(always)]
    fn cell(&self) -> Option<&WaitCell> {
        Some(&self.record.joiner)
    }
}
