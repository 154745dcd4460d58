//! A fixed number of producers, each with a lane of its own, and one consumer.
//!
//! **Progress:** wait-free, with only loads and stores. No producer can delay another, or use up
//! another's room.
//!
//! **Order:** each producer's items come out in order, with no order between producers. The lanes
//! take turns. A turn covers at most the items that the lane held when the turn began, so a busy
//! lane cannot starve the others.
//!
//! ```
//! use threadbare::queue::lanes::Queue;
//!
//! static REPORTS: Queue<&str, 2, 4> = Queue::new();
//!
//! let ([mut left, mut right], mut consumer) = REPORTS.split()?;
//! left.push("quiet")?;
//! right.push("loud")?;
//! assert_eq!((consumer.pop(), consumer.lane()), (Some("quiet"), 0));
//! assert_eq!((consumer.pop(), consumer.lane()), (Some("loud"), 1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(feature = "alloc")]
use alloc::{boxed::Box, vec::Vec};

pub use super::spsc::Producer;
#[cfg(feature = "alloc")]
use super::{CapacityError, heap};
use super::{
    InUse, debug_without_items,
    lease::{Hold, Lease, Ref},
    spsc::ring::{Counts, Cursor, Reader, Slot},
};
use crate::atomic::{const_array, const_fn};

/// All the lanes of a queue: at least one, with `capacity` slots each.
struct Lanes<'a, T> {
    counts: Ref<'a, [Counts]>,
    slots: Ref<'a, [Slot<T>]>,
    capacity: usize,
}

impl<'a, T> Lanes<'a, T> {
    fn new(counts: &'a [Counts], slots: &'a [Slot<T>], capacity: usize) -> Self {
        Self { counts: Ref::new(counts), slots: Ref::new(slots), capacity }
    }

    /// # Safety
    ///
    /// The lane exists, and no other cursor of this side of it is used from now on.
    #[inline]
    unsafe fn cursor<const WRITES: bool>(&self, lane: usize) -> Cursor<'a, T, WRITES> {
        let range = lane * self.capacity..(lane + 1) * self.capacity;
        // SAFETY: the lane exists, always has these slots, and the caller promises the rest.
        unsafe {
            let counts = self.counts.map(|counts| counts.get_unchecked(lane));
            Cursor::new(counts, self.slots.map(|slots| slots.get_unchecked(range)))
        }
    }

    /// # Safety
    ///
    /// `hold` is of these lanes' lease, under which the lane has had no producer yet.
    unsafe fn producer(&self, lane: usize, hold: &Hold<'a>) -> Producer<'a, T> {
        // SAFETY: the lease shows that all earlier ends are gone.
        Producer::new(unsafe { self.cursor(lane) }, hold.clone())
    }

    /// # Safety
    ///
    /// `hold` is the first of these lanes' lease.
    unsafe fn consumer(self, hold: Hold<'a>) -> Consumer<'a, T> {
        // The first pop moves on to the next lane, which is then lane 0.
        let lane = self.counts.len() - 1;
        // SAFETY: the lease shows that all earlier ends are gone.
        Consumer { reader: unsafe { self.cursor(lane) }, lane, lanes: self, _hold: hold }
    }

    /// # Safety
    ///
    /// No end is alive.
    unsafe fn clear(&self) {
        for lane in 0..self.counts.len() {
            // SAFETY: the lane exists, and has no other reader.
            unsafe { self.cursor::<false>(lane) }.clear();
        }
    }
}

/// A queue of `LANES` lanes, which hold exactly `N` items each.
#[repr(C)]
pub struct Queue<T, const LANES: usize, const N: usize> {
    counts: [Counts; LANES],
    slots: [[Slot<T>; N]; LANES],
    lease: Lease,
}

impl<T, const LANES: usize, const N: usize> Queue<T, LANES, N> {
    const_fn! {
        /// An empty queue.
        pub const fn new() -> Self {
            const { assert!(LANES > 0 && N > 0, "a queue needs at least 1 lane of at least 1 item") };
            Self {
                counts: const_array![Counts::new(); LANES],
                slots: const_array![const_array![Slot::new(); N]; LANES],
                lease: Lease::new(),
            }
        }
    }

    /// Takes all the ends. Once all are dropped they can be taken again, with the items left.
    pub fn split(&self) -> Result<([Producer<'_, T>; LANES], Consumer<'_, T>), InUse> {
        let (lanes, hold) = (self.lanes(), self.lease.take()?);
        // SAFETY: the hold is the first of our lease, and each lane gets one producer.
        unsafe { Ok((core::array::from_fn(|i| lanes.producer(i, &hold)), lanes.consumer(hold))) }
    }

    fn lanes(&self) -> Lanes<'_, T> {
        Lanes::new(&self.counts, self.slots.as_flattened(), N)
    }
}

impl<T, const LANES: usize, const N: usize> Default for Queue<T, LANES, N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T, const LANES: usize, const N: usize> Drop for Queue<T, LANES, N> {
    fn drop(&mut self) {
        // SAFETY: no end outlives the queue.
        unsafe { self.lanes().clear() }
    }
}

#[cfg(feature = "alloc")]
struct Boxed<T> {
    counts: Box<[Counts]>,
    slots: Box<[Slot<T>]>,
}

#[cfg(feature = "alloc")]
impl<T> Boxed<T> {
    fn lanes(&self) -> Lanes<'_, T> {
        Lanes::new(&self.counts, &self.slots, self.slots.len() / self.counts.len())
    }
}

#[cfg(feature = "alloc")]
impl<T> Drop for Boxed<T> {
    fn drop(&mut self) {
        // SAFETY: the last end frees the box.
        unsafe { self.lanes().clear() }
    }
}

/// The ends of a queue on the heap, whose `lanes` lanes hold exactly `capacity` items each. It is
/// freed with the last end.
#[cfg(feature = "alloc")]
pub fn with_capacity<'a, T>(
    lanes: usize,
    capacity: usize,
) -> Result<(Vec<Producer<'a, T>>, Consumer<'a, T>), CapacityError> {
    with_extra(lanes, capacity, ()).map(|(ends, _)| ends)
}

#[cfg(feature = "alloc")]
type Ends<'a, T> = (Vec<Producer<'a, T>>, Consumer<'a, T>);

/// Also keeps `extra` on the heap, for use while any end is alive.
#[cfg(feature = "alloc")]
pub(crate) fn with_extra<'a, T, X>(
    count: usize,
    capacity: usize,
    extra: X,
) -> Result<(Ends<'a, T>, Ref<'a, X>), CapacityError> {
    let slots =
        heap::slice(count.checked_mul(capacity).ok_or(CapacityError::TooLarge)?, Slot::new)?;
    let boxed = Boxed { counts: heap::slice(count, Counts::new)?, slots };
    // SAFETY: each end has a clone of the hold, which is the first, and each lane gets one producer.
    unsafe {
        let ((boxed, extra), hold) = heap::share((boxed, extra));
        let lanes = boxed.lanes();
        let producers = (0..count).map(|lane| lanes.producer(lane, &hold)).collect();
        Ok(((producers, lanes.consumer(hold)), Ref::new(extra)))
    }
}

/// The end that pops from every lane.
pub struct Consumer<'a, T> {
    /// Reads the lane whose turn it is. The turn ends with its run.
    reader: Reader<'a, T>,
    lane: usize,
    lanes: Lanes<'a, T>,
    _hold: Hold<'a>,
}

impl<T> Consumer<'_, T> {
    /// Removes the oldest item of the lane whose turn it is.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        self.turn()?.pop()
    }

    /// The item that the next pop returns.
    #[inline]
    pub fn peek(&mut self) -> Option<&T> {
        self.turn()?.peek()
    }

    /// Moves the oldest items of one lane to the start of `buffer`, and returns their number.
    #[inline]
    #[must_use = "only this many items of the buffer were filled"]
    pub fn pop_slice(&mut self, buffer: &mut [T]) -> usize
    where
        T: Copy,
    {
        let Some(reader) = self.turn() else { return 0 };
        let most = reader.left().min(buffer.len());
        reader.pop_slice(&mut buffer[..most])
    }

    /// The lane of the item that was last popped or peeked at.
    pub fn lane(&self) -> usize {
        self.lane
    }

    /// How many items can be popped now, from all lanes. The producers may add more at any time.
    pub fn len(&self) -> usize {
        self.lanes.counts.iter().map(Counts::len).sum()
    }

    /// Whether a pop would find nothing now.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many items all lanes together can hold.
    pub fn capacity(&self) -> usize {
        self.lanes.slots.len()
    }
}

impl<'a, T> Consumer<'a, T> {
    /// The reader of the lane whose turn it is, if any lane has an item.
    #[inline(always)]
    fn turn(&mut self) -> Option<&mut Reader<'a, T>> {
        (self.reader.left() != 0 || self.next_turn()).then_some(&mut self.reader)
    }

    #[inline]
    fn next_turn(&mut self) -> bool {
        let (mut lane, count) = (self.lane, self.lanes.counts.len());
        for _ in 0..count {
            lane = if lane + 1 == count { 0 } else { lane + 1 };
            // SAFETY: the lane exists, and this reader replaces ours if it finds anything.
            let mut reader = unsafe { self.lanes.cursor(lane) };
            if reader.extend() {
                (self.reader, self.lane) = (reader, lane);
                return true;
            }
        }
        false
    }
}

debug_without_items!([T, const LANES: usize, const N: usize] Queue<T, LANES, N>);
debug_without_items!([T] Consumer<'_, T>, len, capacity);
