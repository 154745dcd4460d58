//! Fixed storage for a closure or a result of any type.

use core::mem::{MaybeUninit, needs_drop};

/// The most bytes that a task's closure, and its result, can have without feature `alloc`: 8 words.
pub const CLOSURE_BYTES: usize = size_of::<Inline>();

#[repr(C, align(8))]
pub(crate) struct Inline(MaybeUninit<[usize; 8]>);

impl Inline {
    pub(crate) const EMPTY: Self = Self(MaybeUninit::uninit());

    const fn fits<T>() -> bool {
        size_of::<T>() <= size_of::<Self>() && align_of::<T>() <= align_of::<Self>()
    }

    /// Whether a `T` that is left here would leak anything.
    pub(crate) const fn must_drop<T>() -> bool {
        needs_drop::<T>() || !Self::fits::<T>()
    }

    /// Stores a value, and forgets any that was there.
    #[inline(always)]
    pub(crate) fn put<T>(&mut self, value: T) {
        #[cfg(feature = "alloc")]
        if !Self::fits::<T>() {
            let boxed = alloc::boxed::Box::into_raw(alloc::boxed::Box::new(value));
            // SAFETY: a pointer fits.
            return unsafe { self.0.as_mut_ptr().cast::<*mut T>().write(boxed) };
        }
        const {
            assert!(
                cfg!(feature = "alloc") || Self::fits::<T>(),
                "a task's closure and its result must each fit 8 words, aligned to 8 at most: \
                 capture a reference or an index instead of the data, or enable feature `alloc`",
            );
        }
        // SAFETY: it fits.
        unsafe { self.0.as_mut_ptr().cast::<T>().write(value) }
    }

    /// # Safety
    ///
    /// It holds a `T`.
    #[inline(always)]
    pub(crate) unsafe fn get<T>(&mut self) -> &mut T {
        let here = self.0.as_mut_ptr();
        // SAFETY: `put` chose between the two by the same test.
        unsafe { if Self::fits::<T>() { &mut *here.cast() } else { &mut **here.cast::<*mut T>() } }
    }

    /// # Safety
    ///
    /// It holds a `T`, which is not used again.
    #[inline(always)]
    pub(crate) unsafe fn take<T>(&mut self) -> T {
        #[cfg(feature = "alloc")]
        if !Self::fits::<T>() {
            // SAFETY: `put` left this box.
            return *unsafe {
                alloc::boxed::Box::from_raw(self.0.as_ptr().cast::<*mut T>().read())
            };
        }
        // SAFETY: the caller's promise.
        unsafe { self.0.as_ptr().cast::<T>().read() }
    }
}
