//! Waiting for a free slot, and giving up when none can come.

use core::{mem, ptr, time::Duration};

use threadbare_platform::Instant;

use crate::{
    atomic::Ordering::Relaxed,
    cpu::CACHED,
    park::Parker,
    task::{
        SpawnCause,
        arena::{Kind, Quota, Route, SchedulerView, Servers, Slot, Target, WAIT_EDGE},
        run::frames,
    },
    wait::{Context, Expect, Link, Operation},
};

/// When only handles keep the arena full, nothing tells whether they are the spawner's own or about
/// to be dropped by another thread. They count as its own if it finds the arena so twice, this far
/// apart, with no change in between.
const REVIEWS: Duration = Duration::from_millis(500);

type Taken = Result<&'static Slot, SpawnCause>;

struct Stall<'a> {
    scheduler: &'static SchedulerView,
    cx: &'a Context<'a>,
    /// The pool that the job is for, if the caller is one of its threads.
    own_pool: Option<&'static Quota>,
    take: &'a mut dyn FnMut() -> Taken,
    /// The scheduler's progress at the last review, if every slot was stuck then.
    stuck_at: Option<usize>,
    review: Instant,
    /// Whether it has left a refusal to a named thread.
    has_deferred: bool,
}

/// Whether a thread is in this task, and gets on with it.
fn is_running(slot: &Slot) -> bool {
    [Kind::Task, Kind::Child, Kind::Half].into_iter().any(|kind| slot.is(kind))
        && slot.has_started()
        && slot.outcome().is_none()
        && !slot.pending.is_paused()
        && slot.edges[WAIT_EDGE].prerequisite.get().is_none()
}

impl Stall<'_> {
    /// Whether a slot stays as it is for as long as the caller waits.
    fn is_stuck(&self, slot: &'static Slot) -> bool {
        let Servers { count, stalled, in_pools } = &self.scheduler.servers;
        let is_unserved = match slot.target() {
            Target::Named(inbox) => inbox.is_owned_by(self.cx) || !inbox.has_owner(),
            Target::Pool(pool) => pool.blocked.load(Relaxed) >= pool.crew.len(),
            // With no workers, a named thread runs these when it next processes tasks.
            Target::Workers | Target::Pipe(_) => {
                stalled.load(Relaxed).wrapping_add(in_pools.load(Relaxed)) >= count.load(Relaxed)
            }
        };
        let is_waiting = (slot.is(Kind::Task) || slot.is(Kind::Gate)) && !slot.has_started();
        slot.outcome().is_some()
            || is_waiting && (is_unserved || slot.pending.expected() > 0)
            || slot.pending.is_paused()
    }

    /// When all are waiting for room, whether to leave the refusal to a named thread that has tasks
    /// ready. That thread can make room by running them, and the caller could only drop its work.
    fn defers(&mut self) -> bool {
        let mut defers = false;
        for slot in self.scheduler.used() {
            if let Target::Named(inbox) = slot.target()
                && slot.is(Kind::Task)
                && !slot.has_started()
                && slot.pending.expected() == 0
            {
                if inbox.is_owned_by(self.cx) {
                    return false;
                }
                defers |= inbox.has_owner();
            }
        }
        if defers && !mem::replace(&mut self.has_deferred, true) {
            self.scheduler.spawners.wake_all();
        }
        defers
    }

    fn is_in_vain(&mut self) -> bool {
        let (scheduler, servers) = (self.scheduler, &self.scheduler.servers);
        // Any thread can be running a task, inside a wait.
        let all_stalled = servers.stalled.load(Relaxed) >= servers.count.load(Relaxed);
        if all_stalled && !scheduler.used().any(is_running) && !self.defers()
            || self.own_pool.is_some_and(Quota::is_jammed)
        {
            return true;
        } else if Instant::now() < self.review {
            return false;
        }
        self.review = Instant::after(REVIEWS);
        let stuck_at =
            scheduler.used().all(|slot| self.is_stuck(slot)).then(|| scheduler.progress());
        mem::replace(&mut self.stuck_at, stuck_at) == stuck_at && stuck_at.is_some()
    }
}

impl Operation for Stall<'_> {
    type Output = Taken;
    type Link = Link;
    crate::probe::waits_on!(TaskSlot);

    fn attempt(&mut self, _: Option<&Self::Link>) -> Option<Taken> {
        let is_in_vain = self.is_in_vain();
        Some((self.take)()).filter(|taken| is_in_vain || !matches!(taken, Err(SpawnCause::Full)))
    }

    unsafe fn register(&self, link: &Link, parker: Parker) {
        // SAFETY: the caller's promise.
        unsafe { self.scheduler.spawners.register(link, parker) }
    }

    unsafe fn withdraw(&self, link: &Link) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { self.scheduler.spawners.withdraw(link) }
    }

    fn due(&self) -> Option<Instant> {
        // A model's time passes at once, which would hide a lost wake-up.
        (!cfg!(loom)).then_some(self.review)
    }
}

impl SchedulerView {
    fn progress(&self) -> usize {
        self.intake.opened.load(Relaxed).wrapping_add(self.finished.load(Relaxed))
    }

    /// Calls `take` until it finds room, or no thread is left that could make any.
    #[inline(never)]
    pub(crate) fn wait_for_room(
        &'static self,
        cx: &Context,
        route: &Route,
        take: &mut dyn FnMut() -> Taken,
    ) -> Taken {
        if CACHED && !cx.has_expired() {
            self.stand_back(cx, route).map_err(SpawnCause::Wait)?;
            match take() {
                Err(SpawnCause::Full) => {}
                taken => return taken,
            }
        }
        let own_pool = match route.target {
            Target::Pool(pool) if ptr::addr_eq(cx.local.tasks.pool.get(), pool) => Some(pool),
            _ => None,
        };
        let review = Instant::after(REVIEWS);
        self.set_stalled(cx, own_pool, true);
        let taken = cx.wait_slowly(
            &mut Stall {
                scheduler: self,
                cx,
                own_pool,
                take,
                stuck_at: None,
                review,
                has_deferred: false,
            },
            Expect::Soon,
        );
        self.set_stalled(cx, own_pool, false);
        taken.map_err(SpawnCause::Wait)?
    }

    /// Lets other spawners know whether the caller, and the tasks that it is in, could make room.
    fn set_stalled(&self, cx: &Context, own_pool: Option<&Quota>, is_stalled: bool) {
        let step = if is_stalled { 1 } else { usize::MAX };
        let ours = frames(cx).filter(|frame| frame.scheduler.is(self));
        ours.for_each(|frame| frame.slot.pending.set_paused(is_stalled));
        if self.is_served_by(cx) {
            self.servers.stalled.fetch_add(step, Relaxed);
            // SAFETY: a pool's thread holds a pointer to its `Quota`, which is `'static`.
            if let Some(pool) = unsafe { cx.local.tasks.pool.get().cast::<Quota>().as_ref() } {
                pool.blocked.fetch_add(step, Relaxed);
                self.servers.in_pools.fetch_sub(step, Relaxed);
            }
        }
        own_pool.inspect(|pool| _ = pool.stalled.fetch_add(step, Relaxed));
    }
}
