//! The word that says how far a task has got.
//!
//! ```text
//!   spawn            last prerequisite           claim             return
//!   ─────► Waiting ───────────────────► Ready ─────────► Running ─────────► complete
//!             │                           ▲               │   │                 ▲
//!             │                           └─ wake ─ Idle ◄┘   └─► Waiting ──────┤
//!             │                                (a coroutine)   (`complete_after`)│
//!             └───────────────────── a gate or a trigger ───────────────────────┘
//! ```
//!
//! Only the change from `Ready` to `Running` gives the right to a task. A queue's entry is just a hint
//! that a slot may be ready, so a waiter can claim the task that it needs wherever that is queued.

use crate::{
    atomic::{AtomicU32, Ordering::*, const_fn},
    park::looking,
};

/// Which of the ready tasks run first. A task that has started is never interrupted for another.
///
/// A task's prerequisites, and whatever it waits for, are raised to its priority.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum TaskPriority {
    /// Before all others.
    High,
    /// The default.
    #[default]
    Normal,
    /// When nothing else is ready. A named thread treats it as normal.
    Background,
}

pub(crate) const PRIORITIES: usize = 3;
/// A lane is the ready work of one priority and of one of the first four [`Class`]es.
pub(crate) const LANES: usize = 4 * PRIORITIES;
/// How many prerequisites a slot has room for. More go through gates.
pub(crate) const EDGES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Waiting,
    Ready,
    Running,
    Idle,
}

/// What a slot is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A spawned closure.
    Task,
    /// No closure: it completes with its prerequisites.
    Gate,
    /// No closure: it is completed by hand.
    Trigger,
    /// A closure that borrows from its forker. It has no handle and no prerequisites.
    Fork,
    /// A spawned future, which is ready again each time that it is woken.
    Coroutine,
}

/// Which threads look for a task once it is ready.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    WorkerFork,
    WorkerTask,
    PoolFork,
    PoolJob,
    /// Its named thread.
    Inbox,
    /// The thread that spawned it, in a wait. No queue has it.
    Caller,
}

impl Class {
    #[inline]
    pub(crate) const fn lane(self, priority: usize) -> usize {
        self as usize * PRIORITIES + priority
    }
}

/// A value of the word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct State(u32);

/// A field's lowest bit, and its mask once shifted down.
type Field = (u32, u32);
const PHASE: Field = (0, 3);
const PRIORITY: Field = (2, 3);
const KIND: Field = (4, 7);
const CLASS: Field = (7, 7);
const INBOX_QUEUE: Field = (10, 3);
const PENDING: Field = (12, 7);
const LEVEL: Field = (26, 63);

impl State {
    /// It has been claimed, at least once.
    pub(crate) const STARTED: u32 = 1 << 16;
    /// It ends as abandoned, and its closure is dropped uncalled.
    pub(crate) const DOOMED: u32 = 1 << 17;
    /// Its context is stopped.
    pub(crate) const STOPPED: u32 = 1 << 18;
    /// A coroutine has been woken since its poll began.
    pub(crate) const WOKEN: u32 = 1 << 19;
    /// A wait's search has passed it, so waiters must hear when it is queued or comes to need more.
    pub(crate) const WATCHED: u32 = 1 << 20;
    /// It is in the list of a thread that is raising priorities.
    pub(crate) const RAISING: u32 = 1 << 21;
    /// Its handle has given up the result.
    pub(crate) const DETACHED: u32 = 1 << 22;
    /// The slot holds a result that has to be dropped.
    pub(crate) const HAS_VALUE: u32 = 1 << 23;
    /// A prerequisite's failure does not doom it.
    pub(crate) const ALWAYS: u32 = 1 << 24;
    /// A coroutine that a layout's drain stops.
    #[cfg(feature = "async")]
    pub(crate) const SOURCE: u32 = 1 << 25;

    /// It counts one arrival for each edge, and one for its spawner.
    #[inline]
    pub(crate) fn new(kind: Kind, class: Class) -> Self {
        let state = Self(0).set(KIND, kind as u32).set(CLASS, class as u32);
        state.with_priority(TaskPriority::Normal as usize).with_pending(EDGES + 1)
    }

    #[inline(always)]
    fn get(self, (shift, mask): Field) -> u32 {
        self.0 >> shift & mask
    }

    #[inline(always)]
    fn set(self, (shift, mask): Field, value: u32) -> Self {
        Self(self.0 & !(mask << shift) | value << shift)
    }

    #[inline(always)]
    pub(crate) fn has(self, flags: u32) -> bool {
        self.0 & flags != 0
    }

    #[inline(always)]
    pub(crate) fn with(self, flags: u32) -> Self {
        Self(self.0 | flags)
    }

    #[inline(always)]
    pub(crate) fn without(self, flags: u32) -> Self {
        Self(self.0 & !flags)
    }

    #[inline(always)]
    pub(crate) fn is_in(self, phase: Phase) -> bool {
        self.get(PHASE) == phase as u32
    }

    #[inline(always)]
    pub(crate) fn with_phase(self, phase: Phase) -> Self {
        self.set(PHASE, phase as u32)
    }

    #[inline(always)]
    pub(crate) fn is(self, kind: Kind) -> bool {
        self.get(KIND) == kind as u32
    }

    #[cfg(feature = "async")]
    #[inline(always)]
    pub(crate) fn with_kind(self, kind: Kind) -> Self {
        self.set(KIND, kind as u32)
    }

    #[inline(always)]
    pub(crate) fn is_for(self, class: Class) -> bool {
        self.get(CLASS) == class as u32
    }

    #[inline(always)]
    pub(crate) fn with_class(self, class: Class) -> Self {
        self.set(CLASS, class as u32)
    }

    /// A [`TaskPriority`]'s number, so less is more urgent.
    #[inline(always)]
    pub(crate) fn priority(self) -> usize {
        self.get(PRIORITY) as usize
    }

    #[inline(always)]
    pub(crate) fn with_priority(self, priority: usize) -> Self {
        self.set(PRIORITY, priority as u32)
    }

    /// Which of a named thread's four queues it joins.
    #[inline(always)]
    pub(crate) fn inbox_queue(self) -> usize {
        self.get(INBOX_QUEUE) as usize
    }

    #[inline(always)]
    pub(crate) fn with_inbox_queue(self, queue: usize) -> Self {
        self.set(INBOX_QUEUE, queue as u32)
    }

    /// How many arrivals it still waits for.
    #[inline(always)]
    pub(crate) fn pending(self) -> usize {
        self.get(PENDING) as usize
    }

    #[inline(always)]
    pub(crate) fn with_pending(self, pending: usize) -> Self {
        self.set(PENDING, pending as u32)
    }

    /// For the half of a join, how many joins it is inside, itself included. For all else, 0.
    #[inline(always)]
    pub(crate) fn level(self) -> u32 {
        self.get(LEVEL)
    }

    #[inline(always)]
    pub(crate) fn with_level(self, level: u32) -> Self {
        self.set(LEVEL, level.min(LEVEL.1))
    }

    /// Its lane, or `LANES` and more if its class has none.
    #[inline(always)]
    pub(crate) fn lane(self) -> usize {
        self.get(CLASS) as usize * PRIORITIES + self.priority()
    }

    /// Whether it has a closure or a future that nobody has claimed.
    #[inline]
    pub(crate) fn is_unstarted(self) -> bool {
        !self.has(Self::STARTED) && (self.is(Kind::Task) || self.is(Kind::Coroutine))
    }

    /// The state in which it is handed to `announce`. A named thread's task is ready only once its
    /// inbox holds the slot.
    #[inline]
    pub(crate) fn readied(self) -> Self {
        self.with_phase(if self.is_for(Class::Inbox) { Phase::Waiting } else { Phase::Ready })
    }
}

pub(crate) struct AtomicState(AtomicU32);

impl AtomicState {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self(AtomicU32::new(0))
        }
    }

    /// Acquire: pairs with each change, so that the slot is seen as its author left it.
    #[inline(always)]
    pub(crate) fn get(&self) -> State {
        // UNMODELLED Acquire: each reader in a model goes on to change the word, or has fenced.
        State(self.0.load(Acquire))
    }

    /// For a thread that has made a change elsewhere, and has fenced.
    #[inline(always)]
    pub(crate) fn get_after_fence(&self) -> State {
        State(self.0.load(looking()))
    }

    /// For the thread that has just allocated the slot. Release: pairs with a claim.
    #[inline(always)]
    pub(crate) fn reset(&self, state: State) {
        // Loom lets a plain store come before an update that read an older value, which no processor does.
        // UNMODELLED Release: it is for a claim through an entry of the slot's last fork, which no model leaves.
        if cfg!(loom) { _ = self.0.swap(state.0, Release) } else { self.0.store(state.0, Release) }
    }

    /// Changes the word unless `change` declines, and returns its old and its new value.
    ///
    /// AcqRel: each transition publishes what its author did, and sees what earlier ones did.
    #[inline(always)]
    pub(crate) fn update(&self, change: impl Fn(State) -> Option<State>) -> Option<(State, State)> {
        let mut old = self.get();
        loop {
            let new = change(old)?;
            // UNMODELLED Acquire: the load has acquired, unless the word has changed and changed back since.
            match self.0.compare_exchange_weak(old.0, new.0, AcqRel, Relaxed) {
                Ok(_) => return Some((old, new)),
                Err(_) => old = self.get(),
            }
        }
    }

    /// As `update`, for a change that cannot decline.
    #[inline(always)]
    pub(crate) fn change(&self, change: impl Fn(State) -> State) -> (State, State) {
        self.update(|state| Some(change(state))).unwrap_or((State(0), State(0)))
    }

    /// Sets flags, and returns the word as it was.
    #[inline]
    pub(crate) fn set(&self, flags: u32) -> State {
        self.change(|state| state.with(flags)).0
    }
}
