//! Tasks that take turns.

use core::ptr;

use crate::{
    atomic::{UnsafeCell, const_fn},
    queue::debug_without_items,
    task::{
        arena::{Slot, SlotPtr},
        queue::{SchedulerView, Target},
        spawn::{Builder, spawners},
    },
    wait::Context,
};

/// Tasks that run one at a time, in the order of their spawning, on any worker. Each gets `&mut` to
/// the pipe's state, so a pipe does a mutex's job and blocks nobody.
///
/// A task that fails does not abandon those behind it.
///
/// ```
/// # threadbare::port!(threadbare_std::Std);
/// use threadbare::task::{Pipe, Scheduler};
///
/// static TASKS: Scheduler<8> = Scheduler::new();
/// static SCORE: Pipe<u32> = Pipe::new(&TASKS, 1);
///
/// threadbare::attach("main", |cx| {
///     SCORE.spawn(cx, |score, _| *score += 2)?;
///     SCORE.spawn(cx, |score, _| *score *= 10)?;
///     assert_eq!(SCORE.spawn(cx, |score, _| *score)?.wait(cx)?, 30);
///     Ok::<(), Box<dyn std::error::Error>>(())
/// })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "FPipe")]
#[repr(C)]
pub struct Pipe<S = ()> {
    /// The newest task, while it is not complete. First, so that a task finds the pipe by it.
    last: SlotPtr,
    scheduler: &'static SchedulerView,
    state: UnsafeCell<S>,
}

// SAFETY: one task at a time has the state, and each completes before the next starts.
unsafe impl<S: Send> Sync for Pipe<S> {}

impl<S: Send + 'static> Pipe<S> {
    const_fn! {
        /// A pipe on a scheduler's workers.
        pub const fn new(scheduler: &'static SchedulerView, state: S) -> Self {
            Self { last: SlotPtr::new(), scheduler, state: UnsafeCell::new(state) }
        }
    }

    /// Begins a task of this pipe. While it waits for its prerequisites, so do those behind it.
    #[inline]
    pub fn task(&'static self) -> Builder<Self> {
        // A task gets from `last` to the whole pipe by address.
        ptr::from_ref(self).expose_provenance();
        Builder::new(self.scheduler, Target::Pipe(&self.last))
    }
}

/// A `Call` for a task of a `Pipe<S>`.
unsafe fn call<S: 'static, F, T>(slot: &Slot, with: Option<(&Context, *mut ())>)
where
    F: FnOnce(&mut S, &Context) -> T,
{
    let Target::Pipe(last) = Target::of(slot) else { return };
    // SAFETY: `last` is the first field of the pipe, and it is this task's turn.
    unsafe {
        let pipe = &*ptr::with_exposed_provenance::<Pipe<S>>(ptr::from_ref(last).addr());
        slot.consume(|work: F| {
            pipe.state.with_mut(|state| with.map(|(cx, _)| work(&mut *state, cx)))
        });
    }
}

spawners!([S: Send + 'static] Pipe<S>, (&mut S, &Context), call::<S, F, T>);
debug_without_items!([S] Pipe<S>);
