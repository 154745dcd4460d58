//! Runs each case's contenders in interleaved rounds, and compares their medians.

use std::time::{Duration, Instant};

use crate::{
    Sample, child,
    cores::Distance,
    report::{Outcome, Role, Series},
};

/// One invocation: which cases to run, and their outcomes so far.
pub struct Bench {
    filter: String,
    rounds: u32,
    /// After the first pass over the cases, when the others must end.
    end: Option<Instant>,
    outcomes: Vec<Outcome>,
}

impl Bench {
    pub fn new(filter: &str, rounds: u32) -> Self {
        Self { filter: filter.into(), rounds, end: None, outcomes: Vec::new() }
    }

    /// Runs `cases`, and then for as long as `patience` lasts adds rounds to those that lack some.
    pub fn run(&mut self, mut cases: impl FnMut(&mut Self), patience: Duration) {
        cases(self);
        let end = *self.end.insert(Instant::now() + patience);
        let lacks_any = |outcome: &Outcome| Distance::BOTH.iter().any(|&at| outcome.lacks(at));
        while Instant::now() < end && self.outcomes.iter().any(lacks_any) {
            // A hypervisor moves cores as they wake.
            std::thread::sleep(Duration::from_millis(1));
            cases(self);
        }
    }

    /// Begins a case, unless it is filtered out. Those named `shape.*` run only when asked for.
    pub fn case<'a>(&'a mut self, name: &str) -> Option<Case<'a>> {
        let outcome = Outcome::new(name);
        let wanted = match (self.end, self.filter.as_str()) {
            (Some(end), _) => self
                .earlier(&outcome)
                .is_some_and(|earlier| Instant::now() < end && earlier.lacks(Distance::probe())),
            (None, "") => !name.starts_with("shape."),
            (None, filter) => filter.split(',').any(|prefix| name.starts_with(prefix)),
        };
        child::isolated_case().map_or(wanted, |only| only == name).then(|| Case {
            bench: self,
            name: name.into(),
            outcome,
            operations: 1,
            checksum: 0,
            contenders: Vec::new(),
        })
    }

    fn earlier(&mut self, outcome: &Outcome) -> Option<&mut Outcome> {
        self.outcomes.iter_mut().find(|earlier| earlier.case == outcome.case)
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
    name: String,
    outcome: Outcome,
    operations: u64,
    checksum: u64,
    /// In step with `outcome.series`.
    contenders: Vec<Contender<'a>>,
}

impl<'a> Case<'a> {
    /// The least ratio wanted of the best peer's cost to ours, if not [`SHAPE_GOAL`](crate::SHAPE_GOAL).
    pub fn goal(mut self, ratio: f64) -> Self {
        if !cfg!(feature = "std-port") {
            self.outcome.goal = ratio;
        }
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
        let sample = child::isolate(self.name.clone(), sample);
        self.peer(name, sample)
    }

    /// A baseline, or a floor if its name begins so: shown beside the others, and left out of the ratio.
    pub fn reference(self, name: &str, sample: impl FnMut() -> Sample + 'a) -> Self {
        self.add(Role::Reference, name, Box::new(sample))
    }

    /// As [`isolated_peer`](Self::isolated_peer), for a [`reference`](Self::reference).
    pub fn isolated_reference(self, name: &str, sample: impl FnOnce() -> Sample) -> Self {
        let sample = child::isolate(self.name.clone(), sample);
        self.reference(name, sample)
    }

    fn add(mut self, role: Role, name: &str, contender: Contender<'a>) -> Self {
        self.outcome.series.push(Series::new(role, name));
        self.contenders.push(contender);
        self
    }

    /// Measures, and prints the outcome of all its rounds so far.
    ///
    /// # Panics
    ///
    /// If a contender's checksum is wrong.
    pub fn run(mut self) {
        let earlier = self.bench.earlier(&self.outcome);
        earlier.into_iter().for_each(|earlier| std::mem::swap(earlier, &mut self.outcome));
        self.measure();
        print!("{}", self.outcome);
        match self.bench.earlier(&self.outcome) {
            Some(earlier) => *earlier = self.outcome,
            None => self.bench.outcomes.push(self.outcome),
        }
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
