//! The calling thread, and the machine that it runs on.

use threadbare_platform::{Affinity, Capabilities, CoreSet, Name, Priority, bound};

use super::{AccessError, Info, PortError, StopToken, ThreadId};
use crate::{
    lifecycle::WaitPolicy,
    wait::{Context, Local},
};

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
        self.settings().name()
    }

    /// What this thread asked for and got.
    pub fn info(&self) -> Info {
        self.settings().info()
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
        self.settings().set_priority(priority)
    }

    /// Changes how this thread waits. A thread that attaches begins with [`WaitPolicy::DEFAULT`].
    pub fn set_wait_policy(&self, policy: WaitPolicy) {
        self.local.policy.set(policy);
        self.settings().note_wait_policy(policy);
    }

    /// Changes the cores that this thread runs on.
    ///
    /// # Errors
    ///
    /// If demanded cores cannot be had, or interrupts are masked.
    pub fn set_affinity(&self, affinity: Affinity) -> Result<(), PortError> {
        self.settings().set_affinity(affinity)
    }
}
