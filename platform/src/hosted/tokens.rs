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

#[cfg(all(test, loom))]
mod models {
    use loom::{
        cell::UnsafeCell,
        sync::{Arc, Condvar, Mutex},
        thread,
    };

    use super::*;

    loom::lazy_static! {
        static ref QUEUE: (Mutex<()>, Condvar) = (Mutex::new(()), Condvar::new());
    }

    /// Compares and sleeps under one lock, as a kernel does. A deadline has always passed.
    struct Kernel;

    impl Futex for Kernel {
        fn wait(word: &AtomicU32, expected: u32, deadline: Option<Instant>) {
            let guard = QUEUE.0.lock().unwrap();
            if deadline.is_none() && word.load(Relaxed) == expected {
                drop(QUEUE.1.wait(guard));
            }
        }

        fn wake(_: *const AtomicU32) {
            let _guard = QUEUE.0.lock().unwrap();
            QUEUE.1.notify_one();
        }
    }

    /// Two threads each write a cell and give a token. A lost wake-up shows as a deadlock, and a
    /// missing ordering as a race on a cell.
    fn two_givers(first_deadline: Option<Instant>) {
        let mut model = loom::model::Builder::new();
        model.preemption_bound.get_or_insert(3);
        model.check(move || {
            let _ = &*QUEUE;
            let shared = Arc::new((Tokens::default(), [UnsafeCell::new(0), UnsafeCell::new(0)]));
            let givers = [0, 1].map(|index| {
                let shared = shared.clone();
                // SAFETY: the cell is this thread's until it gives, and the `Arc` keeps the tokens.
                thread::spawn(move || unsafe {
                    shared.1[index].with_mut(|cell| *cell = 1);
                    Tokens::give::<Kernel>(NonNull::from_ref(&shared.0));
                })
            });
            let mut taken = shared.0.take::<Kernel>(first_deadline);
            while taken < 2 {
                taken += shared.0.take::<Kernel>(None);
            }
            // SAFETY: both givers are done with their cells.
            let written = shared.1.each_ref().map(|cell| cell.with(|cell| unsafe { *cell }));
            assert_eq!((taken, written), (2, [1, 1]));
            givers.into_iter().for_each(|giver| giver.join().unwrap());
        });
    }

    #[test]
    fn every_token_arrives_after_its_givers_writes() {
        two_givers(None);
    }

    #[test]
    fn a_timeout_loses_no_token() {
        two_givers(Some(Instant::from_nanos(0)));
    }
}
