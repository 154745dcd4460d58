//! Frames of bytes of any length, from one producer to one consumer, written and read in place.
//!
//! **Progress:** wait-free; only loads and stores.
//!
//! **Memory:** each frame is contiguous and aligned to 4 bytes, so DMA can fill or drain it. It takes its
//! length rounded up to 4, and 4 more. A frame that does not fit before the end of the buffer starts at its
//! beginning, and an empty queue always has room for the longest.
//!
//! ```
//! use threadbare::queue::frames::Queue;
//!
//! static PACKETS: Queue<256> = Queue::new();
//!
//! let (mut producer, mut consumer) = PACKETS.split()?;
//! let mut grant = producer.reserve(64)?;
//! grant[..4].copy_from_slice(b"ping");
//! grant.commit(4);
//! assert_eq!(consumer.pop().as_deref(), Some(&b"ping"[..]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use core::{
    cell::UnsafeCell,
    error::Error,
    fmt,
    ops::{Deref, DerefMut},
    ptr::NonNull,
};

use super::{
    InUse, debug_without_items,
    lease::{ConsumerHold, Hold, Lease},
};
use crate::{
    atomic::{Ordering::*, PlainUsize, const_fn},
    cpu::Padded,
};

/// The bytes of a frame's length, which comes before it. Every offset is a multiple of this.
const HEADER: usize = size_of::<u32>();
/// A position is an offset and this bit, which changes with each lap. The producer is in the consumer's
/// lap, or in the next.
const LAP: usize = 1;

#[inline(always)]
fn offset(position: usize) -> usize {
    position & !LAP
}

#[inline(always)]
fn next_lap(position: usize) -> usize {
    !position & LAP
}

/// The bytes that a frame takes up. `len` is no more than a queue's capacity.
#[inline(always)]
fn footprint(len: usize) -> usize {
    (len + 2 * HEADER - 1) & !(HEADER - 1)
}

struct Positions {
    /// Where the last committed frame ends.
    written: Padded<PlainUsize>,
    /// Where the last freed frame ends.
    read: Padded<PlainUsize>,
    /// Where the frames of the consumer's lap end, while the producer is in the next.
    lap_end: PlainUsize,
}

#[repr(C, align(4))]
struct Bytes<const N: usize> {
    asked: [u8; N],
    /// With these, the capacity can be rounded up.
    spare: [u8; HEADER - 1],
}

/// A queue of `N` bytes, rounded up to 4, for frames and their headers.
#[doc(alias = "BipBuffer")]
pub struct Queue<const N: usize> {
    positions: Positions,
    lease: Lease,
    bytes: UnsafeCell<Bytes<N>>,
}

// SAFETY: the positions give each byte to one end at a time.
unsafe impl<const N: usize> Sync for Queue<N> {}

impl<const N: usize> Queue<N> {
    const_fn! {
        /// An empty queue.
        pub const fn new() -> Self {
            const { assert!(N > HEADER && N <= 1 << 30, "the capacity must be 5 to 2^30 bytes") };
            let (written, read) = (Padded(PlainUsize::new(0)), Padded(PlainUsize::new(0)));
            Self {
                positions: Positions { written, read, lap_end: PlainUsize::new(0) },
                lease: Lease::new(),
                bytes: UnsafeCell::new(Bytes { asked: [0; N], spare: [0; _] }),
            }
        }
    }

    /// Takes the two ends. Once both are dropped they can be taken again, with the frames left.
    ///
    /// # Errors
    ///
    /// If an end from the last split is still alive.
    pub fn split(&self) -> Result<(Producer<'_>, Consumer<'_>), InUse> {
        let hold = self.lease.take()?;
        let producer = Producer { side: self.side(&self.positions.written), _hold: hold.share() };
        Ok((producer, Consumer { side: self.side(&self.positions.read), _hold: hold }))
    }

    /// Takes the consumer alone, unless the last one is still alive.
    pub(crate) fn consumer(&self) -> Result<Consumer<'_>, InUse> {
        let hold = self.lease.take_consumer()?;
        Ok(Consumer { side: self.side(&self.positions.read), _hold: hold })
    }

    fn side(&self, own: &PlainUsize) -> Side<'_> {
        // Relaxed: the lease orders the last end before this one.
        let position = own.load(Relaxed);
        let (bytes, capacity) = (NonNull::from_ref(&self.bytes).cast(), N.next_multiple_of(HEADER));
        Side { position, limit: position, bytes, positions: &self.positions, capacity }
    }
}

impl<const N: usize> Default for Queue<N> {
    fn default() -> Self {
        Self::new()
    }
}

/// What each end keeps.
struct Side<'a> {
    position: usize,
    /// The bytes from `position` to here, in the same lap, are known to be this end's.
    limit: usize,
    bytes: NonNull<u8>,
    positions: &'a Positions,
    capacity: usize,
}

// SAFETY: its pointer leads into its queue, to bytes that only a grant or a frame reaches.
unsafe impl Send for Side<'_> {}
// SAFETY: as above.
unsafe impl Sync for Side<'_> {}

impl Side<'_> {
    /// # Safety
    ///
    /// A frame at this position lies within the queue.
    #[inline(always)]
    unsafe fn header(&self, position: usize) -> NonNull<u32> {
        // SAFETY: the caller's promise.
        unsafe { self.bytes.add(offset(position)).cast() }
    }
}

/// The end that writes frames.
pub struct Producer<'a> {
    side: Side<'a>,
    _hold: Hold<'a>,
}

/// Room that a producer has found for its next frame. It stays free until that producer commits.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    start: usize,
    len: usize,
}

impl<'a> Producer<'a> {
    /// Lends `len` contiguous bytes, in which to write the next frame. They hold whatever was there before.
    ///
    /// A grant that is dropped sends nothing. Until the next commit, the same `len` always gives the same
    /// bytes, as they were left. So a handler can fill one frame over many interrupts, or start a DMA
    /// transfer in one and commit it in another.
    ///
    /// # Errors
    ///
    /// If there is no room now, or never will be.
    #[inline]
    pub fn reserve(&mut self, len: usize) -> Result<Grant<'_, 'a>, NoRoom> {
        // SAFETY: we have just found the room.
        self.find_room(len).map(|room| unsafe { self.grant(room) })
    }

    /// Adds a frame that is a copy of `bytes`.
    ///
    /// # Errors
    ///
    /// As for [`reserve`](Self::reserve).
    #[inline]
    pub fn push(&mut self, bytes: &[u8]) -> Result<(), NoRoom> {
        self.reserve(bytes.len()).map(|grant| grant.commit_copy(bytes))
    }

    /// The length of the longest frame.
    #[inline]
    pub fn max_len(&self) -> usize {
        self.side.capacity - HEADER
    }

    #[inline(always)]
    pub(crate) fn find_room(&mut self, len: usize) -> Result<Room, NoRoom> {
        let Side { position, limit, .. } = self.side;
        let fits = (limit - position).checked_sub(HEADER).is_some_and(|room| len <= room);
        Ok(Room { start: if fits { position } else { self.search(len)? }, len })
    }

    /// Looks at the consumer's position, and returns where the frame can start.
    #[cold]
    fn search(&mut self, len: usize) -> Result<usize, NoRoom> {
        if len > self.max_len() {
            return Err(NoRoom::TooLong);
        }
        let Side { position, positions, capacity, .. } = self.side;
        // Acquire pairs with the drop of a `Frame`: the consumer has finished with the bytes before it.
        let read = positions.read.load(Acquire);
        let is_same_lap = (read ^ position) & LAP == 0;
        // A consumer that has reached the end of its lap has nothing left to read there.
        let is_clear = is_same_lap || read == positions.lap_end.load(Relaxed);
        self.side.limit = if is_clear { capacity } else { offset(read) } | position & LAP;
        let room_at_start = if read == position { capacity } else { offset(read) };
        if footprint(len) <= self.side.limit - position {
            Ok(position)
        } else if is_same_lap && footprint(len) <= room_at_start {
            Ok(next_lap(position))
        } else {
            Err(NoRoom::Full)
        }
    }

    /// # Safety
    ///
    /// This producer found the room, and has committed nothing since.
    #[inline(always)]
    pub(crate) unsafe fn grant(&mut self, room: Room) -> Grant<'_, 'a> {
        Grant { side: &mut self.side, room }
    }
}

/// The bytes of a frame that is being written.
#[must_use = "nothing is sent until the grant is committed"]
pub struct Grant<'p, 'a> {
    side: &'p mut Side<'a>,
    room: Room,
}

impl Grant<'_, '_> {
    /// Sends the first `len` bytes as a frame. The rest are free again.
    ///
    /// # Panics
    ///
    /// If `len` is more than was reserved.
    #[inline]
    #[track_caller]
    pub fn commit(self, len: usize) {
        let Self { side, room } = self;
        assert!(len <= room.len, "a frame cannot be longer than its grant: reserve more");
        // SAFETY: the room is ours, and includes the header. No length exceeds 2³⁰.
        unsafe { side.header(room.start).write(len as u32) };
        let end = room.start + footprint(len);
        if room.start != side.position {
            core::hint::cold_path();
            side.positions.lap_end.store(side.position, Relaxed);
            side.limit = end;
        }
        side.position = end;
        // Release pairs with `Consumer::search`.
        side.positions.written.store(end, Release);
    }

    /// Commits a copy of `bytes`, which are as many as were reserved.
    #[inline(always)]
    pub(crate) fn commit_copy(mut self, bytes: &[u8]) {
        self.copy_from_slice(bytes);
        self.commit(bytes.len());
    }
}

/// The end that reads frames.
pub struct Consumer<'a> {
    side: Side<'a>,
    _hold: ConsumerHold<'a>,
}

impl<'a> Consumer<'a> {
    /// Lends the oldest frame, which is removed when it is dropped.
    #[inline]
    pub fn pop(&mut self) -> Option<Frame<'_, 'a>> {
        if !self.has_frame() {
            return None;
        }
        let start = self.side.position;
        // SAFETY: a frame was committed there.
        let len = unsafe { self.side.header(start).read() } as usize;
        Some(Frame { side: &mut self.side, room: Room { start, len } })
    }

    #[inline(always)]
    pub(crate) fn has_frame(&mut self) -> bool {
        self.side.position != self.side.limit || self.search()
    }

    /// Looks at the producer's position, and returns whether there is a frame at ours.
    #[inline]
    fn search(&mut self) -> bool {
        let side = &mut self.side;
        // Acquire pairs with `Grant::commit`.
        side.limit = side.positions.written.load(Acquire);
        if (side.limit ^ side.position) & LAP != 0 {
            core::hint::cold_path();
            match side.positions.lap_end.load(Relaxed) {
                end if end == side.position => side.position = next_lap(end),
                end => side.limit = end,
            }
        }
        side.position != side.limit
    }
}

/// The bytes of a frame that is being read. Dropping it frees them.
pub struct Frame<'c, 'a> {
    side: &'c mut Side<'a>,
    room: Room,
}

impl Frame<'_, '_> {
    /// Leaves the frame in the queue, where the next read finds it again. So a handler can start a DMA
    /// transfer from it, and drop it in a later interrupt.
    #[inline]
    pub fn keep(self) {
        core::mem::forget(self);
    }
}

impl Drop for Frame<'_, '_> {
    #[inline]
    fn drop(&mut self) {
        self.side.position = self.room.start + footprint(self.room.len);
        // Release pairs with `Producer::search`.
        self.side.positions.read.store(self.side.position, Release);
    }
}

macro_rules! lends_bytes {
    ($($name:ident),*) => {$(
        impl $name<'_, '_> {
            #[inline(always)]
            fn bytes(&self) -> NonNull<[u8]> {
                // SAFETY: the frame lies within the queue.
                let first = unsafe { self.side.header(self.room.start).add(1) };
                NonNull::slice_from_raw_parts(first.cast(), self.room.len)
            }
        }

        impl Deref for $name<'_, '_> {
            type Target = [u8];

            #[inline(always)]
            fn deref(&self) -> &[u8] {
                // SAFETY: the bytes are this end's until its position moves, and all have a value.
                unsafe { self.bytes().as_ref() }
            }
        }

        impl DerefMut for $name<'_, '_> {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut [u8] {
                // SAFETY: as in `deref`, and we have the end to ourselves.
                unsafe { self.bytes().as_mut() }
            }
        }

        debug_without_items!([] $name<'_, '_>, len);
    )*};
}
lends_bytes!(Grant, Frame);

/// Why a frame was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum NoRoom {
    /// There is no room until the consumer has read more.
    Full,
    /// The frame is longer than even an empty queue can hold.
    TooLong,
}

impl fmt::Display for NoRoom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full => "there is no room for the frame now: try again after a read",
            Self::TooLong => "the frame can never fit: make the capacity its length and 4, or more",
        })
    }
}

impl Error for NoRoom {}

debug_without_items!([const N: usize] Queue<N>);
debug_without_items!([] Producer<'_>, max_len);
debug_without_items!([] Consumer<'_>);
