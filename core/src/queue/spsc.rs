//! One producer, one consumer.
//!
//! **Progress:** wait-free. Pushing and popping use only loads and stores, so they cost the same on
//! a processor with no compare-and-swap.
//!
//! ```
//! use threadbare::queue::{Full, spsc::Queue};
//!
//! let queue = Queue::<u8, 3>::new();
//! let (mut producer, mut consumer) = queue.split()?;
//! assert_eq!(producer.push_slice(b"abcd"), 3);
//! assert_eq!(producer.push(b'd'), Err(Full(b'd')));
//!
//! assert_eq!(consumer.peek(), Some(&b'a'));
//! let mut buffer = [0; 8];
//! let length = consumer.pop_slice(&mut buffer);
//! assert_eq!(&buffer[..length], b"abc");
//! # Ok::<(), threadbare::queue::InUse>(())
//! ```
//!
//! An end can go to another thread only if the items can:
//!
//! ```compile_fail,E0277
//! let queue = threadbare::queue::spsc::Queue::<std::rc::Rc<u8>, 1>::new();
//! let (producer, _consumer) = queue.split().unwrap();
//! std::thread::scope(|scope| drop(scope.spawn(move || drop(producer))));
//! ```
//!
//! There is no second producer or consumer:
//!
//! ```compile_fail,E0599
//! let queue = threadbare::queue::spsc::Queue::<u8, 1>::new();
//! let (producer, _consumer) = queue.split().unwrap();
//! let second = producer.clone();
//! ```

#[cfg(feature = "alloc")]
use super::{CapacityError, heap, lease::Ref, ring::Buffer};
use super::{
    Full, InUse, debug_without_items,
    lease::{ConsumerHold, Hold, Lease},
    ring::{Memory, Reader, Ring, Rings, Writer},
};
use crate::atomic::const_fn;

/// The greatest capacity, of this queue or of a lane: 2³⁰ − 1.
pub const MAX_CAPACITY: usize = super::ring::MAX_CAPACITY;

/// A queue of exactly `N` items, for one producer and one consumer.
///
/// `N` is 1 to [`MAX_CAPACITY`]:
///
/// ```compile_fail,E0080
/// static EMPTY: threadbare::queue::spsc::Queue<u8, 0> = threadbare::queue::spsc::Queue::new();
/// ```
#[doc(alias = "TCircularQueue", alias = "TSpscQueue")]
pub struct Queue<T, const N: usize> {
    memory: [Memory<T, N>; 1],
    lease: Lease,
}

impl<T, const N: usize> Queue<T, N> {
    const_fn! {
        /// An empty queue.
        pub const fn new() -> Self {
            Self { memory: [Memory::new()], lease: Lease::new() }
        }
    }

    /// Takes the two ends. Once both are dropped they can be taken again, with the items left.
    ///
    /// # Errors
    ///
    /// If an end from the last split is still alive.
    pub fn split(&self) -> Result<(Producer<'_, T>, Consumer<'_, T>), InUse> {
        // SAFETY: the hold is the first of our lease.
        self.lease.take().map(|hold| unsafe { ends(Rings::new(&self.memory), hold) })
    }

    /// Takes the consumer alone, unless the last one is still alive.
    pub(crate) fn consumer(&self) -> Result<Consumer<'_, T>, InUse> {
        let hold = self.lease.take_consumer()?;
        // SAFETY: the hold shows that the last consumer has been dropped.
        Ok(Consumer { reader: unsafe { Reader::new(Rings::new(&self.memory).get(0)) }, hold })
    }

    /// How many items it can hold: `N`.
    pub const fn capacity(&self) -> usize {
        N
    }

    /// The most items that it has held at once.
    #[cfg(feature = "stats")]
    pub fn high_water(&self) -> usize {
        Rings::new(&self.memory).high_water()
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

/// Also keeps `extra` on the heap, for use while either end is alive.
#[cfg(feature = "alloc")]
pub(crate) fn with_extra<'a, T, X>(
    capacity: usize,
    extra: X,
) -> Result<(Ends<'a, T>, Ref<'a, X>), CapacityError> {
    // SAFETY: each end has a share of the hold, which is the first of its lease.
    unsafe {
        let (buffer, extra, hold) = heap::share(Buffer::new(1, capacity)?, extra);
        Ok((ends(buffer.rings(), hold), Ref::new(extra)))
    }
}

/// # Safety
///
/// `hold` is the first and only one of the lease that goes with `rings`.
#[inline]
unsafe fn ends<'a, T>(rings: Rings<'a, T>, hold: ConsumerHold<'a>) -> Ends<'a, T> {
    // SAFETY: the lease shows that all earlier ends have been dropped.
    unsafe {
        let ring = rings.get(0);
        (Producer::new(ring, hold.second()), Consumer { reader: Reader::new(ring), hold })
    }
}

/// The end that pushes.
pub struct Producer<'a, T> {
    pub(crate) writer: Writer<'a, T>,
    #[cfg_attr(not(feature = "alloc"), allow(dead_code, reason = "only its drop is needed"))]
    pub(crate) hold: Hold<'a>,
}

impl<'a, T> Producer<'a, T> {
    /// # Safety
    ///
    /// `hold` is of the ring's lease, under which it has had no producer yet.
    #[inline]
    pub(super) unsafe fn new(ring: Ring<'a, T>, hold: Hold<'a>) -> Self {
        // SAFETY: the lease shows that all earlier ends have been dropped.
        Self { writer: unsafe { Writer::new(ring) }, hold }
    }

    /// Adds an item, or hands it back if there is no room.
    #[inline(always)]
    #[doc(alias = "Enqueue")]
    pub fn push(&mut self, item: T) -> Result<(), Full<T>> {
        let Some(fill) = self.writer.claim() else { return Err(Full(item)) };
        fill(item);
        Ok(())
    }

    /// Finds a slot, and only then calls `make` for the item. Hands `make` back if there is no room.
    #[inline(always)]
    pub fn push_with<F: FnOnce() -> T>(&mut self, make: F) -> Result<(), Full<F>> {
        let Some(fill) = self.writer.claim() else { return Err(Full(make)) };
        fill(make());
        Ok(())
    }

    /// Adds as many of the first `items` as fit, and returns their number.
    #[inline]
    #[must_use = "the items beyond this number were not pushed"]
    pub fn push_slice(&mut self, items: &[T]) -> usize
    where
        T: Copy,
    {
        self.writer.push_slice(items)
    }

    /// How many items can be pushed now. The consumer may make more room at any time.
    ///
    /// Where there are caches, this is a binary search, unlike [`has_room`](Self::has_room).
    pub fn room(&self) -> usize {
        self.writer.available()
    }

    /// Whether `items` more can be pushed now.
    pub fn has_room(&self, items: usize) -> bool {
        self.writer.has(items)
    }

    /// Whether a push would be refused now.
    pub fn is_full(&self) -> bool {
        !self.has_room(1)
    }

    /// How many items the queue can hold.
    pub fn capacity(&self) -> usize {
        self.writer.capacity()
    }
}

/// The end that pops.
pub struct Consumer<'a, T> {
    pub(crate) reader: Reader<'a, T>,
    pub(crate) hold: ConsumerHold<'a>,
}

impl<T> Consumer<'_, T> {
    /// Removes the oldest item.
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

    /// The oldest item, which stays in the queue.
    #[inline]
    pub fn peek(&mut self) -> Option<&T> {
        self.reader.peek()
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

    /// How many items can be popped now. The producer may add more at any time.
    ///
    /// Where there are caches, this is a binary search, unlike [`has_items`](Self::has_items).
    pub fn len(&self) -> usize {
        self.reader.available()
    }

    /// Whether `items` can be popped now.
    pub fn has_items(&self, items: usize) -> bool {
        self.reader.has(items)
    }

    /// Whether a pop would find nothing now.
    pub fn is_empty(&self) -> bool {
        !self.has_items(1)
    }

    /// How many items the queue can hold.
    pub fn capacity(&self) -> usize {
        self.reader.capacity()
    }

    /// The most items that the queue has held at once.
    #[cfg(feature = "stats")]
    pub fn high_water(&self) -> usize {
        self.reader.high_water()
    }
}

debug_without_items!([T, const N: usize] Queue<T, N>, capacity);
debug_without_items!([T] Producer<'_, T>, room, capacity);
debug_without_items!([T] Consumer<'_, T>, len, capacity);
