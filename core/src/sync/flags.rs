//! A word of flags to wait for.

use super::{Notifier, Until};
use crate::atomic::{AtomicU32, Ordering::*, const_fn};

/// 32 flags, of which a thread can wait for any or all of a mask. What precedes a [`set`](Self::set) is
/// visible to whoever finds its flags set.
///
/// Each wait gives those flags of its mask that were set. A waiter looks when it runs, so it misses
/// flags that are cleared or taken before then.
///
/// ```
/// # threadbare::port!(threadbare_std::Std);
/// use threadbare::sync::Flags;
///
/// const GYRO: u32 = 1 << 0;
/// const RADIO: u32 = 1 << 1;
/// static READY: Flags = Flags::new();
///
/// std::thread::spawn(|| READY.set(GYRO));
/// std::thread::spawn(|| READY.set(RADIO));
/// threadbare::attach("main", |cx| READY.all(GYRO | RADIO).wait(cx))?;
/// assert_eq!(READY.take_any(RADIO).try_wait(), Some(RADIO));
/// assert_eq!(READY.get(), GYRO);
/// # Ok::<(), threadbare::WaitError>(())
/// ```
#[doc(alias = "EventGroup", alias = "EventFlags")]
#[derive(Debug)]
pub struct Flags {
    bits: AtomicU32,
    changed: Notifier,
}

impl Flags {
    const_fn! {
        /// Flags that are all clear.
        pub const fn new() -> Self {
            Self { bits: AtomicU32::new(0), changed: Notifier::new() }
        }
    }

    /// Sets the flags of `mask`, and has every waiter look again. Legal in an interrupt handler.
    #[inline]
    pub fn set(&self, mask: u32) {
        // Release pairs with whatever finds them set.
        self.bits.fetch_or(mask, Release);
        self.changed.notify();
    }

    /// Clears the flags of `mask`, and returns those of them that were set. Legal in an interrupt handler.
    #[inline]
    pub fn clear(&self, mask: u32) -> u32 {
        // Acquire pairs with `set`.
        self.bits.fetch_and(!mask, Acquire) & mask
    }

    /// The flags that are set now.
    #[inline]
    pub fn get(&self) -> u32 {
        // Acquire pairs with `set`.
        self.bits.load(Acquire)
    }

    /// A wait for any flag of `mask`, which leaves the flags set.
    ///
    /// # Panics
    ///
    /// If `mask` is 0, for which the wait could never end.
    #[inline]
    #[track_caller]
    pub fn any(&self, mask: u32) -> Until<'_, impl FnMut() -> Option<u32> + Send> {
        assert_some(mask);
        self.changed.until(move || Some(self.get() & mask).filter(|&found| found != 0))
    }

    /// A wait for all flags of `mask` at once, which leaves them set.
    #[inline]
    pub fn all(&self, mask: u32) -> Until<'_, impl FnMut() -> Option<u32> + Send> {
        self.changed.until(move || (self.get() & mask == mask).then_some(mask))
    }

    /// As [`any`](Self::any), but clears the flags that it gives, so each goes to one waiter.
    ///
    /// # Panics
    ///
    /// If `mask` is 0.
    #[inline]
    #[track_caller]
    pub fn take_any(&self, mask: u32) -> Until<'_, impl FnMut() -> Option<u32> + Send> {
        assert_some(mask);
        self.changed.until(move || self.take_if(mask, |found| found != 0))
    }

    /// As [`all`](Self::all), but clears the flags in the same step.
    #[inline]
    pub fn take_all(&self, mask: u32) -> Until<'_, impl FnMut() -> Option<u32> + Send> {
        self.changed.until(move || self.take_if(mask, |found| found == mask))
    }

    #[inline]
    fn take_if(&self, mask: u32, suffice: impl Fn(u32) -> bool) -> Option<u32> {
        let clear = |bits| suffice(bits & mask).then_some(bits & !mask);
        // Acquire pairs with `set`.
        self.bits.fetch_update(Acquire, Relaxed, clear).ok().map(|bits| bits & mask)
    }
}

impl Default for Flags {
    fn default() -> Self {
        Self::new()
    }
}

#[inline]
#[track_caller]
fn assert_some(mask: u32) {
    assert!(mask != 0, "a wait for any of no flags never ends: give a mask that is not 0");
}
