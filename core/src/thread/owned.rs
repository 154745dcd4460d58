//! The part of a handle that does not depend on the runnable's type.
//!
//! It is all inline, and passes on the record and never its own address, so that the compiler can
//! keep a handle in registers.

use core::{mem, ptr::NonNull};

use super::{JoinError, Spawned, StopToken};
use crate::{
    lifecycle::Record,
    wait::{Context, WaitError},
};

/// The sole right to wait for a spawned thread and to free its slot, until it is spent.
#[derive(Debug)]
pub(crate) struct Owned<'a> {
    token: StopToken<'a>,
    hold: Hold,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Hold {
    /// The thread has been joined or detached.
    Spent,
    Firm,
    /// A join timed out, so dropping the handle must not wait for ever.
    Overdue,
}

impl<'a> Owned<'a> {
    /// # Safety
    ///
    /// The caller has launched the record's thread, and makes only one.
    #[inline(always)]
    pub(super) unsafe fn new(record: &'a Record) -> Self {
        Self { token: StopToken::new(record), hold: Hold::Firm }
    }

    #[inline(always)]
    pub(super) fn token(&self) -> StopToken<'a> {
        self.token
    }

    /// The thread, unless this is spent.
    #[inline(always)]
    pub(crate) fn thread(&self) -> Option<Spawned<'_>> {
        (self.hold != Hold::Spent).then_some(Spawned(self.token.record))
    }

    /// The caller's time for the thread is up. Reports name it from now on.
    #[inline]
    pub(crate) fn give_up(&mut self) {
        if self.hold == Hold::Firm {
            self.hold = Hold::Overdue;
            // SAFETY: we hold the handle.
            #[cfg(feature = "stats")]
            unsafe {
                self.token.record.edit_status(|status| status.is_overdue = true)
            }
        }
    }

    /// Waits for the thread to end, and joins it. The caller then empties and frees the slot.
    #[inline(always)]
    pub(crate) fn join(&mut self, cx: &Context) -> Result<Spawned<'a>, JoinError> {
        // SAFETY: we borrow the handle mutably, and it is spent after a success.
        let joined = unsafe { self.thread().ok_or(JoinError::AlreadyJoined)?.join(cx) };
        match joined {
            Ok(()) => self.hold = Hold::Spent,
            Err(JoinError::Wait(WaitError::TimedOut)) => self.give_up(),
            Err(_) => {}
        }
        joined.map(|()| Spawned(self.token.record))
    }

    /// [`Spawned::recall`], which waits unless a join has timed out.
    ///
    /// # Safety
    ///
    /// Any place `to` is room for the runnable.
    #[inline(always)]
    pub(crate) unsafe fn recall(&mut self, to: Option<NonNull<()>>) {
        let hold = mem::replace(&mut self.hold, Hold::Spent);
        if hold != Hold::Spent {
            // SAFETY: this is the last use of the right, and the caller promises the rest.
            unsafe { Spawned(self.token.record).recall(to, hold == Hold::Firm) }
        }
    }

    /// Leaves the thread to run on by itself.
    #[inline]
    pub(super) fn detach(&mut self) {
        if mem::replace(&mut self.hold, Hold::Spent) != Hold::Spent {
            // SAFETY: this is the last use of the right.
            unsafe { Spawned(self.token.record).let_go() }
        }
    }
}
