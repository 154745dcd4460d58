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

use super::{Pool, TaskError, inbox::Inbox, room::Room};
use crate::{
    atomic::{
        AtomicPtr, AtomicU8, AtomicU32, AtomicUsize, Ordering::*, UnsafeCell, const_array, const_fn,
    },
    wait::Context,
};

/// Prerequisites that a slot has room for. More go through gates.
pub(super) const EDGES: usize = 3;
/// Once a task has returned, this edge leads to what it holds its completion back for.
pub(super) const HELD_EDGE: usize = 0;
/// While a task runs, this edge shows what it waits for. It is in no list.
pub(super) const WAIT_EDGE: usize = 1;
/// Of a task in a pipe, this edge leads to the one before, whose failure does not matter.
pub(super) const PIPE_EDGE: usize = 2;

/// The low bits of a pointer, which carry an edge's number, an outcome or a kind of target.
const TAG: usize = 0b11;

/// Runs the closure in a slot, with the state that a named thread lends, or drops it given `None`.
///
/// Its contract: the caller has claimed the slot, whose room holds what was stored with this call.
/// The state is the caller's alone, and of the type that the slot's target and kind call for. The
/// call empties the room, so it is the last, unless a coroutine's poll is pending or panics.
pub(super) type Call = unsafe fn(&'static Slot, Option<(&Context, *mut ())>);

/// How a task ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Done = 1,
    Panicked,
    Abandoned,
}

impl Outcome {
    pub(super) fn result(self) -> Result<(), TaskError> {
        match self {
            Self::Done => Ok(()),
            Self::Panicked => Err(TaskError::Panicked),
            Self::Abandoned => Err(TaskError::Abandoned),
        }
    }
}

/// What a slot is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A spawned closure.
    Task,
    /// No closure: it completes with its prerequisites.
    Gate,
    /// No closure: it is completed by hand.
    Trigger,
    /// No closure: it completes with its children.
    Scope,
    /// A closure that its parent, a scope, counts.
    Child,
    /// The second half of a join.
    Half,
    /// A spawned future, which is queued again each time that it is woken.
    #[cfg(feature = "async")]
    Coroutine,
}

/// Where a task runs.
#[derive(Clone, Copy)]
pub(super) enum Target {
    Workers,
    Named(&'static Inbox),
    /// A pipe, by its last task.
    Pipe(&'static SlotPtr),
    Pool(&'static Pool),
}

/// An atomic `Option<&Slot>`.
#[derive(Debug)]
pub(super) struct SlotPtr(AtomicPtr<Slot>);

impl SlotPtr {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self(AtomicPtr::new(ptr::null_mut()))
        }
    }

    #[inline]
    fn raw(slot: Option<&'static Slot>) -> *mut Slot {
        slot.map_or(ptr::null_mut(), |slot| ptr::from_ref(slot).cast_mut())
    }

    /// Acquire: pairs with each write, so that the slot is seen as its writer left it.
    #[inline]
    pub(super) fn get(&self) -> Option<&'static Slot> {
        // SAFETY: only `'static` slots are stored.
        // UNMODELLED Acquire: each reader in a model also acquires by a hold, a claim or a fence.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    #[inline]
    pub(super) fn set(&self, slot: Option<&'static Slot>) {
        self.0.store(Self::raw(slot), Release);
    }

    #[inline]
    pub(super) fn swap(&self, slot: Option<&'static Slot>) -> Option<&'static Slot> {
        // SAFETY: as in `get`.
        unsafe { self.0.swap(Self::raw(slot), AcqRel).as_ref() }
    }

    #[inline]
    pub(super) fn replace_if(
        &self,
        old: Option<&'static Slot>,
        new: Option<&'static Slot>,
    ) -> bool {
        // Release: pairs with `swap`. It acquires nothing, as the caller holds `old` already.
        self.0.compare_exchange(Self::raw(old), Self::raw(new), Release, Relaxed).is_ok()
    }
}

/// A task's need of another.
pub(super) struct Edge {
    /// Cleared before the prerequisite's slot can be reused.
    pub(super) prerequisite: SlotPtr,
    /// The next edge in the prerequisite's list: a slot, tagged with the edge's number.
    next: AtomicPtr<Slot>,
}

pub(super) struct Work {
    pub(super) call: Option<Call>,
    /// The closure, and then the result.
    pub(super) room: Room,
}

/// Storage for one task of a [`Scheduler`](super::Scheduler).
#[repr(C)]
#[cfg_attr(all(target_has_atomic = "64", target_pointer_width = "64"), repr(align(64)))]
pub struct Slot {
    /// Holds, in units of `ONE`, and `HANDLE` and `VALUE`. The task has one until it is complete.
    holds: AtomicU32,
    /// Arrivals still to come, in units of `ONE`, and `STARTED` and `DOOMED`.
    pending: AtomicU32,
    /// The newest edge that waits for this task, or a null pointer tagged with its outcome.
    dependants: AtomicPtr<Slot>,
    /// A bit for the seat of each waiter that needs this task.
    pub(super) wanted: AtomicUsize,
    /// For forked work, the scope or task that cannot end before it.
    pub(super) parent: SlotPtr,
    target: AtomicPtr<()>,
    pub(super) kind: AtomicU8,
    /// Which set of ready tasks it joins.
    pub(super) lane: AtomicU8,
    /// Which of a named thread's queues it joins.
    pub(super) queue: AtomicU8,
    #[cfg(feature = "async")]
    pub(super) waking: super::coroutine::Waking,
    /// Those that await or select on its completion.
    #[cfg(feature = "async")]
    pub(super) awaiters: crate::wait::WaitList,
    /// The link of whichever list has the slot.
    pub(super) next: SlotPtr,
    /// The allocator's until the task is submitted, then its claimant's, and then its handle's.
    pub(super) work: UnsafeCell<Work>,
    pub(super) edges: [Edge; EDGES],
    /// A word of the scheduler's bit sets, which has nothing to do with this task.
    pub(super) bits: AtomicUsize,
    #[cfg(feature = "trace")]
    pub(super) label: super::probes::Label,
}

// SAFETY: `work`, and the label's name with it, has one owner at a time and holds only what is
// `Send`. It changes hands with a Release and an Acquire: of a set's bit, an inbox, `pending`,
// `waking` or `holds`.
unsafe impl Sync for Slot {}

impl Slot {
    const ONE: u32 = 1 << 2;
    /// A `Task` may still take the result.
    const HANDLE: u32 = 1;
    /// The room holds a result.
    const VALUE: u32 = 2;
    const STARTED: u32 = 1;
    /// It is to be abandoned.
    const DOOMED: u32 = 2;

    const_fn! {
        pub(super) const fn new() -> Self {
            Self {
                holds: AtomicU32::new(0),
                pending: AtomicU32::new(0),
                dependants: AtomicPtr::new(ptr::null_mut()),
                wanted: AtomicUsize::new(0),
                parent: SlotPtr::new(),
                target: AtomicPtr::new(ptr::null_mut()),
                kind: AtomicU8::new(0),
                lane: AtomicU8::new(0),
                queue: AtomicU8::new(0),
                #[cfg(feature = "async")]
                waking: super::coroutine::Waking::new(),
                #[cfg(feature = "async")]
                awaiters: crate::wait::WaitList::new(),
                next: SlotPtr::new(),
                work: UnsafeCell::new(Work { call: None, room: Room::EMPTY }),
                edges: const_array![
                    Edge { prerequisite: SlotPtr::new(), next: AtomicPtr::new(ptr::null_mut()) };
                    EDGES
                ],
                bits: AtomicUsize::new(0),
                #[cfg(feature = "trace")]
                label: super::probes::Label::new(),
            }
        }
    }

    /// Prepares a slot that was free. It awaits one arrival, and but for a child its maker holds it.
    #[inline]
    pub(super) fn open(&self, kind: Kind, target: Target, lane: u8, parent: Option<&'static Self>) {
        let (address, tag): (*const (), _) = match target {
            Target::Workers => (ptr::null(), 0),
            Target::Named(inbox) => (ptr::from_ref(inbox).cast(), 1),
            Target::Pipe(last) => (ptr::from_ref(last).cast(), 2),
            Target::Pool(pool) => (ptr::from_ref(pool).cast(), 3),
        };
        // Release: pairs with `target`, which a scan calls without a hold.
        self.target.store(address.map_addr(|address| address | tag).cast_mut(), Release);
        self.kind.store(kind as u8, Relaxed);
        self.lane.store(lane, Relaxed);
        self.parent.set(parent);
        #[cfg(feature = "trace")]
        self.label.clear();
        self.wanted.store(0, Relaxed);
        self.dependants.store(ptr::null_mut(), Relaxed);
        self.pending
            .store(Self::ONE | if kind == Kind::Scope { Self::STARTED } else { 0 }, Relaxed);
        let holds = match kind {
            Kind::Child => Self::ONE,
            Kind::Task => (2 * Self::ONE) | Self::HANDLE,
            _ => 2 * Self::ONE,
        };
        // Release: pairs with `try_hold`.
        self.holds.store(holds, Release);
    }

    #[inline]
    pub(super) fn is(&self, kind: Kind) -> bool {
        self.kind.load(Relaxed) == kind as u8
    }

    #[inline]
    pub(super) fn target(&self) -> Target {
        let tagged = self.target.load(Acquire);
        let address = tagged.map_addr(|address| address & !TAG);
        // SAFETY: `open` tagged a `'static` reference with its type.
        unsafe {
            match tagged.addr() & TAG {
                0 => Target::Workers,
                1 => Target::Named(&*address.cast()),
                2 => Target::Pipe(&*address.cast()),
                _ => Target::Pool(&*address.cast()),
            }
        }
    }

    /// Takes a hold, unless the slot is free.
    pub(super) fn try_hold(&self) -> bool {
        let more = |holds: u32| {
            assert!(holds < u32::MAX / 2, "too many handles of one task have been leaked");
            (holds >= Self::ONE).then_some(holds + Self::ONE)
        };
        // Acquire: pairs with `open`.
        self.holds.fetch_update(Acquire, Relaxed, more).is_ok()
    }

    /// Gives up a hold, and returns whether it was the last.
    #[inline]
    pub(super) fn let_go(&self) -> bool {
        // AcqRel: every use of the slot comes before its reuse.
        self.holds.fetch_sub(Self::ONE, AcqRel) < 2 * Self::ONE
    }

    /// Says that the room holds a result, and returns whether a handle will see to it.
    #[inline]
    pub(super) fn offer_value(&self) -> bool {
        // Release: pairs with `give_up_value`. A handle that went first never touched the room, so
        // there is nothing to acquire from it.
        self.holds.fetch_or(Self::VALUE, Release) & Self::HANDLE != 0
    }

    /// Says that the handle is going, and returns whether it must see to a result.
    #[inline]
    pub(super) fn give_up_value(&self) -> bool {
        // Acquire: pairs with `offer_value`.
        self.holds.fetch_and(!Self::HANDLE, Acquire) & Self::VALUE != 0
    }

    /// Counts one more arrival to come. The caller's own has yet to.
    #[inline]
    pub(super) fn expect(&self) {
        self.pending.fetch_add(Self::ONE, Relaxed);
    }

    #[inline]
    pub(super) fn expected(&self) -> u32 {
        self.pending.load(Relaxed) / Self::ONE
    }

    /// Counts an arrival, and returns whether it was the last.
    #[inline]
    pub(super) fn arrive(&self, failed: bool) -> bool {
        if failed {
            self.pending.fetch_or(Self::DOOMED, Relaxed);
        }
        // AcqRel: the last to arrive sees the work of all.
        self.pending.fetch_sub(Self::ONE, AcqRel) < 2 * Self::ONE
    }

    /// Marks it started, and returns whether nobody had started or doomed it.
    #[inline]
    pub(super) fn start(&self) -> bool {
        self.pending.swap(Self::STARTED | Self::ONE, Relaxed) & (Self::STARTED | Self::DOOMED) == 0
    }

    /// Makes sure that it never runs, unless it has started.
    pub(super) fn doom(&self) -> bool {
        let doom = |pending| (pending & Self::STARTED == 0).then_some(pending | Self::DOOMED);
        self.pending.fetch_update(Relaxed, Relaxed, doom).is_ok()
    }

    #[inline]
    pub(super) fn has_started(&self) -> bool {
        self.pending.load(Relaxed) & Self::STARTED != 0
    }

    /// Whether a thread has yet to take it up, or to take it up again.
    pub(super) fn needs_a_turn(&self) -> bool {
        #[cfg(feature = "async")]
        if self.is(Kind::Coroutine) {
            return self.outcome().is_none();
        }
        !self.has_started()
    }

    /// After the last arrival: its outcome, if it has nothing to run.
    #[inline]
    pub(super) fn verdict(&self) -> Option<Outcome> {
        let pending = self.pending.load(Relaxed);
        (pending & Self::STARTED != 0 || self.is(Kind::Gate))
            .then_some(if pending & Self::DOOMED == 0 { Outcome::Done } else { Outcome::Abandoned })
    }

    #[inline]
    pub(super) fn outcome(&self) -> Option<Outcome> {
        // Acquire: pairs with `close`.
        Self::decode(self.dependants.load(Acquire))
    }

    #[inline]
    fn decode(dependants: *mut Self) -> Option<Outcome> {
        [Outcome::Done, Outcome::Panicked, Outcome::Abandoned]
            .into_iter()
            .find(|&outcome| dependants.addr() == outcome as usize)
    }

    #[inline]
    fn edge(tagged: *mut Self) -> Option<(&'static Self, usize, &'static Edge)> {
        // SAFETY: `link` tagged a `'static` slot.
        let slot = unsafe { tagged.map_addr(|address| address & !TAG).as_ref() }?;
        let number = tagged.addr() & TAG;
        Some((slot, number, slot.edges.get(number)?))
    }

    /// Puts an edge in the list of a prerequisite that the caller holds, or returns its outcome.
    pub(super) fn link(
        &'static self,
        number: usize,
        prerequisite: &'static Self,
    ) -> Option<Outcome> {
        let tagged = ptr::from_ref(self).cast_mut().map_addr(|address| address | number);
        let edge = self.edges.get(number)?;
        edge.prerequisite.set(Some(prerequisite));
        let push = |newest| {
            edge.next.store(newest, Relaxed);
            Self::decode(newest).is_none().then_some(tagged)
        };
        // Pairs with `close`: it sees the edge, or we see the prerequisite's work. A swap that
        // succeeds need not acquire, as we do not follow the list.
        let closed = prerequisite.dependants.fetch_update(Release, Acquire, push).err()?;
        edge.prerequisite.set(None);
        Self::decode(closed)
    }

    /// Makes it complete, and yields each dependant with the number of its edge, oldest first.
    #[inline]
    pub(super) fn close(&self, outcome: Outcome) -> impl Iterator<Item = (&'static Self, usize)> {
        let mut newest =
            self.dependants.swap(ptr::without_provenance_mut(outcome as usize), AcqRel);
        let mut oldest = ptr::null_mut();
        while let Some((.., edge)) = Self::edge(newest) {
            let older = edge.next.load(Relaxed);
            edge.next.store(oldest, Relaxed);
            (oldest, newest) = (newest, older);
        }
        core::iter::from_fn(move || {
            let (dependant, number, edge) = Self::edge(oldest)?;
            oldest = edge.next.load(Relaxed);
            edge.prerequisite.set(None);
            Some((dependant, number))
        })
    }
}

impl fmt::Debug for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Slot").finish_non_exhaustive()
    }
}
