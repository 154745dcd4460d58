//! What a thread shows to observers, and the list in which they find it.
//!
//! A record is in the list from when it is described until it is released or claimed again, and it
//! stays in place for all that time. Observers hold no pointer between two holds of the port's lock:
//! each time, they look the thread up by its id.

use core::{iter, mem::MaybeUninit, ptr, ptr::NonNull, time::Duration};

use threadbare_platform::{Instant, StackExtent, bound};

use super::{Record, ThreadId};
use crate::{
    atomic::{GlobalUsize, Ordering::Relaxed, const_fn},
    port::{Lock, Locked, locked},
    probe::Activity,
};

cfg_select! {
    loom => { loom::lazy_static! { static ref NEWEST: Locked<*const Record> = Locked::new(ptr::null()); } }
    _ => { static NEWEST: Locked<*const Record> = Locked::new(ptr::null()); }
}

/// A record's share of the statistics.
pub(crate) struct Vitals {
    older: Locked<*const Record>,
    /// Set while the record is in the list.
    status: Locked<MaybeUninit<Status>>,
    /// Waits and checkpoints reached. Only the thread writes these two, and they order nothing.
    beats: GlobalUsize,
    tasks: GlobalUsize,
}

#[derive(Clone, Copy)]
pub(crate) struct Status {
    pub(super) id: ThreadId,
    /// Never `Ended`: the lifecycle word says that.
    pub(super) activity: Activity,
    /// Whether the port can be asked about the thread. If not, the fields hold its last answers.
    pub(super) is_attached: bool,
    memory: Option<NonNull<[MaybeUninit<u8>]>>,
    pub(super) stack: Option<StackExtent>,
    pub(super) unused_stack: usize,
    /// A number of beats, and a time by which the thread had reached it.
    pub(super) sighting: Option<(usize, Instant)>,
    pub(crate) cpu_time: Option<Duration>,
    pub(crate) wake_ups: usize,
    pub(crate) budget: Option<Duration>,
    /// Whether a join of it has timed out.
    pub(crate) is_late: bool,
}

impl Vitals {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self {
                older: Locked::new(ptr::null()),
                status: Locked::new(MaybeUninit::uninit()),
                beats: GlobalUsize::new(0),
                tasks: GlobalUsize::new(0),
            }
        }
    }

    /// The thread has reached a wait or a checkpoint.
    #[inline(always)]
    pub(crate) fn beat(&self) {
        self.beats.store(self.beats().wrapping_add(1), Relaxed);
    }

    #[inline]
    pub(crate) fn count_task(&self) {
        self.tasks.store(self.tasks().wrapping_add(1), Relaxed);
    }

    #[inline(always)]
    pub(super) fn beats(&self) -> usize {
        self.beats.load(Relaxed)
    }

    #[inline]
    pub(super) fn tasks(&self) -> usize {
        self.tasks.load(Relaxed)
    }
}

/// A record that is in the list, for as long as the lock is held.
#[derive(Clone, Copy)]
pub(super) struct Listed<'l> {
    pub(super) record: &'l Record,
    pub(super) lock: &'l Lock,
}

impl<'l> Listed<'l> {
    pub(super) fn all(lock: &'l Lock) -> impl Iterator<Item = Self> {
        // SAFETY: records are alive while they are in the list, and we hold the lock.
        let follow = |link: &Locked<*const Record>| unsafe { link.get(lock).as_ref() };
        iter::successors(follow(&NEWEST), move |record| follow(&record.vitals.older))
            .map(move |record| Self { record, lock })
    }

    #[inline]
    pub(super) fn status(self) -> Status {
        // SAFETY: `enlist` set it.
        unsafe { self.record.vitals.status.get(self.lock).assume_init() }
    }

    #[inline]
    pub(super) fn edit<T>(self, edit: impl FnOnce(&mut Status) -> T) -> T {
        let mut status = self.status();
        let result = edit(&mut status);
        self.record.vitals.status.set(self.lock, MaybeUninit::new(status));
        result
    }

    /// Brings the port's answers up to date, if it can still be asked.
    pub(super) fn refresh(self) {
        if self.status().is_attached {
            // SAFETY: the thread clears `is_attached`, under the lock, before it leaves.
            let cpu_time = unsafe {
                self.record.remember_granted(self.lock);
                bound::cpu_time(&self.record.native)
            };
            self.edit(|status| status.cpu_time = cpu_time);
        }
    }
}

/// How many bytes at the start of the stack's step that begins at `from` have never been used, and
/// whether the search must go on to the next.
///
/// # Safety
///
/// The stack's thread is attached, and `from` is a multiple of the step.
pub(super) unsafe fn search_stack(stack: StackExtent, from: usize) -> (usize, bool) {
    let length = stack.size.saturating_sub(from).min(stack.step);
    let part = ptr::slice_from_raw_parts(stack.bottom.wrapping_add(from), length);
    // SAFETY: the caller's promise.
    let unused = unsafe { bound::unused_stack(part) };
    (from + unused, unused == stack.step && from + unused < stack.size)
}

/// Each `unsafe` method here needs a caller that is the thread itself or holds its handle, after
/// `describe`: then the record is in the list.
impl Record {
    /// Adds a record whose settings are set.
    pub(super) fn enlist(&self) {
        let status = Status {
            id: self.id(),
            activity: Activity::NotYetRun,
            is_attached: false,
            memory: None,
            stack: None,
            unused_stack: 0,
            sighting: None,
            cpu_time: None,
            wake_ups: 0,
            budget: None,
            is_late: false,
        };
        self.vitals.tasks.store(0, Relaxed);
        locked(|lock| {
            self.vitals.status.set(lock, MaybeUninit::new(status));
            self.vitals.older.set(lock, NEWEST.get(lock));
            NEWEST.set(lock, self);
        });
    }

    /// Takes the record out of the list, if it is in it.
    pub(super) fn delist(&self) {
        locked(|lock| {
            let newest: &Locked<_> = &NEWEST;
            let mut links =
                iter::once(newest).chain(Listed::all(lock).map(|newer| &newer.record.vitals.older));
            if let Some(link) = links.find(|link| ptr::eq(link.get(lock), self)) {
                link.set(lock, self.vitals.older.get(lock));
            }
        });
    }

    /// # Safety
    ///
    /// See the `impl`.
    #[inline]
    pub(crate) unsafe fn edit_status<T>(&self, edit: impl FnOnce(&mut Status) -> T) -> T {
        locked(|lock| Listed { record: self, lock }.edit(edit))
    }

    /// Keeps the memory that the thread is about to be spawned on.
    ///
    /// # Safety
    ///
    /// See the `impl`.
    pub(crate) unsafe fn note_memory(&self, memory: NonNull<[MaybeUninit<u8>]>) {
        // SAFETY: the caller's promise.
        unsafe { self.edit_status(|status| status.memory = Some(memory)) }
    }

    /// # Safety
    ///
    /// The caller is the thread itself, which has just attached.
    pub(crate) unsafe fn note_arrival(&self) {
        // SAFETY: the caller's promise.
        unsafe {
            let stack = bound::stack(&self.native, self.edit_status(|status| status.memory));
            self.edit_status(|status| {
                (status.is_attached, status.activity, status.stack) = (true, Activity::Busy, stack);
            });
        }
    }

    /// # Safety
    ///
    /// The caller is the thread itself.
    pub(crate) unsafe fn note_activity(&self, activity: Activity) {
        self.vitals.beat();
        let woken = usize::from(activity == Activity::Busy);
        // SAFETY: the caller's promise.
        unsafe {
            self.edit_status(|status| {
                (status.activity, status.wake_ups) =
                    (activity, status.wake_ups.wrapping_add(woken));
            });
        }
    }

    /// Takes the last readings. From here on, nobody asks the port about the thread.
    ///
    /// # Safety
    ///
    /// The caller is the thread itself, which is still attached.
    pub(crate) unsafe fn note_departure(&self) {
        // SAFETY: the caller's promise.
        let stack = unsafe { self.edit_status(|status| status.stack) };
        let (mut unused, mut goes_on) = (0, true);
        while let (Some(stack), true) = (stack, goes_on) {
            // SAFETY: as above, and the search has gone by whole steps.
            (unused, goes_on) = unsafe { search_stack(stack, unused) };
        }
        locked(|lock| {
            let listed = Listed { record: self, lock };
            listed.refresh();
            listed.edit(|status| (status.is_attached, status.unused_stack) = (false, unused));
        });
    }
}
