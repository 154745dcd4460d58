//! Joining a thread by a monotonic deadline.
//!
//! No call that waits will do. `pthread_timedjoin_np` follows the wall clock. `pthread_clockjoin_np`
//! is only in glibc, from 2.31, and ThreadSanitizer does not know it. Most other systems have
//! neither. So this tries again and again, which is brief: the thread is about to return from its
//! entry.

use core::time::Duration;

use threadbare_platform::{Instant, Port};

use crate::{Pthread, require};

/// A thread usually goes within this time. One that is held up is tried ever less often.
const SHORTEST_SLEEP: Duration = Duration::from_micros(20);
const LONGEST_SLEEP: Duration = Duration::from_millis(50);

/// Joins a thread, unless the deadline comes first. Plain POSIX cannot tell whether a thread has gone, so
/// there `has_returned` must say whether its main function has.
///
/// # Safety
///
/// The thread can be joined, and is not joined again after `true`.
pub unsafe fn join_until(
    thread: libc::pthread_t,
    deadline: Instant,
    has_returned: impl Fn() -> bool,
) -> bool {
    let began = Pthread::now();
    loop {
        let now = Pthread::now();
        // SAFETY: the caller's promise.
        if unsafe { try_join(thread, &has_returned) } {
            return true;
        } else if now >= deadline {
            return false;
        }
        let next = now + ((now - began) / 4).clamp(SHORTEST_SLEEP, LONGEST_SLEEP);
        sleep_until(next.min(deadline));
    }
}

fn sleep_until(time: Instant) {
    cfg_select! {
        system = "posix" => {
            // SAFETY: it has no precondition. The wall clock has no say in a relative sleep.
            unsafe { libc::usleep((time - Pthread::now()).as_micros() as _) };
        }
        _ => {
            use threadbare_platform::hosted::Futex;
            crate::os::Kernel::wait(&0.into(), 0, Some(time));
        }
    }
}

/// Joins a thread if it has gone.
///
/// # Safety
///
/// As for [`join_until`].
unsafe fn try_join(thread: libc::pthread_t, _has_returned: impl Fn() -> bool) -> bool {
    let result = core::ptr::null_mut();
    // SAFETY: the caller's promise. Signal 0 is never sent.
    let code = unsafe {
        cfg_select! {
            system = "posix" => match _has_returned() {
                true => libc::pthread_join(thread, result),
                false => libc::EBUSY,
            },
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
