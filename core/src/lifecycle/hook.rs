//! A thread's stack of stop hooks.

use core::ptr::{self, NonNull};

use super::{Record, Word};
use crate::{
    atomic::{AtomicBool, Ordering},
    park::Parker,
    port::{Locked, locked},
};

/// A hook, in the frame of the `on_stop` call that it serves.
pub(crate) struct Hook {
    outer: Locked<*const Hook>,
    call: NonNull<dyn FnMut() + Send>,
    owner: Parker,
    done: AtomicBool,
}

impl Hook {
    pub(crate) fn new<'a>(call: &'a mut (dyn FnMut() + Send + 'a), owner: Parker) -> Self {
        // SAFETY: this changes only the lifetime, of a pointer. `push_hook` says who may follow it.
        let call = unsafe {
            core::mem::transmute::<NonNull<dyn FnMut() + Send + 'a>, NonNull<dyn FnMut() + Send>>(
                NonNull::from_mut(call),
            )
        };
        Self { outer: Locked::new(ptr::null()), call, owner, done: AtomicBool::new(false) }
    }

    /// Whether the stopper that claimed the hook has finished with it.
    pub(crate) fn is_done(&self) -> bool {
        // Acquire: pairs with the store in `run_hooks`.
        self.done.load(Ordering::Acquire)
    }
}

impl Record {
    /// Adds a hook, unless stop has been requested.
    ///
    /// # Safety
    ///
    /// Called by the record's thread. After `true`, it keeps the hook and its closure until
    /// `pop_hook` returns true, or else counts a token and waits until the hook is done. The
    /// closure does not unwind.
    pub(crate) unsafe fn push_hook(&self, hook: &Hook) -> bool {
        // A stopper takes the lock after it sets the flag: we see the flag, or it sees the hook.
        locked(|lock| {
            let running = !self.word().has(Word::STOP);
            if running {
                hook.outer.set(lock, self.hooks.get(lock));
                self.hooks.set(lock, hook);
            }
            running
        })
    }

    /// Removes the innermost hook. `false` means that a stopper has claimed it.
    pub(crate) fn pop_hook(&self, hook: &Hook) -> bool {
        locked(|lock| {
            let unclaimed = ptr::eq(self.hooks.get(lock), hook);
            if unclaimed {
                self.hooks.set(lock, hook.outer.get(lock));
            }
            unclaimed
        })
    }

    /// Runs the hooks of a thread that has been asked to stop, innermost first.
    pub(crate) fn run_hooks(&self) {
        while let Some(hook) = self.claim_hook() {
            // SAFETY: the claim is ours alone. The owner keeps the hook until `done`, and stays for
            // the token of our claim.
            unsafe {
                let Hook { call, owner, .. } = *hook.as_ptr();
                (*call.as_ptr())();
                // Release: pairs with `is_done`.
                (*hook.as_ptr()).done.store(true, Ordering::Release);
                owner.unpark();
            }
        }
    }

    fn claim_hook(&self) -> Option<NonNull<Hook>> {
        locked(|lock| {
            let hook = NonNull::new(self.hooks.get(lock).cast_mut())?;
            self.word().has(Word::STOP).then(|| {
                // SAFETY: a hook is alive while it is on the stack of hooks.
                self.hooks.set(lock, unsafe { hook.as_ref() }.outer.get(lock));
                hook
            })
        })
    }
}
