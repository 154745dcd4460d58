//! What a thread runs.

use core::{convert::Infallible, fmt, ptr};

use crate::wait::Context;

/// The work of one thread. All three methods run on that thread, in order.
///
/// `exit` runs exactly once if `init` succeeded, even if `run` panics, and never otherwise. If the
/// spawner has given up by the end of `init`, `run` is skipped.
///
/// ```
/// use core::convert::Infallible;
/// use threadbare::{Context, Runnable, sync::Event};
///
/// struct Counter(&'static Event);
///
/// impl Runnable for Counter {
///     type Output = u32;
///     type Error = Infallible;
///
///     fn run(&mut self, cx: &Context) -> u32 {
///         let mut count = 0;
///         while self.0.wait(cx).is_ok() {
///             count += 1;
///         }
///         count
///     }
/// }
/// ```
#[doc(alias = "FRunnable")]
#[diagnostic::on_unimplemented(
    note = "implement `Runnable`, or pass a closure to `spawn` instead of `start`"
)]
pub trait Runnable: Send {
    /// What `run` gives to the joiner.
    type Output: Send;
    /// Why `init` can fail. [`Infallible`] if it cannot.
    type Error: Send + fmt::Debug + fmt::Display;

    /// Prepares, with the thread's name, priority and affinity in force. The spawner waits for it.
    ///
    /// # Errors
    ///
    /// The error goes to the spawner, together with the runnable.
    fn init(&mut self, cx: &Context) -> Result<(), Self::Error> {
        let _ = cx;
        Ok(())
    }

    /// Does the work, and returns when it is done or a wait reports stop.
    fn run(&mut self, cx: &Context) -> Self::Output;

    /// Cleans up. Its context is shielded from stop, so it can flush.
    fn exit(&mut self, cx: &Context) {
        let _ = cx;
    }

    /// Whether only a stop can end it, so that a layout's `drain` takes it for a source.
    #[doc(hidden)]
    fn is_source() -> bool
    where
        Self: Sized,
    {
        false
    }
}

/// A closure as a [`Runnable`]. It runs once, and what it captured is dropped as it returns.
pub struct Closure<F>(Option<F>);

impl<F: FnOnce(&Context) -> T, T> Closure<F> {
    /// Wraps a closure. `spawn` does so by itself. A layout names a [`Function`](super::Function) instead.
    pub const fn new(body: F) -> Self {
        Self(Some(body))
    }

    /// The closure, unless it has run.
    pub fn into_inner(self) -> Option<F> {
        self.0
    }
}

impl<F: FnOnce(&Context) -> T + Send, T: Send> Runnable for Closure<F> {
    type Output = T;
    type Error = Infallible;

    /// # Panics
    ///
    /// If it has run before.
    fn run(&mut self, cx: &Context) -> T {
        let Some(body) = &self.0 else { panic!("a closure runs only once: make another") };
        // SAFETY: the original is overwritten without being dropped. `take` would make two copies.
        let body = unsafe {
            let body = ptr::read(body);
            ptr::write(&mut self.0, None);
            body
        };
        body(cx)
    }
}

impl<F> fmt::Debug for Closure<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Closure").field("has_run", &self.0.is_none()).finish()
    }
}
