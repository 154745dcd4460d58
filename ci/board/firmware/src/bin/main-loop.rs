//! Tests what is particular to a Cortex-M with no kernel.
#![no_std]
#![no_main]

use core::{
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::Duration,
};

use board::Timer;
use cortex_m::register::basepri;
use threadbare::{
    Context, Instant, WaitError,
    channel::spsc::Channel,
    task::{Graph, Named, Scheduler},
    thread::{PortError, Slot, SpawnCause},
};
use threadbare_cortex_m::wake_ups;

board::main!(main);

static TASKS: Scheduler<8> = Scheduler::new();

fn main(cx: &Context) -> u8 {
    firmware::run_tests!(
        cx,
        Duration::from_secs(3600),
        [
            spawning_is_unsupported,
            a_sleep_takes_one_wake_up,
            the_loop_sleeps_between_a_handlers_items,
            a_graph_runs_without_workers,
            a_handler_releases_a_task,
            the_loop_runs_a_handlers_tasks,
            a_sleep_outlasts_the_hardware_counter,
            nothing_parks_under_a_priority_mask,
        ]
    );
    0
}

fn spawning_is_unsupported(cx: &Context) {
    static SLOT: Slot<1024> = Slot::new();
    let error = SLOT.spawn(cx, "none", |_| ()).unwrap_err();
    assert_eq!(error.cause, SpawnCause::Port(PortError::Unsupported));
}

fn a_sleep_takes_one_wake_up(cx: &Context) {
    let before = wake_ups();
    cx.sleep(Duration::from_secs(10)).unwrap();
    assert_eq!(wake_ups() - before, 1);
}

fn the_loop_sleeps_between_a_handlers_items(cx: &Context) {
    let channel = Channel::<u32, 2>::new();
    let (mut tx, mut rx) = channel.split().unwrap();
    let (mut items, before) = (0.., wake_ups());
    let send = || tx.try_send(items.next().unwrap()).unwrap();
    Timer::get().unwrap().during(Duration::from_millis(1), send, || {
        assert!(rx.iter(cx).take(100).eq(0..100));
    });
    // QEMU, skipping idle time, can deliver two periods' interrupts at one wake-up.
    assert!((50..=100).contains(&(wake_ups() - before)));
}

fn a_graph_runs_without_workers(cx: &Context) {
    let mut graph: Graph<AtomicU32, 2, 1> = Graph::new();
    let scale = graph.add("scale", |value, _| value.store(value.load(Relaxed) * 10, Relaxed));
    let offset = graph.add("offset", |value, _| _ = value.fetch_add(1, Relaxed));
    graph.order(offset.unwrap(), scale.unwrap()).unwrap();
    let value = AtomicU32::new(0);
    (0..2).for_each(|_| graph.run(cx, &TASKS, &value).unwrap());
    assert_eq!(value.into_inner(), 110);
}

fn a_handler_releases_a_task(cx: &Context) {
    let (trigger, before) = (TASKS.trigger().unwrap(), wake_ups());
    let mut task = TASKS.task().after(trigger.completion()).spawn(cx, |_| wake_ups()).unwrap();
    let fire = || trigger.fire();
    let ran = Timer::get().unwrap().during(Duration::from_millis(10), fire, || task.wait(cx));
    assert_eq!(ran, Ok(before + 1));
}

fn the_loop_runs_a_handlers_tasks(cx: &Context) {
    static LOOP: Named<u32> = Named::new(&TASKS);
    let count = |count: &mut u32, _: &Context| {
        *count += 1;
        if *count == 20 {
            LOOP.request_return();
        }
    };
    let (post, mut counted) = (|| drop(LOOP.try_spawn(count).unwrap()), 0);
    let process = || LOOP.process_until_return(cx, &mut counted).unwrap();
    let period = Duration::from_millis(1);
    LOOP.try_attach(cx, || Timer::get().unwrap().during(period, post, process)).unwrap();
    assert_eq!(counted, 20);
}

/// The board's counter wraps every 172 seconds.
fn a_sleep_outlasts_the_hardware_counter(cx: &Context) {
    let (start, before) = (Instant::now(), wake_ups());
    cx.sleep(Duration::from_secs(600)).unwrap();
    assert_eq!((start.elapsed().as_secs(), wake_ups() - before), (600, 7));
}

/// An interrupt that `BASEPRI` holds back does not end `WFI`.
fn nothing_parks_under_a_priority_mask(cx: &Context) {
    // SAFETY: nothing relies on the mask, before or after.
    unsafe {
        basepri::write(0x80);
        assert_eq!(cx.sleep(Duration::from_secs(1)), Err(WaitError::CannotBlock));
        basepri::write(0);
    }
}
