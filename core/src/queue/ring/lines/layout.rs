//! Where a ring's groups lie, which depends on the size of its items.
//!
//! | Items | A group | Its counts |
//! | --- | --- | --- |
//! | Small | One cache line | At the start of that line |
//! | Middling | One item | Just before it |
//! | Large | [`LONG`] adjacent items | In a table after the slots, on a line of their own |
//!
//! Counts beside the items let an item and the news of it travel together. Large items fill whole
//! lines, and counts between them would only make both sides write to each.

use core::{
    cell::UnsafeCell,
    marker::PhantomData,
    mem::{ManuallyDrop, MaybeUninit, offset_of},
};

use super::super::Slot;
use crate::atomic::{PlainU32, const_fn};

const LINE: usize = 64;
/// The bytes of the largest small item.
const SMALL: usize = 8;
/// The slots in a group of large items.
const LONG: usize = 4;

/// Models take all items as middling, in groups of two, so as to reach the edges.
const MIDDLING: usize = if cfg!(loom) { 2 } else { 1 };

#[repr(C)]
struct Middling<T> {
    counts: [PlainU32; 2],
    slots: [Slot<T>; MIDDLING],
}

/// A line holds at least 7 small items, and the last line may be short. They are bytes, so that a
/// move keeps all of them, whatever padding the items have.
#[derive(Clone, Copy)]
#[repr(C)]
struct Small<const N: usize>([[u8; LINE.div_ceil(LINE / SMALL - 1)]; N], [u8; SMALL]);

/// The slots, each one's share of the table, and room to align that and round it up.
#[repr(C)]
struct Large<T, const N: usize>([Slot<T>; N], [[u8; LINE / LONG]; N], [u8; 2 * LINE]);

/// Room for `N` slots in any layout, since a length cannot be computed from `T`. A ring touches only
/// the part that it needs.
#[repr(C)]
union Room<T, const N: usize> {
    small: Small<N>,
    middling: ManuallyDrop<[Middling<T>; N]>,
    large: ManuallyDrop<Large<T, N>>,
}

#[repr(transparent)]
pub(super) struct Groups<T, const N: usize>(UnsafeCell<MaybeUninit<Room<T, N>>>);

impl<T, const N: usize> Groups<T, N> {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self(UnsafeCell::new(cfg_select! {
                loom => MaybeUninit::new(Room {
                    middling: ManuallyDrop::new(core::array::from_fn(|_| Middling {
                        counts: [0; 2].map(PlainU32::new),
                        slots: [(); MIDDLING].map(|()| Slot::new(MaybeUninit::uninit())),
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
    const IS_LARGE: bool = !cfg!(loom) && size_of::<Middling<T>>() > LINE && Self::SIZE > 0;
    /// The bytes before the first slot.
    const HEAD: usize = if Self::IS_LARGE { 0 } else { offset_of!(Middling<T>, slots) };

    /// The slots in a group. Only the last may have fewer.
    pub(super) const SLOTS: usize = match (Self::IS_SMALL, Self::IS_LARGE, Self::SIZE) {
        (true, _, 0) => LINE,
        (true, _, size) => (LINE - Self::HEAD) / size,
        (_, true, _) => LONG,
        _ => MIDDLING,
    };
    /// The bytes from one group's counts to the next's.
    pub(super) const STRIDE: usize =
        if Self::IS_SMALL || Self::IS_LARGE { LINE } else { size_of::<Middling<T>>() };
    /// The bytes between one group's slots and the next's.
    pub(super) const GAP: usize =
        if Self::IS_LARGE { 0 } else { Self::STRIDE - Self::SLOTS * Self::SIZE };

    /// The bytes that the groups of a ring take.
    #[cfg(feature = "alloc")]
    pub(super) fn bytes(capacity: usize) -> Option<usize> {
        let slots = if Self::IS_LARGE { capacity.checked_mul(Self::SIZE)? } else { 0 };
        let counts = capacity.div_ceil(Self::SLOTS).checked_mul(Self::STRIDE)?;
        slots.checked_next_multiple_of(LINE)?.checked_add(counts)
    }

    /// The offsets of the counts for the slot at `index` and of that slot, and how many slots are
    /// left of the group from there.
    #[inline(always)]
    pub(super) fn locate(capacity: usize, index: usize) -> (usize, usize, usize) {
        let (group, place) = (index / Self::SLOTS, index % Self::SLOTS);
        let table = if Self::IS_LARGE { (capacity * Self::SIZE).next_multiple_of(LINE) } else { 0 };
        (
            table + group * Self::STRIDE,
            Self::HEAD + index * Self::SIZE + group * Self::GAP,
            (capacity - index).min(Self::SLOTS - place),
        )
    }
}
