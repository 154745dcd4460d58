//! A ring's layout where there are caches: small items are packed into cache lines, each line a
//! group, and a larger item is a group by itself.

use core::{marker::PhantomData, mem::ManuallyDrop, ptr::NonNull};

use super::{Counts, Ring, Slot};
pub(super) use crate::atomic::AtomicU8 as AtomicCount;
use crate::atomic::const_fn;

pub(super) type Count = u8;

const LINE: usize = 64;
/// The largest item that is packed. Models have small groups instead, to reach the edges.
const SMALL: usize = 8;
const UNPACKED: usize = if cfg!(loom) { 2 } else { 1 };

#[repr(C)]
struct Unpacked<T> {
    counts: Counts,
    slots: [Slot<T>; UNPACKED],
}

/// Room for `N` slots in either layout, since a length cannot be computed from `T`. A ring of small
/// items touches only the part that it needs.
#[repr(C)]
union Room<T, const N: usize> {
    unpacked: ManuallyDrop<[Unpacked<T>; N]>,
    /// Bytes, so that a move keeps all of them, whatever padding `T` has.
    packed: Packed<N>,
}

/// A line holds at least 7 small items, and the last line may be short.
#[derive(Clone, Copy)]
#[repr(C)]
struct Packed<const N: usize>([[u8; LINE.div_ceil(LINE / SMALL - 1)]; N], [u8; SMALL]);

#[repr(transparent)]
pub(super) struct Groups<T, const N: usize>(
    core::cell::UnsafeCell<core::mem::MaybeUninit<Room<T, N>>>,
);

impl<T, const N: usize> Groups<T, N> {
    const_fn! {
        pub(super) const fn new() -> Self {
            use core::mem::MaybeUninit;
            Self(core::cell::UnsafeCell::new(cfg_select! {
                loom => MaybeUninit::new(Room {
                    unpacked: ManuallyDrop::new(core::array::from_fn(|_| Unpacked {
                        counts: [0; 2].map(AtomicCount::new),
                        slots: [(); UNPACKED].map(|()| Slot::new(MaybeUninit::uninit())),
                    })),
                }),
                _ => MaybeUninit::zeroed(),
            }))
        }
    }
}

/// One group of a ring.
pub(super) struct Group<T> {
    start: NonNull<Counts>,
    /// How many slots there are from this group's first to the end of the ring.
    rest: usize,
    items: PhantomData<*mut T>,
}

impl<T> Group<T> {
    const PACKED: bool = !cfg!(loom) && size_of::<T>() <= SMALL && align_of::<T>() <= SMALL;
    /// The bytes from a group's counts to its first slot.
    pub(super) const HEAD: usize = core::mem::offset_of!(Unpacked<T>, slots);
    /// The most slots that a group has. Only the last may have fewer.
    pub(super) const SLOTS: usize = match (Self::PACKED, size_of::<T>()) {
        (false, _) => UNPACKED,
        (true, 0) => LINE,
        (true, size) => (LINE - Self::HEAD) / size,
    };
    const STRIDE: usize = if Self::PACKED { LINE } else { size_of::<Unpacked<T>>() };

    /// The bytes that the groups of a ring take.
    #[cfg(feature = "alloc")]
    pub(super) fn bytes(capacity: usize) -> Option<usize> {
        // Zeroed memory is no ring in a model.
        capacity.div_ceil(Self::SLOTS).checked_mul(Self::STRIDE).filter(|_| !cfg!(loom))
    }

    /// The group of the slot at `index`, which is in the ring, and the slot's place in it.
    #[inline(always)]
    pub(super) fn of(ring: &Ring<'_, T>, index: usize) -> (Self, usize) {
        let (group, place) = (index / Self::SLOTS, index % Self::SLOTS);
        // SAFETY: the ring has that group.
        let start = unsafe { ring.first_group().byte_add(group * Self::STRIDE) };
        (Self { start, rest: ring.capacity - (index - place), items: PhantomData }, place)
    }

    #[inline(always)]
    pub(super) fn next(&self, ring: &Ring<'_, T>) -> Self {
        if self.rest <= Self::SLOTS {
            core::hint::cold_path();
            return Self::of(ring, 0).0;
        }
        // SAFETY: there are slots beyond this group's.
        let start = unsafe { self.start.byte_add(Self::STRIDE) };
        Self { start, rest: self.rest - Self::SLOTS, items: PhantomData }
    }

    #[inline(always)]
    pub(super) fn start(&self, _: &Ring<'_, T>) -> NonNull<Counts> {
        self.start
    }

    #[inline(always)]
    pub(super) fn len(&self, _: &Ring<'_, T>) -> Count {
        if Self::SLOTS == 1 { 1 } else { self.rest.min(Self::SLOTS) as Count }
    }

    /// The index of the group's first slot.
    #[inline(always)]
    pub(super) fn index(&self, ring: &Ring<'_, T>) -> usize {
        ring.capacity - self.rest
    }
}
