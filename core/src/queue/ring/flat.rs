//! A ring's layout on a microcontroller: one group, with nothing between its slots.

use core::{marker::PhantomData, mem::MaybeUninit};

use super::{Counts, Slot};
use crate::atomic::PlainU32;

#[repr(C)]
pub(super) struct Groups<T, const N: usize> {
    counts: Counts,
    slots: Slot<[T; N]>,
}

impl<T, const N: usize> Groups<T, N> {
    pub(super) const fn new() -> Self {
        Self { counts: [const { PlainU32::new(0) }; 2], slots: Slot::new(MaybeUninit::uninit()) }
    }
}

pub(super) struct Layout<T>(PhantomData<T>);

impl<T> Layout<T> {
    /// The most slots that a group has.
    pub(super) const SLOTS: usize = usize::MAX;
    /// The bytes from one group to the next.
    pub(super) const STRIDE: usize = 0;
    /// The bytes from a group's counts to its first slot.
    pub(super) const HEAD: usize = core::mem::offset_of!(Groups<T, 1>, slots);

    /// The bytes that the groups of a ring take.
    #[cfg(feature = "alloc")]
    pub(super) fn bytes(capacity: usize) -> Option<usize> {
        capacity.checked_mul(size_of::<T>())?.checked_add(Self::HEAD)
    }

    /// The offset of the group with the slot at `index`, and the slot's place in it.
    #[inline(always)]
    pub(super) fn locate(index: usize) -> (usize, usize) {
        (0, index)
    }
}
