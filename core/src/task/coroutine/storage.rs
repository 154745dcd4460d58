//! Fixed storage for futures.

use core::{
    cell::UnsafeCell,
    fmt,
    mem::MaybeUninit,
    ptr::{self, NonNull},
};

use crate::{
    atomic::{AtomicPtr, Ordering::*, const_fn},
    cpu::Padded,
    port::{Locked, locked},
};

/// Room for `COUNT` futures of at most `BYTES` each, to run as coroutines. Make it a `static`: it
/// starts as all zeros.
///
/// `spawn_future` moves a future here and gives a [`Task`](crate::task::Task), which takes one of the
/// scheduler's slots as any does. A layout's drain waits for a coroutine, unless it is a [source](crate::task::Builder::spawn_source).
/// It is dropped at its next `await` by a shutdown, by the
/// stop of the last worker or of its named thread, and by [`Task::stop`](crate::task::Task::stop).
///
/// ```
/// # threadbare::port!(threadbare_std::Std);
/// use core::time::Duration;
/// use threadbare::{future::sleep, task::{Coroutines, Scheduler, Worker}};
///
/// static TASKS: Scheduler<100> = Scheduler::new();
/// static FUTURES: Coroutines<100, 256> = Coroutines::new();
///
/// threadbare::layout! {
///     struct Threads {
///         workers: [Worker; 2] { stack: 4096 },
///     }
/// }
///
/// threadbare::attach("main", |cx| {
///     let _threads = Threads::start(cx, TASKS.workers(None))?;
///     let mut answer = TASKS.spawn_future(&FUTURES, async {
///         sleep(Duration::from_millis(1)).await;
///         42
///     })?;
///     assert_eq!(answer.wait(cx)?, 42);
///     Ok::<(), Box<dyn std::error::Error>>(())
/// })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// A future that is too large fails the build:
///
/// ```compile_fail,E0080
/// # threadbare::port!(threadbare_std::Std);
/// # use threadbare::task::{Coroutines, Scheduler};
/// static TASKS: Scheduler<1> = Scheduler::new();
/// static FUTURES: Coroutines<1, 64> = Coroutines::new();
/// let large = [1_u8; 100];
/// TASKS.spawn_future(&FUTURES, async move { large.len() }).unwrap();
/// ```
pub struct Coroutines<const COUNT: usize, const BYTES: usize> {
    pub(super) vacancies: Vacancies,
    places: [UnsafeCell<Place<BYTES>>; COUNT],
}

// SAFETY: each place has one owner at a time, and holds only what is `Send`.
unsafe impl<const COUNT: usize, const BYTES: usize> Sync for Coroutines<COUNT, BYTES> {}

/// A future, or while vacant the next vacant place.
#[repr(C, align(16))]
union Place<const BYTES: usize> {
    future: MaybeUninit<[u8; BYTES]>,
    next: Vacant,
}

type Vacant = Option<NonNull<()>>;

/// The places that are free, whatever their size.
pub(super) struct Vacancies {
    /// How many places have ever been used. The others are untouched, and on a host unmapped.
    opened: Locked<usize>,
    first: Locked<Vacant>,
    /// Those given back since `first` was last refilled, which takes no lock.
    returned: Padded<AtomicPtr<()>>,
}

impl<const COUNT: usize, const BYTES: usize> Coroutines<COUNT, BYTES> {
    const_fn! {
        /// Storage with no futures.
        pub const fn new() -> Self {
            Self {
                vacancies: Vacancies { opened: Locked::new(0), first: Locked::new(None), returned: Padded(AtomicPtr::new(ptr::null_mut())) },
                places: [const { UnsafeCell::new(Place { future: MaybeUninit::uninit() }) }; COUNT],
            }
        }
    }

    /// A place for an `F`, which is the caller's until it calls [`Vacancies::give_back`].
    pub(super) fn take<F>(&'static self) -> Option<NonNull<F>> {
        const {
            assert!(
                size_of::<F>() <= BYTES && align_of::<F>() <= align_of::<Place<BYTES>>(),
                "this future is larger than the `BYTES` of its `Coroutines`, or aligned to more \
                 than 16: raise `BYTES`, or keep its large values in a `static`",
            );
        }
        let Vacancies { opened, first, returned } = &self.vacancies;
        locked(|lock| {
            // Acquire: pairs with `give_back`.
            // UNMODELLED Acquire: models do not see the accesses to a place.
            let refill = || NonNull::new(returned.swap(ptr::null_mut(), Acquire));
            if let Some(place) = first.get(lock).or_else(refill) {
                // SAFETY: `give_back` wrote the link, and the list is ours under the lock.
                first.set(lock, unsafe { place.cast::<Vacant>().read() });
                return Some(place.cast());
            }
            let place = self.places.get(opened.get(lock))?;
            opened.set(lock, opened.get(lock) + 1);
            NonNull::new(place.get().cast())
        })
    }
}

impl Vacancies {
    /// # Safety
    ///
    /// The place was taken from this storage, and its future has been dropped.
    pub(super) unsafe fn give_back(&self, place: NonNull<()>) {
        // UNMODELLED Release: as in `take`.
        _ = self.returned.fetch_update(Release, Relaxed, |newest| {
            // SAFETY: the caller's promise, and every place has room for a link.
            unsafe { place.cast::<Vacant>().write(NonNull::new(newest)) };
            Some(place.as_ptr())
        });
    }
}

impl<const COUNT: usize, const BYTES: usize> Default for Coroutines<COUNT, BYTES> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const COUNT: usize, const BYTES: usize> fmt::Debug for Coroutines<COUNT, BYTES> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Coroutines").finish_non_exhaustive()
    }
}
