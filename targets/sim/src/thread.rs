//! What the simulated kernel knows of a thread. An interrupt's handler is a thread too, above all others.

use std::{cmp::Reverse, ptr};

use threadbare_platform::Priority;

/// An index into the machine's threads. It is used again after a join.
pub(crate) type Id = usize;

/// The rank of a handler.
pub(crate) const HANDLER_RANK: i16 = i16::MAX;
/// The rank of `Priority::Normal`, which puts the greatest wish at 0.
const NORMAL_RANK: i16 = -(i8::MAX as i16);
/// The real-time priorities, as on Linux.
pub(crate) const REAL_TIME: std::ops::RangeInclusive<u8> = 1..=99;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    /// It runs, or waits for a core.
    Ready,
    Parked,
    Joining(Id),
    Ended,
}

/// What threadbare says that a thread sleeps on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wait {
    pub(crate) kind: &'static str,
    /// The object's address, or 0.
    pub(crate) address: usize,
    pub(crate) thread: Option<threadbare_platform::Name>,
}

pub(crate) struct Thread {
    pub(crate) name: String,
    /// How many threads were made before it.
    pub(crate) number: u64,
    pub(crate) state: State,
    pub(crate) wait: Option<Wait>,
    pub(crate) deadline: Option<u64>,
    pub(crate) tokens: u32,
    pub(crate) joiner: Option<Id>,
    /// The addresses of the mutexes that it owns.
    pub(crate) mutexes: Vec<usize>,
    /// The value of `Port::current`.
    pub(crate) local: *const (),

    pub(crate) priority: Priority,
    /// That of its priority, or one that it has been lent.
    pub(crate) rank: i16,
    /// Its place among threads of the same rank, from the `Schedule`.
    pub(crate) turn: i64,
    /// A bit for each core that it may use.
    pub(crate) affinity: u64,
    pub(crate) has_core: bool,
    pub(crate) last_core: usize,
    /// How many times over it has masked interrupts.
    pub(crate) masks: u32,

    /// The nanoseconds for which it must run before its next step.
    pub(crate) busy: u64,
    /// The steps whose time has yet to be added to `busy`.
    pub(crate) unpaid_steps: u64,
    pub(crate) cpu_time: u64,
}

impl Thread {
    pub(crate) fn new(name: String, priority: Priority, affinity: u64) -> Self {
        Self {
            name,
            number: 0,
            state: State::Ready,
            wait: None,
            deadline: None,
            tokens: 0,
            joiner: None,
            mutexes: Vec::new(),
            local: ptr::null(),
            priority,
            rank: rank_of(priority),
            turn: 0,
            affinity,
            has_core: false,
            last_core: 0,
            masks: 0,
            busy: 0,
            unpaid_steps: 0,
            cpu_time: 0,
        }
    }

    /// It runs on core 0, and no other handler interrupts it.
    pub(crate) fn handler(name: String) -> Self {
        Self { rank: HANDLER_RANK, ..Self::new(name, Priority::Fifo(u8::MAX), 1) }
    }

    /// Its own priority, or that of the rank that it has been lent.
    pub(crate) fn priority_in_force(&self) -> Priority {
        match u8::try_from(self.rank) {
            _ if self.priority.is_demand() && self.rank == rank_of(self.priority) => self.priority,
            Ok(level @ 1..) => Priority::Fifo(level),
            _ => Priority::from_level((self.rank - NORMAL_RANK).into()),
        }
    }

    pub(crate) fn can_block(&self) -> bool {
        self.masks == 0 && self.rank != HANDLER_RANK
    }

    /// Whether an equal may preempt it, on a machine that `has_time_slices`.
    pub(crate) fn takes_turns(&self, has_time_slices: bool) -> bool {
        has_time_slices && !matches!(self.priority, Priority::Fifo(_))
    }

    /// The thread with the least of these gets a core first. One that has masked interrupts keeps its own.
    pub(crate) fn precedence(&self) -> impl Ord + use<> {
        Reverse((self.has_core && self.masks != 0, self.rank, self.turn))
    }
}

/// Every real-time priority is above every wish.
pub(crate) fn rank_of(priority: Priority) -> i16 {
    match priority {
        Priority::Fifo(level) | Priority::RoundRobin(level) => level.into(),
        wish => NORMAL_RANK + i16::from(wish.level().unwrap_or(0)),
    }
}
