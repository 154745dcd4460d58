//! Threads that tasks can be bound to.

use core::{fmt, marker::PhantomData, ptr};

use super::{
    duty::{Drain, Membership, process},
    server::{Server, Visit, discard},
};
use crate::{
    atomic::{Ordering::*, const_fn, fence},
    queue::debug_without_items,
    task::{
        AttachError, TaskError,
        arena::Slot,
        handle::Completions,
        queue::{Inbox, MAIN, SchedulerView, Target},
        run::Lent,
        spawn::{Builder, spawners},
        wait::Mode,
    },
    thread::Runnable,
    wait::Context,
};

/// A thread that tasks can be bound to, such as a game's render thread, whose own state is an `S`.
///
/// Its tasks run nowhere else, and each gets `&mut S`, which need not be `Send`. Either a layout
/// starts the [`thread`](Self::thread), or an existing one [attaches](Self::attach). Tasks that come
/// before then are kept. When it leaves, those still queued are abandoned, and new ones are refused
/// until a thread attaches again, unless it is [kept open](Self::keep_open).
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
    pub(crate) scheduler: &'static SchedulerView,
    pub(crate) inbox: Inbox,
    /// Invariant, as `&mut S` is.
    state: PhantomData<fn(&mut S)>,
}

impl<S: 'static> Named<S> {
    const_fn! {
        /// A named thread whose tasks live in a scheduler's slots.
        pub const fn new(scheduler: &'static SchedulerView) -> Self {
            Self { scheduler, inbox: Inbox::new(), state: PhantomData }
        }
    }

    /// Begins a task for this thread's main queue.
    #[inline]
    pub fn task(&'static self) -> Builder<Self> {
        Builder::new(self.scheduler, Target::Named(&self.inbox))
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
        NamedThread { named: self, seed: Some(seed), make, membership: None }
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
        struct Attached<'a, S: 'static>(&'static Named<S>, &'a Context<'a>);
        impl<S> Drop for Attached<'_, S> {
            fn drop(&mut self) {
                self.0.leave(self.1);
            }
        }

        self.enter(cx)?;
        let _attached = Attached(self, cx);
        Ok(body())
    }

    /// Has it go on taking tasks while no thread is attached, and keep those that are queued as one leaves. That suits
    /// a host that calls in once a frame, and attaches each time.
    pub fn keep_open(&self) {
        self.inbox.stays_open.store(true, Relaxed);
        self.inbox.open();
    }

    /// Undoes [`keep_open`](Self::keep_open), and abandons its tasks as a thread that leaves does.
    ///
    /// # Errors
    ///
    /// If a thread is attached.
    pub fn close(&'static self, cx: &Context) -> Result<(), AttachError> {
        self.try_attach(cx, || self.inbox.stays_open.store(false, Relaxed))
    }

    fn enter(&'static self, cx: &Context) -> Result<(), AttachError> {
        self.inbox.acquire(cx).then_some(()).ok_or(AttachError::InUse)?;
        self.inbox.open();
        self.scheduler.named_threads.fetch_add(1, Relaxed);
        self.inbox.attach(cx, self.scheduler.address());
        Ok(())
    }

    fn leave(&'static self, cx: &Context) {
        let Self { scheduler, inbox, .. } = self;
        if !inbox.stays_open.load(Relaxed) {
            // A destructor that runs here must not make the thread leave again.
            let _visit = Visit::new(inbox);
            inbox.is_asked_to_return.store(false, Relaxed);
            discard(scheduler, inbox);
            #[cfg(feature = "async")]
            scheduler.drop_coroutines(cx, Some(inbox));
        }
        inbox.detach(cx);
        inbox.release();
        scheduler.named_threads.fetch_sub(1, Relaxed);
        // Pairs with the fence of a spawner that counts on this thread to make room.
        // UNMODELLED SeqCst, fence: no model has a named thread leave while a spawner waits.
        fence(SeqCst);
        if scheduler.is_observed() {
            scheduler.report_progress();
        }
    }

    /// Calls `body` with the state lent, if the caller is this thread.
    pub(crate) fn lend<T>(
        &'static self,
        cx: &Context,
        state: &mut S,
        body: impl FnOnce(Lent) -> Result<T, TaskError>,
    ) -> Result<T, TaskError> {
        let inbox = Some(&self.inbox)
            .filter(|inbox| inbox.is_owned_by(cx))
            .ok_or(TaskError::WrongThread)?;
        let _visit = Visit::new(inbox);
        body(Lent {
            inbox,
            state: ptr::from_mut(state).cast(),
            running: inbox.running.load(Relaxed),
        })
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
        self.lend(cx, state, |lent| {
            let mut server = Server::new(self.scheduler, cx, lent);
            server.fire_timers();
            process(cx, || {
                core::iter::from_fn(|| server.next().map(|job| server.run(job)))
                    .any(|has_run| has_run)
            })
        })
    }

    /// As [`process_until_idle`](Self::process_until_idle), but sleeps when idle, and returns when
    /// it is [asked to](Self::request_return) or the scheduler has been shut down.
    ///
    /// # Errors
    ///
    /// On another thread, or if stop or the deadline comes first.
    #[doc(alias = "ProcessThreadUntilRequestReturn")]
    pub fn process_until_return(
        &'static self,
        cx: &Context,
        state: &mut S,
    ) -> Result<(), TaskError> {
        self.lend(cx, state, |lent| {
            Server::new(self.scheduler, cx, lent)
                .serve(&Membership::new(self.scheduler, None), None)
        })
    }

    /// Ends the current or the next [`process_until_return`](Self::process_until_return) before its
    /// next task. To let the queue run first, call this from a task. Legal in an interrupt handler.
    #[doc(alias = "RequestReturn")]
    pub fn request_return(&self) {
        // Release: pairs with the swap in `serve`.
        self.inbox.is_asked_to_return.store(true, Release);
        // Pairs with the fence in the wait routine: we see its parker, or it sees the request.
        fence(SeqCst);
        self.scheduler.waiters.wake_all(|interest| interest.address == self.inbox.address());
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
        self.lend(cx, state, |lent| self.scheduler.wait_for(cx, &all, Mode::All, Some(lent)))
    }
}

impl<S, After> Builder<Named<S>, After> {
    /// Puts the task in the thread's local queue, which runs before the main queue, and can also be
    /// processed or waited for inside a task of the main queue.
    #[doc(alias = "LocalQueue")]
    pub fn local(mut self) -> Self {
        self.route.state =
            self.route.state.with_inbox_queue(self.route.state.inbox_queue() & !MAIN);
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
    membership: Option<Membership>,
}

impl<S, Seed: Send> Runnable for NamedThread<S, Seed> {
    type Output = ();
    type Error = AttachError;

    fn init(&mut self, cx: &Context) -> Result<(), AttachError> {
        self.named.enter(cx)?;
        self.membership = Some(Membership::new(self.named.scheduler, None));
        Ok(())
    }

    /// # Panics
    ///
    /// If it has run before.
    fn run(&mut self, cx: &Context) {
        let Some(seed) = self.seed.take() else { panic!("a named thread runs once: make another") };
        let mut state = (self.make)(seed);
        let (Some(membership), scheduler) = (&self.membership, self.named.scheduler) else {
            return;
        };
        // Stop is the only error, and the ordinary way to end.
        _ = self.named.lend(cx, &mut state, |lent| {
            Server::new(scheduler, cx, lent).serve(membership, Some(Drain::new(scheduler)))
        });
    }

    fn exit(&mut self, cx: &Context) {
        let inbox = &self.named.inbox;
        // Called by hand from a task, a waker or another thread, it does nothing.
        if inbox.is_owned_by(cx)
            && inbox.visits.load(Relaxed) == 0
            && self.membership.take().is_some()
        {
            self.named.leave(cx);
        }
    }
}

impl<S, Seed> fmt::Debug for NamedThread<S, Seed> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NamedThread").finish_non_exhaustive()
    }
}
