//! Events, semaphores and mutexes, as `shape.KIND.SHAPE`.

use std::hint::black_box;

use bench::{Bench, Case, Job, Placement, Sample, attached, race};
use crossbeam_utils::CachePadded;
use threadbare::{
    Context,
    sync::{Event, Mutex, Semaphore},
};

/// Something that one thread gives, and another waits for and takes.
pub trait Signal: Sync {
    fn new() -> Self;
    fn give(&self);
    fn take(&self, cx: &Context);
}

impl Signal for Event {
    fn new() -> Self {
        Self::auto_reset()
    }

    #[inline]
    fn give(&self) {
        self.set();
    }

    #[inline]
    fn take(&self, cx: &Context) {
        self.wait(cx).expect("nothing stops it");
    }
}

impl Signal for Semaphore {
    fn new() -> Self {
        Self::new(0)
    }

    #[inline]
    fn give(&self) {
        self.release(1).expect("there are few permits");
    }

    #[inline]
    fn take(&self, cx: &Context) {
        self.acquire(cx).expect("nothing stops it");
    }
}

/// A count under a mutex and a condition variable: how std's users make both.
#[derive(Default)]
pub struct Std(std::sync::Mutex<u64>, std::sync::Condvar);

impl Signal for Std {
    fn new() -> Self {
        Self::default()
    }

    #[inline]
    fn give(&self) {
        *self.0.lock().unwrap() += 1;
        self.1.notify_one();
    }

    #[inline]
    fn take(&self, _: &Context) {
        *self.1.wait_while(self.0.lock().unwrap(), |count| *count == 0).unwrap() -= 1;
    }
}

#[derive(Default)]
pub struct ParkingLot(parking_lot::Mutex<u64>, parking_lot::Condvar);

impl Signal for ParkingLot {
    fn new() -> Self {
        Self::default()
    }

    #[inline]
    fn give(&self) {
        *self.0.lock() += 1;
        self.1.notify_one();
    }

    #[inline]
    fn take(&self, _: &Context) {
        let mut count = self.0.lock();
        self.1.wait_while(&mut count, |count| *count == 0);
        *count -= 1;
    }
}

/// Has `$ours` and the peers each do `$work::<Signal>($arguments)`.
macro_rules! signals {
    ($case:expr, $ours:ty, $work:ident($($argument:expr),*)) => {
        $case
            .ours(move || $work::<$ours>($($argument),*))
            .peer("std", move || $work::<$crate::sync::Std>($($argument),*))
            .peer("parking_lot", move || $work::<$crate::sync::ParkingLot>($($argument),*))
            .run()
    };
}
pub(crate) use signals;

/// Threads that each do an equal share of `operations`.
#[derive(Clone, Copy)]
struct Crowd {
    threads: u64,
    placement: Placement,
    operations: u64,
}

impl Crowd {
    fn case<'a>(self, bench: &'a mut Bench, name: &str, per: &str) -> Option<Case<'a>> {
        Some(bench.case(name)?.work(self.operations, per, self.operations))
    }

    /// `operation` gets the number of its thread.
    fn run(self, operation: impl Fn(u64, &Context) + Sync) -> Sample {
        let (share, operation) = (self.operations / self.threads, &operation);
        let job = |thread| -> Job<'_> {
            Box::new(move || {
                attached(|cx| (0..share).map(|_| operation(thread, cx)).count() as u64)
            })
        };
        race(self.placement, (0..self.threads).map(job).collect())
    }
}

const ALONE: Crowd = Crowd { threads: 1, placement: Placement::Spread, operations: 1 << 16 };
const CROWDS: [(&str, Crowd); 4] = [
    ("alone", ALONE),
    ("2threads", Crowd { threads: 2, ..ALONE }),
    ("16threads", Crowd { threads: 16, ..ALONE }),
    ("1cpu", Crowd { threads: 4, placement: Placement::OneCore, operations: 1 << 19 }),
];

pub fn cases(bench: &mut Bench) {
    signal_cases::<Event>(bench, "event");
    signal_cases::<Semaphore>(bench, "semaphore");
    for (shape, crowd) in CROWDS {
        for (suffix, steps, fewer) in [("", 0, 1), (".busy", 50, 4)] {
            let crowd = Crowd { operations: crowd.operations / fewer, ..crowd };
            if let Some(case) = crowd.case(bench, &format!("shape.mutex.{shape}{suffix}"), "lock") {
                mutexes(case, crowd, steps);
            }
        }
    }
}

fn signal_cases<S: Signal>(bench: &mut Bench, kind: &str) {
    for (shape, crowd) in CROWDS {
        let crowd = Crowd { operations: crowd.operations / 4, ..crowd };
        if let Some(case) = crowd.case(bench, &format!("shape.{kind}.{shape}"), "pair") {
            signals!(case, S, baton(crowd));
        }
    }
    for (shape, placement) in [("", Placement::Spread), (".1cpu", Placement::OneCore)] {
        let pair = Crowd { threads: 2, placement, operations: 1 << 9 };
        if let Some(case) = pair.case(bench, &format!("shape.{kind}.pingpong{shape}"), "turn") {
            signals!(case, S, pingpong(pair));
        }
    }
}

/// The threads contend for one signal: each takes it, and gives it back.
fn baton<S: Signal>(crowd: Crowd) -> Sample {
    let baton = S::new();
    baton.give();
    crowd.run(|_, cx| {
        baton.take(cx);
        baton.give();
    })
}

fn pingpong<S: Signal>(pair: Crowd) -> Sample {
    let turns = [(); 2].map(|()| CachePadded::new(S::new()));
    turns[0].give();
    pair.run(|thread, cx| {
        turns[thread as usize].take(cx);
        turns[1 - thread as usize].give();
    })
}

/// Each thread counts under the lock, with `steps` of work inside it and as many outside. Neither
/// peer lends priority or can be stopped.
fn mutexes(case: Case<'_>, crowd: Crowd, steps: u64) {
    let work = move || (0..steps).for_each(|step| _ = black_box(step));
    let count = move |count: &mut u64| {
        work();
        *count += 1;
    };
    macro_rules! contend {
        ($new:expr, |$mutex:ident, $cx:pat_param| $lock:expr, $total:expr) => {
            move || {
                let $mutex = $new;
                let sample = crowd.run(|_, $cx| {
                    $lock;
                    work();
                });
                Sample { checksum: $total, ..sample }
            }
        };
    }
    case.ours(contend!(Mutex::new(0), |it, cx| it.lock(cx, count).unwrap(), it.into_inner()))
        .peer(
            "std",
            contend!(
                std::sync::Mutex::new(0),
                |it, _| count(&mut it.lock().unwrap()),
                it.into_inner().unwrap()
            ),
        )
        .peer(
            "parking_lot",
            contend!(parking_lot::Mutex::new(0), |it, _| count(&mut it.lock()), it.into_inner()),
        )
        .run();
}
