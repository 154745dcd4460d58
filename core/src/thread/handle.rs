//! The owner's view of a spawned thread.

use core::{fmt, marker::PhantomData, ptr::NonNull};

use threadbare_platform::{Affinity, Priority};

use super::{
    Info, JoinError, PortError, RawHandle, Runnable, State, StopToken, ThreadId,
    payload::{ErasedPayload, Payload, free_slot},
};
use crate::{
    lifecycle::{Record, SettingsRef, Word},
    wait::Context,
};

/// Owns a thread. `'a` is `'static`, or the [`scope`](super::scope) that the thread borrows from.
///
/// Dropping it stops and joins the thread. Where that could hang, it stops and detaches instead:
/// after a join that timed out, on the thread itself, and where blocking is illegal.
#[doc(alias = "FRunnableThread", alias = "FThread")]
#[must_use = "dropping the handle stops the thread: keep it, or call `detach`"]
#[repr(C)] // A layout casts a pointer to a handle into a pointer to `raw`.
pub struct JoinHandle<'a, R: Runnable> {
    pub(crate) raw: RawHandle<'a>,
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
#[non_exhaustive]
pub struct Joined<R: Runnable> {
    /// What `run` returned.
    pub output: R::Output,
    /// The runnable, as `exit` left it.
    pub runnable: R,
    _niche: Niche,
}

impl<R: Runnable<Output: fmt::Debug> + fmt::Debug> fmt::Debug for Joined<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { output, runnable, .. } = self;
        f.debug_struct("Joined").field("output", output).field("runnable", runnable).finish()
    }
}

/// Offers its unused values to the compiler, for the tag of a `Result` or an `Option` around a
/// [`Joined`]. If the tag lay inside the runnable, firmware would move the runnable in pieces.
#[repr(u32)]
enum Niche {
    Only,
}

impl<'a, R: Runnable> JoinHandle<'a, R> {
    /// # Safety
    ///
    /// The caller has launched an `R` in the record's slot, and makes only one handle for it.
    #[inline(always)]
    pub(crate) unsafe fn new(record: &'a Record) -> Self {
        // SAFETY: the caller's promise.
        Self { raw: unsafe { RawHandle::new(record) }, output: None, drops: PhantomData }
    }

    /// The thread's id.
    pub fn id(&self) -> ThreadId {
        self.stop_token().id()
    }

    /// Where the thread is in its life.
    pub fn state(&self) -> State {
        self.stop_token().state()
    }

    /// The thread's name, and what it asked for and got. `None` once it has been joined.
    pub fn info(&self) -> Option<Info> {
        self.raw.settings().map(SettingsRef::info)
    }

    /// Asks the thread to stop. See [`StopToken::stop`].
    pub fn stop(&self) {
        self.stop_token().stop();
    }

    /// A token with which others can stop the thread.
    pub fn stop_token(&self) -> StopToken<'a> {
        self.raw.token()
    }

    /// Asks the thread to pause at its present or next wait or checkpoint, until it is resumed or
    /// stopped. Deadlines do not end a pause, and requests do not nest.
    pub fn suspend(&self) {
        self.raw.record().inspect(|record| record.request_suspension(true));
    }

    /// Lifts a suspension.
    pub fn resume(&self) {
        self.raw.record().inspect(|record| record.request_suspension(false));
    }

    /// Whether the thread has paused, and has not been told to go on.
    pub fn is_suspended(&self) -> bool {
        self.raw.record().map(Record::word).is_some_and(|word| {
            word.has(Word::SUSPENDED) && word.has(Word::SUSPEND) && !word.has(Word::NOTIFIED)
        })
    }

    /// Changes the thread's priority. [`info`](Self::info) says what was granted.
    ///
    /// # Errors
    ///
    /// If a real-time priority cannot be had, the thread has ended, or the caller is a handler.
    pub fn set_priority(&self, priority: Priority) -> Result<(), PortError> {
        self.raw.settings().ok_or(PortError::Ended)?.set_priority(priority)
    }

    /// Changes the cores that the thread runs on. [`info`](Self::info) says what was granted.
    ///
    /// # Errors
    ///
    /// If demanded cores cannot be had, the thread has ended, or the caller is a handler.
    pub fn set_affinity(&self, affinity: Affinity) -> Result<(), PortError> {
        self.raw.settings().ok_or(PortError::Ended)?.set_affinity(affinity)
    }

    /// Waits for the thread to end, frees its slot, and returns its result and its runnable.
    ///
    /// It does not stop the thread. For a time limit, pass [`cx.timeout(..)`](Context::timeout).
    ///
    /// The deadline also covers the moment after `exit` in which the kernel lets go of the thread, and
    /// `thread_local!` destructors run. On Unix, a timed join looks for the end of that moment at growing
    /// intervals, of 50 ms at most.
    ///
    /// # Errors
    ///
    /// See [`JoinError`]. After a timeout, the handle is as it was.
    #[doc(alias = "WaitForCompletion")]
    pub fn join(&mut self, cx: &Context) -> Result<Joined<R>, JoinError> {
        let record = self.raw.join(cx)?;
        // SAFETY: after the join nobody else reaches the payload. A thread that has a handle has
        // entered `run`, so it has written its output.
        let Payload { runnable, output } = unsafe {
            let payload = ErasedPayload::of(record).address.cast::<Payload<R>>().read();
            free_slot(record);
            payload
        };
        Ok(Joined { output: output_or_panicked(output)?, runnable, _niche: Niche::Only })
    }

    /// The result of a thread that its layout has joined, the first time that it is asked for.
    pub fn take_output(&mut self) -> Option<R::Output> {
        self.output.take()
    }

    /// Lets the thread run on by itself. It drops its runnable and result as it ends, and the slot
    /// can then be used again. A scope still stops and joins it.
    pub fn detach(mut self) {
        self.raw.detach();
    }

    /// Moves the result from the slot to the handle, and returns whether there is one.
    ///
    /// # Safety
    ///
    /// `this` is a handle of this type, which has just joined the thread of `record`.
    pub(crate) unsafe fn keep_output(this: NonNull<RawHandle<'a>>, record: &Record) -> bool {
        // SAFETY: the caller's promise. The handle has no result yet.
        unsafe {
            let output = &raw mut (*this.cast::<Self>().as_ptr()).output;
            output.write(Payload::<R>::output(ErasedPayload::of(record).address).read());
            output_or_panicked((*output).as_ref()).is_ok()
        }
    }

    /// Does to the thread what dropping the handle does.
    #[inline(always)]
    pub(crate) fn end(&mut self) {
        // SAFETY: `None` asks for the runnable to be dropped, so it needs no room.
        unsafe { self.raw.stop_and_join(None) }
    }
}

/// The output of a thread that has been joined.
#[inline(always)]
fn output_or_panicked<T>(output: Option<T>) -> Result<T, JoinError> {
    match output {
        Some(output) => Ok(output),
        // SAFETY: only a caught panic leaves no output, and here a panic aborts.
        None if cfg!(panic = "abort") => unsafe { core::hint::unreachable_unchecked() },
        None => Err(JoinError::Panicked),
    }
}

impl<R: Runnable> Drop for JoinHandle<'_, R> {
    #[inline(always)]
    fn drop(&mut self) {
        self.end();
    }
}

impl<R: Runnable> fmt::Debug for JoinHandle<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle").field("id", &self.id()).field("state", &self.state()).finish()
    }
}
