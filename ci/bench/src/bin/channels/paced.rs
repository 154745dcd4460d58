//! A receiver that has a period to meet: what its waits cost, and how late they end.

use std::{
    hint::spin_loop,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use bench::{
    Bench, Case, Job, Placement, Sample, attached, race, thread_cpu_time, traffic::Traffic,
};

use crate::kinds::{Crossbeam, Kind, Spsc, Std, Work};

const PERIOD: Duration = Duration::from_millis(1);
const BURSTS: u64 = 40;
const BURST: u64 = 8;
const GAP: Duration = Duration::from_micros(20);
const ITEMS: u64 = BURSTS * BURST;

pub fn cases(bench: &mut Bench) {
    let mut run = |name, goal, paced: Paced| {
        if let Some(case) = bench.case(name) {
            paced.contest(case.goal(goal).work(ITEMS, "item", ITEMS)).run();
        }
    };
    run("channel.paced_cpu", 0.7, Paced { shares_core: false });
    run("channel.busy_core", 0.9, Paced { shares_core: true });
}

/// Bursts of items at a steady rate. The cost is the receiver's CPU time or, if it `shares_core` with a
/// busy thread, the median delay.
#[derive(Clone, Copy)]
struct Paced {
    shares_core: bool,
}

impl Paced {
    fn contest(self, case: Case<'_>) -> Case<'_> {
        case.ours(move || self.run::<Spsc>())
            .peer("std", move || self.run::<Std>())
            .reference("crossbeam", move || self.run::<Crossbeam>())
    }
}

impl Work<u64> for Paced {
    fn run<K: Kind<u64>>(self) -> Sample {
        let (mut senders, mut rx) = K::ends(Traffic::new(ITEMS, 1));
        let (origin, is_over, mut sample) =
            (Instant::now(), &AtomicBool::new(false), Sample::default());
        // Each item is the time at which it was sent.
        let send = move || {
            attached(|cx| {
                let start = origin.elapsed();
                for burst in 1..=BURSTS as u32 {
                    thread::sleep((start + PERIOD * burst).saturating_sub(origin.elapsed()));
                    let first = origin.elapsed();
                    for item in 0..BURST as u32 {
                        while origin.elapsed() < first + GAP * item {}
                        assert!(K::send(&mut senders[0], cx, origin.elapsed().as_nanos() as u64));
                    }
                }
            });
            0
        };
        let receive = || {
            let cpu = thread_cpu_time();
            sample = attached(|cx| {
                Sample::each(ITEMS, || {
                    let sent = K::recv(&mut rx, cx).expect("more items follow");
                    (origin.elapsed() - Duration::from_nanos(sent), 1)
                })
            });
            sample.cpu = Some(thread_cpu_time() - cpu);
            is_over.store(true, Relaxed);
            0
        };
        let hog = || {
            while self.shares_core && !is_over.load(Relaxed) {
                spin_loop();
            }
            0
        };
        let jobs: Vec<Job<'_>> = vec![Box::new(send), Box::new(receive), Box::new(hog)];
        race(Placement::FirstApart, jobs);
        Sample {
            elapsed: sample.cpu.filter(|_| !self.shares_core).unwrap_or(sample.elapsed),
            ..sample
        }
    }
}
