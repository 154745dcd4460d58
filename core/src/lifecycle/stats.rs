//! The statistics in a thread's record, which *observers* (snapshots and the watchdog) read.
//!
//! A spawned thread's record is in the [`registry`] from `init_settings` until it is released or claimed
//! again. An adopted thread, one that other code created, is there while it is attached. The record
//! stays in place for all that time. An observer keeps no pointer while the port's lock is free: each
//! time that it takes the lock, it looks the thread up by its key.

use core::{mem::MaybeUninit, ptr, ptr::NonNull, time::Duration};

use threadbare_platform::{HOSTED, Instant, StackExtent, bound};

use super::{
    Info, Record, State,
    registry::{self, Node, Registered},
};
use crate::{
    atomic::{GlobalUsize, Ordering::Relaxed, const_fn},
    port::{Locked, locked},
    probe::Activity,
};

/// A record's share of the statistics.
#[repr(C)] // With `status` last, a new record need not clear it along with the rest.
pub(crate) struct RecordStats {
    pub(super) node: Node,
    /// How many waits and checkpoints the thread has reached. Only the thread writes this field and the
    /// next three, and they order nothing.
    heartbeats: GlobalUsize,
    tasks: GlobalUsize,
    /// How many tokens the slot's threads have taken. It wraps.
    tokens_taken: GlobalUsize,
    /// Holds [`ADOPTED`] and [`STACK_UNKNOWN`].
    flags: GlobalUsize,
    /// Set while the record is registered.
    status: Locked<MaybeUninit<Status>>,
}

/// Other code created the thread, so nobody can read it after it has left.
const ADOPTED: usize = 1;
/// The port has yet to be asked where the thread's stack is.
const STACK_UNKNOWN: usize = 2;

#[derive(Clone, Copy)]
pub(crate) struct Status {
    /// Never `Woken` or `Ended`, which an observer works out.
    pub(super) activity: Activity,
    /// While the thread is `Waiting`: what ends its sleep, or `None` if it has yet to go to sleep.
    pub(super) sleep: Option<Sleep>,
    /// Whether the port can be asked about the thread. If not, the fields hold its last answers.
    pub(super) is_attached: bool,
    memory: Option<NonNull<[MaybeUninit<u8>]>>,
    pub(super) stack: Option<StackExtent>,
    pub(super) unused_stack: usize,
    /// A count of heartbeats, and the earliest time at which an observer saw the thread awake with it.
    pub(super) seen_awake: Option<(usize, Instant)>,
    pub(crate) cpu_time: Option<Duration>,
    pub(crate) wake_ups: usize,
    pub(crate) budget: Option<Duration>,
    /// Whether a join of the thread has timed out.
    pub(crate) is_overdue: bool,
}

impl Status {
    /// A constant would be copied whole, although most of its bytes are the unused part of a `None`.
    #[inline(always)]
    fn new() -> Self {
        Self {
            activity: Activity::NotYetRun,
            sleep: None,
            is_attached: false,
            memory: None,
            stack: None,
            unused_stack: 0,
            seen_awake: None,
            cpu_time: None,
            wake_ups: 0,
            budget: None,
            is_overdue: false,
        }
    }
}

/// What ends a thread's sleep.
#[derive(Clone, Copy)]
pub(super) enum Sleep {
    /// A token beyond those that it has `taken`, or the deadline.
    Parked { taken: usize, deadline: Option<Instant> },
    /// The end of this thread, whose handle the sleeper holds.
    Joining(*const Record),
}

impl RecordStats {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self {
                node: Node::new(),
                status: Locked::new(MaybeUninit::uninit()),
                heartbeats: GlobalUsize::new(0),
                tasks: GlobalUsize::new(0),
                tokens_taken: GlobalUsize::new(0),
                flags: GlobalUsize::new(0),
            }
        }
    }

    /// The thread has reached a wait or a checkpoint.
    #[inline(always)]
    pub(crate) fn heartbeat(&self) {
        self.heartbeats.store(self.heartbeats().wrapping_add(1), Relaxed);
    }

    #[inline]
    pub(crate) fn count_task(&self) {
        self.tasks.store(self.tasks().wrapping_add(1), Relaxed);
    }

    #[inline]
    pub(crate) fn count_tokens(&self, tokens: u32) {
        let taken = self.tokens_taken.load(Relaxed);
        self.tokens_taken.store(taken.wrapping_add(tokens as usize), Relaxed);
    }

    #[inline(always)]
    pub(super) fn heartbeats(&self) -> usize {
        self.heartbeats.load(Relaxed)
    }

    #[inline]
    pub(super) fn tasks(&self) -> usize {
        self.tasks.load(Relaxed)
    }
}

impl Registered<'_> {
    #[inline]
    pub(super) fn status(self) -> Status {
        // SAFETY: `register` has set the status.
        unsafe { self.record.stats.status.get(self.lock).assume_init() }
    }

    #[inline]
    pub(super) fn edit<T>(self, edit: impl FnOnce(&mut Status) -> T) -> T {
        let mut status = self.status();
        let result = edit(&mut status);
        self.record.stats.status.set(self.lock, MaybeUninit::new(status));
        result
    }

    /// Whether the thread sleeps and nobody has woken it. Its deadline may have passed.
    pub(super) fn is_asleep(self) -> bool {
        let Status { activity: Activity::Waiting(_), sleep: Some(sleep), .. } = self.status()
        else {
            return false;
        };
        match sleep {
            Sleep::Parked { taken, .. } => self.record.native.tokens_given() == taken,
            // SAFETY: the sleeper holds the other thread's handle, and takes the lock before it gives
            // that up.
            Sleep::Joining(other) => !unsafe { &*other }.word().is_in(State::Stopped),
        }
    }

    pub(super) fn info(self, state: State) -> Info {
        // SAFETY: a record's settings are set before it is registered.
        unsafe { self.record.info_locked(self.lock, state) }
    }

    /// One [`search_stack`] in the step that holds the offset `from`. For a thread that has left the
    /// port, the result of its own last search.
    pub(super) fn search_stack(self, from: usize) -> Option<(usize, bool)> {
        let Status { is_attached, stack, unused_stack, .. } = self.status();
        if !is_attached {
            return Some((unused_stack, false));
        }
        let stack = stack?;
        // SAFETY: the thread cannot leave the port while the lock is held, and the offset is rounded.
        Some(unsafe { search_stack(stack, from - from.checked_rem(stack.step)?) })
    }

    /// Brings the port's answers up to date, if it can still be asked.
    pub(super) fn refresh(self) {
        if self.status().is_attached {
            // SAFETY: the thread clears `is_attached`, under the lock, before it leaves.
            let cpu_time = unsafe {
                self.record.cache_granted(self.lock);
                bound::cpu_time(&self.record.native)
            };
            self.edit(|status| status.cpu_time = cpu_time);
        }
    }
}

/// Searches one step of a stack, beginning `from` bytes above the bottom. Returns how many bytes at the
/// bottom are now known never to have been used, and whether the next step must be searched too.
///
/// # Safety
///
/// The stack's thread is attached, and `from` is a multiple of the step.
unsafe fn search_stack(stack: StackExtent, from: usize) -> (usize, bool) {
    let length = stack.size.saturating_sub(from).min(stack.step);
    let part = ptr::slice_from_raw_parts(stack.bottom.wrapping_add(from), length);
    // SAFETY: the caller's promise.
    let unused = unsafe { bound::unused_stack(part) };
    (from + unused, unused == stack.step && from + unused < stack.size)
}

/// Each `unsafe` method here needs a caller that is the thread itself or holds its handle: then the
/// record is registered.
impl Record {
    /// Registers a record whose settings have just been set. An adopted record is left to
    /// `note_attached`, which saves taking the lock once.
    #[inline]
    pub(super) fn register_spawned(&self) {
        if !self.is_being_adopted() {
            self.stats.tasks.store(0, Relaxed);
            self.register(Status::new());
        }
    }

    #[inline(always)]
    fn register(&self, status: Status) {
        locked(|lock| {
            self.stats.status.set(lock, MaybeUninit::new(status));
            // SAFETY: each claim registers once, and its record stays until `close` has removed it.
            unsafe { registry::insert(lock, self) };
        });
    }

    /// Takes the record out of the registry, if it is in it.
    pub(super) fn unregister(&self) {
        locked(|lock| registry::remove(lock, self));
    }

    /// # Safety
    ///
    /// See the `impl`.
    #[inline]
    pub(crate) unsafe fn edit_status<T>(&self, edit: impl FnOnce(&mut Status) -> T) -> T {
        locked(|lock| Registered { record: self, lock }.edit(edit))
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
    pub(crate) unsafe fn note_attached(&self) {
        // SAFETY: the caller's promise.
        unsafe {
            if self.is_being_adopted() {
                // An operating system may read a file to find a stack, which would slow `attach`.
                self.stats
                    .flags
                    .store(if HOSTED { ADOPTED | STACK_UNKNOWN } else { ADOPTED }, Relaxed);
                let stack = if HOSTED { None } else { bound::stack(&self.native, None) };
                let activity = Activity::Busy;
                return self.register(Status {
                    is_attached: true,
                    activity,
                    stack,
                    ..Status::new()
                });
            }
            let stack = bound::stack(&self.native, self.edit_status(|status| status.memory));
            self.edit_status(|status| {
                (status.is_attached, status.activity, status.stack) = (true, Activity::Busy, stack);
            });
        }
    }

    /// Finds the thread's stack, if `note_attached` has left that for later.
    ///
    /// # Safety
    ///
    /// The caller is the thread itself.
    #[inline]
    pub(crate) unsafe fn locate_stack(&self) {
        let flags = self.stats.flags.load(Relaxed);
        if HOSTED && flags & STACK_UNKNOWN != 0 {
            self.stats.flags.store(flags & !STACK_UNKNOWN, Relaxed);
            // SAFETY: the caller's promise. Other code created the thread.
            unsafe {
                let stack = bound::stack(&self.native, None);
                self.edit_status(|status| status.stack = stack);
            }
        }
    }

    /// # Safety
    ///
    /// The caller is the thread itself.
    pub(crate) unsafe fn note_activity(&self, activity: Activity) {
        self.stats.heartbeat();
        let woken = usize::from(activity == Activity::Busy);
        // SAFETY: the caller's promise.
        unsafe {
            self.locate_stack();
            self.edit_status(|status| {
                (status.activity, status.sleep) = (activity, None);
                status.wake_ups = status.wake_ups.wrapping_add(woken);
            });
        }
    }

    /// The thread is about to park. It counts the tokens that it then takes.
    ///
    /// # Safety
    ///
    /// The caller is the thread itself.
    pub(crate) unsafe fn note_parking(&self, deadline: Option<Instant>) {
        let taken = self.stats.tokens_taken.load(Relaxed);
        // The thread was running until now, however old its deadline is.
        let deadline = deadline.map(|deadline| deadline.max(Instant::now()));
        // SAFETY: the caller's promise.
        unsafe { self.note_sleep(Sleep::Parked { taken, deadline }) }
    }

    /// The thread is about to sleep in the kernel until `other` ends.
    ///
    /// # Safety
    ///
    /// The caller is the thread itself. It holds the other's handle until its next `note_activity`.
    pub(crate) unsafe fn note_joining(&self, other: &Record) {
        // SAFETY: the caller's promise.
        unsafe { self.note_sleep(Sleep::Joining(other)) }
    }

    #[inline]
    unsafe fn note_sleep(&self, sleep: Sleep) {
        // SAFETY: the caller is the thread itself.
        unsafe {
            self.edit_status(|status| {
                // This outdates `seen_awake`, so that time asleep never counts as a stall.
                self.stats.heartbeat();
                status.sleep = Some(sleep);
            });
        }
    }

    /// Takes a spawned thread's last readings. From here on, nobody asks the port about it.
    ///
    /// # Safety
    ///
    /// The caller is the thread itself, which is still attached.
    pub(crate) unsafe fn note_leaving(&self) {
        if self.stats.flags.load(Relaxed) & ADOPTED != 0 {
            return;
        }
        // SAFETY: the caller's promise.
        let stack = unsafe { self.edit_status(|status| status.stack) };
        let (mut unused, mut goes_on) = (0, true);
        while let (Some(stack), true) = (stack, goes_on) {
            // SAFETY: as above, and the search has gone by whole steps.
            (unused, goes_on) = unsafe { search_stack(stack, unused) };
        }
        locked(|lock| {
            let entry = Registered { record: self, lock };
            entry.refresh();
            entry.edit(|status| (status.is_attached, status.unused_stack) = (false, unused));
        });
    }
}
