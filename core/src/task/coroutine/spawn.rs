//! Spawning a future, and what tasks' handles gain with coroutines.

use core::{
    pin::Pin,
    ptr::NonNull,
    task::{self, Poll},
};

use super::storage::{Coroutines, Vacancies};
use crate::{
    future::select,
    task::{
        SpawnCause, SpawnError, TaskError,
        arena::{Kind, Slot, State},
        handle::{Completion, Completions, Task},
        queue::SchedulerView,
        run::Exchange,
        serve::Named,
        spawn::Builder,
    },
    wait::Context,
};

/// What a coroutine keeps in its slot.
#[derive(Clone, Copy)]
#[repr(C)] // Its waker reads the scheduler.
struct Header {
    scheduler: &'static SchedulerView,
    future: NonNull<()>,
    vacancies: &'static Vacancies,
}

/// Frees a future's place, even if its destructor panics.
struct Vacate(Header);

impl Drop for Vacate {
    #[inline]
    fn drop(&mut self) {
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
            let future = Pin::new_unchecked(slot.peek::<Header>().future.cast::<F>().as_mut());
            (&mut *exchange.cast::<Exchange<'_>>(), future)
        };
        let Poll::Ready(value) = future.poll(&mut task::Context::from_waker(exchange.waker)) else {
            return;
        };
        (output, exchange.has_ended) = (Some(value), true);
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
        mut self,
        storage: &'static Coroutines<COUNT, BYTES>,
        work: F,
    ) -> Result<Task<F::Output>, SpawnError<F>>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let Some(place) = storage.take::<F>() else {
            return Err(SpawnError::new(SpawnCause::Full, work));
        };
        let (scheduler, vacancies) = (self.route.scheduler, &storage.vacancies);
        let header = Header { scheduler, future: place.cast(), vacancies };
        self.route.state = self.route.state.with_kind(Kind::Coroutine);
        // SAFETY: the place is ours, as is the slot until it is launched. The call suits both.
        let spawned = unsafe {
            self.submit(None, work, |slot, work| {
                place.write(work);
                slot.fill(header, call::<F>);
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

            /// As [`spawn_future`](Self::spawn_future), for a coroutine that would go on for ever. A layout's
            /// `drain` and the last `KeepOpen` wait for every other, and [stop](Task::stop) this one.
            ///
            /// # Errors
            ///
            /// As there.
            pub fn spawn_source<F, const COUNT: usize, const BYTES: usize>(
                mut self,
                storage: &'static Coroutines<COUNT, BYTES>,
                future: F,
            ) -> Result<Task<F::Output>, SpawnError<F>>
            where
                F: Future<Output: Send> + Send + 'static,
            {
                self.route.state = self.route.state.with(State::SOURCE);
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
}
