//! A ring's layout where there are caches: small items are packed into cache lines, each line a
//! group, and a larger item is a group by itself.

use core::{
    cell::UnsafeCell,
    marker::PhantomData,
    mem::{ManuallyDrop, MaybeUninit},
};

use super::{Counts, Slot};
use crate::atomic::const_fn;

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
pub(super) struct Groups<T, const N: usize>(UnsafeCell<MaybeUninit<Room<T, N>>>);

impl<T, const N: usize> Groups<T, N> {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self(UnsafeCell::new(cfg_select! {
                loom => MaybeUninit::new(Room {
                    unpacked: ManuallyDrop::new(core::array::from_fn(|_| Unpacked {
                        counts: [0; 2].map(crate::atomic::PlainU32::new),
                        slots: [(); UNPACKED].map(|()| Slot::new(MaybeUninit::uninit())),
                    })),
                }),
                _ => MaybeUninit::zeroed(),
            }))
        }
    }
}

pub(super) struct Layout<T>(PhantomData<T>);

impl<T> Layout<T> {
    const PACKED: bool = !cfg!(loom) && size_of::<T>() <= SMALL && align_of::<T>() <= SMALL;
    /// The bytes from a group's counts to its first slot.
    pub(super) const HEAD: usize = core::mem::offset_of!(Unpacked<T>, slots);
    /// The most slots that a group has. Only the last may have fewer.
    pub(super) const SLOTS: usize = match (Self::PACKED, size_of::<T>()) {
        (false, _) => UNPACKED,
        (true, 0) => LINE,
        (true, size) => (LINE - Self::HEAD) / size,
    };
    /// The bytes from one group to the next.
    pub(super) const STRIDE: usize = if Self::PACKED { LINE } else { size_of::<Unpacked<T>>() };

    /// The bytes that the groups of a ring take.
    #[cfg(feature = "alloc")]
    pub(super) fn bytes(capacity: usize) -> Option<usize> {
        // Zeroed memory is no ring in a model.
        capacity.div_ceil(Self::SLOTS).checked_mul(Self::STRIDE).filter(|_| !cfg!(loom))
    }

    /// The offset of the group with the slot at `index`, and the slot's place in it.
    #[inline(always)]
    pub(super) fn locate(index: usize) -> (usize, usize) {
        (index / Self::SLOTS * Self::STRIDE, index % Self::SLOTS)
    }
}
