//! Waiting for a free slot.

use super::submit::Route;
use crate::{
    atomic::Ordering::*,
    park::Parker,
    probe,
    task::{
        SpawnCause,
        arena::{Class, Kind, Phase, Slot, USED},
        queue::{Inbox, Interest, SchedulerView, Target, Waits, WorkerSet},
        run::Origin,
        wait::{Published, Stall, Wait},
    },
    wait::{Context, Expect, Operation},
};

type Attempt<'a> = &'a mut dyn FnMut() -> Result<&'static Slot, SpawnCause>;
type Attempted = Option<Result<&'static Slot, SpawnCause>>;

fn unless_full(attempt: Attempt) -> Attempted {
    Some(attempt()).filter(|taken| !matches!(taken, Err(SpawnCause::Full)))
}

/// Attempts for as long as the thread's policy spins, and gives `None` where a wait would register.
struct Spin<'a>(Attempt<'a>, core::cell::Cell<bool>);

impl Operation for Spin<'_> {
    type Output = Attempted;
    type Link = ();

    fn attempt(&mut self, _: Option<&()>) -> Option<Attempted> {
        unless_full(self.0).map(Some).or(self.1.get().then_some(None))
    }

    unsafe fn register(&self, _: &(), _: Parker) {
        self.1.set(true);
    }
}

impl SchedulerView {
    /// Attempts until there is room, or nothing could make any.
    #[inline(never)]
    pub(super) fn wait_for_room(
        &'static self,
        cx: &Context,
        route: &Route,
        attempt: Attempt,
    ) -> Result<&'static Slot, SpawnCause> {
        struct Observing(&'static SchedulerView);
        impl Drop for Observing {
            fn drop(&mut self) {
                self.0.stop_observing();
            }
        }

        let spun =
            cx.wait_slowly(&mut Spin(attempt, false.into()), Expect::Stream(self.capacity()));
        if let Some(taken) = spun.map_err(SpawnCause::Wait)? {
            return taken;
        }
        let (local, mut record) = (&cx.local.tasks, Wait::new(Origin::of(cx), &(), false, None));
        let names = Inbox::names(cx, self.address());
        record.stall = Some(Stall { set: local.set.get(), names });
        let (published, _observing) = (Published::new(self, cx, &record), Observing(self));
        self.observe();
        // Another spawner may have counted on this thread.
        published.with(|_| ()).map_err(SpawnCause::Wait)?;
        self.report_progress();
        loop {
            // Acquire: pairs with `report_progress`.
            let progress = self.progress.load(Acquire);
            let full_pool =
                route.target.pool().filter(|pool| pool.jobs.load(Relaxed) >= route.limit);
            let is_jammed = |waits: &mut Waits| {
                full_pool.is_some_and(|pool| self.is_jammed(waits, &record, Some(pool)))
                    || self.is_jammed(waits, &record, None)
            };
            let is_jammed = published.with(is_jammed).map_err(SpawnCause::Wait)?;
            if let Some(taken) = unless_full(attempt) {
                return taken;
            } else if is_jammed && self.progress.load(Relaxed) == progress {
                return Err(SpawnCause::Full);
            }
            let interest = Interest { address: 0, events: Interest::PROGRESS };
            let mut sleep =
                self.until(interest, || (self.progress.load(Relaxed) != progress).then_some(()));
            sleep.subject = probe::Wait::TaskSlot;
            cx.wait_slowly(&mut sleep, Expect::Later).map_err(SpawnCause::Wait)?;
        }
    }

    /// Whether some task, or some job of a pool, is ready or running, and none of those can go on. If named threads
    /// that wait for room have tasks ready, it is true only for them, since they can then make room for the others.
    fn is_jammed(&'static self, waits: &Waits, own: &Wait, pool: Option<&WorkerSet>) -> bool {
        let stalled = Wait::all(waits).filter_map(|wait| Some((wait, wait.stall?)));
        let has_free_stand_in =
            self.named_threads.load(Relaxed) > stalled.clone().map(|(_, stall)| stall.names).sum();
        let is_served = |set: &WorkerSet| match set.len() {
            0 => self.workers.is_empty() && has_free_stand_in,
            threads => {
                threads > stalled.clone().filter(|(_, stall)| stall.set == set.address()).count()
            }
        };
        let (mut is_any_stuck, mut has_own_ready, mut has_others_ready) = (false, false, false);
        let can_go_on = self.arena.find(USED, 0, |slot| {
            let (state, target) = (slot.state.get(), Target::of(slot));
            let is_active = if state.is(Kind::Fork) {
                state.is_in(Phase::Running)
            } else {
                !slot.is_complete() && (state.is_in(Phase::Running) || state.is_in(Phase::Ready))
            };
            if !is_active || pool.is_some_and(|pool| !target.is_pool(pool)) {
                return None;
            }
            let is_held_up = stalled.clone().any(|(wait, _)| wait.holds_up(slot, state));
            let has_thread = match target.inbox().filter(|_| state.is_for(Class::Inbox)) {
                _ if state.is_in(Phase::Running) || state.is_for(Class::Caller) => true,
                Some(inbox) => inbox.owner() != 0 || inbox.stays_open.load(Relaxed),
                None => is_served(target.pool().unwrap_or(&self.workers)),
            };
            if is_held_up && state.is_in(Phase::Ready) {
                *if own.holds_up(slot, state) {
                    &mut has_own_ready
                } else {
                    &mut has_others_ready
                } = true;
            }
            is_any_stuck = true;
            (has_thread && !is_held_up).then_some(())
        });
        can_go_on.is_none() && is_any_stuck && (has_own_ready || !has_others_ready)
    }
}
