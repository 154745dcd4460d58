//! The argument of every blocking call.

use core::{fmt, time::Duration};

use threadbare_platform::{
    Instant,
    bound::{self, Native},
};

use super::{Local, WaitError, deadline::Deadline, parking::Stage, tasks::RunningTask};
use crate::lifecycle::{Record, Word};

/// A thread's right to block: its wake-up, its stop flag and an optional deadline.
///
/// Every blocking call takes one, and ends early if the thread is asked to stop or the deadline
/// passes. A runnable is given its context; other threads [`attach`](crate::attach) to get one. An
/// interrupt handler has none.
///
/// ```
/// # threadbare::port!(threadbare_std::Std);
/// use core::time::Duration;
/// use threadbare::{WaitError, sync::Event};
///
/// let never = Event::auto_reset();
/// threadbare::attach("main", |cx| {
///     assert_eq!(never.wait(&cx.timeout(Duration::from_millis(1))), Err(WaitError::TimedOut));
///     cx.stop_token().stop();
///     assert_eq!(never.wait(cx), Err(WaitError::Stopped));
///     assert_eq!(cx.shielded().sleep(Duration::from_millis(1)), Ok(()));
/// });
/// ```
///
/// It belongs to its thread:
///
/// ```compile_fail,E0277
/// fn share(cx: &threadbare::Context) {
///     std::thread::scope(|scope| drop(scope.spawn(|| cx.checkpoint())));
/// }
/// ```
///
/// ```compile_fail,E0277
/// fn give_away(cx: threadbare::Context) {
///     std::thread::scope(|scope| drop(scope.spawn(move || cx.checkpoint())));
/// }
/// ```
#[derive(Clone)]
#[repr(C)] // Keeps `record` and `watched_flags` together, for one instruction to load.
pub struct Context<'t> {
    /// The same as `local.record`, one load nearer.
    pub(crate) record: &'t Record,
    /// The flags that take a call off its fast path. `STOP` is among them unless shielded.
    pub(super) watched_flags: usize,
    pub(crate) local: &'t Local<'t>,
    pub(super) deadline: Option<Deadline>,
}

impl<'t> Context<'t> {
    #[inline]
    pub(crate) fn new(local: &'t Local<'t>) -> Self {
        let watched_flags = Word::STOP | Word::SUSPEND | Word::NOTIFIED;
        Self { local, record: local.record, watched_flags, deadline: None }
    }

    /// A context whose waits end `duration` from now, at the latest. The time is for all of them
    /// together, not for each.
    #[must_use]
    #[inline]
    pub fn timeout(&self, duration: Duration) -> Self {
        self.until(Instant::after(duration))
    }

    /// A context whose waits end at `deadline`, at the latest.
    #[must_use]
    #[inline]
    pub fn until(&self, deadline: Instant) -> Self {
        Self { deadline: earliest(self.deadline(), Some(deadline)).map(Deadline::new), ..*self }
    }

    /// A context whose waits ignore stop, to flush or to hand something back. It keeps the deadline.
    #[must_use]
    #[inline]
    pub fn shielded(&self) -> Self {
        Self { watched_flags: self.watched_flags & !(Word::STOP | Word::IN_TASK), ..*self }
    }

    /// A context whose waits nothing ends early, for those that guard borrowed data.
    #[inline]
    pub(crate) fn uninterruptible(&self) -> Self {
        self.shielded().unhurried()
    }

    /// The same context without its deadline.
    #[inline]
    pub(crate) fn unhurried(&self) -> Self {
        Self { deadline: None, ..*self }
    }

    /// When this context's waits time out.
    #[inline]
    pub fn deadline(&self) -> Option<Instant> {
        self.deadline.map(|deadline| deadline.instant)
    }

    /// Whether this context's waits end in [`WaitError::Stopped`]. Never, if it is shielded.
    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.record.word().has(self.watched_flags & Word::STOP) || self.is_task_stopped()
    }

    #[inline(always)]
    pub(super) fn is_task_stopped(&self) -> bool {
        self.task().is_some_and(RunningTask::is_stopped)
    }

    /// A place in a long computation where the thread can be suspended or stopped.
    ///
    /// Outside a task it costs one load when neither is requested. It does not look at the deadline.
    ///
    /// # Errors
    ///
    /// [`WaitError::Stopped`] if the thread has been asked to stop.
    #[inline]
    pub fn checkpoint(&self) -> Result<(), WaitError> {
        if self.may_need_attention() { self.attend_at(Stage::Awake) } else { Ok(()) }
    }

    /// Whether there is a stop, a suspension or a notification to obey.
    #[inline(always)]
    pub(crate) fn needs_attention(&self) -> bool {
        self.may_need_attention()
            && self.task().is_none_or(|task| {
                self.record.has_flag_relaxed(self.watched_flags & !Word::IN_TASK)
                    || task.is_stopped()
            })
    }

    /// The test for a fast path. Within a task it is always true.
    #[inline(always)]
    pub(crate) fn may_need_attention(&self) -> bool {
        #[cfg(feature = "stats")]
        self.record.stats.heartbeat();
        self.record.has_flag_relaxed(self.watched_flags)
    }

    /// Does nothing while a wait is registered: whatever needs attention then also ends its sleep.
    #[cold]
    #[inline(never)]
    pub(super) fn attend_at(&self, stage: Stage) -> Result<(), WaitError> {
        let stopped = stage != Stage::Registered
            && (self.local.obey() && self.watched_flags & Word::STOP != 0
                || self.is_task_stopped());
        if stopped { Err(WaitError::Stopped) } else { Ok(()) }
    }

    #[inline]
    pub(crate) fn has_expired(&self) -> bool {
        self.deadline.as_ref().is_some_and(Deadline::has_come)
    }

    /// Joins the kernel's thread, unless the deadline comes first.
    ///
    /// # Safety
    ///
    /// As for `Port::join_until`.
    #[inline]
    pub(crate) unsafe fn join(&self, thread: &Native) -> bool {
        // SAFETY: the caller's promise.
        unsafe {
            match self.deadline {
                Some(deadline) => deadline.join(thread),
                None => {
                    bound::join(thread);
                    true
                }
            }
        }
    }

    /// Sleeps until a token, the deadline or `due`, or for no reason. Returns the tokens received.
    ///
    /// # Safety
    ///
    /// Blocking is legal here, and the caller counts the result.
    #[inline(always)]
    pub(super) unsafe fn park(&self, due: Option<Instant>) -> u32 {
        // SAFETY: the caller's promise.
        unsafe {
            match (due, &self.deadline) {
                (Some(_), _) => self.local.take_tokens(earliest(due, self.deadline())),
                (None, Some(deadline)) => deadline.park(self.local),
                (None, None) => self.local.take_tokens(None),
            }
        }
    }
}

/// The earlier of two deadlines, where `None` is never.
#[inline]
pub(super) fn earliest(a: Option<Instant>, b: Option<Instant>) -> Option<Instant> {
    match (a, b) {
        (Some(a), Some(b)) => {
            // Otherwise the compiler compares first, and the path depends on the unused bytes of a `None`.
            core::hint::black_box(());
            Some(a.min(b))
        }
        _ => a.or(b),
    }
}

impl fmt::Debug for Context<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("thread", &self.record.id())
            .field("stopped", &self.is_stopped())
            .field("deadline", &self.deadline())
            .finish()
    }
}
