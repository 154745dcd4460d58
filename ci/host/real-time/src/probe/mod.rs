//! Sees what a thread does, by looking at each instruction before it runs.
//!
//! What happens inside the allocator and inside the taking or release of the port's lock is left out,
//! as it depends on other threads. An observed thread's clock advances by 1 µs for each reading, so code
//! that times itself takes the same path however slow the stepping is.
#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "nothing steps there"))]

use std::{
    cell::Cell,
    ptr,
    sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst},
};

use threadbare::Instant;

cfg_select! {
    target_arch = "x86_64" => {
        mod x86_64;
        use x86_64::start_stepping;
    }
    _ => {
        fn start_stepping() {}
    }
}

thread_local! {
    /// The probe that observes this thread, or null.
    static CURRENT: Cell<*const Probe> = const { Cell::new(ptr::null()) };
}

/// Counts of what one thread has done. Other threads can read them meanwhile.
#[derive(Default)]
pub struct Probe {
    allocator_calls: AtomicUsize,
    locks: AtomicUsize,
    spin_hints: AtomicUsize,
    yields: AtomicUsize,
    /// All but yields.
    system_calls: AtomicUsize,
    /// The system calls that wait on a futex.
    sleeps: AtomicUsize,
    is_frozen: AtomicBool,
    is_detached: AtomicBool,
    clock_nanos: AtomicU64,
    /// While the thread is in a function that is left out: the stack pointer at its entry.
    ignored_frame: AtomicUsize,
}

impl Probe {
    pub fn observe<T>(&self, call: impl FnOnce() -> T) -> T {
        self.clock_nanos.store(Instant::now().as_nanos(), SeqCst);
        with_current(self, call)
    }

    /// Whether the thread has done what each of the table's `COLUMNS` names.
    pub fn effects(&self) -> [bool; 5] {
        [&self.allocator_calls, &self.locks, &self.spin_hints, &self.yields, &self.system_calls]
            .map(|count| count.load(SeqCst) != 0)
    }

    pub fn spin_hints(&self) -> usize {
        self.spin_hints.load(SeqCst)
    }

    pub fn yields(&self) -> usize {
        self.yields.load(SeqCst)
    }

    /// How often the thread has gone to sleep, counting a system call that it is about to make.
    pub fn sleeps(&self) -> usize {
        self.sleeps.load(SeqCst)
    }

    /// Lets the observed thread run the rest of its call unseen, which is far quicker.
    pub fn detach(&self) {
        self.is_detached.store(true, SeqCst);
    }

    /// Holds the observed thread before its next instruction, or lets it go on.
    pub fn set_frozen(&self, is_frozen: bool) {
        self.is_frozen.store(is_frozen, SeqCst);
    }
}

/// Runs part of an observed call out of the probe's sight.
pub fn unobserved<T>(call: impl FnOnce() -> T) -> T {
    with_current(ptr::null(), call)
}

/// Whether this processor and kernel let a thread step through itself.
pub fn works() -> bool {
    let probe = Probe::default();
    probe.observe(Instant::now).as_nanos() == probe.clock_nanos.load(SeqCst)
}

fn with_current<T>(probe: *const Probe, call: impl FnOnce() -> T) -> T {
    struct Restore(*const Probe);
    impl Drop for Restore {
        fn drop(&mut self) {
            switch_to(self.0);
        }
    }

    let _restore = Restore(CURRENT.get());
    switch_to(probe);
    call()
}

/// Stepping ends by itself at the first instruction that has no probe.
fn switch_to(probe: *const Probe) {
    // SAFETY: it is this thread's own cell. The write is volatile because the signal handler reads it.
    CURRENT.with(|current| unsafe { current.as_ptr().write_volatile(probe) });
    if !probe.is_null() {
        start_stepping();
    }
}
