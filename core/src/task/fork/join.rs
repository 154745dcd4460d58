//! Running two closures that borrow, side by side if a thread is free.
//!
//! A join offers its second half, unless no worker is idle and the thread has several halves on offer already. Those are
//! from joins further out, so they are the largest, and the deeper joins are plain calls.

use core::{iter, ptr};

use threadbare_platform::bound;

use crate::{
    task::{
        arena::{Phase, Slot},
        queue::SchedulerView,
        run::Fork,
        wait::Waiter,
    },
    tuning::JOINS_ON_OFFER,
    wait::Context,
};

type Half<'a> = &'a mut (dyn FnMut(&Context) + Send);

/// A second half that has been queued. Dropping it takes the half back, or else waits for it.
struct Offer<'a> {
    cx: &'a Context<'a>,
    fork: &'a Fork<'a>,
    slot: &'static Slot,
    /// The thread's `offer` and `backing` before this.
    outer: (*const (), *const ()),
}

impl Offer<'_> {
    /// The level of the innermost join that the caller is in, on this thread or on its forker's.
    #[inline]
    fn level(cx: &Context, fork: &Fork) -> u32 {
        // SAFETY: it is further up this thread's stack.
        let own = unsafe { cx.local.tasks.offer.get().cast::<Offer>().as_ref() };
        let forker = fork.origin.frame.map_or(0, |frame| frame.slot.state.get().level());
        own.map_or(0, |offer| offer.fork.level).max(forker)
    }

    /// The slot of the offer on which the next join may rely, if there are enough. Older ones are taken first.
    #[inline]
    fn backing(cx: &Context) -> Option<&'static Slot> {
        // SAFETY: each is further up this thread's stack.
        let follow = |offer: *const ()| unsafe { offer.cast::<Offer>().as_ref() };
        let mut offers =
            iter::successors(follow(cx.local.tasks.offer.get()), |offer| follow(offer.outer.0));
        offers.nth(JOINS_ON_OFFER - 1).map(|offer| offer.slot)
    }
}

impl Drop for Offer<'_> {
    fn drop(&mut self) {
        self.cx.local.tasks.offer.set(self.outer.0);
        self.cx.local.tasks.backing.set(self.outer.1);
        if !self.fork.take_back(self.cx, self.slot) {
            Waiter::join(self.cx, self.fork);
        }
    }
}

#[inline(always)]
fn is_on_offer(slot: Option<&Slot>) -> bool {
    slot.is_some_and(|slot| slot.state.get().is_in(Phase::Ready))
}

impl SchedulerView {
    /// Runs both closures, perhaps in parallel, and returns both results. They may borrow.
    ///
    /// `a` runs on the calling thread, and so does `b` afterwards unless a free thread has taken it,
    /// so neither may wait for the other. Wherever `b` runs, it has the caller's stop,
    /// deadline, priority and pool.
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
    /// If either does, with its payload, once neither is running. If `a` does, `b` may never run.
    #[inline(always)]
    pub fn join<A, B: Send>(
        &'static self,
        cx: &Context,
        a: impl FnOnce(&Context) -> A,
        b: impl FnOnce(&Context) -> B + Send,
    ) -> (A, B) {
        // SAFETY: it is null, or points to a static slot.
        let backing = unsafe { cx.local.tasks.backing.get().cast::<Slot>().as_ref() };
        if is_on_offer(backing) && !self.workers.has_idle() {
            (a(cx), b(cx))
        } else {
            self.join_slowly(cx, a, b)
        }
    }

    #[cold]
    #[inline(never)]
    fn join_slowly<A, B: Send>(
        &'static self,
        cx: &Context,
        a: impl FnOnce(&Context) -> A,
        b: impl FnOnce(&Context) -> B + Send,
    ) -> (A, B) {
        let mut fork = Fork::new(self, cx);
        if fork.set().is_empty() || !fork.set().has_idle() && is_on_offer(Offer::backing(cx)) {
            return (a(cx), b(cx));
        }
        fork.forker.level = Offer::level(cx, &fork) + 1;
        let (mut a, mut b, mut first, mut second) = (Some(a), Some(b), None, None);
        let mut half = |cx: &Context| second = b.take().map(|b| b(cx));
        offering(cx, &fork, &mut half, &mut || first = a.take().map(|a| a(cx)));
        let second = second.or_else(|| b.map(|b| b(cx)));
        first.zip(second).unwrap_or_else(|| unreachable!())
    }
}

/// Calls `body` with `half` on offer. Afterwards another thread has run that, or nobody will.
fn offering(cx: &Context, fork: &Fork, half: Half, body: &mut dyn FnMut()) {
    // SAFETY: `Offer` sees to it that nothing is pending when this returns or unwinds.
    let Some(Ok(slot)) = bound::can_block().then(|| unsafe { fork.offer(cx, half) }) else {
        return body();
    };
    let local = &cx.local.tasks;
    {
        let offer = &Offer { cx, fork, slot, outer: (local.offer.get(), local.backing.get()) };
        local.offer.set(ptr::from_ref(offer).cast());
        // The fast path looks only at the scheduler's own workers.
        let backing = Offer::backing(cx).filter(|_| fork.pool.is_none());
        local.backing.set(backing.map_or(ptr::null(), ptr::from_ref).cast());
        body();
    }
    // SAFETY: this is the forker, and the offer has ended.
    unsafe { fork.resume_panic() };
}
