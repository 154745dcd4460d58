//! Slots that one writer overwrites while any number of readers copy them.
//!
//! The writer stamps a slot with a new position, writes the value, and then publishes the position. A
//! reader that has seen a position published copies its slot, and keeps the copy only if the stamp is still
//! that position. So readers write nothing, and neither side ever waits for the other.

use core::{mem::MaybeUninit, sync::atomic::compiler_fence};

use crate::atomic::{OptionalCounter, Ordering::*, PlainPtr, PlainUsize, const_fn, fence};

/// Whether positions come round again. A 64-bit count outlasts the processor.
const WRAPS: bool = usize::BITS < 64 || cfg!(all(uncached, not(loom)));

/// The position that the writer has reached.
#[derive(Debug)]
pub(crate) struct Published {
    position: PlainUsize,
    /// How often the position's top bit has changed. With it, a reader that is preempted for a whole
    /// round of positions does not take a new stamp for the old one.
    halves: OptionalCounter<{ WRAPS as usize }>,
}

/// What a reader saw of [`Published`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Snapshot {
    pub(crate) position: usize,
    halves: u32,
}

impl Published {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self { position: PlainUsize::new(0), halves: OptionalCounter::new() }
        }
    }

    /// The position, for the writer, or for a reader that will read no slot.
    #[inline(always)]
    pub(crate) fn peek(&self) -> usize {
        self.position.load(Relaxed)
    }

    /// Moves the position, once the slots before it are written.
    #[inline(always)]
    pub(crate) fn advance(&self, from: usize, to: usize) {
        if WRAPS && (from ^ to).cast_signed() < 0 {
            core::hint::cold_path();
            self.halves.set(self.halves.get().wrapping_add(1));
        }
        // Release pairs with `snapshot`.
        self.position.store(to, Release);
    }

    #[inline(always)]
    pub(crate) fn snapshot(&self) -> Snapshot {
        let halves = self.halves();
        // Acquire pairs with `advance`.
        Snapshot { position: self.position.load(Acquire), halves }
    }

    /// False if half a round of positions may have passed since the snapshot.
    #[inline(always)]
    pub(crate) fn is_recent(&self, snapshot: Snapshot) -> bool {
        !WRAPS || self.halves() == snapshot.halves
    }

    #[inline(always)]
    fn halves(&self) -> u32 {
        if !WRAPS {
            return 0;
        }
        // UNMODELLED SeqCst: only the program's order matters, as no processor reorders by half a round.
        compiler_fence(SeqCst);
        let halves = self.halves.get();
        // UNMODELLED SeqCst: as above.
        compiler_fence(SeqCst);
        halves
    }
}

/// Room for a `T` that is a whole number of words.
#[repr(C)]
union Words<T: Copy> {
    value: T,
    _words: [*mut (); 0],
}

/// A value and its stamp. The value is copied word by word with atomics, so a torn copy is no data race.
pub(crate) struct Slot<T: Copy> {
    stamp: PlainUsize,
    #[cfg(not(loom))]
    words: core::cell::UnsafeCell<MaybeUninit<Words<T>>>,
    #[cfg(loom)]
    words: ([PlainPtr<()>; 2], core::marker::PhantomData<*mut T>),
}

// SAFETY: every access is atomic, and each thread gets a copy of its own. A `Copy` type has no interior
// mutability, so to copy a value from several threads is to send it to each.
unsafe impl<T: Copy + Send> Sync for Slot<T> {}
// SAFETY: it holds a `T` at most.
#[cfg(loom)]
unsafe impl<T: Copy + Send> Send for Slot<T> {}
// SAFETY: a `Words` holds a `T` or nothing.
unsafe impl<T: Copy + Send> Send for Words<T> {}

impl<T: Copy> Slot<T> {
    const WORDS: usize = size_of::<Words<T>>() / size_of::<*mut ()>();

    const_fn! {
        pub(crate) const fn new() -> Self {
            let words = cfg_select! {
                loom => (Default::default(), core::marker::PhantomData),
                _ => core::cell::UnsafeCell::new(MaybeUninit::uninit()),
            };
            Self { stamp: PlainUsize::new(0), words }
        }
    }

    #[inline(always)]
    fn words(&self) -> &[PlainPtr<()>] {
        cfg_select! {
            loom => &self.words.0[..Self::WORDS],
            // SAFETY: the cell is that many aligned words, and is only ever used through these atomics.
            // Each is written before it is read.
            _ => unsafe { core::slice::from_raw_parts(self.words.get().cast(), Self::WORDS) },
        }
    }

    /// Writes the value of a new position.
    ///
    /// # Safety
    ///
    /// Each write happens before the next, and the slot's last stamp was another position.
    #[inline(always)]
    pub(crate) unsafe fn write(&self, position: usize, value: T) {
        self.stamp.store(position, Relaxed);
        // Pairs with the fence in `read`: a reader that copies a new word sees the new stamp.
        fence(Release);
        let value = Words { value };
        let source = (&raw const value).cast::<MaybeUninit<*mut ()>>();
        for (index, word) in self.words().iter().enumerate() {
            // SAFETY: the value has as many words as the slot.
            word.store(freeze(unsafe { source.add(index).read() }), Relaxed);
        }
    }

    /// The value of a position, unless it has been overwritten or the snapshot is no longer recent.
    ///
    /// # Safety
    ///
    /// The snapshot is of `published`, and shows that `position` had been written to this slot, less than
    /// a quarter of a round before.
    #[inline(always)]
    pub(crate) unsafe fn read(
        &self,
        position: usize,
        published: &Published,
        snapshot: Snapshot,
    ) -> Option<T> {
        let mut copy = MaybeUninit::<Words<T>>::uninit();
        for (index, word) in self.words().iter().enumerate() {
            // SAFETY: the copy has as many words as the slot.
            unsafe { copy.as_mut_ptr().cast::<*mut ()>().add(index).write(word.load(Relaxed)) };
        }
        // Pairs with the fence in `write`.
        fence(Acquire);
        let is_whole = self.stamp.load(Relaxed) == position && published.is_recent(snapshot);
        // SAFETY: no later write had begun, so every word is that of one valid value.
        is_whole.then(|| unsafe { copy.assume_init().value })
    }
}

/// Gives the uninitialised bytes of a word, which are a value's padding, some fixed value. An atomic
/// cannot hold them otherwise.
#[inline(always)]
#[allow(clippy::pointers_in_nomem_asm_block, reason = "the pointer is passed on, and not followed")]
fn freeze(word: MaybeUninit<*mut ()>) -> *mut () {
    cfg_select! {
        any(
            target_arch = "aarch64",
            target_arch = "arm",
            target_arch = "loongarch64",
            target_arch = "riscv32",
            target_arch = "riscv64",
            target_arch = "s390x",
            target_arch = "x86",
            target_arch = "x86_64",
        ) => {{
            let frozen;
            // SAFETY: it has no instructions, and a register always holds some value.
            unsafe {
                core::arch::asm!(
                    "/* {0} */",
                    inout(reg) word => frozen,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            frozen
        }}
        // SAFETY: stable Rust has no assembly here. A volatile read is one load that the compiler may
        // assume nothing about, and memory always holds some value.
        _ => unsafe { word.as_ptr().read_volatile() },
    }
}
