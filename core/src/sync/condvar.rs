//! Waiting for a condition on data under a mutex.

use super::{LockError, Mutex, Notifier, Until};
use crate::{
    atomic::{AtomicUsize, Ordering::Relaxed, const_fn},
    wait::{Context, WaitError},
};

/// Lets threads sleep until the data in a [`Mutex`] is as they need it.
///
/// ```
/// # threadbare::port!(threadbare_std::Std);
/// use threadbare::sync::{Condvar, Mutex};
///
/// static FUEL: Mutex<u32> = Mutex::new(0);
/// static REFILLED: Condvar = Condvar::new();
///
/// std::thread::spawn(|| {
///     threadbare::attach("pump", |cx| FUEL.lock(cx, |fuel| *fuel += 50)).unwrap();
///     REFILLED.notify_all();
/// });
/// let burn = |fuel: &mut u32| fuel.checked_sub(20).inspect(|&left| *fuel = left);
/// assert_eq!(threadbare::attach("engine", |cx| REFILLED.wait_until(cx, &FUEL, burn)), Ok(30));
/// ```
#[derive(Debug)]
pub struct Condvar {
    /// It wraps, and orders nothing: the mutex does that.
    notifications: AtomicUsize,
    notifier: Notifier,
}

impl Condvar {
    const_fn! {
        /// One that nobody waits on.
        pub const fn new() -> Self {
            Self { notifications: AtomicUsize::new(0), notifier: Notifier::new() }
        }
    }

    /// Has every waiter look at its data again. Call it after the change, under the mutex or not. Legal
    /// in an interrupt handler.
    #[inline]
    pub fn notify_all(&self) {
        self.notifications.fetch_add(1, Relaxed);
        self.notifier.notify();
    }

    /// Calls `attempt` under the mutex, now and after each notification, until it returns `Some`. The
    /// mutex is free while the thread sleeps. For a single attempt, use [`Mutex::try_lock`].
    ///
    /// # Errors
    ///
    /// As for [`Mutex::lock`]. The mutex is then not held, and no attempt has succeeded.
    pub fn wait_until<T: ?Sized, R>(
        &self,
        cx: &Context,
        mutex: &Mutex<T>,
        mut attempt: impl FnMut(&mut T) -> Option<R>,
    ) -> Result<R, LockError> {
        loop {
            // Notifications that never cease would otherwise keep the deadline from being seen.
            let (notified, is_last) = (self.notified(), cx.has_expired());
            match mutex.lock(cx, &mut attempt)? {
                Some(output) => return Ok(output),
                None if is_last => return Err(WaitError::TimedOut.into()),
                None => notified.wait(cx)?,
            }
        }
    }

    /// A wait for any notification after this call, for a `select` or a future. Make it before you look
    /// at the data, and wait for it if the condition does not hold.
    #[inline]
    pub fn notified(&self) -> Until<'_, impl FnMut() -> Option<()> + Send> {
        let before = self.notifications.load(Relaxed);
        self.notifier.until(move || (self.notifications.load(Relaxed) != before).then_some(()))
    }
}

impl Default for Condvar {
    fn default() -> Self {
        Self::new()
    }
}
