//! Deadlines and stop, among signals.

use std::{
    fs::File,
    os::unix::fs::FileExt,
    process, ptr,
    sync::{
        Barrier,
        atomic::{AtomicPtr, AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use libc::{c_int, c_long, pid_t};
use threadbare::{
    Context, Instant, WaitError,
    thread::{State, StopToken},
};

use crate::{NEVER, eventually, idle_slot, kernel, launch::cases, sleeper};

cases! {
    the_kernel_gets_one_monotonic_deadline [],
    a_join_of_a_thread_that_is_held_up_heeds_no_wall_clock [],
    signals_neither_shorten_nor_restart_a_wait [],
    a_signal_handler_stops_a_thread [],
}

static SIGNALS: AtomicUsize = AtomicUsize::new(0);
static TO_STOP: AtomicPtr<StopToken<'static>> = AtomicPtr::new(ptr::null_mut());

/// Handles `SIGUSR1`, without `SA_RESTART`, so that waits see `EINTR`.
fn install_handler() {
    extern "C" fn handler(_: c_int) {
        // SAFETY: tokens are leaked before they are stored.
        if let Some(token) = unsafe { TO_STOP.load(SeqCst).as_ref() } {
            token.stop_from_interrupt();
        }
        SIGNALS.fetch_add(1, SeqCst);
    }
    // SAFETY: a zeroed action is valid, and the handler is async-signal-safe.
    kernel::checked(unsafe {
        let sa_sigaction = handler as extern "C" fn(c_int) as libc::sighandler_t;
        let action = libc::sigaction { sa_sigaction, ..std::mem::zeroed() };
        libc::sigaction(libc::SIGUSR1, &action, ptr::null_mut())
    })
    .unwrap();
}

/// Sends the signal, unless the thread has gone.
fn signal(thread: pid_t) {
    // SAFETY: it takes no pointer.
    unsafe { libc::syscall(libc::SYS_tgkill, process::id(), thread, libc::SIGUSR1) };
}

/// The operation and the time of the timed futex wait that `thread` is in, if it is in one.
fn timed_wait(thread: pid_t) -> Option<(c_int, Duration)> {
    let call = kernel::read(thread, "syscall");
    let mut words = call.split(' ');
    words.next()?.parse().ok().filter(|&number: &c_long| number == libc::SYS_futex)?;
    let mut arguments = words.map(|word| u64::from_str_radix(&word[2..], 16).unwrap());
    let (operation, time) = (arguments.nth(1)?, arguments.nth(1)?);
    let memory = File::open("/proc/self/mem").unwrap();
    let field = |index| {
        let mut bytes = [0; size_of::<c_long>()];
        memory.read_exact_at(&mut bytes, time + index * size_of::<c_long>() as u64).ok()?;
        Some(c_long::from_ne_bytes(bytes))
    };
    Some((operation as c_int, Duration::new(field(0)? as u64, field(1)? as u32)))
}

fn monotonic() -> Instant {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` can be written.
    kernel::checked(unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) }).unwrap();
    Instant::from_nanos(0) + Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Without `FUTEX_CLOCK_REALTIME` the time is on `CLOCK_MONOTONIC`, so no jump of the wall clock
/// can move it.
fn the_kernel_gets_one_monotonic_deadline(cx: &Context) {
    assert!([monotonic(), Instant::now(), monotonic()].is_sorted());
    install_handler();
    let deadline = Instant::after(Duration::from_secs(3600));
    let (_thread, id) = sleeper(cx, deadline);
    for handled in 1..=3 {
        let (operation, time) = eventually(|| timed_wait(id));
        assert_eq!(operation, libc::FUTEX_WAIT_BITSET | libc::FUTEX_PRIVATE_FLAG);
        assert_eq!(time, Duration::from_nanos(deadline.as_nanos()));
        signal(id);
        eventually(|| (SIGNALS.load(SeqCst) == handled).then_some(()));
    }
}

/// A thread-local's destructor holds the thread up after it has stopped, so the port does the waiting.
fn a_join_of_a_thread_that_is_held_up_heeds_no_wall_clock(cx: &Context) {
    static GATE: Barrier = Barrier::new(2);
    struct Lingers;
    impl Drop for Lingers {
        fn drop(&mut self) {
            GATE.wait();
        }
    }
    thread_local!(static LINGERS: Lingers = const { Lingers });

    let mut thread = idle_slot().spawn(cx, "lingers", |_| LINGERS.with(|_| ())).unwrap();
    eventually(|| (thread.state() == State::Stopped).then_some(()));
    let deadline = Instant::after(Duration::from_millis(20));
    assert_eq!(thread.join(&cx.until(deadline)).err(), Some(WaitError::TimedOut.into()));
    assert!(monotonic() >= deadline);

    let joiner = kernel::thread_id();
    let watcher = std::thread::spawn(move || (eventually(|| timed_wait(joiner)).0, GATE.wait()).0);
    thread.join(&cx.timeout(Duration::from_secs(3600))).unwrap();
    assert_eq!(watcher.join().unwrap(), libc::FUTEX_WAIT_BITSET | libc::FUTEX_PRIVATE_FLAG);
}

/// The signals go on until the sleep ends, so one that began afresh after each would never end.
fn signals_neither_shorten_nor_restart_a_wait(cx: &Context) {
    install_handler();
    let deadline = Instant::after(Duration::from_millis(200));
    let (mut thread, id) = sleeper(cx, deadline);
    let joined = eventually(|| {
        signal(id);
        thread.join(&cx.timeout(Duration::from_millis(1))).ok()
    });
    assert_eq!(joined.output, Ok(()));
    assert!(monotonic() >= deadline);
}

/// The handler runs on the joiner or on the thread itself, which is on its way into its wait or
/// asleep.
fn a_signal_handler_stops_a_thread(cx: &Context) {
    install_handler();
    for round in 0..200 {
        let (mut thread, id) = sleeper(cx, NEVER);
        TO_STOP.store(Box::leak(Box::new(thread.stop_token())), SeqCst);
        if round % 4 < 2 {
            eventually(|| kernel::read(id, "stat").contains(") S ").then_some(()));
        }
        signal(if round % 2 == 0 { id } else { kernel::thread_id() });
        assert_eq!(thread.join(cx).unwrap().output, Err(WaitError::Stopped));
    }
}
