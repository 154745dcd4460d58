//! Time, cores and interrupts behave as the manual says.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use threadbare::{
    Affinity, Context, Instant, Priority, WaitError,
    queue::spsc::Queue,
    thread::{self, Config, Slot},
};
use threadbare_sim::{Interrupt, Report, Simulation, masked, spend};

threadbare::port!(threadbare_sim::Sim);

const MILLI: Duration = Duration::from_millis(1);

fn run(simulation: Simulation, program: impl FnOnce(&Context) + 'static) -> Report {
    simulation.run(|| threadbare::attach("main", program)).unwrap_or_else(|it| panic!("{it}"))
}

fn cores(cores: usize) -> Simulation {
    Simulation::new().cores(cores).seed(0)
}

/// The whole milliseconds since `start`.
fn since(start: Instant) -> u128 {
    start.elapsed().as_millis()
}

/// Starts threads that each spend 10 ms from the same moment on, and returns when each is done.
fn ends<const N: usize>(cx: &Context, configs: [Config; N]) -> [u128; N] {
    let (slots, start) = ([const { Slot::<4096>::new() }; N], Instant::now() + MILLI);
    let mut slots = slots.iter();
    let work = move |cx: &Context| {
        cx.sleep_until(start).unwrap();
        spend(10 * MILLI);
        since(start)
    };
    thread::scope(|scope| {
        let threads = configs.map(|it| scope.spawn(cx, slots.next().unwrap(), it, work).unwrap());
        threads.map(|mut thread| thread.join(cx).unwrap().output)
    })
}

fn at(priority: Priority) -> Config {
    Config::new("worker").priority(priority)
}

#[test]
fn a_year_of_sleep_takes_a_few_steps() {
    const YEAR: Duration = Duration::from_secs(365 * 86_400);
    let report = run(cores(2), |cx| cx.sleep(YEAR).unwrap());
    assert!(report.elapsed >= YEAR && report.elapsed < YEAR + MILLI && report.steps < 200);
}

#[test]
fn each_of_64_cores_runs_a_thread() {
    run(cores(64), |cx| assert_eq!(ends(cx, [at(Priority::Normal); 64]), [10; 64]));
}

#[test]
fn the_most_urgent_threads_have_the_cores() {
    let threads = [Priority::Low, Priority::Fifo(1), Priority::Lowest, Priority::High].map(at);
    run(cores(1), move |cx| assert_eq!(ends(cx, threads), [30, 10, 40, 20]));
    run(cores(2), move |cx| assert_eq!(ends(cx, threads), [20, 10, 20, 10]));
}

#[test]
fn threads_that_are_pinned_to_one_core_leave_the_other_idle() {
    let threads = [Priority::Low, Priority::High].map(|it| at(it).affinity(Affinity::only(1)));
    run(cores(2), move |cx| assert_eq!(ends(cx, threads), [20, 10]));
}

#[test]
fn equals_take_turns_only_with_time_slices() {
    let first_end = |cx: &Context, priority| ends(cx, [at(priority); 2]).into_iter().min();
    run(cores(1), move |cx| {
        assert!(first_end(cx, Priority::Normal) >= Some(19));
        assert!(first_end(cx, Priority::RoundRobin(1)) >= Some(19));
        assert_eq!(first_end(cx, Priority::Fifo(1)), Some(10));
    });
    run(cores(1).time_slice(None), move |cx| assert_eq!(first_end(cx, Priority::Normal), Some(10)));
}

#[test]
fn with_a_tick_the_clock_and_sleeps_count_ticks() {
    run(cores(1).tick(10 * MILLI), |cx| {
        cx.sleep(MILLI).unwrap();
        let tick = Instant::now();
        spend(9 * MILLI);
        assert_eq!(Instant::now(), tick);
        cx.sleep(5 * MILLI).unwrap();
        assert_eq!(tick.elapsed(), 20 * MILLI);
    });
}

#[test]
fn a_handler_preempts_takes_time_and_cannot_block() {
    run(cores(1), |_| {
        let start = Instant::now();
        let _interrupt = Interrupt::after(MILLI, move || {
            assert_eq!((since(start), thread::try_attach("handler", |_| ()).is_err()), (1, true));
            spend(2 * MILLI);
        });
        spend(5 * MILLI);
        assert_eq!(since(start), 7);
    });
}

#[test]
fn interrupts_that_come_while_masked_are_taken_once_afterwards() {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    run(cores(1), |cx| {
        let timer = Interrupt::every(MILLI, || _ = CALLS.fetch_add(1, Relaxed));
        masked(|| {
            spend(5 * MILLI + MILLI / 2);
            assert_eq!((CALLS.load(Relaxed), cx.sleep(MILLI)), (0, Err(WaitError::CannotBlock)));
        });
        assert_eq!(CALLS.load(Relaxed), 1);
        cx.sleep(3 * MILLI).unwrap();
        drop(timer);
        cx.sleep(3 * MILLI).unwrap();
        assert_eq!(CALLS.load(Relaxed), 4);
    });
}

#[test]
fn the_seed_fixes_the_times_of_random_interrupts() {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let calls = |seed| {
        run(cores(1).seed(seed), |cx| {
            let _noise = Interrupt::at_random(MILLI..3 * MILLI, || _ = CALLS.fetch_add(1, Relaxed));
            cx.sleep(20_000 * MILLI).unwrap();
        });
        CALLS.swap(0, Relaxed)
    };
    let counts = [1, 1, 2].map(calls);
    assert!(counts[0] == counts[1] && counts[0] != counts[2], "{counts:?}");
    assert!(counts.iter().all(|count| (9_500..10_500).contains(count)), "{counts:?}");
}

#[test]
fn lines_change_cores_only_if_the_threads_do() {
    let transfers = |producer_core| {
        let report = run(cores(2).count_lines(), move |cx| {
            let (queue, slot) = (Queue::<u8, 1>::new(), Slot::<4096>::new());
            let (mut producer, mut consumer) = queue.split().unwrap();
            let retry = |attempt: &mut dyn FnMut() -> bool| {
                while !attempt() {
                    thread::yield_now();
                }
            };
            cx.set_affinity(Affinity::only(0)).unwrap();
            let config = Config::new("producer").affinity(Affinity::only(producer_core));
            thread::scope(|scope| {
                let push =
                    |_: &Context| (0..100).for_each(|_| retry(&mut || producer.push(1).is_ok()));
                let _producer = scope.spawn(cx, &slot, config, push).unwrap();
                (0..100).for_each(|_| retry(&mut || consumer.pop().is_some()));
            });
        });
        report.line_transfers
    };
    // For each item, each side reads the other's count and then takes the line to write its own.
    assert_eq!(transfers(0), 0);
    // With the feature `stats`, the same goes for the queue's high-water mark.
    let most = if size_of::<threadbare::stats::Counter>() == 0 { 450 } else { 900 };
    assert!((390..most).contains(&transfers(1)));
}

#[test]
#[should_panic = "1 to 64 cores, not 65"]
fn too_many_cores_are_refused() {
    _ = cores(65);
}

#[test]
#[should_panic = "outside a simulation"]
fn the_port_says_so_outside_a_simulation() {
    Instant::now();
}
