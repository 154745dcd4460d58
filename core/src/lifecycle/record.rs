//! A thread's shared state, and each transition of its word.

use core::{fmt, mem::MaybeUninit, ptr, ptr::NonNull};

use threadbare_platform::{HOSTED, bound};

use super::{Hook, RawPayload, State, ThreadId, Word, settings::Settings};
use crate::{
    atomic::{AtomicPtr, AtomicUsize, Modify, Ordering, const_array, const_fn},
    park::{Parkable, Parker, WaitCell},
    port::{Locked, locked},
};

/// What a thread shares with its handle and tokens. It is all zero while idle, to sit in `.bss`.
pub(crate) struct Record {
    word: AtomicUsize,
    /// The whole id, of which the word has only the low bits.
    id: AtomicUsize,
    pub(crate) native: Parkable,
    /// Where the spawner waits for `init`, and later the handle's owner for the thread's end.
    pub(crate) joiner: WaitCell,
    /// The innermost stop hook. Until `HOOKED` is set, it is left over from the slot's last thread.
    pub(super) hooks: AtomicPtr<Hook>,
    /// Set from the claim until the release.
    pub(super) settings: Locked<MaybeUninit<Settings>>,
    /// Set for the same time, if the thread was spawned. It does not change, so it is read unlocked.
    pub(super) payload: Locked<MaybeUninit<RawPayload>>,
    /// The thread's `wait::Urgency`, while it is in a queue of waiters or inherits a priority.
    pub(crate) urgency: Locked<*const ()>,
    /// The next slot of the scope that holds this one.
    pub(crate) next: AtomicPtr<Record>,
    /// The address of that scope, or 0. It saves a search of the scope's list. Only a hosted target has
    /// room for the field, and enough slots to need it.
    pub(crate) scope: [AtomicUsize; HOSTED as usize],
    #[cfg(feature = "stats")]
    pub(crate) stats: super::stats::RecordStats,
}

/// Who claims a slot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Claimant {
    /// A spawn outside any scope.
    Unscoped,
    /// A scope that does not hold the slot yet.
    NewScope,
    /// The scope that holds the slot already.
    OwningScope,
}

impl Record {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self {
                word: AtomicUsize::new(0),
                id: AtomicUsize::new(0),
                native: Parkable::new(),
                joiner: WaitCell::new(),
                hooks: AtomicPtr::new(ptr::null_mut()),
                settings: Locked::new(MaybeUninit::uninit()),
                payload: Locked::new(MaybeUninit::uninit()),
                urgency: Locked::new(ptr::null()),
                next: AtomicPtr::new(ptr::null_mut()),
                scope: const_array![AtomicUsize::new(0); HOSTED as usize],
                #[cfg(feature = "stats")]
                stats: super::stats::RecordStats::new(),
            }
        }
    }

    /// Acquire: pairs with every change of the word, so the reader sees what came before a stop, a
    /// resumption or a new state.
    #[inline]
    pub(crate) fn word(&self) -> Word {
        Word(self.word.load(Ordering::Acquire))
    }

    /// Whether other code created the thread. The answer holds only until `start_accepting_tokens`,
    /// which sets the same flag for a spawned thread.
    #[inline]
    pub(super) fn is_being_adopted(&self) -> bool {
        self.has_flag_relaxed(Word::ACCEPTS_TOKENS)
    }

    /// Whether any of `flags` may be set. It orders nothing: act only on [`word`](Self::word).
    #[inline(always)]
    pub(crate) fn has_flag_relaxed(&self, flags: usize) -> bool {
        self.word.load(Ordering::Relaxed) & flags != 0
    }

    /// Changes the word, and returns what it was: `Err` if `change` declined.
    ///
    /// AcqRel: each transition publishes what its author did, and sees what earlier ones did.
    pub(super) fn update(&self, change: impl Fn(Word) -> Option<usize>) -> Result<Word, Word> {
        loop {
            let word = self.word();
            if self.replace(word, change(word).ok_or(word)?) {
                return Ok(word);
            }
        }
    }

    /// Out of line, since on a microcontroller it is most of each transition's code.
    #[inline(never)]
    fn replace(&self, old: Word, new: usize) -> bool {
        self.word.replace(old.0, new, Ordering::AcqRel).is_ok()
    }

    /// Clears some flags and sets others, and returns the word as it was.
    #[inline(never)]
    pub(crate) fn change_flags(&self, clear: usize, set: usize) -> Word {
        // AcqRel: as in `update`.
        let (Ok(old) | Err(old)) =
            self.word.modify(Ordering::AcqRel, |word| Some(word & !clear | set));
        Word(old)
    }

    pub(crate) fn id(&self) -> ThreadId {
        ThreadId::from_raw(self.id.load(Ordering::Relaxed))
    }

    #[inline]
    pub(crate) fn parker(&self) -> Parker {
        Parker::new(&self.native)
    }

    /// Whether `word` was loaded while the thread `id` was in this slot.
    ///
    /// A claim stores the whole id before anyone can name the new thread, and a claim in progress
    /// has other low bits. So only a claim 2^17 threads later, caught in that instant, could pass.
    fn is_of(&self, word: Word, id: ThreadId) -> bool {
        word.may_be_of(id) && self.id() == id
    }

    /// The word, while the thread `id` is in this slot.
    pub(crate) fn word_of(&self, id: ThreadId) -> Option<Word> {
        Some(self.word()).filter(|&word| self.is_of(word, id))
    }

    /// Takes a free slot for a new thread. If a detached thread has ended in the slot, `join` gets the
    /// sole right to join it, and returns whether it did. If it did not, the slot stays as it was.
    ///
    /// # Safety
    ///
    /// Blocking is legal here. After `true`, the record stays in place until it is released.
    #[inline(always)]
    pub(crate) unsafe fn claim(&self, claimant: Claimant, join: impl FnOnce() -> bool) -> bool {
        let id = ThreadId::next();
        let scoped = if claimant == Claimant::Unscoped { 0 } else { Word::SCOPED };
        let Ok(old) = self.update(|word| {
            let is_detached = word.is_in(State::Stopped) && word.has(Word::DETACHED);
            let is_allowed = word.has(Word::SCOPED) == (claimant == Claimant::OwningScope);
            (is_allowed && (word.is_in(State::Idle) || is_detached))
                .then(|| Word::new(id, State::Starting).0 | scoped)
        }) else {
            return false;
        };
        if old.has(Word::DETACHED) && !join() {
            self.change_flags(!0, old.0);
            return false;
        }
        self.id.store(id.get(), Ordering::Relaxed);
        // SAFETY: the claim makes the port's state is_allowed, and any thread has been joined.
        unsafe {
            if old.has(Word::DETACHED) {
                self.close();
            }
            bound::create(NonNull::from_ref(&*self.native));
        }
        true
    }

    /// Gives a new record to a thread that other code created. The record stays in place until `close`.
    ///
    /// # Safety
    ///
    /// No other thread knows of the record.
    #[inline]
    pub(crate) unsafe fn adopt(&self, id: ThreadId) {
        self.id.store(id.get(), Ordering::Relaxed);
        self.word.store(Word::new(id, State::Running).0 | Word::ACCEPTS_TOKENS, Ordering::Relaxed);
        // SAFETY: the caller's promise.
        unsafe { bound::create(NonNull::from_ref(&*self.native)) }
    }

    /// Undoes a claim or an adoption, but leaves the word as it is.
    ///
    /// # Safety
    ///
    /// As for `release`.
    #[inline]
    pub(crate) unsafe fn close(&self) {
        #[cfg(feature = "stats")]
        self.unregister();
        // SAFETY: the claim created the port's state, and nothing uses it any more.
        unsafe { bound::destroy(NonNull::from_ref(&*self.native)) };
    }

    /// Makes the slot idle again. A scope that holds the slot goes on holding it.
    ///
    /// # Safety
    ///
    /// The caller has claimed or adopted the record. A spawned thread has been joined, and an adopted
    /// one has left the port.
    pub(crate) unsafe fn release(&self) {
        // SAFETY: the caller's promise.
        unsafe { self.close() };
        self.change_flags(!Word::SCOPED, 0);
    }

    /// Makes later requests send the thread a token. Returns 1 if stop came earlier, and otherwise 0:
    /// that stop sent no token, but `stop_accepting_tokens` will count one for it.
    pub(crate) fn start_accepting_tokens(&self) -> u32 {
        // An adopted thread accepts tokens from the start.
        (!self.is_being_adopted() && self.change_flags(0, Word::ACCEPTS_TOKENS).has(Word::STOP))
            .into()
    }

    /// Makes later requests send no token. Returns how many tokens of earlier requests the thread has
    /// yet to count.
    pub(crate) fn stop_accepting_tokens(&self) -> u32 {
        let old = self.change_flags(Word::ACCEPTS_TOKENS | Word::NOTIFIED, 0);
        u32::from(old.has(Word::STOP)) + u32::from(old.has(Word::NOTIFIED))
    }

    /// For a spawner that gives up. Returns whether it is in time to keep the thread out of `run`.
    #[inline]
    pub(crate) fn cancel_start(&self) -> bool {
        self.change_flags(0, Word::CANCELLED).is_in(State::Starting)
    }

    /// Leaves `Starting` after `init`. Returns whether the thread may set_state `run`.
    #[inline]
    pub(crate) fn confirm_start(&self) -> bool {
        !self.change_flags(Word::STATE, State::Running as usize).has(Word::CANCELLED)
    }

    /// Moves on to a later state. Only the thread itself calls this.
    pub(crate) fn set_state(&self, state: State) {
        self.change_flags(Word::STATE, state as usize);
    }

    /// Moves to `Stopped`, and wakes the joiner.
    ///
    /// # Safety
    ///
    /// Called by the thread itself.
    pub(crate) unsafe fn finish(&self) {
        // Under the lock, so that no call on the kernel's thread is in progress or follows.
        locked(|lock| {
            // A hosted kernel forgets a thread as it ends.
            if HOSTED {
                // SAFETY: the thread is running this.
                unsafe { self.cache_granted(lock) };
            }
            self.set_state(State::Stopped);
        });
        self.wake_joiner();
    }

    #[inline(never)]
    pub(crate) fn wake_joiner(&self) {
        self.joiner.wake();
    }

    /// Sets `STOP`, which lifts a suspension, and wakes the thread. Takes no lock, and runs only
    /// the immediate hooks. Returns the new word.
    pub(crate) fn request_stop(&self, id: ThreadId) -> Word {
        let set_stop = |word: Word| {
            (!word.has(Word::STOP) && self.is_of(word, id))
                .then_some(word.0 & !Word::SUSPEND | Word::STOP)
        };
        self.update(set_stop).map_or_else(
            |word| word,
            |old| {
                if old.has(Word::ACCEPTS_TOKENS) {
                    // SAFETY: `stop_accepting_tokens` counts this token.
                    unsafe {
                        self.run_immediate_hooks(old);
                        self.parker().unpark();
                    }
                }
                Word(old.0 | Word::STOP)
            },
        )
    }

    /// Asks the slot's thread to suspend or resume, and wakes it to do so, unless it is stopped.
    pub(crate) fn request_suspension(&self, suspend: bool) {
        self.notify(Word::SUSPEND, suspend);
    }

    /// Tells the slot's thread that nothing in its layout will bring it more payload.
    pub(crate) fn request_drain(&self) {
        self.notify(Word::DRAINING, true);
    }

    /// Sets or clears `flag`, and wakes the thread to look at it. Does nothing to a stopped thread.
    fn notify(&self, flag: usize, set: bool) {
        super::word::ANY_NOTIFIED.store(1, Ordering::Relaxed);
        let request = |word: Word| {
            let notify = if word.has(Word::ACCEPTS_TOKENS) { Word::NOTIFIED } else { 0 };
            (word.has(flag) != set && !word.has(Word::STOP)).then_some(word.0 ^ flag | notify)
        };
        if self
            .update(request)
            .is_ok_and(|old| old.has(Word::ACCEPTS_TOKENS) && !old.has(Word::NOTIFIED))
        {
            // SAFETY: the thread counts this token as it clears `NOTIFIED`.
            unsafe { self.parker().unpark() }
        }
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.word().state(), f)
    }
}

#[cfg(not(feature = "async"))]
#[cfg(not(feature = "stats"))]
const _: () =
    assert!(usize::BITS > 32 || HOSTED || size_of::<Record>() - size_of::<bound::Native>() <= 56);
