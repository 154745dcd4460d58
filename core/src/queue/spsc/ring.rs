//! The single-producer ring, which the lanes use too.
//!
//! Each side counts the items that it has moved, and only it writes that count. The counts wrap
//! freely, as only their difference matters. A side looks at the other's count once for each *run*:
//! the adjacent slots that it then knows to be its own.

use core::mem::MaybeUninit;

use crate::{
    atomic::{AtomicUsize, Ordering::*, UnsafeCell, const_fn},
    queue::{Full, lease::Ref, pad::Padded},
};

/// Room for one item.
#[repr(transparent)]
pub(crate) struct Slot<T>(UnsafeCell<MaybeUninit<T>>);

// SAFETY: the counts give a slot to one side at a time, so items are moved and never shared.
unsafe impl<T: Send> Sync for Slot<T> {}

impl<T> Slot<T> {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self(UnsafeCell::new(MaybeUninit::uninit()))
        }
    }

    /// # Safety
    ///
    /// The slot is in the producer's run.
    #[inline(always)]
    unsafe fn write(&self, item: T) {
        // SAFETY: the consumer keeps out of that run.
        self.0.with_mut(|slot| unsafe { slot.cast::<T>().write(item) });
    }

    /// # Safety
    ///
    /// The slot is in the consumer's run, and leaves it next.
    #[inline(always)]
    unsafe fn read(&self) -> T {
        // SAFETY: the producer filled the slot, and keeps out of that run.
        self.0.with(|slot| unsafe { slot.cast::<T>().read() })
    }
}

/// How far one side has come.
struct Side {
    count: AtomicUsize,
    /// What `count` was at the first slot in this lap. The other side never reads it.
    lap: AtomicUsize,
}

/// All of a ring but its slots.
pub(crate) struct Counts([Padded<Side>; 2]);

impl Counts {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self(crate::atomic::const_array![
                Padded(Side { count: AtomicUsize::new(0), lap: AtomicUsize::new(0) }); 2
            ])
        }
    }

    /// The number of items. Only a side may ask, so that one of the counts stands still.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        let [popped, pushed] = &self.0;
        pushed.count.load(Relaxed).wrapping_sub(popped.count.load(Relaxed))
    }
}

/// One side's place in a ring. It only caches what is in [`Counts`], so it can be dropped at will.
pub(crate) struct Cursor<'a, T, const WRITES: bool> {
    count: usize,
    /// The count at which the run ends.
    limit: usize,
    lap: usize,
    counts: Ref<'a, Counts>,
    slots: Ref<'a, [Slot<T>]>,
}

pub(crate) type Writer<'a, T> = Cursor<'a, T, true>;
pub(crate) type Reader<'a, T> = Cursor<'a, T, false>;

impl<'a, T, const WRITES: bool> Cursor<'a, T, WRITES> {
    /// # Safety
    ///
    /// `counts` always goes with `slots`, and no other cursor of this side is used from now on.
    #[inline]
    pub(crate) unsafe fn new(counts: Ref<'a, Counts>, slots: Ref<'a, [Slot<T>]>) -> Self {
        let own = &counts.0[usize::from(WRITES)];
        let count = own.count.load(Relaxed);
        Self { count, limit: count, lap: own.lap.load(Relaxed), counts, slots }
    }

    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.counts.len()
    }

    /// How many slots are left of the run.
    #[inline(always)]
    pub(crate) fn left(&self) -> usize {
        self.limit.wrapping_sub(self.count)
    }

    /// Makes the run as long as it can be, and returns whether it has a slot.
    #[inline(always)]
    pub(crate) fn extend(&mut self) -> bool {
        let capacity = self.capacity();
        // Acquire pairs with the other side's `advance`: it has finished with these slots.
        let other = self.counts.0[usize::from(!WRITES)].count.load(Acquire);
        let ours = other.wrapping_add(if WRITES { capacity } else { 0 }).wrapping_sub(self.count);
        if ours == 0 {
            return false;
        }
        if self.count.wrapping_sub(self.lap) == capacity {
            self.lap = self.count;
            self.counts.0[usize::from(WRITES)].lap.store(self.lap, Relaxed);
        }
        self.limit =
            self.count.wrapping_add(ours.min(capacity - self.count.wrapping_sub(self.lap)));
        true
    }

    /// The first slot of the run, which is extended if it has none.
    #[inline(always)]
    fn next(&mut self) -> Option<&Slot<T>> {
        if self.count == self.limit && !self.extend() {
            return None;
        }
        // SAFETY: the run has a slot, and ends with the lap at the latest.
        Some(unsafe { self.slots.get_unchecked(self.count.wrapping_sub(self.lap)) })
    }

    /// Up to `most` slots of the run, which is extended if it has fewer.
    #[inline(always)]
    fn run(&mut self, most: usize) -> &[Slot<T>] {
        if self.left() < most {
            self.extend();
        }
        let first = self.count.wrapping_sub(self.lap);
        // SAFETY: the run ends with the lap at the latest.
        unsafe { self.slots.get_unchecked(first..first + self.left().min(most)) }
    }

    /// Hands the first `slots` of the run to the other side.
    #[inline(always)]
    fn advance(&mut self, slots: usize) {
        self.count = self.count.wrapping_add(slots);
        // Release pairs with the other side's `extend`.
        self.counts.0[usize::from(WRITES)].count.store(self.count, Release);
    }

    /// Offers `copy` up to `most` slots, in two runs if they wrap, each with the number before it.
    #[inline(always)]
    fn transfer(&mut self, most: usize, mut copy: impl FnMut(&[Slot<T>], usize)) -> usize {
        let mut done = 0;
        for _ in 0..2 {
            let run = self.run(most - done);
            let length = run.len();
            if length == 0 {
                break;
            }
            copy(run, done);
            self.advance(length);
            done += length;
        }
        done
    }
}

impl<T> Writer<'_, T> {
    #[inline(always)]
    pub(crate) fn push(&mut self, item: T) -> Result<(), Full<T>> {
        let Some(slot) = self.next() else { return Err(Full(item)) };
        // SAFETY: the slot is in our run.
        unsafe { slot.write(item) };
        self.advance(1);
        Ok(())
    }

    #[inline]
    pub(crate) fn push_slice(&mut self, items: &[T]) -> usize
    where
        T: Copy,
    {
        self.transfer(items.len(), |run, done| {
            for (slot, item) in run.iter().zip(items.get(done..).unwrap_or_default()) {
                // SAFETY: the slot is in our run.
                unsafe { slot.write(*item) };
            }
        })
    }
}

impl<T> Reader<'_, T> {
    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<T> {
        // SAFETY: the slot is in our run, and leaves it next.
        let item = unsafe { self.next()?.read() };
        self.advance(1);
        Some(item)
    }

    #[inline]
    pub(crate) fn peek(&mut self) -> Option<&T> {
        // SAFETY: the slot is filled, and stays in our run while we are borrowed.
        Some(self.next()?.0.with(|slot| unsafe { &*slot.cast::<T>() }))
    }

    #[inline]
    pub(crate) fn pop_slice(&mut self, buffer: &mut [T]) -> usize
    where
        T: Copy,
    {
        self.transfer(buffer.len(), |run, done| {
            for (slot, item) in run.iter().zip(buffer.get_mut(done..).unwrap_or_default()) {
                // SAFETY: the slot is in our run, and leaves it next.
                *item = unsafe { slot.read() };
            }
        })
    }

    /// Drops the items. If a destructor panics, the later ones leak.
    pub(crate) fn clear(&mut self) {
        while core::mem::needs_drop::<T>() && self.pop().is_some() {}
    }
}
