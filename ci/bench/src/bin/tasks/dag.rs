//! The graphs that are timed, and how the peers run them.

use std::{
    process::Command,
    sync::atomic::{AtomicU32, AtomicU64, Ordering::*},
};

use bench::{Case, Sample};

use super::Threads;

/// Names the program that `cargo xtask bench` builds from `cpp/peers.cpp`.
const CPP_PEERS: &str = "THREADBARE_CPP_PEERS";

/// One task: it works out its cell from those of its first and last prerequisite.
#[derive(Clone, Copy)]
pub struct Step {
    own: u32,
    first: u32,
    last: u32,
    /// Rounds of arithmetic, of a little over a nanosecond each.
    work: u32,
}

impl Step {
    #[inline]
    pub fn run(self, cells: &[AtomicU64]) {
        let cell = |index: u32| &cells[index as usize];
        let sum = cell(self.first).load(Relaxed).wrapping_add(cell(self.last).load(Relaxed));
        let mix = |value: u64, _| (value ^ value >> 7).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        cell(self.own).store((0..self.work).fold(sum.wrapping_add(1), mix), Relaxed);
    }
}

pub struct Dag {
    pub steps: Vec<Step>,
    pub prerequisites: Vec<Vec<u32>>,
    pub dependants: Vec<Vec<u32>>,
    /// One for each task, and a last that stays zero.
    pub cells: Vec<AtomicU64>,
    pub repeats: u64,
}

impl Dag {
    /// `task` gives each task's work, and its prerequisites among the earlier ones.
    pub fn new(tasks: u32, repeats: u64, task: impl FnMut(u32) -> (u32, Vec<u32>)) -> Self {
        let (work, prerequisites): (Vec<_>, Vec<_>) = (0..tasks).map(task).unzip();
        let (mut steps, mut dependants) = (Vec::new(), vec![Vec::new(); tasks as usize]);
        for ((own, work), before) in (0..).zip(work).zip(&prerequisites) {
            let [first, last] = [before.first(), before.last()].map(|end| *end.unwrap_or(&tasks));
            steps.push(Step { own, first, last, work });
            before.iter().for_each(|&before| dependants[before as usize].push(own));
        }
        let cells = (0..=tasks).map(|_| AtomicU64::new(0)).collect();
        Self { steps, prerequisites, dependants, cells, repeats }
    }

    /// The same graph for tasks that borrow nothing, and that cost enough to need fewer repeats.
    pub fn leak(self, repeats: u64) -> &'static Self {
        Box::leak(Box::new(Self { repeats, ..self }))
    }

    /// Times the repeats of a run, after one that is not timed.
    pub fn time(&self, mut run: impl FnMut()) -> Sample {
        run();
        self.cells.iter().for_each(|cell| cell.store(0, Relaxed));
        let timed = Sample::time(|| ((0..self.repeats).for_each(|_| run()), 0).1);
        let checksum = self.cells.iter().map(|cell| cell.load(Relaxed)).fold(0, u64::wrapping_add);
        Sample { checksum, ..timed }
    }

    /// How many tasks one call of [`time`](Self::time) runs.
    pub fn tasks_run(&self) -> u64 {
        self.steps.len() as u64 * (self.repeats + 1)
    }

    fn serial(&self) -> Sample {
        self.time(|| self.steps.iter().for_each(|step| step.run(&self.cells)))
    }

    /// Says what work a case does, and adds the serial loop and the C++ peers in a `mode` of theirs.
    pub fn describe<'a>(&'a self, case: Case<'a>, mode: &'a str, threads: Threads) -> Case<'a> {
        let tasks = self.steps.len() as u64 * self.repeats;
        let case =
            case.work(tasks, "task", self.serial().checksum).reference("serial", || self.serial());
        let Some(program) = std::env::var_os(CPP_PEERS) else {
            eprintln!("bench: oneTBB and Taskflow are skipped: run `cargo xtask bench`");
            return case;
        };
        ["oneTBB", "Taskflow"].into_iter().fold(case, |case, peer| {
            let mut command = Command::new(&program);
            command.args([peer, mode, &threads.count.to_string(), &self.repeats.to_string()]);
            command.args(threads.cores().into_iter().flatten().map(|core| core.to_string()));
            case.peer(peer, move || self.ask(&mut command))
        })
    }

    fn ask(&self, command: &mut Command) -> Sample {
        let mut input = format!("{}\n", self.steps.len());
        for (step, before) in self.steps.iter().zip(&self.prerequisites) {
            let numbers =
                [step.work, before.len() as u32].into_iter().chain(before.iter().copied());
            input.extend(numbers.map(|number| format!("{number} ")));
        }
        Sample::of_program(command, &input)
    }

    /// Adds rayon and forte, which have no graphs: each task spawns the dependants that it makes
    /// ready. They have nothing to rebuild.
    pub fn counted_peers<'a>(&'a self, case: Case<'a>, threads: Threads) -> Case<'a> {
        case.peer("rayon", move || {
            let counted = &Counted::new(self);
            let run = || {
                rayon::scope(|scope| counted.roots().for_each(|root| counted.rayon(scope, root)))
            };
            threads.rayon(|| self.time(run))
        })
        .isolated_reference("forte", move || {
            let counted = &Counted::new(self);
            threads.forte(|worker| {
                self.time(|| {
                    worker
                        .scope(|scope| counted.roots().for_each(|root| counted.forte(scope, root)))
                })
            })
        })
    }
}

struct Counted<'a> {
    dag: &'a Dag,
    roots: Vec<u32>,
    /// For each task, its prerequisites and how many of them have finished.
    counts: Vec<(u32, AtomicU32)>,
}

impl<'a> Counted<'a> {
    fn new(dag: &'a Dag) -> Self {
        let counts =
            dag.prerequisites.iter().map(|before| (before.len() as u32, AtomicU32::new(0)));
        let roots =
            (0..).zip(counts.clone()).filter(|(_, count)| count.0 == 0).map(|(task, _)| task);
        Self { dag, roots: roots.collect(), counts: counts.collect() }
    }

    fn roots(&self) -> impl Iterator<Item = u32> {
        self.roots.iter().copied()
    }

    /// Runs a task, and yields those that this makes ready.
    fn run(&self, task: u32) -> impl Iterator<Item = u32> {
        self.dag.steps[task as usize].run(&self.dag.cells);
        self.dag.dependants[task as usize].iter().copied().filter(|&next| {
            let (needed, arrived) = &self.counts[next as usize];
            let is_last = *needed == 1 || arrived.fetch_add(1, AcqRel) + 1 == *needed;
            is_last.then(|| arrived.store(0, Relaxed)).is_some()
        })
    }

    fn rayon<'s>(&'s self, scope: &rayon::Scope<'s>, task: u32) {
        scope.spawn(move |scope| self.run(task).for_each(|next| self.rayon(scope, next)));
    }

    fn forte<'s>(&'s self, scope: &forte::Scope<'s>, task: u32) {
        scope.spawn(move |scope| self.run(task).for_each(|next| self.forte(scope, next)));
    }
}

/// Tasks that need nothing.
pub fn loose(tasks: u32, work: u32, repeats: u64) -> Dag {
    Dag::new(tasks, repeats, |_| (work, Vec::new()))
}

pub fn chain(tasks: u32) -> Dag {
    Dag::new(tasks, u64::from(200_000 / tasks), |task| {
        (0, task.checked_sub(1).into_iter().collect())
    })
}

/// A square in which each task needs the one above it and the one to its left.
pub fn wave(side: u32) -> Dag {
    Dag::new(side * side, u64::from(100_000 / (side * side)), |task| {
        let before = [task.checked_sub(side), (task % side > 0).then(|| task - 1)];
        (0, before.into_iter().flatten().collect())
    })
}

/// Ten stages of twenty tasks of about 0.8 µs, each of which needs two of the stage before.
pub fn frame() -> Dag {
    Dag::new(200, 40, |task| {
        let before =
            (task / 20).checked_sub(1).map(|stage| [task, task + 1].map(|at| stage * 20 + at % 20));
        (600, before.into_iter().flatten().collect())
    })
}

/// One task, then `width` that need it, then one that needs them all.
pub fn fan(width: u32, work: u32) -> Dag {
    Dag::new(width + 2, 10, |task| match task {
        0 => (work, Vec::new()),
        _ if task <= width => (work, vec![0]),
        _ => (work, (1..=width).collect()),
    })
}

/// Up to three prerequisites among the last hundred tasks, and lengths from 0 to 5 µs, most short.
pub fn irregular(tasks: u32) -> Dag {
    let mut random = fastrand::Rng::with_seed(1);
    let mut below = move |limit: u32| random.u32(..limit);
    Dag::new(tasks, 4, |task| {
        let mut before: Vec<_> =
            (0..below(4).min(task)).map(|_| task - 1 - below(task.min(100))).collect();
        before.sort_unstable();
        before.dedup();
        (4_000 >> below(13), before)
    })
}
