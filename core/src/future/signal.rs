//! What the waker of a `block_on` points at.
//!
//! That waker can outlive its thread, and there may be no heap, so the signals are static. A stale
//! waker costs a signal's next user one needless poll.

use core::{
    ptr,
    task::{RawWaker, RawWakerVTable, Waker},
};

use threadbare_platform::Instant;

use crate::{
    atomic::{AtomicBool, AtomicUsize, Ordering, const_array, const_fn},
    cpu::Padded,
    park::{Parker, WaitCell},
    tuning::BLOCK_ON_WAKERS,
    wait::{Context, Link, Operation, WaitList},
};

cfg_select! {
    loom => {
        loom::lazy_static! {
            static ref SIGNALS: [Padded<Signal>; BLOCK_ON_WAKERS] = const_array![Padded(Signal::new()); BLOCK_ON_WAKERS];
        }
    }
    _ => {
        static SIGNALS: [Padded<Signal>; BLOCK_ON_WAKERS] = const_array![Padded(Signal::new()); BLOCK_ON_WAKERS];
    }
}

struct Signal {
    wakes: AtomicUsize,
    taken: AtomicBool,
    /// Where the thread that took the signal sleeps.
    owner: WaitCell,
    /// Where those sleep that found every signal taken.
    others: WaitList,
}

impl Signal {
    const_fn! {
        const fn new() -> Self {
            let (wakes, taken) = (AtomicUsize::new(0), AtomicBool::new(false));
            Self { wakes, taken, owner: WaitCell::new(), others: WaitList::new() }
        }
    }

    const VTABLE: &RawWakerVTable = &RawWakerVTable::new(
        |signal| RawWaker::new(signal, Self::VTABLE),
        Self::wake,
        Self::wake,
        drop,
    );

    /// # Safety
    ///
    /// `signal` is one of `SIGNALS`.
    unsafe fn wake(signal: *const ()) {
        // SAFETY: the caller's promise.
        let signal = unsafe { &*signal.cast::<Self>() };
        // Release: pairs with `reset`.
        signal.wakes.fetch_add(1, Ordering::Release);
        // Its fence serves the claim too.
        signal.others.wake_all();
        signal.owner.claim();
    }
}

/// One call's use of a signal. As an operation, it succeeds once the signal has been woken or `due` has come.
pub(super) struct BlockOnWaker {
    signal: &'static Signal,
    owns: bool,
    seen: usize,
    pub(super) due: Option<Instant>,
}

impl BlockOnWaker {
    #[cfg_attr(loom, allow(clippy::modulo_one, reason = "the models have one signal"))]
    pub(super) fn new(cx: &Context) -> Self {
        let first = cx.record.id().get() % BLOCK_ON_WAKERS;
        let signal = |step: usize| &SIGNALS[(first + step) % BLOCK_ON_WAKERS].0;
        // Acquire: pairs with `drop`, so the last owner has left the cell.
        let free = (0..BLOCK_ON_WAKERS)
            .map(signal)
            .find(|signal| !signal.taken.swap(true, Ordering::Acquire));
        Self { signal: free.unwrap_or(signal(0)), owns: free.is_some(), seen: 0, due: None }
    }

    pub(super) fn waker(&self) -> Waker {
        // SAFETY: the signal is static and `Sync`, so the waker is good anywhere and for ever.
        unsafe { Waker::new(ptr::from_ref(self.signal).cast(), Signal::VTABLE) }
    }

    /// Takes note of the wakes so far, before a poll.
    #[inline]
    pub(super) fn reset(&mut self) {
        // Acquire: pairs with `wake`, so the poll sees what came before each.
        self.seen = self.signal.wakes.load(Ordering::Acquire);
    }

    #[inline]
    pub(super) fn is_woken(&self) -> bool {
        self.signal.wakes.load(Ordering::Relaxed) != self.seen
    }
}

impl Drop for BlockOnWaker {
    fn drop(&mut self) {
        if self.owns {
            // Release: pairs with `new`.
            // UNMODELLED Release: the wait's fence has released all but our last swap of the cell,
            // and loom never reorders a swap.
            self.signal.taken.store(false, Ordering::Release);
        }
    }
}

impl Operation for BlockOnWaker {
    type Output = ();
    type Link = Link;
    crate::probe::waits_on!(Future);

    #[inline]
    fn attempt(&mut self, _: Option<&Self::Link>) -> Option<()> {
        (self.is_woken() || self.due.is_some_and(|due| Instant::now() >= due)).then_some(())
    }

    unsafe fn register(&self, link: &Link, parker: Parker) {
        let Signal { owner, others, .. } = self.signal;
        // SAFETY: a signal has one owner, and the caller promises the rest.
        unsafe { if self.owns { owner.register(parker) } else { others.register(link, parker) } }
    }

    unsafe fn withdraw(&self, link: &Link) -> u32 {
        let Signal { owner, others, .. } = self.signal;
        // SAFETY: the caller's promise.
        if self.owns { owner.withdraw() } else { unsafe { others.withdraw(link) } }
    }

    fn due(&self) -> Option<Instant> {
        self.due
    }
}
