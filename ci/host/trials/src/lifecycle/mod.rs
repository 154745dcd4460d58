//! Seeded random lives of one slot, against the table of its transitions.

mod puppet;

use std::{collections::HashSet, time::Duration};

use fastrand::Rng;
use threadbare::{
    Context, WaitError,
    thread::{JoinError, JoinHandle, Slot, SpawnCause, State, State::*, StopToken},
};

use self::{
    Event::*,
    puppet::{Order, Puppet, Report, Strings},
};
use crate::{WATCHDOG, eventually};

static SLOT: Slot<4096> = Slot::new();

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Event {
    Spawn,
    InitSucceeds,
    InitSucceedsAfterStop,
    InitFails,
    Stop,
    /// By the token of an earlier thread of the slot.
    StaleStop,
    Suspend,
    Resume,
    RunEnds,
    ExitEnds,
    Join,
    Detach,
}

/// Every transition that can happen. The trial must meet each, and no other.
const TABLE: &[(&[State], Event, Option<State>)] = &[
    (&[Idle, Stopped], Spawn, Some(Starting)),
    (&[Starting], InitSucceeds, Some(Running)),
    (&[Starting], InitSucceedsAfterStop, Some(Stopping)),
    (&[Starting], InitFails, Some(Idle)),
    (&[Running], Stop, Some(Stopping)),
    (&[Starting, Stopping, Stopped], Stop, UNCHANGED),
    (&[Running, Stopping, Stopped], StaleStop, UNCHANGED),
    (&[Running, Stopping, Stopped], Suspend, UNCHANGED),
    (&[Running, Stopping, Stopped], Resume, UNCHANGED),
    (&[Running, Stopping], RunEnds, Some(Stopping)),
    (&[Stopping], ExitEnds, Some(Stopped)),
    (&[Running, Stopping], Join, UNCHANGED),
    (&[Stopped], Join, Some(Idle)),
    (&[Running, Stopping, Stopped], Detach, UNCHANGED),
];
const UNCHANGED: Option<State> = None;

/// What the table says of the slot, and what has happened so far.
struct Model {
    rng: Rng,
    state: State,
    met: HashSet<(State, Event)>,
    stale: Vec<StopToken<'static>>,
}

impl Model {
    fn apply(&mut self, event: Event) -> State {
        let row = TABLE.iter().find(|(from, on, _)| *on == event && from.contains(&self.state));
        let (.., to) = row.unwrap_or_else(|| panic!("no {event:?} when {}", self.state));
        self.met.insert((self.state, event));
        self.state = to.unwrap_or(self.state);
        self.state
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }
}

/// A thread whose `init` has succeeded.
struct Life {
    strings: Strings,
    token: StopToken<'static>,
    handle: Option<JoinHandle<'static, Puppet>>,
    in_exit: bool,
    stopped: bool,
    suspended: bool,
    /// It has begun a checkpoint that has not returned.
    in_checkpoint: bool,
    panicked: bool,
    overdue: bool,
}

fn spawn(cx: &Context, model: &mut Model) -> Option<Life> {
    let (puppet, strings) = puppet::new();
    let stopped = model.rng.u8(..4) == 0;
    let end = model.pick(&[Order::Return, Order::Return, Order::Return, Order::Fail, Order::Panic]);
    stopped.then(|| strings.order(Order::StopSelf));
    strings.order(end);
    let spawned = SLOT.start(cx, "puppet", puppet);
    strings.expect(Report::Entered("init", model.apply(Spawn)));
    stopped.then(|| strings.expect(Report::Stopped(model.apply(Stop))));

    let handle = spawned.map_err(|error| error.cause);
    if end != Order::Return {
        let cause =
            if end == Order::Fail { SpawnCause::Init("as told") } else { SpawnCause::Panicked };
        assert_eq!((handle.unwrap_err(), SLOT.state()), (cause, model.apply(InitFails)));
        strings.expect(Report::Dropped);
        return None;
    }
    let state = model.apply(if stopped { InitSucceedsAfterStop } else { InitSucceeds });
    strings.expect(Report::Entered("run", state));
    let handle = handle.unwrap();
    Some(Life {
        strings,
        token: handle.stop_token(),
        handle: Some(handle),
        stopped,
        in_exit: false,
        suspended: false,
        in_checkpoint: false,
        panicked: false,
        overdue: false,
    })
}

impl Life {
    fn step(&mut self, cx: &Context, model: &mut Model) {
        let takes_orders = model.state != Stopped && !self.in_checkpoint;
        match (model.rng.u8(..16), &self.handle) {
            (0, _) => {
                model.pick(&[StopToken::stop, StopToken::stop_from_interrupt])(&self.token);
                self.stopped = true;
                model.apply(Stop);
            }
            (1, _) if !model.stale.is_empty() => {
                model.stale[model.rng.usize(..model.stale.len())].stop();
                model.apply(StaleStop);
            }
            (2..=5, Some(handle)) => {
                self.suspended = model.rng.bool();
                if self.suspended {
                    handle.suspend()
                } else {
                    handle.resume()
                }
                model.apply(if self.suspended { Suspend } else { Resume });
            }
            (6..=8, _) if takes_orders => {
                self.strings.order(Order::Checkpoint);
                self.in_checkpoint = true;
            }
            (9..=11, _) if takes_orders => self.end_method(model),
            (12 | 13, Some(_)) => self.join(cx, model),
            (14, Some(_)) => self.let_go(model),
            (15, _) => {
                let refused = SLOT.spawn(cx, "second", |_| ()).unwrap_err();
                assert_eq!(refused.cause, SpawnCause::SlotInUse);
            }
            _ => {}
        }
        self.check(model.state);
    }

    fn end_method(&mut self, model: &mut Model) {
        let order = model.pick(&[Order::Return, Order::Return, Order::Panic]);
        self.panicked |= order == Order::Panic;
        self.strings.order(order);
        if !std::mem::replace(&mut self.in_exit, true) {
            return self.strings.expect(Report::Entered("exit", model.apply(RunEnds)));
        }
        let state = model.apply(ExitEnds);
        eventually(|| SLOT.state() == state);
        self.handle.is_none().then(|| self.strings.expect(Report::Dropped));
    }

    fn join(&mut self, cx: &Context, model: &mut Model) {
        let Some(handle) = &mut self.handle else { return };
        // A thread that has stopped can be joined once the kernel has let go of it.
        let patience = if model.state == Stopped { WATCHDOG } else { Duration::ZERO };
        let joined = handle.join(&cx.timeout(patience)).map(drop);
        if model.apply(Join) != Idle {
            self.overdue = true;
            return assert_eq!(joined, Err(JoinError::Wait(WaitError::TimedOut)));
        }
        assert_eq!(joined, if self.panicked { Err(JoinError::Panicked) } else { Ok(()) });
        assert_eq!(handle.join(cx).map(drop), Err(JoinError::AlreadyJoined));
        self.strings.expect(Report::Dropped);
        self.handle = None;
    }

    /// Detaches, or drops an overdue handle, which stops the thread as well.
    fn let_go(&mut self, model: &mut Model) {
        let Some(handle) = self.handle.take() else { return };
        if self.overdue {
            drop(handle);
            self.stopped = true;
            model.apply(Stop);
        } else {
            handle.detach();
        }
        (model.apply(Detach) == Stopped).then(|| self.strings.expect(Report::Dropped));
    }

    fn check(&mut self, state: State) {
        let held = self.in_checkpoint && self.suspended && !self.stopped;
        if self.in_checkpoint && !held {
            let heeded = self.stopped && !self.in_exit;
            let result = if heeded { Err(WaitError::Stopped) } else { Ok(()) };
            self.strings.expect(Report::Checkpoint(result));
            self.in_checkpoint = false;
        }
        if let Some(handle) = &self.handle {
            held.then(|| eventually(|| handle.is_suspended()));
            assert_eq!((handle.is_suspended(), handle.state()), (held, state));
        }
        assert_eq!(SLOT.state(), state);
        assert_eq!(self.token.state(), if state == Idle { Stopped } else { state });
        self.strings.expect_silence();
    }
}

pub fn random_lives_follow_the_transition_table(cx: &Context) {
    let cx = &cx.timeout(WATCHDOG);
    let mut model =
        Model { rng: Rng::with_seed(1), state: Idle, met: HashSet::new(), stale: Vec::new() };
    for _ in 0..300 {
        let Some(mut life) = spawn(cx, &mut model) else { continue };
        while life.handle.is_some() || matches!(model.state, Running | Stopping) {
            life.step(cx, &mut model);
        }
        assert!(model.stale.iter().all(|token| token.state() == Stopped));
        model.stale.push(life.token);
    }
    // This joins a last thread that was detached.
    drop(SLOT.spawn(cx, "last", |_| ()).unwrap());
    let rows = TABLE.iter().flat_map(|(from, on, _)| from.iter().map(|from| (*from, *on)));
    assert_eq!(Vec::from_iter(rows.filter(|row| !model.met.contains(row))), []);
}
