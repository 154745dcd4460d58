//! What a slot is for, where its task runs, and how that ends.

use core::ptr;

use super::{inbox::Inbox, quota::Quota, scheduler::SchedulerView, slot::SlotPtr};
use crate::{
    atomic::{AtomicPtr, Ordering::*, const_fn},
    task::TaskError,
};

/// The low bits of a pointer, which carry an edge's number, an outcome or a kind of target.
pub(crate) const TAG: usize = 0b11;

/// How a task ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Done = 1,
    Panicked = 2,
    Abandoned = 3,
}

impl Outcome {
    pub(crate) fn result(self) -> Result<(), TaskError> {
        match self {
            Self::Done => Ok(()),
            Self::Panicked => Err(TaskError::Panicked),
            Self::Abandoned => Err(TaskError::Abandoned),
        }
    }
}

/// What a slot is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A spawned closure.
    Task,
    /// No closure: it completes with its prerequisites.
    Gate,
    /// No closure: it is completed by hand.
    Trigger,
    /// No closure: it completes with its children.
    Scope,
    /// A closure that its parent, a scope, counts.
    Child,
    /// The second half of a join.
    Half,
    /// A spawned future, which is queued again each time that it is woken.
    #[cfg(feature = "async")]
    Coroutine,
}

/// Where a task runs.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    Workers,
    Named(&'static Inbox),
    /// A pipe, by its last task.
    Pipe(&'static SlotPtr),
    Pool(&'static Quota),
}

/// Where a task is to go.
#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub(crate) scheduler: &'static SchedulerView,
    pub(crate) target: Target,
    pub(crate) lane: u8,
    pub(crate) queue: u8,
}

/// An atomic `Target`.
pub(crate) struct TargetCell(AtomicPtr<()>);

impl TargetCell {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self(AtomicPtr::new(ptr::null_mut()))
        }
    }

    #[inline]
    pub(crate) fn set(&self, target: Target) {
        let (address, tag): (*const (), _) = match target {
            Target::Workers => (ptr::null(), 0),
            Target::Named(inbox) => (ptr::from_ref(inbox).cast(), 1),
            Target::Pipe(last) => (ptr::from_ref(last).cast(), 2),
            Target::Pool(pool) => (ptr::from_ref(pool).cast(), 3),
        };
        // Release: pairs with `get`, which a scan calls without a hold.
        self.0.store(address.map_addr(|address| address | tag).cast_mut(), Release);
    }

    #[inline]
    pub(crate) fn get(&self) -> Target {
        let tagged = self.0.load(Acquire);
        let address = tagged.map_addr(|address| address & !TAG);
        // SAFETY: `set` tagged a `'static` reference with its type.
        unsafe {
            match tagged.addr() & TAG {
                0 => Target::Workers,
                1 => Target::Named(&*address.cast()),
                2 => Target::Pipe(&*address.cast()),
                _ => Target::Pool(&*address.cast()),
            }
        }
    }
}
