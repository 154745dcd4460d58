//! Where a task runs.

use core::ptr;

use super::{inbox::Inbox, workers::WorkerSet};
use crate::{
    atomic::Ordering::*,
    task::arena::{Class, Slot, SlotPtr},
};

#[derive(Clone, Copy)]
pub(crate) enum Target {
    Workers,
    Named(&'static Inbox),
    /// A pipe, by its newest task.
    Pipe(&'static SlotPtr),
    Pool(&'static WorkerSet),
}

/// The low bits of a pointer, which say what it points to.
const TAG: usize = 3;

impl Target {
    #[inline]
    pub(crate) fn of(slot: &Slot) -> Self {
        // Acquire: pairs with `store`, for a caller that has no reference to the slot.
        // UNMODELLED Acquire: each reader in a model has loaded the slot's state first, which acquires too.
        let tagged = slot.target.load(Acquire);
        let address = tagged.map_addr(|address| address & !TAG);
        // SAFETY: `store` tagged a `'static` reference with its type.
        unsafe {
            match tagged.addr() & TAG {
                0 => Self::Workers,
                1 => Self::Named(&*address.cast()),
                2 => Self::Pipe(&*address.cast()),
                _ => Self::Pool(&*address.cast()),
            }
        }
    }

    #[inline]
    pub(crate) fn store(self, slot: &Slot) {
        let (address, tag): (*const (), _) = match self {
            Self::Workers => (ptr::null(), 0),
            Self::Named(inbox) => (ptr::from_ref(inbox).cast(), 1),
            Self::Pipe(newest) => (ptr::from_ref(newest).cast(), 2),
            Self::Pool(pool) => (ptr::from_ref(pool).cast(), 3),
        };
        // UNMODELLED Release: as in `of`, which it pairs with.
        slot.target.store(address.map_addr(|address| address | tag).cast_mut(), Release);
    }

    /// The class of a task that is spawned for it.
    #[inline]
    pub(crate) fn class(self) -> Class {
        match self {
            Self::Workers | Self::Pipe(_) => Class::WorkerTask,
            Self::Named(_) => Class::Inbox,
            Self::Pool(_) => Class::PoolJob,
        }
    }

    #[inline]
    pub(crate) fn pool(self) -> Option<&'static WorkerSet> {
        if let Self::Pool(pool) = self { Some(pool) } else { None }
    }

    #[inline]
    pub(crate) fn is_pool(self, pool: &WorkerSet) -> bool {
        self.pool().is_some_and(|own| ptr::eq(own, pool))
    }

    #[inline]
    pub(crate) fn inbox(self) -> Option<&'static Inbox> {
        if let Self::Named(inbox) = self { Some(inbox) } else { None }
    }
}
