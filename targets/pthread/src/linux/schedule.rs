//! Priorities.
//!
//! Named priorities are five nice values apart, around the normal one. If the normal policy is
//! `SCHED_FIFO` or `SCHED_RR`, they are one level apart under that policy. Each `Priority::Level`
//! beyond them is one nice value or one level further.

use libc::{c_int, pid_t};
use threadbare_platform::{Error, Priority};

use super::checked;

// The kernel's numbers, which the `libc` crate spells differently for Android.
const OTHER: c_int = 0;
const FIFO: c_int = 1;
const ROUND_ROBIN: c_int = 2;
const IDLE: c_int = 5;
const DEADLINE: c_int = 6;
const RESET_ON_FORK: c_int = 0x4000_0000;

const NICE_STEP: u8 = 5;
/// The level of nice -20.
const MAX_FAIR: c_int = 40;
const MAX_REAL_TIME: c_int = 99;

/// How the kernel schedules a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    policy: c_int,
    /// From 1 up, greater for the more urgent: the real-time priority, or else 20 less the nice
    /// value. `RLIMIT_RTPRIO` and `RLIMIT_NICE` count the same way.
    level: c_int,
}

/// A thread's policy, with its level if that is a real-time one. The nice value is apart from it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Policy {
    policy: c_int,
    level: c_int,
}

impl Policy {
    pub const USUAL: Self = Self { policy: OTHER, level: 0 };

    /// What is in force for `thread`; the usual default, if a sandbox hides it.
    pub fn of(thread: pid_t) -> Self {
        let mut this = Self { policy: policy_and_flag(thread) & !RESET_ON_FORK, level: 0 };
        if this.is_real_time() {
            // SAFETY: the kernel's `sched_param` is one `int`.
            unsafe { libc::syscall(libc::SYS_sched_getparam, thread, &raw mut this.level) };
        }
        this
    }

    pub fn is_real_time(self) -> bool {
        matches!(self.policy, FIFO | ROUND_ROBIN)
    }
}

/// Gives a thread a named priority as nearly as possible, and a real-time one exactly.
pub fn set_priority(thread: pid_t, priority: Priority, normal: Schedule) -> Result<(), Error> {
    let schedule = Schedule::asked(priority, normal)?;
    if priority.is_demand() {
        return schedule.demand(thread);
    }
    schedule.approach(thread);
    Ok(())
}

/// Runs a thread at the greater of `priority` and `loan`, without passing through anything less.
/// Returns the rank that ends the loan.
pub fn set_priority_with_loan(
    thread: pid_t,
    priority: Priority,
    normal: Schedule,
    loan: i16,
) -> Result<i16, Error> {
    let own = Schedule::asked(priority, normal)?;
    if own.rank() < loan {
        let now = Schedule::of(thread);
        if priority.is_demand() && now.policy != own.policy && now.policy != DEADLINE {
            // A demand that the kernel would refuse after the loan must fail now.
            let level = if now.is_real_time() { now.level.max(own.level) } else { own.level };
            Schedule { level, ..own }.demand(thread)?;
        }
        set_rank(thread, loan);
        if Schedule::of(thread).rank() >= own.rank() {
            return Ok(own.rank());
        }
    }
    // The priority is above the loan, or above as much of the loan as the kernel has allowed.
    set_priority(thread, priority, normal)?;
    Ok(Schedule::of(thread).rank())
}

/// Gives a thread the schedule that `rank` stands for, as nearly as the user's privileges allow.
pub fn set_rank(thread: pid_t, rank: i16) {
    let schedule = Schedule::from_rank(rank);
    if schedule.policy != DEADLINE {
        schedule.approach(thread);
    } else if Policy::of(thread).policy != DEADLINE {
        // A deadline is a reservation for one thread. This is the nearest that can be lent.
        Schedule { policy: FIFO, level: MAX_REAL_TIME }.approach(thread);
    }
}

impl Schedule {
    pub fn new(policy: Policy, nice_level: c_int) -> Self {
        let level = if policy.is_real_time() { policy.level } else { nice_level };
        Self { policy: policy.policy, level }
    }

    /// What is in force for `thread`; the usual default, if a sandbox hides it.
    pub fn of(thread: pid_t) -> Self {
        let policy = Policy::of(thread);
        Self::new(policy, if policy.is_real_time() { 0 } else { nice_level(thread) })
    }

    /// What `priority` asks for.
    fn asked(priority: Priority, normal: Self) -> Result<Self, Error> {
        let (policy, level) = match priority {
            Priority::Fifo(level) => (FIFO, level.into()),
            Priority::RoundRobin(level) => (ROUND_ROBIN, level.into()),
            wish => return Ok(normal.shifted(wish)),
        };
        if !(1..=MAX_REAL_TIME).contains(&level) {
            return Err(Error::PriorityOutOfRange { min: 1, max: MAX_REAL_TIME as u8 });
        }
        Ok(Self { policy, level })
    }

    /// Gives `thread` exactly this real-time schedule.
    fn demand(self, thread: pid_t) -> Result<(), Error> {
        self.set_policy(thread).map_err(|code| match code {
            libc::EPERM => Error::PriorityDenied,
            _ => Error::Kernel(code),
        })
    }

    fn is_real_time(self) -> bool {
        matches!(self.policy, FIFO | ROUND_ROBIN)
    }

    /// What `wish` stands for, where this is the normal schedule.
    fn shifted(self, wish: Priority) -> Self {
        let (spacing, max) =
            if self.is_real_time() { (1, MAX_REAL_TIME) } else { (NICE_STEP, MAX_FAIR) };
        // A deadline is a reservation for one thread, and cannot be copied.
        let policy = if self.policy == DEADLINE { OTHER } else { self.policy };
        Self { policy, level: (self.level + wish.offset(spacing).unwrap_or(0)).clamp(1, max) }
    }

    /// What to call this schedule.
    pub fn priority(self, normal: Self, demanded: bool) -> Priority {
        let above = self.level - normal.level;
        let named = !demanded && self.policy == normal.policy && above.abs() <= 2;
        match self.policy {
            FIFO | ROUND_ROBIN if named => Priority::from_step(above),
            FIFO => Priority::Fifo(self.level as u8),
            ROUND_ROBIN => Priority::RoundRobin(self.level as u8),
            DEADLINE => Priority::Highest,
            IDLE if normal.policy != IDLE => Priority::Lowest,
            _ if normal.is_real_time() => Priority::Lowest,
            _ => Priority::from_offset(above, NICE_STEP),
        }
    }

    /// The class, the level and the policy, in that order of significance. The policy counts down,
    /// so that `SCHED_OTHER` beats `SCHED_BATCH`.
    pub fn rank(self) -> i16 {
        let class = match self.policy {
            IDLE => 0,
            FIFO | ROUND_ROBIN => 2,
            DEADLINE => 3,
            _ => 1,
        };
        (class << 10 | self.level << 3 | !self.policy & 7) as i16
    }

    pub fn from_rank(rank: i16) -> Self {
        Self { policy: (!rank & 7).into(), level: (rank >> 3 & 127).into() }
    }

    /// Brings `thread` as near to this schedule as the user's privileges allow.
    fn approach(self, thread: pid_t) {
        let now = Self::of(thread);
        if now == self {
            return;
        }
        // The nice value of an idle thread stays as it is if the thread may not leave that policy,
        // since it could not be put back either.
        let leaves_idle = now.policy == IDLE && self.policy != IDLE && !self.is_real_time();
        if leaves_idle && self.set_policy(thread).is_err() {
            return;
        }
        let set =
            |to: Self| if to.is_real_time() { to.set_policy(thread) } else { to.set_nice(thread) };
        if set(self).is_err() {
            // Without the capability, a thread may rise as far as the limit, if that is a rise.
            let allowed = Self { level: self.level.min(self.limit()), ..self };
            let current = match (self.is_real_time(), now.is_real_time()) {
                (true, true) => now.level,
                (true, false) => 0,
                (false, _) => nice_level(thread),
            };
            if allowed.level > current {
                let _ = set(allowed);
            }
        }
        if !self.is_real_time() && self.policy != now.policy && !leaves_idle {
            let _ = self.set_policy(thread);
        }
    }

    /// The highest level of this kind that needs no capability.
    fn limit(self) -> c_int {
        let resource = if self.is_real_time() { libc::RLIMIT_RTPRIO } else { libc::RLIMIT_NICE };
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: `limit` can be written.
        unsafe { libc::getrlimit(resource, &mut limit) };
        limit.rlim_cur.try_into().unwrap_or(c_int::MAX)
    }

    fn set_nice(self, thread: pid_t) -> Result<(), c_int> {
        let nice = 20 - self.level;
        // SAFETY: it takes no pointer.
        checked(unsafe { libc::syscall(libc::SYS_setpriority, libc::PRIO_PROCESS, thread, nice) })
            .map(drop)
    }

    /// Sets the policy, and with a real-time one its level.
    fn set_policy(self, thread: pid_t) -> Result<(), c_int> {
        // To clear this flag, which RealtimeKit sets, takes the capability.
        let policy = self.policy | policy_and_flag(thread) & RESET_ON_FORK;
        let level = if self.is_real_time() { self.level } else { 0 };
        // SAFETY: the kernel's `sched_param` is one `int`.
        checked(unsafe {
            libc::syscall(libc::SYS_sched_setscheduler, thread, policy, &raw const level)
        })
        .map(drop)
    }
}

fn policy_and_flag(thread: pid_t) -> c_int {
    // SAFETY: it takes no pointer.
    checked(unsafe { libc::syscall(libc::SYS_sched_getscheduler, thread) })
        .map_or(OTHER, |policy| policy as c_int)
}

/// 20 less the nice value, which is what the system call returns, unlike libc's wrapper. A
/// real-time thread keeps one too.
pub fn nice_level(thread: pid_t) -> c_int {
    // SAFETY: it takes no pointer.
    checked(unsafe { libc::syscall(libc::SYS_getpriority, libc::PRIO_PROCESS, thread) })
        .map_or(20, |level| level as c_int)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_order_schedules_and_lose_nothing() {
        const BATCH: c_int = 3;
        let ascending = [
            (IDLE, MAX_FAIR),
            (OTHER, 1),
            (BATCH, 20),
            (OTHER, 20),
            (OTHER, MAX_FAIR),
            (FIFO, 1),
            (ROUND_ROBIN, 2),
            (FIFO, MAX_REAL_TIME),
            (DEADLINE, 20),
        ]
        .map(|(policy, level)| Schedule { policy, level });
        let ranks = ascending.map(Schedule::rank);
        assert!(ranks.is_sorted_by(|low, high| low < high), "{ranks:?}");
        assert_eq!(ranks.map(Schedule::from_rank), ascending);
    }
}
