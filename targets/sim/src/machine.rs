//! The simulated kernel: which threads have cores, which takes the next step, and what time it is.
//!
//! Threads pay for their steps in batches, so many steps fall on one instant, and the [`Schedule`]
//! orders those freely. Time passes only when every thread on a core is busy.

mod cores;
mod describe;

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    mem,
};

use fastrand::Rng;
use slab::Slab;

use crate::{
    Simulation,
    lines::Lines,
    schedule::Schedule,
    thread::{Id, State, Thread},
    trace::Trace,
};

/// The CPU time of a step.
const STEP_NANOS: u64 = 5;
/// A thread pays for its steps when it has taken this many, so one that spins lets time pass. It is prime, or
/// interrupts would come at the same point of every lap of some loops.
const STEPS_PER_PAYMENT: u64 = 251;
/// The end of the clock. A sleep until then lasts for ever.
const NEVER: u64 = u64::MAX;
/// It is less than the turn of any thread.
const NO_TURN: i64 = i64::MIN;

pub(crate) struct Machine {
    pub(crate) settings: Simulation,
    pub(crate) threads: Slab<Thread>,
    pub(crate) current: Id,
    /// In nanoseconds.
    pub(crate) now: u64,
    start: u64,
    pub(crate) steps: u64,
    /// Whether some thread holds the port's lock.
    pub(crate) is_locked: bool,
    /// The program's random numbers, apart from the schedule's.
    pub(crate) inputs: Rng,
    pub(crate) lines: Option<Lines>,
    pub(crate) trace: Option<Trace>,
    schedule: Schedule,
    threads_made: u64,
    ready: Vec<Id>,
    deadlines: BTreeSet<(u64, Id)>,
    /// The greatest turn of the threads that could take the next step in place of the current one.
    rival_turn: i64,
    /// Whether the last assignment left a ready thread without a core. Only then do turns affect it.
    is_crowded: bool,
    /// Whether the cores must be assigned again before the next step.
    needs_assignment: bool,
    /// Whether a thread kept its core in the last assignment because it had masked interrupts.
    has_deferred_preemption: bool,
    /// A number for each address that has been shown, since addresses differ from run to run.
    objects: RefCell<HashMap<usize, usize>>,
}

impl Machine {
    pub(crate) fn new(settings: Simulation, now: u64) -> Self {
        let seed = settings.seed.unwrap_or(0);
        Self {
            threads: Slab::new(),
            current: 0,
            now,
            start: now,
            steps: 0,
            is_locked: false,
            inputs: Rng::with_seed(!seed),
            lines: settings.counts_lines.then(Lines::default),
            trace: settings.trace.is_some().then(Trace::default),
            schedule: Schedule::new(seed),
            threads_made: 0,
            ready: Vec::new(),
            deadlines: BTreeSet::new(),
            rival_turn: NO_TURN,
            is_crowded: false,
            needs_assignment: false,
            has_deferred_preemption: false,
            objects: RefCell::default(),
            settings,
        }
    }

    #[inline]
    pub(crate) fn current(&mut self) -> &mut Thread {
        &mut self.threads[self.current]
    }

    /// What the port's clock reads: the time of the last tick.
    pub(crate) fn clock(&self) -> u64 {
        self.now - self.settings.tick.map_or(0, |tick| (self.now - self.start) % tick)
    }

    /// The first end of a `period` at or after `time`. Periods count from the start of the run.
    pub(crate) fn round_up(&self, time: u64, period: u64) -> u64 {
        let since_start = time.saturating_sub(self.start).checked_next_multiple_of(period);
        since_start.unwrap_or(NEVER).saturating_add(self.start)
    }

    /// A bit for each core.
    pub(crate) fn all_cores(&self) -> u64 {
        u64::MAX >> (64 - self.settings.cores)
    }

    /// Adds a thread, which is ready.
    pub(crate) fn add(&mut self, thread: Thread) -> Id {
        let (number, turn) = (self.threads_made, self.schedule.random_turn());
        self.threads_made += 1;
        let id = self.threads.insert(Thread { number, turn, ..thread });
        self.wake(id);
        id
    }

    /// Changes a thread's priority, rank or affinity.
    pub(crate) fn reconfigure(&mut self, id: Id) -> &mut Thread {
        self.needs_assignment = true;
        &mut self.threads[id]
    }

    /// Counts a step of the current thread, and returns whether another thread may be due to take the next.
    #[inline(always)]
    pub(crate) fn step(&mut self) -> bool {
        self.steps += 1;
        let thread = &mut self.threads[self.current];
        thread.unpaid_steps += 1;
        if thread.unpaid_steps == STEPS_PER_PAYMENT {
            thread.busy += mem::take(&mut thread.unpaid_steps) * STEP_NANOS;
        }
        if let Some(delay) = self.schedule.change_point(self.steps) {
            thread.busy += delay * STEP_NANOS;
            self.end_turn(self.current);
            return true;
        }
        if self.schedule.draws_each_step && thread.takes_turns(self.settings.time_slice.is_some()) {
            thread.turn = self.schedule.random_turn();
            if thread.turn < self.rival_turn {
                self.needs_assignment |= self.is_crowded;
                return true;
            }
        }
        thread.busy != 0 || self.needs_assignment
    }

    /// Counts in advance the next steps at which [`step`](Self::step) would do nothing else, and returns
    /// their number. [`uncount`](Self::uncount) must follow before anything else.
    #[inline]
    pub(crate) fn count_quiet_steps(&mut self) -> u64 {
        if self.lines.is_some() || self.schedule.draws_each_step && self.rival_turn != NO_TURN {
            return 0;
        }
        let to_change_point = self.schedule.next_change_point() - self.steps;
        let thread = &mut self.threads[self.current];
        let quiet = to_change_point.min(STEPS_PER_PAYMENT - thread.unpaid_steps) - 1;
        thread.unpaid_steps += quiet;
        self.steps += quiet;
        quiet
    }

    /// Takes back quiet steps that the current thread did not take.
    #[inline]
    pub(crate) fn uncount(&mut self, steps: u64) {
        self.steps -= steps;
        self.current().unpaid_steps -= steps;
    }

    /// Takes a step that lasts for `nanos`.
    #[inline]
    pub(crate) fn spend(&mut self, nanos: u64) {
        self.step();
        self.current().busy = self.current().busy.saturating_add(nanos);
    }

    /// Puts a thread behind its equals.
    pub(crate) fn requeue(&mut self, id: Id) {
        self.threads[id].turn = self.schedule.last_turn();
        self.needs_assignment |= self.is_crowded;
    }

    fn end_turn(&mut self, id: Id) {
        if self.threads[id].takes_turns(self.settings.time_slice.is_some()) {
            self.requeue(id);
        }
    }

    /// Undoes one masking of interrupts by the current thread.
    pub(crate) fn unmask(&mut self) {
        self.current().masks -= 1;
        self.needs_assignment |= self.has_deferred_preemption;
    }

    /// Takes the current thread off its core, until it is woken or the deadline comes.
    pub(crate) fn block(&mut self, state: State, deadline: Option<u64>) {
        let id = self.current;
        let thread = self.reconfigure(id);
        (thread.state, thread.deadline, thread.has_core) = (state, deadline, false);
        self.ready.retain(|&other| other != id);
        self.deadlines.extend(deadline.map(|deadline| (deadline, id)));
        self.trace_state(id);
    }

    fn wake(&mut self, id: Id) {
        let has_time_slices = self.settings.time_slice.is_some();
        let thread = self.reconfigure(id);
        thread.state = State::Ready;
        let takes_turns = thread.takes_turns(has_time_slices);
        if let Some(deadline) = thread.deadline.take() {
            self.deadlines.remove(&(deadline, id));
        }
        if !takes_turns {
            self.requeue(id);
        }
        self.ready.push(id);
    }

    pub(crate) fn unpark(&mut self, id: Id) {
        self.threads[id].tokens += 1;
        if self.threads[id].state == State::Parked {
            self.wake(id);
        }
    }

    /// The current thread has returned.
    pub(crate) fn finish(&mut self) {
        self.block(State::Ended, None);
        let joining = State::Joining(self.current);
        let joiner = self.current().joiner;
        if let Some(joiner) = joiner.filter(|&joiner| self.threads[joiner].state == joining) {
            self.wake(joiner);
        }
    }

    /// Makes the thread that takes the next step current, and lets time pass until there is one.
    ///
    /// # Errors
    ///
    /// With a report, if there will never be one, or the steps have run out.
    pub(crate) fn pick(&mut self) -> Result<(), String> {
        if self.steps > self.settings.step_limit {
            let limit = self.settings.step_limit;
            return Err(self.report(&format!("the program did not end within {limit} steps")));
        }
        loop {
            if mem::take(&mut self.needs_assignment) {
                self.assign_cores();
            }
            let (mut first, mut first_turn, mut second_turn) = (0, NO_TURN, NO_TURN);
            for &id in &self.ready {
                let thread = &self.threads[id];
                let turn = if thread.has_core && thread.busy == 0 { thread.turn } else { NO_TURN };
                first = if turn > first_turn { id } else { first };
                (first_turn, second_turn) =
                    (first_turn.max(turn), second_turn.max(first_turn.min(turn)));
            }
            if first_turn != NO_TURN {
                (self.current, self.rival_turn) = (first, second_turn);
                if self.is_crowded {
                    self.rival_turn = self.turns_of_waiting_equals().fold(second_turn, i64::max);
                }
                self.trace_step();
                return Ok(());
            }
            if !self.advance() {
                return Err(self.report("no thread can ever run again"));
            }
        }
    }

    fn running(&self) -> impl Iterator<Item = Id> {
        self.ready.iter().copied().filter(|&id| self.threads[id].has_core)
    }

    fn turns_of_waiting_equals(&self) -> impl Iterator<Item = i64> {
        let rank = self.threads[self.current].rank;
        let ready = self.ready.iter().map(|&id| &self.threads[id]);
        ready.filter(move |other| !other.has_core && other.rank == rank).map(|other| other.turn)
    }

    /// Moves time on to the next event, or returns false if none is to come.
    fn advance(&mut self) -> bool {
        let slice = self.settings.time_slice.filter(|_| self.is_crowded);
        let end_of_slice = slice.map_or(NEVER, |slice| self.round_up(self.now + 1, slice));
        let deadline = self.deadlines.first().map_or(NEVER, |&(deadline, _)| deadline);
        let ends_of_work = self.running().map(|id| self.now.saturating_add(self.threads[id].busy));
        let next = ends_of_work.fold(end_of_slice.min(deadline), u64::min);
        if next == NEVER {
            return false;
        }

        let passed = next - mem::replace(&mut self.now, next);
        for index in 0..self.ready.len() {
            let id = self.ready[index];
            let thread = &mut self.threads[id];
            if thread.has_core {
                thread.busy -= passed;
                thread.cpu_time += passed;
                if end_of_slice == next {
                    self.end_turn(id);
                }
            }
        }
        while let Some(&(_, id)) = self.deadlines.first().filter(|&&(at, _)| at <= next) {
            self.wake(id);
        }
        true
    }
}
