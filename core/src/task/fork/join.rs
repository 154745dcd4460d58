//! Running two closures that borrow, side by side if a thread is free.
//!
//! A thread offers the second halves of only its outermost few joins, which are the largest. Deeper
//! ones are plain calls, until another thread reports that it has run out of work. A join that turns
//! out short sets a floor on the stack, below which none is offered, so the offers work their way up
//! to the large ones.

use threadbare_platform::bound;

use crate::{
    atomic::Ordering::Relaxed,
    task::{
        arena::{Held, Kind, NORMAL, Outcome, PRIORITIES, SchedulerView, Slot, Target},
        run::{Hunger, Stopwatch},
    },
    wait::{Context, TaskLocal},
};

/// How many nested joins of one thread are on offer at a time.
const OFFERS: u8 = 3;
/// A first half of fewer nanoseconds than this suggests that the second is not worth handing over.
const SHORT: u64 = 1_000;
/// The same, where that would wake a thread.
const SHORT_TO_WAKE: u64 = 20_000;

type Half<'a> = &'a mut (dyn FnMut(&Context) + Send);

/// A `Call` for a closure that gives nothing, to nobody.
pub(crate) unsafe fn call_forked<F: FnOnce(&Context)>(
    slot: &Slot,
    with: Option<(&Context, *mut ())>,
) {
    // SAFETY: the contract of a `Call`.
    let work = unsafe { slot.take::<F>() };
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
    /// Takes the half back, or else waits for it. Returns whether another thread took it.
    fn end(&mut self) -> bool {
        let Some(Held { scheduler, slot }) = &self.held.take() else { return false };
        if scheduler.claim(slot) {
            scheduler.complete(slot, Outcome::Done);
            return false;
        }
        scheduler.help_to_the_end(self.cx, slot);
        true
    }
}

impl Drop for Offer<'_> {
    fn drop(&mut self) {
        self.end();
    }
}

/// Counts a join as on offer, until it is dropped.
struct Level<'a> {
    local: &'a TaskLocal,
    outer: u8,
}

impl<'a> Level<'a> {
    /// A thread that has run out of work renews the offers, and one that sleeps the floor too.
    fn enter(local: &'a TaskLocal, hunger: u8) -> Self {
        let outer = local.offered.get();
        local.offered.set(if hunger == 0 { OFFERS.min(outer + 1) } else { 1 });
        local.floor.update(|floor| if hunger == Hunger::Asleep as u8 { 0 } else { floor });
        Self { local, outer }
    }
}

impl Drop for Level<'_> {
    fn drop(&mut self) {
        let Self { local, outer } = *self;
        local.offered.update(|offered| offered.saturating_sub(1).max(1).min(outer));
        local.floor.update(|floor| if outer == 0 { 0 } else { floor });
    }
}

#[cold]
pub(crate) fn forked_work_panicked() -> ! {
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
    /// assert_eq!(threadbare::attach("main", |cx| sum(cx, &[2; 50])), 100);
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
        let local = &cx.local.tasks;
        let place = (&raw const cx).addr();
        if place <= local.floor.get() && self.hunger.load(Relaxed) < Hunger::Asleep as u8 {
            return (a(cx), b(cx));
        }
        let timed = |cx: &Context| {
            let _level = Level::enter(local, self.take_hunger());
            let start = Stopwatch::start();
            let first = a(cx);
            if start.nanos() < if self.crew.has_sleepers() { SHORT_TO_WAKE } else { SHORT } {
                local.floor.set(place);
            }
            first
        };
        self.fork(cx, timed, b)
    }

    /// Runs `a`, with `b` on offer meanwhile.
    pub(crate) fn fork<A, B: Send>(
        &'static self,
        cx: &Context,
        a: impl FnOnce(&Context) -> A,
        b: impl FnOnce(&Context) -> B + Send,
    ) -> (A, B) {
        let (mut b, mut second) = (Some(b), None);
        let mut half = |cx: &Context| second = b.take().map(|b| b(cx));
        // SAFETY: the offer is ended below, or by unwinding, before `half` is touched again.
        let mut offer = unsafe { self.offer(cx, &mut half) };
        let first = a(cx);
        if !offer.end() {
            half(cx);
        }
        (first, second.unwrap_or_else(|| forked_work_panicked()))
    }

    /// # Safety
    ///
    /// The caller leaves `half` alone until it has ended the offer, which it does.
    unsafe fn offer<'a>(&'static self, cx: &'a Context<'a>, half: Half) -> Offer<'a> {
        let held = self.open_fork(cx, Kind::Half).inspect(|held| {
            // SAFETY: the slot is new, and the caller ends the offer while `half` is alive.
            unsafe { held.slot.fill(half, call_forked::<Half>) };
            self.enqueue(held.slot);
        });
        Offer { cx, held }
    }

    /// A slot for work that the caller's task forks, if that could be of use.
    pub(crate) fn open_fork(&'static self, cx: &Context, kind: Kind) -> Option<Held> {
        if kind == Kind::Half && self.crew.is_empty() || !bound::can_block() {
            return None;
        }
        let parent = self.frame(cx).map(|frame| frame.slot);
        let lane = parent.map_or(NORMAL, |parent| parent.lane.load(Relaxed) % PRIORITIES);
        Some(Held { scheduler: self, slot: self.allocate(kind, Target::Workers, lane, parent)? })
    }
}
