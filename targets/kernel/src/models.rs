//! `loom` models of the handshake between two cores: the shipped lock, around the shipped scheduler.

extern crate std;

use std::sync::Arc;

use loom::{
    cell::UnsafeCell,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

use crate::{
    lock::CoreLock,
    scheduler::{Machine, Scheduler},
    thread::{Policy, State, Thread},
};

loom::lazy_static! {
    /// Each core's pending switch. Like an interrupt, it orders no memory.
    static ref PENDING: [AtomicBool; 2] = Default::default();
}

struct Two {
    lock: CoreLock,
    /// Loom objects if two cores reach it without the lock between them.
    scheduler: UnsafeCell<Scheduler>,
    threads: [&'static Thread; 2],
    /// What a switch saves for each thread, outside the lock.
    registers: [UnsafeCell<u32>; 2],
}

// SAFETY: the models exist to check this.
unsafe impl Sync for Two {}
// SAFETY: as above.
unsafe impl Send for Two {}

impl Machine for Two {
    const CORES: usize = 2;
    const SLICES: bool = false;

    fn request_switch(core: usize) {
        PENDING[core].swap(true, Relaxed);
    }

    fn request_slice() {}
}

impl Two {
    /// Thread `n` runs on core `n`, and may run on no other.
    fn new() -> Arc<Self> {
        let threads = [0, 1].map(|core| Thread::leaked((Policy::Fifo, 2), 1 << core));
        let scheduler = Scheduler::new();
        (0..2).for_each(|core| {
            scheduler.add_core(core, Thread::leaked((Policy::Fifo, 0), 1 << core))
        });
        for (core, thread) in threads.iter().enumerate() {
            scheduler.wake::<Self>(thread);
            scheduler.switch::<Self>(core);
            PENDING[core].swap(false, Relaxed);
        }
        let (lock, scheduler) = (CoreLock::default(), UnsafeCell::new(scheduler));
        Arc::new(Self { lock, scheduler, threads, registers: Default::default() })
    }

    fn locked<T>(&self, core: usize, work: impl FnOnce(&Scheduler) -> T) -> T {
        assert!(self.lock.acquire(core));
        // SAFETY: the lock is held, which loom checks.
        let result = self.scheduler.with_mut(|scheduler| work(unsafe { &*scheduler }));
        self.lock.release(core);
        result
    }

    fn touch_registers(&self, thread: &Thread) {
        let index = self.threads.iter().position(|it| it.is(thread));
        index.inspect(|&index| self.registers[index].with_mut(|_| ()));
    }

    /// Does what `PendSV` does, for as long as it is pending.
    fn serve(&self, core: usize, current: &mut &'static Thread) {
        while PENDING[core].swap(false, Relaxed) {
            self.touch_registers(current);
            *current = self.locked(core, |scheduler| scheduler.switch::<Self>(core));
            self.touch_registers(current);
        }
    }
}

/// Has each core do one thing under the lock, and returns which threads run once all is quiet.
fn model(act: fn(&Two, &Scheduler, usize), check: fn(&Two, [&Thread; 2])) {
    struct Running(&'static Thread);
    // SAFETY: it is only used after a join.
    unsafe impl Send for Running {}

    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(move || {
        let two = Two::new();
        let run = move |two: &Two, core: usize| {
            let mut current = two.threads[core];
            two.locked(core, |scheduler| act(two, scheduler, core));
            two.serve(core, &mut current);
            Running(current)
        };
        let shared = Arc::clone(&two);
        let second = thread::spawn(move || run(&shared, 1));
        let mut current = [run(&two, 0).0, second.join().unwrap().0];
        for core in [0, 1, 0, 1] {
            two.serve(core, &mut current[core]);
        }
        check(&two, current);
    });
}

#[test]
fn the_lock_excludes_and_nests() {
    loom::model(|| {
        let two = Two::new();
        let shared = Arc::clone(&two);
        let second = thread::spawn(move || shared.locked(1, |_| assert!(!shared.lock.acquire(1))));
        two.locked(0, |_| ());
        two.locked(0, |_| ());
        second.join().unwrap();
    });
}

#[test]
fn two_threads_swap_cores() {
    model(
        |two, scheduler, core| {
            let thread = two.threads[core];
            scheduler.change::<Two>(thread, || thread.cores.set(2 >> core));
        },
        |two, current| assert!(current[0].is(two.threads[1]) && current[1].is(two.threads[0])),
    );
}

#[test]
fn a_thread_that_is_still_parking_is_woken_on_the_other_core() {
    model(
        |two, scheduler, core| {
            let sleeper = two.threads[0];
            if core == 1 {
                // It gives the sleeper a token and its own core.
                scheduler.block::<Two>(two.threads[1], State::Parked);
                scheduler.change::<Two>(sleeper, || sleeper.cores.set(0b10));
                match sleeper.state.get() {
                    State::Parked => scheduler.wake::<Two>(sleeper),
                    _ => sleeper.tokens.set(1),
                }
            } else if sleeper.tokens.take() == 0 {
                scheduler.block::<Two>(sleeper, State::Parked);
            }
        },
        |two, current| assert!(current[0].bit.get() == 0 && current[1].is(two.threads[0])),
    );
}
