//! Runs each case's contenders in interleaved rounds, and compares their medians.

use std::time::{Duration, Instant};

use crate::{
    SHAPE_GOAL, Sample, child,
    cores::Distance,
    report::{Outcome, Role, Series},
};

/// One invocation: which cases to run, and their outcomes so far.
pub struct Bench {
    filter: String,
    rounds: u32,
    patience: Duration,
    outcomes: Vec<Outcome>,
}

impl Bench {
    pub fn new(filter: &str, rounds: u32, patience: Duration) -> Self {
        Self { filter: filter.into(), rounds, patience, outcomes: Vec::new() }
    }

    /// Begins a case, unless it is filtered out. Those named `shape.*` run only when asked for.
    pub fn case<'a>(&'a mut self, name: &str) -> Option<Case<'a>> {
        let wanted = match self.filter.as_str() {
            "" => !name.starts_with("shape."),
            filter => filter.split(',').any(|prefix| name.starts_with(prefix)),
        };
        child::isolated_case().map_or(wanted, |only| only == name).then(|| Case {
            bench: self,
            outcome: Outcome { case: name.into(), goal: SHAPE_GOAL, ..Outcome::default() },
            operations: 1,
            checksum: 0,
            contenders: Vec::new(),
        })
    }

    pub fn json(&self) -> String {
        format!("{:#}\n", self.outcomes.iter().map(Outcome::json).collect::<serde_json::Value>())
    }
}

type Contender<'a> = Box<dyn FnMut() -> Sample + 'a>;

/// The same work, done by us and by each peer.
#[must_use = "a case does nothing until it is `run`"]
pub struct Case<'a> {
    bench: &'a mut Bench,
    outcome: Outcome,
    operations: u64,
    checksum: u64,
    /// In step with `outcome.series`.
    contenders: Vec<Contender<'a>>,
}

impl<'a> Case<'a> {
    /// The least ratio wanted of the best peer's cost to ours, if not [`SHAPE_GOAL`].
    pub fn goal(mut self, ratio: f64) -> Self {
        self.outcome.goal = ratio;
        self
    }

    /// The most nanoseconds that an operation of ours may take, whatever the peers do.
    pub fn limit(mut self, nanos: f64) -> Self {
        self.outcome.limit = Some(nanos);
        self
    }

    /// Each sample does `operations` of what `per` names, and arrives at `checksum`.
    pub fn work(mut self, operations: u64, per: &str, checksum: u64) -> Self {
        self.outcome.unit = format!("ns/{per}");
        Self { operations, checksum, ..self }
    }

    /// Replaces the unit that [`work`](Self::work) gave.
    pub fn unit(mut self, unit: &str) -> Self {
        self.outcome.unit = unit.into();
        self
    }

    pub fn ours(self, sample: impl FnMut() -> Sample + 'a) -> Self {
        self.add(Role::Ours, "threadbare", Box::new(sample))
    }

    pub fn peer(self, name: &str, sample: impl FnMut() -> Sample + 'a) -> Self {
        self.add(Role::Peer, name, Box::new(sample))
    }

    /// A peer whose threads cannot be stopped, so that each sample needs a process of its own. A
    /// case has at most one.
    pub fn isolated_peer(self, name: &str, sample: impl FnOnce() -> Sample) -> Self {
        let sample = child::isolate(self.outcome.case.clone(), sample);
        self.peer(name, sample)
    }

    /// A floor or a baseline: shown beside the others, and left out of the ratio.
    pub fn reference(self, name: &str, sample: impl FnMut() -> Sample + 'a) -> Self {
        self.add(Role::Reference, name, Box::new(sample))
    }

    /// As [`isolated_peer`](Self::isolated_peer), for a [`reference`](Self::reference).
    pub fn isolated_reference(self, name: &str, sample: impl FnOnce() -> Sample) -> Self {
        let sample = child::isolate(self.outcome.case.clone(), sample);
        self.reference(name, sample)
    }

    fn add(mut self, role: Role, name: &str, contender: Contender<'a>) -> Self {
        self.outcome.series.push(Series::new(role, name));
        self.contenders.push(contender);
        self
    }

    /// Measures, and prints the outcome.
    ///
    /// # Panics
    ///
    /// If a contender's checksum is wrong.
    pub fn run(mut self) {
        let is_shape = self.outcome.case.starts_with("shape.");
        self.measure();
        let end = Instant::now() + if is_shape { Duration::ZERO } else { self.bench.patience };
        while Instant::now() < end && !Distance::BOTH.iter().all(|&at| self.outcome.has_seen(at)) {
            if self.outcome.has_seen(Distance::probe()) {
                // A hypervisor moves cores as they wake.
                std::thread::sleep(Duration::from_millis(1));
            } else {
                self.measure();
            }
        }
        if cfg!(feature = "std-port") {
            let name = self.outcome.case.trim_start_matches("shape.");
            self.outcome.case = format!("shape.std.{name}");
            self.outcome.goal = SHAPE_GOAL;
        }
        print!("{}", self.outcome);
        self.bench.outcomes.push(self.outcome);
    }

    fn measure(&mut self) {
        let count = self.contenders.len();
        let mut before = Distance::probe();
        // Round 0 warms up, and each round starts with another contender.
        for round in 0..=self.bench.rounds as usize {
            for index in (0..count).map(|turn| (turn + round) % count) {
                let series = &mut self.outcome.series[index];
                let sample = self.contenders[index]();
                let (case, name) = (&self.outcome.case, &series.name);
                assert_eq!(
                    sample.checksum, self.checksum,
                    "{case}: the checksum of {name} is wrong"
                );
                let after = Distance::probe();
                if round > 0 {
                    series.record((before == after).then_some(after), sample, self.operations);
                }
                before = after;
            }
        }
    }
}
