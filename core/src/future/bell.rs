//! What the waker of a `block_on` points at.
//!
//! That waker can outlive its thread, and there may be no heap, so the bells are static. A stale
//! waker costs a bell's next user one needless poll.

use core::{
    ptr,
    task::{RawWaker, RawWakerVTable, Waker},
};

use threadbare_platform::Instant;

use crate::{
    atomic::{AtomicBool, AtomicUsize, Ordering, const_array, const_fn},
    park::{Parker, WaitCell},
    queue::pad::Padded,
    wait::{Context, Link, Operation, WaitList},
};

/// How many calls at once are woken without a lock. Any more share a bell.
const COUNT: usize = cfg_select! {
    loom => 1,
    _ => if threadbare_platform::HOSTED { 64 } else { 4 },
};

cfg_select! {
    loom => {
        loom::lazy_static! {
            static ref BELLS: [Padded<Bell>; COUNT] = const_array![Padded(Bell::new()); COUNT];
        }
    }
    _ => {
        static BELLS: [Padded<Bell>; COUNT] = const_array![Padded(Bell::new()); COUNT];
    }
}

struct Bell {
    rings: AtomicUsize,
    taken: AtomicBool,
    /// Where the thread that took the bell sleeps.
    owner: WaitCell,
    /// Where those sleep that found every bell taken.
    guests: WaitList,
}

impl Bell {
    const_fn! {
        const fn new() -> Self {
            let (rings, taken) = (AtomicUsize::new(0), AtomicBool::new(false));
            Self { rings, taken, owner: WaitCell::new(), guests: WaitList::new() }
        }
    }

    const VTABLE: &RawWakerVTable = &RawWakerVTable::new(
        |bell| RawWaker::new(bell, Self::VTABLE),
        Self::ring,
        Self::ring,
        drop,
    );

    /// # Safety
    ///
    /// `bell` is one of `BELLS`.
    unsafe fn ring(bell: *const ()) {
        // SAFETY: the caller's promise.
        let bell = unsafe { &*bell.cast::<Self>() };
        // Release: pairs with `listen`.
        bell.rings.fetch_add(1, Ordering::Release);
        // Its fence serves the claim too.
        bell.guests.wake_all();
        bell.owner.claim();
    }
}

/// One call's use of a bell. As an operation, it succeeds once the bell has rung or `due` has come.
pub(super) struct Listener {
    bell: &'static Bell,
    owns: bool,
    heard: usize,
    pub(super) due: Option<Instant>,
}

impl Listener {
    #[cfg_attr(loom, allow(clippy::modulo_one, reason = "the models have one bell"))]
    pub(super) fn new(cx: &Context) -> Self {
        let first = cx.record.id().get() % COUNT;
        let bell = |step: usize| &BELLS[(first + step) % COUNT].0;
        // Acquire: pairs with `drop`, so the last owner has left the cell.
        let free = (0..COUNT).map(bell).find(|bell| !bell.taken.swap(true, Ordering::Acquire));
        Self { bell: free.unwrap_or(bell(0)), owns: free.is_some(), heard: 0, due: None }
    }

    pub(super) fn waker(&self) -> Waker {
        // SAFETY: the bell is static and `Sync`, so the waker is good anywhere and for ever.
        unsafe { Waker::new(ptr::from_ref(self.bell).cast(), Bell::VTABLE) }
    }

    /// Takes note of the rings so far, before a poll.
    #[inline]
    pub(super) fn listen(&mut self) {
        // Acquire: pairs with `ring`, so the poll sees what came before each.
        self.heard = self.bell.rings.load(Ordering::Acquire);
    }

    #[inline]
    pub(super) fn has_rung(&self) -> bool {
        self.bell.rings.load(Ordering::Relaxed) != self.heard
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if self.owns {
            // Release: pairs with `new`.
            // UNMODELLED Release: the wait's fence has released all but our last swap of the cell,
            // and loom never reorders a swap.
            self.bell.taken.store(false, Ordering::Release);
        }
    }
}

impl Operation for Listener {
    type Output = ();
    type Link = Link;
    crate::probe::waits_on!(Future);

    #[inline]
    fn attempt(&mut self) -> Option<()> {
        (self.has_rung() || self.due.is_some_and(|due| Instant::now() >= due)).then_some(())
    }

    unsafe fn register(&self, link: &Link, parker: Parker) {
        let Bell { owner, guests, .. } = self.bell;
        // SAFETY: a bell has one owner, and the caller promises the rest.
        unsafe { if self.owns { owner.register(parker) } else { guests.register(link, parker) } }
    }

    unsafe fn unregister(&self, link: &Link) -> u32 {
        let Bell { owner, guests, .. } = self.bell;
        // SAFETY: the caller's promise.
        if self.owns { owner.unregister() } else { unsafe { guests.unregister(link) } }
    }

    fn due(&self) -> Option<Instant> {
        self.due
    }
}
