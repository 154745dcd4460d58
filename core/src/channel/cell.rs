//! Keeps a sender where an interrupt handler can reach it.

use core::mem::MaybeUninit;

use super::{TrySendError, spsc::Sender};
use crate::{
    atomic::{AtomicU8, Ordering::*, UnsafeCell, const_fn},
    queue::debug_without_items,
};

const EMPTY: u8 = 0;
const IDLE: u8 = 1;
/// Somebody has the sender to itself.
const BUSY: u8 = 2;

/// A `static` place for a [`Sender`], through which an interrupt or signal handler sends.
///
/// Nothing here waits. If two handlers use one cell at once, the second is refused.
///
/// ```
/// # threadbare::port!(threadbare_std::Std);
/// use threadbare::channel::spsc::{Channel, SenderCell};
///
/// static SAMPLES: Channel<i16, 8> = Channel::new();
/// static CAPTURE: SenderCell<i16> = SenderCell::new();
///
/// fn interrupt_handler() {
///     _ = CAPTURE.try_send(42);
/// }
///
/// threadbare::attach("main", |cx| {
///     let (tx, mut rx) = SAMPLES.split().unwrap();
///     CAPTURE.set(tx).unwrap();
///     interrupt_handler();
///     drop(CAPTURE.take()); // Closes the channel.
///     assert!(rx.iter(cx).eq([42]));
/// });
/// ```
pub struct SenderCell<T: 'static> {
    state: AtomicU8,
    sender: UnsafeCell<MaybeUninit<Sender<'static, T>>>,
}

// SAFETY: whoever makes the state `BUSY` has the sender to itself.
unsafe impl<T: Send> Sync for SenderCell<T> {}

impl<T> SenderCell<T> {
    const_fn! {
        /// A cell with no sender.
        pub const fn new() -> Self {
            Self { state: AtomicU8::new(EMPTY), sender: UnsafeCell::new(MaybeUninit::uninit()) }
        }
    }

    /// Puts a sender in.
    ///
    /// # Errors
    ///
    /// Hands it back if the cell has one already.
    pub fn set(&self, sender: Sender<'static, T>) -> Result<(), Sender<'static, T>> {
        if self.enter(EMPTY).is_err() {
            return Err(sender);
        }
        // SAFETY: we have the cell to ourselves.
        self.sender.with_mut(|cell| unsafe { cell.write(MaybeUninit::new(sender)) });
        self.leave(IDLE);
        Ok(())
    }

    /// Takes the sender out, unless there is none or a send is in progress. So call it from the
    /// handler, or after stopping the handler.
    pub fn take(&self) -> Option<Sender<'static, T>> {
        self.enter(IDLE).ok()?;
        // SAFETY: we have the cell to ourselves, and it holds a sender, which it now gives up.
        let sender = self.sender.with(|cell| unsafe { (*cell).assume_init_read() });
        self.leave(EMPTY);
        Some(sender)
    }

    /// Calls [`Sender::try_send`].
    ///
    /// # Errors
    ///
    /// Also `Closed` if the cell has no sender, and `Full` if the cell is in use.
    #[inline(always)]
    pub fn try_send(&self, item: T) -> Result<(), TrySendError<T>> {
        match self.enter(IDLE) {
            Ok(_) => {}
            Err(EMPTY) => return Err(TrySendError::Closed(item)),
            Err(_) => return Err(TrySendError::Full(item)),
        }
        // SAFETY: we have the cell to ourselves, and it holds a sender.
        let sent = self.sender.with_mut(|cell| unsafe { (*cell).assume_init_mut() }.try_send(item));
        self.leave(IDLE);
        sent
    }

    #[inline(always)]
    fn enter(&self, from: u8) -> Result<u8, u8> {
        // Acquire pairs with `leave`.
        self.state.compare_exchange(from, BUSY, Acquire, Relaxed)
    }

    #[inline(always)]
    fn leave(&self, to: u8) {
        // Release pairs with `enter`.
        self.state.store(to, Release);
    }
}

impl<T> Default for SenderCell<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Drop for SenderCell<T> {
    fn drop(&mut self) {
        self.take();
    }
}

debug_without_items!([T] SenderCell<T>);
