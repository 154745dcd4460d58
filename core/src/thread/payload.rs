//! The part of a thread that depends on the runnable's type.

use core::ptr::{self, NonNull};

use super::{Owned, Runnable, State};
use crate::{port::catch, wait::Context};

/// What a thread keeps in its slot. It is the thread's until `Stopped`, and then the handle's.
pub(super) struct Payload<R: Runnable> {
    pub(super) runnable: R,
    /// Still `None` at the end if user code panicked.
    pub(super) output: Option<R::Output>,
}

impl<R: Runnable> Payload<R> {
    /// Moves the runnable to `hand`, which is empty, or drops it in place. Frees the slot, and
    /// returns the result.
    ///
    /// # Safety
    ///
    /// The payload is that of the owned thread, which has been joined or was never made.
    pub(super) unsafe fn vacate(
        payload: NonNull<Self>,
        owned: Owned<'_>,
        hand: Option<&mut Option<R>>,
    ) -> Option<R::Output> {
        /// Frees the slot even if the runnable's destructor panics.
        struct Vacating<'a>(Owned<'a>);
        impl Drop for Vacating<'_> {
            fn drop(&mut self) {
                // SAFETY: the caller's promise, and the payload has been moved out or dropped.
                unsafe { self.0.release() }
            }
        }

        let _vacating = Vacating(owned);
        // SAFETY: the caller's promise. Each field is taken once.
        unsafe {
            let runnable = &raw mut (*payload.as_ptr()).runnable;
            let output = (&raw const (*payload.as_ptr()).output).read();
            match hand {
                Some(hand) => ptr::write(hand, Some(runnable.read())),
                None => runnable.drop_in_place(),
            }
            output
        }
    }
}

/// A [`Payload`] of any type, so that firmware has one copy of the code that handles threads.
pub(super) trait Work {
    /// Calls `init`, and returns whether it succeeded.
    ///
    /// # Safety
    ///
    /// `error` points to an `Option` of the runnable's error, which this fills before `false`.
    unsafe fn init(&mut self, cx: &Context, error: *mut ()) -> bool;

    /// Calls `run` and `exit`.
    fn run(&mut self, cx: &Context);
}

impl<R: Runnable> Work for Payload<R> {
    unsafe fn init(&mut self, cx: &Context, error: *mut ()) -> bool {
        let Err(why) = self.runnable.init(cx) else { return true };
        // SAFETY: the caller's promise.
        unsafe { error.cast::<Option<R::Error>>().write(Some(why)) };
        false
    }

    fn run(&mut self, cx: &Context) {
        let Self { runnable, output } = self;
        *output = catch(|| runnable.run(cx));
        cx.record.enter(State::Stopping);
        #[cfg(feature = "trace")]
        cx.local.trace_phase("exit");
        if catch(|| runnable.exit(&cx.shielded())).is_none() {
            catch(|| drop(output.take()));
        }
    }
}
