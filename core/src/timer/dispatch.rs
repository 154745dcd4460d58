//! A set of timers, and the running of their callbacks.

use core::{convert::Infallible, fmt, mem, ptr};

use threadbare_platform::Instant;

use super::Entry;
use crate::{
    atomic::const_fn,
    park::{Parker, WaitCell},
    port::{Lock, Locked, locked},
    queue::{InUse, debug_without_items},
    sync::periods_due,
    thread::Runnable,
    wait::{Age, Context, Expect, Local, Operation, TimerLink, WaitList, heap::Heap, source},
};

/// A set of timers whose callbacks one thread runs. Use a set for each priority that callbacks need.
#[doc(alias = "FTimerManager")]
pub struct Timers {
    pub(super) heap: Heap,
    /// The dispatcher looks again by this time, so only a timer that is due sooner need wake it.
    next_look: Locked<Option<Instant>>,
    /// The addresses of the timer whose callback is running, or 0, and of the thread that runs it.
    running: Locked<[usize; 2]>,
    has_dispatcher: Locked<bool>,
    pub(super) dispatcher: WaitCell,
    /// Those that wait for a callback to end.
    pub(super) cancellers: WaitList,
}

/// Tells a thread from all others that are alive.
pub(super) fn address(thread: &Local<'_>) -> usize {
    ptr::from_ref(thread).addr()
}

impl Timers {
    const_fn! {
        /// A set in which no timer is armed.
        pub const fn new() -> Self {
            Self {
                heap: Heap::new(),
                next_look: Locked::new(None),
                running: Locked::new([0; 2]),
                has_dispatcher: Locked::new(false),
                dispatcher: WaitCell::new(),
                cancellers: WaitList::new(),
            }
        }
    }

    /// Takes the right to run the callbacks. Timers that come due while nobody has it stay due.
    ///
    /// # Errors
    ///
    /// If the last dispatcher is still alive.
    pub fn dispatcher(&self) -> Result<Dispatcher<'_>, InUse> {
        let was_taken = locked(|lock| {
            let was_taken = self.has_dispatcher.get(lock);
            self.has_dispatcher.set(lock, true);
            was_taken
        });
        let new = || Dispatcher {
            timers: self,
            first: None,
            now: Instant::from_nanos(0),
            age: Age::new(),
        };
        (!was_taken).then(new).ok_or(InUse)
    }

    /// Notes a timer that has been armed, and returns whether the dispatcher must be woken for it.
    #[inline]
    pub(super) fn bring_forward(&self, lock: &Lock, due: Instant) -> bool {
        let is_sooner = self.next_look.get(lock).is_none_or(|look| due < look);
        if is_sooner {
            self.next_look.set(lock, Some(due));
        }
        is_sooner
    }

    /// The thread that is running a timer's callback.
    #[inline]
    pub(super) fn thread_of(&self, lock: &Lock, entry: &Entry) -> Option<usize> {
        let [running, thread] = self.running.get(lock);
        (running == ptr::from_ref(entry).addr()).then_some(thread)
    }

    /// When the first timer is due. The dispatcher promises to look again by then.
    fn look(&self) -> Option<Instant> {
        locked(|lock| {
            let first = self.heap.first(lock).map(|node| node.due(lock));
            self.next_look.set(lock, first);
            first
        })
    }

    /// Ends the call that was running, and takes up the first that is due at `now`, for `thread`.
    fn next_call(&self, now: Option<Instant>, thread: usize) -> Option<*const Entry> {
        let next = locked(|lock| {
            self.running.set(lock, [0; 2]);
            let (node, now) = self.heap.first(lock).zip(now)?;
            let due = Some(node.due(lock)).filter(|&due| due <= now)?;
            let timer = ptr::with_exposed_provenance::<Entry>(ptr::from_ref(node).addr());
            // SAFETY: each node here is the start of a timer that lives for ever.
            let entry: &'static Entry = unsafe { &*timer };
            entry.disarm(lock);
            if let period @ 1.. = entry.period.get(lock) {
                // A time beyond the clock's range would otherwise be due for ever.
                let next = Some(periods_due(due, now, period).1).filter(|&next| next > now);
                next.inspect(|&next| entry.arm(lock, next));
            }
            self.running.set(lock, [timer.addr(), thread]);
            Some(timer)
        });
        // It needs no fence, since a canceller that has registered looks again under the lock.
        self.cancellers.claim_all();
        next
    }
}

impl fmt::Debug for Timers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timers").finish_non_exhaustive()
    }
}

impl Default for Timers {
    fn default() -> Self {
        Self::new()
    }
}

/// Runs the callbacks of a set of [`Timers`].
///
/// As a [`Runnable`] it does so until its thread is stopped, which a layout's `drain` does as it begins. A
/// thread with other work puts `&mut dispatcher` in its [`select`](Context::select), which gives `()` when a
/// timer is due, and then calls [`dispatch`](Self::dispatch).
pub struct Dispatcher<'a> {
    timers: &'a Timers,
    /// When the first timer was due, and what the clock read, at the last attempt.
    first: Option<Instant>,
    now: Instant,
    age: Age,
}

impl Dispatcher<'_> {
    /// Runs the callbacks that are due now, and returns their number. It ends early if the thread is stopped.
    pub fn dispatch(&mut self, cx: &Context) -> usize {
        self.dispatch_at(cx, Instant::now())
    }

    /// Ends when a timer is due.
    ///
    /// # Panics
    ///
    /// As for [`future::sleep`](crate::future::sleep).
    #[cfg(feature = "async")]
    #[inline]
    pub fn due_async(&mut self) -> impl Future<Output = ()> + Send {
        crate::future::select(self)
    }

    fn dispatch_at(&mut self, cx: &Context, now: Instant) -> usize {
        /// Ends a call whose callback has panicked.
        struct EndOnDrop<'a>(&'a Timers);
        impl Drop for EndOnDrop<'_> {
            fn drop(&mut self) {
                self.0.next_call(None, 0);
            }
        }

        let (guard, mut calls) = (EndOnDrop(self.timers), 0);
        while let Some(timer) =
            guard.0.next_call((!cx.is_stopped()).then_some(now), address(cx.local))
        {
            // SAFETY: it points to a whole timer, which chose its `call`.
            unsafe { ((*timer).call)(timer, cx) };
            calls += 1;
        }
        mem::forget(guard);
        calls
    }
}

impl Runnable for Dispatcher<'_> {
    type Output = ();
    type Error = Infallible;

    fn run(&mut self, cx: &Context) {
        // A dispatch ends by finding nothing due, which stands for the wait's first attempt.
        while cx.wait_here(&mut &mut *self, Expect::Later, true).is_ok() {
            self.dispatch_at(cx, self.now);
        }
    }

    fn is_source() -> bool {
        true
    }
}

impl Drop for Dispatcher<'_> {
    fn drop(&mut self) {
        // A future that was leaked leaves its waker behind.
        #[cfg(feature = "async")]
        self.timers.dispatcher.withdraw();
        locked(|lock| self.timers.has_dispatcher.set(lock, false));
    }
}

impl Operation for &mut Dispatcher<'_> {
    type Output = ();
    type Link = TimerLink;
    crate::probe::waits_on!(|this| Timer at this.timers);

    #[inline]
    fn attempt(&mut self, _: Option<&TimerLink>) -> Option<()> {
        self.first = self.timers.look();
        let first = self.first?;
        self.now = Instant::now();
        (first <= self.now).then_some(())
    }

    #[inline]
    unsafe fn register(&self, _link: &TimerLink, parker: Parker) {
        // SAFETY: we have the only dispatcher to ourselves, and the caller promises the rest.
        unsafe { self.timers.dispatcher.register(parker) };
        // A timer may have been started since the last attempt, when there was nobody to wake.
        #[cfg(feature = "async")]
        if let Parker::Future(_) = parker {
            // SAFETY: the caller's promise.
            unsafe { _link.register(self.timers.look(), parker) };
        }
    }

    #[inline]
    unsafe fn withdraw(&self, _link: &TimerLink) -> u32 {
        #[cfg(feature = "async")]
        _link.withdraw();
        self.timers.dispatcher.withdraw()
    }

    #[inline]
    fn due(&self) -> Option<Instant> {
        self.first
    }
}

source!([] &mut Dispatcher<'_>, |this| this.age);

debug_without_items!([] Dispatcher<'_>);
