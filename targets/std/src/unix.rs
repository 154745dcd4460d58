//! Unix, where the pthread port makes every call but those that create and join.

use std::{os::unix::thread::JoinHandleExt, thread::JoinHandle};

use threadbare_platform::{Instant, Name};
use threadbare_pthread::start;
pub use threadbare_pthread::{
    Pthread as System,
    start::{error, stack_size},
};

/// Mends the calling thread's name in the kernel, which std cuts at a fixed byte.
pub fn fit_name(name: Name) {
    if std::thread::current().name().is_some_and(|name| name.len() > start::NAME_BYTES) {
        start::set_name(name);
    }
}

/// Whether a thread is the calling one.
pub fn is_caller(handle: &JoinHandle<()>) -> bool {
    cfg_select! {
        // There `pthread_self` aborts in a task that is no POSIX thread.
        target_os = "espidf" => handle.thread().id() == std::thread::current().id(),
        // SAFETY: the handle has not joined it.
        _ => unsafe { start::is_caller(handle.as_pthread_t() as _) },
    }
}

/// Joins a thread, or hands it back at the deadline.
pub fn join_until(handle: JoinHandle<()>, deadline: Instant) -> Result<(), JoinHandle<()>> {
    // SAFETY: the handle has not joined it, and gives it up once this has.
    match unsafe {
        start::join_until(handle.as_pthread_t() as _, deadline, || handle.is_finished())
    } {
        true => Ok(_ = handle.into_pthread_t()),
        false => Err(handle),
    }
}
