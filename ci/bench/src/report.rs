//! Turns samples into medians, a ratio and a verdict.

use std::{fmt, time::Duration};

use crate::{SHAPE_GOAL, Sample, cores::Distance};

/// Fewer samples than this say nothing about a distance.
const ENOUGH: usize = 3;
/// With this many, a ratio that is still too close to its goal to call is taken as it is.
const PLENTY: usize = 75;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Ours,
    Peer,
    Reference,
}

/// What an operation cost in one sample, in nanoseconds.
struct Cost {
    /// The cores' distance, if it held throughout the sample.
    distance: Option<Distance>,
    wall: f64,
    cpu: Option<f64>,
}

/// One contender's samples.
pub struct Series {
    role: Role,
    pub name: String,
    costs: Vec<Cost>,
    /// Of all samples, in order.
    latencies: Vec<Duration>,
}

impl Series {
    pub fn new(role: Role, name: &str) -> Self {
        Self { role, name: name.into(), costs: Vec::new(), latencies: Vec::new() }
    }

    pub fn record(&mut self, distance: Option<Distance>, sample: Sample, operations: u64) {
        let each = |time: Duration| time.as_nanos() as f64 / operations as f64;
        self.costs.push(Cost { distance, wall: each(sample.elapsed), cpu: sample.cpu.map(each) });
        self.latencies.extend(sample.latencies);
        self.latencies.sort();
    }

    /// A measure at a distance, or of all samples, in ascending order.
    fn sorted(&self, at: Option<Distance>, measure: fn(&Cost) -> Option<f64>) -> Vec<f64> {
        let at_distance = self.costs.iter().filter(|cost| at.is_none() || cost.distance == at);
        let mut costs: Vec<f64> = at_distance.filter_map(measure).collect();
        costs.sort_by(f64::total_cmp);
        costs
    }

    /// Where the true median lies 19 times in 20: within √n places of the middle of n samples.
    fn margin(&self, at: Option<Distance>) -> [f64; 2] {
        let costs = self.sorted(at, |cost| Some(cost.wall));
        let outside = (costs.len() / 2).saturating_sub(costs.len().isqrt() + 1);
        match costs.len() {
            PLENTY.. => [costs[costs.len() / 2]; 2],
            count => [costs[outside], costs[count - 1 - outside]],
        }
    }

    /// Their least, median and greatest.
    fn spread(&self, at: Option<Distance>, measure: fn(&Cost) -> Option<f64>) -> Option<[f64; 3]> {
        let costs = self.sorted(at, measure);
        let count = costs.len();
        (count >= if at.is_some() { ENOUGH } else { 1 }).then(|| {
            [costs[0], costs[(count - 1) / 2].midpoint(costs[count / 2]), costs[count - 1]]
        })
    }

    fn wall(&self, at: Option<Distance>) -> Option<[f64; 3]> {
        self.spread(at, |cost| Some(cost.wall))
    }

    fn cpu(&self, at: Option<Distance>) -> Option<f64> {
        Some(self.spread(at, |cost| cost.cpu)?[1])
    }

    /// The median and the 99th and 99.9th percentile in nanoseconds, given enough for the last.
    fn tail(&self) -> Option<[u128; 3]> {
        let count = self.latencies.len();
        let at = |permille: usize| self.latencies[(count * permille).div_ceil(1000) - 1].as_nanos();
        (count >= 1000).then(|| [500, 990, 999].map(at))
    }
}

/// Us against the best peer, at one distance.
struct Comparison<'a> {
    distance: Option<Distance>,
    /// Each with its median.
    ours: (&'a Series, f64),
    peer: (&'a Series, f64),
}

impl Comparison<'_> {
    fn ratio(&self) -> f64 {
        self.peer.1 / self.ours.1
    }

    fn label(&self) -> &'static str {
        match self.distance {
            Some(Distance::Near) => "near",
            Some(Distance::Far) => "far",
            None => "mixed",
        }
    }
}

#[derive(Default)]
pub struct Outcome {
    pub case: String,
    pub unit: String,
    pub goal: f64,
    pub limit: Option<f64>,
    pub series: Vec<Series>,
}

impl Outcome {
    /// On the `std` port every case is a shape.
    pub fn new(name: &str) -> Self {
        let case = match cfg!(feature = "std-port") {
            true => format!("shape.std.{}", name.trim_start_matches("shape.")),
            false => name.into(),
        };
        Self { case, goal: SHAPE_GOAL, ..Self::default() }
    }

    /// `None` unless we and every peer were seen at this distance.
    fn compare(&self, distance: Option<Distance>) -> Option<Comparison<'_>> {
        let best = |role| {
            let of_role = self.series.iter().filter(|series| series.role == role);
            let medians = of_role.map(|series| Some((series, series.wall(distance)?[1])));
            medians.collect::<Option<Vec<_>>>()?.into_iter().min_by(|a, b| a.1.total_cmp(&b.1))
        };
        Some(Comparison { distance, ours: best(Role::Ours)?, peer: best(Role::Peer)? })
    }

    /// Whether more rounds at this distance could tell something. Which side of its goal the ratio is
    /// on plays no part, so they favour nobody.
    pub fn lacks(&self, distance: Distance) -> bool {
        self.compare(Some(distance)).is_none_or(|Comparison { distance, ours, peer }| {
            let ([our_least, our_most], [least, most]) =
                (ours.0.margin(distance), peer.0.margin(distance));
            least / our_most < self.goal && self.goal < most / our_least
        })
    }

    /// One for each distance seen, or else one over all samples. The worst is first.
    fn comparisons(&self) -> Vec<Comparison<'_>> {
        let mut all: Vec<_> =
            Distance::BOTH.into_iter().filter_map(|d| self.compare(Some(d))).collect();
        if all.is_empty() {
            all.push(self.compare(None).expect("a case has `ours` and a `peer`"));
        }
        all.sort_by(|a, b| a.ratio().total_cmp(&b.ratio()));
        all
    }

    pub fn json(&self) -> serde_json::Value {
        let comparisons = self.comparisons();
        let (worst, cores) =
            (&comparisons[0], Vec::from_iter(comparisons.iter().map(Comparison::label)));
        let Comparison { distance, ours, peer } = *worst;
        let floor = self.series.iter().find(|series| series.name.starts_with("floor"));
        serde_json::json!({
            "case": self.case,
            "ours": ours.1,
            "peer": peer.0.name,
            "peer_cost": peer.1,
            "unit": self.unit,
            "ratio": worst.ratio(),
            "goal": self.goal,
            "floor": floor.and_then(|floor| Some(floor.wall(distance)?[1])),
            "cores": cores.join(", "),
            "ours_cpu": ours.0.cpu(distance),
            "peer_cpu": peer.0.cpu(distance),
            "ours_tail": ours.0.tail(),
            "peer_tail": peer.0.tail(),
        })
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { case, unit, goal, limit, series } = self;
        let comparisons = self.comparisons();
        let (ratio, peer) = (comparisons[0].ratio(), &comparisons[0].peer.0.name);
        let verdict = |is_met| if is_met { "met" } else { "SHORT" };
        writeln!(f, "{case}: {ratio:.2} against {peer}, goal {goal}: {}", verdict(ratio >= *goal))?;
        if let Some(limit) = limit {
            let is_met = comparisons.iter().all(|comparison| comparison.ours.1 <= *limit);
            writeln!(f, "  at most {limit} {unit}: {}", verdict(is_met))?;
        }
        for comparison in &comparisons {
            writeln!(f, "  {} cores, ratio {:.2}", comparison.label(), comparison.ratio())?;
            for series in series {
                if let Some([least, median, most]) = series.wall(comparison.distance) {
                    let name = &series.name;
                    write!(f, "    {name:<24}{median:>11.2} {unit}  ({least:.2} to {most:.2})")?;
                    match series.cpu(comparison.distance) {
                        Some(cpu) => writeln!(f, ", CPU {cpu:.2}")?,
                        None => writeln!(f)?,
                    }
                }
            }
        }
        if series[0].tail().is_some() {
            writeln!(f, "  median, 99% and 99.9% of {}, in ns", series[0].latencies.len())?;
        }
        for series in series {
            if let Some([median, p99, p999]) = series.tail() {
                writeln!(f, "    {:<24}{median:>11}{p99:>11}{p999:>11}", series.name)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{Distance::*, *};

    fn series(role: Role, name: &str, near: [u64; 3], far: &[u64]) -> Series {
        let mut series = Series::new(role, name);
        for (distance, costs) in [(Near, &near[..]), (Far, far)] {
            costs
                .iter()
                .for_each(|&cost| series.record(Some(distance), Sample::amount(cost, 0), 1));
        }
        series
    }

    #[test]
    fn percentiles_are_of_all_samples() {
        let mut series = Series::new(Role::Ours, "ours");
        for half in [1001..=2000, 1..=1000] {
            let latencies = half.map(Duration::from_nanos).collect();
            series.record(None, Sample { latencies, ..Sample::default() }, 1);
        }
        assert_eq!(series.tail(), Some([1000, 1980, 1998]));
    }

    #[test]
    fn more_rounds_go_to_a_close_call_on_either_side_and_to_a_distance_not_seen() {
        let outcome = |ours| {
            let series =
                vec![series(Role::Ours, "ours", ours, &[]), series(Role::Peer, "a", [10; 3], &[])];
            Outcome { goal: 1.0, series, ..Outcome::default() }
        };
        let lacks = [[7, 8, 9], [8, 9, 11], [9, 11, 12], [11, 12, 13]]
            .map(|ours| outcome(ours).lacks(Near));
        assert_eq!(lacks, [false, true, true, false]);
        assert!(outcome([7, 8, 9]).lacks(Far));
    }

    #[test]
    fn reports_the_best_peer_at_the_worse_distance() {
        let series = vec![
            series(Role::Ours, "ours", [1, 2, 90], &[10; 3]),
            series(Role::Peer, "a", [6; 3], &[40; 3]),
            series(Role::Peer, "b", [8; 3], &[15; 3]),
            series(Role::Reference, "floor", [1; 3], &[]),
        ];
        let outcome = Outcome { goal: 2.0, series, ..Outcome::default() };
        let json = outcome.json();
        assert_eq!((&json["peer"], &json["ratio"]), (&"b".into(), &1.5.into()));
        assert!(outcome.to_string().contains("SHORT"));
    }
}
