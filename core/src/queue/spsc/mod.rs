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

pub(super) mod ring;

use core::marker::PhantomData;

use self::ring::{Counts, Cursor, Reader, Slot, Writer};
#[cfg(feature = "alloc")]
use super::{CapacityError, heap};
use super::{
    Full, InUse, debug_without_items,
    lease::{Hold, Lease, Ref},
};
use crate::atomic::{const_array, const_fn};

/// A ring whose slots are an array or a box.
#[repr(C)]
struct Store<T, S: AsRef<[Slot<T>]>> {
    counts: Counts,
    slots: S,
    items: PhantomData<Slot<T>>,
}

impl<T, S: AsRef<[Slot<T>]>> Store<T, S> {
    /// # Safety
    ///
    /// No other cursor of this side is used from now on.
    unsafe fn cursor<const WRITES: bool>(&self) -> Cursor<'_, T, WRITES> {
        // SAFETY: these are always used together, and the caller promises the rest.
        unsafe { Cursor::new(Ref::new(&self.counts), Ref::new(self.slots.as_ref())) }
    }

    /// # Safety
    ///
    /// `hold` is the first of this store's lease.
    unsafe fn ends<'a>(&'a self, hold: Hold<'a>) -> (Producer<'a, T>, Consumer<'a, T>) {
        // SAFETY: the lease shows that all earlier ends are gone.
        let (writer, reader) = unsafe { (self.cursor(), self.cursor()) };
        (Producer::new(writer, hold.clone()), Consumer { reader, _hold: hold })
    }
}

impl<T, S: AsRef<[Slot<T>]>> Drop for Store<T, S> {
    fn drop(&mut self) {
        // SAFETY: no end outlives the store.
        unsafe { self.cursor::<false>() }.clear();
    }
}

/// A queue of exactly `N` items, for one producer and one consumer.
///
/// `N` is at least 1:
///
/// ```compile_fail,E0080
/// static EMPTY: threadbare::queue::spsc::Queue<u8, 0> = threadbare::queue::spsc::Queue::new();
/// ```
#[doc(alias = "TCircularQueue", alias = "TSpscQueue")]
#[repr(C)]
pub struct Queue<T, const N: usize> {
    store: Store<T, [Slot<T>; N]>,
    lease: Lease,
}

impl<T, const N: usize> Queue<T, N> {
    const_fn! {
        /// An empty queue.
        pub const fn new() -> Self {
            const { assert!(N > 0, "a queue's capacity must be at least 1") };
            let slots = const_array![Slot::new(); N];
            let store = Store { counts: Counts::new(), slots, items: PhantomData };
            Self { store, lease: Lease::new() }
        }
    }

    /// Takes the two ends. Once both are dropped they can be taken again, with the items left.
    pub fn split(&self) -> Result<(Producer<'_, T>, Consumer<'_, T>), InUse> {
        // SAFETY: the hold is the first of this store's lease.
        self.lease.take().map(|hold| unsafe { self.store.ends(hold) })
    }

    /// How many items it can hold: `N`.
    pub const fn capacity(&self) -> usize {
        N
    }
}

impl<T, const N: usize> Default for Queue<T, N> {
    fn default() -> Self {
        Self::new()
    }
}

/// The ends of a queue of exactly `capacity` items on the heap, which is freed with the last end.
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
    let slots = heap::slice(capacity, Slot::new)?;
    let store = Store { counts: Counts::new(), slots, items: PhantomData };
    // SAFETY: each end has a clone of the hold, which is the first of its lease.
    unsafe {
        let ((store, extra), hold) = heap::share((store, extra));
        Ok((store.ends(hold), Ref::new(extra)))
    }
}

/// The end that pushes.
pub struct Producer<'a, T> {
    writer: Writer<'a, T>,
    _hold: Hold<'a>,
}

impl<'a, T> Producer<'a, T> {
    pub(super) fn new(writer: Writer<'a, T>, hold: Hold<'a>) -> Self {
        Self { writer, _hold: hold }
    }

    /// Adds an item, or hands it back if there is no room.
    #[inline(always)]
    #[doc(alias = "Enqueue")]
    pub fn push(&mut self, item: T) -> Result<(), Full<T>> {
        self.writer.push(item)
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
    pub fn room(&self) -> usize {
        self.capacity() - self.writer.len()
    }

    /// Whether a push would be refused now.
    pub fn is_full(&self) -> bool {
        self.room() == 0
    }

    /// How many items the queue can hold.
    pub fn capacity(&self) -> usize {
        self.writer.capacity()
    }
}

/// The end that pops.
pub struct Consumer<'a, T> {
    reader: Reader<'a, T>,
    _hold: Hold<'a>,
}

impl<T> Consumer<'_, T> {
    /// Removes the oldest item.
    #[inline(always)]
    #[doc(alias = "Dequeue")]
    pub fn pop(&mut self) -> Option<T> {
        self.reader.pop()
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
    pub fn len(&self) -> usize {
        self.reader.len()
    }

    /// Whether a pop would find nothing now.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many items the queue can hold.
    pub fn capacity(&self) -> usize {
        self.reader.capacity()
    }
}

debug_without_items!([T, const N: usize] Queue<T, N>, capacity);
debug_without_items!([T] Producer<'_, T>, room, capacity);
debug_without_items!([T] Consumer<'_, T>, len, capacity);
