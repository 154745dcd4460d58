//! Memory barriers, as the port supplies them.
//!
//! threadbare's own types need none. These are for memory shared with C code, another processor or
//! a device. [`Barrier`] lists each architecture's instructions.
//!
//! ```
//! # threadbare::port!(threadbare_std::Std);
//! # let (mut descriptor, mut doorbell) = (0_u32, 0_u32);
//! # let (descriptor, doorbell) = (&raw mut descriptor, &raw mut doorbell);
//! // SAFETY: both point at the device's memory.
//! unsafe {
//!     descriptor.write_volatile(0x2000_0100);
//!     threadbare::barrier::device();
//!     doorbell.write_volatile(1);
//! }
//! ```

use threadbare_platform::{Barrier, bound};

/// Other cores see every earlier access before every later one.
#[doc(alias = "MemoryBarrier")]
#[inline]
pub fn full() {
    bound::barrier(Barrier::Full);
}

/// Earlier loads come before every later access: an acquire fence.
#[inline]
pub fn load() {
    bound::barrier(Barrier::Load);
}

/// Every earlier access comes before later stores: a release fence.
#[inline]
pub fn store() {
    bound::barrier(Barrier::Store);
}

/// As [`full`], for devices and DMA as well as cores.
#[inline]
pub fn device() {
    bound::barrier(Barrier::Device);
}
