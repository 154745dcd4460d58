//! Threads that sleep, each with what it wants to hear of.

use core::cell::Cell;

use threadbare_platform::Instant;

use crate::{
    atomic::{AtomicU8, AtomicUsize, Ordering::*, const_array, const_fn},
    cpu::CACHED,
    park::{Parker, WaitCell, looking},
    probe::Wait,
    task::arena::ones,
    wait::{Link, Operation, WaitList},
};

/// How many can be woken one by one, and without the port's lock.
const ENTRIES: usize = match (cfg!(loom), CACHED) {
    (true, _) => 2,
    (_, true) => usize::BITS as usize,
    (_, false) => 4,
};

/// What wakes a sleeper.
#[derive(Clone, Copy)]
pub(crate) struct Interest {
    /// The address of the one thing that it waits for, which a waker only compares.
    pub(crate) address: usize,
    pub(crate) events: u8,
}

impl Interest {
    /// A watched slot has been queued or has come to need more.
    pub(crate) const CHANGE: u8 = 1;
    /// Any awaited slot is complete.
    pub(crate) const COMPLETION: u8 = 2;
    /// Work has been queued that has no threads of its own.
    pub(crate) const UNATTENDED: u8 = 4;
    /// A task has ended or a slot is free. The sleeper must count among the scheduler's observers.
    pub(crate) const PROGRESS: u8 = 8;
    /// A task, or the forker of some work, has been stopped.
    pub(crate) const STOP: u8 = 16;
    /// Work has been forked from what is at the address.
    pub(crate) const FORK: u8 = 32;
    /// As `UNATTENDED`, while the scheduler has been asked to end.
    pub(crate) const ENDING: u8 = 64;

    #[inline]
    pub(crate) fn has(self, events: u8) -> bool {
        self.events & events != 0
    }
}

struct Entry {
    cell: WaitCell,
    address: AtomicUsize,
    events: AtomicU8,
}

/// A sleeper's place, on its own stack.
#[derive(Default)]
pub struct Ticket {
    entry: Cell<usize>,
    link: Link,
}

pub(crate) struct Sleepers {
    /// A bit for each entry that is in use.
    taken: AtomicUsize,
    /// Those that found no entry. Any news wakes them all.
    pub(crate) overflow: WaitList,
    entries: [Entry; ENTRIES],
}

impl Sleepers {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self {
                taken: AtomicUsize::new(0),
                overflow: WaitList::new(),
                entries: const_array![Entry { cell: WaitCell::new(), address: AtomicUsize::new(0), events: AtomicU8::new(0) }; ENTRIES],
            }
        }
    }

    /// # Safety
    ///
    /// As for `Operation::register`.
    pub(crate) unsafe fn register(&self, ticket: &Ticket, parker: Parker, interest: Interest) {
        let first_free = |taken: usize| taken.trailing_ones() as usize;
        let take = |taken| (first_free(taken) < ENTRIES).then(|| taken | (taken + 1));
        // Acquire: pairs with `withdraw`.
        // UNMODELLED Acquire: both sleepers fence, and loom's fence orders more than it must.
        let (Ok(taken) | Err(taken)) = self.taken.fetch_update(Acquire, Relaxed, take);
        ticket.entry.set(first_free(taken));
        let Some(entry) = self.entries.get(first_free(taken)) else {
            // SAFETY: the caller's promise.
            return unsafe { self.overflow.register(&ticket.link, parker) };
        };
        entry.address.store(interest.address, Relaxed);
        entry.events.store(interest.events, Relaxed);
        // SAFETY: the caller's promise, and the entry is ours.
        unsafe { entry.cell.register(parker) }
    }

    /// # Safety
    ///
    /// As for `Operation::withdraw`.
    pub(crate) unsafe fn withdraw(&self, ticket: &Ticket) -> u32 {
        let Some(entry) = self.entries.get(ticket.entry.get()) else {
            // SAFETY: the caller's promise.
            return unsafe { self.overflow.withdraw(&ticket.link) };
        };
        let claims = entry.cell.withdraw();
        // UNMODELLED Release: as in `register`, which it pairs with.
        self.taken.fetch_and(!(1 << ticket.entry.get()), Release);
        claims
    }

    #[inline(always)]
    fn matching(&self, wants: impl Fn(Interest) -> bool) -> impl Iterator<Item = &WaitCell> {
        ones(self.taken.load(looking())).filter_map(move |position| {
            let Entry { cell, address, events } = self.entries.get(position)?;
            wants(Interest { address: address.load(looking()), events: events.load(looking()) })
                .then_some(cell)
        })
    }

    /// Wakes each that `wants` the news, after the caller's fence.
    #[inline]
    pub(crate) fn wake_all(&self, wants: impl Fn(Interest) -> bool) {
        self.matching(wants).for_each(WaitCell::claim);
        self.overflow.claim_all();
    }

    /// Wakes one that waits for an address, after the caller's fence, and returns whether there surely was one.
    #[inline(never)]
    pub(crate) fn wake_one(&self, address: usize) -> bool {
        let is_woken =
            self.matching(|interest| interest.address == address).any(WaitCell::try_claim);
        if !is_woken {
            self.overflow.claim_all();
        }
        is_woken
    }
}

/// A wait for a condition, among some sleepers.
pub(crate) struct Until<'a, F> {
    pub(super) sleepers: &'a Sleepers,
    pub(super) interest: Interest,
    pub(super) condition: F,
    /// When to wake for timers.
    pub(crate) due: Option<&'a dyn Fn() -> Option<Instant>>,
    pub(crate) subject: Wait,
}

impl<T, F: FnMut() -> Option<T>> Operation for Until<'_, F> {
    type Output = T;
    type Link = Ticket;

    #[inline]
    fn attempt(&mut self, _: Option<&Ticket>) -> Option<T> {
        (self.condition)()
    }

    unsafe fn register(&self, ticket: &Ticket, parker: Parker) {
        // SAFETY: the caller's promise.
        unsafe { self.sleepers.register(ticket, parker, self.interest) }
    }

    unsafe fn withdraw(&self, ticket: &Ticket) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { self.sleepers.withdraw(ticket) }
    }

    fn due(&self) -> Option<Instant> {
        self.due?()
    }

    fn subject(&self) -> Wait {
        self.subject
    }
}
