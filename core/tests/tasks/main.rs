//! The scheduler at sizes, and with facilities, that only a host has. The conformance suite has the
//! tests that every board runs.
#![cfg(not(loom))]

mod borrowing;
mod dead_ends;
mod layouts;
mod loops;
#[cfg(feature = "trace")]
mod profiler;
mod random;
mod scopes;
#[cfg(feature = "async")]
mod wakers;

use std::time::Duration;

use threadbare::{
    Context,
    task::{Scheduler, SchedulerView},
    thread::{self, Slot},
};

threadbare::port!(threadbare_std::Std);

/// Runs `body` as an attached thread, and fails if it hangs.
fn watched(body: impl FnOnce(&Context) + Send + 'static) {
    let (alive, ended) = std::sync::mpsc::channel::<()>();
    let test = std::thread::Builder::new().stack_size(64 << 20).spawn(move || {
        let _alive = alive;
        threadbare::attach("test", body);
    });
    let ended = ended.recv_timeout(Duration::from_secs(100));
    assert_ne!(ended, Err(std::sync::mpsc::RecvTimeoutError::Timeout), "the test hangs");
    test.unwrap().join().unwrap();
}

/// Stands in for a `static`. Like one it stays reachable, so a leak checker reports only real leaks.
fn leak<T>(value: T) -> &'static T {
    static KEPT: std::sync::Mutex<Vec<usize>> = std::sync::Mutex::new(Vec::new());
    let value = Box::leak(Box::new(value));
    KEPT.lock().unwrap().push(std::ptr::from_ref(value).addr());
    value
}

fn scheduler<const TASKS: usize>() -> &'static SchedulerView {
    leak(Scheduler::<TASKS>::new())
}

/// Runs `body` with each number of workers in turn, and checks that it leaves no slot taken.
fn with_workers(
    cx: &Context,
    tasks: &'static SchedulerView,
    counts: &[usize],
    mut body: impl FnMut(),
) {
    let slots: [Slot<{ 1 << 20 }>; 8] = [const { Slot::new() }; 8];
    for &count in counts {
        thread::scope(|scope| {
            let start = |slot| scope.start(cx, slot, "worker", tasks.worker()).unwrap();
            let _workers: Vec<_> = slots[..count].iter().map(start).collect();
            body();
        });
        assert_eq!(tasks.slots_in_use(), 0);
    }
}

/// A seeded generator: SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % limit as u64) as usize
    }
}
