//! Layouts as supervisors: functions by name, restarts, progress, holding and placement.

use core::time::Duration;

use threadbare::{
    Affinity, Context, CoreSet, Name, Priority, Runnable,
    channel::spsc::{Channel, Receiver},
    layout::Restart,
    sync::Event,
    thread::{self, Config, Function, PortError, SpawnCause, State, topology},
};

use crate::{
    Board,
    fixture::{
        Count, CountsDrop, MOMENT, SLOTS, STACK, eventually, output, until_stopped, with_timer,
    },
    needs::tests,
};

tests! {
    functions_and_closures_start_by_name [Threads],
    a_restart_picks_up_its_channel [Threads],
    restarts_end_at_their_limit [Threads],
    a_failing_init_uses_up_restarts_and_gets_no_exit [Threads],
    a_panic_restarts_where_it_unwinds [Threads, Unwinding],
    a_held_thread_never_runs_in_a_start_that_fails [Threads],
    a_thread_is_overdue_until_it_makes_progress [Threads],
    a_thread_that_ends_unasked_is_overdue_until_joined [Threads],
    a_handler_checks_progress [Threads, Interrupts],
    placements_override_the_declaration [Threads],
    a_demand_to_spread_needs_enough_cores [Threads, Pinning],
    the_topology_covers_the_cores [],
    any_level_is_a_wish [Threads],
}

const PERIOD: Duration = Duration::from_millis(20);

/// Each call appends a digit: 1 for `init`, 2 for `run` and 3 for `exit`. Only the last nine are kept.
static CALLS: Count = Count::new();
static ORDERS: Channel<Order, 8> = Channel::new();

#[derive(Clone, Copy, Debug, PartialEq)]
enum Order {
    Count,
    Fail,
    /// Fail, and have each later `init` fail too.
    Break,
    Panic,
}

struct Device {
    orders: Receiver<'static, Order>,
    count: u32,
    is_broken: bool,
}

fn note(call: u32) {
    CALLS.add(CALLS.take() % 100_000_000 * 10 + call);
}

impl Runnable for Device {
    /// How many orders it has counted, or how often it had restarted when it failed.
    type Output = Result<u32, u32>;
    type Error = &'static str;

    fn init(&mut self, _: &Context) -> Result<(), Self::Error> {
        note(1);
        if self.is_broken { Err("broken") } else { Ok(()) }
    }

    fn run(&mut self, cx: &Context) -> Self::Output {
        note(2);
        while let Ok(order) = self.orders.recv(cx) {
            assert!(order != Order::Panic, "this panic is part of a test");
            self.is_broken = order == Order::Break;
            if order != Order::Count {
                return Err(cx.restarts());
            }
            self.count += 1;
        }
        Ok(self.count)
    }

    fn exit(&mut self, _: &Context) {
        note(3);
    }
}

type Body = Function<u32, 16>;

// One layout for all tests, since a microcontroller has room for few stacks.
threadbare::layout! {
    struct Threads {
        devices: [Device; 1] { stack: STACK, restart: Restart::up_to(2).after(MOMENT), hold: true },
        bodies: [Body; 2] { stack: STACK * 3 / 4, progress: PERIOD },
    }
}

/// A device that has these orders and no others.
fn device(orders: &[Order]) -> Device {
    CALLS.take();
    let (mut tx, mut rx) = ORDERS.split().unwrap();
    while rx.try_recv().is_ok() {}
    orders.iter().for_each(|&order| tx.try_send(order).unwrap());
    Device { orders: rx, count: 0, is_broken: false }
}

/// The device's output, its calls, and how often it restarted.
fn obey(cx: &Context, orders: &[Order]) -> (Result<u32, u32>, u32, u32) {
    let mut threads = Threads::start(cx, [device(orders)], []).unwrap();
    threads.join(cx).unwrap();
    let restarts = Threads::health().next().unwrap().restarts;
    (threads.devices[0].take_output().unwrap(), CALLS.get(), restarts)
}

fn start_one(cx: &Context, body: fn(&Context) -> u32) -> Threads {
    Threads::start(cx, [], [Body::new(body)]).unwrap()
}

fn functions_and_closures_start_by_name(cx: &Context, _: &Board) {
    static DROPS: Count = Count::new();
    fn seven(_: &Context) -> u32 {
        7
    }

    let captured = (CountsDrop(&DROPS), 5);
    let bodies = [Body::from(seven), Body::new(move |_| { &captured }.1)];
    let mut threads = threadbare::start!(cx, Threads { bodies, devices: [] }).unwrap();
    eventually(cx, &|| threads.bodies[1].state() == State::Stopped);
    assert_eq!(DROPS.get(), 0);
    threads.join(cx).unwrap();
    assert_eq!([0, 1].map(|it| threads.bodies[it].take_output()), [Some(7), Some(5)]);
    assert_eq!(DROPS.take(), 1);
}

fn a_restart_picks_up_its_channel(cx: &Context, _: &Board) {
    use Order::{Count, Fail};
    assert_eq!(obey(cx, &[Count, Fail, Count, Fail, Count]), (Ok(3), 123_123_123, 2));
    assert_eq!(obey(cx, &[Count]), (Ok(1), 123, 0));
}

fn restarts_end_at_their_limit(cx: &Context, _: &Board) {
    assert_eq!(obey(cx, &[Order::Fail; 4]), (Err(2), 123_123_123, 2));
}

fn a_failing_init_uses_up_restarts_and_gets_no_exit(cx: &Context, _: &Board) {
    assert_eq!(obey(cx, &[Order::Break]), (Err(0), 12_311, 2));
}

fn a_panic_restarts_where_it_unwinds(cx: &Context, _: &Board) {
    assert_eq!(obey(cx, &[Order::Panic, Order::Count]), (Ok(1), 123_123, 1));
}

fn a_held_thread_never_runs_in_a_start_that_fails(cx: &Context, _: &Board) {
    let mut placements = Threads::placements();
    placements.bodies.affinity = Affinity::Only(CoreSet::EMPTY);
    let (devices, bodies) = ([device(&[Order::Count])], [Body::new(|_| 0)]);
    let error = threadbare::start!(cx, Threads { devices, bodies }, &placements).unwrap_err();
    assert_eq!(CALLS.take(), 13);

    let mut threads = Threads::start_with(cx, error.runnables, None).unwrap();
    threads.join(cx).unwrap();
    assert_eq!((threads.devices[0].take_output(), CALLS.get()), (Some(Ok(1)), 123));
}

fn a_thread_is_overdue_until_it_makes_progress(cx: &Context, _: &Board) {
    static WORK: Event = Event::auto_reset();
    let before = threadbare::Instant::now();
    let mut threads = start_one(cx, |cx| {
        while WORK.wait(cx).is_ok() {
            cx.progress();
        }
        0
    });
    eventually(cx, &|| Threads::check_progress().is_err());
    let overdue = Threads::check_progress().unwrap_err();
    assert_eq!(overdue.thread, Name::new("bodies").numbered(0));
    assert!(PERIOD + overdue.by <= before.elapsed());

    eventually(cx, &|| {
        WORK.set();
        Threads::check_progress().is_ok()
    });
    threads.bodies[0].stop();
    eventually(cx, &|| threads.bodies[0].state() == State::Stopped);
    cx.sleep(2 * PERIOD).unwrap();
    assert_eq!(Threads::check_progress(), Ok(()));
    threads.join(cx).unwrap();
    WORK.reset();
}

fn a_thread_that_ends_unasked_is_overdue_until_joined(cx: &Context, _: &Board) {
    let mut threads = start_one(cx, |_| 0);
    eventually(cx, &|| threads.bodies[0].state() == State::Stopped);
    eventually(cx, &|| Threads::check_progress().is_err());
    threads.join(cx).unwrap();
    assert_eq!(Threads::check_progress(), Ok(()));
}

/// The thread waits for an interrupt that never comes.
fn a_handler_checks_progress(cx: &Context, board: &Board) {
    static BITTEN: Event = Event::auto_reset();
    fn handler() {
        if Threads::check_progress().is_err() {
            BITTEN.set();
        }
    }

    with_timer(board, MOMENT, handler, || {
        cx.sleep(5 * MOMENT).unwrap();
        assert!(!BITTEN.is_set());
        let _threads = start_one(cx, |cx| Event::auto_reset().wait(cx).map_or(0, |()| 1));
        BITTEN.wait(cx).unwrap();
    });
    BITTEN.reset();
}

fn sleepers() -> [Body; 2] {
    [(); 2].map(|()| {
        Body::new(|cx| {
            until_stopped(cx);
            0
        })
    })
}

fn placements_override_the_declaration(cx: &Context, _: &Board) {
    let mut placements = Threads::placements();
    assert_eq!((placements.bodies.priority, placements.bodies.spread), (Priority::Normal, false));
    (placements.bodies.priority, placements.bodies.spread) = (Priority::Low, true);
    let threads =
        threadbare::start!(cx, Threads { devices: [], bodies: sleepers() }, &placements).unwrap();
    let [first, second] = [0, 1].map(|it| threads.bodies[it].info().unwrap());
    assert_eq!([first.asked.priority, second.asked.priority], [Priority::Low; 2]);
    assert!(matches!(first.asked.affinity, Affinity::Prefer(cores) if cores.len() == 1));
    assert_eq!(first.asked.affinity == second.asked.affinity, thread::cores().len() == 1);
    if thread::capabilities().migration {
        assert_eq!([first.cores.len(), second.cores.len()], [1; 2]);
    }
}

fn a_demand_to_spread_needs_enough_cores(cx: &Context, _: &Board) {
    let mut placements = Threads::placements();
    placements.bodies.affinity = Affinity::only(thread::cores().iter().last().unwrap());
    placements.bodies.spread = true;
    let error = threadbare::start!(cx, Threads { devices: [], bodies: sleepers() }, &placements)
        .unwrap_err();
    assert!(matches!(error.cause, SpawnCause::Port(PortError::NoFreeCore)));
    assert_eq!((error.thread.number(), error.runnables.1.len()), (Some(1), 2));
}

fn the_topology_covers_the_cores(_: &Context, _: &Board) {
    let (cores, big, little) = (thread::cores(), topology::big_cores(), topology::little_cores());
    assert_eq!(big.iter().chain(little.iter()).collect::<CoreSet>(), cores);
    assert!(big == little || big.intersection(&little).is_empty());
    assert_eq!(topology::spread(cores).collect::<CoreSet>(), cores);
    assert_eq!(topology::spread(cores).count(), cores.len());
    for core in cores.iter() {
        let info = topology::core_info(core).unwrap();
        assert!([info.siblings, info.l2, info.l3].iter().all(|shared| shared.contains(core)));
        assert_eq!(info.siblings.intersection(&topology::physical_cores()).len(), 1);
    }
    assert_eq!(topology::core_info(CoreSet::LIMIT), None);
}

fn any_level_is_a_wish(cx: &Context, _: &Board) {
    let granted = [i8::MIN, -3, -1, 0, 3, 6, i8::MAX].map(|level| {
        let config = Config::new("wish").priority(Priority::Level(level));
        let granted = output(cx, SLOTS[0].spawn(cx, config, |cx| cx.info().priority).unwrap());
        // Beyond the named ones, a level can read back as the real-time priority that it stands for.
        let granted = granted.level()?;
        assert!((level.min(0)..=level.max(0)).contains(&granted), "{level} became {granted}");
        Some(granted)
    });
    assert!(granted[3] == Some(0) && granted.iter().flatten().is_sorted());
}
