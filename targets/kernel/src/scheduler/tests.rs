//! Random operations on the scheduler, held to what it promises.

extern crate std;

use core::cell::RefCell;
use std::vec::Vec;

use super::*;

std::thread_local! {
    static ASKED: RefCell<[bool; 2]> = const { RefCell::new([false; 2]) };
}

struct Cores<const N: usize>;

impl<const N: usize> Machine for Cores<N> {
    const CORES: usize = N;
    const SLICES: bool = true;

    fn request_switch(core: usize) {
        ASKED.with_borrow_mut(|asked| asked[core] = true);
    }

    fn request_slice() {}
}

fn start<const N: usize>() -> Scheduler {
    let scheduler = Scheduler::new();
    (0..N).for_each(|core| scheduler.add_core(core, Thread::leaked((Policy::Fifo, 0), 1 << core)));
    scheduler
}

fn parked(policy: Policy, level: u32, cores: u8) -> &'static Thread {
    let thread = Thread::leaked((policy, 1 << level), cores);
    thread.state.set(State::Parked);
    thread
}

/// The threads in a core's queue, in the order in which it would run them.
fn queued(scheduler: &Scheduler, core: usize) -> Vec<&'static Thread> {
    let mut threads = Vec::new();
    for ring in scheduler.cores[core].queue.iter().rev() {
        let before = |node| ring.before(node, link(core));
        threads.extend(core::iter::successors(before(None), |&node| before(Some(node))));
    }
    threads.reverse();
    threads
}

fn check<const N: usize>(scheduler: &Scheduler, threads: &[&'static Thread]) {
    for core in 0..N {
        let (chosen, queued) = (scheduler.chosen(core), queued(scheduler, core));
        assert!(chosen.state.get() == State::Ready && chosen.cores.get() & 1 << core != 0);
        assert!(queued.iter().all(|it| it.bit.get() <= chosen.bit.get()));
        assert_eq!(
            queued.iter().fold(0, |bits, it| bits | it.bit.get()),
            scheduler.cores[core].bits.get()
        );
        for thread in threads {
            let waits = thread.state.get() == State::Ready
                && thread.cores.get() & 1 << core != 0
                && scheduler.core_of::<Cores<N>>(thread).is_none();
            assert_eq!(queued.iter().filter(|it| it.is(thread)).count(), waits.into());
        }
    }
    if N == 2 {
        assert!(!scheduler.chosen(0).is(scheduler.chosen(1)));
        assert!(!scheduler.current(0).unwrap().is(scheduler.current(1).unwrap()));
    }
    if ASKED.with_borrow(|asked| asked == &[false; 2]) {
        assert!((0..N).all(|core| scheduler.current(core).unwrap().is(scheduler.chosen(core))));
    }
}

fn shuffle<const N: usize>(seed: u64) {
    let (scheduler, random) = (start::<N>(), &mut fastrand::Rng::with_seed(seed));
    let level = |random: &mut fastrand::Rng| [0, 7, 7, 7, 31][random.usize(..5)];
    let threads = Vec::from_iter((0..7).map(|index| {
        let policy = if index % 2 == 0 { Policy::Fifo } else { Policy::RoundRobin };
        parked(policy, level(random), random.u8(1..1 << N))
    }));
    for _ in 0..2000 {
        let (thread, core) = (threads[random.usize(..threads.len())], random.usize(..N));
        let running = scheduler
            .current(core)
            .filter(|it| it.bit.get() != 0 && it.state.get() == State::Ready);
        let has_switched = !ASKED.with_borrow(|asked| asked[core]);
        match (random.u8(..9), running.filter(|_| N == 2 || has_switched)) {
            (0 | 1, _) if thread.state.get() != State::Ready => scheduler.wake::<Cores<N>>(thread),
            (2, Some(running)) => scheduler.block::<Cores<N>>(running, State::Parked),
            (3, _) => scheduler.change::<Cores<N>>(thread, || thread.bit.set(1 << level(random))),
            (4, _) => {
                scheduler.change::<Cores<N>>(thread, || thread.cores.set(random.u8(1..1 << N)))
            }
            (5, _) => _ = scheduler.end_slice::<Cores<N>>(),
            _ if !has_switched => {
                ASKED.with_borrow_mut(|asked| asked[core] = false);
                scheduler.switch::<Cores<N>>(core);
            }
            _ => {}
        }
        check::<N>(&scheduler, &threads);
    }
}

#[test]
fn the_most_urgent_ready_threads_run() {
    for seed in 0..20 {
        shuffle::<1>(seed);
        shuffle::<2>(seed);
    }
}

#[test]
fn a_preempted_thread_keeps_its_place_unless_it_takes_turns() {
    for (policy, resumes) in [(Policy::Fifo, 0), (Policy::RoundRobin, 1)] {
        let (scheduler, urgent) = (start::<1>(), parked(Policy::Fifo, 9, 1));
        let equals = [(); 3].map(|()| parked(policy, 5, 1));
        equals.iter().chain([&urgent]).for_each(|thread| scheduler.wake::<Cores<1>>(thread));
        scheduler.block::<Cores<1>>(urgent, State::Parked);
        assert!(scheduler.chosen(0).is(equals[resumes]));
    }
}

#[test]
fn pinned_and_free_equals_share_a_core_in_order() {
    let scheduler = start::<2>();
    scheduler.wake::<Cores<2>>(parked(Policy::Fifo, 9, 0b10));
    let equals = [0b01, 0b11, 0b01].map(|cores| parked(Policy::RoundRobin, 5, cores));
    equals.iter().for_each(|thread| scheduler.wake::<Cores<2>>(thread));
    for turn in 0..7 {
        assert!(scheduler.chosen(0).is(equals[turn % 3]));
        assert!(scheduler.end_slice::<Cores<2>>());
    }
}

#[test]
fn a_thread_whose_loan_ends_stays_ahead_of_its_equals() {
    let (scheduler, owner) = (start::<1>(), parked(Policy::Fifo, 9, 1));
    [owner, parked(Policy::Fifo, 5, 1)].iter().for_each(|it| scheduler.wake::<Cores<1>>(it));
    scheduler.change::<Cores<1>>(owner, || owner.bit.set(1 << 5));
    assert!(scheduler.chosen(0).is(owner));
}
