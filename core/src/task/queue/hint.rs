//! One word that says whether some queues may have anything in them.

use crate::{
    atomic::{AtomicUsize, Ordering::*, const_fn, fence},
    park::{fence_after_rmw, looking, signalling},
};

const EMPTY: usize = 0;
const FILLED: usize = 1;
/// A thread is looking whether they are empty. Others take them not to be, so it hides nothing if it is frozen.
const CHECKING: usize = 2;
/// The bits above these count the changes to `FILLED`.
const STATE: usize = 3;

/// It is written only as its queues become empty and cease to be.
pub(super) struct Hint(AtomicUsize);

impl Hint {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self(AtomicUsize::new(EMPTY))
        }
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.0.load(Relaxed) & STATE == EMPTY
    }

    /// Follows a push and its fence, and fences as a waker does.
    #[inline]
    pub(super) fn fill(&self) {
        let fill =
            |word: usize| (word & STATE != FILLED).then(|| (word | STATE).wrapping_add(1) | FILLED);
        if self.0.fetch_update(signalling(), looking(), fill).is_ok() {
            fence_after_rmw();
        }
    }

    /// Clears it if the queues `are_empty`.
    pub(super) fn clear_if(&self, are_empty: impl FnOnce() -> bool) {
        let check = |word: usize| (word & STATE == FILLED).then_some(word & !STATE | CHECKING);
        let (Ok(word) | Err(word)) = self.0.fetch_update(Relaxed, Relaxed, check);
        // Pairs with the fence after a push: we see its entry, or it sees that it must fill the hint.
        fence(SeqCst);
        if word & STATE != EMPTY && are_empty() {
            _ = self.0.compare_exchange(word & !STATE | CHECKING, word & !STATE, Relaxed, Relaxed);
        }
    }
}
