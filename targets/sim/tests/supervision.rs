//! A layout's restarts, promises of progress and placements, at exact times and on any machine.

use std::{
    sync::{
        Mutex as Shared, OnceLock,
        atomic::{AtomicU16, Ordering::Relaxed},
    },
    time::Duration,
};

use threadbare::{
    Affinity, Context, CoreSet, Instant, Priority, Runnable, WaitError,
    channel::spsc::Channel,
    layout::{Group, Overdue, Restart},
    start,
    sync::{Event, Mutex},
    thread::{Function, SpawnCause, topology},
};
use threadbare_platform::CoreInfo;
use threadbare_sim::{Interrupt, Simulation, spend};

threadbare::port!(threadbare_sim::Sim);

const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

#[track_caller]
fn check(simulation: Simulation, test: impl FnOnce(&Context) + 'static) {
    simulation.seeds(5).check(|| threadbare::attach("main", test));
}

fn one_core() -> Simulation {
    Simulation::new().cores(1)
}

/// The whole milliseconds since the simulation began.
fn now() -> u64 {
    Instant::now().as_nanos() / 1_000_000
}

type Body = Function<Result<(), WaitError>>;

threadbare::layout! {
    struct Watched {
        low: Body { stack: 4096, priority: Priority::Low, progress: ms(100) },
        high: Body { stack: 4096, priority: Priority::High, progress: ms(100) },
    }
}

/// Makes progress every 10 ms until the time is 200 ms.
fn work_at_first(cx: &Context) -> Result<(), WaitError> {
    (1..=20).try_for_each(|step| {
        cx.sleep_until(Instant::from_nanos(0) + ms(10 * step)).map(|()| cx.progress())
    })
}

fn work(cx: &Context) -> Result<(), WaitError> {
    loop {
        cx.sleep(ms(10))?;
        cx.progress();
    }
}

/// Runs a layout for a second under a watchdog that looks each millisecond. Returns the thread that the
/// watchdog first refused to feed for, and when.
fn bite(cx: &Context, start: impl FnOnce() -> Watched) -> Option<(&'static str, u64)> {
    static BITE: OnceLock<(Overdue, u64)> = OnceLock::new();
    cx.set_priority(Priority::Highest).unwrap();
    let _watchdog = Interrupt::every(ms(1), || {
        _ = Watched::check_progress().map_err(|overdue| BITE.set((overdue, now())));
    });
    let mut threads = start();
    cx.sleep(ms(1000)).unwrap();
    let bite = BITE.get().map(|(overdue, time)| (overdue.thread.text(), *time));
    threads.stop(cx).unwrap();
    bite
}

#[test]
fn threads_that_keep_their_promises_are_never_overdue() {
    check(one_core(), |cx| {
        assert_eq!(bite(cx, || start!(cx, Watched { low: work, high: work }).unwrap()), None);
        cx.sleep(ms(1000)).unwrap();
        assert_eq!(Watched::check_progress(), Ok(()));
    });
}

#[test]
fn a_thread_that_spins_on_a_closed_channel_is_caught() {
    static CHANNEL: Channel<u8, 4> = Channel::new();
    check(Simulation::new().cores(2), |cx| {
        let (_, mut closed) = CHANNEL.split().unwrap();
        let high = move |cx: &Context| {
            work_at_first(cx)?;
            loop {
                cx.checkpoint()?;
                spend(ms(1));
                _ = closed.recv(cx).map(|_| cx.progress());
            }
        };
        let bite = bite(cx, || start!(cx, Watched { low: work, high }).unwrap());
        assert!(matches!(bite, Some(("high", 300..=301))), "{bite:?}");
    });
}

#[test]
fn a_thread_that_is_woken_and_gets_no_core_is_caught() {
    check(one_core(), |cx| {
        let high = |cx: &Context| {
            work_at_first(cx)?;
            loop {
                cx.checkpoint()?;
                spend(ms(1));
                cx.progress();
            }
        };
        let bite = bite(cx, || start!(cx, Watched { low: work, high }).unwrap());
        assert!(matches!(bite, Some(("low", 290..=301))), "{bite:?}");
    });
}

#[test]
fn threads_that_wait_for_each_other_are_caught() {
    static LOCK: Mutex<()> = Mutex::new(());
    static DONE: Event = Event::auto_reset();
    check(one_core(), |cx| {
        let low = |cx: &Context| work_at_first(cx).map(|()| _ = LOCK.lock(cx, |()| DONE.set()));
        let high = |cx: &Context| work_at_first(cx).map(|()| _ = LOCK.lock(cx, |()| DONE.wait(cx)));
        let bite = bite(cx, || start!(cx, Watched { low, high }).unwrap());
        assert!(matches!(bite, Some(("high", 300..=301))), "{bite:?}");
    });
}

#[test]
fn a_thread_whose_interrupt_never_comes_is_caught() {
    static READY: Event = Event::auto_reset();
    check(one_core(), |cx| {
        let high = |cx: &Context| READY.wait(cx);
        let bite = bite(cx, || start!(cx, Watched { low: work, high }).unwrap());
        assert!(matches!(bite, Some(("high", 100..=101))), "{bite:?}");
    });
}

threadbare::layout! {
    struct Restarting {
        device: Function<Result<(), u64>> {
            stack: 4096,
            restart: Restart::up_to(2).after(ms(30)).reset_after(ms(500)),
            progress: ms(1000),
        },
    }
}

/// When each of the runs began that lasted for these times and failed, and the layout 900 ms on.
fn runs(cx: &Context, lengths: &'static [u64]) -> (Vec<u64>, Restarting) {
    static STARTS: Shared<Vec<u64>> = Shared::new(Vec::new());
    let device = |cx: &Context| {
        let time = now();
        STARTS.lock().unwrap().push(time);
        _ = cx.sleep(ms(lengths[cx.restarts() as usize]));
        Err(time)
    };
    let threads = start!(cx, Restarting { device }).unwrap();
    cx.sleep(ms(900)).unwrap();
    (STARTS.lock().unwrap().clone(), threads)
}

#[test]
fn restarts_keep_their_delay_and_limit_and_are_no_progress() {
    check(one_core(), |cx| {
        let (starts, mut threads) = runs(cx, &[10, 10, 10]);
        assert_eq!((starts, Restarting::check_progress()), (vec![0, 40, 80], Ok(())));
        cx.sleep(ms(101)).unwrap();
        assert_eq!(Restarting::check_progress().unwrap_err().by.as_millis(), 1);
        threads.join(cx).unwrap();
        assert_eq!(threads.device.take_output(), Some(Err(80)));
    });
}

#[test]
fn a_long_run_gets_the_limit_back() {
    check(one_core(), |cx| {
        assert_eq!(runs(cx, &[10, 10, 500, 10, 10]).0, [0, 40, 80, 610, 650]);
    });
}

#[test]
fn a_stop_ends_the_delay_and_restarts_nothing() {
    check(one_core(), |cx| {
        let (starts, mut threads) = runs(cx, &[890]);
        threads.stop(cx).unwrap();
        assert_eq!((starts, now(), threads.device.take_output()), (vec![0], 900, Some(Err(0))));
        assert_eq!(Restarting::health().next().unwrap().restarts, 0);
    });
}

/// Its `init` takes a second, and then gives this result.
struct Slow(Result<(), &'static str>);

impl Runnable for Slow {
    type Output = ();
    type Error = &'static str;

    fn init(&mut self, cx: &Context) -> Result<(), Self::Error> {
        cx.sleep(ms(1000)).unwrap();
        assert_eq!(Held::check_progress(), Ok(()));
        self.0
    }

    fn run(&mut self, _: &Context) {}
}

threadbare::layout! {
    struct Held {
        motors: Function<u64> { stack: 4096, hold: true, progress: ms(10) },
        sensor: Slow { stack: 4096, progress: ms(10) },
    }
}

#[test]
fn a_held_thread_runs_and_promises_only_once_all_have_started() {
    static RUNS: Shared<u32> = Shared::new(0);
    check(Simulation::new(), |cx| {
        let motors = |_: &Context| {
            *RUNS.lock().unwrap() += 1;
            now()
        };
        let error = start!(cx, Held { motors, sensor: Slow(Err("absent")) }).unwrap_err();
        assert!(matches!(error.cause, SpawnCause::Init(_)) && *RUNS.lock().unwrap() == 0);

        // A stop that comes at once does not keep the thread out of `run`.
        let mut threads = Held::start(cx, error.runnables.0, Slow(Ok(()))).unwrap();
        threads.stop(cx).unwrap();
        assert_eq!(threads.motors.take_output(), Some(2000));
    });
}

/// Cores 0 and 1 are little. The others are big, and pairs of SMT siblings.
fn hybrid() -> Simulation {
    Simulation::new().cores(6).topology(|core| {
        let mut info = CoreInfo::alone(core);
        if core >= 2 {
            (info.speed, info.siblings) = (core as u32 / 2, CoreSet::of(&[core & !1, core | 1]));
        }
        info
    })
}

threadbare::layout! {
    struct Spread {
        workers: [Function<usize>; 8] { stack: 4096, spread: true },
    }
}

#[test]
fn a_group_takes_whole_cores_first_and_big_ones_before_little() {
    check(hybrid(), |cx| {
        assert_eq!(topology::big_cores(), CoreSet::of(&[2, 3, 4, 5]));
        assert_eq!(topology::little_cores(), CoreSet::of(&[0, 1]));
        assert_eq!(topology::physical_cores(), CoreSet::of(&[0, 1, 2, 4]));

        let workers = || [(); 8].map(|()| Function::new(|_| threadbare_sim::core()));
        let cores = |mut threads: Spread| {
            threads.join(cx).unwrap();
            Vec::from_iter(threads.workers.iter_mut().filter_map(|it| it.take_output()))
        };
        assert_eq!(cores(Spread::start(cx, workers()).unwrap()), [2, 4, 0, 1, 3, 5, 2, 4]);

        let mut placements = Spread::placements();
        placements.workers.affinity = Affinity::Prefer(CoreSet::of(&[1, 3, 9]));
        let threads = start!(cx, Spread { workers: workers() }, &placements).unwrap();
        assert_eq!(cores(threads), [3, 1, 3, 1, 3, 1, 3, 1]);
    });
}

#[test]
fn levels_run_in_their_order() {
    static ORDER: Shared<Vec<i8>> = Shared::new(Vec::new());
    check(one_core(), |cx| {
        let slots = [const { threadbare::thread::Slot::<4096>::new() }; 7];
        threadbare::thread::scope(|scope| {
            for (slot, level) in slots.iter().zip([3, -9, 127, -3, 4, -128, 2]) {
                let config =
                    threadbare::thread::Config::new("racer").priority(Priority::Level(level));
                let race = move |cx: &Context| {
                    cx.sleep_until(Instant::from_nanos(0) + ms(10)).unwrap();
                    ORDER.lock().unwrap().push(level);
                };
                scope.spawn(cx, slot, config, race).unwrap().detach();
            }
            cx.sleep(ms(20)).unwrap();
        });
        assert_eq!(*ORDER.lock().unwrap(), [127, 4, 3, 2, -3, -9, -128]);
    });
}

threadbare::layout! {
    struct Crowd {
        members: [Function<(), 0>; 200] { stack: 4096 },
    }
}

/// Half of the threads end at once. A search for those passes the other half first.
#[test]
fn joining_threads_that_end_together_costs_the_same_for_each() {
    fn member(cx: &Context) {
        if cx.name().number() >= Some(COUNT.load(Relaxed) / 2) {
            // The clock goes on from one run to the next.
            cx.sleep_until(Instant::from_nanos((now() + 1000) * 1_000_000)).unwrap();
        }
    }
    static COUNT: AtomicU16 = AtomicU16::new(0);

    let [few, many] = [20, 200].map(|count| {
        COUNT.store(count, Relaxed);
        let report = one_core().seed(0).run(move || {
            threadbare::attach("main", |cx| {
                cx.set_priority(Priority::Low).unwrap();
                let members: Group<_, 200> = (0..count).map(|_| Function::new(member)).collect();
                Crowd::start(cx, members).unwrap().join(cx).unwrap();
            })
        });
        report.unwrap().steps / u64::from(count)
    });
    assert!(many <= few + few / 10, "{few} steps a thread have grown to {many}");
}
