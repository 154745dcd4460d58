//! Random chains of mutexes and changes of priority, held against the rule: a thread runs at the
//! greatest of its own priority and those at which the waiters for its mutexes run.

use std::{array, time::Duration};

use proptest::{prelude::*, test_runner::RngSeed};
use threadbare::{
    Context, Instant, Priority, WaitError,
    channel::spsc::{Channel, Receiver},
    sync::{LockError, Mutex},
    thread,
};

use crate::port;

const THREADS: usize = 7;
const MUTEXES: usize = 6;

#[derive(Clone, Copy, Debug)]
enum Step {
    /// Locks a mutex, and gives up after so many ticks.
    Lock(usize, u64),
    /// Releases the mutex that it locked last.
    Unlock,
    SetOwnPriority(u8),
    /// The test sets the thread's priority, through its handle.
    SetPriority(u8),
    Tick,
}

/// What a thread holds and waits for, and why its last lock failed.
#[derive(Clone, Debug, Default, PartialEq)]
struct Status {
    holds: Vec<usize>,
    waits: Option<(usize, Instant)>,
    error: Option<LockError>,
}

struct World {
    mutexes: [Mutex<()>; MUTEXES],
    statuses: [std::sync::Mutex<Status>; THREADS],
}

impl World {
    /// Carries out one thread's steps, until one is `Unlock`.
    fn obey(&self, cx: &Context, me: usize, steps: &mut Receiver<'_, Step>) {
        let status = || self.statuses[me].lock().unwrap();
        loop {
            match steps.recv(cx) {
                Ok(Step::Lock(mutex, ticks)) => {
                    let deadline = Instant::now() + Duration::from_nanos(ticks);
                    status().waits = Some((mutex, deadline));
                    let locked = self.mutexes[mutex].lock(&cx.until(deadline), |()| {
                        status().waits = None;
                        status().holds.push(mutex);
                        self.obey(cx, me, steps);
                        status().holds.pop();
                    });
                    status().waits = None;
                    status().error = locked.err();
                }
                Ok(Step::SetOwnPriority(level)) => cx.set_priority(Priority::Fifo(level)).unwrap(),
                _ => return,
            }
        }
    }
}

#[derive(Default)]
struct Model {
    own: [u8; THREADS],
    statuses: [Status; THREADS],
    /// The threads that wait, in the order in which they came to their present priority.
    line: Vec<usize>,
}

impl Model {
    fn owner(&self, mutex: usize) -> Option<usize> {
        self.statuses.iter().position(|status| status.holds.contains(&mutex))
    }

    /// The owner of the mutex for which a thread waits.
    fn blocker(&self, thread: usize) -> Option<usize> {
        self.owner(self.statuses[thread].waits?.0)
    }

    fn priority(&self, thread: usize) -> u8 {
        let lenders = (0..THREADS).filter(|&other| self.blocker(other) == Some(thread));
        lenders.map(|other| self.priority(other)).fold(self.own[thread], u8::max)
    }

    /// Makes a change, after which those whose priority it changed are behind their new equals.
    fn change(&mut self, change: impl FnOnce(&mut Self)) {
        let before: [u8; THREADS] = array::from_fn(|thread| self.priority(thread));
        change(self);
        let mut line = std::mem::take(&mut self.line);
        line.retain(|&thread| self.statuses[thread].waits.is_some());
        line.sort_by_key(|&thread| self.priority(thread) != before[thread]);
        self.line = line;
    }

    fn lock(&mut self, thread: usize, mutex: usize, deadline: Instant) {
        let mut chain = std::iter::successors(self.owner(mutex), |&owner| self.blocker(owner));
        if chain.any(|owner| owner == thread) {
            self.statuses[thread].error = Some(LockError::Deadlock);
        } else if self.owner(mutex).is_none() {
            self.statuses[thread].holds.push(mutex);
        } else {
            self.statuses[thread].waits = Some((mutex, deadline));
            self.line.push(thread);
        }
    }

    fn unlock(&mut self, thread: usize) {
        let mutex = *self.statuses[thread].holds.last().unwrap();
        let waits = |&&other: &&usize| self.statuses[other].waits.is_some_and(|it| it.0 == mutex);
        let next =
            self.line.iter().filter(waits).rev().max_by_key(|&&it| self.priority(it)).copied();
        self.statuses[thread].holds.pop();
        self.statuses[thread].error = None;
        if let Some(next) = next {
            self.statuses[next].waits = None;
            self.statuses[next].holds.push(mutex);
        }
    }

    fn expire(&mut self, now: Instant) {
        for status in &mut self.statuses {
            if status.waits.take_if(|(_, deadline)| *deadline <= now).is_some() {
                status.error = Some(WaitError::TimedOut.into());
            }
        }
    }
}

fn play(cx: &Context, steps: Vec<(usize, Step)>) {
    let world = &World { mutexes: Default::default(), statuses: Default::default() };
    let channels = [const { Channel::<Step, 1>::new() }; THREADS];
    let mut model = Model::default();
    thread::scope(|scope| {
        let mut threads: [_; THREADS] = array::from_fn(|me| {
            let (tx, mut rx) = channels[me].split().unwrap();
            (tx, port::spawn(cx, scope, 0, move |cx| world.obey(cx, me, &mut rx)))
        });
        for (thread, mut step) in steps {
            let (orders, handle) = &mut threads[thread];
            let (is_free, now) = (model.statuses[thread].waits.is_none(), Instant::now());
            match &mut step {
                Step::Lock(mutex, ticks) if is_free => {
                    // Two that timed out together would race, and the order of equals with them.
                    let due = |ticks| now + Duration::from_nanos(ticks);
                    let is_taken =
                        |at| model.statuses.iter().flat_map(|it| it.waits).any(|it| it.1 == at);
                    *ticks = (*ticks..).find(|&ticks| !is_taken(due(ticks))).unwrap();
                    model.change(|model| model.lock(thread, *mutex, due(*ticks)));
                }
                Step::Unlock if is_free && !model.statuses[thread].holds.is_empty() => {
                    model.change(|model| model.unlock(thread));
                }
                Step::SetOwnPriority(level) if is_free => {
                    model.change(|it| it.own[thread] = *level)
                }
                Step::SetPriority(level) => model.change(|it| it.own[thread] = *level),
                Step::Tick => model.change(|model| model.expire(now + Duration::from_nanos(1))),
                _ => continue,
            }
            match step {
                Step::SetPriority(level) => handle.set_priority(Priority::Fifo(level)).unwrap(),
                Step::Tick => port::advance(1),
                _ => orders.try_send(step).unwrap(),
            }
            port::settle();
            for (index, (_, handle)) in threads.iter().enumerate() {
                let status = world.statuses[index].lock().unwrap().clone();
                let expected =
                    (model.statuses[index].clone(), Priority::Fifo(model.priority(index)));
                assert_eq!((status, handle.info().unwrap().priority), expected, "thread {index}");
            }
        }
    });
}

fn step() -> impl Strategy<Value = (usize, Step)> {
    let step = prop_oneof![
        6 => (0..MUTEXES, 1..12u64).prop_map(|(mutex, ticks)| Step::Lock(mutex, ticks)),
        4 => Just(Step::Unlock),
        2 => (0..5u8).prop_map(Step::SetOwnPriority),
        3 => (0..5u8).prop_map(Step::SetPriority),
        1 => Just(Step::Tick),
    ];
    (0..THREADS, step)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 60, rng_seed: RngSeed::Fixed(33), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn priorities_owners_and_deadlocks_follow_the_rule(steps in prop::collection::vec(step(), 0..250)) {
        port::test(|cx| play(cx, steps));
    }
}
