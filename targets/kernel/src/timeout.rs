//! Deadlines, and the alarm that ends them and each time slice.
//!
//! A thread that sleeps until a deadline keeps a [`Timeout`] on its own stack, and itself takes it out
//! of the list again. So waking a thread never has to look at that list.

use core::{
    cell::Cell,
    hint, mem, ptr,
    sync::atomic::{AtomicPtr, Ordering::Relaxed},
};

use threadbare_platform::Instant;

use crate::{
    Chip, Clock, Kernel, arch,
    clock::Rate,
    kernel::Shared,
    ring::{Link, Ring},
    thread::{State, Thread},
};

const NEVER: u64 = u64::MAX;

pub struct Timeout {
    /// The tick at which it expires.
    due: u64,
    thread: &'static Thread,
    phase: Cell<Phase>,
    link: Link<Timeout>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// It is in the list.
    Pending,
    /// It expired while its thread was awake.
    Expired,
    /// It expired, and that woke its thread.
    Woke,
}

/// The end of the present time slice.
#[derive(Clone, Copy)]
#[repr(u32)] // So that `Off` is zeros, which take no flash.
enum Slice {
    Off,
    Requested,
    Until(u64),
}

pub struct Timeouts {
    /// The earliest is first.
    list: Ring<Timeout>,
    /// How many have left the list. It wraps.
    removals: Cell<u32>,
    /// The tick by which the alarm rings.
    armed: Cell<u64>,
    slice: Cell<Slice>,
}

/// The kernel's uses of the clock.
struct Timed {
    serve_alarm: fn(),
    park: fn(&'static Thread, Instant) -> u32,
}

/// Null until the program asks for the time, so that one that never does links none of this.
static TIMED: AtomicPtr<Timed> = AtomicPtr::new(ptr::null_mut());

fn timed() -> Option<&'static Timed> {
    // SAFETY: it is null, or points to a constant.
    unsafe { TIMED.load(Relaxed).as_ref() }
}

fn link(timeout: &Timeout) -> &Link<Timeout> {
    &timeout.link
}

impl Timeout {
    /// The caller holds the lock.
    pub fn has_expired(&self) -> bool {
        self.phase.get() != Phase::Pending
    }
}

impl Timeouts {
    pub const fn new() -> Self {
        let (removals, armed) = (Cell::new(0), Cell::new(0));
        Self { list: Ring::new(), removals, armed, slice: Cell::new(Slice::Off) }
    }

    #[inline(always)]
    pub fn request_slice(&self) {
        if let Slice::Off = self.slice.get() {
            self.slice.set(Slice::Requested);
            arch::request_alarm();
        }
    }

    fn remove(&self, timeout: &'static Timeout, phase: Phase) {
        self.list.remove(timeout, link);
        self.removals.set(self.removals.get().wrapping_add(1));
        timeout.phase.set(phase);
    }
}

/// Starts to serve the alarm, unless the kernel does already.
#[inline]
pub fn start<C: Chip>() {
    if timed().is_none() {
        let timed = &const { Timed { serve_alarm: serve_alarm::<C>, park: park_until::<C> } };
        // If the compiler saw that there is only this value, it would call these directly, and link them.
        TIMED.store(hint::black_box(ptr::from_ref(timed).cast_mut()), Relaxed);
        arch::enable_alarm();
        arch::request_alarm();
    }
}

/// Reads the clock.
pub fn ticks<C: Chip>() -> u64 {
    start::<C>();
    // SAFETY: the lock is held.
    Kernel::<C>::locked(|_| unsafe { C::Clock::ticks() })
}

/// The handler of the interrupt that `arch::request_alarm` raises. No handler is less urgent.
pub fn on_alarm() {
    timed().inspect(|timed| (timed.serve_alarm)());
}

/// `Port::park` with a deadline. Before the clock has been read it returns at once, as the port may: its
/// caller then reads the clock, to see whether the deadline has come.
#[inline]
pub fn park(caller: &'static Thread, deadline: Instant) -> u32 {
    timed().map_or(0, |timed| (timed.park)(caller, deadline))
}

fn park_until<C: Chip>(caller: &'static Thread, deadline: Instant) -> u32 {
    let sleep = |timeout: &Timeout| Kernel::<C>::take_tokens(caller, Some(timeout));
    let (tokens, timed_out) = within::<C, _>(deadline, sleep);
    tokens.unwrap_or(u32::from(!timed_out))
}

/// Calls `sleep`, which blocks the calling thread at most once, and not if the timeout has expired.
/// Also returns whether it was the deadline that woke the thread.
pub fn within<C: Chip, T>(deadline: Instant, sleep: impl FnOnce(&Timeout) -> T) -> (T, bool) {
    let now = ticks::<C>();
    let nanos = deadline.as_nanos().saturating_sub(Rate::<C::Clock>::nanos(now));
    let timeout = Timeout {
        due: now.saturating_add(Rate::<C::Clock>::ticks(nanos)),
        thread: Kernel::<C>::locked(Kernel::<C>::caller),
        phase: Cell::new(if nanos == 0 { Phase::Expired } else { Phase::Pending }),
        link: Link::new(),
    };
    // SAFETY: it is out of the list when this function returns, and panics do not unwind.
    let timeout = unsafe { &*ptr::from_ref(&timeout) };
    if nanos != 0 {
        insert::<C>(timeout);
    }
    let result = sleep(timeout);
    Kernel::<C>::locked(|shared| {
        if !timeout.has_expired() {
            shared.timeouts.remove(timeout, Phase::Expired);
        }
        (result, timeout.phase.get() == Phase::Woke)
    })
}

/// Walks from the end of the list to the timeout's place, with interrupts unmasked between the steps.
///
/// A removal may take away the node that the walk has reached, and so sends it back to the end. It then
/// takes twice as many steps at a time, so that it cannot be starved.
fn insert<C: Chip>(timeout: &'static Timeout) {
    let (mut later, mut seen, mut steps) = (None, 0, 1_u32);
    let mut advance = |Shared { timeouts, .. }: &Shared| {
        if mem::replace(&mut seen, timeouts.removals.get()) != seen && later.take().is_some() {
            steps = steps.saturating_mul(2);
        }
        for _ in 0..steps {
            match timeouts.list.before(later, link) {
                Some(before) if before.due > timeout.due => later = Some(before),
                _ => {
                    timeouts.list.insert(timeout, later, link);
                    if timeout.due < timeouts.armed.get() {
                        arch::request_alarm();
                    }
                    return true;
                }
            }
        }
        false
    };
    while !Kernel::<C>::locked(&mut advance) {}
}

/// Wakes the threads whose deadlines have come, ends the time slice if it is over, and sets the alarm.
fn serve_alarm<C: Chip>() {
    let now = ticks::<C>();
    let expire_one = |shared: &Shared| {
        let timeout = shared.timeouts.list.first().filter(|first| first.due <= now)?;
        let is_asleep = timeout.thread.state.get() != State::Ready;
        shared.timeouts.remove(timeout, if is_asleep { Phase::Woke } else { Phase::Expired });
        if is_asleep {
            Kernel::<C>::wake(shared, timeout.thread);
        }
        Some(())
    };
    while Kernel::<C>::locked(expire_one).is_some() {}

    if let Some(length) = C::TIME_SLICE {
        let next = Slice::Until(now + Rate::<C::Clock>::ticks(length.as_nanos() as u64));
        Kernel::<C>::locked(|Shared { scheduler, timeouts, .. }| match timeouts.slice.get() {
            Slice::Requested => timeouts.slice.set(next),
            Slice::Until(end) if end <= now => {
                timeouts.slice.set(if scheduler.end_slice::<Kernel<C>>() {
                    next
                } else {
                    Slice::Off
                });
            }
            _ => {}
        });
    }

    Kernel::<C>::locked(|Shared { timeouts, .. }| {
        let slice_end = if let Slice::Until(end) = timeouts.slice.get() { end } else { NEVER };
        timeouts.armed.set(timeouts.list.first().map_or(NEVER, |first| first.due).min(slice_end));
        // SAFETY: the lock is held.
        unsafe { C::Clock::wake_at(timeouts.armed.get()) };
    });
}
