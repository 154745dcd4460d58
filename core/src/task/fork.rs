//! Running two closures that borrow, side by side if a thread is free.
//!
//! A thread offers the second halves of only its outermost few joins, which are the largest. Deeper
//! ones are plain calls, until another thread reports that it has run out of work.

use threadbare_platform::bound;

use super::{
    SchedulerView,
    builder::fill,
    ready::{NORMAL, PRIORITIES},
    scheduler::Held,
    slot::{Kind, Outcome, Slot, Target},
};
use crate::{atomic::Ordering::Relaxed, wait::Context};

/// How many nested joins of one thread are on offer at a time.
const OFFERS: u8 = 3;

/// What threads that have no work tell those that fork. It is a hint, and orders nothing.
#[derive(Clone, Copy)]
pub(super) enum Hunger {
    Idle = 1,
    Asleep = 2,
}

type Half<'a> = &'a mut (dyn FnMut(&Context) + Send);

/// A `Call` for a closure that gives nothing, to nobody.
pub(super) unsafe fn call<F: FnOnce(&Context)>(slot: &Slot, with: Option<(&Context, *mut ())>) {
    // SAFETY: the contract of a `Call`.
    let work = slot.work.with_mut(|work| unsafe { (*work).room.take::<F>() });
    if let Some((cx, _)) = with {
        work(cx);
    }
}

/// Forked work that borrows from this stack. Dropping it waits until no other thread has it.
struct Offer<'a> {
    cx: &'a Context<'a>,
    held: Option<Held>,
}

impl Offer<'_> {
    /// Takes the half back, or else waits for it and gives its outcome.
    fn end(&mut self) -> Option<Outcome> {
        let Held { scheduler, slot } = &self.held.take()?;
        if scheduler.claim(slot) {
            scheduler.finish(slot, Outcome::Done, &mut |_| false);
            return None;
        }
        scheduler.help_to_the_end(self.cx, slot);
        slot.outcome()
    }
}

impl Drop for Offer<'_> {
    fn drop(&mut self) {
        let offered = &self.cx.local.tasks.offered;
        offered.set(offered.get().saturating_sub(1));
        self.end();
    }
}

#[cold]
pub(super) fn forked_work_panicked() -> ! {
    panic!("forked work panicked")
}

impl SchedulerView {
    /// Runs both closures, perhaps in parallel, and returns both results. They may borrow.
    ///
    /// `a` runs on the calling thread, and so does `b` afterwards unless a free thread has taken it,
    /// so neither may wait for the other. Each gets the context of the thread that it runs on.
    /// Neither stop nor a deadline ends the wait for `b`.
    ///
    /// ```
    /// # threadbare::port!(threadbare_std::Std);
    /// use threadbare::{Context, task::Scheduler};
    ///
    /// static TASKS: Scheduler<16> = Scheduler::new();
    ///
    /// fn sum(cx: &Context, values: &[u32]) -> u32 {
    ///     if values.len() < 4 {
    ///         return values.iter().sum();
    ///     }
    ///     let (left, right) = values.split_at(values.len() / 2);
    ///     let (left, right) = TASKS.join(cx, |cx| sum(cx, left), |cx| sum(cx, right));
    ///     left + right
    /// }
    ///
    /// assert_eq!(threadbare::attach("main", |cx| sum(cx, &[2; 50])), Ok(100));
    /// ```
    ///
    /// # Panics
    ///
    /// If either does, once neither is running. If `a` does, `b` may never run.
    #[inline(always)]
    pub fn join<A, B: Send>(
        &'static self,
        cx: &Context,
        a: impl FnOnce(&Context) -> A,
        b: impl FnOnce(&Context) -> B + Send,
    ) -> (A, B) {
        if cx.local.tasks.offered.get() >= OFFERS && self.hunger.load(Relaxed) == 0 {
            (a(cx), b(cx))
        } else {
            self.join_on_offer(cx, a, b)
        }
    }

    #[cold]
    #[inline(never)]
    fn join_on_offer<A, B: Send>(
        &'static self,
        cx: &Context,
        a: impl FnOnce(&Context) -> A,
        b: impl FnOnce(&Context) -> B + Send,
    ) -> (A, B) {
        let (mut b, mut second) = (Some(b), None);
        let mut half = |cx: &Context| second = b.take().map(|b| b(cx));
        // SAFETY: the offer is dropped below, or by unwinding, before `half` is touched again.
        let mut offer = unsafe { self.offer(cx, &mut half) };
        let first = a(cx);
        let taken = offer.end().is_some();
        drop(offer);
        if !taken {
            half(cx);
        }
        (first, second.unwrap_or_else(|| forked_work_panicked()))
    }

    /// # Safety
    ///
    /// The caller leaves `half` alone until it has dropped the offer, which it does.
    unsafe fn offer<'a>(&'static self, cx: &'a Context<'a>, half: Half) -> Offer<'a> {
        let offered = &cx.local.tasks.offered;
        offered.set(if self.take_hunger() == 0 { offered.get().saturating_add(1) } else { 1 });
        let held = self.open_fork(cx, Kind::Half).inspect(|held| {
            // SAFETY: the slot is new.
            unsafe { fill(held.slot, half, call::<Half>) };
            self.enqueue(held.slot);
        });
        Offer { cx, held }
    }

    /// A slot for work that the caller's task forks, if that could be of use.
    pub(super) fn open_fork(&'static self, cx: &Context, kind: Kind) -> Option<Held> {
        if kind == Kind::Half && self.crew.is_empty() || !bound::can_block() {
            return None;
        }
        let parent = self.frame(cx).map(|frame| frame.slot);
        let lane = parent.map_or(NORMAL, |parent| parent.lane.load(Relaxed) % PRIORITIES);
        Some(Held { scheduler: self, slot: self.allocate(kind, Target::Workers, lane, parent)? })
    }

    #[inline]
    pub(super) fn report(&self, hunger: Hunger) {
        if self.hunger.load(Relaxed) < hunger as u8 {
            self.hunger.store(hunger as u8, Relaxed);
        }
    }

    #[inline]
    pub(super) fn take_hunger(&self) -> u8 {
        let hunger = self.hunger.load(Relaxed);
        if hunger != 0 {
            self.hunger.store(0, Relaxed);
        }
        hunger
    }
}
