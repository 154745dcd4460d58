//! Work that borrows from its forker's stack. Joins, scopes, loops and graphs are all made of this.

use core::{
    cell::{Cell, OnceCell},
    ops::Deref,
    ptr,
};

use threadbare_platform::Panic;

use super::{
    execute::Runner,
    frame::{Frame, Origin},
};
use crate::{
    atomic::{AtomicBool, AtomicUsize, Ordering::*, UnsafeCell},
    park::{fence_after_rmw, signalling},
    port::{catch, catch_payload},
    task::{
        arena::{Call, Claim, Class, Kind, Phase, Slot, State},
        queue::{Ready, SchedulerView, Target, WorkerSet},
    },
    wait::Context,
};

/// What forked work takes from its forker.
#[derive(Clone, Copy)]
pub(crate) struct Forker<'a> {
    pub(crate) scheduler: &'static SchedulerView,
    pub(crate) origin: Origin<'a>,
    pub(crate) pool: Option<&'static WorkerSet>,
    /// The `level` of its work's slots.
    pub(crate) level: u32,
}

/// What some forked work shares. It stays on the forker's stack until none of that work is left.
pub(crate) struct Fork<'a> {
    pub(crate) forker: Forker<'a>,
    /// How much of the work is queued or running.
    pending: AtomicUsize,
    has_panicked: AtomicBool,
    /// The first panic. Whoever sets `has_panicked` writes it, and the forker reads it at the end.
    panic: UnsafeCell<Option<Panic>>,
}

// SAFETY: other threads read only the parts of the forker's frames that do not change, and atomics.
unsafe impl Sync for Fork<'_> {}

impl<'a> Deref for Fork<'a> {
    type Target = Forker<'a>;

    #[inline(always)]
    fn deref(&self) -> &Forker<'a> {
        &self.forker
    }
}

/// A `Call` for a closure that gives nothing, to nobody.
unsafe fn call<F: FnOnce(&Context)>(slot: &Slot, with: Option<(&Context, *mut ())>) {
    // SAFETY: the contract of a `Call`.
    let work = unsafe { slot.take::<F>() };
    if let Some((cx, _)) = with {
        work(cx);
    }
}

impl Forker<'_> {
    /// The threads that may take its work.
    #[inline]
    pub(crate) fn set(&self) -> &'static WorkerSet {
        self.pool.unwrap_or(&self.scheduler.workers)
    }

    /// Whether the caller is one of those. Another thread may take its work too, in a wait that needs it.
    #[inline]
    pub(crate) fn is_for(&self, cx: &Context) -> bool {
        cx.local.tasks.set.get() == self.set().address()
    }

    /// Queues a slot that has been filled.
    ///
    /// # Safety
    ///
    /// As for [`Fork::offer`]. The slot is the caller's, and the fork counts it as pending already.
    #[inline(never)]
    pub(crate) unsafe fn queue(&self, cx: &Context, fork: &Fork, slot: &'static Slot) {
        self.pool.map_or(Target::Workers, Target::Pool).store(slot);
        slot.owner.store(self.origin.owner(), Relaxed);
        slot.group.store(ptr::from_ref(fork).cast_mut().cast(), Relaxed);
        slot.next.set(self.origin.frame.map(|frame| frame.slot));
        let class = if self.pool.is_some() { Class::PoolFork } else { Class::WorkerFork };
        let state = State::new(Kind::Fork, class)
            .with_priority(self.origin.priority())
            .with_level(self.level)
            .with_phase(Phase::Ready);
        slot.state.reset(state);
        self.scheduler.enqueue(Ready { slot, state }, self.scheduler.worker_index(cx));
    }
}

impl<'a> Fork<'a> {
    #[inline]
    pub(crate) fn new(scheduler: &'static SchedulerView, cx: &'a Context) -> Self {
        let origin = Origin::of(cx);
        let pool =
            origin.frame.filter(|frame| frame.scheduler.is(scheduler)).and_then(|frame| frame.pool);
        let (pending, has_panicked) = (AtomicUsize::new(0), AtomicBool::new(false));
        let forker = Forker { scheduler, origin, pool, level: 0 };
        Self { forker, pending, has_panicked, panic: UnsafeCell::new(None) }
    }

    #[inline]
    pub(crate) fn address(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    /// Acquire: pairs with the end of each piece of work.
    #[inline]
    pub(crate) fn pending(&self) -> usize {
        self.pending.load(Acquire)
    }

    /// Counts work that is about to be queued, and returns how much there was before.
    #[inline]
    pub(crate) fn count(&self, pieces: usize) -> usize {
        self.pending.fetch_add(pieces, Relaxed)
    }

    /// For the forker: takes back a count for which it has queued nothing.
    #[inline]
    pub(crate) fn uncount(&self, pieces: usize) {
        self.pending.fetch_sub(pieces, Relaxed);
    }

    /// Queues some work, or hands it back if there is no free slot.
    ///
    /// # Safety
    ///
    /// The fork, and all that the work borrows, stay until [`pending`](Self::pending) is zero. The caller is the
    /// forker or some of the pending work, or the forker waits for it by other means.
    #[inline]
    pub(crate) unsafe fn offer<F: FnOnce(&Context) + Send>(
        &self,
        cx: &Context,
        work: F,
    ) -> Result<&'static Slot, F> {
        // SAFETY: the caller's promise.
        unsafe { self.offer_with(cx, work, call::<F>) }
    }

    /// # Safety
    ///
    /// As for [`offer`](Self::offer), and the call takes an `F`.
    #[inline]
    pub(crate) unsafe fn offer_with<F: Send>(
        &self,
        cx: &Context,
        work: F,
        call: Call,
    ) -> Result<&'static Slot, F> {
        let Some(slot) = self.scheduler.allocate_nearby(cx) else { return Err(work) };
        self.count(1);
        // SAFETY: the slot is new, and the caller keeps what the work borrows.
        unsafe {
            slot.fill(work, call);
            self.queue(cx, self, slot);
        }
        Ok(slot)
    }

    /// For the forker: withdraws its only piece of work, which needs no drop, unless a thread has taken that.
    #[inline]
    pub(crate) fn take_back(&self, cx: &Context, slot: &'static Slot) -> bool {
        let scheduler = self.scheduler;
        let is_ours = |slot: &Slot| slot.group.load(Relaxed).addr() == self.address();
        let Some(claim) = scheduler.claim_if(slot, |state| state.is(Kind::Fork), Some(&is_ours))
        else {
            return false;
        };
        scheduler.dequeue(&claim, scheduler.worker_index(cx));
        scheduler.free(slot);
        self.pending.store(0, Relaxed);
        true
    }

    /// Calls `body` as this fork's work, in a slot that the runner has claimed.
    #[inline]
    pub(crate) fn enter<T>(
        &self,
        runner: &Runner,
        slot: &'static Slot,
        body: impl FnOnce(&Context) -> T,
    ) -> T {
        let (Forker { scheduler, origin, pool, .. }, cx) = (&self.forker, runner.cx);
        let outer = Origin::of(cx);
        let frame = Frame {
            scheduler,
            slot,
            origin: *origin,
            is_fork: true,
            heeds_origin: true,
            task: origin.task(),
            is_outermost: outer.frame.is_none() && runner.serves,
            pool: *pool,
            depth: origin.depth().max(outer.depth()),
            stopped_by: origin.stopped_by().unwrap_or(scheduler),
            lent: runner.lent,
            held: Cell::new(None),
            ticket: OnceCell::new(),
            waits: Cell::new(0),
        };
        // It also ends with the thread that runs it, or a stop of that thread could wait for ever.
        let heeds_thread = if ptr::eq(origin.limits.thread, cx.record) {
            origin.limits.heeds_thread
        } else {
            (origin.limits.heeds_thread || origin.limits.heeds_task) && runner.passes_stop_to(slot)
        };
        frame.enter(&cx.local.tasks, || body(&cx.for_task(heeds_thread, Some(&origin.limits))))
    }

    /// For the forker: calls `body`, during which a stop of its thread reaches the work on other threads.
    #[inline]
    pub(crate) fn passing_stop<T>(&self, cx: &Context, body: impl FnOnce() -> T) -> T {
        let scheduler = self.origin.stopped_by().unwrap_or(self.scheduler);
        cx.with_thread_hook(|| scheduler.deliver_stop(true), false, body)
    }

    /// Whether a thread that helps with this fork should go back to its queues, which have more urgent work.
    #[inline]
    pub(crate) fn should_give_way(&self, cx: &Context) -> bool {
        let is_helper = |frame: &&Frame| {
            frame.is_outermost
                && frame.is_fork
                && frame.slot.group.load(Relaxed).addr() == self.address()
        };
        let frame = Frame::current(&cx.local.tasks).filter(|_| self.is_for(cx));
        frame.filter(is_helper).is_some_and(|frame| {
            self.scheduler.has_work_above(frame.slot.state.get().priority(), self.pool)
        })
    }

    /// Calls `body`, and keeps the first panic for [`resume_panic`](Self::resume_panic).
    #[inline]
    pub(crate) fn catch(&self, body: impl FnOnce()) {
        let Some(panic) = catch_payload(body) else { return };
        if self.has_panicked.swap(true, Relaxed) {
            catch(|| drop(panic));
        } else {
            // SAFETY: we alone set the flag, and the forker waits for us.
            self.panic.with_mut(|first| unsafe { *first = Some(panic) });
        }
    }

    /// # Safety
    ///
    /// The caller is the forker, and no work is pending.
    #[inline]
    pub(crate) unsafe fn resume_panic(&self) {
        if cfg!(panic = "unwind") && self.has_panicked.load(Relaxed) {
            // SAFETY: the caller's promise.
            if let Some(panic) = self.panic.with_mut(|first| unsafe { (*first).take() }) {
                panic.resume();
            }
        }
    }
}

impl Runner<'_> {
    /// Runs forked work.
    #[inline(never)]
    pub(super) fn execute_fork(&self, claim: Claim) {
        let (scheduler, slot) = (self.scheduler, claim.slot);
        let fork = slot.group.load(Relaxed).cast_const().cast::<Fork>();
        // SAFETY: the fork stays until we have counted our work as done, which is our last use of it.
        let was_last = unsafe {
            (*fork).enter(self, slot, |cx| {
                #[cfg(feature = "stats")]
                let _span = claim.span(cx);
                (*fork).catch(|| slot.call(Some((cx, ptr::null_mut()))));
            });
            scheduler.free(slot);
            (*fork).pending.fetch_sub(1, signalling()) == 1
        };
        if was_last {
            fence_after_rmw();
            scheduler.waiters.wake_all(|interest| interest.address == fork.addr());
        }
    }
}

impl SchedulerView {
    /// Takes a slot for work that is soon over. Each worker starts in a part of the arena of its own, and
    /// mostly gets a slot that is still in its cache.
    #[inline(never)]
    pub(crate) fn allocate_nearby(&'static self, cx: &Context) -> Option<&'static Slot> {
        let part = self.worker_index(cx).map_or(0, |index| index + 1);
        self.arena.allocate(part * self.capacity() / (self.workers.len() + 1))
    }
}
