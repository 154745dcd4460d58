//! The kernel's semaphore, which is the one way to sleep that every kernel has and no application shares.

use crate::{
    Kernel,
    api::{self, Attributes, Id},
    processor,
};

/// The greatest count that every kernel takes.
const MOST: u32 = u16::MAX as u32;

#[derive(Clone, Copy)]
pub struct Semaphore(pub Id);

impl Semaphore {
    /// A semaphore whose count is zero, unless the kernel refuses.
    ///
    /// # Safety
    ///
    /// The caller may block. `memory` has `K::SEMAPHORE_BYTES` aligned bytes, which are the kernel's until
    /// the semaphore is deleted.
    pub unsafe fn new<K: Kernel>(memory: *mut u8) -> Option<Self> {
        // SAFETY: the caller's promise. A kernel may look for signs of a live object in the memory.
        let id = unsafe {
            memory.write_bytes(0, K::SEMAPHORE_BYTES);
            let attributes = Attributes::new(core::ptr::null(), 0, memory, K::SEMAPHORE_BYTES);
            api::osSemaphoreNew(MOST, 0, &attributes)
        };
        (!id.is_null()).then_some(Self(id))
    }

    /// Takes one from the count, sleeping for up to `ticks` while that is zero.
    ///
    /// # Safety
    ///
    /// The semaphore exists, and the caller may block.
    #[inline]
    pub unsafe fn acquire(self, ticks: u32) -> bool {
        // SAFETY: the caller's promise.
        unsafe { api::osSemaphoreAcquire(self.0, ticks) == api::OK }
    }

    /// Adds one to the count, from any context.
    ///
    /// # Safety
    ///
    /// The semaphore exists until the count has risen.
    #[inline]
    pub unsafe fn release<K: Kernel>(self) {
        // SAFETY: the caller's promise.
        let release = || unsafe { api::osSemaphoreRelease(self.0) };
        assert!(processor::keeping_masks::<K, _>(release) == api::OK, "osSemaphoreRelease failed");
    }
}
