//! Any number of tasks that borrow.

use core::{cell::Cell, fmt, marker::PhantomData, ptr};

use threadbare_platform::bound;

use super::stream::Stream;
use crate::{
    cpu::Padded,
    task::{
        queue::SchedulerView,
        run::{Fork, MAX_NESTING},
        wait::Waiter,
    },
    wait::{Context, TaskLocal},
};

/// Spawns tasks that may borrow from outside the [`scope`](SchedulerView::scope).
#[repr(C)] // A task finds it by its fork.
pub struct Scope<'scope, 'env: 'scope> {
    fork: Fork<'scope>,
    /// How many of its tasks may be queued or running before their spawner runs the next itself.
    limit: usize,
    body: Padded<Body<'scope>>,
    #[cfg(feature = "alloc")]
    overflow: super::overflow::Overflow<'scope>,
    invariant: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

/// What belongs to the thread that runs a scope's body.
struct Body<'a> {
    /// The address of its `Local`.
    thread: usize,
    is_running: Cell<bool>,
    stream: Stream<'a>,
}

// SAFETY: other threads read only `thread`.
unsafe impl Sync for Body<'_> {}

/// Notes, until it is dropped, which scope the thread is working for and how deeply nested.
pub(super) struct Inside<'a>(&'a TaskLocal, *const (), u8);

impl<'a> Inside<'a> {
    #[inline(always)]
    pub(super) fn new(cx: &'a Context, fork: &Fork, nesting: u8) -> Self {
        let local = &cx.local.tasks;
        Self(local, local.scope.replace(ptr::from_ref(fork).cast()), local.nesting.replace(nesting))
    }
}

impl Drop for Inside<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.scope.set(self.1);
        self.0.nesting.set(self.2);
    }
}

impl SchedulerView {
    /// Runs `body`, and then waits for every task that was spawned in the scope, running those that
    /// nobody has started. Neither stop nor a deadline ends that wait.
    ///
    /// ```
    /// # threadbare::port!(threadbare_std::Std);
    /// static TASKS: threadbare::task::Scheduler<16> = threadbare::task::Scheduler::new();
    ///
    /// let mut rows = [[3, 1, 2], [9, 8, 7]];
    /// threadbare::attach("main", |cx| {
    ///     TASKS.scope(cx, |scope| {
    ///         for row in &mut rows {
    ///             scope.spawn(cx, |_| row.sort_unstable());
    ///         }
    ///     })
    /// });
    /// assert_eq!(rows, [[1, 2, 3], [7, 8, 9]]);
    /// ```
    ///
    /// A task cannot borrow what dies before the scope ends:
    ///
    /// ```compile_fail,E0373
    /// fn dangle(cx: &threadbare::Context, tasks: &'static threadbare::task::SchedulerView) {
    ///     tasks.scope(cx, |scope| {
    ///         let short = 1;
    ///         scope.spawn(cx, |_| assert_eq!(short, 1));
    ///     })
    /// }
    /// ```
    ///
    /// # Panics
    ///
    /// If `body` or a task does, with its payload, once none is running.
    pub fn scope<'env, T>(
        &'static self,
        cx: &Context,
        body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> T,
    ) -> T {
        struct End<'a, 'scope, 'env>(&'a Context<'a>, &'scope Scope<'scope, 'env>);
        impl Drop for End<'_, '_, '_> {
            fn drop(&mut self) {
                let Scope { fork, body, .. } = self.1;
                body.is_running.set(false);
                body.stream.end(fork);
                self.1.empty_overflow(self.0);
                Waiter::join(self.0, fork);
            }
        }

        let fork = Fork::new(self, cx);
        let limit = if bound::can_block() { self.capacity().div_ceil(2) } else { 0 };
        let (is_running, stream) = (Cell::new(true), Stream::new(&fork, limit));
        // Never dropped, since it borrows itself. By the end it owns nothing.
        let scope = &*core::mem::ManuallyDrop::new(Scope {
            fork,
            limit,
            body: Padded(Body { thread: ptr::from_ref(cx.local).addr(), is_running, stream }),
            #[cfg(feature = "alloc")]
            overflow: super::overflow::Overflow::new(),
            invariant: PhantomData,
        });
        ptr::from_ref(scope).expose_provenance();
        let mut result = None;
        {
            let (_inside, _end) = (Inside::new(cx, &scope.fork, 0), End(cx, scope));
            scope.fork.catch(|| result = Some(scope.fork.passing_stop(cx, || body(scope))));
        }
        // SAFETY: this is the forker, and `End` has waited.
        unsafe { scope.fork.resume_panic() };
        result.unwrap_or_else(|| unreachable!())
    }
}

impl<'scope> Scope<'scope, '_> {
    /// Spawns a task, which may spawn more.
    ///
    /// It never waits for a slot. When the scope has half of the arena, or that is full, the caller runs the task at
    /// once. So a task must not wait for anything that its spawner does later.
    ///
    /// # Panics
    ///
    /// Without feature `alloc`, if [`MAX_NESTING`] of the scope's tasks are running inside one another's `spawn` and the
    /// arena is full. With that feature, the task waits on the heap.
    #[inline]
    pub fn spawn<F: FnOnce(&Context) + Send + 'scope>(&'scope self, cx: &Context, work: F) {
        let local = &cx.local.tasks;
        let nesting =
            if local.scope.get().addr() == self.fork.address() { local.nesting.get() } else { 0 };
        let may_nest = usize::from(nesting) < MAX_NESTING;
        let is_body =
            self.body.thread == ptr::from_ref(cx.local).addr() && self.body.is_running.get();
        let offered = match is_body.then_some(&self.body.stream) {
            // SAFETY: as in `offer`.
            Some(stream) if stream.has_room(&self.fork) || !may_nest => unsafe {
                stream.offer(cx, &self.fork, work, call::<F>)
            },
            None if self.fork.pending() < self.limit || !may_nest => self.offer(cx, work),
            _ => Err(work),
        };
        let Err(work) = offered else { return };
        if !may_nest {
            return self.overflow(work);
        }
        let _inside = Inside::new(cx, &self.fork, nesting + 1);
        work(cx);
    }

    #[inline(never)]
    fn offer<F: FnOnce(&Context) + Send + 'scope>(
        &'scope self,
        cx: &Context,
        work: F,
    ) -> Result<(), F> {
        // SAFETY: `End` waits for it, and `'scope` lasts until then.
        unsafe { self.fork.offer_with(cx, work, call::<F>) }.map(drop)
    }

    #[cold]
    fn overflow(&'scope self, _work: impl FnOnce(&Context) + Send + 'scope) {
        #[cfg(feature = "alloc")]
        self.overflow.push(alloc::boxed::Box::new(_work));
        #[cfg(not(feature = "alloc"))]
        panic!(
            "a scope's tasks fill the {} slots of its `Scheduler`: raise that, or enable feature `alloc`",
            self.fork.scheduler.capacity()
        );
    }

    /// Queues the tasks that wait on the heap, or runs them while there is no room. Each task calls this as it ends.
    #[inline]
    fn empty_overflow(&'scope self, _cx: &Context) {
        #[cfg(feature = "alloc")]
        while let Some(work) = self.overflow.pop() {
            let _inside = Inside::new(_cx, &self.fork, 0);
            self.offer(_cx, work).unwrap_or_else(|work| self.fork.catch(|| work(_cx)));
        }
    }
}

/// A `Call` for a scope's task.
unsafe fn call<F: FnOnce(&Context)>(
    slot: &crate::task::arena::Slot,
    with: Option<(&Context, *mut ())>,
) {
    // SAFETY: the contract of a `Call`. The slot's fork is the first field of its scope, which waits for this call.
    let (work, scope) = unsafe {
        (
            slot.take::<F>(),
            &*ptr::with_exposed_provenance::<Scope>(
                slot.group.load(crate::atomic::Ordering::Relaxed).addr(),
            ),
        )
    };
    let Some((cx, _)) = with else { return };
    let _inside = Inside::new(cx, &scope.fork, 0);
    if cfg!(feature = "alloc") {
        scope.fork.catch(|| work(cx))
    } else {
        work(cx)
    }
    scope.empty_overflow(cx);
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}
