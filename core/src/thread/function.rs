//! A closure whose type has a name, without a heap.

use core::{convert::Infallible, fmt, mem::MaybeUninit};

use super::Runnable;
use crate::wait::Context;

/// Any function or closure that returns a `T` and captures up to `ROOM` bytes, as a [`Runnable`] that a
/// [`layout!`](crate::layout!) can name.
///
/// It can run again, as after a [restart](crate::layout::Restart). What it captured is dropped with it,
/// when its thread is joined. The default room is 32 words. A closure that needs more fails the build,
/// and a plain function needs none.
///
/// ```
/// # threadbare::port!(threadbare_std::Std);
/// use threadbare::{Context, thread::Function};
///
/// fn idle(_: &Context) {}
///
/// threadbare::layout! {
///     struct Threads {
///         idle: Function<(), 0> { stack: 512 },
///         adder: Function<u32> { stack: 512 },
///     }
/// }
///
/// let terms = [1, 2, 3];
/// threadbare::attach("main", |cx| {
///     let mut threads = threadbare::start!(cx, Threads { idle, adder: move |_| terms.iter().sum() })?;
///     threads.join(cx)?;
///     assert_eq!(threads.adder.take_output(), Some(6));
///     Ok::<(), Box<dyn std::error::Error>>(())
/// })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// ```compile_fail,E0080
/// let table = [0_u8; 9];
/// threadbare::thread::Function::<u8, 8>::new(move |_| table[0]);
/// ```
pub struct Function<T = (), const ROOM: usize = { 32 * size_of::<usize>() }> {
    /// Holds the closure, which is `Send`, and is reached only through `&mut self`.
    room: MaybeUninit<Room<ROOM>>,
    call: unsafe fn(*mut (), &Context) -> T,
    drop: unsafe fn(*mut ()),
}

#[repr(C)]
struct Room<const BYTES: usize> {
    bytes: [u8; BYTES],
    alignment: [(u64, u128); 0],
}

impl<T, const ROOM: usize> Function<T, ROOM> {
    /// Wraps a function or a closure. [`start!`](crate::start!) does so by itself.
    #[inline(always)]
    pub fn new<F: FnMut(&Context) -> T + Send + 'static>(body: F) -> Self {
        const {
            assert!(
                size_of::<F>() <= ROOM,
                "the closure captures more than its `Function` has room for: give it more bytes, as in \
                 `Function<T, 1024>`, or capture a reference",
            );
            assert!(
                align_of::<F>() <= align_of::<Room<ROOM>>(),
                "the closure captures a value that is more aligned than any integer: capture a reference \
                 to it, or implement `Runnable`",
            );
        }
        let mut room = MaybeUninit::<Room<ROOM>>::uninit();
        // SAFETY: the room is large and aligned enough, as just checked.
        unsafe { room.as_mut_ptr().cast::<F>().write(body) };
        Self {
            room,
            // SAFETY: the caller has this room to itself, and has not dropped its closure.
            call: |room, cx| unsafe { (*room.cast::<F>())(cx) },
            // SAFETY: as above.
            drop: |room| unsafe { room.cast::<F>().drop_in_place() },
        }
    }
}

impl<F, T, const ROOM: usize> From<F> for Function<T, ROOM>
where
    F: FnMut(&Context) -> T + Send + 'static,
{
    #[inline(always)]
    fn from(body: F) -> Self {
        Self::new(body)
    }
}

impl<T: Send, const ROOM: usize> Runnable for Function<T, ROOM> {
    type Output = T;
    type Error = Infallible;

    fn run(&mut self, cx: &Context) -> T {
        // SAFETY: `new` made `call` for the closure in this room.
        unsafe { (self.call)(self.room.as_mut_ptr().cast(), cx) }
    }
}

impl<T, const ROOM: usize> Drop for Function<T, ROOM> {
    fn drop(&mut self) {
        // SAFETY: `new` made `drop` for the closure in this room, which nothing uses afterwards.
        unsafe { (self.drop)(self.room.as_mut_ptr().cast()) }
    }
}

impl<T, const ROOM: usize> fmt::Debug for Function<T, ROOM> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Function").field("room", &ROOM).finish_non_exhaustive()
    }
}
