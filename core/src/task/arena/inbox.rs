//! The four queues of a named thread.

use core::{iter, ptr};

use threadbare_platform::Name;

use super::{
    scheduler::SchedulerView,
    slot::{Slot, SlotPtr},
};
use crate::{
    atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::*, const_array, const_fn},
    cpu::Padded,
    park::{WaitCell, fence_after_rmw, signalling},
    port::{Locked, locked},
    task::AttachError,
    wait::Context,
};

/// The bits of a queue's number. Lower numbers run first.
pub(crate) const MAIN: u8 = 1;
pub(crate) const UNHURRIED: u8 = 2;

/// In place of the newest arrival, once the thread has left.
const CLOSED: *mut Slot = ptr::without_provenance_mut(1);

/// Tasks in order.
pub(crate) struct Fifo {
    first: SlotPtr,
    last: SlotPtr,
}

/// What only the owner touches.
struct Own {
    queues: [Fifo; 4],
    /// Whether a task of the local, and of the main queue, is running.
    busy: [AtomicBool; 2],
    /// How many of its calls are using the queues.
    visits: AtomicUsize,
    /// One of them is using `cell`.
    is_waiting: AtomicBool,
}

pub(crate) struct Inbox {
    pub(crate) scheduler: &'static SchedulerView,
    /// The address of the attached thread's record, or zero. Two live threads can have one id, once
    /// a 32-bit count has wrapped.
    owner: AtomicUsize,
    /// The owner's name.
    name: Locked<Option<Name>>,
    /// Arrivals for all queues, newest first, which the owner has yet to sort.
    arrivals: Padded<AtomicPtr<Slot>>,
    /// One of them may come before the tasks that are sorted.
    has_urgent: AtomicBool,
    asked_to_return: AtomicBool,
    own: Padded<Own>,
    pub(crate) cell: WaitCell,
    /// The timers of the thread's coroutines.
    #[cfg(feature = "async")]
    pub(crate) alarms: crate::wait::TimerQueue,
}

/// A call that uses the queues. Tasks and wakers run inside it, and must not hand them to another
/// thread.
pub(crate) struct Visit<'a>(&'a AtomicUsize);

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        self.0.store(self.0.load(Relaxed) - 1, Relaxed);
    }
}

impl Inbox {
    const_fn! {
        pub(crate) const fn new(scheduler: &'static SchedulerView) -> Self {
            Self {
                scheduler,
                owner: AtomicUsize::new(0),
                name: Locked::new(None),
                arrivals: Padded(AtomicPtr::new(ptr::null_mut())),
                has_urgent: AtomicBool::new(false),
                asked_to_return: AtomicBool::new(false),
                own: Padded(Own {
                    queues: const_array![Fifo { first: SlotPtr::new(), last: SlotPtr::new() }; 4],
                    busy: const_array![AtomicBool::new(false); 2],
                    visits: AtomicUsize::new(0),
                    is_waiting: AtomicBool::new(false),
                }),
                cell: WaitCell::new(),
                #[cfg(feature = "async")]
                alarms: crate::wait::TimerQueue::new(),
            }
        }
    }

    #[inline]
    pub(crate) fn is_owned_by(&self, cx: &Context) -> bool {
        self.owner.load(Relaxed) == ptr::from_ref(cx.record).addr()
    }

    /// Keeps the caller the owner, if it is, until the result is dropped.
    pub(crate) fn visit(&self, cx: &Context) -> Option<Visit<'_>> {
        self.is_owned_by(cx).then(|| {
            self.own.visits.store(self.own.visits.load(Relaxed) + 1, Relaxed);
            Visit(&self.own.visits)
        })
    }

    /// Whether the caller is the owner, and none of its calls further out is using the queues.
    pub(crate) fn may_leave(&self, cx: &Context) -> bool {
        self.is_owned_by(cx) && self.own.visits.load(Relaxed) == 0
    }

    #[inline]
    pub(crate) fn has_owner(&self) -> bool {
        self.owner.load(Relaxed) != 0
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.arrivals.load(Relaxed) == CLOSED
    }

    /// Makes the caller the owner, until it calls `vacate`.
    pub(crate) fn enter(&self, cx: &Context) -> Result<(), AttachError> {
        // Acquire: pairs with `vacate`.
        let owner = ptr::from_ref(cx.record).addr();
        let entered = self.owner.compare_exchange(0, owner, Acquire, Relaxed);
        entered.map_err(|_| AttachError::InUse)?;
        let name = Some(cx.name());
        locked(|lock| self.name.set(lock, name));
        _ = self.arrivals.compare_exchange(CLOSED, ptr::null_mut(), Relaxed, Relaxed);
        Ok(())
    }

    /// Refuses what comes until a thread enters again, and yields what is queued, which that claims.
    pub(crate) fn close(&self) -> impl Iterator<Item = &'static Slot> {
        self.sort(CLOSED);
        self.own.queues.iter().flat_map(|queue| iter::from_fn(|| queue.pop()))
    }

    /// Lets another thread enter.
    pub(crate) fn vacate(&self) {
        self.owner.store(0, Release);
    }

    pub(crate) fn owner_name(&self) -> Option<Name> {
        locked(|lock| self.name.get(lock)).filter(|_| self.has_owner())
    }

    pub(crate) fn request_return(&self) {
        // Release: pairs with `take_request`.
        self.asked_to_return.store(true, Release);
        self.cell.wake();
    }

    /// Whether the owner has been asked to return since the last call.
    #[inline]
    pub(crate) fn take_request(&self) -> bool {
        self.asked_to_return.load(Relaxed) && self.asked_to_return.swap(false, Acquire)
    }

    /// Says whether the owner is in a wait that uses `cell`, and returns whether it was.
    #[inline]
    pub(crate) fn set_waiting(&self, is_waiting: bool) -> bool {
        (self.own.is_waiting.load(Relaxed), self.own.is_waiting.store(is_waiting, Relaxed)).0
    }

    /// Adds a ready task, fences and wakes the thread. Returns false if it has left.
    #[inline]
    pub(crate) fn push(&self, slot: &'static Slot) -> bool {
        let is_urgent = slot.queue.load(Relaxed) != MAIN | UNHURRIED;
        let push = |newest: *mut Slot| {
            (newest != CLOSED).then(|| {
                // SAFETY: but for `CLOSED`, only null and `'static` slots are stored.
                slot.next.set(unsafe { newest.as_ref() });
                ptr::from_ref(slot).cast_mut()
            })
        };
        // Release: pairs with `sort`.
        if self.arrivals.fetch_update(signalling(), Relaxed, push).is_err() {
            return false;
        }
        if is_urgent {
            // Release: pairs with `first`.
            self.has_urgent.store(true, Release);
        }
        // Pairs with the fences of its sleep and of marking: we see them, or they see the task.
        fence_after_rmw();
        self.cell.claim();
        true
    }

    /// Moves the arrivals to their queues, and leaves `then` in their place. For the owner.
    fn sort(&self, then: *mut Slot) {
        let newest = self.arrivals.load(Relaxed);
        if newest == then || newest == CLOSED {
            return;
        }
        // SAFETY: it is null or a slot, as only the owner closes.
        let mut newest = unsafe { self.arrivals.swap(then, Acquire).as_ref() };
        // The oldest and the newest for each queue.
        let mut ends = [(None, None); 4];
        while let Some(slot) = newest {
            let (first, last) = &mut ends[Self::number(slot)];
            newest = slot.next.get();
            slot.next.set(first.replace(slot));
            last.get_or_insert(slot);
        }
        self.own
            .queues
            .iter()
            .zip(ends)
            .for_each(|(queue, (first, last))| queue.append(first, last));
    }

    #[inline]
    fn number(slot: &Slot) -> usize {
        usize::from(slot.queue.load(Relaxed) & (MAIN | UNHURRIED))
    }

    #[inline]
    pub(crate) fn queue_of(&self, slot: &Slot) -> &Fifo {
        &self.own.queues[Self::number(slot)]
    }

    #[inline]
    pub(crate) fn busy(&self, slot: &Slot) -> &AtomicBool {
        &self.own.busy[usize::from(slot.queue.load(Relaxed) & MAIN)]
    }

    /// Whether the owner is outside every task of this one's queue.
    #[inline]
    pub(crate) fn can_run(&self, slot: &Slot) -> bool {
        !self.busy(slot).load(Relaxed)
    }

    /// The first tasks of the queues that could run now, most urgent first.
    #[inline]
    fn firsts(&self) -> impl Iterator<Item = &'static Slot> {
        self.own.queues.iter().filter_map(|queue| queue.first.get()).filter(|it| self.can_run(it))
    }

    /// The most urgent task that could run now. For the owner, who leaves the arrivals to those that
    /// are adding to them for as long as it can.
    #[inline]
    pub(crate) fn first(&self) -> Option<&'static Slot> {
        let is_overtaken = self.has_urgent.load(Relaxed) && self.has_urgent.swap(false, Acquire);
        self.firsts().next().filter(|_| !is_overtaken).or_else(|| self.find(|_| true))
    }

    /// The most urgent task that could run now and `suits`. For the owner.
    pub(crate) fn find(&self, suits: impl Fn(&'static Slot) -> bool) -> Option<&'static Slot> {
        self.sort(ptr::null_mut());
        self.firsts().find_map(|first| {
            iter::successors(Some(first), |slot| slot.next.get()).find(|slot| suits(slot))
        })
    }
}

impl Fifo {
    /// Adds the tasks that are linked from one to another.
    fn append(&self, first: Option<&'static Slot>, last: Option<&'static Slot>) {
        if first.is_some() {
            self.first.get().and(self.last.get()).map_or(&self.first, |last| &last.next).set(first);
            self.last.set(last);
        }
    }

    #[inline]
    pub(crate) fn pop(&self) -> Option<&'static Slot> {
        self.first.get().inspect(|first| self.first.set(first.next.get()))
    }
}
