//! Many threads in turn, each stopped in some wait.

use std::{convert::Infallible, env, fs, time::Duration};

use threadbare::{
    Context, Instant, Runnable,
    channel::spsc::Channel,
    sync::{Event, Semaphore},
    thread::{self, Slot},
};

use crate::{WATCHDOG, eventually, heap, kernel_threads, until_stopped};

/// Waits in one of several ways, and notes when its `exit` begins.
struct Waiter {
    way: usize,
    exited: Instant,
}

impl Runnable for Waiter {
    type Output = ();
    type Error = Infallible;

    fn run(&mut self, cx: &Context) {
        static CHANNEL: Channel<u8, 1> = Channel::new();
        let (mut tx, mut rx) = CHANNEL.split().unwrap();
        match self.way % 6 {
            0 => until_stopped(cx),
            1 => _ = rx.recv(cx),
            2 => while tx.send(cx, 0).is_ok() {},
            3 => _ = cx.select((&Event::auto_reset(), &Semaphore::new(0))),
            4 => {
                let foreign = std::sync::Once::new();
                cx.on_stop(|| foreign.call_once(|| ()), || foreign.wait());
            }
            _ => {
                while cx.checkpoint().is_ok() {
                    thread::yield_now();
                }
            }
        }
        rx.try_iter().for_each(drop);
        assert!(cx.is_stopped());
    }

    fn exit(&mut self, _: &Context) {
        self.exited = Instant::now();
    }
}

/// Returns the time from the call of `stop` to the start of `exit`.
fn cycle(cx: &Context, way: usize) -> Duration {
    static SLOT: Slot<4096> = Slot::new();
    let mut thread = SLOT.start(cx, "waiter", Waiter { way, exited: Instant::now() }).unwrap();
    let stopped = Instant::now();
    thread.stop();
    thread.join(&cx.timeout(WATCHDOG)).unwrap().runnable.exited.duration_since(stopped)
}

/// What the process holds.
#[derive(Debug, PartialEq)]
struct Holdings {
    heap_bytes: usize,
    descriptors: usize,
    mappings: Option<usize>,
}

impl Holdings {
    fn now() -> Self {
        let mappings = || fs::read_to_string("/proc/self/maps").unwrap().lines().count();
        Self {
            heap_bytes: heap::bytes(),
            descriptors: fs::read_dir("/proc/self/fd").unwrap().count(),
            mappings: env::var_os("SANITIZER").is_none().then(mappings),
        }
    }
}

/// What the C library has handed out, to itself too.
fn c_heap_bytes() -> usize {
    // SAFETY: it takes nothing, and returns plain numbers.
    unsafe { libc::mallinfo2() }.uordblks
}

pub fn starting_and_stopping_leaks_nothing(cx: &Context) {
    let count = env::var("CYCLES").map_or(1000, |count| count.parse().expect("CYCLES"));
    let mut times = Vec::with_capacity(count);
    // The C library keeps the first threads' stacks and arenas for later ones.
    (0..60).for_each(|way| _ = cycle(cx, way));

    let (before, threads, c_heap) = (Holdings::now(), kernel_threads(), c_heap_bytes());
    times.extend((0..count).map(|way| cycle(cx, way)));
    eventually(|| kernel_threads() <= threads);
    assert_eq!(Holdings::now(), before);
    // Its caches vary by a little. The least that a thread can leak is 32 bytes.
    assert!(c_heap_bytes() < c_heap + 16 * count.max(1000), "the C heap grew");

    times.sort();
    let [median, p99, p999, worst] = [500, 990, 999, 1000].map(|at| times[(count - 1) * at / 1000]);
    println!(
        "\nstop to exit in {count} cycles: median {median:.1?}, 99% {p99:.1?}, 99.9% {p999:.1?}, \
         worst {worst:.1?}"
    );
}
