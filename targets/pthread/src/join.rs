//! Joining a thread by a monotonic deadline.
//!
//! No call that waits will do. `pthread_timedjoin_np` follows the wall clock. `pthread_clockjoin_np`
//! is only in glibc, from 2.31, and ThreadSanitizer does not know it. Android and Apple's systems have
//! neither. So this tries again and again, which is brief: the thread is about to return from its
//! entry.

use core::{sync::atomic::AtomicU32, time::Duration};

use threadbare_platform::{Instant, Port, hosted::Futex};

use crate::{Pthread, os::Kernel, require};

/// A thread usually goes within this time. One that is held up is tried ever less often.
const SHORTEST_SLEEP: Duration = Duration::from_micros(20);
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
        if unsafe { try_join(thread) } {
            return true;
        } else if now >= deadline {
            return false;
        }
        let next = now + ((now - began) / 4).clamp(SHORTEST_SLEEP, LONGEST_SLEEP);
        Kernel::wait(&AtomicU32::new(0), 0, Some(next.min(deadline)));
    }
}

/// Joins a thread if it has gone.
///
/// # Safety
///
/// As for [`join_until`].
unsafe fn try_join(thread: libc::pthread_t) -> bool {
    let result = core::ptr::null_mut();
    // SAFETY: the caller's promise. Signal 0 is never sent.
    let code = unsafe {
        cfg_select! {
            target_os = "linux" => libc::pthread_tryjoin_np(thread, result),
            // Bionic and Apple's libpthread say `ESRCH` for a thread that has run its last destructor
            // and has yet to be joined.
            _ => match libc::pthread_kill(thread, 0) {
                libc::ESRCH => libc::pthread_join(thread, result),
                _ => libc::EBUSY,
            },
        }
    };
    if code != libc::EBUSY {
        require(code);
    }
    code == 0
}
