//! Waiters that are all woken together.

use core::ptr::NonNull;

use threadbare_platform::bound;

use super::link::{AmongEquals, Link, RankedList, Waiter};
use crate::{
    atomic::{Ordering, PlainUsize, const_fn, fence},
    park::{Parker, looking},
    port::{Lock, locked},
};

/// Threads and futures that are all woken together: threads first, the most urgent of them first,
/// and otherwise in order of arrival.
///
/// Each hold of the port's lock adds or removes one. With no waiters, a waker takes no lock.
#[derive(Debug)]
pub struct WaitList {
    /// Those that came after the last call to wake them.
    waiting: RankedList,
    /// Those that a waker has yet to get to.
    due: RankedList,
    /// How many are in both. Written under the lock, and read without it.
    length: PlainUsize,
}

impl WaitList {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self { waiting: RankedList::new(), due: RankedList::new(), length: PlainUsize::new(0) }
        }
    }

    #[inline(always)]
    fn len(&self) -> usize {
        self.length.load(Ordering::Relaxed)
    }

    /// Whether anybody waits, for a waker that has fenced.
    #[inline(always)]
    pub(super) fn has_waiters(&self) -> bool {
        self.length.load(looking()) != 0
    }

    /// Joins the list.
    ///
    /// # Safety
    ///
    /// As for `Operation::register`.
    pub(crate) unsafe fn register(&self, link: &Link, parker: Parker) {
        let rank = match parker {
            // SAFETY: it is the calling thread's, which is attached.
            Parker::Thread(native) => unsafe { bound::effective_rank(native.as_ref()) },
            #[cfg(feature = "async")]
            Parker::Future(_) => i16::MIN,
        };
        // SAFETY: the caller's promise.
        let parker = unsafe { parker.keep() };
        locked(|lock| {
            link.waiter.set(lock, Waiter::Listed(parker));
            link.rank.set(lock, rank);
            link.arm(lock);
            // SAFETY: the caller's promise.
            unsafe { self.waiting.insert(lock, link, AmongEquals::Last) };
            self.length.store(self.len() + 1, Ordering::Relaxed);
        });
    }

    /// Leaves the list, and returns 1 if a waker has claimed the link.
    ///
    /// # Safety
    ///
    /// The link was last registered in this list, or in a `ThreadQueue`.
    pub(crate) unsafe fn withdraw(&self, link: &Link) -> u32 {
        let mut own = None;
        // SAFETY: a link of this list that is armed is still in it.
        let claims = link.disarm(|lock| own = unsafe { self.remove(lock, link) });
        // SAFETY: removing the link made its parker ours.
        own.inspect(|own| unsafe { own.discard() });
        claims
    }

    /// # Safety
    ///
    /// The link is in this list, if it is in any.
    unsafe fn remove(&self, lock: &Lock, link: &Link) -> Option<Parker> {
        let Waiter::Listed(parker) = link.waiter.get(lock) else { return None };
        link.waiter.set(lock, Waiter::Nobody);
        // SAFETY: the caller's promise.
        unsafe { RankedList::remove([&self.waiting, &self.due], lock, link) };
        self.length.store(self.len() - 1, Ordering::Relaxed);
        Some(parker)
    }

    /// Wakes all that wait, after the caller has made their condition true.
    #[inline]
    pub(crate) fn wake_all(&self) {
        // Pairs with the fence in the wait routine: we see its link, or it sees our change.
        fence(Ordering::SeqCst);
        self.claim_all();
    }

    /// Wakes all that wait, after the caller's own fence.
    #[inline(always)]
    pub(crate) fn claim_all(&self) {
        if self.has_waiters() {
            self.claim(true);
        }
    }

    /// Wakes those that a waker has yet to get to. A thread that has been woken calls this, since it
    /// may have preempted that waker, which may be less urgent than they are.
    #[inline]
    pub(crate) fn help_waker(&self) {
        if self.len() != 0 {
            self.claim(false);
        }
    }

    /// Wakes those that are due. If the call `is_new`, that is everybody who waits now.
    #[inline(never)]
    fn claim(&self, mut is_new: bool) {
        // Those who come later are left to later wakers, which bounds this call.
        let mut left = usize::MAX;
        while left != 0 {
            let claimed = locked(|lock| {
                if core::mem::take(&mut is_new) {
                    self.due.append(lock, &self.waiting);
                }
                left = left.min(self.len());
                let link = NonNull::from_ref(self.due.first(lock)?);
                // SAFETY: the link is in this list, so it is alive until it is claimed.
                unsafe { self.remove(lock, link.as_ref()).filter(|_| Link::claim(link, lock)) }
            });
            let Some(parker) = claimed else { return };
            // SAFETY: we alone took the parker, and `withdraw` will report that.
            unsafe { parker.unpark() };
            left -= 1;
        }
    }
}
