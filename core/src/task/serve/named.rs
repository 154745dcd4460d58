//! Threads that tasks can be bound to.

use core::{fmt, marker::PhantomData};

use super::{host::Host, shutdown::Cue};
use crate::{
    atomic::const_fn,
    queue::debug_without_items,
    task::{
        AttachError, TaskError,
        arena::{Inbox, MAIN, SchedulerView, Slot, Target, Term},
        spawn::{Builder, spawners},
        waiting::{Completions, Until},
    },
    thread::Runnable,
    wait::Context,
};

/// A thread that tasks can be bound to, such as a game's render thread, whose own state is an `S`.
///
/// Its tasks run nowhere else, and each gets `&mut S`, which need not be `Send`. Either a layout
/// starts the [`thread`](Self::thread), or an existing one [attaches](Self::attach). Tasks that come
/// before then are kept. When it leaves, those still queued are abandoned, and new ones are refused
/// until a thread attaches again.
///
/// It has a main and a [local](Builder::local) queue, each with a high and a normal priority. Within
/// each of the four, tasks run in the order in which they became ready.
///
/// ```
/// # threadbare::port!(threadbare_std::Std);
/// use threadbare::task::{Named, Scheduler};
///
/// static TASKS: Scheduler<8> = Scheduler::new();
/// static GAME: Named<Vec<u32>> = Named::new(&TASKS);
///
/// let mut world = Vec::new();
/// threadbare::attach("main", |cx| {
///     GAME.attach(cx, || -> Result<(), Box<dyn std::error::Error>> {
///         let loaded = TASKS.spawn(cx, |_| ())?;
///         let added = GAME.task().after(&loaded).spawn(cx, |world, _| world.push(7))?;
///         Ok(GAME.wait_all(cx, &mut world, &added)?)
///     })
/// })?;
/// assert_eq!(world, [7]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "ENamedThreads")]
pub struct Named<S = ()> {
    inbox: Inbox,
    /// Invariant, as `&mut S` is.
    state: PhantomData<fn(&mut S)>,
}

impl<S: 'static> Named<S> {
    const_fn! {
        /// A named thread whose tasks live in a scheduler's slots.
        pub const fn new(scheduler: &'static SchedulerView) -> Self {
            Self { inbox: Inbox::new(scheduler), state: PhantomData }
        }
    }

    /// Begins a task for this thread's main queue.
    #[inline]
    pub fn task(&'static self) -> Builder<Self> {
        Builder::new(self.inbox.scheduler, Target::Named(&self.inbox))
    }

    /// Whether the caller is this thread.
    #[doc(alias = "IsInGameThread", alias = "IsInRenderingThread")]
    #[inline]
    pub fn is_current(&self, cx: &Context) -> bool {
        self.inbox.is_owned_by(cx)
    }

    /// A runnable that makes the state on its own thread, and processes tasks until it is stopped,
    /// asked to return, or the scheduler ends.
    pub fn thread(&'static self, make: fn() -> S) -> NamedThread<S> {
        self.thread_with(make, |make| make())
    }

    /// As [`thread`](Self::thread), with the state made from a value that is sent to the thread.
    pub fn thread_with<Seed: Send>(
        &'static self,
        seed: Seed,
        make: fn(Seed) -> S,
    ) -> NamedThread<S, Seed> {
        NamedThread { named: self, seed: Some(seed), make, term: None }
    }

    /// Makes the caller this thread while `body` runs.
    ///
    /// # Panics
    ///
    /// If a thread is attached already, for which [`try_attach`](Self::try_attach) returns an error.
    #[doc(alias = "AttachToThread")]
    #[track_caller]
    pub fn attach<T>(&'static self, cx: &Context, body: impl FnOnce() -> T) -> T {
        match self.try_attach(cx, body) {
            Ok(output) => output,
            Err(_) => panic!("a thread is attached to this `Named` already"),
        }
    }

    /// [`attach`](Self::attach), for a caller that may not be the only one.
    ///
    /// # Errors
    ///
    /// If a thread is attached already.
    pub fn try_attach<T>(
        &'static self,
        cx: &Context,
        body: impl FnOnce() -> T,
    ) -> Result<T, AttachError> {
        struct Attached<'a, S: 'static>(&'a Named<S>, &'a Context<'a>);
        impl<S> Drop for Attached<'_, S> {
            fn drop(&mut self) {
                self.0.leave(self.1);
            }
        }

        self.enter(cx)?;
        let _attached = Attached(self, cx);
        Ok(body())
    }

    fn enter(&self, cx: &Context) -> Result<(), AttachError> {
        self.inbox.enter(cx).map(|()| self.inbox.scheduler.begin_serving(cx))
    }

    fn leave(&self, cx: &Context) {
        self.inbox.take_request();
        self.inbox.leave(cx);
        self.inbox.scheduler.end_serving(cx);
    }

    /// Runs this thread's tasks until none is ready, and returns how many. If the scheduler has no
    /// workers, it runs theirs too.
    ///
    /// Inside a task of the main queue, it runs those of the local queue alone.
    ///
    /// # Errors
    ///
    /// On another thread, or if stop or the deadline comes between two tasks.
    #[doc(alias = "ProcessThreadUntilIdle")]
    pub fn process_until_idle(
        &'static self,
        cx: &Context,
        state: &mut S,
    ) -> Result<usize, TaskError> {
        let host = Host::new(&self.inbox, cx, state)?;
        #[cfg(feature = "async")]
        host.timers().ring();
        self.inbox.scheduler.process(cx, || host.next().map(|job| host.run(job)))
    }

    /// As [`process_until_idle`](Self::process_until_idle), but sleeps when idle, and returns when
    /// it is [asked to](Self::request_return) or the scheduler has been shut down.
    ///
    /// # Errors
    ///
    /// On another thread, or if stop or the deadline comes first. [`TaskError::Deadlock`] in a waker
    /// that this call itself runs while it looks for a task.
    #[doc(alias = "ProcessThreadUntilRequestReturn")]
    pub fn process_until_return(
        &'static self,
        cx: &Context,
        state: &mut S,
    ) -> Result<(), TaskError> {
        Host::new(&self.inbox, cx, state)?.serve()
    }

    /// Ends the current or the next [`process_until_return`](Self::process_until_return) before its
    /// next task. To let the queue run first, call this from a task. Legal in an interrupt handler.
    #[doc(alias = "RequestReturn")]
    pub fn request_return(&self) {
        self.inbox.request_return();
    }

    /// As [`SchedulerView::wait_all`], but it can also run the tasks of this thread that are needed,
    /// each after those before it in its queue.
    ///
    /// # Errors
    ///
    /// As there. Inside a task, needing a later one of the same queue is a [`TaskError::Deadlock`].
    pub fn wait_all(
        &'static self,
        cx: &Context,
        state: &mut S,
        all: impl Completions,
    ) -> Result<(), TaskError> {
        let host = Host::new(&self.inbox, cx, state)?;
        // SAFETY: the host has checked the thread, and we have borrowed the state.
        unsafe {
            host.inbox.scheduler.wait_for(cx, &all, Until::All, Some((host.inbox, host.state)))
        }
    }
}

impl<S, After> Builder<Named<S>, After> {
    /// Puts the task in the thread's local queue, which runs before the main queue, and can also be
    /// processed or waited for inside a task of the main queue.
    #[doc(alias = "LocalQueue")]
    pub fn local(mut self) -> Self {
        self.route.queue &= !MAIN;
        self
    }
}

/// A `Call` for a task of a `Named<S>`.
unsafe fn call<S, F, T>(slot: &Slot, with: Option<(&Context, *mut ())>)
where
    F: FnOnce(&mut S, &Context) -> T,
{
    // SAFETY: the contract of a `Call`.
    unsafe { slot.consume(|work: F| with.map(|(cx, state)| work(&mut *state.cast(), cx))) }
}

spawners!([S: 'static] Named<S>, (&mut S, &Context), call::<S, F, T>);
debug_without_items!([S] Named<S>);

/// The runnable of a [`Named`] thread. Its state is made from a `Seed`, lives on its stack, and is
/// dropped there.
pub struct NamedThread<S: 'static = (), Seed = fn() -> S> {
    named: &'static Named<S>,
    seed: Option<Seed>,
    make: fn(Seed) -> S,
    /// From `init` to `exit`.
    term: Option<Term>,
}

impl<S, Seed: Send> Runnable for NamedThread<S, Seed> {
    type Output = ();
    type Error = AttachError;

    fn init(&mut self, cx: &Context) -> Result<(), AttachError> {
        self.named.enter(cx)?;
        self.term = Some(self.named.inbox.scheduler.crew.term());
        Ok(())
    }

    /// # Panics
    ///
    /// If it has run before.
    fn run(&mut self, cx: &Context) {
        let Some(seed) = self.seed.take() else { panic!("a named thread runs once: make another") };
        let mut state = (self.make)(seed);
        if let (Ok(mut host), Some(term)) =
            (Host::new(&self.named.inbox, cx, &mut state), self.term)
        {
            (host.term, host.cue) = (term, Cue::new(cx));
            // Stop is the only error, and the ordinary way to end.
            _ = host.serve();
        }
    }

    fn exit(&mut self, cx: &Context) {
        // Called by hand from a task, a waker or another thread, it does nothing.
        if self.named.inbox.may_leave(cx) && self.term.take().is_some() {
            self.named.leave(cx);
        }
    }
}

impl<S, Seed> fmt::Debug for NamedThread<S, Seed> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NamedThread").finish_non_exhaustive()
    }
}
