//! One item from one sender: the reply to a request.
//!
//! The client puts the sender in its request, and waits on the receiver. It can split the channel again
//! as soon as it has dropped that receiver, even after a timeout. The late reply is then refused, and is never
//! taken for the answer to the next request.
//!
//! ```
//! # threadbare::port!(threadbare_std::Std);
//! use threadbare::channel::{mpsc, oneshot};
//!
//! static REQUESTS: mpsc::Channel<(u32, oneshot::Sender<'static, u32>), 4> = mpsc::Channel::new();
//! static REPLY: oneshot::Channel<u32> = oneshot::Channel::new();
//!
//! let (requests, mut inbox) = REQUESTS.split()?;
//! std::thread::spawn(move || {
//!     threadbare::attach("server", |cx| inbox.iter(cx).for_each(|(n, reply)| _ = reply.send(n * n)))
//! });
//! threadbare::attach("client", |cx| {
//!     for n in 1..=3 {
//!         let (reply, mut answer) = REPLY.split()?;
//!         requests.send(cx, (n, reply))?;
//!         assert_eq!(answer.recv(cx)?, n * n);
//!     }
//!     Ok::<(), Box<dyn std::error::Error>>(())
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Sending, and dropping the sender, take no lock and are legal in any handler. On a 32-bit processor, a
//! sender that is kept for 2²⁹ later splits may be taken for the newest.

use core::mem::MaybeUninit;

use super::{Closed, InUse, RecvError, SendError, TryRecvError};
use crate::{
    atomic::{AtomicBool, AtomicUsize, Ordering::*, UnsafeCell, const_array, const_fn},
    park::WaitCell,
    queue::{debug_without_items, lease::Ref},
    wait::{Context, Operation, source},
};

// A slot's state is the number of its split, and one of these phases:
//
//         split         send           send ends
//   IDLE ───────▶ OPEN ───────▶ WRITING ───────▶ FULL
//    ▲ ▲           │              │ receiver goes  │ the item is received or dropped
//    │ └───────────┘              ▼                │
//    │ either end goes         UNWANTED            │
//    └────────────────────────────┴────────────────┘
//                  the send takes its item back
const IDLE: usize = 0;
const OPEN: usize = 1;
const WRITING: usize = 2;
const FULL: usize = 3;
const UNWANTED: usize = 4;
const PHASE: usize = 7;

struct Slot<T> {
    state: AtomicUsize,
    item: UnsafeCell<MaybeUninit<T>>,
}

// SAFETY: the state gives the item to one thread at a time.
unsafe impl<T: Send> Sync for Slot<T> {}

impl<T> Slot<T> {
    const_fn! {
        const fn new() -> Self {
            Self { state: AtomicUsize::new(IDLE), item: UnsafeCell::new(MaybeUninit::uninit()) }
        }
    }

    /// Moves the item out, and frees the slot for the next split.
    ///
    /// # Safety
    ///
    /// The caller is the receiver of a slot that is `FULL`, or the sender of one that is `UNWANTED`.
    unsafe fn empty(&self, split: usize) -> T {
        // SAFETY: the caller's promise. Nobody else changes the state in those phases.
        let item = self.item.with(|item| unsafe { item.cast::<T>().read() });
        // Release pairs with `Channel::split`.
        self.state.store(split | IDLE, Release);
        item
    }
}

/// The place for one reply at a time.
#[doc(alias = "TPromise")]
pub struct Channel<T> {
    /// The second is for a split that finds an unwanted reply still being written to the first.
    slots: [Slot<T>; 2],
    receiver: WaitCell,
    has_receiver: AtomicBool,
}

impl<T> Channel<T> {
    const_fn! {
        /// A channel with no ends.
        pub const fn new() -> Self {
            Self {
                slots: const_array![Slot::new(); 2],
                receiver: WaitCell::new(),
                has_receiver: AtomicBool::new(false),
            }
        }
    }

    /// Takes the ends for one reply. Earlier senders may still be alive, and are refused.
    ///
    /// # Errors
    ///
    /// If the last receiver is still alive, or two earlier senders are both in the middle of a send.
    pub fn split(&self) -> Result<(Sender<'_, T>, Receiver<'_, T>), InUse> {
        // Acquire pairs with the last receiver's drop.
        if self.has_receiver.swap(true, Acquire) {
            return Err(InUse);
        }
        for slot in &self.slots {
            // Acquire pairs with `Slot::empty`.
            let state = slot.state.load(Acquire);
            if state & PHASE == IDLE {
                let split = state.wrapping_add(PHASE + 1);
                slot.state.store(split | OPEN, Relaxed);
                let end = || End {
                    channel: Ref::new(self),
                    slot: Ref::new(slot),
                    split,
                    #[cfg(feature = "alloc")]
                    hold: None,
                };
                return Ok((Sender(end()), Receiver(end())));
            }
        }
        // UNMODELLED Release: it passes on the last receiver's, and takes two frozen senders to reach.
        self.has_receiver.store(false, Release);
        Err(InUse)
    }
}

impl<T> Default for Channel<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// The ends of a channel on the heap, which is freed with the last of them.
#[cfg(feature = "alloc")]
pub fn channel<'a, T>() -> (Sender<'a, T>, Receiver<'a, T>) {
    // SAFETY: each end gets a share of the hold.
    let (channel, hold) = unsafe { crate::queue::heap::share_one(Channel::new()) };
    let Ok((mut sender, mut receiver)) = channel.split() else { unreachable!("it is new") };
    (sender.0.hold, receiver.0.hold) = (Some(hold.share()), Some(hold));
    (sender, receiver)
}

struct End<'a, T> {
    channel: Ref<'a, Channel<T>>,
    slot: Ref<'a, Slot<T>>,
    /// The slot's state for this split, without its phase.
    split: usize,
    /// Keeps a channel on the heap alive.
    #[cfg(feature = "alloc")]
    hold: Option<crate::queue::lease::Hold<'a>>,
}

/// The end that replies. If it is dropped unused, the receiver gets `Closed`.
pub struct Sender<'a, T>(End<'a, T>);

impl<T> Sender<'_, T> {
    /// Sends the item. It never waits.
    ///
    /// # Errors
    ///
    /// [`SendError::Closed`] with the item, if the receiver is gone.
    pub fn send(self, item: T) -> Result<(), SendError<T>> {
        let End { channel, slot, split, .. } = &self.0;
        // Relaxed: the split that made this sender has seen the slot's last item go.
        if slot.state.compare_exchange(split | OPEN, split | WRITING, Relaxed, Relaxed).is_err() {
            return Err(SendError::Closed(item));
        }
        // SAFETY: the slot is `WRITING`, by our doing.
        slot.item.with_mut(|place| unsafe { place.cast::<T>().write(item) });
        // Release pairs with the receiver's look at the state.
        if slot.state.compare_exchange(split | WRITING, split | FULL, Release, Relaxed).is_err() {
            // SAFETY: the only other way out of `WRITING` is to `UNWANTED`.
            return Err(SendError::Closed(unsafe { slot.empty(*split) }));
        }
        channel.receiver.wake();
        Ok(())
    }

    /// Whether the receiver is gone, so that the reply need not be worked out.
    pub fn is_closed(&self) -> bool {
        self.0.slot.state.load(Relaxed) != self.0.split | OPEN
    }
}

impl<T> Drop for Sender<'_, T> {
    fn drop(&mut self) {
        let End { channel, slot, split, .. } = &self.0;
        let close = || slot.state.compare_exchange(split | OPEN, split | IDLE, Relaxed, Relaxed);
        if !self.is_closed() && close().is_ok() {
            channel.receiver.wake();
        }
    }
}

/// The end that waits for the reply. Dropping it drops a reply that it has not received.
///
/// In [`Context::select`], `&mut receiver` gives `Result<T, Closed>`.
pub struct Receiver<'a, T>(End<'a, T>);

impl<T> Receiver<'_, T> {
    /// Takes the reply, sleeping until it comes.
    ///
    /// # Errors
    ///
    /// If the sender was dropped, the reply has been taken already, or the wait ends early.
    #[inline]
    pub fn recv(&mut self, cx: &Context) -> Result<T, RecvError> {
        Ok(cx.select(self)??)
    }

    /// Takes the reply, if it has come.
    ///
    /// # Errors
    ///
    /// If it has not, saying whether it still can.
    #[inline]
    pub fn try_recv(&mut self) -> Result<T, TryRecvError> {
        TryRecvError::unless_ready({ self }.attempt(None))
    }

    /// [`recv`](Self::recv) as a future.
    #[cfg(feature = "async")]
    #[inline]
    pub fn recv_async(&mut self) -> impl Future<Output = Result<T, Closed>> {
        crate::future::select(self)
    }
}

impl<T> Drop for Receiver<'_, T> {
    fn drop(&mut self) {
        let End { channel, slot, split, .. } = &self.0;
        // A future that was leaked leaves its waker behind.
        #[cfg(feature = "async")]
        channel.receiver.withdraw();
        let refuse = |state| match state & PHASE {
            OPEN => Some(split | IDLE),
            WRITING => Some(split | UNWANTED),
            _ => None,
        };
        // Acquire pairs with `Sender::send`.
        let is_full = slot.state.fetch_update(Relaxed, Acquire, refuse) == Err(split | FULL);
        // SAFETY: we are its receiver.
        let _unread = is_full.then(|| unsafe { slot.empty(*split) });
        // Release pairs with `Channel::split`.
        channel.has_receiver.store(false, Release);
    }
}

impl<T> Operation for &mut Receiver<'_, T> {
    type Output = Result<T, Closed>;
    type Link = ();
    crate::probe::waits_on!(|this| Receive at &*this.0.channel);

    #[inline]
    fn attempt(&mut self, _: Option<&()>) -> Option<Self::Output> {
        // Acquire pairs with `Sender::send`.
        match self.0.slot.state.load(Acquire) & PHASE {
            // SAFETY: we are its receiver.
            FULL => Some(Ok(unsafe { self.0.slot.empty(self.0.split) })),
            IDLE => Some(Err(Closed)),
            _ => None,
        }
    }

    /// We have the only receiver to ourselves.
    #[inline(always)]
    fn cell(&self) -> Option<&WaitCell> {
        Some(&self.0.channel.receiver)
    }
}

source!([T] &mut Receiver<'_, T>);

debug_without_items!([T] Channel<T>);
debug_without_items!([T] Sender<'_, T>, is_closed);
debug_without_items!([T] Receiver<'_, T>);
