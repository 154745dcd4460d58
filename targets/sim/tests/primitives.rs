//! Shared state, messages and timers on many cores, beside preempted threads, and at exact times.

use std::{sync::Mutex, time::Duration};

use threadbare::{
    Context, Instant, Priority,
    channel::{broadcast::lossy, mpmc},
    sync::{Semaphore, latest::Latest},
    thread::{self, Config, Function, Slot},
    timer::{Dispatcher, Timer, Timers},
};
use threadbare_sim::{Interrupt, Simulation, random, spend};

threadbare::port!(threadbare_sim::Sim);

static SLOTS: [Slot<4096>; 6] = [const { Slot::new() }; 6];

#[track_caller]
fn check(cores: usize, seeds: u64, test: impl FnOnce(&Context) + 'static) {
    Simulation::new().cores(cores).seeds(seeds).check(|| threadbare::attach("main", test));
}

/// Runs `body` on six threads, each with its index, and adds up their results.
fn on_threads(
    cx: &Context,
    priority: fn(usize) -> Priority,
    body: impl Fn(&Context, usize) -> u64 + Sync,
) -> u64 {
    let body = &body;
    thread::scope(|scope| {
        let spawn = |index: usize| {
            let config = Config::new("worker").priority(priority(index));
            scope.spawn(cx, &SLOTS[index], config, move |cx| body(cx, index)).unwrap()
        };
        let threads: [_; 6] = std::array::from_fn(spawn);
        threads.into_iter().map(|mut thread| thread.join(cx).unwrap().output).sum()
    })
}

fn mixed(index: usize) -> Priority {
    [Priority::Low, Priority::Normal, Priority::High][index % 3]
}

#[test]
fn three_senders_and_three_receivers_lose_nothing() {
    check(3, 40, |cx| {
        let channel = mpmc::Channel::<u64, 3>::new();
        let (tx, rx) = channel.split().unwrap();
        let sum = on_threads(cx, mixed, |cx, index| match index {
            ..3 => (1..=40).map(|item| tx.send(cx, item).map_or(1, |()| 0)).sum(),
            _ => rx.iter(cx).take(40).sum(),
        });
        assert_eq!(sum, 3 * (1..=40).sum::<u64>());
    });
}

/// The handler finds the thread frozen at every point of a send and of a receive.
#[test]
fn a_frozen_thread_holds_up_no_lap_of_a_channel() {
    static CHANNEL: mpmc::Channel<u64, 2> = mpmc::Channel::new();
    static TAKEN: Mutex<Vec<u64>> = Mutex::new(Vec::new());
    check(1, 20, |cx| {
        let (tx, rx) = CHANNEL.split().unwrap();
        let handler =
            Interrupt::at_random(Duration::from_micros(3)..Duration::from_micros(4), || {
                let rx = CHANNEL.receiver();
                TAKEN.lock().unwrap().extend(rx.try_iter());
                for _ in 0..5 {
                    assert_eq!((CHANNEL.try_send(0), rx.try_recv()), (Ok(()), Ok(0)));
                }
            });
        // It goes on until several handlers have come between a send and its receive.
        let (mut items, mut sent) = (Vec::new(), 0);
        while TAKEN.lock().unwrap().len() < 5 {
            sent += 1;
            assert!(sent < 100_000, "too few handlers came between a send and its receive");
            tx.send(cx, sent).unwrap();
            items.extend(rx.try_recv());
        }
        drop(handler);
        items.extend(TAKEN.lock().unwrap().iter());
        items.sort_unstable();
        assert!(items.into_iter().eq(1..=sent));
    });
}

#[test]
fn readers_on_other_cores_see_whole_values_and_the_last_one() {
    check(4, 20, |cx| {
        let (latest, channel) = (Latest::<[u64; 4]>::new(), lossy::Channel::<[u64; 4], 2>::new());
        let start = channel.subscribe();
        on_threads(
            cx,
            |_| Priority::Normal,
            |cx, index| {
                let (mut reader, mut rx, mut last) = (latest.reader(), start.clone(), 0);
                let mut tx = (index == 5).then(|| channel.sender().unwrap());
                while last != 100 {
                    let (value, least) = match (&mut tx, index % 2) {
                        (Some(tx), _) => {
                            tx.send([last + 1; 4]);
                            latest.try_set([last + 1; 4]).map(|()| ([last + 1; 4], 0)).unwrap()
                        }
                        (None, 0) => (reader.changed(cx).unwrap(), 0),
                        (None, _) => {
                            rx.recv(cx).map(|it| (it.item, last + it.lost as u64 + 1)).unwrap()
                        }
                    };
                    assert!(
                        value == [value[0]; 4] && value[0] > last && [0, value[0]].contains(&least)
                    );
                    last = value[0];
                }
                0
            },
        );
    });
}

#[test]
fn requests_of_all_sizes_and_priorities_never_strand_a_permit() {
    check(2, 40, |cx| {
        let permits = Semaphore::new(5);
        on_threads(cx, mixed, |cx, _| {
            for _ in 0..20 {
                let count = random(1..6) as u16;
                let hasty = cx.timeout(Duration::from_micros(3));
                if permits.acquire_many(if random(0..3) == 0 { &hasty } else { cx }, count).is_ok()
                {
                    spend(Duration::from_micros(2));
                    permits.release(count.into()).unwrap();
                }
            }
            0
        });
        assert_eq!(permits.permits(), 5);
    });
}

#[test]
fn a_periodic_timer_that_overruns_skips_periods_and_keeps_its_beat() {
    static TIMERS: Timers = Timers::new();
    static CALLS: Mutex<Vec<u64>> = Mutex::new(Vec::new());
    static BEAT: Timer = Timer::new(&TIMERS, |_| {
        let now = Instant::now().as_nanos() / 1_000_000;
        CALLS.lock().unwrap().push(now);
        spend(Duration::from_millis(if now == 20 { 35 } else { 3 }));
    });
    check(2, 3, |cx| {
        let _timers = SLOTS[0].start(cx, "timers", TIMERS.dispatcher().unwrap()).unwrap();
        BEAT.start_every(Duration::from_millis(10));
        cx.sleep(Duration::from_millis(75)).unwrap();
        assert_eq!(BEAT.cancel(cx), Ok(true));
        cx.sleep(Duration::from_secs(1)).unwrap();
        assert_eq!(*CALLS.lock().unwrap(), [10, 20, 55, 60, 70]);
    });
}

#[test]
fn a_drain_ends_a_dispatcher_that_is_not_declared_a_source() {
    static TIMERS: Timers = Timers::new();
    threadbare::layout! {
        struct Threads {
            timers: Dispatcher<'static> { stack: 1024 },
            sensor: Function { stack: 1024, source: true },
        }
    }

    check(2, 5, |cx| {
        let sensor = |cx: &Context| _ = cx.sleep(Duration::MAX);
        let mut threads = Threads::start(cx, TIMERS.dispatcher().unwrap(), sensor).unwrap();
        assert_eq!(threads.drain(cx), Ok(()));
    });
}
