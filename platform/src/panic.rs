//! A caught panic, on its way to another thread.

use core::{
    fmt,
    mem::{ManuallyDrop, MaybeUninit},
};

type Storage = MaybeUninit<[usize; 3]>;
type Parts<P> = (P, fn(P) -> !);

/// A panic's payload and the means to resume it: what [`Port::catch_payload`](crate::Port::catch_payload) gives.
pub struct Panic {
    parts: Storage,
    /// Takes the parts out, and resumes the panic if asked to.
    end: unsafe fn(&Storage, bool),
}

impl Panic {
    /// Keeps a payload of up to two words, such as the box of `std::panic::catch_unwind`.
    pub fn new<P: Send + 'static>(payload: P, resume: fn(P) -> !) -> Self {
        const {
            assert!(
                size_of::<Parts<P>>() <= size_of::<Storage>()
                    && align_of::<P>() <= align_of::<Storage>()
            )
        };
        let mut parts = Storage::uninit();
        // SAFETY: they fit.
        unsafe { parts.as_mut_ptr().cast::<Parts<P>>().write((payload, resume)) };
        let end = |parts: &Storage, resumes: bool| {
            // SAFETY: they are of this type, and this is called once.
            let (payload, resume) = unsafe { parts.as_ptr().cast::<Parts<P>>().read() };
            if resumes {
                resume(payload);
            }
        };
        Self { parts, end }
    }

    /// Goes on unwinding, on the calling thread.
    pub fn resume(self) -> ! {
        let panic = ManuallyDrop::new(self);
        // SAFETY: it is not dropped.
        unsafe { (panic.end)(&panic.parts, true) };
        unreachable!()
    }
}

impl Drop for Panic {
    fn drop(&mut self) {
        // SAFETY: it has not been resumed.
        unsafe { (self.end)(&self.parts, false) }
    }
}

impl fmt::Debug for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Panic").finish_non_exhaustive()
    }
}
