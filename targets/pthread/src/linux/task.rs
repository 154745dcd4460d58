//! One thread's priority, cores and CPU time.

use core::{
    sync::atomic::{AtomicBool, AtomicI16, Ordering::Relaxed},
    time::Duration,
};

use libc::pid_t;
use threadbare_platform::{Affinity, CoreSet, Error, Priority};

use super::{
    affinity, defaults,
    id::Id,
    schedule::{self, Schedule},
    usage,
};

/// A thread, as the scheduler knows it. In the child of a fork, another thread's `Task` reads as the
/// defaults and changes nothing.
///
/// Its fields are `Relaxed`: whoever hands the thread to others orders them after `attach`.
#[derive(Debug, Default)]
pub struct Task {
    id: Id,
    /// Whether the last priority set was a real-time one. In a process that was started real-time,
    /// the kernel's state alone cannot tell that from a named one.
    demanded: AtomicBool,
    /// The rank of `Normal` when a priority was last set, or zero. Named priorities read back
    /// relative to it, so that a `renice` of another thread does not change this one's.
    normal: AtomicI16,
}

impl Task {
    #[inline]
    pub fn attach(&self) {
        self.id.attach();
    }

    pub fn set_priority(&self, priority: Priority) -> Result<(), Error> {
        self.change_priority(priority, |id, normal| schedule::set_priority(id, priority, normal))
    }

    pub fn set_priority_with_loan(&self, priority: Priority, loan: i16) -> Result<i16, Error> {
        self.change_priority(priority, |id, normal| {
            schedule::set_priority_with_loan(id, priority, normal, loan)
        })
    }

    fn change_priority<T>(
        &self,
        priority: Priority,
        change: impl FnOnce(pid_t, Schedule) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (id, normal) = (self.id.get().ok_or(Error::Ended)?, defaults::normal());
        let result = defaults::reschedule(id, || change(id, normal))?;
        self.demanded.store(priority.is_demand(), Relaxed);
        self.normal.store(normal.rank(), Relaxed);
        Ok(result)
    }

    pub fn priority(&self) -> Priority {
        let normal = match self.normal.load(Relaxed) {
            0 => defaults::normal(),
            rank => Schedule::from_rank(rank),
        };
        self.id.get().map_or(normal, Schedule::of).priority(normal, self.demanded.load(Relaxed))
    }

    pub fn rank(&self) -> i16 {
        self.id.get().map_or_else(defaults::normal, Schedule::of).rank()
    }

    pub fn set_rank(&self, rank: i16) {
        if let Some(id) = self.id.get() {
            defaults::reschedule(id, || schedule::set_rank(id, rank));
        }
    }

    pub fn set_affinity(&self, wanted: &Affinity) -> Result<(), Error> {
        defaults::set_affinity(self.id.get().ok_or(Error::Ended)?, wanted)
    }

    pub fn affinity(&self) -> Option<CoreSet> {
        affinity::get(self.id.get()?)
    }

    pub fn cpu_time(&self) -> Option<Duration> {
        usage::cpu_time(self.id.get()?)
    }
}
