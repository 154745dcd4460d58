//! The port's methods, as calls of the simulated kernel.

use std::{
    mem,
    panic::{self, AssertUnwindSafe},
    ptr::NonNull,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use threadbare_platform::{
    Affinity, Capabilities, CoreInfo, CoreSet, Error, Instant, Port, Priority, Spawn, sim::Event,
};

use crate::{
    executor::{self, step_after, switch_after, with},
    machine::Machine,
    thread::{Id, REAL_TIME, State, Thread, Wait, rank_of},
};

/// The CPU time of a spin hint.
const HINT_NANOS: u32 = 250;

/// The simulator's port.
#[derive(Debug)]
pub struct Sim;

/// The port's state for one thread.
#[derive(Debug, Default)]
pub struct SimThread(AtomicUsize);

impl SimThread {
    fn id(&self) -> Id {
        self.0.load(Relaxed)
    }
}

// SAFETY: a process has one simulation at a time, whose threads share one real thread and so see all of
// each other's writes. Every method that touches a thread or the lock panics elsewhere. A thread that
// is left behind never runs again, its stack is never freed, and no later simulation can meet it.
unsafe impl Port for Sim {
    type Thread = SimThread;

    fn capabilities() -> Capabilities {
        Capabilities {
            threads: true,
            shared_cores: true,
            priorities: true,
            strict_priorities: true,
            real_time: true,
            migration: true,
            unwinding: cfg!(panic = "unwind"),
        }
    }

    unsafe fn spawn(thread: &SimThread, spawn: &Spawn) -> Result<(), Error> {
        let (priority, cores) = (checked(spawn.priority)?, mask(&spawn.affinity)?);
        let Spawn { entry, argument, .. } = *spawn;
        let new = Thread::new(spawn.name.to_string(), priority, cores);
        // SAFETY: the thread calls the entry once, with its argument.
        let id = executor::spawn(new, spawn.stack, move || unsafe { entry(argument) })?;
        step_after(|_| thread.0.store(id, Relaxed));
        Ok(())
    }

    unsafe fn join(thread: &SimThread) {
        join(thread.id(), None);
    }

    unsafe fn join_until(thread: &SimThread, deadline: Instant) -> bool {
        join(thread.id(), Some(on_tick(deadline)))
    }

    unsafe fn is_caller(thread: &SimThread) -> bool {
        with(|machine| machine.current == thread.id())
    }

    unsafe fn attach(thread: &SimThread) {
        with(|machine| {
            thread.0.store(machine.current, Relaxed);
            machine.current().tokens = 0;
        });
    }

    unsafe fn current() -> *const () {
        with(|machine| machine.current().local)
    }

    unsafe fn set_current(pointer: *const ()) {
        with(|machine| machine.current().local = pointer);
    }

    unsafe fn park(_: &SimThread, deadline: Option<Instant>) -> u32 {
        park(deadline.map(on_tick))
    }

    unsafe fn unpark(thread: NonNull<SimThread>) {
        // SAFETY: it is valid until the token can be taken, which is after this.
        let id = unsafe { thread.as_ref() }.id();
        step_after(|machine| machine.unpark(id));
    }

    fn can_block() -> bool {
        with(|machine| machine.current().can_block())
    }

    /// It masks interrupts and spins, as on a microcontroller with several cores.
    unsafe fn lock() -> usize {
        step_after(|_| ());
        with(|machine| machine.current().masks += 1);
        while with(|machine| mem::replace(&mut machine.is_locked, true)) {
            switch_after(|machine| machine.spend(HINT_NANOS.into()));
        }
        0
    }

    unsafe fn unlock(_: usize) {
        step_after(|machine| {
            machine.is_locked = false;
            machine.unmask();
        });
    }

    fn now() -> Instant {
        Instant::from_nanos(step_after(|machine| machine.clock()))
    }

    fn fine_now() -> Instant {
        Instant::from_nanos(step_after(|machine| machine.now))
    }

    fn clock_step() -> Duration {
        Duration::from_nanos(with(|machine| machine.settings.tick.unwrap_or(0)))
    }

    fn yield_now() {
        switch_after(|machine| {
            machine.spend(HINT_NANOS.into());
            if machine.current().can_block() {
                machine.requeue(machine.current);
            }
        });
    }

    fn spins() -> u32 {
        with(|machine| if machine.settings.cores == 1 { 0 } else { 1000 / HINT_NANOS })
    }

    fn cores() -> CoreSet {
        CoreSet::from_mask(with(|machine| machine.all_cores()))
    }

    fn core_info(core: usize) -> CoreInfo {
        with(|machine| machine.settings.topology)(core)
    }

    unsafe fn set_priority(thread: &SimThread, priority: Priority) -> Result<(), Error> {
        let priority = checked(priority)?;
        step_after(|machine| {
            let thread = machine.reconfigure(thread.id());
            (thread.priority, thread.rank) = (priority, rank_of(priority));
        });
        Ok(())
    }

    unsafe fn priority(thread: &SimThread) -> Priority {
        with(|machine| machine.threads[thread.id()].priority_in_force())
    }

    unsafe fn set_affinity(thread: &SimThread, affinity: &Affinity) -> Result<(), Error> {
        let cores = mask(affinity)?;
        step_after(|machine| machine.reconfigure(thread.id()).affinity = cores);
        Ok(())
    }

    unsafe fn affinity(thread: &SimThread) -> CoreSet {
        CoreSet::from_mask(with(|machine| machine.threads[thread.id()].affinity))
    }

    unsafe fn rank(thread: &SimThread) -> i16 {
        with(|machine| machine.threads[thread.id()].rank)
    }

    unsafe fn set_rank(thread: &SimThread, rank: i16) {
        step_after(|machine| machine.reconfigure(thread.id()).rank = rank);
    }

    unsafe fn cpu_time(thread: &SimThread) -> Option<Duration> {
        with(|machine| {
            let thread = &machine.threads[thread.id()];
            Some(Duration::from_nanos(thread.cpu_time))
        })
    }

    fn catch_panic(body: &mut dyn FnMut()) -> bool {
        Self::catch_payload(body).is_some()
    }

    fn catch_payload(body: &mut dyn FnMut()) -> Option<threadbare_platform::Panic> {
        let payload = panic::catch_unwind(AssertUnwindSafe(body)).err()?;
        if !with(|machine| machine.settings.allows_panics) {
            executor::fail_by_panic(&*payload);
        }
        Some(threadbare_platform::Panic::new(payload, panic::resume_unwind))
    }
}

/// Takes the caller's tokens, sleeping until there is one or it is the `deadline`.
pub(crate) fn park(deadline: Option<u64>) -> u32 {
    step_after(|_| ());
    if with(|machine| machine.current().tokens == 0 && !has_passed(machine, deadline)) {
        switch_after(|machine| machine.block(State::Parked, deadline));
    }
    with(|machine| {
        machine.current().wait = None;
        mem::take(&mut machine.current().tokens)
    })
}

/// Waits for a thread to end and frees its id, unless the `deadline` comes first.
pub(crate) fn join(id: Id, deadline: Option<u64>) -> bool {
    let has_ended = |machine: &Machine| machine.threads[id].state == State::Ended;
    step_after(|_| ());
    if with(|machine| !has_ended(machine) && !has_passed(machine, deadline)) {
        switch_after(|machine| {
            machine.threads[id].joiner = Some(machine.current);
            machine.block(State::Joining(id), deadline);
        });
    }
    with(|machine| {
        machine.threads[id].joiner = None;
        has_ended(machine).then(|| machine.threads.remove(id)).is_some()
    })
}

fn has_passed(machine: &Machine, deadline: Option<u64>) -> bool {
    deadline.is_some_and(|deadline| deadline <= machine.now)
}

/// When the clock first reads `deadline` or later.
fn on_tick(deadline: Instant) -> u64 {
    with(|machine| machine.round_up(deadline.as_nanos(), machine.settings.tick.unwrap_or(1)))
}

fn checked(priority: Priority) -> Result<Priority, Error> {
    match priority {
        Priority::Fifo(level) | Priority::RoundRobin(level) if !REAL_TIME.contains(&level) => {
            Err(Error::PriorityOutOfRange { min: *REAL_TIME.start(), max: *REAL_TIME.end() })
        }
        _ => Ok(priority),
    }
}

fn mask(affinity: &Affinity) -> Result<u64, Error> {
    Ok(affinity.resolve(&Sim::cores())?.iter().fold(0, |mask, core| mask | 1 << core))
}

/// Hears what the core does without calling the port.
pub(crate) fn observe(event: &Event) {
    match *event {
        Event::Step => step_after(|_| ()),
        Event::Access { address, is_write } => step_after(|machine| {
            let core = machine.current().last_core;
            machine.lines.iter_mut().for_each(|lines| lines.access(address, core, is_write));
        }),
        Event::Spin => switch_after(|machine| machine.spend(HINT_NANOS.into())),
        Event::Wait { kind, address, thread } => {
            with(|machine| machine.current().wait = Some(Wait { kind, address, thread }));
        }
        Event::Lock(address) => with(|machine| machine.current().mutexes.push(address)),
        Event::Unlock(address) => {
            with(|machine| machine.current().mutexes.retain(|&it| it != address))
        }
    }
}
