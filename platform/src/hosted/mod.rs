//! Parts for ports on an operating system.

mod spins;
mod tokens;

pub use spins::{note_cores, spins};
pub use tokens::{Futex, Tokens};

use crate::{Error, HOSTED};

/// The size to ask the system for, so that a thread can use `usable` bytes of stack after the
/// system has taken `overhead`. With virtual memory, it is a multiple of every page size in use.
///
/// Where [`HOSTED`], a thread gets at least 256 KiB, since a system's libraries expect far more than
/// firmware does.
///
/// ```
/// use threadbare_platform::{Error, hosted::stack_size};
///
/// assert_eq!(stack_size(4096, 0), Ok(320 * 1024));
/// assert_eq!(stack_size(usize::MAX, 0), Err(Error::StackSize));
/// ```
///
/// # Errors
///
/// [`Error::StackSize`] if that is more than half of the address space.
pub fn stack_size(usable: usize, overhead: usize) -> Result<usize, Error> {
    const GRANULE: usize = if HOSTED { 64 * 1024 } else { 256 };
    let usable = if HOSTED { usable.max(256 * 1024) } else { usable };
    // One more granule holds the system's record of the thread and the frames above the runnable's.
    let size = usable.saturating_add(overhead).saturating_add(GRANULE);
    size.checked_next_multiple_of(GRANULE)
        .filter(|&size| size <= isize::MAX as usize)
        .ok_or(Error::StackSize)
}
