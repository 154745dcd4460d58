//! Storage for an object of the C library.

use core::{
    cell::UnsafeCell,
    fmt,
    mem::{ManuallyDrop, MaybeUninit},
};

use threadbare_platform::HOSTED;

/// On NuttX the size of a mutex, a semaphore or a thread's attributes depends on the kernel's settings, and
/// can be more than the `libc` crate allows for. This holds each with any settings but
/// `CONFIG_LIBC_MUTEX_BACKTRACE`.
const WORDS: usize = if HOSTED { 0 } else { 20 };

/// A `T` that the C library initialises, with room for all that it may write.
pub struct Room<T>(UnsafeCell<MaybeUninit<Padded<T>>>);

#[repr(C)]
union Padded<T> {
    value: ManuallyDrop<T>,
    words: [usize; WORDS],
}

impl<T> Room<T> {
    pub const fn new() -> Self {
        Self(UnsafeCell::new(MaybeUninit::uninit()))
    }

    /// Holds a static initialiser.
    pub const fn with(value: T) -> Self {
        Self(UnsafeCell::new(MaybeUninit::new(Padded { value: ManuallyDrop::new(value) })))
    }

    pub fn get(&self) -> *mut T {
        self.0.get().cast()
    }
}

impl<T> fmt::Debug for Room<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Room").finish_non_exhaustive()
    }
}
