//! The four queues of a named thread.

use core::{iter, ptr};

use super::{
    AttachError, SchedulerView,
    slot::{Slot, SlotPtr},
};
use crate::{
    atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::*, const_array, const_fn},
    park::WaitCell,
    wait::Context,
};

/// The bits of a queue's number. Lower numbers run first.
pub(super) const MAIN: u8 = 1;
pub(super) const UNHURRIED: u8 = 2;

/// In place of the newest arrival, once the thread has left.
const CLOSED: *mut Slot = ptr::without_provenance_mut(1);

/// Tasks in order. Only the owner touches it.
struct Fifo {
    first: SlotPtr,
    last: SlotPtr,
}

pub(super) struct Inbox {
    pub(super) scheduler: &'static SchedulerView,
    /// The address of the attached thread's record, or zero. Two live threads can have one id, once
    /// a 32-bit count has wrapped.
    owner: AtomicUsize,
    /// How many of the owner's calls are using the queues. Only the owner touches it.
    visits: AtomicUsize,
    /// Arrivals for all queues, newest first, which the owner has yet to sort.
    arrivals: AtomicPtr<Slot>,
    queues: [Fifo; 4],
    /// Whether a task of the local, and of the main queue, is running. Only the owner touches it.
    busy: [AtomicBool; 2],
    pub(super) cell: WaitCell,
    /// The timers of the thread's coroutines.
    #[cfg(feature = "async")]
    pub(super) alarms: crate::wait::Alarms,
}

/// A call that uses the queues. Tasks and wakers run inside it, and must not hand them to another
/// thread.
pub(super) struct Visit<'a>(&'a AtomicUsize);

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        self.0.store(self.0.load(Relaxed) - 1, Relaxed);
    }
}

impl Inbox {
    const_fn! {
        pub(super) const fn new(scheduler: &'static SchedulerView) -> Self {
            Self {
                scheduler,
                owner: AtomicUsize::new(0),
                visits: AtomicUsize::new(0),
                arrivals: AtomicPtr::new(ptr::null_mut()),
                queues: const_array![Fifo { first: SlotPtr::new(), last: SlotPtr::new() }; 4],
                busy: const_array![AtomicBool::new(false); 2],
                cell: WaitCell::new(),
                #[cfg(feature = "async")]
                alarms: crate::wait::Alarms::new(),
            }
        }
    }

    #[inline]
    pub(super) fn is_owned_by(&self, cx: &Context) -> bool {
        self.owner.load(Relaxed) == ptr::from_ref(cx.record).addr()
    }

    /// Keeps the caller the owner, if it is, until the result is dropped.
    pub(super) fn visit(&self, cx: &Context) -> Option<Visit<'_>> {
        self.is_owned_by(cx).then(|| {
            self.visits.store(self.visits.load(Relaxed) + 1, Relaxed);
            Visit(&self.visits)
        })
    }

    /// Whether the caller is the owner, and none of its calls further out is using the queues.
    pub(super) fn may_leave(&self, cx: &Context) -> bool {
        self.is_owned_by(cx) && self.visits.load(Relaxed) == 0
    }

    pub(super) fn has_owner(&self) -> bool {
        self.owner.load(Relaxed) != 0
    }

    pub(super) fn is_closed(&self) -> bool {
        self.arrivals.load(Relaxed) == CLOSED
    }

    /// Makes the caller the owner, until it calls `leave`.
    pub(super) fn enter(&self, cx: &Context) -> Result<(), AttachError> {
        // Acquire: pairs with `leave`.
        let owner = ptr::from_ref(cx.record).addr();
        let entered = self.owner.compare_exchange(0, owner, Acquire, Relaxed);
        entered.map_err(|_| AttachError::InUse)?;
        _ = self.arrivals.compare_exchange(CLOSED, ptr::null_mut(), Relaxed, Relaxed);
        Ok(())
    }

    /// Abandons what is queued, and what comes until a thread enters again.
    pub(super) fn leave(&self, cx: &Context) {
        if self.may_leave(cx) {
            self.sort(CLOSED);
            for queue in &self.queues {
                // SAFETY: taking a task from its queue claims it.
                iter::from_fn(|| queue.pop())
                    .for_each(|slot| unsafe { self.scheduler.abandon(slot) });
            }
            #[cfg(feature = "async")]
            self.scheduler.drop_coroutines(cx, Some(self));
            self.owner.store(0, Release);
        }
    }

    /// Adds a ready task, fences and wakes the thread. Returns false if it has left.
    pub(super) fn push(&self, slot: &'static Slot) -> bool {
        let push = |newest: *mut Slot| {
            (newest != CLOSED).then(|| {
                // SAFETY: but for `CLOSED`, only null and `'static` slots are stored.
                slot.next.set(unsafe { newest.as_ref() });
                ptr::from_ref(slot).cast_mut()
            })
        };
        // Release: pairs with `sort`.
        let pushed = self.arrivals.fetch_update(Release, Relaxed, push).is_ok();
        self.cell.wake();
        pushed
    }

    /// Moves the arrivals to their queues, and leaves `then` in their place. For the owner.
    fn sort(&self, then: *mut Slot) {
        let newest = self.arrivals.load(Relaxed);
        if newest == then || newest == CLOSED {
            return;
        }
        // SAFETY: it is null or a slot, as only the owner closes.
        let mut newest = unsafe { self.arrivals.swap(then, Acquire).as_ref() };
        let mut oldest = None;
        while let Some(slot) = newest {
            newest = slot.next.get();
            slot.next.set(oldest.replace(slot));
        }
        while let Some(slot) = oldest {
            oldest = slot.next.get();
            self.queue_of(slot).push(slot);
        }
    }

    fn queue_of(&self, slot: &Slot) -> &Fifo {
        &self.queues[usize::from(slot.queue.load(Relaxed) & (MAIN | UNHURRIED))]
    }

    fn busy(&self, slot: &Slot) -> &AtomicBool {
        &self.busy[usize::from(slot.queue.load(Relaxed) & MAIN)]
    }

    /// Whether the owner is outside every task of this one's queue.
    pub(super) fn can_run(&self, slot: &Slot) -> bool {
        !self.busy(slot).load(Relaxed)
    }

    /// The most urgent task that could run now and `suits`. For the owner.
    pub(super) fn find(&self, suits: impl Fn(&'static Slot) -> bool) -> Option<&'static Slot> {
        self.sort(ptr::null_mut());
        let firsts = self.queues.iter().filter_map(|queue| queue.first.get());
        firsts.filter(|first| self.can_run(first)).find_map(|first| {
            iter::successors(Some(first), |slot| slot.next.get()).find(|slot| suits(slot))
        })
    }

    /// Runs a task that `find` gave, after those before it in its queue, unless stop or the deadline
    /// comes between two.
    ///
    /// # Safety
    ///
    /// The caller is the owner, and has `state`, of the named thread's type, to itself.
    pub(super) unsafe fn run_up_to(&self, cx: &Context, last: &'static Slot, state: *mut ()) {
        let (queue, busy) = (self.queue_of(last), self.busy(last));
        busy.store(true, Relaxed);
        while let Some(slot) = queue.pop() {
            // SAFETY: taking a task from its queue claims it.
            unsafe { self.scheduler.execute(cx, slot, state, &mut |_| false) };
            if ptr::eq(slot, last) || cx.needs_attention() || cx.has_expired() {
                break;
            }
        }
        busy.store(false, Relaxed);
    }
}

impl Fifo {
    fn push(&self, slot: &'static Slot) {
        slot.next.set(None);
        self.first
            .get()
            .and(self.last.get())
            .map_or(&self.first, |last| &last.next)
            .set(Some(slot));
        self.last.set(Some(slot));
    }

    fn pop(&self) -> Option<&'static Slot> {
        self.first.get().inspect(|first| self.first.set(first.next.get()))
    }
}
