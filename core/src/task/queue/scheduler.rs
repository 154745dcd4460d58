//! The scheduler's storage, and references to its slots.

use core::{fmt, ops::Deref, ptr};

use super::{
    ready::ReadyQueues,
    sleepers::{Interest, Sleepers, Until},
    workers::WorkerSet,
};
use crate::{
    atomic::{AtomicUsize, Ordering::*, const_fn, fence},
    cpu::Padded,
    park::{fence_after_rmw, looking, signalling},
    port::Locked,
    sync::Mutex,
    task::{
        Usage,
        arena::{Arena, Kind, Phase, Slot, SlotPtr},
    },
};

/// A scheduler with room for `TASKS` tasks at a time. Make it a `static`: it starts as all zeros.
///
/// Its methods are those of [`SchedulerView`], which it dereferences to.
#[doc(alias = "FTaskGraphInterface", alias = "TaskGraph")]
pub type Scheduler<const TASKS: usize> = SchedulerView<[Slot; TASKS]>;

/// The waits that others can see: see `task::wait`.
pub(crate) struct Waits {
    /// The newest `Wait`, or null.
    pub(crate) first: *const (),
    /// The number of the latest search.
    pub(crate) searches: usize,
}

// SAFETY: each wait stays in place until it has taken itself out, under the same mutex.
unsafe impl Send for Waits {}

/// A [`Scheduler`] of any capacity: `&Scheduler<N>` coerces to `&SchedulerView`. Leave `S` out.
pub struct SchedulerView<S: ?Sized = [Slot]> {
    pub(crate) workers: WorkerSet,
    pub(super) ready: ReadyQueues,
    /// Where a thread that is no worker starts to look for a free slot. It goes round, so that tasks run
    /// roughly in order.
    pub(crate) cursor: Padded<AtomicUsize>,
    /// Where workers and pools' threads sleep.
    pub(crate) idle_workers: Padded<Sleepers>,
    /// Where all other waits sleep.
    pub(crate) waiters: Padded<Sleepers>,
    /// How many requests to end, and threads, need to hear of progress. While there are none, it costs a load.
    observers: Padded<AtomicUsize>,
    /// It rises with each spawn, completion and free slot, while there are observers.
    pub(crate) progress: Padded<AtomicUsize>,
    /// It rises with each [`Interest::CHANGE`].
    pub(crate) changes: AtomicUsize,
    /// The slot that last kept an ending from being over.
    pub(super) straggler: AtomicUsize,
    pub(crate) waits: Mutex<Waits>,
    /// The newest stop hook of a task, or null: see `task::run::stop`.
    pub(crate) hooks: Locked<*const ()>,
    /// How many named threads are attached.
    pub(crate) named_threads: AtomicUsize,
    /// How many `KeepOpen` there are.
    pub(crate) keepers: AtomicUsize,
    /// The timers of the workers' coroutines.
    #[cfg(feature = "async")]
    pub(crate) timers: Padded<crate::wait::TimerQueue>,
    /// How many threads are in their turn of a layout's drain.
    #[cfg(feature = "async")]
    pub(crate) drains: AtomicUsize,
    /// In microseconds.
    #[cfg(feature = "async")]
    pub(crate) timer_slack: AtomicUsize,
    pub(crate) arena: Arena<S>,
}

impl<const TASKS: usize> Scheduler<TASKS> {
    const_fn! {
        /// A scheduler with no tasks and no workers.
        pub const fn new() -> Self {
            Self {
                workers: WorkerSet::new(),
                ready: ReadyQueues::new(),
                cursor: Padded(AtomicUsize::new(0)),
                idle_workers: Padded(Sleepers::new()),
                waiters: Padded(Sleepers::new()),
                observers: Padded(AtomicUsize::new(0)),
                progress: Padded(AtomicUsize::new(0)),
                changes: AtomicUsize::new(0),
                straggler: AtomicUsize::new(0),
                waits: Mutex::new(Waits { first: ptr::null(), searches: 0 }),
                hooks: Locked::new(ptr::null()),
                named_threads: AtomicUsize::new(0),
                keepers: AtomicUsize::new(0),
                #[cfg(feature = "async")]
                timers: Padded(crate::wait::TimerQueue::new()),
                #[cfg(feature = "async")]
                drains: AtomicUsize::new(0),
                #[cfg(feature = "async")]
                timer_slack: AtomicUsize::new(0),
                arena: Arena::new(),
            }
        }
    }
}

impl<const TASKS: usize> Default for Scheduler<TASKS> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const TASKS: usize> Deref for Scheduler<TASKS> {
    type Target = SchedulerView;

    #[inline(always)]
    fn deref(&self) -> &SchedulerView {
        self
    }
}

impl<S: ?Sized> fmt::Debug for SchedulerView<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scheduler").field("workers", &self.workers.len()).finish_non_exhaustive()
    }
}

impl SchedulerView {
    /// How many slots it has.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.arena.capacity()
    }

    /// How many slots are taken now, by tasks that are not complete or that a handle refers to.
    pub fn slots_in_use(&self) -> usize {
        self.arena.used()
    }

    /// What holds its slots now. It looks at each in turn, while tasks go on.
    pub fn usage(&'static self) -> Usage {
        let mut usage = Usage::default();
        self.arena.for_each_used(&mut |slot| {
            let state = slot.state.get();
            *match () {
                () if !state.is(Kind::Fork) && slot.is_complete() => &mut usage.complete,
                () if state.is(Kind::Trigger) => &mut usage.triggers,
                () if state.is_in(Phase::Ready) => &mut usage.ready,
                () if state.is_in(Phase::Running) => &mut usage.running,
                () => &mut usage.waiting,
            } += 1;
        });
        usage
    }

    /// The most slots that have been taken at once.
    #[cfg(feature = "stats")]
    pub fn high_water(&self) -> usize {
        self.arena.gauge.most()
    }

    #[inline]
    pub(crate) fn address(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    #[inline]
    pub(crate) fn is(&self, other: &Self) -> bool {
        ptr::addr_eq(self, other)
    }

    /// Takes a reference to a slot, unless it is complete.
    pub(crate) fn hold(&'static self, slot: &'static Slot) -> Option<Held> {
        slot.refs.try_add().then(|| Held { scheduler: self, slot })
    }

    /// Takes a reference to what an edge leads to, unless that is complete.
    pub(crate) fn follow(&'static self, edge: &SlotPtr) -> Option<Held> {
        // An edge is cleared before the slot that it leads to is reused.
        self.hold(edge.get()?).filter(|held| edge.is(held.slot))
    }

    /// Calls `visit` with each slot that is not complete, and holds it meanwhile.
    pub(crate) fn for_each_open(&'static self, visit: &mut dyn FnMut(&Held)) {
        self.arena.for_each_used(&mut |slot| self.hold(slot).iter().for_each(&mut *visit));
    }

    #[inline]
    pub(crate) fn release(&self, slot: &Slot) {
        if slot.refs.remove() {
            self.free(slot);
        }
    }

    #[inline(never)]
    pub(crate) fn free(&self, slot: &Slot) {
        self.arena.free(slot);
        if self.is_observed() {
            self.report_progress();
        }
    }

    /// For a caller that has fenced.
    #[inline(always)]
    pub(crate) fn is_observed(&self) -> bool {
        self.observers.load(looking()) != 0
    }

    /// Has progress reported from now on, until [`stop_observing`](Self::stop_observing).
    pub(crate) fn observe(&self) {
        self.observers.fetch_add(1, Relaxed);
        // Pairs with the fence before `is_observed`: it sees us, or we see its change.
        // UNMODELLED SeqCst, fence: each caller in a model fences again before it relies on being seen.
        fence(SeqCst);
    }

    pub(crate) fn stop_observing(&self) {
        self.observers.fetch_sub(1, Relaxed);
    }

    #[cold]
    pub(crate) fn report_progress(&self) {
        self.progress.fetch_add(1, signalling());
        fence_after_rmw();
        self.wake(Interest::PROGRESS);
    }

    /// An operation that succeeds once a condition gives something.
    #[inline]
    pub(crate) fn until<T, F: FnMut() -> Option<T>>(
        &self,
        interest: Interest,
        condition: F,
    ) -> Until<'_, F> {
        Until {
            sleepers: &self.waiters,
            interest,
            condition,
            due: None,
            subject: crate::probe::Wait::Task,
        }
    }

    /// Has the waits that sleep search again.
    #[cold]
    pub(crate) fn report_change(&self) {
        self.changes.fetch_add(1, signalling());
        fence_after_rmw();
        self.waiters.wake_all(|interest| interest.has(Interest::CHANGE));
    }

    /// Wakes each thread that wants any of some events, after the caller's fence.
    #[inline(never)]
    pub(crate) fn wake(&self, events: u8) {
        self.idle_workers.wake_all(|it| it.has(events));
        self.waiters.wake_all(|it| it.has(events));
    }

    /// Has every thread look again, because who may run what has changed.
    #[cold]
    pub(crate) fn wake_everybody(&self) {
        self.report_progress();
        self.report_change();
        [&self.idle_workers, &self.waiters].into_iter().for_each(|it| it.wake_all(|_| true));
    }
}

/// A reference to a slot, which keeps it from being reused.
pub(crate) struct Held {
    pub(crate) scheduler: &'static SchedulerView,
    pub(crate) slot: &'static Slot,
}

impl Clone for Held {
    #[inline]
    fn clone(&self) -> Self {
        self.slot.refs.add();
        Self { ..*self }
    }
}

impl Drop for Held {
    #[inline]
    fn drop(&mut self) {
        self.scheduler.release(self.slot);
    }
}
