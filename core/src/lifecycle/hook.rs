//! A thread's stack of stop hooks.
//!
//! The thread pushes and pops with one compare-and-swap each. The first stopper takes the whole stack
//! and leaves it [`CLOSED`], so each of those fails exactly if it comes too late.

use core::{
    mem,
    ptr::{self, NonNull},
};

use threadbare_platform::bound;

use super::{Record, State, Word};
use crate::{
    atomic::{AtomicBool, AtomicPtr, GlobalPtr, Ordering, fence},
    park::Parker,
    port::locked,
};

/// [`Record::claim_and_run_hooks`], once a hook has been pushed: a program that has no hooks does not
/// link it. Relaxed, since it is stored before `HOOKED` is set and loaded after that is seen.
static RUN_HOOKS: GlobalPtr<()> = GlobalPtr::new(ptr::null_mut());

const CLOSED: *mut Hook = ptr::dangling_mut();

/// A hook, in the frame of the `on_stop` call that it serves.
pub(crate) struct Hook {
    /// Relaxed: the push publishes it.
    outer: AtomicPtr<Hook>,
    call: NonNull<dyn FnMut() + Send>,
    owner: Parker,
    done: AtomicBool,
}

impl Hook {
    #[inline]
    pub(crate) fn new<'a>(call: &'a mut (dyn FnMut() + Send + 'a), owner: Parker) -> Self {
        // SAFETY: this changes only the lifetime, of a pointer. `push_hook` says who may follow it.
        let call = unsafe {
            mem::transmute::<NonNull<dyn FnMut() + Send + 'a>, NonNull<dyn FnMut() + Send>>(
                NonNull::from_mut(call),
            )
        };
        Self { outer: AtomicPtr::new(ptr::null_mut()), call, owner, done: AtomicBool::new(false) }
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
    #[inline]
    pub(crate) unsafe fn push_hook(&self, hook: &Hook) -> bool {
        if !self.hints_at(Word::HOOKED) {
            self.announce_hooks();
        }
        // A stop that comes after this look finds `HOOKED`, so the stack will be closed.
        if self.word().has(Word::STOP) {
            return false;
        }
        let (outer, new) = (self.hooks.load(Ordering::Relaxed), ptr::from_ref(hook).cast_mut());
        hook.outer.store(outer, Ordering::Relaxed);
        // Release: pairs with `claim_hooks`.
        let push = || self.hooks.compare_exchange(outer, new, Ordering::Release, Ordering::Relaxed);
        let is_pushed = outer != CLOSED && push().is_ok();
        if !is_pushed {
            // Pairs with `claim_hooks`: the hook, which now runs here, sees what came before the stop.
            fence(Ordering::Acquire);
        }
        is_pushed
    }

    /// Opens the stack, which the slot's last thread may have left closed, unless stop has come.
    #[cold]
    fn announce_hooks(&self) {
        if !self.word().has(Word::STOP) {
            RUN_HOOKS.store(Self::claim_and_run_hooks as *mut (), Ordering::Relaxed);
            self.hooks.store(ptr::null_mut(), Ordering::Relaxed);
            _ = self.update(|word| (!word.has(Word::STOP)).then_some(word.0 | Word::HOOKED));
        }
    }

    /// Removes the innermost hook. `false` means that a stopper has claimed it.
    #[inline]
    pub(crate) fn pop_hook(&self, hook: &Hook) -> bool {
        let (own, outer) = (ptr::from_ref(hook).cast_mut(), hook.outer.load(Ordering::Relaxed));
        // Relaxed: it continues the release sequence of the outer hook's push.
        self.hooks.compare_exchange(own, outer, Ordering::Relaxed, Ordering::Relaxed).is_ok()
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
        let mut next = self.claim_hooks();
        while let Some(hook) = NonNull::new(next).filter(|_| next != CLOSED) {
            // SAFETY: the claim is ours alone. The owner keeps the hook until `done`, and stays for
            // the token of our claim.
            unsafe {
                let Hook { call, owner, ref outer, .. } = *hook.as_ptr();
                next = outer.load(Ordering::Relaxed);
                (*call.as_ptr())();
                // Release: pairs with `is_done`.
                (*hook.as_ptr()).done.store(true, Ordering::Release);
                owner.unpark();
            }
        }
    }

    /// Takes the stack, unless another has.
    fn claim_hooks(&self) -> *mut Hook {
        // The slot may have gone to another thread since the caller looked. Under the lock it cannot,
        // if its thread has yet to stop.
        locked(|_| {
            let is_due = |word: Word| word.has(Word::STOP) && word.has(Word::HOOKED);
            match self.update(|word| is_due(word).then_some(word.0 & !Word::HOOKED)) {
                // AcqRel: pairs with `push_hook`.
                Ok(word) if !word.is_in(State::Stopped) => {
                    self.hooks.swap(CLOSED, Ordering::AcqRel)
                }
                _ => CLOSED,
            }
        })
    }
}
