//! A thread's stack of stop hooks.

use core::{
    mem,
    ptr::{self, NonNull},
};

use threadbare_platform::bound;

use super::{Record, Word};
use crate::{
    atomic::{AtomicBool, GlobalPtr, Ordering},
    park::Parker,
    port::{Locked, locked},
};

/// [`Record::claim_and_run_hooks`], once a hook has been pushed: a program that has no hooks does not
/// link it. Relaxed, since it is stored before `HOOKED` is set and loaded after that is seen.
static RUN_HOOKS: GlobalPtr<()> = GlobalPtr::new(ptr::null_mut());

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
            mem::transmute::<NonNull<dyn FnMut() + Send + 'a>, NonNull<dyn FnMut() + Send>>(
                NonNull::from_mut(call),
            )
        };
        Self { outer: Locked::new(ptr::null()), call, owner, done: AtomicBool::new(false) }
    }

    /// Whether the stopper that claimed the hook has finished with it.
    pub(crate) fn is_done(&self) -> bool {
        // Acquire: pairs with the store in `claim_and_run_hooks`.
        self.done.load(Ordering::Acquire)
    }
}

impl Word {
    #[inline]
    pub(crate) fn has_hooks_due(self) -> bool {
        self.hook_runner().is_some()
    }

    #[inline]
    fn hook_runner(self) -> Option<fn(&Record)> {
        let runner = || {
            // SAFETY: it is null, or `push_hook` has stored such a function.
            unsafe {
                mem::transmute::<*mut (), Option<fn(&Record)>>(RUN_HOOKS.load(Ordering::Relaxed))
            }
        };
        (self.has(Self::STOP) && self.has(Self::HOOKED)).then(runner).flatten()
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
        if !self.hints_at(Word::HOOKED) {
            RUN_HOOKS.store(Self::claim_and_run_hooks as *mut (), Ordering::Relaxed);
            _ = self.update(|word| (!word.has(Word::STOP)).then_some(word.0 | Word::HOOKED));
        }
        // A stopper takes the lock after it sets `STOP`: we see that, or it sees the hook.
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

    /// Runs the hooks that are due by a reading of the word, innermost first. An interrupt handler
    /// leaves them to the joiner.
    #[inline]
    pub(crate) fn run_hooks(&self, word: Word) {
        word.hook_runner().inspect(|run| run(self));
    }

    fn claim_and_run_hooks(&self) {
        if !bound::can_block() {
            return self.wake_joiner();
        }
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
            // The slot may have gone to another thread since the caller looked.
            if !self.word().has(Word::STOP) {
                return None;
            }
            let hook = NonNull::new(self.hooks.get(lock).cast_mut());
            match hook {
                // SAFETY: a hook is alive while it is on the stack of hooks.
                Some(hook) => self.hooks.set(lock, unsafe { hook.as_ref() }.outer.get(lock)),
                None => {
                    _ = self.update(|word| word.has(Word::STOP).then_some(word.0 & !Word::HOOKED))
                }
            }
            hook
        })
    }
}
