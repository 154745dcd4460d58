//! A fixed number of producers, each with a lane of its own, and one consumer.
//!
//! **Progress:** wait-free, with only loads and stores. No producer can delay another, or use up
//! another's room.
//!
//! **Order:** each producer's items come out in order, with no order between producers. The lanes
//! take turns. A turn ends when its lane is empty, or after 64 items or the lane's capacity if that
//! is less, so a busy lane cannot starve the others.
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
use alloc::vec::Vec;
use core::hint::cold_path;

pub use super::spsc::Producer;
#[cfg(feature = "alloc")]
use super::{CapacityError, heap, lease::Ref, ring::Buffer};
use super::{
    InUse, debug_without_items,
    lease::{ConsumerHold, Lease},
    ring::{Memory, Reader, Rings, Unread},
};
use crate::{
    atomic::{const_array, const_fn},
    tuning::BATCH,
};

/// A queue of `LANES` lanes, which hold exactly `N` items each. Both are at least 1.
pub struct Queue<T, const LANES: usize, const N: usize> {
    lanes: [Memory<T, N>; LANES],
    lease: Lease,
}

impl<T, const LANES: usize, const N: usize> Queue<T, LANES, N> {
    const_fn! {
        /// An empty queue.
        pub const fn new() -> Self {
            Self { lanes: const_array![Memory::new(); LANES], lease: Lease::new() }
        }
    }

    /// Takes all the ends. Once all are dropped they can be taken again, with the items left.
    ///
    /// # Errors
    ///
    /// If an end from the last split is still alive.
    pub fn split(&self) -> Result<([Producer<'_, T>; LANES], Consumer<'_, T>), InUse> {
        let (lanes, hold) = (Rings::new(&self.lanes), self.lease.take()?);
        // SAFETY: the hold is the first of our lease, and each lane gets one producer.
        unsafe {
            let producers = core::array::from_fn(|i| Producer::new(lanes.get(i), hold.share()));
            Ok((producers, Consumer::new(lanes, hold)))
        }
    }

    /// Takes the consumer alone, unless the last one is still alive.
    pub(crate) fn consumer(&self) -> Result<Consumer<'_, T>, InUse> {
        let hold = self.lease.take_consumer()?;
        // SAFETY: the hold is of our lease.
        Ok(unsafe { Consumer::new(Rings::new(&self.lanes), hold) })
    }

    /// How many items all lanes together can hold: `LANES` times `N`.
    pub const fn capacity(&self) -> usize {
        LANES.saturating_mul(N)
    }

    /// The most items that any one lane has held at once.
    #[cfg(feature = "stats")]
    pub fn high_water(&self) -> usize {
        Rings::new(&self.lanes).high_water()
    }
}

impl<T, const LANES: usize, const N: usize> Default for Queue<T, LANES, N> {
    fn default() -> Self {
        Self::new()
    }
}

/// The ends of a queue on the heap, whose `lanes` lanes hold exactly `capacity` items each. It is
/// freed with the last end.
///
/// # Errors
///
/// If either number is zero or too large.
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
    // SAFETY: each end has a share of the hold, which is the first, and each lane gets one producer.
    unsafe {
        let (buffer, extra, hold) = heap::share(Buffer::new(count, capacity)?, extra);
        let lanes = buffer.rings();
        let producers = (0..count).map(|i| Producer::new(lanes.get(i), hold.share())).collect();
        Ok(((producers, Consumer::new(lanes, hold)), Ref::new(extra)))
    }
}

/// The end that pops from every lane.
pub struct Consumer<'a, T> {
    /// Reads `lane`. The other lanes have no reader.
    reader: Reader<'a, T>,
    /// How many more items the lane's turn may take.
    turn: usize,
    lane: usize,
    lanes: Rings<'a, T>,
    pub(crate) hold: ConsumerHold<'a>,
}

impl<'a, T> Consumer<'a, T> {
    /// # Safety
    ///
    /// `hold` is of the lease that goes with `lanes`.
    unsafe fn new(lanes: Rings<'a, T>, hold: ConsumerHold<'a>) -> Self {
        // SAFETY: the hold shows that the last consumer has been dropped.
        let reader = unsafe { Reader::new(lanes.get(0)) };
        Self { turn: reader.capacity().min(BATCH), reader, lane: 0, lanes, hold }
    }

    /// Removes the oldest item of the lane whose turn it is.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        loop {
            if self.turn != 0
                && let Some(item) = self.reader.pop()
            {
                self.turn -= 1;
                return Some(item);
            }
            self.next_turn()?;
        }
    }

    /// Pops until there is no item.
    #[inline]
    pub fn try_iter(&mut self) -> impl Iterator<Item = T> {
        core::iter::from_fn(|| self.pop())
    }

    /// The item that the next pop returns.
    #[inline]
    pub fn peek(&mut self) -> Option<&T> {
        while self.turn == 0 || self.reader.peek().is_none() {
            self.next_turn()?;
        }
        self.reader.peek()
    }

    /// Moves the oldest items of one lane's turn to the start of `buffer`, and returns their number.
    #[inline]
    #[must_use = "only this many items of the buffer were filled"]
    pub fn pop_slice(&mut self, buffer: &mut [T]) -> usize
    where
        T: Copy,
    {
        if self.peek().is_none() {
            return 0;
        }
        let most = self.turn.min(buffer.len());
        let count = self.reader.pop_slice(&mut buffer[..most]);
        self.turn -= count;
        count
    }

    /// The lane of the item that was last popped or peeked at.
    pub fn lane(&self) -> usize {
        self.lane
    }

    /// How many items can be popped now, from all lanes. The producers may add more at any time.
    pub fn len(&self) -> usize {
        // SAFETY: only our lane has a reader.
        let others = unsafe { others(self.lanes, self.lane) };
        self.reader.available() + others.map(|(_, ring)| ring.items()).sum::<usize>()
    }

    /// Whether a pop would find nothing now.
    pub fn is_empty(&self) -> bool {
        // SAFETY: only our lane has a reader.
        !self.reader.has(1) && unsafe { next_busy(self.lanes, self.lane) }.is_none()
    }

    /// How many items all lanes together can hold.
    pub fn capacity(&self) -> usize {
        self.reader.capacity().saturating_mul(self.lanes.count())
    }

    /// Ends the turn. It goes to the next lane that has an item, or else begins again if it ran out.
    #[inline(always)]
    fn next_turn(&mut self) -> Option<()> {
        cold_path();
        // SAFETY: only our lane has a reader.
        match unsafe { next_busy(self.lanes, self.lane) } {
            Some(lane) => {
                // SAFETY: the lane exists, and is not ours.
                self.reader = unsafe { Reader::new(self.lanes.get(lane)) };
                self.lane = lane;
            }
            None if self.turn != 0 => return None,
            None => {}
        }
        self.turn = self.reader.capacity().min(BATCH);
        Some(())
    }

    /// The most items that any one lane has held at once.
    #[cfg(feature = "stats")]
    pub fn high_water(&self) -> usize {
        self.lanes.high_water()
    }
}

/// The lanes after `lane`, round to the one before it.
///
/// # Safety
///
/// `lane` exists, and no other has a reader.
#[inline(always)]
unsafe fn others<T>(
    lanes: Rings<'_, T>,
    lane: usize,
) -> impl Iterator<Item = (usize, Unread<'_, T>)> {
    // SAFETY: the caller's promise.
    (lane + 1..lanes.count()).chain(0..lane).map(move |i| (i, unsafe { Unread::new(lanes.get(i)) }))
}

/// The first of the [`others`] that has an item. It is out of line, to leave a pop its registers.
///
/// # Safety
///
/// As for `others`.
#[inline(never)]
unsafe fn next_busy<T>(lanes: Rings<'_, T>, lane: usize) -> Option<usize> {
    // SAFETY: the caller's promise.
    unsafe { others(lanes, lane) }.find_map(|(lane, ring)| ring.has_item().then_some(lane))
}

debug_without_items!([T, const LANES: usize, const N: usize] Queue<T, LANES, N>, capacity);
debug_without_items!([T] Consumer<'_, T>, len, capacity);
