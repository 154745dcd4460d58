//! Parking, for kernels that can wait on an address.

#[cfg(not(all(test, loom)))]
use core::sync::atomic::AtomicU32;
use core::{
    ptr::NonNull,
    sync::atomic::Ordering::{Acquire, Relaxed, Release},
};

#[cfg(all(test, loom))]
use loom::sync::atomic::AtomicU32;

use crate::Instant;

/// A kernel's wait on an address.
pub trait Futex {
    /// Sleeps if `word` holds `expected`, until woken or the deadline. It may return at any time.
    fn wait(word: &AtomicU32, expected: u32, deadline: Option<Instant>);

    /// Wakes the thread that waits on `word`, which may be freed memory and must not be read.
    /// Legal in a signal handler.
    fn wake(word: *const AtomicU32);
}

/// Set while the owner is in, or about to enter, [`Futex::wait`].
const ASLEEP: u32 = 1;
const TOKEN: u32 = 2;

/// One thread's tokens: [`Port::park`](crate::Port::park) and
/// [`Port::unpark`](crate::Port::unpark) over a [`Futex`]. Neither enters the kernel unless the
/// thread sleeps.
#[derive(Debug, Default)]
pub struct Tokens(AtomicU32);

impl Tokens {
    /// Takes all tokens, sleeping while there are none. Only their owner calls it.
    #[inline]
    pub fn take<F: Futex>(&self, deadline: Option<Instant>) -> u32 {
        loop {
            // Relaxed: all changes are read-modify-writes of one word, so `give` either sees the
            // flag or makes this fail.
            if self.0.compare_exchange(0, ASLEEP, Relaxed, Relaxed).is_ok() {
                F::wait(&self.0, ASLEEP, deadline);
            }
            // Acquire: pairs with `give`.
            let tokens = self.0.swap(0, Acquire) / TOKEN;
            if tokens > 0 || deadline.is_some() {
                return tokens;
            }
        }
    }

    /// Adds a token, and wakes the owner if it sleeps.
    ///
    /// # Safety
    ///
    /// `this` is valid until the token can be taken.
    #[inline]
    pub unsafe fn give<F: Futex>(this: NonNull<Self>) {
        // SAFETY: it is valid up to and including the addition; only its address is used after.
        let (word, before) = unsafe {
            let word = &raw const (*this.as_ptr()).0;
            // Release: pairs with `take`.
            (word, (*word).fetch_add(TOKEN, Release))
        };
        // Every giver wakes, not only the first, which may be preempted before it can.
        if before & ASLEEP != 0 {
            F::wake(word);
        }
    }
}
