//! The `_async` forms.

use super::{Event, Semaphore, Ticker};
use crate::future::select;

impl Event {
    /// [`wait`](Self::wait) as a future.
    #[inline]
    pub fn wait_async(&self) -> impl Future<Output = ()> + Send {
        select(self)
    }
}

impl Semaphore {
    /// [`acquire`](Self::acquire) as a future.
    #[inline]
    pub fn acquire_async(&self) -> impl Future<Output = ()> + Send {
        select(self)
    }

    /// [`acquire_many`](Self::acquire_many) as a future. Nothing is set aside for a future, so smaller
    /// requests may go before it any number of times.
    #[inline]
    pub fn acquire_many_async(&self, count: u16) -> impl Future<Output = ()> + Send {
        select(self.many(count))
    }
}

impl Ticker {
    /// [`wait`](Self::wait) as a future.
    ///
    /// # Panics
    ///
    /// As for [`future::sleep`](crate::future::sleep).
    #[inline]
    pub fn wait_async(&mut self) -> impl Future<Output = u64> + Send {
        select(self)
    }
}
