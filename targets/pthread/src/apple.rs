//! macOS 14.4 and iOS 17.4 or later, which can wait on an address.

use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use core::{ffi::c_int, mem, sync::atomic::AtomicU32};

use threadbare_platform::{Affinity, CoreSet, Error, Instant, Name, Port, Priority, hosted::Futex};

use crate::Pthread;

/// `mach_absolute_time`, by which the kernel times its waits.
pub const CLOCK: libc::clockid_t = libc::CLOCK_UPTIME_RAW;
pub const MIGRATION: bool = false;
/// The longest name that the kernel keeps.
pub const NAME_BYTES: usize = 63;

pub type Once = libc::pthread_once_t;
pub const ONCE_INIT: Once = libc::PTHREAD_ONCE_INIT;

/// Spreads the named priorities over the levels 15 to 47, around the usual 31.
const STEP: c_int = 8;

/// The kernel's wait on an address.
pub struct Kernel;

impl Futex for Kernel {
    fn wait(word: &AtomicU32, expected: u32, deadline: Option<Instant>) {
        let (address, flags) = (word.as_ptr().cast(), libc::OS_SYNC_WAIT_ON_ADDRESS_NONE);
        let clock = libc::OS_CLOCK_MACH_ABSOLUTE_TIME;
        let left = deadline.map(|at| at.as_nanos().saturating_sub(Pthread::now().as_nanos()));
        // SAFETY: the word has the size given, and outlives the call.
        unsafe {
            match left {
                None => libc::os_sync_wait_on_address(address, expected.into(), 4, flags),
                // The call refuses a timeout of zero.
                Some(0) => 0,
                Some(nanos) => libc::os_sync_wait_on_address_with_timeout(
                    address,
                    expected.into(),
                    4,
                    flags,
                    clock,
                    nanos.min(i64::MAX as u64 / 2),
                ),
            }
        };
    }

    fn wake(word: *const AtomicU32) {
        // SAFETY: the address is only a key. Finding no waiter sets `errno`, which a signal handler
        // must leave as it was.
        unsafe {
            let errno = *libc::__error();
            let flags = libc::OS_SYNC_WAKE_BY_ADDRESS_NONE;
            libc::os_sync_wake_by_address_any(word.cast_mut().cast(), 4, flags);
            *libc::__error() = errno;
        }
    }
}

/// How the kernel schedules a thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Schedule {
    policy: c_int,
    level: c_int,
}

impl Schedule {
    fn of(thread: libc::pthread_t) -> Self {
        let mut policy = libc::SCHED_OTHER;
        // SAFETY: the parameters are plain numbers, and `thread` has not ended.
        unsafe {
            let mut parameters: libc::sched_param = mem::zeroed();
            libc::pthread_getschedparam(thread, &mut policy, &mut parameters);
            Self { policy, level: parameters.sched_priority }
        }
    }

    fn apply(self, thread: libc::pthread_t) -> Result<(), Error> {
        // A thread that is given a level leaves the quality-of-service classes for good.
        if Self::of(thread) == self {
            return Ok(());
        }
        // SAFETY: the parameters are plain numbers, and `thread` has not ended.
        let code = unsafe {
            let mut parameters: libc::sched_param = mem::zeroed();
            parameters.sched_priority = self.level;
            libc::pthread_setschedparam(thread, self.policy, &parameters)
        };
        if code == 0 { Ok(()) } else { Err(Error::Kernel(code)) }
    }
}

/// The least and the greatest level of a policy.
fn levels(policy: c_int) -> (c_int, c_int) {
    // SAFETY: they have no precondition.
    unsafe { (libc::sched_get_priority_min(policy), libc::sched_get_priority_max(policy)) }
}

/// A thread, as the scheduler knows it.
///
/// It is `Relaxed`: whoever hands the thread to others orders that after `attach`.
#[derive(Debug, Default)]
pub struct Task(AtomicUsize);

impl Task {
    pub fn attach(&self) {
        // SAFETY: it has no precondition.
        self.0.store(unsafe { libc::pthread_self() }, Relaxed);
    }

    fn id(&self) -> libc::pthread_t {
        self.0.load(Relaxed)
    }

    pub fn set_priority(&self, priority: Priority, normal: Schedule) -> Result<(), Error> {
        let (policy, level) = match priority {
            Priority::Fifo(level) => (libc::SCHED_FIFO, level.into()),
            Priority::RoundRobin(level) => (libc::SCHED_RR, level.into()),
            named => {
                let (min, max) = levels(normal.policy);
                let level = normal.level + STEP * c_int::from(named.step().unwrap_or(0));
                let wish = Schedule { level: level.max(min).min(max), ..normal };
                return wish.apply(self.id()).or(Ok(()));
            }
        };
        let (min, max) = levels(policy);
        if !(min..=max).contains(&level) {
            return Err(Error::PriorityOutOfRange { min: min as u8, max: max as u8 });
        }
        Schedule { policy, level }.apply(self.id())
    }

    pub fn priority(&self, normal: Schedule) -> Priority {
        let Schedule { policy, level } = Schedule::of(self.id());
        let above = level - normal.level;
        match policy {
            libc::SCHED_FIFO => Priority::Fifo(level as u8),
            libc::SCHED_RR => Priority::RoundRobin(level as u8),
            _ => Priority::from_step((above + above.signum() * (STEP / 2)) / STEP),
        }
    }

    /// The level, then the policy: all policies share one scale.
    pub fn rank(&self) -> i16 {
        let Schedule { policy, level } = Schedule::of(self.id());
        (level << 3 | policy) as i16
    }

    pub fn set_rank(&self, rank: i16) {
        let _ = Schedule { policy: (rank & 7).into(), level: (rank >> 3).into() }.apply(self.id());
    }

    /// The kernel binds no thread to a core, so the only demand that holds is for all of them.
    pub fn set_affinity(&self, wanted: &Affinity, usable: &CoreSet) -> Result<(), Error> {
        let narrower = wanted.resolve(usable)? != *usable;
        if narrower && wanted.is_demand() { Err(Error::Unsupported) } else { Ok(()) }
    }

    pub fn affinity(&self) -> Option<CoreSet> {
        None
    }
}

/// All cores, and the priority of the thread that loads the program.
pub fn starting_conditions() -> (CoreSet, Schedule) {
    // SAFETY: it has no precondition.
    (crate::online_cores(), Schedule::of(unsafe { libc::pthread_self() }))
}

/// Names the calling thread.
pub fn set_name(name: Name) {
    // SAFETY: it takes a C string.
    unsafe { libc::pthread_setname_np(name.shorten(&mut [0; NAME_BYTES + 1]).as_ptr()) };
}

/// Thread-local data lives on the heap.
pub fn stack_overhead() -> usize {
    0
}

/// There are no CPU quotas.
pub fn quota() -> usize {
    usize::MAX
}
