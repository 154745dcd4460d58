//! Policies and levels, for threads outside the quality-of-service classes.

use core::{ffi::c_int, mem};

use threadbare_platform::{Error, Priority};

use super::class::Class;

/// The least level of Mach's time-constraint policy, which audio threads have.
const TIME_CONSTRAINT: c_int = 97;

/// How the kernel schedules a thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Schedule {
    policy: c_int,
    pub level: c_int,
}

impl From<Class> for Schedule {
    fn from(class: Class) -> Self {
        Self { policy: libc::SCHED_OTHER, level: class.level }
    }
}

impl Schedule {
    /// What `priority` asks for.
    pub fn asked(priority: Priority) -> Result<Self, Error> {
        let (policy, level) = match priority {
            Priority::Fifo(level) => (libc::SCHED_FIFO, level.into()),
            Priority::RoundRobin(level) => (libc::SCHED_RR, level.into()),
            named => return Ok(Class::named(named).into()),
        };
        let (min, max) = levels(policy);
        if !(min..=max).contains(&level) {
            return Err(Error::PriorityOutOfRange { min: min as u8, max: max as u8 });
        }
        Ok(Self { policy, level })
    }

    /// What is in force for a thread that has no class.
    pub fn of(thread: libc::pthread_t) -> Self {
        let mut policy = libc::SCHED_OTHER;
        if has_time_constraint(thread) {
            return Self { policy, level: TIME_CONSTRAINT };
        }
        // SAFETY: the parameters are plain numbers, and `thread` has not ended.
        unsafe {
            let mut parameters: libc::sched_param = mem::zeroed();
            libc::pthread_getschedparam(thread, &mut policy, &mut parameters);
            Self { policy, level: parameters.sched_priority }
        }
    }

    /// Gives a thread this schedule, which takes it out of the classes for good.
    pub fn apply(self, thread: libc::pthread_t) -> Result<(), Error> {
        if Class::of(thread).is_none() && Self::of(thread) == self {
            return Ok(());
        }
        // SAFETY: the parameters are plain numbers, and `thread` has not ended.
        let code = unsafe {
            let mut parameters: libc::sched_param = mem::zeroed();
            // A time constraint cannot be lent, so the greatest level stands for it.
            parameters.sched_priority =
                if self.level == TIME_CONSTRAINT { levels(self.policy).1 } else { self.level };
            libc::pthread_setschedparam(thread, self.policy, &parameters)
        };
        if code == 0 { Ok(()) } else { Err(Error::Kernel(code)) }
    }

    /// What to call this schedule.
    pub fn priority(self) -> Priority {
        match self.policy {
            libc::SCHED_FIFO => Priority::Fifo(self.level as u8),
            libc::SCHED_RR => Priority::RoundRobin(self.level as u8),
            _ => Class::name(self.level),
        }
    }

    /// The level, then the policy: all policies share one scale.
    pub fn rank(self) -> i16 {
        (self.level << 3 | self.policy) as i16
    }

    pub fn from_rank(rank: i16) -> Self {
        Self { policy: (rank & 7).into(), level: (rank >> 3).into() }
    }
}

/// The least and the greatest level of a policy.
fn levels(policy: c_int) -> (c_int, c_int) {
    // SAFETY: they have no precondition.
    unsafe { (libc::sched_get_priority_min(policy), libc::sched_get_priority_max(policy)) }
}

/// `pthread_getschedparam` knows nothing of a time constraint, and any loan would end one.
fn has_time_constraint(thread: libc::pthread_t) -> bool {
    const WORDS: usize = libc::THREAD_TIME_CONSTRAINT_POLICY_COUNT as usize;
    let (mut policy, mut count, mut is_default) = ([0; WORDS], WORDS as _, 0);
    // SAFETY: `thread` has not ended, and `policy` has `count` words.
    let code = unsafe {
        libc::thread_policy_get(
            libc::pthread_mach_thread_np(thread),
            libc::THREAD_TIME_CONSTRAINT_POLICY as _,
            policy.as_mut_ptr(),
            &mut count,
            &mut is_default,
        )
    };
    code == libc::KERN_SUCCESS && is_default == 0
}
