//! Any number of producers, one consumer.
//!
//! **Progress:** a push is lock-free, and takes one compare-and-swap. A pop never waits. A producer
//! that is preempted in the middle of a push takes up one slot, and holds up nobody.
//!
//! **Order:** a push that returned before another began comes out first.
//!
//! **Capacity:** a push in progress counts as an item. If the other producers go all the way round
//! the queue meanwhile, its slot sits out the rest of that lap.
//!
//! **Limit:** on a microcontroller, a push may panic if it stays preempted while 2²⁷ others complete.
//!
//! ```
//! use threadbare::queue::mpsc::Queue;
//!
//! static EVENTS: Queue<u32, 4> = Queue::new();
//!
//! let (producer, mut consumer) = EVENTS.split()?;
//! std::thread::spawn(move || producer.push(1)).join().unwrap()?;
//! EVENTS.push(2)?; // An interrupt handler needs no producer.
//! assert_eq!([consumer.pop(), consumer.pop(), consumer.pop()], [Some(1), Some(2), None]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Threads can share a queue only if its items can move between them:
//!
//! ```compile_fail,E0277
//! use threadbare::queue::mpsc::Queue;
//! static SHARED: Queue<std::rc::Rc<u8>, 1> = Queue::new();
//! ```

mod gap;
mod held;
mod position;
mod reader;
mod ring;
mod slot;
mod tail;
#[cfg(all(test, not(loom)))]
mod tests;

use core::marker::PhantomData;

use self::{
    reader::{Reader, SavedReader},
    slot::Slot,
    tail::Tail,
};
pub(crate) use self::{ring::Ring, slot::Claim};
#[cfg(feature = "alloc")]
use super::{CapacityError, heap};
use super::{
    Full, InUse, debug_without_items,
    lease::{ConsumerHold, Hold, Lease, Ref},
};
use crate::atomic::{UnsafeCell, const_array, const_fn};

/// The greatest capacity: 65,535 on microcontrollers, and 2³² − 1 elsewhere.
pub const MAX_CAPACITY: usize = position::MAX_CAPACITY;

/// Where the last consumer stopped.
struct Bookmark(UnsafeCell<SavedReader>);

// SAFETY: only the consumer uses it, and the lease orders one consumer before the next.
unsafe impl Sync for Bookmark {}

/// A ring whose slots are an array or a box.
#[repr(C)]
struct Store<T, S> {
    tail: Tail,
    slots: S,
    bookmark: Bookmark,
    items: PhantomData<Slot<T>>,
}

impl<T, S: AsRef<[Slot<T>]>> Store<T, S> {
    const_fn! {
        /// Takes 1 to [`MAX_CAPACITY`] new slots.
        const fn new(slots: S) -> Self {
            let bookmark = Bookmark(UnsafeCell::new(SavedReader::START));
            Self { tail: Tail::new(), slots, bookmark, items: PhantomData }
        }
    }

    #[inline(always)]
    fn ring(&self) -> Ring<'_, T> {
        // SAFETY: these are always used together, and both makers of a store check the capacity.
        unsafe { Ring::new(&self.tail, self.slots.as_ref()) }
    }

    /// # Safety
    ///
    /// `hold` is the only one of this store's lease.
    unsafe fn ends<'a>(&'a self, hold: ConsumerHold<'a>) -> Ends<'a, T> {
        // SAFETY: the caller's promise.
        unsafe { (Producer { ring: self.ring(), hold: hold.second() }, self.consumer(hold)) }
    }

    /// # Safety
    ///
    /// `hold` is of this store's lease.
    #[inline(always)]
    unsafe fn consumer<'a>(&'a self, hold: ConsumerHold<'a>) -> Consumer<'a, T> {
        // SAFETY: the hold shows that the last consumer is gone.
        Consumer { reader: unsafe { self.reader() }, bookmark: Ref::new(&self.bookmark), hold }
    }

    /// # Safety
    ///
    /// The last reader is gone, and has left the bookmark.
    #[inline(always)]
    unsafe fn reader(&self) -> Reader<'_, T> {
        // SAFETY: the caller's promise.
        unsafe { Reader::new(self.ring(), self.bookmark.0.with(|place| *place)) }
    }
}

#[cfg(feature = "alloc")]
impl<T, S: AsRef<[Slot<T>]>> heap::Items for Store<T, S> {
    unsafe fn clear(&self) {
        // SAFETY: the caller's promise makes us the consumer.
        unsafe {
            let mut reader = self.reader();
            reader.drop_items();
            self.bookmark.0.with_mut(|place| *place = reader.save());
        }
    }
}

/// A queue of exactly `N` items, for any number of producers and one consumer.
///
/// `N` is 1 to [`MAX_CAPACITY`].
#[doc(alias = "TQueue", alias = "TMpscQueue")]
#[repr(C)]
pub struct Queue<T, const N: usize> {
    store: Store<T, [Slot<T>; N]>,
    lease: Lease,
}

impl<T, const N: usize> Queue<T, N> {
    const_fn! {
        /// An empty queue.
        pub const fn new() -> Self {
            const { assert!(matches!(N, 1..=MAX_CAPACITY), "the capacity must be 1 to `MAX_CAPACITY`") };
            Self { store: Store::new(const_array![Slot::new(); N]), lease: Lease::new() }
        }
    }

    /// Takes a producer, which can be cloned, and the consumer. Once all are dropped they can be
    /// taken again, with the items left.
    ///
    /// # Errors
    ///
    /// If an end from the last split is still alive.
    pub fn split(&self) -> Result<(Producer<'_, T>, Consumer<'_, T>), InUse> {
        // SAFETY: the hold is the first of this store's lease.
        self.lease.take().map(|hold| unsafe { self.store.ends(hold) })
    }

    /// Takes the consumer alone, unless the last one is still alive.
    pub(crate) fn consumer(&self) -> Result<Consumer<'_, T>, InUse> {
        // SAFETY: the hold is of this store's lease.
        self.lease.take_consumer().map(|hold| unsafe { self.store.consumer(hold) })
    }

    /// Adds an item without a [`Producer`], or hands it back if there is no room.
    #[inline(always)]
    pub fn push(&self, item: T) -> Result<(), Full<T>> {
        self.ring().push(item)
    }

    /// How many items it can hold: `N`.
    pub const fn capacity(&self) -> usize {
        N
    }

    #[inline(always)]
    pub(crate) fn ring(&self) -> Ring<'_, T> {
        self.store.ring()
    }

    /// The most items that the queue has held at once, with pushes in progress.
    #[cfg(feature = "stats")]
    pub fn high_water(&self) -> usize {
        self.store.tail.gauge.most()
    }
}

impl<T, const N: usize> Default for Queue<T, N> {
    fn default() -> Self {
        Self::new()
    }
}

/// The ends of a queue of exactly `capacity` items on the heap, which is freed with the last end.
///
/// # Errors
///
/// If the capacity is zero or too large.
#[cfg(feature = "alloc")]
pub fn with_capacity<'a, T>(
    capacity: usize,
) -> Result<(Producer<'a, T>, Consumer<'a, T>), CapacityError> {
    with_extra(capacity, ()).map(|(ends, _)| ends)
}

pub(crate) type Ends<'a, T> = (Producer<'a, T>, Consumer<'a, T>);

/// Also keeps `extra` on the heap, for use while any end is alive.
#[cfg(feature = "alloc")]
pub(crate) fn with_extra<'a, T, X>(
    capacity: usize,
    extra: X,
) -> Result<(Ends<'a, T>, Ref<'a, X>), CapacityError> {
    if !(..=MAX_CAPACITY).contains(&capacity) {
        return Err(CapacityError::TooLarge);
    }
    // SAFETY: `init` makes a slot. Each end has a share of the hold, which is the first of its lease.
    unsafe {
        let store = Store::new(heap::slice(capacity, Slot::init)?);
        let (store, extra, hold) = heap::share(store, extra);
        Ok((store.ends(hold), Ref::new(extra)))
    }
}

/// An end that pushes. Clone it, or share it.
pub struct Producer<'a, T> {
    pub(crate) ring: Ring<'a, T>,
    pub(crate) hold: Hold<'a>,
}

impl<T> Producer<'_, T> {
    /// Adds an item, or hands it back if there is no room.
    #[inline(always)]
    #[doc(alias = "Enqueue")]
    pub fn push(&self, item: T) -> Result<(), Full<T>> {
        self.ring.push(item)
    }

    /// Claims a slot, and only then calls `make` for the item. Hands `make` back if there is no room.
    ///
    /// The push is in progress while `make` runs. If `make` panics, its slot is free again as soon
    /// as a pop gets that far.
    #[inline]
    pub fn push_with<F: FnOnce() -> T>(&self, make: F) -> Result<(), Full<F>> {
        let Some(claim) = self.ring.claim() else { return Err(Full(make)) };
        claim.fill(make());
        Ok(())
    }

    /// Adds as many of the first `items` as fit, and returns their number. It claims up to 64 slots
    /// at a time, and never more than half of them. Other producers' items may come between those runs.
    #[inline]
    #[must_use = "the items beyond this number were not pushed"]
    pub fn push_slice(&self, items: &[T]) -> usize
    where
        T: Copy,
    {
        self.ring.push_slice(items)
    }

    /// Whether a push would be refused now.
    pub fn is_full(&self) -> bool {
        !self.ring.has_room(1)
    }

    /// How many items the queue can hold.
    pub fn capacity(&self) -> usize {
        self.ring.capacity()
    }
}

impl<T> Clone for Producer<'_, T> {
    fn clone(&self) -> Self {
        Self { ring: self.ring, hold: self.hold.share() }
    }
}

/// The end that pops.
pub struct Consumer<'a, T> {
    pub(crate) reader: Reader<'a, T>,
    bookmark: Ref<'a, Bookmark>,
    pub(crate) hold: ConsumerHold<'a>,
}

impl<T> Consumer<'_, T> {
    /// Removes the oldest item whose push has finished.
    #[inline(always)]
    #[doc(alias = "Dequeue")]
    pub fn pop(&mut self) -> Option<T> {
        self.reader.pop()
    }

    /// Pops until there is no item.
    #[inline]
    pub fn try_iter(&mut self) -> impl Iterator<Item = T> {
        core::iter::from_fn(|| self.pop())
    }

    /// Moves the oldest items to the start of `buffer`, and returns their number.
    #[inline]
    #[must_use = "only this many items of the buffer were filled"]
    pub fn pop_slice(&mut self, buffer: &mut [T]) -> usize
    where
        T: Copy,
    {
        self.reader.pop_slice(buffer)
    }

    /// How many items can be popped now. It looks at each, unlike [`is_empty`](Self::is_empty).
    pub fn len(&self) -> usize {
        self.reader.len()
    }

    /// Whether a pop would find nothing now.
    pub fn is_empty(&self) -> bool {
        self.reader.is_empty()
    }

    /// How many items the queue can hold.
    pub fn capacity(&self) -> usize {
        self.reader.ring.capacity()
    }

    /// The most items that the queue has held at once, with pushes in progress.
    #[cfg(feature = "stats")]
    pub fn high_water(&self) -> usize {
        self.reader.ring.tail.gauge.most()
    }
}

impl<T> Drop for Consumer<'_, T> {
    fn drop(&mut self) {
        // SAFETY: we are the consumer.
        self.bookmark.0.with_mut(|place| unsafe { *place = self.reader.save() });
    }
}

debug_without_items!([T, const N: usize] Queue<T, N>, capacity);
debug_without_items!([T] Producer<'_, T>, is_full, capacity);
debug_without_items!([T] Consumer<'_, T>, len, capacity);
