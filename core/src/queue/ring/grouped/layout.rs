//! Where a ring's groups lie.
//!
//! A group is both sides' counts, and then as many slots as fill a cache line, or one slot if none
//! fits. So an item and the news of it travel between cores together.

use core::{
    cell::UnsafeCell,
    marker::PhantomData,
    mem::{MaybeUninit, offset_of},
};

use super::super::Slot;
use crate::{
    atomic::{PlainU32, const_fn},
    cpu::LINE,
};

/// A group of one slot. Larger groups go on with more slots.
#[repr(C)]
struct Group<T> {
    counts: [PlainU32; 2],
    first: Slot<T>,
}

/// Room for `N` slots in groups of any size, since a length cannot be computed from `T`. A ring touches
/// only the part that it needs.
#[repr(transparent)]
pub(super) struct Groups<T, const N: usize>(UnsafeCell<MaybeUninit<[Group<T>; N]>>);

impl<T, const N: usize> Groups<T, N> {
    const_fn! {
        pub(super) const fn new() -> Self {
            let groups = Self(UnsafeCell::new(MaybeUninit::zeroed()));
            // Zeroed memory is no atomic or cell in a model.
            #[cfg(loom)]
            for index in 0..N {
                let (counts, slot, _) = Layout::<T>::locate(N, index);
                // SAFETY: both lie in the room.
                unsafe {
                    let start = groups.0.get().cast::<u8>();
                    start.add(counts).cast::<[PlainU32; 2]>().write([0; 2].map(PlainU32::new));
                    start.add(slot).cast::<Slot<T>>().write(Slot::new(MaybeUninit::uninit()));
                }
            }
            groups
        }
    }
}

pub(super) struct Layout<T>(PhantomData<T>);

impl<T> Layout<T> {
    const SIZE: usize = size_of::<Slot<T>>();
    /// The bytes before a group's first slot.
    const HEAD: usize = offset_of!(Group<T>, first);

    /// The slots in a group. Only the last group may have fewer. A model has two at most, so that a
    /// few items reach the edges.
    pub(super) const SLOTS: usize = match (LINE - size_of::<[u32; 2]>()).checked_div(size_of::<T>()) {
        Some(0 | 1) => 1,
        _ if cfg!(loom) => 2,
        Some(slots) => slots,
        None => LINE,
    };

    /// The bytes from one group to the next: whole lines, unless [`Groups`] lacks the room for that.
    pub(super) const STRIDE: usize = {
        let lines = (Self::HEAD + Self::SLOTS * Self::SIZE).next_multiple_of(LINE);
        let room = Self::SLOTS * size_of::<Group<T>>();
        if lines < room { lines } else { room }
    };

    /// The bytes between one group's slots and the next's.
    pub(super) const GAP: usize = Self::STRIDE - Self::SLOTS * Self::SIZE;

    /// The bytes that the groups of a ring take.
    #[cfg(feature = "alloc")]
    pub(super) fn bytes(capacity: usize) -> Option<usize> {
        capacity.div_ceil(Self::SLOTS).checked_mul(Self::STRIDE)
    }

    /// The offsets of the group of the slot at `index` and of that slot, and how many slots are left
    /// of the group from there.
    #[inline(always)]
    pub(super) fn locate(capacity: usize, index: usize) -> (usize, usize, usize) {
        let (group, place) = (index / Self::SLOTS, index % Self::SLOTS);
        (
            group * Self::STRIDE,
            Self::HEAD + index * Self::SIZE + group * Self::GAP,
            (capacity - index).min(Self::SLOTS - place),
        )
    }
}
