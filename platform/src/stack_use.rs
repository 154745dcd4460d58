//! What a port tells of a thread's stack, so that its high-water mark can be found.

/// Where a thread's stack lies. Stacks grow downwards, towards `bottom`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackExtent {
    /// The lowest address that the thread may use, aligned to a word.
    pub bottom: *const u8,
    /// The bytes from there to the top.
    pub size: usize,
    /// The most bytes that one call of [`unused_stack`](crate::Port::unused_stack) is given, under
    /// the port's lock: a whole number of words, or of pages.
    pub step: usize,
}

impl StackExtent {
    /// What fills the unused part of a painted stack. It is also what FreeRTOS uses.
    pub const PAINT: usize = usize::from_ne_bytes([0xa5; _]);

    /// A stack whose unused words hold [`PAINT`](Self::PAINT).
    pub const fn painted(bottom: *const u8, size: usize) -> Self {
        Self { bottom, size, step: 64 * size_of::<usize>() }
    }
}

/// How many bytes at the start of `part` are words of paint.
///
/// # Safety
///
/// `part` is aligned to a word, and can be read.
pub(crate) unsafe fn paint_in(part: *const [u8]) -> usize {
    // SAFETY: the caller's promise. Volatile, since the stack's thread may be writing to it.
    let is_paint = |&word: &usize| unsafe {
        part.cast::<usize>().add(word).read_volatile() == StackExtent::PAINT
    };
    (0..part.len() / size_of::<usize>()).take_while(is_paint).count() * size_of::<usize>()
}
