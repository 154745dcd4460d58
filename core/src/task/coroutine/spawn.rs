//! Spawning a future, and what tasks' handles gain with coroutines.

use core::{
    pin::Pin,
    task::{self, Poll},
};

use super::{resume::Exchange, storage::Coroutines, waking::Header};
use crate::{
    atomic::Ordering::Relaxed,
    future::select,
    task::{
        SpawnCause, SpawnError, TaskError,
        arena::{Held, Kind, SchedulerView, Slot, TaskPriority},
        serve::Named,
        spawn::Builder,
        waiting::{Completion, Completions, Task},
    },
    wait::Context,
};

/// Frees a future's place, even if its destructor panics.
struct Vacate(Header);

impl Drop for Vacate {
    #[inline]
    fn drop(&mut self) {
        if self.0.urgent {
            self.0.scheduler.timers.urgent.fetch_sub(1, Relaxed);
        }
        // SAFETY: it is made only when the place holds no future, or to drop that.
        unsafe { self.0.vacancies.give_back(self.0.future) }
    }
}

/// A `Call` that polls an `F`, whose state is an `Exchange`.
unsafe fn call<F: Future>(slot: &Slot, with: Option<(&Context, *mut ())>) {
    let mut output = None;
    if let Some((_, exchange)) = with {
        // SAFETY: the contract of a `Call`. The future stays in its place until it is dropped.
        let (exchange, future) = unsafe {
            let future = Pin::new_unchecked(Header::of(slot).future.cast::<F>().as_mut());
            (&mut *exchange.cast::<Exchange<'_>>(), future)
        };
        let Poll::Ready(value) = future.poll(&mut task::Context::from_waker(exchange.waker)) else {
            return;
        };
        (output, exchange.ended) = (Some(value), true);
    }
    // SAFETY: the contract of a `Call`, and nothing polls the future again.
    unsafe {
        slot.consume(|header: Header| {
            let _vacate = Vacate(header);
            header.future.cast::<F>().drop_in_place();
            output
        });
    }
}

impl<On: ?Sized, After: Completions> Builder<On, After> {
    fn launch<F, const COUNT: usize, const BYTES: usize>(
        self,
        storage: &'static Coroutines<COUNT, BYTES>,
        work: F,
    ) -> Result<Task<F::Output>, SpawnError<F>>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let Some(place) = storage.take::<F>() else {
            return Err(SpawnError { cause: SpawnCause::Full, work });
        };
        let (scheduler, vacancies) = (self.route.scheduler, &storage.vacancies);
        let urgent = self.route.lane == TaskPriority::High as u8;
        if urgent {
            scheduler.timers.urgent.fetch_add(1, Relaxed);
        }
        let header = Header { scheduler, future: place.cast(), vacancies, urgent };
        // SAFETY: the place is ours, as is the slot until it is launched. The call suits both.
        let spawned = unsafe {
            self.submit(None, work, |slot, work| {
                place.write(work);
                slot.fill(header, call::<F>);
                slot.waking.reset();
                slot.kind.store(Kind::Coroutine as u8, Relaxed);
            })
        };
        spawned.inspect_err(|_| drop(Vacate(header)))
    }
}

/// Declares `spawn_future` on a target and on its builder.
macro_rules! spawn_future {
    ([$($generics:tt)*] $target:ty) => {
        impl<After: Completions, $($generics)*> Builder<$target, After> {
            /// Spawns a future as a coroutine: see [`Coroutines`]. Legal in an interrupt handler.
            ///
            /// # Errors
            ///
            /// See [`SpawnCause`]. It is `Full` also if `storage` is. The future is handed back.
            pub fn spawn_future<F, const COUNT: usize, const BYTES: usize>(
                self,
                storage: &'static Coroutines<COUNT, BYTES>,
                future: F,
            ) -> Result<Task<F::Output>, SpawnError<F>>
            where
                F: Future<Output: Send> + Send + 'static,
            {
                self.launch(storage, future)
            }
        }

        impl<$($generics)*> $target {
            /// Spawns a future as a coroutine of normal priority: see [`Coroutines`]. Legal in an
            /// interrupt handler.
            ///
            /// # Errors
            ///
            /// See [`SpawnCause`]. It is `Full` also if `storage` is. The future is handed back.
            pub fn spawn_future<F, const COUNT: usize, const BYTES: usize>(
                &'static self,
                storage: &'static Coroutines<COUNT, BYTES>,
                future: F,
            ) -> Result<Task<F::Output>, SpawnError<F>>
            where
                F: Future<Output: Send> + Send + 'static,
            {
                self.task().launch(storage, future)
            }
        }
    };
}
spawn_future!([] SchedulerView);
spawn_future!([S: 'static] Named<S>);

impl Completion {
    /// [`wait`](Self::wait) as a future. It runs no tasks, so some thread must.
    pub fn wait_async(&self) -> impl Future<Output = Result<(), TaskError>> + Send {
        select(self)
    }
}

impl<T> Task<T> {
    /// [`wait`](Self::wait) as a future. It runs no tasks, so some thread must.
    ///
    /// # Errors
    ///
    /// If the task failed, or its result has been taken.
    pub async fn wait_async(&mut self) -> Result<T, TaskError> {
        _ = Completion::wait_async(self).await;
        self.try_wait().unwrap_or(Err(TaskError::Taken))
    }

    /// Has a coroutine dropped at its present or next `await`, and abandoned. It does nothing to
    /// other tasks. Legal in an interrupt handler.
    #[doc(alias = "abort")]
    pub fn stop(&self) {
        let Completion(held) = &**self;
        if let Ok(Held { scheduler, slot }) = held
            && slot.is(Kind::Coroutine)
            && slot.waking.stop()
        {
            scheduler.dispatch(slot);
        }
    }
}
