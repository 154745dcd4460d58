//! One thread's priority.
//!
//! POSIX gives levels only to the real-time policies. So the named priorities are levels around the
//! program's first where that has such a policy, as on an RTOS, and elsewhere are all the same.

use core::{
    ffi::c_int,
    sync::atomic::{AtomicBool, AtomicI16, AtomicI32, AtomicUsize, Ordering::Relaxed},
};

use threadbare_platform::{Affinity, CoreSet, Error, Priority};

use super::native::{self, FIFO, ROUND_ROBIN};
use crate::process;

/// The policy and level of `Priority::Normal`. Relaxed: `process::ensure_ready` orders them.
static NORMAL: [AtomicI32; 2] = [const { AtomicI32::new(0) }; 2];

/// The rank of every thread that has no real-time policy.
const TIME_SHARING: i16 = -1;

/// # Safety
///
/// It has no precondition on these systems.
pub unsafe fn initialise() {
    let (policy, level) = native::normal();
    NORMAL[0].store(policy, Relaxed);
    NORMAL[1].store(level, Relaxed);
}

fn normal() -> (c_int, c_int) {
    process::ensure_ready();
    (NORMAL[0].load(Relaxed), NORMAL[1].load(Relaxed))
}

/// Whether the named priorities differ.
pub fn has_priorities() -> bool {
    rank(normal()) != TIME_SHARING
}

/// The level, and then the policy.
fn rank((policy, level): (c_int, c_int)) -> i16 {
    match policy {
        FIFO => 2 * level as i16,
        ROUND_ROBIN => 2 * level as i16 + 1,
        _ => TIME_SHARING,
    }
}

/// The rank that `priority` asks for.
fn asked(priority: Priority) -> Result<i16, Error> {
    let (policy, level) = match priority {
        Priority::Fifo(level) => (FIFO, level.into()),
        Priority::RoundRobin(level) => (ROUND_ROBIN, level.into()),
        _ if !has_priorities() => return Ok(TIME_SHARING),
        wish => {
            let ((policy, level), offset) = (normal(), wish.offset(1).unwrap_or(0));
            let (min, max) = native::levels(policy).into_inner();
            (policy, (level + offset).clamp(min, max))
        }
    };
    match native::levels(policy) {
        levels if levels.contains(&level) => Ok(rank((policy, level))),
        levels => {
            Err(Error::PriorityOutOfRange { min: *levels.start() as u8, max: *levels.end() as u8 })
        }
    }
}

/// A thread, as the scheduler knows it. Its methods are only for a thread that is attached and exists.
///
/// Its fields are `Relaxed`. Whoever hands the thread to others orders them after `attach` and the first
/// priority, and later changes are made under the port's lock.
#[derive(Debug, Default)]
pub struct Task {
    id: AtomicUsize,
    /// What the thread was last given. The system's own answer may include what the port's lock has lent
    /// it, and is not there once the thread has ended.
    rank: AtomicI16,
    is_demand: AtomicBool,
    /// The policy and level that `TIME_SHARING` stands for.
    time_sharing: [AtomicI32; 2],
}

impl Task {
    pub fn attach(&self) {
        self.id.store(native::caller(), Relaxed);
        // SAFETY: the caller exists.
        let own = unsafe { native::get(native::caller()) };
        self.rank.store(rank(own), Relaxed);
        let (policy, level) = if rank(own) == TIME_SHARING { own } else { normal() };
        self.time_sharing[0].store(policy, Relaxed);
        self.time_sharing[1].store(level, Relaxed);
    }

    /// The policy and level of a rank.
    fn schedule(&self, rank: i16) -> (c_int, c_int) {
        match rank {
            TIME_SHARING => {
                (self.time_sharing[0].load(Relaxed), self.time_sharing[1].load(Relaxed))
            }
            _ => (if rank % 2 == 0 { FIFO } else { ROUND_ROBIN }, (rank / 2).into()),
        }
    }

    pub fn is_caller(&self) -> bool {
        self.id.load(Relaxed) == native::caller()
    }

    fn apply(&self, rank: i16) -> Result<(), Error> {
        if rank == self.rank() {
            return Ok(());
        }
        let (policy, level) = self.schedule(rank);
        // SAFETY: the thread exists.
        match unsafe { native::set(self.id.load(Relaxed), policy, level) } {
            0 => self.rank.store(rank, Relaxed),
            libc::EPERM => return Err(Error::PriorityDenied),
            code => return Err(Error::Kernel(code)),
        }
        Ok(())
    }

    pub fn set_priority(&self, priority: Priority) -> Result<(), Error> {
        self.set_priority_with_loan(priority, TIME_SHARING).map(drop)
    }

    pub fn set_priority_with_loan(&self, priority: Priority, loan: i16) -> Result<i16, Error> {
        let own = asked(priority)?;
        let result = self.apply(own.max(loan));
        if priority.is_demand() {
            result?;
        }
        self.is_demand.store(priority.is_demand(), Relaxed);
        Ok(own)
    }

    pub fn priority(&self) -> Priority {
        let (policy, level) = self.schedule(self.rank());
        match policy {
            _ if self.rank() == TIME_SHARING => Priority::Normal,
            _ if has_priorities() && !self.is_demand.load(Relaxed) => {
                Priority::from_offset(level - normal().1, 1)
            }
            FIFO => Priority::Fifo(level as u8),
            _ => Priority::RoundRobin(level as u8),
        }
    }

    pub fn rank(&self) -> i16 {
        self.rank.load(Relaxed)
    }

    pub fn set_rank(&self, rank: i16) {
        _ = self.apply(rank);
    }

    pub fn set_affinity(&self, wanted: &Affinity) -> Result<(), Error> {
        crate::without_affinity(wanted)
    }

    pub fn affinity(&self) -> Option<CoreSet> {
        None
    }
}
