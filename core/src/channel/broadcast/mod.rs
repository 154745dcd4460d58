//! One sender, and several subscribers that each get every item.
//!
//! Here a slow subscriber holds the sender up, and nothing is lost. In a [`lossy`] channel it loses the
//! oldest items instead.
//!
//! ```
//! # threadbare::port!(threadbare_std::Std);
//! use threadbare::channel::{RecvError, broadcast::Channel};
//!
//! static MODES: Channel<&str, 4, 2> = Channel::new(); // 4 items, 2 subscribers.
//!
//! threadbare::attach("main", |cx| {
//!     let subscribers = [MODES.subscribe()?, MODES.subscribe()?];
//!     MODES.sender()?.send(cx, "armed")?;
//!     for mut subscriber in subscribers {
//!         assert_eq!(subscriber.recv(cx), Ok("armed"));
//!         assert_eq!(subscriber.recv(cx), Err(RecvError::Closed));
//!     }
//!     Ok::<(), Box<dyn std::error::Error>>(())
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Rules
//!
//! - A subscriber gets what is sent after it has subscribed. With no subscriber, a send succeeds.
//! - Dropping the sender closes the channel, and subscribers still get what was sent. The next sender
//!   opens it again.
//! - Each subscriber gets a clone. The original is dropped by the send that reuses its slot, or with the channel.
//! - Every call without a context is legal in an interrupt handler. The sender takes the port's lock only
//!   to wake a subscriber.
//!
//! Subscribers clone an item at the same time, so threads can share a channel only if they can share its items:
//!
//! ```compile_fail,E0277
//! use threadbare::channel::broadcast::Channel;
//! static SHARED: Channel<std::cell::Cell<u8>, 1, 2> = Channel::new();
//! ```

mod feed;
pub mod lossy;

use core::mem::{self, MaybeUninit};

use feed::Feed;

use super::{
    Closed, InUse, Offer, RecvError, SendError, TryRecvError, TrySendError,
    send::{self, Sink},
};
use crate::{
    atomic::{AtomicUsize, Ordering::*, PlainBool, UnsafeCell, const_array, const_fn, fence},
    cpu::Padded,
    park::{Parker, WaitCell},
    queue::{debug_without_items, laps::Laps},
    wait::{Age, Context, Link, Operation, in_list, source},
};

struct Slot<T>(UnsafeCell<MaybeUninit<T>>);

// SAFETY: the sender writes and drops an item only while no subscriber reads it. Several read it at once.
unsafe impl<T: Send + Sync> Sync for Slot<T> {}

/// One more than the position of a subscriber's next item, or [`VACANT`].
type Cursor = Padded<AtomicUsize>;
const VACANT: usize = 0;

struct Shared {
    feed: Feed,
    sender: WaitCell,
    /// Whether every slot has held an item. Only the sender uses it, and only if items have a destructor.
    has_lapped: PlainBool,
}

/// A channel of exactly `N` items, for one sender and up to `SUBSCRIBERS` subscribers at a time.
#[doc(alias = "PubSubChannel")]
pub struct Channel<T, const N: usize, const SUBSCRIBERS: usize> {
    shared: Shared,
    cursors: [Cursor; SUBSCRIBERS],
    slots: [Slot<T>; N],
}

impl<T, const N: usize, const SUBSCRIBERS: usize> Channel<T, N, SUBSCRIBERS> {
    const LAPS: Laps = Laps::new(N);

    const_fn! {
        /// An empty channel.
        pub const fn new() -> Self {
            const { assert!(SUBSCRIBERS != 0, "a broadcast channel needs room for a subscriber") };
            _ = Self::LAPS;
            let (sender, has_lapped) = (WaitCell::new(), PlainBool::new(false));
            Self {
                shared: Shared { feed: Feed::new(), sender, has_lapped },
                cursors: const_array![Padded(AtomicUsize::new(VACANT)); SUBSCRIBERS],
                slots: const_array![Slot(UnsafeCell::new(MaybeUninit::uninit())); N],
            }
        }
    }

    /// Opens the channel, and takes its sender.
    ///
    /// # Errors
    ///
    /// If the last sender is still alive.
    pub fn sender(&self) -> Result<Sender<'_, T>, InUse> {
        let tail = self.shared.feed.open()?;
        Ok(Sender { ring: self.ring(), cursors: &self.cursors, tail, room: 0, age: Age::new() })
    }

    /// Adds a subscriber, for the items that are sent from now on.
    ///
    /// # Errors
    ///
    /// If `SUBSCRIBERS` are alive already.
    pub fn subscribe(&self) -> Result<Subscriber<'_, T>, InUse> {
        let tail = &self.shared.feed.tail;
        // Relaxed: as a read-modify-write, it continues the release sequence of the last subscriber's drop.
        let claim = |cursor: &&Cursor| {
            cursor.compare_exchange(VACANT, tail.peek() + 1, Relaxed, Relaxed).is_ok()
        };
        let cursor = self.cursors.iter().find(claim).ok_or(InUse)?;
        // Pairs with the fence of each send. Either the sender's next search for room sees our cursor, or
        // we start no earlier than the tail of that search, whose room ends a lap later.
        fence(SeqCst);
        let next = tail.peek();
        // The fence above releases what the cursor's last subscriber did, which it has also acquired.
        cursor.store(next + 1, Relaxed);
        // The first value of the cursor may have been old enough to put the sender to sleep.
        self.shared.sender.wake();
        Ok(Subscriber { ring: self.ring(), cursor, next, tail: next, age: Age::new() })
    }

    /// How many items it can hold: `N`.
    pub const fn capacity(&self) -> usize {
        N
    }

    fn ring(&self) -> Ring<'_, T> {
        Ring { shared: &self.shared, slots: &self.slots, laps: Self::LAPS }
    }
}

impl<T, const N: usize, const SUBSCRIBERS: usize> Default for Channel<T, N, SUBSCRIBERS> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T, const N: usize, const SUBSCRIBERS: usize> Drop for Channel<T, N, SUBSCRIBERS> {
    fn drop(&mut self) {
        let Shared { feed, has_lapped, .. } = &self.shared;
        let filled = if has_lapped.load(Relaxed) { N } else { Self::LAPS.index(feed.tail.peek()) };
        for slot in &self.slots[..filled] {
            // SAFETY: the slot has an item, and no end is left.
            slot.0.with_mut(|item| unsafe { (*item).assume_init_drop() });
        }
    }
}

/// An end's view of a channel.
struct Ring<'a, T> {
    shared: &'a Shared,
    slots: &'a [Slot<T>],
    laps: Laps,
}

impl<T> Ring<'_, T> {
    #[inline(always)]
    fn slot(&self, position: usize) -> &UnsafeCell<MaybeUninit<T>> {
        // SAFETY: the laps are those of these slots, and every position was reached through them.
        unsafe { &self.slots.get_unchecked(self.laps.index(position)).0 }
    }
}

/// The end that sends. Dropping it closes the channel.
pub struct Sender<'a, T> {
    ring: Ring<'a, T>,
    cursors: &'a [Cursor],
    tail: usize,
    /// How many items can surely be sent. The cursors are looked at only when it is used up.
    room: usize,
    age: Age,
}

impl<T> Sender<'_, T> {
    /// Sends an item, sleeping until the slowest subscriber has left room.
    ///
    /// # Errors
    ///
    /// Hands the item back if the wait ends early. Stop comes before room.
    #[inline(always)]
    pub fn send(&mut self, cx: &Context, item: T) -> Result<(), SendError<T>> {
        send::send(self, cx, item)
    }

    /// Sends an item if there is room now.
    ///
    /// # Errors
    ///
    /// Hands the item back if a subscriber has a full channel yet to receive.
    #[inline(always)]
    pub fn try_send(&mut self, item: T) -> Result<(), TrySendError<T>> {
        send::fill_or_return(Sink::reserve(&mut &mut *self), item)
    }

    /// A send for [`Context::select`], which gives `Ok(())`. The item stays in the option unless it is sent.
    pub fn offer<'o>(&'o mut self, item: &'o mut Option<T>) -> Offer<'o, &'o mut Self, Option<T>> {
        Offer::new(self, item)
    }

    /// [`send`](Self::send) as a future. The item stays in the option unless it is sent, so dropping the
    /// future does not lose it.
    #[cfg(feature = "async")]
    #[inline]
    pub async fn send_async(&mut self, item: &mut Option<T>) {
        _ = crate::future::select(self.offer(item)).await;
    }

    /// How many subscribers there are now.
    pub fn subscribers(&self) -> usize {
        self.cursors.iter().filter(|cursor| cursor.load(Relaxed) != VACANT).count()
    }

    /// The room that the slowest subscriber leaves.
    #[inline(never)]
    fn find_room(&self) -> usize {
        let laps = self.ring.laps;
        // Acquire pairs with a subscriber's stores: it has finished with the items before its cursor.
        let positions = self.cursors.iter().filter_map(|it| it.load(Acquire).checked_sub(1));
        let backlog = positions.map(|next| laps.distance(next, self.tail)).max();
        laps.capacity().saturating_sub(backlog.unwrap_or(0))
    }

    /// # Safety
    ///
    /// `room` is not 0.
    #[inline(always)]
    unsafe fn fill(&mut self, item: T) {
        let (Ring { shared, laps, .. }, position) = (&self.ring, self.tail);
        let next = laps.after(position);
        let has_item = mem::needs_drop::<T>() && shared.has_lapped.load(Relaxed);
        // SAFETY: there is room, so no subscriber will read the slot's old item.
        let _old = self.ring.slot(position).with_mut(|place| unsafe {
            let old = has_item.then(|| place.cast::<T>().read());
            place.cast::<T>().write(item);
            old
        });
        if mem::needs_drop::<T>() && !has_item && laps.index(next) == 0 {
            shared.has_lapped.store(true, Relaxed);
        }
        (self.tail, self.room) = (next, self.room - 1);
        shared.feed.publish(position, next);
    }
}

impl<T> Drop for Sender<'_, T> {
    fn drop(&mut self) {
        // A future that was leaked leaves its waker behind.
        #[cfg(feature = "async")]
        self.ring.shared.sender.withdraw();
        self.ring.shared.feed.close();
    }
}

impl<T> Sink for &mut Sender<'_, T> {
    type Item = T;
    type Link = ();

    #[inline(always)]
    fn reserve(&mut self) -> Result<impl FnOnce(T), TrySendError<()>> {
        if self.room == 0 {
            core::hint::cold_path();
            self.room = self.find_room();
        }
        match self.room {
            0 => Err(TrySendError::Full(())),
            // SAFETY: there is room, and the closure has the sender to itself.
            _ => Ok(move |item| unsafe { self.fill(item) }),
        }
    }

    fn capacity(&self) -> usize {
        self.ring.laps.capacity()
    }

    fn is_closed(&self) -> bool {
        false
    }

    fn age(&self) -> &Age {
        &self.age
    }

    fn state(&self) -> &impl Sized {
        self.ring.shared
    }

    #[inline(always)]
    fn cell(&self) -> Option<&WaitCell> {
        Some(&self.ring.shared.sender)
    }

    unsafe fn register(&self, (): &(), parker: Parker) {
        // SAFETY: we have the only sender to ourselves, and the caller promises the rest.
        unsafe { self.ring.shared.sender.register(parker) }
    }

    unsafe fn withdraw(&self, (): &()) -> u32 {
        self.ring.shared.sender.withdraw()
    }
}

/// An end that receives every item. Dropping it frees its place, and the room that it held.
///
/// In [`Context::select`], `&mut subscriber` gives `Result<T, Closed>`.
pub struct Subscriber<'a, T> {
    ring: Ring<'a, T>,
    cursor: &'a Cursor,
    /// The position of its next item.
    next: usize,
    /// The sender's tail when it last looked.
    tail: usize,
    age: Age,
}

impl<T: Clone> Subscriber<'_, T> {
    /// Takes a clone of the next item, sleeping until there is one.
    ///
    /// # Errors
    ///
    /// If the channel is closed and this subscriber has had every item, or the wait ends early.
    #[inline]
    pub fn recv(&mut self, cx: &Context) -> Result<T, RecvError> {
        Ok(cx.select(self)??)
    }

    /// Takes a clone of the next item, if there is one now.
    ///
    /// # Errors
    ///
    /// If there is none, saying whether the channel is closed.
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

    /// Receives until the channel is closed and this subscriber has caught up, or a wait ends early.
    #[inline]
    pub fn iter(&mut self, cx: &Context) -> impl Iterator<Item = T> {
        core::iter::from_fn(|| self.recv(cx).ok())
    }

    /// Receives until there is no item, without sleeping.
    #[inline]
    pub fn try_iter(&mut self) -> impl Iterator<Item = T> {
        core::iter::from_fn(|| self.try_recv().ok())
    }
}

impl<T> Drop for Subscriber<'_, T> {
    fn drop(&mut self) {
        // Release pairs with `find_room`.
        // UNMODELLED Release: loom cannot preempt between this and the next line's fence, which does as much.
        self.cursor.store(VACANT, Release);
        self.ring.shared.sender.wake();
    }
}

impl<T: Clone> Operation for &mut Subscriber<'_, T> {
    type Output = Result<T, Closed>;
    in_list!(|this| this.ring.shared.feed.subscribers);
    crate::probe::waits_on!(|this| Receive at this.ring.shared);

    #[inline(always)]
    fn attempt(&mut self, _: Option<&Link>) -> Option<Self::Output> {
        let (Shared { feed, sender, .. }, laps) = (self.ring.shared, self.ring.laps);
        let position = self.next;
        if position == self.tail {
            self.tail = feed.tail.snapshot().position;
            if position == self.tail {
                return feed.end(position);
            }
        }
        // SAFETY: the item has been published, and our cursor keeps the sender from its slot.
        let item =
            self.ring.slot(position).with(|item| unsafe { (*item).assume_init_ref() }.clone());
        self.next = laps.after(position);
        // Release pairs with `find_room`.
        self.cursor.store(self.next + 1, Release);
        // Pairs with the fence in the wait routine: it sees our cursor, or we see its parker and its tail.
        fence(SeqCst);
        // Only a subscriber that was a whole lap behind can have held the sender up.
        if sender.has_waiter() && feed.tail.peek() == position.wrapping_add(laps.one_lap()) {
            sender.claim();
        }
        Some(Ok(item))
    }
}

source!([T: Clone] &mut Subscriber<'_, T>, |this| this.age);

debug_without_items!([T, const N: usize, const SUBSCRIBERS: usize] Channel<T, N, SUBSCRIBERS>);
debug_without_items!([T] Sender<'_, T>, subscribers);
debug_without_items!([T] Subscriber<'_, T>);
