//! The kernel's calls must not switch tasks inside a critical section, nor end it.

use core::{hint::black_box, time::Duration};

use portable_atomic::{AtomicBool, Ordering::SeqCst};
use threadbare::{Context, Instant, Priority, sync::Event, thread::Config};
use threadbare_freertos::{FreeRtos, Thread};
use threadbare_platform::Port;

use crate::SLOTS;

static WAKE: Event = Event::auto_reset();
static HAS_RUN: AtomicBool = AtomicBool::new(false);

/// Calls `body` while a thread of `priority` sleeps until [`WAKE`].
fn with_sleeper(cx: &Context, priority: Priority, body: impl FnOnce()) {
    let sleeper = |cx: &Context| HAS_RUN.store(WAKE.wait(cx).is_ok(), SeqCst);
    HAS_RUN.store(false, SeqCst);
    let _sleeper = SLOTS[0].spawn(cx, Config::new("sleeper").priority(priority), sleeper).unwrap();
    body();
}

/// Calls `body` with the port's own state for the calling task. That takes no tokens, so it disturbs nothing.
fn with_this_thread(body: impl FnOnce(&Thread)) {
    let thread = Thread::default();
    // SAFETY: this port only notes the task, in front of what stands for it already.
    let current = unsafe {
        let current = FreeRtos::current();
        FreeRtos::attach(&thread);
        FreeRtos::set_current(current);
        current
    };
    body(&thread);
    // SAFETY: the task leaves as a thread does, and is then what it was.
    unsafe {
        FreeRtos::set_current(core::ptr::null());
        FreeRtos::set_current(current);
    }
}

pub fn a_thread_woken_under_a_mask_runs_as_it_lifts(cx: &Context) {
    with_sleeper(cx, Priority::High, || {
        critical_section::with(|_| {
            critical_section::with(|_| WAKE.set());
            assert!(!HAS_RUN.load(SeqCst));
        });
        assert!(HAS_RUN.load(SeqCst));
    });
}

pub fn a_priority_change_does_not_break_the_lock(cx: &Context) {
    with_this_thread(|this| {
        with_sleeper(cx, Priority::Low, || {
            WAKE.set();
            // SAFETY: under the lock, only the port's priority methods are called.
            unsafe {
                let state = FreeRtos::lock();
                FreeRtos::set_priority(this, Priority::Lowest).unwrap();
                assert!(!FreeRtos::can_block() && !HAS_RUN.load(SeqCst));
                FreeRtos::unlock(state);
            }
            assert!(HAS_RUN.load(SeqCst));
            cx.set_priority(Priority::Normal).unwrap();
        })
    });
}

pub fn a_priority_change_does_not_lift_a_mask(_: &Context) {
    with_this_thread(|this| {
        // SAFETY: under the lock, only the port's priority methods are called.
        critical_section::with(|_| unsafe {
            let state = FreeRtos::lock();
            FreeRtos::set_rank(this, FreeRtos::rank(this));
            assert!(!FreeRtos::can_block());
            FreeRtos::unlock(state);
            assert!(!FreeRtos::can_block());
        })
    });
}

pub fn a_deadline_allows_for_a_tick_that_a_mask_holds_back(_: &Context) {
    const TIMEOUT: Duration = Duration::from_millis(5);
    // Reads the clock until it ticks, or `limit` times, and returns how often it did.
    let poll = |limit: u32| {
        let began = Instant::now();
        (0..black_box(limit)).take_while(|_| Instant::now() == began).count() as u32
    };
    poll(u32::MAX);
    let polls_in_a_tick = poll(u32::MAX);
    let began = Instant::now();
    let deadline = critical_section::with(|_| {
        poll(polls_in_a_tick * 3 / 2);
        Instant::after(TIMEOUT)
    });
    let tick = Instant::now() - began;
    assert!(!tick.is_zero() && deadline >= began + tick * 3 / 2 + TIMEOUT);
}

/// Where the kernel has a priority mask, this never returns: its check must end the program.
#[cfg(target_arch = "arm")]
pub fn too_urgent(cx: &Context) {
    const TIMER_PRIORITY: *mut u8 = 0xe000_e408_usize as _;
    // SAFETY: it is released at once.
    let handler = || unsafe { FreeRtos::unlock(FreeRtos::lock()) };
    board::Timer::get().unwrap().start(Duration::from_millis(1), handler);
    // SAFETY: this breaks the port's condition on purpose, with a handler that changes nothing.
    unsafe { TIMER_PRIORITY.write_volatile(0) };
    _ = WAKE.wait(&cx.timeout(Duration::from_secs(1)));
}
