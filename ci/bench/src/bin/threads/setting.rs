//! Where the threads run, and what they are made of.

use std::{
    hint::spin_loop,
    sync::{
        Arc, Condvar, Mutex,
        atomic::{AtomicBool, Ordering::*},
        mpsc,
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use bench::Sample;
use threadbare::{
    Affinity, Context,
    thread::{Config, Slot},
};

/// What threadbare gives a thread on a host at the least, and so what the peer asks for.
pub const STACK: usize = 256 * 1024;

pub static SLOT: Slot<STACK> = Slot::new();

#[derive(Clone, Copy)]
pub enum Setting {
    /// Nothing is pinned: placing the threads is part of the work.
    Free,
    OneCpu,
    /// A busy thread for each core competes with them.
    Crowded,
}

impl Setting {
    /// Each setting's name for a case, whose usual one has no `shape`.
    pub fn all(case: &str) -> [(Self, String); 3] {
        [
            (Self::Free, case.into()),
            (Self::OneCpu, format!("shape.{case}.1cpu")),
            (Self::Crowded, format!("shape.{case}.crowded")),
        ]
    }

    /// Our threads do not inherit their spawner's core, as the peer's do.
    pub fn config(self) -> Config {
        Config::new("bench").affinity(match self {
            Self::OneCpu => Affinity::only(first_core()),
            _ => Affinity::Any,
        })
    }

    pub fn run(self, sample: impl FnOnce() -> Sample + Send) -> Sample {
        let done = AtomicBool::new(false);
        let crowd = || {
            while !done.load(Relaxed) {
                spin_loop();
            }
        };
        let pinned = |sample: Box<dyn FnOnce() -> Sample + Send + '_>| {
            core_affinity::set_for_current(core_affinity::CoreId { id: first_core() });
            sample()
        };
        thread::scope(|scope| match self {
            Self::Free => sample(),
            Self::OneCpu => scope.spawn(|| pinned(Box::new(sample))).join().expect("it ends"),
            Self::Crowded => {
                threadbare::thread::cores().iter().for_each(|_| _ = scope.spawn(crowd));
                // The crowd's CPU time would drown the contender's.
                let sample = Sample { cpu: None, ..sample() };
                done.store(true, Relaxed);
                sample
            }
        })
    }
}

fn first_core() -> usize {
    threadbare::thread::cores().iter().next().expect("there is a core")
}

/// Sleeps until the thread is stopped, and returns 1.
pub fn sleep(cx: &Context) -> u64 {
    cx.sleep(Duration::MAX).is_err().into()
}

/// Gives new threads time to fall asleep.
pub fn settle() {
    thread::sleep(Duration::from_micros(150));
}

pub fn builder() -> thread::Builder {
    thread::Builder::new().name("bench".into()).stack_size(STACK)
}

/// Has `spawn` start a thread that calls the given function first, and waits for that call. It is
/// the handshake of a spawn that returns after `init`.
pub fn with_handshake<T>(spawn: impl FnOnce(mpsc::SyncSender<()>) -> std::io::Result<T>) -> T {
    let (started, start) = mpsc::sync_channel(1);
    let thread = spawn(started).expect("it starts");
    start.recv().expect("it reports its start");
    thread
}

/// A standard thread that has started.
pub fn started(body: impl FnOnce() -> u64 + Send + 'static) -> JoinHandle<u64> {
    with_handshake(|started| builder().spawn(move || started.send(()).map_or(0, |()| body())))
}

/// What the floor of a join that can be given up is called. `JoinHandle::join` cannot be.
pub const FLOOR: &str = "floor: park, then join";

/// Starts a standard thread whose last act is to wake its spawner, and returns how to sleep until
/// then and join it. A stop or a deadline could end that sleep.
pub fn announcing(body: impl FnOnce() -> u64 + Send + 'static) -> impl FnOnce() -> u64 {
    let (is_over, spawner) = (Arc::new(AtomicBool::new(false)), thread::current());
    let own = Arc::clone(&is_over);
    let thread = started(move || (body(), own.store(true, Release), spawner.unpark()).0);
    move || {
        while !is_over.load(Acquire) {
            thread::park();
        }
        thread.join().expect("it ends")
    }
}

/// A flag, and a condition variable on which to sleep until it is set.
#[derive(Default)]
pub struct Flag(Arc<(Mutex<bool>, Condvar)>);

impl Flag {
    /// Sleeps until it is set, and returns 1.
    pub fn sleeper(&self) -> impl FnOnce() -> u64 + use<> {
        let shared = Arc::clone(&self.0);
        move || {
            let (flag, changed) = &*shared;
            u64::from(*changed.wait_while(flag.lock().unwrap(), |stop| !*stop).unwrap())
        }
    }

    pub fn set(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_one();
    }
}

/// A standard thread that sleeps on a [`Flag`].
pub struct Sleeper(Flag, JoinHandle<u64>);

impl Sleeper {
    pub fn start() -> Self {
        let flag = Flag::default();
        let thread = started(flag.sleeper());
        Self(flag, thread)
    }

    pub fn signal(&self) {
        self.0.set();
    }

    /// Returns 1.
    pub fn join(self) -> u64 {
        self.1.join().expect("it ends")
    }

    pub fn stop(self) -> u64 {
        self.signal();
        self.join()
    }
}
