//! Waiting for a free slot, and giving up when none can come.

use core::{ptr, time::Duration};

use threadbare_platform::Instant;

use super::{
    Pool, Refusal, SchedulerView,
    run::frames,
    slot::{Kind, Slot, Target},
};
use crate::{
    atomic::Ordering::Relaxed,
    park::Parker,
    wait::{Context, Link, Operation},
};

/// When only handles keep the arena full, nothing tells whether they are the spawner's own or about
/// to be dropped by another thread. After this long without a change, they count as its own.
const GRACE: Duration = Duration::from_secs(1);

type Taken = Result<&'static Slot, Refusal>;

struct Stall<'a> {
    scheduler: &'static SchedulerView,
    cx: &'a Context<'a>,
    /// The pool that the job is for, if the caller is one of its threads.
    own_pool: Option<&'static Pool>,
    take: &'a mut dyn FnMut() -> Taken,
    /// The scheduler's progress when the grace began, and when that ends.
    progress: usize,
    review: Instant,
}

impl Stall<'_> {
    /// Whether a slot stays as it is for as long as the caller waits.
    fn is_stuck(&self, slot: &'static Slot) -> bool {
        let is_unserved = match slot.target() {
            Target::Named(inbox) => inbox.is_owned_by(self.cx) || !inbox.has_owner(),
            Target::Pool(pool) => pool.crew.is_empty(),
            Target::Workers | Target::Pipe(_) => self.scheduler.crew.is_empty(),
        };
        let is_waiting = (slot.is(Kind::Task) || slot.is(Kind::Gate)) && !slot.has_started();
        slot.outcome().is_some()
            || is_waiting && (is_unserved || slot.expected() > 0)
            || frames(self.cx).any(|frame| ptr::eq(frame.slot, slot))
    }

    fn is_in_vain(&mut self) -> bool {
        let scheduler = self.scheduler;
        if scheduler.stalled.load(Relaxed) >= scheduler.servers.load(Relaxed)
            || self.own_pool.is_some_and(Pool::is_jammed)
        {
            return true;
        } else if Instant::now() < self.review {
            return false;
        }
        let before = core::mem::replace(&mut self.progress, scheduler.progress());
        self.review = Instant::after(GRACE);
        scheduler.used().all(|slot| self.is_stuck(slot)) && scheduler.progress() == before
    }
}

impl Operation for Stall<'_> {
    type Output = Taken;
    type Link = Link;
    const YIELDS: u32 = super::worker::YIELDS;
    crate::probe::waits_on!(TaskSlot);

    fn attempt(&mut self) -> Option<Taken> {
        let is_in_vain = self.is_in_vain();
        Some((self.take)()).filter(|taken| is_in_vain || !matches!(taken, Err(Refusal::Full)))
    }

    unsafe fn register(&self, link: &Link, parker: Parker) {
        // SAFETY: the caller's promise.
        unsafe { self.scheduler.spawners.register(link, parker) }
    }

    unsafe fn unregister(&self, link: &Link) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { self.scheduler.spawners.unregister(link) }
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
    pub(super) fn wait_for_room(
        &'static self,
        cx: &Context,
        target: Target,
        take: &mut dyn FnMut() -> Taken,
    ) -> Taken {
        let serves = usize::from(self.is_served_by(cx));
        let own_pool = match target {
            Target::Pool(pool) if ptr::addr_eq(cx.local.tasks.pool.get(), pool) => Some(pool),
            _ => None,
        };
        let (progress, review) = (self.progress(), Instant::after(GRACE));
        self.stalled.fetch_add(serves, Relaxed);
        own_pool.inspect(|pool| _ = pool.stalled.fetch_add(1, Relaxed));
        let mut stall = Stall { scheduler: self, cx, own_pool, take, progress, review };
        let taken = cx.wait_slowly(&mut stall);
        own_pool.inspect(|pool| _ = pool.stalled.fetch_sub(1, Relaxed));
        self.stalled.fetch_sub(serves, Relaxed);
        taken.map_err(Refusal::Wait)?
    }
}
