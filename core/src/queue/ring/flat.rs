//! A ring's layout on a microcontroller: one group, with nothing between its slots.

use core::{marker::PhantomData, mem::MaybeUninit, ptr::NonNull};

use super::{Counts, Ring, Slot};
pub(super) use crate::atomic::AtomicUsize as AtomicCount;

pub(super) type Count = usize;

#[repr(C)]
pub(super) struct Groups<T, const N: usize> {
    counts: Counts,
    slots: Slot<[T; N]>,
}

impl<T, const N: usize> Groups<T, N> {
    pub(super) const fn new() -> Self {
        Self { counts: [const { AtomicCount::new(0) }; 2], slots: Slot::new(MaybeUninit::uninit()) }
    }
}

/// The one group of a ring.
pub(super) struct Group<T>(PhantomData<*mut T>);

impl<T> Group<T> {
    /// The most slots that a group has.
    pub(super) const SLOTS: usize = usize::MAX;
    /// The bytes from a group's counts to its first slot.
    pub(super) const HEAD: usize = core::mem::offset_of!(Groups<T, 1>, slots);

    /// The bytes that the groups of a ring take.
    #[cfg(feature = "alloc")]
    pub(super) fn bytes(capacity: usize) -> Option<usize> {
        capacity.checked_mul(size_of::<T>())?.checked_add(Self::HEAD)
    }

    /// The group of the slot at `index`, and the slot's place in it.
    #[inline(always)]
    pub(super) fn of(_: &Ring<'_, T>, index: usize) -> (Self, usize) {
        (Self(PhantomData), index)
    }

    #[inline(always)]
    pub(super) fn next(&self, _: &Ring<'_, T>) -> Self {
        Self(PhantomData)
    }

    #[inline(always)]
    pub(super) fn start(&self, ring: &Ring<'_, T>) -> NonNull<Counts> {
        ring.first_group()
    }

    #[inline(always)]
    pub(super) fn len(&self, ring: &Ring<'_, T>) -> Count {
        ring.capacity
    }

    /// The index of the group's first slot.
    #[inline(always)]
    pub(super) fn index(&self, _: &Ring<'_, T>) -> usize {
        0
    }
}
