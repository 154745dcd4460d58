//! Threads that run whichever task is ready.

use core::{ops::Range, ptr};

#[cfg(feature = "async")]
use super::coroutine::Watch;
use super::{
    AttachError, Backlog, Pool, SchedulerView, TaskError,
    crew::{Crew, Term},
    fork::Hunger,
    ready::{ALL_LANES, Cursors, POOL_LANES, WORKER_LANES},
    run::frames,
    shutdown::Cue,
    slot::{Slot, Target},
};
use crate::{
    atomic::Ordering::*,
    layout::Group,
    park::Parker,
    thread::{self, Runnable},
    wait::{Context, Link, Operation, WaitError},
};

/// How often a thread yields and looks for work again before it sleeps. That takes about as long as
/// waking it would, which is longer than the gaps within a frame's work.
pub(super) const YIELDS: u32 = 24;

/// The runnable of a worker, or of a [`Pool`]'s thread.
///
/// Stopped, it ends after the task that it is in, and leaves the others queued. It also ends once
/// the scheduler has been [shut down](SchedulerView::shut_down) or [drained](super::KeepOpen).
#[derive(Debug)]
pub struct Worker {
    scheduler: &'static SchedulerView,
    pool: Option<&'static Pool>,
    /// From `init` to `exit`.
    duty: Option<Duty>,
}

#[derive(Clone, Copy, Debug)]
struct Duty {
    /// In the crew. A thread that only helps to shut down has none.
    place: Option<usize>,
    /// The scheduler's and the crew's. It ends with either.
    terms: [Term; 2],
}

impl Worker {
    pub(super) fn new(scheduler: &'static SchedulerView, pool: Option<&'static Pool>) -> Self {
        Self { scheduler, pool, duty: None }
    }

    pub(super) fn group<const N: usize>(
        scheduler: &'static SchedulerView,
        pool: Option<&'static Pool>,
        count: Option<usize>,
    ) -> Group<Self, N> {
        let usable = || match thread::capabilities() {
            port if !port.threads => 0,
            port => {
                (thread::parallelism() - usize::from(!port.shared_cores)).min(super::MAX_WORKERS)
            }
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
            cue: if duty.place.is_some() { Cue::new(cx) } else { Cue::deaf() },
            #[cfg(feature = "async")]
            watch: (duty.place.is_some() && self.pool.is_none()).then(|| Watch::new(scheduler, cx)),
        };
        while let Some(slot) = cx.wait(&mut search)? {
            #[cfg(feature = "async")]
            search.watch.iter().for_each(Watch::leave_post);
            // SAFETY: the search claimed it.
            unsafe { scheduler.execute_chain(cx, slot, &is_next) };
            if cx.has_expired() && self.terms() == duty.terms {
                return Err(WaitError::TimedOut);
            }
        }
        Ok(())
    }

    pub(super) fn shut_down(&self, cx: &Context, backlog: Backlog) -> Result<(), TaskError> {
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
        self.pool.map_or_else(|| scheduler.settle(), Pool::settle);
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
            self.pool.inspect(|&pool| cx.local.tasks.pool.set(ptr::from_ref(pool).cast()));
        }
        Ok(())
    }

    fn run(&mut self, cx: &Context) {
        // Stop is the only error, and the ordinary way to end.
        _ = self.duty.map(|duty| self.serve(cx, duty));
    }

    fn exit(&mut self, cx: &Context) {
        if let Some(Duty { place: Some(place), terms: _terms }) = self.duty.take() {
            self.crew().leave(place);
            self.pool.inspect(|_| cx.local.tasks.pool.set(ptr::null()));
            #[cfg(feature = "async")]
            if self.pool.is_none() && self.crew().is_empty() && self.terms() == _terms {
                self.scheduler.drop_coroutines(cx, None);
            }
            self.scheduler.end_serving(cx);
        }
    }
}

/// Claims a task, or gives `None` once the term has ended.
struct Search<'a> {
    worker: &'a Worker,
    duty: Duty,
    cursors: Cursors,
    cue: Cue<'a>,
    #[cfg(feature = "async")]
    watch: Option<Watch<'a>>,
}

impl Operation for Search<'_> {
    type Output = Option<&'static Slot>;
    type Link = Link;
    const YIELDS: u32 = YIELDS;
    crate::probe::waits_on!(Work);

    fn attempt(&mut self) -> Option<Self::Output> {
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
            return Some(Some(slot));
        }
        let slot = scheduler.claim_any(worker.lanes(), &self.cursors, &|slot| worker.suits(slot));
        if slot.is_none() && pool.is_none() {
            scheduler.report(Hunger::Idle);
        }
        #[cfg(feature = "async")]
        self.watch.iter_mut().for_each(|watch| watch.keeps_a_beat &= slot.is_none());
        slot.map(Some)
    }

    unsafe fn register(&self, link: &Link, parker: Parker) {
        let Worker { scheduler, pool, .. } = self.worker;
        if pool.is_none() {
            scheduler.report(Hunger::Asleep);
        }
        // SAFETY: the caller's promise, and the place is ours.
        unsafe {
            scheduler.idlers.register(link, parker);
            self.duty.place.inspect(|&place| self.worker.crew().register(place, parker));
        }
    }

    unsafe fn unregister(&self, link: &Link) -> u32 {
        #[cfg(feature = "async")]
        self.watch.iter().for_each(Watch::wake_up);
        let claimed = self.duty.place.map_or(0, |place| self.worker.crew().unregister(place));
        // SAFETY: the caller's promise.
        claimed + unsafe { self.worker.scheduler.idlers.unregister(link) }
    }

    fn pass_on(&self) {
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
    fn due(&self) -> Option<crate::Instant> {
        self.watch.as_ref()?.fall_asleep()
    }

    #[cfg(feature = "async")]
    fn is_imminent(&self) -> bool {
        self.watch.as_ref().is_none_or(|watch| !watch.keeps_a_beat)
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

    /// Runs ready tasks on the calling thread until there are none, and returns how many. They are
    /// the workers' tasks, and the jobs of pools that have no threads.
    ///
    /// # Errors
    ///
    /// If stop or the deadline comes between two tasks, or tasks are nested too deep.
    pub fn process_until_idle(&'static self, cx: &Context) -> Result<usize, TaskError> {
        let cursors = Cursors::default();
        #[cfg(feature = "async")]
        self.timers(true, None).ring();
        process(cx, || self.run_one(cx, &cursors))
    }

    pub(super) fn claim_unattended(&'static self, cursors: &Cursors) -> Option<&'static Slot> {
        let suits =
            |slot: &Slot| !matches!(slot.target(), Target::Pool(pool) if !pool.crew.is_empty());
        self.claim_any(ALL_LANES, cursors, &suits)
    }

    fn run_one(&'static self, cx: &Context, cursors: &Cursors) -> bool {
        // SAFETY: it is claimed from the ready sets.
        let run = |slot| unsafe { self.execute(cx, slot, ptr::null_mut(), &mut |_| false) };
        self.claim_unattended(cursors).map(run).is_some()
    }
}

/// Calls `step` until it finds nothing to run, and returns how often it did.
pub(super) fn process(cx: &Context, mut step: impl FnMut() -> bool) -> Result<usize, TaskError> {
    if frames(cx).count() >= super::MAX_NESTING {
        return Err(TaskError::TooDeep);
    }
    let mut count = 0;
    loop {
        cx.checkpoint()?;
        if !step() {
            return Ok(count);
        } else if cx.has_expired() {
            return Err(WaitError::TimedOut.into());
        }
        count += 1;
    }
}
