//! Threads that run whichever task is ready.

use core::{cell::Cell, fmt, ops::Range, ptr};

use super::shutdown::Cue;
#[cfg(feature = "async")]
use crate::task::coroutine::Watch;
use crate::{
    atomic::Ordering::*,
    cpu::CACHED,
    layout::Group,
    park::Parker,
    task::{
        AttachError, ShutdownError, TaskError,
        arena::{
            ALL_LANES, Backlog, Crew, Cursors, MAX_WORKERS, POOL_LANES, Quota, SchedulerView, Slot,
            Target, Term, WORKER_LANES,
        },
        run::{BRIEF, Bystander, Hunger, Shift, Stopwatch, frames},
    },
    thread::{self, Runnable},
    wait::{Context, Expect, Link, Operation, WaitError},
};

/// The runnable of a worker, or of a [`Pool`](crate::task::Pool)'s thread.
///
/// Stopped, it ends after the task that it is in, and leaves the others queued. It also ends once
/// the scheduler has been [shut down](SchedulerView::shut_down) or [drained](crate::task::KeepOpen).
pub struct Worker {
    scheduler: &'static SchedulerView,
    pool: Option<&'static Quota>,
    /// From `init` to `exit`.
    duty: Option<Duty>,
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker").finish_non_exhaustive()
    }
}

#[derive(Clone, Copy)]
struct Duty {
    /// In the crew. A thread that only helps to shut down has none.
    place: Option<usize>,
    /// The scheduler's and the crew's. It ends with either.
    terms: [Term; 2],
}

impl Worker {
    pub(crate) fn new(scheduler: &'static SchedulerView, pool: Option<&'static Quota>) -> Self {
        Self { scheduler, pool, duty: None }
    }

    pub(crate) fn group<const N: usize>(
        scheduler: &'static SchedulerView,
        pool: Option<&'static Quota>,
        count: Option<usize>,
    ) -> Group<Self, N> {
        let usable = || match thread::capabilities() {
            port if !port.threads => 0,
            port => (thread::parallelism() - usize::from(!port.shared_cores)).min(MAX_WORKERS),
        };
        (0..count.unwrap_or_else(usable).min(N)).map(|_| Self::new(scheduler, pool)).collect()
    }

    #[inline]
    fn crew(&self) -> &'static Crew {
        self.pool.map_or(&self.scheduler.crew, |pool| &pool.crew)
    }

    #[inline]
    fn terms(&self) -> [Term; 2] {
        [self.scheduler.crew.term(), self.crew().term()]
    }

    #[inline]
    fn lanes(&self) -> Range<u8> {
        match self.pool {
            Some(_) => POOL_LANES,
            None if self.scheduler.crew.is_closing() => ALL_LANES,
            None => WORKER_LANES,
        }
    }

    #[inline]
    fn suits(&self, slot: &Slot) -> bool {
        match (slot.target(), self.pool) {
            (Target::Pool(its), Some(ours)) => ptr::eq(its, ours),
            (Target::Pool(its), None) => its.crew.is_empty() || self.crew().is_abandoning(),
            (_, ours) => ours.is_none(),
        }
    }

    /// Runs tasks until the term ends.
    fn serve(&self, cx: &Context, duty: Duty) -> Result<(), WaitError> {
        let scheduler = self.scheduler;
        let is_next = |slot: &'static Slot| {
            let (lane, lanes) = (slot.lane.load(Relaxed), self.lanes());
            let overtakes = (lanes.start..lane).any(|urgent| scheduler.may_have(urgent));
            lanes.contains(&lane) && !overtakes && self.suits(slot)
        };
        let mut search = Search {
            worker: self,
            duty,
            cursors: Cursors::default(),
            bystander: (CACHED && duty.place.is_some() && self.pool.is_none())
                .then(|| Bystander::new(scheduler)),
            was_woken: Cell::new(false),
            asleep_since: Cell::new(Stopwatch::start()),
            cue: if duty.place.is_some() { Cue::new(cx) } else { Cue::deaf() },
            #[cfg(feature = "async")]
            watch: (duty.place.is_some() && self.pool.is_none()).then(|| Watch::new(scheduler, cx)),
        };
        let mut shift = Shift::new(
            scheduler,
            cx,
            duty.place.map(|place| (self.crew(), place)),
            self.pool.map_or(scheduler.capacity(), Quota::capacity),
        );
        loop {
            let expect = search.expects(shift.is_trickle());
            let Some(found) = shift.next(&mut search, expect, |it| it.was_woken.take())? else {
                break;
            };
            #[cfg(feature = "async")]
            search.watch.iter().for_each(Watch::leave_post);
            match found {
                Found::Task(slot) => {
                    // SAFETY: the search claimed it.
                    shift.record(unsafe { scheduler.execute_chain(cx, slot, is_next) });
                }
                Found::Nap => shift.nap(),
                Found::Nothing => {}
            }
            if cx.has_expired() {
                drop(shift);
                return if self.terms() == duty.terms { Err(WaitError::TimedOut) } else { Ok(()) };
            }
        }
        Ok(())
    }

    pub(crate) fn shut_down(&self, cx: &Context, backlog: Backlog) -> Result<(), ShutdownError> {
        self.end_term(cx, backlog).map_err(|cause| {
            let has_waited = matches!(cause, TaskError::Wait(_));
            let thread = has_waited.then(|| self.scheduler.straggler(self.pool)).flatten();
            ShutdownError { thread, cause }
        })
    }

    fn end_term(&self, cx: &Context, backlog: Backlog) -> Result<(), TaskError> {
        let scheduler = self.scheduler;
        cx.checkpoint()?;
        let is_ours = |slot: &Slot| self.pool.is_none() || self.suits(slot);
        let holds_up = frames(cx).any(|frame| frame.scheduler.is(scheduler) && is_ours(frame.slot));
        if holds_up || self.pool.is_none() && scheduler.is_blocked(cx, backlog) {
            return Err(TaskError::Deadlock);
        }
        let outer = scheduler.crew.term();
        let term = self.crew().close(backlog);
        #[cfg(feature = "async")]
        scheduler.wake_coroutines();
        scheduler.stir();
        self.pool.map_or_else(|| scheduler.settle(), Quota::settle);
        match self.pool {
            None if backlog == Backlog::Abandon => scheduler.clear_the_way(cx),
            Some(pool) if scheduler.crew.is_empty() => scheduler.feed(cx, pool)?,
            _ => {}
        }
        let terms = [if self.pool.is_some() { outer } else { term }, term];
        Ok(self.serve(cx, Duty { place: None, terms })?)
    }
}

impl Runnable for Worker {
    type Output = ();
    type Error = AttachError;

    fn init(&mut self, cx: &Context) -> Result<(), AttachError> {
        if self.duty.is_none() {
            let place = self.crew().join().ok_or(AttachError::TooManyWorkers)?;
            self.duty = Some(Duty { place: Some(place), terms: self.terms() });
            self.scheduler.begin_serving(cx);
            if let Some(pool) = self.pool {
                cx.local.tasks.pool.set(ptr::from_ref(pool).cast());
                self.scheduler.servers.in_pools.fetch_add(1, Relaxed);
            }
        }
        Ok(())
    }

    fn run(&mut self, cx: &Context) {
        if let Some(duty @ Duty { place: Some(place), .. }) = self.duty {
            // Stop is the only error, and the ordinary way to end.
            _ = self.crew().roster.with(place, cx.name(), || self.serve(cx, duty));
        }
    }

    fn exit(&mut self, cx: &Context) {
        if let Some(Duty { place: Some(place), terms: _terms }) = self.duty.take() {
            self.crew().leave(place);
            if self.pool.is_some() {
                cx.local.tasks.pool.set(ptr::null());
                self.scheduler.servers.in_pools.fetch_sub(1, Relaxed);
            }
            #[cfg(feature = "async")]
            if self.pool.is_none() && self.crew().is_empty() && self.terms() == _terms {
                self.scheduler.drop_coroutines(cx, None);
            }
            self.scheduler.end_serving(cx);
        }
    }
}

enum Found {
    Task(&'static Slot),
    /// Nothing, and the search is in a spawner's way.
    Nap,
    /// It was woken as soon as it slept, for a task that another took. To go straight back to sleep
    /// would cost the spawner a wake-up for each task.
    Nothing,
}

/// Claims a task, or gives `None` once the term has ended.
struct Search<'a> {
    worker: &'a Worker,
    duty: Duty,
    cursors: Cursors,
    cue: Cue<'a>,
    bystander: Option<Bystander>,
    was_woken: Cell<bool>,
    asleep_since: Cell<Stopwatch>,
    #[cfg(feature = "async")]
    watch: Option<Watch<'a>>,
}

impl Search<'_> {
    /// A spin is in vain in a trickle of tasks, and when the next work is a timer's.
    fn expects(&self, is_trickle: bool) -> Expect {
        #[cfg(feature = "async")]
        let is_trickle = is_trickle || self.watch.as_ref().is_some_and(|watch| watch.keeps_a_beat);
        if is_trickle { Expect::Later } else { Expect::Soon }
    }

    /// Follows an attempt that failed.
    #[inline]
    fn reason_to_leave(&mut self) -> Option<Found> {
        if !CACHED {
            return None;
        } else if self.bystander.as_mut().is_some_and(|it| it.is_in_the_way(self.worker.scheduler))
        {
            return Some(Found::Nap);
        }
        (self.was_woken.get() && self.asleep_since.get().nanos() < BRIEF).then_some(Found::Nothing)
    }
}

impl Operation for Search<'_> {
    type Output = Option<Found>;
    type Link = Link;
    crate::probe::waits_on!(Work);

    #[inline]
    fn attempt(&mut self, _: Option<&Self::Link>) -> Option<Self::Output> {
        let worker @ &Worker { scheduler, pool, .. } = self.worker;
        if worker.terms() != self.duty.terms {
            return Some(None);
        }
        self.cue.heed(scheduler);
        let crew = worker.crew();
        if self.duty.place.is_none() && !crew.is_empty() && !crew.is_abandoning() {
            // A thread that shuts down leaves the draining to the workers, if there are any.
            return None;
        }
        #[cfg(feature = "async")]
        if let Some(slot) = self.watch.as_mut().and_then(Watch::ring) {
            return Some(Some(Found::Task(slot)));
        }
        let slot = scheduler.claim_any(worker.lanes(), &self.cursors, |slot| worker.suits(slot));
        if slot.is_none() && pool.is_none() {
            scheduler.report(Hunger::Idle);
        }
        #[cfg(feature = "async")]
        self.watch.iter_mut().for_each(|watch| watch.keeps_a_beat &= slot.is_none());
        slot.map(Found::Task).or_else(|| self.reason_to_leave()).map(Some)
    }

    unsafe fn register(&self, link: &Link, parker: Parker) {
        let Worker { scheduler, pool, .. } = self.worker;
        self.was_woken.set(false);
        self.asleep_since.set(Stopwatch::start());
        if pool.is_none() {
            scheduler.report(Hunger::Asleep);
        }
        // SAFETY: the caller's promise, and the place is ours.
        unsafe {
            scheduler.idlers.register(link, parker);
            self.duty.place.inspect(|&place| self.worker.crew().register(place, parker));
        }
    }

    unsafe fn withdraw(&self, link: &Link) -> u32 {
        #[cfg(feature = "async")]
        self.watch.iter().for_each(Watch::wake_up);
        let claimed = self.duty.place.map_or(0, |place| self.worker.crew().withdraw(place));
        self.was_woken.set(claimed != 0);
        // SAFETY: the caller's promise.
        claimed + unsafe { self.worker.scheduler.idlers.withdraw(link) }
    }

    unsafe fn leave(&self, _: &Link) {
        let (worker, crew) = (self.worker, self.worker.crew());
        // Pairs with the fence of a worker that goes to sleep after our waker passed it over.
        // UNMODELLED SeqCst, fence: in a model, our waker's claim has shown us that worker already.
        crate::atomic::fence(SeqCst);
        if crew.has_sleepers() && worker.scheduler.has_ready(worker.lanes()) {
            crew.wake_one();
        }
        #[cfg(feature = "async")]
        self.watch.iter().for_each(Watch::leave_post);
    }

    #[cfg(feature = "async")]
    fn due(&self) -> Option<threadbare_platform::Instant> {
        self.watch.as_ref()?.fall_asleep()
    }
}

impl SchedulerView {
    /// The runnable of one worker.
    pub fn worker(&'static self) -> Worker {
        Worker::new(self, None)
    }

    /// Workers for a layout's entry `[Worker; N]`: `count` of them, or given `None` one for each
    /// usable core, and at most `N`.
    pub fn workers<const N: usize>(
        &'static self,
        count: impl Into<Option<usize>>,
    ) -> Group<Worker, N> {
        Worker::group(self, None, count.into())
    }

    /// How many workers are running.
    #[doc(alias = "GetNumWorkerThreads")]
    #[inline]
    pub fn worker_count(&self) -> usize {
        self.crew.len()
    }
}
