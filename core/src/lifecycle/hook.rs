//! A thread's stack of stop hooks.
//!
//! The thread pushes and pops with one compare-and-swap each. A *stopper* is whoever asks the thread to
//! stop. The first stopper that may block takes the whole stack and leaves [`CLOSED`] in its place, so a
//! push or a pop fails exactly if it comes too late.
//!
//! An interrupt handler takes no lock, and may run only the hooks of `on_stop_in_handler`, called
//! *immediate* hooks. So it cannot take the stack. Instead, whoever sets `STOP` *pins* the stack with a
//! bit in its top pointer, runs the immediate hooks, and unpins it. The thread pops nothing while its
//! stack is pinned, and the token that the stopper sends afterwards wakes it to try again.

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

/// [`Record::take_and_run_hooks`], once a hook has been pushed: a program that has no hooks does not
/// link it. Relaxed, since it is stored before `HOOKED` is set and loaded after that is seen.
static RUN_HOOKS: GlobalPtr<()> = GlobalPtr::new(ptr::null_mut());

/// The same for [`Record::pin_and_run_hooks`], immediate hooks and the flag `IMMEDIATE`.
static RUN_IMMEDIATE_HOOKS: GlobalPtr<()> = GlobalPtr::new(ptr::null_mut());

const CLOSED: *mut Hook = ptr::dangling_mut();
/// A bit in the stack's top pointer. It can be set even in [`CLOSED`].
const PINNED: usize = 1;

#[inline]
fn is_pinned(top: *mut Hook) -> bool {
    top.addr() & PINNED != 0
}

#[inline]
fn unpinned(top: *mut Hook) -> *mut Hook {
    top.map_addr(|address| address & !PINNED)
}

/// A hook, in the frame of the `on_stop` call that it serves.
pub(crate) struct Hook {
    /// Relaxed: the push publishes it.
    outer: AtomicPtr<Hook>,
    call: NonNull<dyn FnMut() + Send>,
    owner: Parker,
    is_immediate: bool,
    done: AtomicBool,
}

impl Hook {
    #[inline]
    pub(crate) fn new<'a>(
        call: &'a mut (dyn FnMut() + Send + 'a),
        owner: Parker,
        is_immediate: bool,
    ) -> Self {
        // SAFETY: this changes only the lifetime, of a pointer. `push_hook` says who may follow it.
        let call = unsafe {
            mem::transmute::<NonNull<dyn FnMut() + Send + 'a>, NonNull<dyn FnMut() + Send>>(
                NonNull::from_mut(call),
            )
        };
        let (outer, done) = (AtomicPtr::new(ptr::null_mut()), AtomicBool::new(false));
        Self { outer, call, owner, is_immediate, done }
    }

    /// Whether the stopper that took the hook has finished with it.
    pub(crate) fn is_done(&self) -> bool {
        // Acquire: pairs with the store in `take_and_run_hooks`.
        self.done.load(Ordering::Acquire)
    }
}

/// How a hook has left the stack.
#[derive(PartialEq, Eq)]
pub(crate) enum Removal {
    /// The thread popped the hook, so no stopper can reach it.
    Popped,
    /// A stopper has taken the hook, and owes the hook's thread a token.
    Taken,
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
    /// `pop_hook` gives `Popped`, or gives `Taken` and it has counted a token and waited until the
    /// hook is done. The closure does not unwind, and does nothing when it is called again. If the hook
    /// is immediate, `enable_immediate_hooks` came first.
    #[inline]
    pub(crate) unsafe fn push_hook(&self, hook: &Hook) -> bool {
        if !self.has_flag_relaxed(Word::HOOKED) {
            self.enable_hooks();
        }
        // A stop that comes after this load finds `HOOKED`, so the stack will be closed.
        if self.word().has(Word::STOP) {
            return false;
        }
        let (outer, new) = (self.hooks.load(Ordering::Relaxed), ptr::from_ref(hook).cast_mut());
        hook.outer.store(outer, Ordering::Relaxed);
        // Release: pairs with `take_hooks` and with pinning.
        // Acquire: a push that follows a pin sees the stop.
        let push = || self.hooks.compare_exchange(outer, new, Ordering::AcqRel, Ordering::Relaxed);
        let is_pushed = outer != CLOSED && !is_pinned(outer) && push().is_ok();
        if !is_pushed {
            // Pairs with `take_hooks`: the hook, which now runs here, sees what came before the stop.
            fence(Ordering::Acquire);
        }
        is_pushed
    }

    /// Opens the stack, which the slot's last thread may have left closed, unless stop has come.
    #[cold]
    fn enable_hooks(&self) {
        if !self.word().has(Word::STOP) {
            RUN_HOOKS.store(Self::take_and_run_hooks as *mut (), Ordering::Relaxed);
            self.hooks.store(ptr::null_mut(), Ordering::Relaxed);
            _ = self.update(|word| (!word.has(Word::STOP)).then_some(word.0 | Word::HOOKED));
        }
    }

    /// Makes whoever sets `STOP` from now on look for immediate hooks.
    #[inline]
    pub(crate) fn enable_immediate_hooks(&self) {
        if !self.has_flag_relaxed(Word::IMMEDIATE) {
            RUN_IMMEDIATE_HOOKS.store(Self::pin_and_run_hooks as *mut (), Ordering::Relaxed);
            self.change_flags(0, Word::IMMEDIATE);
        }
    }

    /// Removes the innermost hook. `None` means that the stack is pinned.
    #[inline]
    pub(crate) fn pop_hook(&self, hook: &Hook) -> Option<Removal> {
        let (own, outer) = (ptr::from_ref(hook).cast_mut(), hook.outer.load(Ordering::Relaxed));
        // Acquire: pairs with the end of a pin. It continues the release sequence of the outer hook's push.
        match self.hooks.compare_exchange(own, outer, Ordering::Acquire, Ordering::Acquire) {
            Ok(_) => Some(Removal::Popped),
            Err(top) => (!is_pinned(top)).then_some(Removal::Taken),
        }
    }

    /// Runs the immediate hooks, for the caller that has just set `STOP` in the word `old`.
    ///
    /// # Safety
    ///
    /// The caller owes the thread a token, and sends it afterwards.
    #[inline]
    pub(super) unsafe fn run_immediate_hooks(&self, old: Word) {
        let run = RUN_IMMEDIATE_HOOKS.load(Ordering::Relaxed);
        // Until `HOOKED` is set, the stack is that of the slot's last thread.
        if !run.is_null() && old.has(Word::IMMEDIATE) && old.has(Word::HOOKED) {
            // SAFETY: `enable_immediate_hooks` has stored such a function.
            (unsafe { mem::transmute::<*mut (), fn(&Record)>(run) })(self);
        }
    }

    /// The token that the caller owes keeps the thread in its slot.
    fn pin_and_run_hooks(&self) {
        let pin =
            |top: *mut Hook| (top != CLOSED).then(|| top.map_addr(|address| address | PINNED));
        // Acquire: pairs with `push_hook`.
        let Ok(mut next) = self.hooks.fetch_update(Ordering::Acquire, Ordering::Relaxed, pin)
        else {
            return;
        };
        while let Some(hook) = NonNull::new(next) {
            // SAFETY: the owner keeps its hooks while they are pinned, and whoever takes them
            // meanwhile leaves the immediate ones to us.
            unsafe {
                let Hook { call, is_immediate, ref outer, .. } = *hook.as_ptr();
                next = outer.load(Ordering::Relaxed);
                if is_immediate {
                    (*call.as_ptr())();
                }
            }
        }
        // Release: pairs with `pop_hook` and `take_hooks`, and with a later push.
        _ = self
            .hooks
            .fetch_update(Ordering::Release, Ordering::Relaxed, |top| Some(unpinned(top)));
    }

    /// Runs the hooks that `word` says are due, innermost first. An interrupt handler
    /// leaves them to the joiner.
    #[inline]
    pub(crate) fn run_hooks(&self, word: Word) {
        word.hook_runner().inspect(|run| run(self));
    }

    fn take_and_run_hooks(&self) {
        if !bound::can_block() {
            return self.wake_joiner();
        }
        let top = self.take_hooks();
        let mut next = unpinned(top);
        while let Some(hook) = NonNull::new(next).filter(|_| next != CLOSED) {
            // SAFETY: only this caller has taken the stack. The owner keeps the hook until `done`, and
            // does not end before it has the token below.
            unsafe {
                let Hook { call, owner, is_immediate, ref outer, .. } = *hook.as_ptr();
                next = outer.load(Ordering::Relaxed);
                if !(is_immediate && is_pinned(top)) {
                    (*call.as_ptr())();
                }
                // Release: pairs with `is_done`.
                (*hook.as_ptr()).done.store(true, Ordering::Release);
                owner.unpark();
            }
        }
    }

    /// Takes the stack, unless another stopper has.
    fn take_hooks(&self) -> *mut Hook {
        // The slot may have gone to another thread since the caller looked. While the lock is held, a
        // thread that is not `Stopped` cannot become so, and therefore keeps its slot.
        locked(|_| {
            let is_due = |word: Word| word.has(Word::STOP) && word.has(Word::HOOKED);
            match self.update(|word| is_due(word).then_some(word.0 & !Word::HOOKED)) {
                Ok(word) if !word.is_in(State::Stopped) => {
                    let close = |top: *mut Hook| {
                        Some(CLOSED.map_addr(|closed| closed | top.addr() & PINNED))
                    };
                    // AcqRel: pairs with `push_hook`, and with the end of a pin.
                    self.hooks
                        .fetch_update(Ordering::AcqRel, Ordering::Relaxed, close)
                        .unwrap_or(CLOSED)
                }
                _ => CLOSED,
            }
        })
    }
}
