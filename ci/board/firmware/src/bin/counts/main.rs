//! Counts instructions on a Cortex-M, for 8 slots of `u32`.
//!
//! It prints `CASE/CONTENDER/MEAN` for each. The contender `ours` is threadbare, and a `floor` does
//! less than the case asks. A case with a suffix has the peers of the case without.
//!
//! With `--kernel` it counts the board's kernel: ours under threadbare, or FreeRTOS alone. `--trace` does
//! that for one round only.
#![no_std]
#![no_main]

mod kernels;
mod meter;

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use embassy_sync::blocking_mutex::raw::CriticalSectionRawMutex;
use firmware::freertos::{self, Created, Notification};
use meter::{Meter, Total};
use threadbare::{
    Context,
    channel::{mpsc, spsc},
    queue,
};

board::main!(main);

fn main(cx: &Context) -> u8 {
    let meter = &Meter::new(cx);
    if board::HAS_OWN_KERNEL {
        spsc_channels(meter, cx);
        kernels::ours(meter, cx);
        kernels::floors(meter);
        return 0;
    } else if board::args().next().is_some() {
        freertos_queues(meter);
        kernels::freertos(meter);
        return 0;
    }
    spsc_queues(meter);
    mpsc_queues(meter);
    spsc_channels(meter, cx);
    mpsc_channels(meter, cx);
    sender_cell(meter, cx);
    freertos_queues(meter);
    notifications(meter);
    0
}

fn print(case: &str, contender: &str, total: Total) {
    board::println!("{case}/{contender}/{total}");
}

/// Counts a push and a pop, each of which is an expression.
macro_rules! pair {
    ($meter:ident, $item:ident => $put:expr, $take:expr) => {
        $meter.pair(&mut move |$item| $put.is_ok().into(), &mut move |_| $take.unwrap_or(0))
    };
}

fn spsc_queues(meter: &Meter) {
    let queue = queue::spsc::Queue::<u32, 8>::new();
    let (mut tx, mut rx) = queue.split().unwrap();
    print("spsc", "ours", pair!(meter, item => tx.push(item), rx.pop()));

    // It holds one item fewer than its size.
    let mut queue = heapless::spsc::Queue::<u32, 9>::new();
    let (mut tx, mut rx) = queue.split();
    print("spsc", "heapless", pair!(meter, item => tx.enqueue(item), rx.dequeue()));
}

fn mpsc_queues(meter: &Meter) {
    static OURS: queue::mpsc::Queue<u32, 8> = queue::mpsc::Queue::new();
    let (_, mut rx) = OURS.split().unwrap();
    print("mpsc", "ours", pair!(meter, item => OURS.push(item), rx.pop()));

    #[expect(deprecated, reason = "it is not lock-free, yet it is what heapless offers")]
    static HEAPLESS: heapless::mpmc::Queue<u32, 8> = heapless::mpmc::Queue::new();
    print("mpsc", "heapless", pair!(meter, item => HEAPLESS.enqueue(item), HEAPLESS.dequeue()));

    static EMBASSY: embassy_sync::channel::Channel<CriticalSectionRawMutex, u32, 8> =
        embassy_sync::channel::Channel::new();
    let total = pair!(meter, item => EMBASSY.try_send(item), EMBASSY.try_receive());
    print("mpsc", "embassy-sync", total);
}

/// Counts each case for one kind of channel. `$from_isr` is how a handler sends.
macro_rules! channels {
    ($function:ident, $kind:ident, $suffix:literal, |$there:ident, $tx:ident| $from_isr:expr) => {
        #[allow(unused_mut, reason = "only some kinds of sender need it")]
        fn $function(meter: &Meter, cx: &Context) {
            static $there: $kind::Channel<u32, 8> = $kind::Channel::new();
            static BACK: $kind::Channel<u32, 8> = $kind::Channel::new();
            let split = || $there.split().unwrap();

            let (mut tx, mut rx) = split();
            let total = pair!(meter, item => tx.send(cx, item), rx.recv(cx));
            print(concat!("channel", $suffix), "ours", total);

            {
                let (mut $tx, mut rx) = split();
                let send = &mut move |item| $from_isr.try_send(item).is_ok().into();
                let total = meter.isr_send(send, &mut |_| rx.recv(cx).unwrap_or(0));
                print(concat!("isr_send", $suffix), "ours", total);
                let total = meter.isr_wake(send, &mut move |cx| rx.recv(cx).unwrap_or(0));
                print(concat!("isr_wake", $suffix), "ours", total);
            }

            let (mut ping, mut pinged) = split();
            let (mut pong, mut ponged) = BACK.split().unwrap();
            let call = &mut move |item| {
                _ = ping.send(cx, item);
                ponged.recv(cx).unwrap_or(0)
            };
            let echo = &mut move |cx: &Context| {
                let item = pinged.recv(cx).unwrap_or(0);
                _ = pong.send(cx, item);
                item
            };
            print(concat!("pingpong", $suffix), "ours", meter.round_trip(call, echo));
        }
    };
}

channels!(spsc_channels, spsc, "", |THERE, tx| tx);
channels!(mpsc_channels, mpsc, ".mpsc", |THERE, _open| THERE);

/// A handler that cannot own its sender keeps it in a `static`.
fn sender_cell(meter: &Meter, cx: &Context) {
    static CHANNEL: spsc::Channel<u32, 8> = spsc::Channel::new();
    static CELL: spsc::SenderCell<u32> = spsc::SenderCell::new();
    let (tx, mut rx) = CHANNEL.split().unwrap();
    CELL.set(tx).unwrap();
    let send = &mut |item| CELL.try_send(item).is_ok().into();
    print("isr_send.cell", "ours", meter.isr_send(send, &mut |_| rx.recv(cx).unwrap_or(0)));
}

fn freertos_queues(meter: &Meter) {
    const NAME: &str = "FreeRTOS queue";
    static QUEUES: [freertos::Queue; 2] = [const { freertos::Queue::new() }; _];
    // SAFETY: this runs once.
    let [there, back]: [Created; 2] = QUEUES.each_ref().map(|queue| unsafe { queue.create() });

    let receive = &mut move |_| there.receive();
    print("channel", NAME, meter.pair(&mut move |item| there.send(item), receive));
    let send = &mut move |item| there.send_from_isr(item);
    print("isr_send", NAME, meter.isr_send(send, receive));
    print("isr_wake", NAME, meter.isr_wake(send, &mut move |_| there.receive()));

    let call = &mut move |item| {
        there.send(item);
        back.receive()
    };
    let echo = &mut move |_: &Context| {
        let item = there.receive();
        back.send(item);
        item
    };
    print("pingpong", NAME, meter.round_trip(call, echo));
}

/// A wake-up with no queue: the item is in a variable.
fn notifications(meter: &Meter) {
    static ITEM: AtomicU32 = AtomicU32::new(0);
    // SAFETY: the main task never ends.
    let (main, urgent) = (unsafe { Notification::own() }, meter.urgent_task());

    let (send, receive) = (&mut kernels::notify(urgent, &ITEM), &mut kernels::notified(&ITEM));
    print("isr_wake", "floor", meter.isr_wake(send, receive));

    let call = &mut move |item| {
        ITEM.store(item, Relaxed);
        urgent.give();
        Notification::take();
        ITEM.load(Relaxed)
    };
    let echo = &mut move |cx: &Context| {
        let item = receive(cx);
        main.give();
        item
    };
    print("pingpong", "floor", meter.round_trip(call, echo));
}
