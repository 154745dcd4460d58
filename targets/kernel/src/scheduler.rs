//! Decides which thread each core runs. It touches no hardware, and its caller holds the lock.
//!
//! A ready thread is either *chosen* by one core, or waits in the queue of every core that it may run
//! on. No queue holds a thread that is more urgent than its core's chosen one. A core whose choice
//! changes is asked to switch, after which the chosen thread is also its *current* one.

use core::cell::Cell;

use crate::{
    ring::{Link, Ring},
    thread::{MAX_CORES, Policy, State, Thread},
};

/// What the scheduler knows and asks of the hardware.
pub trait Machine {
    const CORES: usize;
    /// Whether equals take turns.
    const SLICES: bool;

    /// Has `core` call [`Scheduler::switch`] once the lock is free and its handlers have returned.
    fn request_switch(core: usize);

    /// Has [`Scheduler::end_slice`] called before long, unless that has been asked for already.
    fn request_slice();
}

/// Where a thread goes among its equals.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    First,
    Last,
}

#[repr(C)] // The context switch, and `threads.py`, find the first two by their offsets.
pub struct Core {
    current: Cell<Option<&'static Thread>>,
    chosen: Cell<Option<&'static Thread>>,
    /// The bits of the threads in `queue`.
    bits: Cell<u32>,
    /// A ring for each priority, the most urgent first, and last that of the idle thread.
    queue: [Ring<Thread>; 33],
}

#[repr(C)]
pub struct Scheduler {
    cores: [Core; MAX_CORES],
}

fn link(core: usize) -> impl Fn(&Thread) -> &Link<Thread> + Copy {
    move |thread| &thread.links[core]
}

impl Core {
    #[inline(always)]
    fn ring(&self, bits: u32) -> &Ring<Thread> {
        &self.queue[bits.leading_zeros() as usize]
    }

    #[inline(always)]
    fn remove(&self, ring: &Ring<Thread>, thread: &'static Thread, index: usize) {
        if ring.remove(thread, link(index)) {
            self.bits.set(self.bits.get() & !thread.bit.get());
        }
    }

    /// The thread that is next in line. Only an idle core can have none.
    #[inline(always)]
    fn first(&self) -> Option<&'static Thread> {
        self.ring(self.bits.get()).first()
    }
}

impl Scheduler {
    pub const fn new() -> Self {
        Self {
            cores: [const {
                let (current, chosen) = (Cell::new(None), Cell::new(None));
                Core { current, chosen, bits: Cell::new(0), queue: [const { Ring::new() }; _] }
            }; _],
        }
    }

    /// Gives a core its idle thread. This precedes all else, for each core.
    pub fn add_core(&self, core: usize, idle: &'static Thread) {
        self.cores[core].current.set(Some(idle));
        self.cores[core].chosen.set(Some(idle));
    }

    /// The thread whose registers are in a core, once the kernel has started.
    #[inline(always)]
    pub fn current(&self, core: usize) -> Option<&'static Thread> {
        self.cores[core].current.get()
    }

    #[inline(always)]
    pub fn chosen(&self, core: usize) -> &'static Thread {
        // SAFETY: there is no thread to ask about until `add_core`, and this is never emptied.
        unsafe { self.cores[core].chosen.get().unwrap_unchecked() }
    }

    /// Makes a thread ready that is new or has been [blocked](Self::block).
    #[inline(always)]
    pub fn wake<M: Machine>(&self, thread: &'static Thread) {
        thread.state.set(State::Ready);
        if M::CORES == 1 && thread.bit.get() > self.chosen(0).bit.get() {
            self.preempt::<M>(0, thread);
        } else {
            self.enqueue::<M>(thread, Place::Last);
            if M::CORES > 1 {
                self.rebalance::<M>();
            }
        }
    }

    /// Takes the calling thread, which is ready, off its core.
    #[inline(always)]
    pub fn block<M: Machine>(&self, thread: &'static Thread, state: State) {
        thread.state.set(state);
        // The other core may have displaced the caller while it waited for the lock.
        match if M::CORES == 1 { Some(0) } else { self.core_of::<M>(thread) } {
            Some(core) => self.choose::<M>(core, self.pop::<M>(core)),
            None => self.dequeue::<M>(thread),
        }
    }

    /// Lets `change` alter a thread's priority or cores. A running thread stays ahead of its equals.
    pub fn change<M: Machine>(&self, thread: &'static Thread, change: impl FnOnce()) {
        if thread.state.get() != State::Ready {
            return change();
        }
        let core = self.core_of::<M>(thread);
        if core.is_none() {
            self.dequeue::<M>(thread);
        }
        change();
        self.enqueue::<M>(thread, if core.is_some() { Place::First } else { Place::Last });
        core.inspect(|&core| self.choose::<M>(core, self.pop::<M>(core)));
        self.rebalance::<M>();
    }

    /// Gives a core to the first equal of its chosen thread, if one waits.
    #[inline(always)]
    pub fn rotate<M: Machine>(&self, core: usize) {
        let thread = self.chosen(core);
        let ring = self.cores[core].ring(thread.bit.get());
        let Some(next) = ring.first() else { return };
        if M::CORES == 1 {
            // The ring does not end up empty, so the core's bits stay as they are.
            ring.rotate_in(next, thread, link(0));
        } else {
            self.dequeue::<M>(next);
            self.enqueue::<M>(thread, Place::Last);
        }
        self.choose::<M>(core, next);
        if M::CORES > 1 {
            self.rebalance::<M>();
        }
    }

    /// Ends the turn of each thread that takes turns. Returns whether any thread waits for a core.
    pub fn end_slice<M: Machine>(&self) -> bool {
        for core in (0..M::CORES).filter(|&core| takes_turns::<M>(self.chosen(core))) {
            self.rotate::<M>(core);
        }
        self.cores[..M::CORES].iter().any(|core| core.bits.get() != 0)
    }

    /// Returns the thread that a core runs next, given that it has saved its current one's registers.
    ///
    /// The registers of a thread that is moving here may still be in the other core. This core then
    /// idles, until the other has switched and asks it to try again. So neither core waits for the other.
    #[inline(always)]
    pub fn switch<M: Machine>(&self, core: usize) -> &'static Thread {
        let (this, mut next) = (&self.cores[core], self.chosen(core));
        if M::CORES > 1 {
            let other = 1 - core;
            if self.current(other).is_some_and(|current| current.is(next)) {
                next = this.ring(0).first().unwrap_or(next);
            }
            if self.current(core).is_some_and(|current| current.is(self.chosen(other))) {
                M::request_switch(other);
            }
        }
        this.current.set(Some(next));
        next
    }

    fn core_of<M: Machine>(&self, thread: &Thread) -> Option<usize> {
        (0..M::CORES).find(|&core| self.chosen(core).is(thread))
    }

    /// Gives cores to the threads that outrank their chosen ones, the least urgent core first.
    fn rebalance<M: Machine>(&self) {
        let bit = |&core: &usize| self.chosen(core).bit.get();
        let is_outranked =
            |core: &usize| self.cores[*core].first().is_some_and(|it| it.bit.get() > bit(core));
        while let Some(core) = (0..M::CORES).filter(is_outranked).min_by_key(bit) {
            self.preempt::<M>(core, self.pop::<M>(core));
        }
    }

    #[inline(always)]
    fn preempt<M: Machine>(&self, core: usize, by: &'static Thread) {
        let thread = self.chosen(core);
        // If it kept its place, an urgent thread that ran at the end of each slice would starve its equals.
        self.enqueue::<M>(
            thread,
            if takes_turns::<M>(thread) { Place::Last } else { Place::First },
        );
        self.choose::<M>(core, by);
    }

    #[inline(always)]
    fn choose<M: Machine>(&self, core: usize, thread: &'static Thread) {
        self.cores[core].chosen.set(Some(thread));
        M::request_switch(core);
    }

    #[inline(always)]
    fn pop<M: Machine>(&self, core: usize) -> &'static Thread {
        // SAFETY: no caller asks an idle core unless it has seen a thread there, and any other core has
        // at least its idle thread in the queue.
        let thread = unsafe { self.cores[core].first().unwrap_unchecked() };
        if M::CORES == 1 {
            // This spares a second search for the ring.
            let core = &self.cores[0];
            core.remove(core.ring(core.bits.get()), thread, 0);
        } else {
            self.dequeue::<M>(thread);
        }
        thread
    }

    #[inline(always)]
    fn enqueue<M: Machine>(&self, thread: &'static Thread, place: Place) {
        let bit = thread.bit.get();
        self.for_each_core::<M>(thread, |index, core| {
            let ring = core.ring(bit);
            ring.insert(thread, ring.first().filter(|_| place == Place::First), link(index));
            core.bits.set(core.bits.get() | bit);
        });
        if M::SLICES && bit != 0 {
            M::request_slice();
        }
    }

    #[inline(always)]
    fn dequeue<M: Machine>(&self, thread: &'static Thread) {
        self.for_each_core::<M>(thread, |index, core| {
            core.remove(core.ring(thread.bit.get()), thread, index)
        });
    }

    #[inline(always)]
    fn for_each_core<M: Machine>(&self, thread: &Thread, visit: impl Fn(usize, &Core)) {
        for index in 0..M::CORES {
            if M::CORES == 1 || thread.cores.get() & 1 << index != 0 {
                visit(index, &self.cores[index]);
            }
        }
    }
}

#[inline(always)]
fn takes_turns<M: Machine>(thread: &Thread) -> bool {
    M::SLICES && thread.policy.get() != Policy::Fifo
}

#[cfg(all(test, not(loom)))]
mod tests;
