//! Safe forms of the port's calls that the rest of the crate shares.

use core::marker::PhantomData;

use threadbare_platform::{Panic, bound};

use crate::atomic::{UnsafeCell, const_fn};

/// Proof that the port's lock is held.
pub(crate) struct Lock {
    state: usize,
    not_send: PhantomData<*const ()>,
}

impl Drop for Lock {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `locked` took the lock on this thread, and got this state.
        unsafe { bound::unlock(self.state) }
    }
}

/// Runs `work` under the port's lock. It must be bounded, and must not lock again, wake a thread or
/// run user code.
#[inline]
pub(crate) fn locked<T>(work: impl FnOnce(&Lock) -> T) -> T {
    // SAFETY: the lock's holder runs only `work`, which does not lock again, and a handler cannot
    // interrupt it to do so. Dropping the `Lock` releases it.
    work(&Lock { state: unsafe { bound::lock() }, not_send: PhantomData })
}

/// A cell that only the holder of the port's lock can reach.
#[derive(Debug)]
pub(crate) struct Locked<T>(UnsafeCell<T>);

// SAFETY: the lock admits one thread at a time, and it only copies the value. This crate keeps plain
// data and raw pointers here, and whoever follows a pointer says why any thread may.
unsafe impl<T: Copy> Sync for Locked<T> {}
// SAFETY: as above.
unsafe impl<T: Copy> Send for Locked<T> {}

/// Counts as a write, so that a model objects to a holder of the lock who comes too late.
#[cfg(loom)]
impl<T> Drop for Locked<T> {
    fn drop(&mut self) {
        if !loom::thread::panicking() {
            self.0.with_mut(|_| ());
        }
    }
}

impl<T: Copy> Locked<T> {
    const_fn! {
        pub(crate) const fn new(value: T) -> Self {
            Self(UnsafeCell::new(value))
        }
    }

    #[inline]
    pub(crate) fn get(&self, _: &Lock) -> T {
        // SAFETY: the lock is held.
        unsafe { self.get_unshared() }
    }

    /// # Safety
    ///
    /// The lock is held, or no other thread can be writing the cell.
    #[inline]
    pub(crate) unsafe fn get_unshared(&self) -> T {
        // SAFETY: the caller's promise, and no reference into the cell is ever made.
        self.0.with(|value| unsafe { *value })
    }

    #[inline]
    pub(crate) fn set(&self, _: &Lock, to: T) {
        // SAFETY: the lock is held.
        unsafe { self.set_unshared(to) }
    }

    /// # Safety
    ///
    /// The lock is held, or no other thread can reach the cell.
    #[inline]
    pub(crate) unsafe fn set_unshared(&self, to: T) {
        // SAFETY: the caller's promise, and no reference into the cell is ever made.
        self.0.with_mut(|value| unsafe { *value = to });
    }
}

/// Calls user code. `None` means that it panicked. It never unwinds.
#[inline]
pub(crate) fn catch<T>(body: impl FnOnce() -> T) -> Option<T> {
    /// Aborts on a panic that the port lets out: one that it cannot catch, or that the destructor of
    /// a caught one's payload raises. Callers have lent their frames to other threads.
    extern "C" fn contain(body: &mut &mut dyn FnMut()) {
        bound::catch_panic(*body);
    }

    if cfg!(panic = "abort") {
        return Some(body());
    }
    let (mut body, mut result) = (Some(body), None);
    contain(&mut ((&mut || result = body.take().map(|body| body())) as &mut dyn FnMut()));
    result
}

/// As [`catch`], and gives the panic, to be resumed on another thread.
#[inline]
pub(crate) fn catch_payload(body: impl FnOnce()) -> Option<Panic> {
    /// Aborts on a panic that the port lets out.
    extern "C" fn contain(body: &mut &mut dyn FnMut(), panic: &mut Option<Panic>) {
        *panic = bound::catch_payload(*body);
    }

    if cfg!(panic = "abort") {
        body();
        return None;
    }
    let (mut body, mut panic) = (Some(body), None);
    contain(
        &mut ((&mut || body.take().into_iter().for_each(|body| body())) as &mut dyn FnMut()),
        &mut panic,
    );
    panic
}

/// Ends the program, where going on would leave another thread with a dangling borrow.
///
/// A panic cannot unwind out of an `extern "C"` function, so this aborts after the message.
#[cold]
pub(crate) extern "C" fn must_block() -> ! {
    panic!("threadbare cannot wait for a thread that borrows from this one: interrupts are masked")
}
