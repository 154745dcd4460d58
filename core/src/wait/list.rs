//! A queue of several waiters, under the port's lock.

use core::ptr;

use crate::{
    atomic::{Ordering, PlainUsize, const_fn, fence},
    park::Parker,
    port::{Lock, Locked, locked},
};

/// A waiter's place in a [`WaitList`], on its own stack or in its pinned future.
#[derive(Debug)]
pub struct Link {
    previous: Locked<*const Link>,
    next: Locked<*const Link>,
    /// Set while the link is in a list.
    parker: Locked<Option<Parker>>,
}

impl Default for Link {
    #[inline]
    fn default() -> Self {
        Self {
            previous: Locked::new(ptr::null()),
            next: Locked::new(ptr::null()),
            parker: Locked::new(None),
        }
    }
}

/// Waiters in order of arrival. Each hold of the lock adds or removes one, and with no waiters a
/// waker takes no lock at all.
#[derive(Debug)]
pub struct WaitList {
    /// The oldest link of a ring.
    first: Locked<*const Link>,
    /// Written under the lock, and read without it.
    length: PlainUsize,
}

impl WaitList {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self { first: Locked::new(ptr::null()), length: PlainUsize::new(0) }
        }
    }

    /// Joins the back of the queue.
    ///
    /// # Safety
    ///
    /// As for `Operation::register`.
    pub(crate) unsafe fn register(&self, link: &Link, parker: Parker) {
        // SAFETY: the caller's promise.
        let parker = unsafe { parker.keep() };
        locked(|lock| {
            // SAFETY: links are alive while they are in the ring, and we hold the lock.
            let (last, first) = match unsafe { self.first.get(lock).as_ref() } {
                // SAFETY: as above.
                Some(first) => (unsafe { &*first.previous.get(lock) }, first),
                None => (link, link),
            };
            link.previous.set(lock, last);
            link.next.set(lock, first);
            last.next.set(lock, link);
            first.previous.set(lock, link);
            link.parker.set(lock, Some(parker));
            self.first.set(lock, first);
            self.length.store(self.length.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
        });
    }

    /// Leaves the queue, and returns 1 if a waker has claimed the link.
    ///
    /// # Safety
    ///
    /// The link was last registered in this list.
    pub(crate) unsafe fn unregister(&self, link: &Link) -> u32 {
        // SAFETY: the caller's promise. Removing the link makes its parker ours.
        unsafe { locked(|lock| self.remove(lock, link)).map(|own| own.discard()).is_none().into() }
    }

    /// # Safety
    ///
    /// The link is in this list or in none.
    unsafe fn remove(&self, lock: &Lock, link: &Link) -> Option<Parker> {
        let parker = link.parker.get(lock)?;
        link.parker.set(lock, None);
        let (previous, next) = (link.previous.get(lock), link.next.get(lock));
        // SAFETY: its neighbours are in the ring, so they are alive.
        unsafe {
            (*previous).next.set(lock, next);
            (*next).previous.set(lock, previous);
        }
        if ptr::eq(self.first.get(lock), link) {
            self.first.set(lock, if ptr::eq(next, link) { ptr::null() } else { next });
        }
        self.length.store(self.length.load(Ordering::Relaxed) - 1, Ordering::Relaxed);
        Some(parker)
    }

    /// Wakes the `count` oldest waiters, after the caller has made their condition true.
    #[inline]
    pub(crate) fn wake(&self, count: usize) {
        // Pairs with the fence in the wait routine: we see its link, or it sees our change.
        fence(Ordering::SeqCst);
        // Those who come later have seen the change, and would make this loop unbounded.
        let waiting = self.length.load(Ordering::Relaxed);
        if waiting != 0 {
            self.claim(count.min(waiting));
        }
    }

    /// Wakes all that wait, after the caller's own fence.
    #[cfg(feature = "async")]
    #[inline]
    pub(crate) fn claim_all(&self) {
        match self.length.load(Ordering::Relaxed) {
            0 => {}
            waiting => self.claim(waiting),
        }
    }

    /// Wakes up to `count` waiters, for a caller that has learnt by other means that there are some.
    #[inline(never)]
    pub(crate) fn claim(&self, count: usize) {
        for _ in 0..count {
            // SAFETY: the first link is in this list, and alive while we hold the lock.
            let oldest =
                locked(|lock| unsafe { self.remove(lock, self.first.get(lock).as_ref()?) });
            let Some(parker) = oldest else { return };
            // SAFETY: we alone took the parker, and `unregister` will report that.
            unsafe { parker.unpark() };
        }
    }
}
