//! Joining a thread by a monotonic deadline.
//!
//! No call that waits will do. `pthread_timedjoin_np` follows the wall clock. `pthread_clockjoin_np`
//! is only in glibc, from 2.31, and ThreadSanitizer does not know it. Android and Apple's systems have
//! neither. So this tries again and again, which is brief: the thread is about to return from its
//! entry.

use core::{hint, sync::atomic::AtomicU32, time::Duration};

use threadbare_platform::{Instant, Port, hosted::Futex};

use crate::{Pthread, os::Kernel, require};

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
        if unsafe { try_join(thread) } {
            return true;
        } else if now >= deadline {
            return false;
        } else if now - began >= USUAL {
            let next = now + ((now - began) / 4).min(LONGEST_SLEEP);
            Kernel::wait(&AtomicU32::new(0), 0, Some(next.min(deadline)));
        } else if Pthread::spins() == 0 {
            // Beside a busy thread a yield loses a whole time slice, so it is only for one core.
            Pthread::yield_now();
        } else {
            hint::spin_loop();
        }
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
