//! The calling thread, and the machine that it runs on.

use threadbare_platform::{Affinity, Capabilities, CoreSet, Name, Priority, bound};

use super::{AccessError, Config, Info, PortError, StopToken, ThreadId};
use crate::{
    lifecycle::{Record, WaitPolicy},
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
    struct Claimed<'a>(&'a Record);
    impl Drop for Claimed<'_> {
        fn drop(&mut self) {
            // SAFETY: the thread has left.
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
                let _claimed = Claimed(record);
                record.describe(&Config::new(name), 0, None);
                Local::run(record, body)
            }
        })
    })
}

/// Calls `body` with the calling thread's state.
pub(super) fn with_local<T>(body: impl FnOnce(&Local<'_>) -> T) -> Result<T, AccessError> {
    Local::try_with_current(|local| local.map(body).ok_or(AccessError::NotAttached))
        .unwrap_or(Err(AccessError::NotAThread))
}

/// Who the calling thread is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Current {
    /// Its id.
    pub id: ThreadId,
    /// Its name.
    pub name: Name,
}

/// The calling thread's id and name, for code that has no [`Context`].
///
/// # Errors
///
/// In an interrupt handler, with interrupts masked, or on a thread that has not attached.
pub fn current() -> Result<Current, AccessError> {
    with_local(|local| {
        let cx = Context::new(local);
        Current { id: cx.id(), name: cx.name() }
    })
}

/// Lets other threads of the same priority run.
#[inline]
pub fn yield_now() {
    bound::yield_now();
}

/// The cores that this program may use.
pub fn cores() -> CoreSet {
    bound::cores()
}

/// How many threads can run at once: the usable cores, less any CPU quota. At least 1.
#[doc(alias = "NumberOfCores", alias = "available_parallelism")]
pub fn parallelism() -> usize {
    bound::parallelism()
}

/// What the bound port can do.
pub fn capabilities() -> Capabilities {
    bound::capabilities()
}

impl<'t> Context<'t> {
    /// This thread's id.
    pub fn id(&self) -> ThreadId {
        self.record.id()
    }

    /// This thread's name.
    pub fn name(&self) -> Name {
        // SAFETY: this is the thread itself.
        unsafe { self.record.name() }
    }

    /// What this thread asked for and got.
    pub fn info(&self) -> Info {
        // SAFETY: this is the thread itself.
        unsafe { self.record.info() }
    }

    /// A token that stops this thread.
    pub fn stop_token(&self) -> StopToken<'t> {
        StopToken::new(self.record)
    }

    /// Changes this thread's priority.
    ///
    /// # Errors
    ///
    /// If a real-time priority cannot be had, or interrupts are masked.
    pub fn set_priority(&self, priority: Priority) -> Result<(), PortError> {
        // SAFETY: this is the thread itself.
        unsafe { self.record.set_priority(priority) }
    }

    /// Changes how this thread waits. A thread that attaches begins with [`WaitPolicy::DEFAULT`].
    pub fn set_wait_policy(&self, policy: WaitPolicy) {
        self.local.policy.set(policy);
        // SAFETY: this is the thread itself.
        unsafe { self.record.note_wait_policy(policy) }
    }

    /// Changes the cores that this thread runs on.
    ///
    /// # Errors
    ///
    /// If demanded cores cannot be had, or interrupts are masked.
    pub fn set_affinity(&self, affinity: Affinity) -> Result<(), PortError> {
        // SAFETY: this is the thread itself.
        unsafe { self.record.set_affinity(affinity) }
    }
}
