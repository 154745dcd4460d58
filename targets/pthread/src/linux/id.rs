//! The kernel's ids for threads, which a `fork` changes.
//!
//! In the child, the thread that forked is the main thread and has a new id. The other threads are
//! gone, and their ids still name the parent's threads.
//!
//! The statics are `Relaxed`: they are written only before the port is ready, and in a child that
//! has one thread.

use core::sync::atomic::{AtomicI32, AtomicU32, AtomicUsize, Ordering::Relaxed};

use libc::pid_t;

use crate::{process, require};

static MAIN: AtomicI32 = AtomicI32::new(0);
/// How many forks lie between this process and the one that loaded the port.
static GENERATION: AtomicU32 = AtomicU32::new(0);
/// The `pthread_t` of the thread that made the last fork, which a fork does not change.
static SURVIVOR: AtomicUsize = AtomicUsize::new(0);
/// The first generation that `SURVIVOR` lived in. An earlier thread may have had its `pthread_t`.
static SURVIVOR_SINCE: AtomicU32 = AtomicU32::new(0);

/// Identifies one thread, in its process and in the children of that.
///
/// Its fields are `Relaxed`: whoever hands the thread to others orders them after `attach`.
#[derive(Debug, Default)]
pub struct Id {
    kernel: AtomicI32,
    generation: AtomicU32,
    pthread: AtomicUsize,
}

impl Id {
    #[inline]
    pub fn attach(&self) {
        process::ensure_ready();
        self.kernel.store(caller(), Relaxed);
        self.generation.store(GENERATION.load(Relaxed), Relaxed);
        self.pthread.store(pthread_self(), Relaxed);
    }

    /// The kernel's id for the thread, unless a fork has left the thread behind.
    #[inline]
    pub fn get(&self) -> Option<pid_t> {
        let generation = self.generation.load(Relaxed);
        if generation == GENERATION.load(Relaxed) {
            return Some(self.kernel.load(Relaxed));
        }
        let survived = self.pthread.load(Relaxed) == SURVIVOR.load(Relaxed)
            && generation >= SURVIVOR_SINCE.load(Relaxed);
        survived.then(main)
    }
}

/// The main thread's id, which is also that of the process.
pub fn main() -> pid_t {
    MAIN.load(Relaxed)
}

/// The calling thread's id.
#[inline]
pub fn caller() -> pid_t {
    let mut clock = 0;
    // SAFETY: `clock` can be written.
    require(unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) });
    // The kernel's number for a thread's clock holds its id, so this takes no system call.
    !(clock >> 3)
}

#[inline]
fn pthread_self() -> usize {
    // SAFETY: it has no precondition.
    unsafe { libc::pthread_self() as usize }
}

pub fn initialise() {
    // SAFETY: it has no precondition.
    MAIN.store(unsafe { libc::getpid() }, Relaxed);
}

/// Called in the child of a fork, before it has a second thread.
pub fn in_child() {
    initialise();
    let parents = GENERATION.fetch_add(1, Relaxed);
    if SURVIVOR.swap(pthread_self(), Relaxed) != pthread_self() {
        SURVIVOR_SINCE.store(parents, Relaxed);
    }
}
