//! One task's place in the arena.
//!
//! ```text
//!          allocate          last prerequisite          claim            return, and all
//!   free ───────────► pending ───────────────► ready ─────────► started ───────────────► complete
//!    ▲                                                                   that it holds for   │
//!    └────────────────────────────── the last hold is released ──────────────────────────────┘
//! ```
//!
//! Slots are `'static` and all that threads share in them is atomic, so a stale pointer is safe to
//! read. What it shows means something only to one who holds the slot.

use core::{fmt, ptr};

use super::{
    counts::{Holds, Pending},
    edges::{EDGES, Edge},
    kind::{Kind, Outcome, Target, TargetCell},
    room::Room,
};
use crate::{
    atomic::{
        AtomicPtr, AtomicU8, AtomicU32, AtomicUsize, Ordering::*, UnsafeCell, const_array, const_fn,
    },
    cpu::prefetch_to_write,
    wait::Context,
};

/// Runs the closure in a slot, with the state that a named thread lends, or drops it given `None`.
///
/// Its contract: the caller has claimed the slot, whose room holds what was stored with this call.
/// The state is the caller's alone, and of the type that the slot's target and kind call for. The
/// call empties the room, so it is the last, unless a coroutine's poll is pending or panics.
pub(crate) type Call = unsafe fn(&'static Slot, Option<(&Context, *mut ())>);

/// An atomic `Option<&Slot>`.
#[derive(Debug)]
pub(crate) struct SlotPtr(AtomicPtr<Slot>);

impl SlotPtr {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self(AtomicPtr::new(ptr::null_mut()))
        }
    }

    #[inline]
    fn raw(slot: Option<&'static Slot>) -> *mut Slot {
        slot.map_or(ptr::null_mut(), |slot| ptr::from_ref(slot).cast_mut())
    }

    /// Acquire: pairs with each write, so that the slot is seen as its writer left it.
    #[inline]
    pub(crate) fn get(&self) -> Option<&'static Slot> {
        // SAFETY: only `'static` slots are stored.
        // UNMODELLED Acquire: each reader in a model also acquires by a hold, a claim or a fence.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    #[inline]
    pub(crate) fn set(&self, slot: Option<&'static Slot>) {
        // UNMODELLED Release: as in `get`, which it pairs with.
        self.0.store(Self::raw(slot), Release);
    }

    /// Swaps in a slot. Whoever finds that here also finds the old one in `copy`.
    #[inline]
    pub(crate) fn swap_noting(&self, slot: &'static Slot, copy: &Self) -> Option<&'static Slot> {
        let note = |old| (copy.0.store(old, Relaxed), Some(Self::raw(Some(slot)))).1;
        // SAFETY: as in `get`.
        unsafe { self.0.fetch_update(AcqRel, Relaxed, note).ok()?.as_ref() }
    }

    #[inline]
    pub(crate) fn replace_if(
        &self,
        old: Option<&'static Slot>,
        new: Option<&'static Slot>,
    ) -> bool {
        // Release: pairs with `swap_noting`. It acquires nothing, as the caller holds `old` already.
        self.0.compare_exchange(Self::raw(old), Self::raw(new), Release, Relaxed).is_ok()
    }
}

pub(crate) struct Work {
    pub(crate) call: Option<Call>,
    /// The closure, and then the result.
    pub(crate) room: Room,
}

/// Storage for one task of a [`Scheduler`](crate::task::Scheduler).
#[repr(C)]
#[cfg_attr(all(target_has_atomic = "64", target_pointer_width = "64"), repr(align(64)))]
pub struct Slot {
    pub(crate) holds: Holds,
    pub(crate) pending: Pending,
    /// The newest edge that waits for this task, or a null pointer tagged with its outcome.
    pub(super) dependants: AtomicPtr<Slot>,
    /// A bit for the seat of each waiter that needs this task.
    pub(crate) wanted: AtomicUsize,
    /// For forked work, the scope or task that cannot end before it.
    pub(crate) parent: SlotPtr,
    target: TargetCell,
    pub(crate) kind: AtomicU8,
    /// Which set of ready tasks it joins.
    pub(crate) lane: AtomicU8,
    /// Which of a named thread's queues it joins.
    pub(crate) queue: AtomicU8,
    #[cfg(feature = "async")]
    pub(crate) waking: crate::task::coroutine::Waking,
    /// How often it has been taken. Only its taker writes this, which saves a shared count's swap.
    #[cfg(target_pointer_width = "64")]
    pub(super) uses: AtomicU32,
    /// The link of whichever list has the slot.
    pub(crate) next: SlotPtr,
    /// The allocator's until the task is submitted, then its claimant's, and then its handle's.
    pub(crate) work: UnsafeCell<Work>,
    pub(crate) edges: [Edge; EDGES],
    /// Those that await or select on its completion.
    #[cfg(feature = "async")]
    pub(crate) awaiters: crate::wait::WaitList,
    /// A word of the scheduler's bit sets, which has nothing to do with this task.
    pub(crate) bits: AtomicUsize,
    /// As above. With narrower pointers, this is where it takes the place of padding.
    #[cfg(not(target_pointer_width = "64"))]
    pub(super) uses: AtomicU32,
    #[cfg(feature = "trace")]
    pub(crate) label: super::probes::Label,
}

// SAFETY: `work`, and the label's name with it, has one owner at a time and holds only what is
// `Send`. It changes hands with a Release and an Acquire: of a set's bit, an inbox, `pending`,
// `waking`, `holds` or `dependants`.
unsafe impl Sync for Slot {}

impl Slot {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self {
                holds: Holds::new(),
                pending: Pending::new(),
                dependants: AtomicPtr::new(ptr::null_mut()),
                wanted: AtomicUsize::new(0),
                parent: SlotPtr::new(),
                target: TargetCell::new(),
                kind: AtomicU8::new(0),
                lane: AtomicU8::new(0),
                queue: AtomicU8::new(0),
                #[cfg(feature = "async")]
                waking: crate::task::coroutine::Waking::new(),
                #[cfg(feature = "async")]
                awaiters: crate::wait::WaitList::new(),
                uses: AtomicU32::new(0),
                next: SlotPtr::new(),
                work: UnsafeCell::new(Work { call: None, room: Room::EMPTY }),
                edges: const_array![Edge::new(); EDGES],
                bits: AtomicUsize::new(0),
                #[cfg(feature = "trace")]
                label: super::probes::Label::new(),
            }
        }
    }

    /// Prepares a slot that was free. It awaits one arrival, and but for a child its maker holds it.
    #[inline]
    pub(crate) fn open(&self, kind: Kind, target: Target, lane: u8, parent: Option<&'static Self>) {
        self.target.set(target);
        self.kind.store(kind as u8, Relaxed);
        self.lane.store(lane, Relaxed);
        self.parent.set(parent);
        #[cfg(feature = "trace")]
        self.label.clear();
        self.wanted.store(0, Relaxed);
        self.dependants.store(ptr::null_mut(), Relaxed);
        self.pending.open(1, false);
        if kind == Kind::Scope {
            self.pending.start(false);
        }
        // A pipe holds its last task.
        let others = u32::from(kind != Kind::Child) + u32::from(matches!(target, Target::Pipe(_)));
        self.holds.open(1 + others, kind == Kind::Task);
    }

    #[inline]
    pub(crate) fn is(&self, kind: Kind) -> bool {
        self.kind.load(Relaxed) == kind as u8
    }

    #[inline]
    pub(crate) fn target(&self) -> Target {
        self.target.get()
    }

    /// Counts the arrival of a prerequisite, and returns whether it was the last.
    #[inline]
    pub(crate) fn arrive(&self, failed: bool) -> bool {
        !failed && !self.holds.has_handle() && self.pending.arrive_last()
            || self.pending.arrive(failed)
    }

    /// Marks a slot that the caller has claimed as started, and returns whether it may run.
    #[inline]
    pub(crate) fn start(&self) -> bool {
        self.pending.start(self.holds.has_handle())
    }

    #[inline]
    pub(crate) fn has_started(&self) -> bool {
        self.pending.has_started()
    }

    /// Whether a thread has yet to take it up, or to take it up again.
    pub(crate) fn needs_a_turn(&self) -> bool {
        #[cfg(feature = "async")]
        if self.is(Kind::Coroutine) {
            return self.outcome().is_none();
        }
        !self.has_started()
    }

    /// After the last arrival: its outcome, if it has nothing to run.
    #[inline]
    pub(crate) fn verdict(&self) -> Option<Outcome> {
        (self.has_started() || self.is(Kind::Gate))
            .then(|| if self.pending.is_doomed() { Outcome::Abandoned } else { Outcome::Done })
    }

    /// Starts to fetch what a task's thread will write, from the cache of the core that last did.
    #[inline(always)]
    pub(crate) fn prefetch(&self) {
        for offset in [0, 64, 128] {
            prefetch_to_write(ptr::from_ref(self).wrapping_byte_add(offset));
        }
    }

    /// Gives it a closure.
    ///
    /// # Safety
    ///
    /// The slot is new, and the caller's.
    #[inline]
    pub(crate) unsafe fn fill<F>(&self, closure: F, call: Call) {
        self.work.with_mut(|work| {
            // SAFETY: the caller's promise.
            let work = unsafe { &mut *work };
            work.call = Some(call);
            work.room.put(closure);
        });
    }

    /// Takes the closure, and leaves for the handle whatever `invoke` makes of it.
    ///
    /// # Safety
    ///
    /// The caller has claimed the slot, which holds an `F`.
    #[inline]
    pub(crate) unsafe fn consume<F, T>(&self, invoke: impl FnOnce(F) -> Option<T>) {
        // SAFETY: the caller's promise. The room is ours until a handle is offered the value, or the
        // task is complete.
        unsafe {
            let Some(value) = invoke(self.take()) else { return };
            self.work.with_mut(|work| (*work).room.put(value));
            if Room::must_drop::<T>() && !self.holds.offer_value() {
                drop(self.take::<T>());
            }
        }
    }

    /// # Safety
    ///
    /// The room is the caller's, and holds a `T`, which is not used again.
    #[inline(always)]
    pub(crate) unsafe fn take<T>(&self) -> T {
        // SAFETY: the caller's promise.
        self.work.with_mut(|work| unsafe { (*work).room.take() })
    }
}

impl fmt::Debug for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Slot").finish_non_exhaustive()
    }
}
