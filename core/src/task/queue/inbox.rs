//! A named thread's queues.

use core::{iter, ptr};

use threadbare_platform::Name;

use crate::{
    atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicUsize, Ordering::*, const_array, const_fn},
    cpu::Padded,
    park::{fence_after_rmw, looking, signalling},
    port::{Locked, locked},
    task::arena::{Slot, SlotPtr},
    wait::Context,
};

/// The bits of a queue's number. The queues run in the order of their numbers.
pub(crate) const MAIN: usize = 1;
pub(crate) const UNHURRIED: usize = 2;
const QUEUES: usize = 4;

const CLOSED: *mut Slot = ptr::dangling_mut();

/// Each slot in a queue has a reference for that. Its task may have been retracted meanwhile.
pub(crate) struct Inbox {
    /// The id of the attached thread, or 0.
    owner: AtomicUsize,
    name: Locked<Option<Name>>,
    /// While a thread is attached: the inbox of its name before this one, and the address of our scheduler.
    older: AtomicPtr<Self>,
    scheduler: AtomicUsize,
    /// Whether it takes tasks while no thread is attached.
    pub(crate) stays_open: AtomicBool,
    pub(crate) is_asked_to_return: AtomicBool,
    /// For each queue, a stack of the tasks that have come since the owner last looked, or `CLOSED`.
    arrivals: [Padded<AtomicPtr<Slot>>; QUEUES],
    /// For each queue, the older tasks in order. Only the owner touches these and the next two.
    sorted: [SlotPtr; QUEUES],
    /// Bit 0 is set while a task of a local queue runs, and bit `MAIN` while one of a main queue does.
    pub(crate) running: AtomicU8,
    /// How many calls on the owner's stack rely on its being the owner.
    pub(crate) visits: AtomicUsize,
    #[cfg(feature = "async")]
    pub(crate) timers: crate::wait::TimerQueue,
}

impl Inbox {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self {
                owner: AtomicUsize::new(0),
                name: Locked::new(None),
                older: AtomicPtr::new(ptr::null_mut()),
                scheduler: AtomicUsize::new(0),
                stays_open: AtomicBool::new(false),
                is_asked_to_return: AtomicBool::new(false),
                arrivals: const_array![Padded(AtomicPtr::new(ptr::null_mut())); QUEUES],
                sorted: const_array![SlotPtr::new(); QUEUES],
                running: AtomicU8::new(0),
                visits: AtomicUsize::new(0),
                #[cfg(feature = "async")]
                timers: crate::wait::TimerQueue::new(),
            }
        }
    }

    #[inline]
    pub(crate) fn address(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    #[inline]
    pub(crate) fn owner(&self) -> usize {
        self.owner.load(Relaxed)
    }

    #[inline]
    pub(crate) fn is_owned_by(&self, cx: &Context) -> bool {
        self.owner() == cx.id().get()
    }

    pub(crate) fn owner_name(&self) -> Option<Name> {
        locked(|lock| self.name.get(lock)).filter(|_| self.owner() != 0)
    }

    /// Makes the caller the owner, unless there is one.
    pub(crate) fn acquire(&self, cx: &Context) -> bool {
        let name = cx.name();
        // Acquire: pairs with `release`.
        let is_ours = self.owner.compare_exchange(0, cx.id().get(), Acquire, Relaxed).is_ok();
        if is_ours {
            locked(|lock| self.name.set(lock, Some(name)));
        }
        is_ours
    }

    pub(crate) fn release(&self) {
        self.owner.store(0, Release);
    }

    /// The inboxes of the caller's names.
    fn attached(cx: &Context) -> impl Iterator<Item = &'static Self> {
        // SAFETY: `attach` links only `'static` inboxes.
        let follow = |inbox: *const Self| unsafe { inbox.as_ref() };
        iter::successors(follow(cx.local.tasks.named.get().cast()), move |it| {
            follow(it.older.load(Relaxed))
        })
    }

    /// Under how many of a scheduler's names the caller is attached.
    pub(crate) fn names(cx: &Context, scheduler: usize) -> usize {
        Self::attached(cx).filter(|inbox| inbox.scheduler.load(Relaxed) == scheduler).count()
    }

    /// For the owner: counts it among the caller's names.
    pub(crate) fn attach(&'static self, cx: &Context, scheduler: usize) {
        let older = cx.local.tasks.named.replace(ptr::from_ref(self).cast());
        self.older.store(older.cast_mut().cast(), Relaxed);
        self.scheduler.store(scheduler, Relaxed);
    }

    /// Undoes `attach`.
    pub(crate) fn detach(&self, cx: &Context) {
        let (named, older) = (&cx.local.tasks.named, self.older.load(Relaxed));
        match Self::attached(cx).find(|newer| ptr::eq(newer.older.load(Relaxed), self)) {
            Some(newer) => newer.older.store(older, Relaxed),
            None => named.update(|it| if it.addr() == self.address() { older.cast() } else { it }),
        }
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        // The first queue is closed first and opened last.
        self.arrivals[0].load(Relaxed) == CLOSED
    }

    pub(crate) fn open(&self) {
        self.arrivals
            .iter()
            .rev()
            .for_each(|top| _ = top.compare_exchange(CLOSED, ptr::null_mut(), Relaxed, Relaxed));
    }

    /// For the owner: refuses further tasks, and gives `discard` those that are queued.
    pub(crate) fn close(&self, mut discard: impl FnMut(&'static Slot)) {
        // Acquire: pairs with `push`.
        // UNMODELLED Acquire: the claim that follows acquires the task too.
        let tops = self.arrivals.each_ref().map(|top| top.swap(CLOSED, Acquire));
        for (sorted, top) in self.sorted.iter().zip(tops) {
            for mut next in [sorted.get(), Self::reverse(top)] {
                sorted.set(None);
                while let Some(slot) = next {
                    next = slot.next.get();
                    discard(slot);
                }
            }
        }
    }

    /// Adds a slot unless it is closed, and then fences as a waker does.
    #[inline]
    pub(crate) fn push(&self, queue: usize, slot: &'static Slot) -> bool {
        let push = |top: *mut Slot| {
            // SAFETY: only `'static` slots are stored, beside `CLOSED`.
            (top != CLOSED).then(|| slot.next.set(unsafe { top.as_ref() }))?;
            Some(ptr::from_ref(slot).cast_mut())
        };
        let is_pushed =
            self.arrivals[queue % QUEUES].fetch_update(signalling(), Relaxed, push).is_ok();
        fence_after_rmw();
        is_pushed
    }

    /// Turns a stack that the caller has taken into a list, oldest first.
    fn reverse(top: *mut Slot) -> Option<&'static Slot> {
        if top == CLOSED {
            return None;
        }
        // SAFETY: as in `push`.
        let (mut newest, mut oldest) = (unsafe { top.as_ref() }, None);
        while let Some(slot) = newest {
            newest = slot.next.get();
            slot.next.set(oldest.replace(slot));
        }
        oldest
    }

    /// The queues in the order of running, less those that a task is running from.
    #[inline]
    pub(crate) fn free_queues(running: u8) -> impl Iterator<Item = usize> {
        (0..QUEUES).filter(move |queue| running & 1 << (queue & MAIN) == 0)
    }

    /// For the owner: whether a queue has anything.
    #[inline]
    pub(crate) fn has_queued(&self, queue: usize) -> bool {
        let has_arrivals = |top: *mut Slot| !top.is_null() && top != CLOSED;
        self.sorted[queue % QUEUES].get().is_some()
            || has_arrivals(self.arrivals[queue % QUEUES].load(looking()))
    }

    /// For the owner: takes the oldest slot of a queue, with its reference.
    #[inline]
    pub(crate) fn pop(&self, queue: usize) -> Option<&'static Slot> {
        let (sorted, arrivals) = (&self.sorted[queue % QUEUES], &self.arrivals[queue % QUEUES]);
        // Acquire: pairs with `push`.
        let refill = || {
            self.has_queued(queue)
                .then(|| Self::reverse(arrivals.swap(ptr::null_mut(), Acquire)))?
        };
        sorted.get().or_else(refill).inspect(|slot| sorted.set(slot.next.get()))
    }
}
