//! Priorities, which the core changes under the port's lock and the kernel takes only outside it.
//!
//! A change is recorded at once, and its thread goes on a list. Whichever thread next releases the lock
//! tells the kernel. That is the thread which made the change, unless a more urgent one preempts it.

use core::{
    ptr,
    sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, Ordering::Relaxed},
};

use threadbare_platform::{Error, Priority};

use crate::{
    Kernel,
    api::{self, Id},
    processor::{self, masked},
};

/// `osPriorityNormal`, and the distance between the priorities that have names of their own.
const NORMAL: i32 = 24;
const SPACING: u8 = 8;
/// `osPriorityIdle` and `osPriorityRealtime7`.
const MIN: u8 = 1;
const MAX: u8 = 55;

/// The kernel's priority for `priority`.
#[inline]
pub fn to_kernel(priority: Priority) -> Result<u8, Error> {
    match (priority, priority.offset(SPACING)) {
        // A wish stays above the idle thread, which need not share the processor with an equal.
        (_, Some(offset)) => Ok((NORMAL + offset).clamp(i32::from(MIN) + 1, MAX.into()) as u8),
        (Priority::Fifo(level @ MIN..=MAX), _) => Ok(level),
        (Priority::Fifo(_), _) => Err(Error::PriorityOutOfRange { min: MIN, max: MAX }),
        _ => Err(Error::Unsupported),
    }
}

// Masking interrupts orders every access in this file.
static CHANGED: AtomicPtr<Schedule> = AtomicPtr::new(ptr::null_mut());

/// A thread of the kernel's, and its priority.
#[derive(Debug, Default)]
pub struct Schedule {
    pub id: AtomicPtr<core::ffi::c_void>,
    next: AtomicPtr<Schedule>,
    pub level: AtomicU8,
    /// Whether the thread's own priority is a demand. The kernel keeps only the number.
    pub is_demand: AtomicBool,
    is_listed: AtomicBool,
}

impl Schedule {
    pub fn priority(&self) -> Priority {
        let level = self.level.load(Relaxed);
        let wish = Priority::from_offset(i32::from(level) - NORMAL, SPACING);
        let is_wish = !self.is_demand.load(Relaxed) && to_kernel(wish) == Ok(level);
        if is_wish { wish } else { Priority::Fifo(level) }
    }

    /// Records a priority, for [`apply`] to put in force.
    ///
    /// # Safety
    ///
    /// The thread exists, and `self` stays in place, until [`withdraw`](Self::withdraw).
    pub unsafe fn change(&self, level: u8) {
        masked(|| {
            self.level.store(level, Relaxed);
            if !self.is_listed.load(Relaxed) {
                self.is_listed.store(true, Relaxed);
                self.next.store(CHANGED.load(Relaxed), Relaxed);
                CHANGED.store(ptr::from_ref(self).cast_mut(), Relaxed);
            }
        });
    }

    /// Forgets a change that is not yet in force, as the thread goes.
    pub fn withdraw(&self) {
        if self.is_listed.load(Relaxed) {
            masked(|| take(|other| ptr::eq(other, self)));
        }
    }
}

/// Takes the first change that `is_wanted` off the list. Interrupts are masked.
fn take(is_wanted: impl Fn(&Schedule) -> bool) -> Option<(Id, i32)> {
    let mut link = &CHANGED;
    loop {
        // SAFETY: a `Schedule` stays in place while it is listed.
        let schedule = unsafe { link.load(Relaxed).as_ref() }?;
        if is_wanted(schedule) {
            link.store(schedule.next.load(Relaxed), Relaxed);
            schedule.is_listed.store(false, Relaxed);
            return Some((schedule.id.load(Relaxed), schedule.level.load(Relaxed).into()));
        }
        link = &schedule.next;
    }
}

/// Puts every recorded change in force.
///
/// # Safety
///
/// [`processor::is_unmasked_thread`] holds.
#[inline]
pub unsafe fn apply<K: Kernel>() {
    if !CHANGED.load(Relaxed).is_null() {
        // SAFETY: the caller's promise.
        unsafe { apply_all::<K>() }
    }
}

/// # Safety
///
/// As for [`apply`].
#[cold]
unsafe fn apply_all<K: Kernel>() {
    // The caller's own change comes last, since a lower priority may cost it the processor.
    let caller = api::osThreadGetId();
    let next = || take(|other| other.id.load(Relaxed) != caller).or_else(|| take(|_| true));
    // SAFETY: no other thread runs between taking a change and making it. So its thread still exists, and
    // no later change overtakes it.
    unsafe {
        if K::SETS_PRIORITIES_MASKED {
            let set = |(id, level)| {
                processor::keeping_masks::<K, _>(|| api::osThreadSetPriority(id, level))
            };
            while masked(|| next().map(set)).is_some() {}
        } else {
            let was_unlocked = api::osKernelLock() == 0;
            while let Some((id, level)) = masked(next) {
                api::osThreadSetPriority(id, level);
            }
            if !was_unlocked {
                return;
            }
            api::osKernelUnlock();
        }
        K::reschedule();
    }
}
