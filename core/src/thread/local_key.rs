//! Thread-local values without a heap or a table.

use core::{cell::Cell, fmt, iter, marker::PhantomData, ptr};

use super::{AccessError, current::with_local};
use crate::{
    atomic::GlobalUsize,
    wait::{Context, Local},
};

/// A key to a value that each thread has for itself, for code that is handed no [`Context`].
///
/// The value stays on its thread's stack and is lent to the key for the length of a call. So there
/// is no limit on keys, a thread pays only for those that it sets, and `T` need not be `Send`.
///
/// ```
/// # threadbare::port!(threadbare_std::Std);
/// use core::cell::Cell;
/// use threadbare::thread::LocalKey;
///
/// static WARNINGS: LocalKey<Cell<u32>> = LocalKey::new();
///
/// fn warn() {
///     WARNINGS.with(|count| count.set(count.get() + 1)).ok();
/// }
///
/// let count = Cell::new(0);
/// threadbare::attach("main", |cx| WARNINGS.set(cx, &count, warn));
/// assert_eq!(count.get(), 1);
/// ```
#[doc(alias = "FPlatformTLS", alias = "TThreadSingleton", alias = "thread_local")]
pub struct LocalKey<T> {
    /// A key is known by its address, so it needs a size. Being mutable, it is never merged with
    /// a key of another type.
    _identity: GlobalUsize,
    invariant: PhantomData<fn(T) -> T>,
}

/// One call of `set`, kept in that call's frame. Dropping it makes the outer binding the innermost.
struct Binding<'a> {
    key: *const (),
    value: *const (),
    outer: *const (),
    innermost: &'a Cell<*const ()>,
}

impl Drop for Binding<'_> {
    fn drop(&mut self) {
        self.innermost.set(self.outer);
    }
}

impl<T> LocalKey<T> {
    /// A key with no value on any thread. Put it in a `static`.
    pub const fn new() -> Self {
        Self { _identity: GlobalUsize::new(0), invariant: PhantomData }
    }

    /// Makes `value` this thread's while `body` runs. Calls nest, and the innermost wins.
    pub fn set<R>(&self, cx: &Context, value: &T, body: impl FnOnce() -> R) -> R {
        let innermost = &cx.local.bindings;
        let (key, value) = (ptr::from_ref(self).cast(), ptr::from_ref(value).cast());
        let binding = Binding { key, value, outer: innermost.get(), innermost };
        innermost.set((&raw const binding).cast());
        body()
    }

    /// Calls `body` with this thread's value.
    ///
    /// # Errors
    ///
    /// Outside [`set`](Self::set), in an interrupt handler, or with interrupts masked.
    pub fn with<R>(&self, body: impl FnOnce(&T) -> R) -> Result<R, AccessError> {
        with_local(|local| self.find(local, body))?.ok_or(AccessError::NotSet)
    }

    /// Calls `body` with the value that the thread of `local` has set, if it has.
    pub(crate) fn find<R>(&self, local: &Local<'_>, body: impl FnOnce(&T) -> R) -> Option<R> {
        // SAFETY: a `Local` never leaves its thread, and each binding is in a frame further up its stack.
        let follow = |binding: *const ()| unsafe { binding.cast::<Binding<'_>>().as_ref() };
        iter::successors(follow(local.bindings.get()), |binding| follow(binding.outer))
            .find(|binding| ptr::addr_eq(binding.key, self))
            // SAFETY: `set` on this very key borrows the value, a `T`, for longer than this call.
            .map(|binding| body(unsafe { &*binding.value.cast::<T>() }))
    }
}

impl<T> Default for LocalKey<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for LocalKey<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalKey").finish_non_exhaustive()
    }
}
