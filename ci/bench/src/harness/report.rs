//! Turns samples into medians, a ratio and a verdict.

use std::fmt;

use super::Distance;

/// Fewer samples than this say nothing about a distance.
const ENOUGH: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Ours,
    Peer,
    Reference,
}

/// One contender's costs, each with the cores' distance if that held throughout the sample.
pub struct Series {
    pub role: Role,
    pub name: String,
    pub costs: Vec<(Option<Distance>, f64)>,
}

impl Series {
    /// The least, median and greatest cost at a distance, or over all samples.
    fn spread(&self, distance: Option<Distance>) -> Option<[f64; 3]> {
        let at_distance = self.costs.iter().filter(|cost| distance.is_none() || cost.0 == distance);
        let mut costs: Vec<f64> = at_distance.map(|cost| cost.1).collect();
        costs.sort_by(f64::total_cmp);
        let count = costs.len();
        (count >= if distance.is_some() { ENOUGH } else { 1 }).then(|| {
            [costs[0], costs[(count - 1) / 2].midpoint(costs[count / 2]), costs[count - 1]]
        })
    }
}

/// Us against the best peer, at one distance.
struct Comparison<'a> {
    distance: Option<Distance>,
    ours: f64,
    peer: &'a str,
    peer_cost: f64,
}

impl Comparison<'_> {
    fn ratio(&self) -> f64 {
        self.peer_cost / self.ours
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
    /// `None` unless we and every peer were seen at this distance.
    fn compare(&self, distance: Option<Distance>) -> Option<Comparison<'_>> {
        let best = |role| {
            let of_role = self.series.iter().filter(|series| series.role == role);
            let medians = of_role.map(|series| Some((&series.name, series.spread(distance)?[1])));
            medians.collect::<Option<Vec<_>>>()?.into_iter().min_by(|a, b| a.1.total_cmp(&b.1))
        };
        let ((_, ours), (peer, peer_cost)) = (best(Role::Ours)?, best(Role::Peer)?);
        Some(Comparison { distance, ours, peer, peer_cost })
    }

    /// One for each distance seen, or else one over all samples. The worst is first.
    fn comparisons(&self) -> Vec<Comparison<'_>> {
        let distances = [Distance::Near, Distance::Far];
        let mut all: Vec<_> = distances.into_iter().filter_map(|d| self.compare(Some(d))).collect();
        if all.is_empty() {
            all.push(self.compare(None).expect("a case has `ours` and a `peer`"));
        }
        all.sort_by(|a, b| a.ratio().total_cmp(&b.ratio()));
        all
    }

    pub fn json(&self) -> serde_json::Value {
        let worst = &self.comparisons()[0];
        serde_json::json!({
            "case": self.case,
            "ours": worst.ours,
            "peer": worst.peer,
            "peer_cost": worst.peer_cost,
            "unit": self.unit,
            "ratio": worst.ratio(),
            "goal": self.goal,
            "cores": worst.label(),
        })
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { case, unit, goal, limit, series } = self;
        let comparisons = self.comparisons();
        let (ratio, peer) = (comparisons[0].ratio(), comparisons[0].peer);
        let verdict = |is_met| if is_met { "met" } else { "SHORT" };
        writeln!(f, "{case}: {ratio:.2} against {peer}, goal {goal}: {}", verdict(ratio >= *goal))?;
        if let Some(limit) = limit {
            let is_met = comparisons.iter().all(|comparison| comparison.ours <= *limit);
            writeln!(f, "  at most {limit} {unit}: {}", verdict(is_met))?;
        }
        for comparison in &comparisons {
            writeln!(f, "  {} cores, ratio {:.2}", comparison.label(), comparison.ratio())?;
            for series in series {
                if let Some([least, median, most]) = series.spread(comparison.distance) {
                    let name = &series.name;
                    writeln!(f, "    {name:<24}{median:>11.2} {unit}  ({least:.2} to {most:.2})")?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{Distance::*, *};

    fn series(role: Role, name: &str, near: [f64; 3], far: &[f64]) -> Series {
        let costs = near.iter().map(|&cost| (Some(Near), cost));
        let costs = costs.chain(far.iter().map(|&cost| (Some(Far), cost))).collect();
        Series { role, name: name.into(), costs }
    }

    #[test]
    fn reports_the_best_peer_at_the_worse_distance() {
        let series = vec![
            series(Role::Ours, "ours", [1.0, 2.0, 90.0], &[10.0; 3]),
            series(Role::Peer, "a", [6.0; 3], &[40.0; 3]),
            series(Role::Peer, "b", [8.0; 3], &[15.0; 3]),
            series(Role::Reference, "floor", [0.1; 3], &[]),
        ];
        let outcome = Outcome { goal: 2.0, series, ..Outcome::default() };
        let json = outcome.json();
        assert_eq!((&json["peer"], &json["ratio"]), (&"b".into(), &1.5.into()));
        assert!(outcome.to_string().contains("SHORT"));
    }
}
