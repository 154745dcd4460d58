//! Buffers that are lent out one by one, so that large data travels through channels without a copy.
//!
//! ```
//! # threadbare::port!(threadbare_std::Std);
//! use threadbare::{channel::spsc::Channel, sync::pool::{Buffer, Pool}};
//!
//! type Image = [u8; 4096];
//! static IMAGES: Pool<Image, 2> = Pool::new([[0; 4096]; 2]);
//! static CAPTURED: Channel<Buffer<'static, Image>, 2> = Channel::new();
//!
//! threadbare::attach("main", |cx| {
//!     let (mut tx, mut rx) = CAPTURED.split()?;
//!     let mut image = IMAGES.take(cx)?; // Sleeps while all are out.
//!     image.fill(7);
//!     tx.send(cx, image)?;
//!     assert_eq!(rx.recv(cx)?[0], 7); // Dropping the handle gives the buffer back.
//!     assert_eq!(IMAGES.available(), 2);
//!     Ok::<(), Box<dyn std::error::Error>>(())
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Rules
//!
//! - A buffer never moves, and keeps its contents from one loan to the next.
//! - `try_take` and dropping a handle are legal in an interrupt handler. The drop takes the port's lock
//!   only to wake a waiter.
//! - Threads that wait are served in the order of a [`Semaphore`](super::Semaphore).
//! - A pool has a word of bookkeeping for each buffer, and a handle is four words.

use core::{
    cell::UnsafeCell,
    fmt, hint,
    marker::PhantomData,
    ops::{Deref, DerefMut},
    ptr::NonNull,
};

use crate::{
    atomic::{AtomicUsize, Modify, Ordering::*, const_array, const_fn},
    park::{fence_after_rmw, signalling},
    queue::debug_without_items,
    wait::{Context, Link, Operation, Supply, WaitError, WaitQueue, in_queue, source},
};

/// The buffers in one word of the bitmap. The models have few, to reach a second word.
const BITS: usize = if cfg!(loom) { 2 } else { usize::BITS as usize };

/// Which buffers are out. A bitmap, unlike a free list, cannot mislead a thread that was preempted.
struct Loans<W: ?Sized = [AtomicUsize]> {
    waiters: WaitQueue,
    /// How many are out, or promised to a taker that is looking for its bit. A pool whose bitmap is
    /// one word needs no count.
    count: AtomicUsize,
    /// A word for each buffer, since a shorter array cannot be declared. The first ones are the bitmap.
    words: W,
}

impl Loans {
    #[inline(always)]
    fn has_count(&self) -> bool {
        self.words.len() > BITS
    }

    /// Marks a free buffer as out, and returns its index.
    #[inline(always)]
    fn take(&self) -> Option<usize> {
        if !self.has_count() {
            return self.take_in(0);
        }
        let capacity = self.words.len();
        // Acquire pairs with `give_back`, so that the search finds a clear bit in its first round unless
        // another taker gets in first.
        // UNMODELLED Acquire: without it the search only goes round again.
        self.count.modify(Acquire, |out| (out < capacity).then(|| out + 1)).ok()?;
        (0..capacity.div_ceil(BITS)).cycle().find_map(|word| self.take_in(word))
    }

    #[inline(always)]
    fn take_in(&self, word: usize) -> Option<usize> {
        let all = usize::MAX >> (usize::BITS as usize - BITS.min(self.words.len() - word * BITS));
        let set_lowest = |bits: usize| (bits != all).then(|| bits | bits.wrapping_add(1));
        // Acquire pairs with `give_back`: the last borrower has finished with the buffer.
        let bits = self.words[word].modify(Acquire, set_lowest).ok()?;
        Some(word * BITS + bits.trailing_ones() as usize)
    }

    /// Marks a buffer as free, and wakes a waiter for it. Only the drop of its handle may call this.
    #[inline(always)]
    fn give_back(&self, index: usize) {
        if self.has_count() {
            return self.give_back_counted(index);
        }
        // SAFETY: a pool has a word for each buffer, and this is one of their indices.
        unsafe { hint::assert_unchecked(index < self.words.len()) };
        // Release pairs with `take_in`.
        self.words[0].fetch_sub(1 << index, signalling());
        fence_after_rmw();
        if self.waiters.has_sleepers() {
            self.wake();
        }
    }

    #[inline(never)]
    fn give_back_counted(&self, index: usize) {
        // Release pairs with `take_in`.
        self.words[index / BITS].fetch_sub(1 << (index % BITS), signalling());
        self.count.fetch_sub(1, signalling());
        self.waiters.wake_after_rmw(&self);
    }

    /// Out of line, so that a return that wakes nobody needs no stack.
    #[cold]
    #[inline(never)]
    fn wake(&self) {
        self.waiters.wake_after_rmw(&self);
    }

    fn free(&self) -> usize {
        let out = match self.has_count() {
            true => self.count.load(Relaxed),
            false => self.words.first().map_or(0, |bits| bits.load(Relaxed).count_ones() as usize),
        };
        self.words.len() - out
    }
}

impl Supply for Loans {
    fn has(&self, count: usize) -> bool {
        self.free() >= count
    }
}

/// `N` buffers of type `T`. In [`Context::select`], `&pool` gives a [`Buffer`].
#[doc(alias = "k_mem_slab", alias = "MemoryPool")]
pub struct Pool<T, const N: usize> {
    loans: Loans<[AtomicUsize; N]>,
    buffers: UnsafeCell<[T; N]>,
}

// SAFETY: one handle at a time reaches each buffer, which may be on another thread than the last.
unsafe impl<T: Send, const N: usize> Sync for Pool<T, N> {}

impl<T, const N: usize> Pool<T, N> {
    const_fn! {
        /// A pool in which all of `buffers` are free. If they are all zeros, a `static` one takes no flash.
        pub const fn new(buffers: [T; N]) -> Self {
            const { assert!(N != 0, "a pool needs a buffer") };
            let (count, words) = (AtomicUsize::new(0), const_array![AtomicUsize::new(0); N]);
            let loans = Loans { waiters: WaitQueue::new(), count, words };
            Self { loans, buffers: UnsafeCell::new(buffers) }
        }
    }

    /// Takes a buffer if one is free now, ahead of any threads that wait. It is lock-free.
    #[inline]
    pub fn try_take(&self) -> Option<Buffer<'_, T>> {
        let loans = self.loans();
        let index = loans.take()?;
        // SAFETY: the index is less than `N`, and the cell's address is not null.
        let value = unsafe { NonNull::new_unchecked(self.buffers.get().cast::<T>().add(index)) };
        Some(Buffer { value, index, loans, borrow: PhantomData })
    }

    /// Takes a buffer, sleeping until one is free.
    ///
    /// # Errors
    ///
    /// If stop or the deadline comes first. No buffer is taken.
    #[inline]
    pub fn take(&self, cx: &Context) -> Result<Buffer<'_, T>, WaitError> {
        cx.select(self)
    }

    /// [`take`](Self::take) as a future.
    #[cfg(feature = "async")]
    #[inline]
    pub fn take_async(&self) -> impl Future<Output = Buffer<'_, T>> {
        crate::future::select(self)
    }

    /// How many buffers are free at this moment.
    pub fn available(&self) -> usize {
        self.loans().free()
    }

    /// How many buffers it has: `N`.
    pub const fn capacity(&self) -> usize {
        N
    }

    #[inline(always)]
    fn loans(&self) -> &Loans {
        &self.loans
    }
}

impl<'a, T, const N: usize> Operation for &'a Pool<T, N> {
    type Output = Buffer<'a, T>;
    in_queue!(|this| this.loans.waiters, this.loans());
    crate::probe::waits_on!(|this| Buffer at *this);

    #[inline]
    fn attempt(&mut self, link: Option<&Link>) -> Option<Buffer<'a, T>> {
        let pool = *self;
        pool.loans.waiters.take(link, &pool.loans(), || pool.try_take())
    }
}

source!([T, const N: usize] &Pool<T, N>, |this| this.loans.waiters.age);

debug_without_items!([T, const N: usize] Pool<T, N>, available, capacity);

/// The sole use of one buffer of a [`Pool`], until it is dropped.
///
/// It goes to another thread only if the buffer may:
///
/// ```compile_fail,E0277
/// let pool = threadbare::sync::pool::Pool::new([std::rc::Rc::new(0)]);
/// let buffer = pool.try_take();
/// std::thread::scope(|scope| drop(scope.spawn(move || drop(buffer))));
/// ```
pub struct Buffer<'a, T> {
    /// It is no reference, since the buffer is another's before this handle's `drop` has returned.
    value: NonNull<T>,
    index: usize,
    loans: &'a Loans,
    borrow: PhantomData<&'a mut T>,
}

// SAFETY: it gives only what `&mut T` does.
unsafe impl<T: Send> Send for Buffer<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Buffer<'_, T> {}

impl<T> Deref for Buffer<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the buffer's bit is ours.
        unsafe { self.value.as_ref() }
    }
}

impl<T> DerefMut for Buffer<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the buffer's bit is ours.
        unsafe { self.value.as_mut() }
    }
}

impl<T> Drop for Buffer<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.loans.give_back(self.index);
    }
}

impl<T: fmt::Debug> fmt::Debug for Buffer<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}
