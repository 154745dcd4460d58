//! The memory that a slot sets aside for the port.

use core::{cell::UnsafeCell, fmt, mem::MaybeUninit, ptr::NonNull};

// This is the one place in the platform and the core that names operating systems.
cfg_select! {
    all(any(unix, windows), not(any(target_os = "espidf", target_os = "nuttx"))) => {
        /// Keeps the first block's tokens where [`HOSTED`], and the second's elsewhere.
        #[doc(hidden)]
        #[macro_export]
        macro_rules! __if_hosted { ({ $($yes:tt)* } else { $($no:tt)* }) => { $($yes)* }; }
    }
    _ => {
        /// Keeps the first block's tokens where [`HOSTED`], and the second's elsewhere.
        #[doc(hidden)]
        #[macro_export]
        macro_rules! __if_hosted { ({ $($yes:tt)* } else { $($no:tt)* }) => { $($no)* }; }
    }
}

/// Whether the target has the operating system of a desktop, a phone or a server: one with virtual
/// memory, on a processor with caches. ESP-IDF and NuttX count as Unix, but are for microcontrollers.
pub const HOSTED: bool = __if_hosted!({ true } else { false });

/// Whether the system gives each thread its stack, so that a [`Stack`] has no size. ESP-IDF and NuttX
/// do, from their heaps, though they are not [`HOSTED`].
pub const SYSTEM_STACKS: bool = cfg!(any(unix, windows));

/// The most words that a port's [`Thread`](crate::Port::Thread) may have.
pub(crate) const THREAD_WORDS: usize = if SYSTEM_STACKS || cfg!(feature = "thread-words-32") {
    32
} else if cfg!(feature = "thread-words-8") {
    8
} else {
    2
};

/// The room that each [`Stack`] adds for the kernel: [`REGISTER_BYTES`], and a control block. What
/// the kernel does not need of it goes to the stack.
///
/// The control block has 32 words, or `THREADBARE_CONTROL_BYTES` if the build's environment sets
/// that. A port that needs more fails the build and says so.
pub const CONTROL_BYTES: usize = BLOCK_BYTES + REGISTER_BYTES;

/// What an interrupt and a switch of threads push on a thread's stack, with their alignment. It
/// differs so much between processors that one stack size could not suit them all otherwise.
pub const REGISTER_BYTES: usize = cfg_select! {
    all(target_arch = "arm", target_abi = "eabihf") => 52 * 4,
    target_arch = "arm" => 18 * 4,
    any(target_arch = "riscv32", target_arch = "riscv64") => 36 * size_of::<usize>(),
    _ => 0,
};

const BLOCK_BYTES: usize = match option_env!("THREADBARE_CONTROL_BYTES") {
    None => 32 * size_of::<usize>(),
    Some(text) => match usize::from_str_radix(text, 10) {
        Ok(bytes) => bytes,
        Err(_) => panic!("THREADBARE_CONTROL_BYTES must be a number of bytes"),
    },
};

/// A stack of `BYTES` usable bytes, with room for a control block. It has no size where
/// [`SYSTEM_STACKS`].
#[repr(transparent)]
pub struct Stack<const BYTES: usize>(UnsafeCell<MaybeUninit<Memory<BYTES>>>);

/// Aligned inside the cell, because the port may write to the padding too.
#[repr(C, align(8))]
struct Memory<const BYTES: usize>([([u8; CONTROL_BYTES], [u8; BYTES]); !SYSTEM_STACKS as usize]);

// SAFETY: it hands out nothing but a raw pointer.
unsafe impl<const BYTES: usize> Sync for Stack<BYTES> {}

impl<const BYTES: usize> Stack<BYTES> {
    /// An unused stack. In a `static` it takes no flash.
    pub const fn new() -> Self {
        Self(UnsafeCell::new(MaybeUninit::uninit()))
    }

    /// The memory, as [`Spawn::memory`](crate::Spawn::memory) wants it.
    pub const fn memory(&self) -> NonNull<[MaybeUninit<u8>]> {
        NonNull::slice_from_raw_parts(NonNull::from_ref(self).cast(), size_of::<Self>())
    }
}

impl<const BYTES: usize> Default for Stack<BYTES> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const BYTES: usize> fmt::Debug for Stack<BYTES> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stack<{BYTES}>")
    }
}
