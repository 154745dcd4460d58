//! The recording in progress, and how a thread comes by a ring of it.
//!
//! Only a ring's writer gives it up: as it leaves, or at its first event of a later session. So a
//! thread that was preempted while it wrote never shares a ring with the next session's.

use core::{cell::Cell, fmt, mem::MaybeUninit};

use threadbare_platform::{Instant, Name, bound};

use super::ring::{Counts, Event, Kind, Ring, Slot, Subject};
use crate::{
    atomic::{AtomicUsize, GlobalUsize, Ordering::Relaxed, const_fn},
    cpu::Padded,
    port::{Locked, locked},
};

/// The number of the session that is recording, or 0. It orders nothing: `OPEN` is the truth.
static RECORDING: GlobalUsize = GlobalUsize::new(0);
static LAST_SESSION: GlobalUsize = GlobalUsize::new(0);
static LAST_TASK: GlobalUsize = GlobalUsize::new(0);

// The session that is recording or being read.
cfg_select! {
    loom => { loom::lazy_static! { static ref OPEN: Locked<Option<Session>> = Locked::new(None); } }
    _ => { static OPEN: Locked<Option<Session>> = Locked::new(None); }
}

/// What a ring has beside its slots.
pub(crate) struct Head {
    counts: Counts,
    has_writer: Locked<bool>,
    /// The session that its events are of, or 0.
    session: Locked<usize>,
    /// The id and the name of their thread, once there is a session.
    thread: Locked<MaybeUninit<(usize, Name)>>,
}

impl Head {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self {
                counts: Counts::new(),
                has_writer: Locked::new(false),
                session: Locked::new(0),
                thread: Locked::new(MaybeUninit::uninit()),
            }
        }
    }
}

/// A trace's memory, whatever its size. The heads share the slots equally.
#[derive(Clone, Copy)]
pub(crate) struct Storage {
    pub(crate) heads: &'static [Padded<Head>],
    pub(crate) slots: &'static [Slot],
    /// Events that had no ring to go to.
    pub(crate) homeless: &'static AtomicUsize,
}

impl Storage {
    fn rings(self) -> impl Iterator<Item = (&'static Head, Ring)> {
        let length = self.slots.len().checked_div(self.heads.len()).unwrap_or(0).max(1);
        let rings = self.heads.iter().zip(self.slots.chunks(length));
        rings.map(|(head, slots)| (&head.0, Ring { counts: &head.counts, slots }))
    }
}

/// One use of a trace's memory.
#[derive(Clone, Copy)]
pub(crate) struct Session {
    number: usize,
    origin: Instant,
    storage: Storage,
}

impl Session {
    /// Starts to record, unless a session is open.
    pub(crate) fn open(storage: Storage) -> Option<Self> {
        let origin = bound::fine_now();
        locked(|lock| {
            OPEN.get(lock).is_none().then(|| {
                // Never 0, which is the session of a ring that has no thread.
                let number = LAST_SESSION.load(Relaxed).checked_add(1).unwrap_or(1);
                let session = Self { number, origin, storage };
                LAST_SESSION.store(number, Relaxed);
                storage.homeless.store(0, Relaxed);
                OPEN.set(lock, Some(session));
                RECORDING.store(number, Relaxed);
                session
            })
        })
    }

    /// Stops recording. A thread that is in the middle of an event still finishes it.
    pub(crate) fn stop(&self) {
        RECORDING.store(0, Relaxed);
    }

    /// Lets the next session have the rings.
    ///
    /// # Safety
    ///
    /// Nothing reads this session's rings from now on.
    pub(crate) unsafe fn close(&self) {
        self.stop();
        locked(|lock| OPEN.set(lock, None));
    }

    pub(crate) fn homeless(&self) -> usize {
        self.storage.homeless.load(Relaxed)
    }

    /// The rings that have been written to, each with its thread's id and name.
    pub(crate) fn tracks(&self) -> impl Iterator<Item = (usize, Name, Ring)> {
        self.storage.rings().filter_map(|(head, ring)| {
            locked(|lock| {
                // SAFETY: `take_ring` sets the thread with the session, whose number is not 0.
                let thread = || unsafe { head.thread.get(lock).assume_init() };
                (head.session.get(lock) == self.number).then(thread)
            })
            .map(|(id, name)| (id, name, ring))
        })
    }
}

#[inline(always)]
pub(crate) fn is_recording() -> bool {
    RECORDING.load(Relaxed) != 0
}

/// Counts an event of a caller that is no thread of ours.
pub(crate) fn count_homeless() {
    locked(|lock| OPEN.get(lock).map(|open| open.storage.homeless.fetch_add(1, Relaxed)));
}

/// The first of `count` new ids for tasks.
#[inline]
pub(crate) fn task_ids(count: usize) -> usize {
    LAST_TASK.fetch_add(count, Relaxed).wrapping_add(1)
}

/// Where a thread's events go in one session.
#[derive(Clone, Copy)]
enum Place {
    Nowhere,
    Ring(&'static Head, Ring, Instant),
    /// No ring was free, so they are counted.
    Homeless(&'static AtomicUsize),
}

/// A thread's means to record.
pub(crate) struct Pen {
    session: Cell<usize>,
    place: Cell<Place>,
}

impl Pen {
    pub(crate) const fn new() -> Self {
        Self { session: Cell::new(0), place: Cell::new(Place::Nowhere) }
    }

    /// Records an event, if a session is recording. `thread` gives the caller's id and name.
    #[inline(always)]
    pub(crate) fn write(
        &self,
        (kind, subject, value): (Kind, Subject, usize),
        thread: impl FnOnce() -> (usize, Name),
    ) {
        let session = RECORDING.load(Relaxed);
        if session == 0 {
            return;
        }
        // First, since a host's clock waits for every earlier instruction, and overlaps with later ones.
        let now = bound::fine_now();
        if session != self.session.get() {
            self.take_ring(thread);
        }
        match self.place.get() {
            Place::Ring(_, ring, origin) => {
                let time = now.as_nanos().saturating_sub(origin.as_nanos());
                // SAFETY: `take_ring` made us its writer, and a pen stays on its thread.
                unsafe { ring.write(Event { time, kind, subject, value }) }
            }
            Place::Homeless(count) => _ = count.fetch_add(1, Relaxed),
            Place::Nowhere => {}
        }
    }

    #[cold]
    #[inline(never)]
    fn take_ring(&self, thread: impl FnOnce() -> (usize, Name)) {
        let thread = thread();
        self.give_up_ring();
        locked(|lock| {
            let Some(Session { number, origin, storage }) = OPEN.get(lock) else { return };
            let is_free =
                |head: &Head| !head.has_writer.get(lock) && head.session.get(lock) != number;
            self.session.set(number);
            self.place.set(Place::Homeless(storage.homeless));
            if let Some((head, ring)) = storage.rings().find(|(head, _)| is_free(head)) {
                head.has_writer.set(lock, true);
                head.session.set(lock, number);
                head.thread.set(lock, MaybeUninit::new(thread));
                // SAFETY: it had no writer, its last session is closed, and this one's reader finds
                // it only under the lock.
                unsafe { ring.clear() };
                self.place.set(Place::Ring(head, ring, origin));
            }
        });
    }

    fn give_up_ring(&self) {
        if let Place::Ring(head, ..) = self.place.replace(Place::Nowhere) {
            locked(|lock| head.has_writer.set(lock, false));
        }
    }
}

impl Drop for Pen {
    fn drop(&mut self) {
        self.give_up_ring();
    }
}

impl fmt::Debug for Pen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pen").finish_non_exhaustive()
    }
}
