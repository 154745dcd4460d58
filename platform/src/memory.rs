//! The memory that a slot sets aside for the port.

use core::{cell::UnsafeCell, fmt, mem::MaybeUninit, ptr::NonNull};

/// Whether the target has an operating system that maps each thread's stack. ESP-IDF and NuttX
/// count as Unix, and do not.
pub const HOSTED: bool =
    cfg!(all(any(unix, windows), not(any(target_os = "espidf", target_os = "nuttx"))));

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
/// [`HOSTED`].
#[repr(transparent)]
pub struct Stack<const BYTES: usize>(UnsafeCell<MaybeUninit<Memory<BYTES>>>);

/// Aligned inside the cell, because the port may write to the padding too.
#[repr(C, align(8))]
struct Memory<const BYTES: usize>([([u8; CONTROL_BYTES], [u8; BYTES]); !HOSTED as usize]);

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
