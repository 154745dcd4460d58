//! One thread's priority.
//!
//! A thread keeps its quality-of-service class until it is given a real-time priority. Only the
//! thread itself can change its class, so other threads raise it by an override. Overrides have no
//! effect on a thread that has left the classes, which is given levels instead.

use core::sync::atomic::{AtomicI16, AtomicUsize, Ordering::Relaxed};

use threadbare_platform::{Affinity, CoreSet, Error, Priority};

use super::{
    class::{Class, Override},
    port_name::PortName,
    schedule::Schedule,
};
use crate::process;

/// Stands for no rank, and is less than any.
const NONE: i16 = 0;

/// A thread, as the scheduler knows it.
///
/// Its fields are `Relaxed`. Whoever hands the thread to others orders them after `attach` and the
/// first priority, and later changes are made under the port's lock.
#[derive(Debug, Default)]
pub struct Task {
    id: AtomicUsize,
    /// The rank of a class that another thread has chosen, and this one has yet to enter.
    pending: AtomicI16,
    /// The rank that has been lent, while the thread has a class.
    loan: AtomicI16,
    /// Raises the thread to the greater of `pending` and `loan`.
    raised: Override,
    port_name: PortName,
}

impl Task {
    pub fn attach(&self) {
        // SAFETY: it has no precondition.
        self.id.store(unsafe { libc::pthread_self() }, Relaxed);
        self.port_name.keep_own();
    }

    fn id(&self) -> libc::pthread_t {
        self.id.load(Relaxed)
    }

    pub fn set_priority(&self, priority: Priority) -> Result<(), Error> {
        self.set_priority_with_loan(priority, NONE).map(drop)
    }

    pub fn set_priority_with_loan(&self, priority: Priority, loan: i16) -> Result<i16, Error> {
        let own = Schedule::asked(priority)?.rank();
        if priority.is_demand() || Class::of(self.id()).is_none() {
            let result = Schedule::from_rank(own.max(loan)).apply(self.id());
            if priority.is_demand() {
                result?;
            }
            self.pending.store(NONE, Relaxed);
            self.lend(NONE);
        } else {
            self.pending.store(own, Relaxed);
            self.loan.store(if loan > own { loan } else { NONE }, Relaxed);
            // SAFETY: it has no precondition.
            if self.id() == unsafe { libc::pthread_self() } {
                self.enter_pending();
            } else {
                self.update_override();
            }
        }
        Ok(own)
    }

    /// Enters the class that another thread has chosen, if any. The thread itself calls this, without
    /// the port's lock.
    #[inline]
    pub fn adopt_class(&self) {
        if self.pending.load(Relaxed) != NONE {
            process::lock();
            self.enter_pending();
            // SAFETY: this thread has just taken the lock.
            unsafe { process::unlock() };
        }
    }

    fn enter_pending(&self) {
        let pending = self.pending.load(Relaxed);
        if pending != NONE {
            if self.loan.load(Relaxed) != NONE {
                // The old class may be all that holds the thread as high as its loan.
                self.update_override();
            }
            Class::covering(Schedule::from_rank(pending).level).enter();
            self.pending.store(NONE, Relaxed);
            self.update_override();
        }
    }

    fn lend(&self, loan: i16) {
        self.loan.store(loan, Relaxed);
        self.update_override();
    }

    fn update_override(&self) {
        match self.pending.load(Relaxed).max(self.loan.load(Relaxed)) {
            NONE => self.raised.end(),
            rank => self.raised.start(self.id(), Class::covering(Schedule::from_rank(rank).level)),
        }
    }

    /// The rank of the thread's own class, unless it has left the classes.
    fn class_rank(&self) -> Option<i16> {
        let entered = Schedule::from(Class::of(self.id())?).rank();
        let pending = self.pending.load(Relaxed);
        Some(if pending == NONE { entered } else { pending })
    }

    pub fn priority(&self) -> Priority {
        let schedule = Schedule::from_rank(self.rank());
        // A real-time loan to a thread with a class is only an override.
        match Class::of(self.id()) {
            Some(_) => Class::name(Class::covering(schedule.level).level),
            None => schedule.priority(),
        }
    }

    pub fn rank(&self) -> i16 {
        match self.class_rank() {
            Some(own) => own.max(self.loan.load(Relaxed)),
            None => Schedule::of(self.id()).rank(),
        }
    }

    pub fn set_rank(&self, rank: i16) {
        match self.class_rank() {
            Some(own) => self.lend(if rank > own { rank } else { NONE }),
            None => _ = Schedule::from_rank(rank).apply(self.id()),
        }
    }

    pub fn set_affinity(&self, wanted: &Affinity) -> Result<(), Error> {
        crate::without_affinity(wanted)
    }

    pub fn affinity(&self) -> Option<CoreSet> {
        None
    }
}
