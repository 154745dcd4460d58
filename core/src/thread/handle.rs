//! The owner's view of a spawned thread.

use core::{fmt, marker::PhantomData, ptr::NonNull};

use threadbare_platform::{Affinity, Priority};

use super::{
    Info, JoinError, Owned, PortError, Runnable, State, StopToken, ThreadId, payload::Payload,
    spawn::take_whole,
};
use crate::{
    lifecycle::{Record, Word},
    wait::Context,
};

/// Owns a thread. `'a` is `'static`, or the [`scope`](super::scope) that the thread borrows from.
///
/// Dropping it stops and joins the thread. Where that could hang, it stops and detaches instead:
/// after a join that timed out, on the thread itself, and where blocking is illegal.
#[doc(alias = "FRunnableThread", alias = "FThread")]
#[must_use = "dropping the handle stops the thread: keep it, or call `detach`"]
pub struct JoinHandle<'a, R: Runnable> {
    /// `None` once the thread has been joined.
    pub(crate) owned: Option<Owned<'a>>,
    token: StopToken<'a>,
    payload: NonNull<Payload<R>>,
    /// The result, after a layout has joined the thread.
    output: Option<R::Output>,
    drops: PhantomData<R>,
}

// SAFETY: the runnable and its output are `Send`. A scoped handle stays on its scope's thread, so
// that the scope's end cannot race with a join.
unsafe impl<R: Runnable> Send for JoinHandle<'static, R> {}
// SAFETY: a shared handle reaches only the record, which is `Sync`.
unsafe impl<R: Runnable> Sync for JoinHandle<'_, R> {}

/// What a thread leaves behind.
#[derive(Debug)]
#[non_exhaustive]
pub struct Joined<R: Runnable> {
    /// What `run` returned.
    pub output: R::Output,
    /// The runnable, as `exit` left it.
    pub runnable: R,
}

impl<'a, R: Runnable> JoinHandle<'a, R> {
    /// # Safety
    ///
    /// The owned thread runs on `payload`.
    pub(super) unsafe fn new(owned: Owned<'a>, payload: NonNull<Payload<R>>) -> Self {
        Self { token: owned.token(), owned: Some(owned), payload, output: None, drops: PhantomData }
    }

    fn record(&self) -> Option<&'a Record> {
        self.owned.as_ref().map(|owned| owned.record)
    }

    /// The thread's id.
    pub fn id(&self) -> ThreadId {
        self.token.id()
    }

    /// Where the thread is in its life.
    pub fn state(&self) -> State {
        self.token.state()
    }

    /// The thread's name, and what it asked for and got. `None` once it has been joined.
    pub fn info(&self) -> Option<Info> {
        // SAFETY: we hold the handle.
        self.record().map(|record| unsafe { record.info() })
    }

    /// Asks the thread to stop. See [`StopToken::stop`].
    pub fn stop(&self) {
        self.token.stop();
    }

    /// A token with which others can stop the thread.
    pub fn stop_token(&self) -> StopToken<'a> {
        self.token
    }

    /// Asks the thread to pause at its present or next wait or checkpoint, until it is resumed or
    /// stopped. Deadlines do not end a pause, and requests do not nest.
    pub fn suspend(&self) {
        self.record().inspect(|record| record.request_suspension(true));
    }

    /// Lifts a suspension.
    pub fn resume(&self) {
        self.record().inspect(|record| record.request_suspension(false));
    }

    /// Whether the thread has paused, and has not been told to go on.
    pub fn is_suspended(&self) -> bool {
        self.record().map(Record::word).is_some_and(|word| {
            word.has(Word::HELD) && word.has(Word::SUSPEND) && !word.has(Word::NUDGED)
        })
    }

    /// Changes the thread's priority. [`info`](Self::info) says what was granted.
    ///
    /// # Errors
    ///
    /// If a real-time priority cannot be had, the thread has ended, or the caller is a handler.
    pub fn set_priority(&self, priority: Priority) -> Result<(), PortError> {
        // SAFETY: we hold the handle.
        unsafe { self.record().ok_or(PortError::Ended)?.set_priority(priority) }
    }

    /// Changes the cores that the thread runs on. [`info`](Self::info) says what was granted.
    ///
    /// # Errors
    ///
    /// If demanded cores cannot be had, the thread has ended, or the caller is a handler.
    pub fn set_affinity(&self, affinity: Affinity) -> Result<(), PortError> {
        // SAFETY: we hold the handle.
        unsafe { self.record().ok_or(PortError::Ended)?.set_affinity(affinity) }
    }

    /// Waits for the thread to end, frees its slot, and returns its result and its runnable.
    ///
    /// It does not stop the thread. For a time limit, pass [`cx.timeout(..)`](Context::timeout).
    ///
    /// # Errors
    ///
    /// See [`JoinError`]. After a timeout, the handle is as it was.
    #[doc(alias = "WaitForCompletion")]
    pub fn join(&mut self, cx: &Context) -> Result<Joined<R>, JoinError> {
        let mut hand = None;
        let output = self.join_into(cx, Some(&mut hand))?;
        Ok(Joined { output, runnable: take_whole(&mut hand) })
    }

    /// Joins, and moves the runnable to `hand` or drops it.
    fn join_into(
        &mut self,
        cx: &Context,
        hand: Option<&mut Option<R>>,
    ) -> Result<R::Output, JoinError> {
        // SAFETY: after a join that succeeds, `take` makes this the last use.
        let output = unsafe {
            self.owned.as_mut().ok_or(JoinError::AlreadyJoined)?.wait_and_join(cx)?;
            Payload::vacate(self.payload, self.owned.take().unwrap_unchecked(), hand)
        };
        output.ok_or(JoinError::Panicked)
    }

    /// The result of a thread that its layout has joined, the first time that it is asked for.
    pub fn take_output(&mut self) -> Option<R::Output> {
        self.output.take()
    }

    /// Lets the thread run on by itself. It drops its runnable and result as it ends, and the slot
    /// can then be used again. A scope still stops and joins it.
    pub fn detach(mut self) {
        // SAFETY: the thread runs on this payload, and `take` makes this the last use.
        self.owned.take().inspect(|owned| unsafe { owned.abandon(self.payload) });
    }

    /// Joins for a layout: drops the runnable, which closes its channels, and keeps the result.
    pub(crate) fn retire(&mut self, cx: &Context) -> Result<(), JoinError> {
        self.output = Some(self.join_into(cx, None)?);
        Ok(())
    }

    /// Stops the thread. Unless waiting for it could hang, joins it and moves the runnable to `hand`
    /// or drops it.
    pub(crate) fn recall(&mut self, hand: Option<&mut Option<R>>) {
        let Some(owned) = self.owned.take() else { return };
        // SAFETY: the thread runs on this payload, and `take` makes this the last use.
        unsafe {
            if owned.recall(self.payload) {
                Payload::vacate(self.payload, owned, hand);
            }
        }
    }
}

impl<R: Runnable> Drop for JoinHandle<'_, R> {
    fn drop(&mut self) {
        self.recall(None);
    }
}

impl<R: Runnable> fmt::Debug for JoinHandle<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle").field("id", &self.id()).field("state", &self.state()).finish()
    }
}
