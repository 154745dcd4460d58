//! Giving a context to a thread that other code created, and a context's access to its settings.

use threadbare_platform::{Priority, bound};

use super::{Config, PortError, ThreadId};
use crate::{
    lifecycle::{Record, SettingsRef},
    wait::{Context, Local, WaitError},
};

/// Gives a [`Context`] to a thread that other code created, such as the main thread, while `body`
/// runs. The kernel's name, priority and affinity for the thread stay as they are.
///
/// A thread that has a context already keeps its name and its stop flag.
///
/// # Panics
///
/// In an interrupt handler or with interrupts masked, where [`try_attach`] returns an error.
#[track_caller]
pub fn attach<T>(name: &'static str, body: impl FnOnce(&Context) -> T) -> T {
    match try_attach(name, body) {
        Ok(output) => output,
        Err(_) => panic!("cannot attach in an interrupt handler or with interrupts masked"),
    }
}

/// [`attach`], for code that may be called where it cannot block.
///
/// # Errors
///
/// [`WaitError::CannotBlock`] in an interrupt handler or with interrupts masked.
pub fn try_attach<T>(name: &'static str, body: impl FnOnce(&Context) -> T) -> Result<T, WaitError> {
    struct CloseOnDrop<'a>(&'a Record);
    impl Drop for CloseOnDrop<'_> {
        fn drop(&mut self) {
            // SAFETY: the thread has left the port, since `Local::run` has returned or unwound.
            unsafe { self.0.close() }
        }
    }

    if !bound::can_block() {
        return Err(WaitError::CannotBlock);
    }
    let body = |local: &Local<'_>| body(&Context::new(local));
    // SAFETY: blocking is legal. The record is new, and outlives the attachment.
    Ok(unsafe {
        Local::with_current(|current| match current {
            Some(local) => body(local),
            None => {
                let (id, record) = (ThreadId::next(), &Record::new());
                record.adopt(id);
                let _guard = CloseOnDrop(record);
                record.init_settings(&Config::new(name), 0, None);
                Local::run(record, body)
            }
        })
    })
}

impl Context<'_> {
    #[inline(always)]
    pub(super) fn settings(&self) -> SettingsRef<'_> {
        // SAFETY: a context exists only on its own thread, and only while that thread is attached.
        unsafe { self.record.settings() }
    }
}

// This setter is not beside the others, because a priority also moves the thread in wait queues, and
// `lifecycle` comes before `wait`.
impl SettingsRef<'_> {
    #[inline(always)]
    pub(super) fn set_priority(self, priority: Priority) -> Result<(), PortError> {
        // SAFETY: a `SettingsRef` is borrowed from the thread's context or handle.
        unsafe { self.record().set_priority(priority) }
    }
}
