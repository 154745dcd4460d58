//! Sets up the situations in which a call is observed, and compares what it does with its row.

use std::{
    cell::RefCell,
    hint::black_box,
    panic::Location,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    time::Duration,
};

use threadbare::{
    Context, WaitPolicy,
    thread::{self, Config, Slot, StopToken},
};
use threadbare_platform::bound;

use crate::{
    eventually,
    probe::{Probe, unobserved},
    table::{COLUMNS, Cell, Fact, Row},
};

/// Longer than any test.
pub const HOUR: Duration = Duration::from_secs(3600);

/// Each row is run with each of these: the policy of all its threads, and whether waits have a deadline.
const SETTINGS: [(WaitPolicy, bool); 3] = [
    (WaitPolicy::SLEEP, false),
    // It spins both before and after it registers.
    (WaitPolicy::spin(Duration::from_micros(2)), true),
    (WaitPolicy::NEVER_SLEEP, false),
];

/// Makes a row's calls.
pub type Body = fn(&Check, &Context);

/// Makes a call under some other watch than the probe's.
pub type Wrapper<'a> = &'a (dyn Fn(&mut dyn FnMut()) + Sync);

/// What one call did.
struct Observation {
    place: String,
    facts: Vec<Fact>,
    sources: &'static [&'static str],
    effects: [bool; 5],
}

/// Runs a row's calls under every setting, and returns each way in which they differ from its cells.
pub fn run(row: Row, body: Body) -> Vec<String> {
    // Each has a thread of its own, since a row may lower its priority for good.
    let observe = |setting| std::thread::spawn(move || Check::run(setting, None, body)).join();
    // On one core all policies should be alike, which the last shows.
    let settings = SETTINGS.into_iter().skip(if has_several_cores() { 0 } else { 2 });
    let all: Vec<_> = settings.flat_map(|setting| observe(setting).unwrap()).collect();
    let mut faults = Vec::new();
    for (column, cell) in row.cells.iter().enumerate() {
        let heading = COLUMNS[column];
        for Observation { place, facts, sources, effects } in &all {
            let holds = |cell: &Cell| matches!(cell, Cell::If(any) if any.iter().any(|it| facts.contains(it)));
            let expected = match cell {
                Cell::Yes => continue,
                Cell::If(_) => holds(cell),
                Cell::AsSources => sources.iter().any(|it| holds(&Row::named(it).cells[column])),
            };
            if effects[column] != expected {
                faults.push(format!(
                    "{heading}: the page says {expected}, at {place} with {facts:?}"
                ));
            }
        }
        let is_tried = |fact: &Fact| all.iter().any(|it| it.facts.contains(fact));
        let is_impossible =
            |fact: &Fact| matches!(fact, Fact::MaySpin | Fact::NeverSleeps) && !has_several_cores();
        match cell {
            Cell::Yes if !all.iter().any(|it| it.effects[column]) => {
                faults.push(format!("{heading}: no call did"));
            }
            Cell::If(facts) => {
                let untried = facts.iter().filter(|fact| !is_tried(fact) && !is_impossible(fact));
                faults.extend(untried.map(|fact| format!("{heading}: no call had {fact:?}")));
            }
            _ => {}
        }
    }
    assert!(!all.is_empty(), "the row makes no call");
    faults
}

/// Runs a row's calls once, with `wrapper` in place of the probe.
pub fn run_wrapped(body: Body, wrapper: Wrapper) {
    Check::run((WaitPolicy::DEFAULT, false), Some(wrapper), body);
}

fn has_several_cores() -> bool {
    bound::spins() != 0
}

/// One run of a row's calls.
pub struct Check<'a> {
    policy: WaitPolicy,
    pub has_deadline: bool,
    wrapper: Option<Wrapper<'a>>,
    sources: std::cell::Cell<&'static [&'static str]>,
    observations: RefCell<Vec<Observation>>,
}

/// A second thread, which makes one call that waits.
pub struct Waiter<'a> {
    pub token: StopToken<'a>,
    pub suspend: &'a dyn Fn(),
    probe: &'a Probe,
    may_begin: &'a AtomicBool,
    never_sleeps: bool,
}

impl Waiter<'_> {
    /// Lets the call begin, and freezes it once it has registered, and is asleep if it ever will be.
    pub fn settle(&self) {
        unobserved(|| {
            let hints = self.probe.spin_hints();
            self.may_begin.store(true, SeqCst);
            // A wait registers within 1.5 µs, and this is 2 µs of hints.
            let has_spun = || self.probe.spin_hints() - hints > 2 * bound::spins() as usize;
            eventually(|| self.probe.sleeps() != 0 || self.never_sleeps && has_spun());
            self.probe.set_frozen(true);
        });
    }
}

impl<'a> Check<'a> {
    fn run(
        (policy, has_deadline): (WaitPolicy, bool),
        wrapper: Option<Wrapper<'a>>,
        body: Body,
    ) -> Vec<Observation> {
        let (sources, observations) = Default::default();
        let check = Self { policy, has_deadline, wrapper, sources, observations };
        threadbare::attach("caller", |cx| {
            cx.set_wait_policy(policy);
            body(&check, cx);
        });
        check.observations.into_inner()
    }

    /// Names the rows of the sources of the `select`s that follow.
    pub fn set_sources(&self, sources: &'static [&'static str]) {
        self.sources.set(sources);
    }

    /// Observes a call of which none of the page's conditions is true.
    #[track_caller]
    pub fn at_once<T>(&self, call: impl FnOnce() -> T) -> T {
        self.observe(&[], call)
    }

    /// Observes a call on this thread.
    #[track_caller]
    pub fn observe<T>(&self, facts: &[Fact], call: impl FnOnce() -> T) -> T {
        if let Some(wrapper) = self.wrapper {
            let (mut call, mut output) = (Some(call), None);
            wrapper(&mut || output = call.take().map(|call| call()));
            return output.unwrap();
        }
        let probe = Probe::default();
        let output = probe.observe(|| black_box(call()));
        self.record(facts.to_vec(), &probe);
        output
    }

    /// As [`at_once`](Self::at_once), on a thread that has not attached.
    #[track_caller]
    pub fn on_new_thread(&self, call: fn()) {
        let (probe, wrapper) = (Probe::default(), self.wrapper);
        std::thread::scope(|scope| {
            scope.spawn(|| match wrapper {
                Some(wrapper) => wrapper(&mut { call }),
                None => probe.observe(call),
            });
        });
        self.record(Vec::new(), &probe);
    }

    /// Observes a call that gives another thread what it waits for.
    #[track_caller]
    pub fn serves<T, U>(
        &self,
        cx: &Context,
        wait: impl FnOnce(&Context) -> T + Send,
        call: impl FnOnce() -> U,
    ) {
        self.beside(cx, &[Fact::Serves], wait, |waiter| {
            waiter.settle();
            call()
        });
    }

    /// Observes a call that takes the unit which `give` has set aside for a waiter.
    #[track_caller]
    pub fn overtakes<T, U, V>(
        &self,
        cx: &Context,
        wait: impl FnOnce(&Context) -> T + Send,
        give: impl FnOnce() -> U,
        call: impl FnOnce() -> V,
    ) {
        self.beside(cx, &[Fact::Overtakes], wait, |waiter| {
            waiter.settle();
            unobserved(give);
            call()
        });
    }

    /// Observes `call` on this thread while another is in `wait`, and then stops that one. A call that
    /// `Serves` a waiter also `Wakes` it, unless that never sleeps.
    #[track_caller]
    pub fn beside<T, U>(
        &self,
        cx: &Context,
        facts: &[Fact],
        wait: impl FnOnce(&Context) -> T + Send,
        call: impl FnOnce(&Waiter) -> U,
    ) {
        let probe = Probe::default();
        self.with_waiter(cx, wait, |waiter| {
            probe.observe(|| black_box(call(waiter)));
            waiter.token.stop();
            waiter.probe.detach();
        });
        let mut facts = facts.to_vec();
        if facts.contains(&Fact::Serves) && !self.never_sleeps() {
            facts.push(Fact::Wakes);
        }
        self.record(facts, &probe);
    }

    /// Observes a call that waits until `finish` has been called.
    #[track_caller]
    pub fn waits<T, U>(
        &self,
        cx: &Context,
        wait: impl FnOnce(&Context) -> T + Send,
        finish: impl FnOnce(StopToken) -> U,
    ) {
        let probe = self.with_waiter(cx, wait, |waiter| {
            waiter.settle();
            finish(waiter.token);
        });
        self.record(self.facts_of_a_wait(), &probe);
    }

    /// As [`waits`](Self::waits), several times in a row on one thread.
    #[track_caller]
    pub fn waits_repeatedly<T>(
        &self,
        cx: &Context,
        mut wait: impl FnMut(&Context) -> T + Send,
        mut finish: impl FnMut(),
    ) {
        const ROUNDS: usize = 4;
        let ended = AtomicUsize::new(0);
        let wait = |cx: &Context| {
            for _ in 0..ROUNDS {
                wait(cx);
                ended.fetch_add(1, SeqCst);
            }
        };
        let probe = self.with_waiter(cx, wait, |waiter| {
            for round in 0..ROUNDS {
                waiter.settle();
                finish();
                waiter.probe.set_frozen(false);
                eventually(|| ended.load(SeqCst) > round);
            }
        });
        self.record(self.facts_of_a_wait(), &probe);
    }

    pub fn facts_of_a_wait(&self) -> Vec<Fact> {
        let end = if self.never_sleeps() { Fact::NeverSleeps } else { Fact::Sleeps };
        let may_spin = has_several_cores() && self.policy != WaitPolicy::SLEEP;
        [Fact::Registers, end].into_iter().chain(may_spin.then_some(Fact::MaySpin)).collect()
    }

    /// Runs `body` while another thread is ready to `wait`, joins that thread, and returns its probe.
    pub fn with_waiter<T>(
        &self,
        cx: &Context,
        wait: impl FnOnce(&Context) -> T + Send,
        body: impl FnOnce(&Waiter),
    ) -> Probe {
        let (probe, may_begin) = (Probe::default(), AtomicBool::new(false));
        let (has_deadline, slot) = (self.has_deadline, Slot::<65536, 1024>::new());
        let waiter = |cx: &Context| {
            eventually(|| may_begin.load(SeqCst));
            let cx = if has_deadline { cx.timeout(HOUR) } else { cx.clone() };
            probe.observe(|| black_box(wait(&cx)));
        };
        thread::scope(|scope| {
            let config = Config::new("waiter").wait(self.policy);
            let mut handle = scope.spawn(cx, &slot, config, waiter).unwrap();
            body(&Waiter {
                token: handle.stop_token(),
                suspend: &|| handle.suspend(),
                probe: &probe,
                may_begin: &may_begin,
                never_sleeps: self.never_sleeps(),
            });
            probe.set_frozen(false);
            handle.join(cx).unwrap();
        });
        probe
    }

    #[track_caller]
    pub fn record(&self, facts: Vec<Fact>, probe: &Probe) {
        let place = format!("{} under {:?}", Location::caller(), self.policy);
        let (sources, effects) = (self.sources.get(), probe.effects());
        self.observations.borrow_mut().push(Observation { place, facts, sources, effects });
    }

    fn never_sleeps(&self) -> bool {
        self.policy == WaitPolicy::NEVER_SLEEP && has_several_cores()
    }
}
