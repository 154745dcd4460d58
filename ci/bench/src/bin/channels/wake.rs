//! A thread that sleeps between signals: how late it is, and what CPU time that takes.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use bench::{Bench, Case, Placement, Sample, traffic::Traffic};
use threadbare::{Context, sync::Event};

use crate::{
    kinds::{Kind, Mpsc, Spsc, Work, contest},
    stream::flow,
    sync::{Signal, signals},
};

/// Bursts of items, with pauses in which every contender's receiver falls asleep.
#[derive(Clone, Copy)]
struct Bursts {
    count: u64,
    items: u64,
    placement: Placement,
    /// Whether the cost is the CPU time of both threads, and not the median latency.
    costs_cpu: bool,
}

const SINGLE: Bursts =
    Bursts { count: 300, items: 1, placement: Placement::Spread, costs_cpu: false };
const PAUSE: Duration = Duration::from_micros(150);

pub fn cases(bench: &mut Bench) {
    if let Some(case) = SINGLE.case(bench, "wake.channel") {
        contest::<Spsc, u64>(case, false, SINGLE).run();
    }
    if let Some(case) = SINGLE.case(bench, "wake.event") {
        signals!(case, Event, signal(SINGLE));
    }
    let few = Bursts { count: 70, ..SINGLE };
    let shapes = [
        ("bursts", Bursts { items: 256, ..few }),
        ("trickle", Bursts { costs_cpu: true, ..few }),
        ("wake.1cpu", Bursts { placement: Placement::OneCore, ..few }),
    ];
    for (shape, bursts) in shapes {
        if let Some(case) = bursts.case(bench, &format!("shape.channel.spsc.{shape}")) {
            contest::<Spsc, u64>(case, true, bursts).run();
        }
        if let Some(case) = bursts.case(bench, &format!("shape.channel.mpsc.{shape}")) {
            contest::<Mpsc, u64>(case, true, bursts).run();
        }
    }
}

impl Bursts {
    fn case<'a>(self, bench: &'a mut Bench, name: &str) -> Option<Case<'a>> {
        Some(bench.case(name)?.work(self.count, "wake-up", self.count * self.items))
    }

    fn traffic(self) -> Traffic {
        Traffic { placement: self.placement, ..Traffic::new(self.count * self.items, 1) }
    }

    /// Each item is the time at which its burst began. A latency ends with the burst's last.
    fn time<S: Send, R: Send>(
        self,
        ends: (Vec<S>, R),
        send: impl Fn(&mut S, &Context, u64) + Sync,
        receive: impl Fn(&mut R, &Context) -> u64 + Send,
    ) -> Sample {
        let origin = Instant::now();
        let now = || origin.elapsed().as_nanos() as u64;
        let produce = |tx: &mut S, cx: &Context| {
            for _ in 0..self.count {
                thread::sleep(PAUSE);
                let began = now();
                (0..self.items).for_each(|_| send(tx, cx, began));
            }
        };
        let mut bursts = Sample::default();
        let latencies = &mut bursts;
        let whole = flow(self.traffic(), ends, produce, move |rx, cx| {
            *latencies = Sample::each(self.count, || {
                let began = (0..self.items).fold(0, |_, _| receive(rx, cx));
                (Duration::from_nanos(now() - began), self.items)
            });
            latencies.checksum
        });
        let elapsed = whole.cpu.filter(|_| self.costs_cpu).unwrap_or(bursts.elapsed);
        Sample { elapsed, cpu: whole.cpu, ..bursts }
    }
}

impl Work<u64> for Bursts {
    fn run<K: Kind<u64>>(self) -> Sample {
        self.time(
            K::ends(self.traffic()),
            |tx, cx, began| assert!(K::send(tx, cx, began)),
            |rx, cx| K::recv(rx, cx).expect("more bursts follow"),
        )
    }
}

/// An event's sets do not add up, so each waits until the last has been taken.
fn signal<S: Signal>(bursts: Bursts) -> Sample {
    let (signal, began) = (S::new(), AtomicU64::new(0));
    let give = |(): &mut (), _: &Context, now| {
        while began.compare_exchange(0, now, Relaxed, Relaxed).is_err() {
            thread::yield_now();
        }
        signal.give();
    };
    bursts.time((vec![()], ()), give, |(), cx| {
        signal.take(cx);
        began.swap(0, Relaxed)
    })
}
