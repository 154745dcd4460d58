//! Joining a thread by a monotonic deadline.
//!
//! No call that waits will do. `pthread_timedjoin_np` follows the wall clock. `pthread_clockjoin_np`
//! is only in glibc, from 2.31, and ThreadSanitizer does not know it. So this tries again and again,
//! which is brief: the thread is about to return from its entry.

use core::{hint, ptr, sync::atomic::AtomicU32, time::Duration};

use threadbare_platform::{Instant, Port, hosted::Futex};

use super::Kernel;
use crate::{Pthread, require};

/// A thread that takes longer than this to go is held up, so its joiner sleeps between tries.
const USUAL: Duration = Duration::from_micros(30);
const LONGEST_SLEEP: Duration = Duration::from_millis(50);

/// Joins a thread, unless the deadline comes first.
///
/// # Safety
///
/// The thread can be joined, and is not joined again after `true`.
pub unsafe fn join_until(thread: libc::pthread_t, deadline: Instant) -> bool {
    let began = Pthread::now();
    loop {
        let now = Pthread::now();
        // SAFETY: the caller's promise.
        match unsafe { libc::pthread_tryjoin_np(thread, ptr::null_mut()) } {
            libc::EBUSY if now >= deadline => return false,
            // Beside a busy thread a yield loses a whole time slice, so it is only for one core.
            libc::EBUSY if now - began < USUAL && Pthread::spins() == 0 => Pthread::yield_now(),
            libc::EBUSY if now - began < USUAL => hint::spin_loop(),
            libc::EBUSY => {
                let next = now + ((now - began) / 4).min(LONGEST_SLEEP);
                Kernel::wait(&AtomicU32::new(0), 0, Some(next.min(deadline)));
            }
            code => {
                require(code);
                return true;
            }
        }
    }
}
