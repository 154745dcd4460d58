//! Exclusive access to data, without priority inversion.

use core::{cell::UnsafeCell, fmt};

use crate::{
    atomic::const_fn,
    wait::{Acquire, Context, Held, RawMutex, WaitError},
};

/// A lock whose waiters lend their priority to its owner, and whose wait ends on stop or deadline.
///
/// While a more urgent thread waits, the owner runs at that thread's priority, and so does the owner
/// of any mutex that it waits for in turn. That holds wherever the kernel lets a thread be raised: on
/// FreeRTOS, and for real-time priorities on Linux. It holds as priorities change, too.
///
/// A kernel tells nobody when a thread inherits through one of the kernel's own mutexes. So on FreeRTOS a
/// waiter lends on what it had inherited as it began to wait, and on Linux nothing of that.
///
/// The most urgent waiter gets the mutex at the next release, unless a more urgent thread asks for it
/// first. Equals go in order of arrival, and a running one may overtake each waiter up to 8 times.
///
/// The data is lent to a closure and not to a guard, which could be forgotten and leave waiters with
/// an owner that is gone. A panic unlocks it, with no poisoning. Interrupt handlers cannot use it.
///
/// ```
/// # threadbare::port!(threadbare_std::Std);
/// use threadbare::sync::{LockError, Mutex};
///
/// static GAIN: Mutex<f32> = Mutex::new(1.0);
///
/// threadbare::attach("main", |cx| {
///     GAIN.lock(cx, |gain| *gain *= 0.5)?;
///     assert_eq!(GAIN.lock(cx, |gain| *gain)?, 0.5);
///     Ok::<(), LockError>(())
/// })?;
/// # Ok::<(), LockError>(())
/// ```
#[doc(alias = "FCriticalSection", alias = "FMutex")]
pub struct Mutex<T: ?Sized> {
    raw: RawMutex,
    data: UnsafeCell<T>,
}

// SAFETY: one thread at a time reaches the data, which may be another than the last.
unsafe impl<T: ?Sized + Send> Sync for Mutex<T> {}

impl<T> Mutex<T> {
    const_fn! {
        /// An unlocked mutex.
        pub const fn new(data: T) -> Self {
            Self { raw: RawMutex::new(), data: UnsafeCell::new(data) }
        }
    }

    /// The data.
    pub fn into_inner(self) -> T {
        self.data.into_inner()
    }
}

impl<T: ?Sized> Mutex<T> {
    /// Waits for the lock, and calls `body` with the data.
    ///
    /// # Errors
    ///
    /// See [`LockError`]. `body` is dropped uncalled, so let it borrow what must not be lost.
    #[inline]
    pub fn lock<R>(&self, cx: &Context, body: impl FnOnce(&mut T) -> R) -> Result<R, LockError> {
        let held = cx.wait(&mut Acquire::new(&self.raw, cx))?.ok_or(LockError::Deadlock)?;
        Ok(self.lend(held, body))
    }

    /// Calls `body` with the data if the mutex is free now and not due to a waiter, whether or not the
    /// thread is stopped.
    #[inline]
    pub fn try_lock<R>(&self, cx: &Context, body: impl FnOnce(&mut T) -> R) -> Option<R> {
        self.raw.try_acquire(cx).map(|held| self.lend(held, body))
    }

    /// The data, without locking.
    pub fn get_mut(&mut self) -> &mut T {
        self.data.get_mut()
    }

    #[inline]
    fn lend<R>(&self, _held: Held<'_>, body: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: we hold the lock until we return.
        body(unsafe { &mut *self.data.get() })
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: ?Sized> fmt::Debug for Mutex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mutex").finish_non_exhaustive()
    }
}

/// Why a [`Mutex`] was not locked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum LockError {
    /// The wait ended early.
    Wait(WaitError),
    /// The wait could never end: the calling thread holds the mutex, or its owner waits for one that
    /// the calling thread holds, directly or through other owners.
    Deadlock,
}

impl From<WaitError> for LockError {
    fn from(error: WaitError) -> Self {
        Self::Wait(error)
    }
}

impl fmt::Display for LockError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Wait(error) => error.fmt(f),
            Self::Deadlock => {
                f.write_str("deadlock: this thread holds the mutex, or one that its owner waits for: lock each once, in one order")
            }
        }
    }
}

impl core::error::Error for LockError {}
