//! Where a ring's groups lie, which depends on the size and the number of its items.
//!
//! | Items | A group | Its counts |
//! | --- | --- | --- |
//! | Of up to 8 bytes | One cache line | At its start |
//! | Of up to 120, and few | One item | Just before it |
//! | Any others | The *whole* ring | Before it, on a pair of lines each |
//!
//! Counts beside the items let an item and the news of it travel together, which is what matters where
//! the sides are never far apart. Between many larger items they would add lines to every copy, and
//! make both sides write to each.

use core::{
    cell::UnsafeCell,
    marker::PhantomData,
    mem::{ManuallyDrop, MaybeUninit, offset_of},
};

use super::super::Slot;
use crate::atomic::{PlainU32, const_fn};

pub(super) const LINE: usize = 64;
/// The bytes of the largest small item.
const SMALL: usize = 8;

/// The least group. In a model every group has two slots, so as to reach the edges.
#[repr(C)]
struct Least<T> {
    counts: [PlainU32; 2],
    slots: [Slot<T>; LEAST],
}

const LEAST: usize = if cfg!(loom) { 2 } else { 1 };

/// A line holds at least 7 small items, and the last line may be short. They are bytes, so that a
/// move keeps all of them, whatever padding the items have.
#[derive(Clone, Copy)]
#[repr(C)]
struct Small<const N: usize>([[u8; LINE.div_ceil(LINE / SMALL - 1)]; N], [u8; SMALL]);

#[repr(C)]
struct Whole<T, const N: usize> {
    counts: [[u8; 2 * LINE]; 2],
    slots: [Slot<T>; N],
}

/// Room for `N` slots in any layout, since a length cannot be computed from `T`. A ring touches
/// only the part that it needs.
#[repr(C)]
union Room<T, const N: usize> {
    small: Small<N>,
    whole: ManuallyDrop<Whole<T, N>>,
    least: ManuallyDrop<[Least<T>; N]>,
}

#[repr(transparent)]
pub(super) struct Groups<T, const N: usize>(UnsafeCell<MaybeUninit<Room<T, N>>>);

impl<T, const N: usize> Groups<T, N> {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self(UnsafeCell::new(cfg_select! {
                loom => MaybeUninit::new(Room {
                    least: ManuallyDrop::new(core::array::from_fn(|_| Least {
                        counts: [0; 2].map(PlainU32::new),
                        slots: [(); LEAST].map(|()| Slot::new(MaybeUninit::uninit())),
                    })),
                }),
                _ => MaybeUninit::zeroed(),
            }))
        }
    }
}

pub(super) struct Layout<T>(PhantomData<T>);

impl<T> Layout<T> {
    const SIZE: usize = size_of::<Slot<T>>();
    const IS_SMALL: bool = !cfg!(loom) && Self::SIZE <= SMALL && align_of::<T>() <= SMALL;
    /// The bytes before the first slot of a whole ring.
    const WHOLE_HEAD: usize =
        if cfg!(loom) { offset_of!(Least<T>, slots) } else { offset_of!(Whole<T, 1>, slots) };

    /// The slots in a group, unless the ring is whole. Only the last may have fewer.
    pub(super) const SLOTS: usize = match (Self::IS_SMALL, Self::SIZE) {
        (true, 0) => LINE,
        (true, size) => (LINE - offset_of!(Least<T>, slots)) / size,
        (false, _) => LEAST,
    };
    /// The bytes from one such group to the next.
    pub(super) const STRIDE: usize = if Self::IS_SMALL { LINE } else { size_of::<Least<T>>() };
    /// The bytes between one group's slots and the next's.
    pub(super) const GAP: usize = Self::STRIDE - Self::SLOTS * Self::SIZE;

    /// The most slots that are few. A whole ring needs more for its reader to drop back in.
    const FEW: usize = if Self::STRIDE <= 2 * LINE { 128 } else { 0 };

    /// Whether a ring is whole. In a model that is one of a single full group.
    #[inline(always)]
    pub(super) fn is_whole(capacity: usize) -> bool {
        if cfg!(loom) {
            return capacity == LEAST;
        }
        !Self::IS_SMALL && (Self::FEW == 0 || capacity > Self::FEW)
    }

    /// The bytes from the reader's count to the writer's.
    #[inline(always)]
    pub(super) fn apart(capacity: usize) -> usize {
        if Self::is_whole(capacity) && !cfg!(loom) { 2 * LINE } else { size_of::<PlainU32>() }
    }

    /// The bytes that the groups of a ring take.
    #[cfg(feature = "alloc")]
    pub(super) fn bytes(capacity: usize) -> Option<usize> {
        if Self::is_whole(capacity) {
            return capacity.checked_mul(Self::SIZE)?.checked_add(Self::WHOLE_HEAD);
        }
        capacity.div_ceil(Self::SLOTS).checked_mul(Self::STRIDE)
    }

    /// The offsets of the group of the slot at `index` and of that slot, and how many slots are left
    /// of the group from there.
    #[inline(always)]
    pub(super) fn locate(capacity: usize, index: usize) -> (usize, usize, usize) {
        if Self::is_whole(capacity) {
            return (0, Self::WHOLE_HEAD + index * Self::SIZE, capacity - index);
        }
        let (group, place) = (index / Self::SLOTS, index % Self::SLOTS);
        (
            group * Self::STRIDE,
            offset_of!(Least<T>, slots) + index * Self::SIZE + group * Self::GAP,
            (capacity - index).min(Self::SLOTS - place),
        )
    }
}
