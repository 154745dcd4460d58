//! Why a queue refuses.

use core::{error::Error, fmt};

/// The queue has no room. Holds the item that was refused.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Full<T>(pub T);

impl<T> Full<T> {
    /// The item that was refused.
    pub fn into_inner(self) -> T {
        self.0
    }
}

super::debug_without_items!([T] Full<T>);

impl<T> fmt::Display for Full<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the queue is full: push again after a pop, or raise its capacity")
    }
}

impl<T> Error for Full<T> {}

/// An end that was taken earlier is still alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct InUse;

impl fmt::Display for InUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an end is still in use: drop it before taking another")
    }
}

impl Error for InUse {}

/// A capacity chosen at run time cannot be had.
#[cfg(feature = "alloc")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum CapacityError {
    /// The capacity, or the number of lanes, is zero.
    Zero,
    /// It is beyond the queue's limit, or the allocator refused it.
    TooLarge,
}

#[cfg(feature = "alloc")]
impl fmt::Display for CapacityError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Zero => "a queue needs room for an item: ask for 1 or more",
            Self::TooLarge => "there is no memory for a queue so large: ask for less",
        })
    }
}

#[cfg(feature = "alloc")]
impl Error for CapacityError {}
