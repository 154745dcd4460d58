//! Counts the instructions of latest values, broadcasts, frames, pools and timers, as `counts` does.
#![no_std]
#![no_main]

mod freertos;
#[allow(dead_code, reason = "`counts` uses the rest")]
#[path = "../counts/meter.rs"]
mod meter;

use core::{
    cell::Cell,
    hint::black_box,
    sync::atomic::{AtomicU32, Ordering::*},
    time::Duration,
};

use embassy_sync::{
    blocking_mutex::raw::CriticalSectionRawMutex, pubsub::PubSubChannel, watch::Watch,
};
use firmware::freertos::Notification;
use heapless::pool::object::ObjectBlock;
use meter::{Meter, Total};
use threadbare::{
    Context, Instant, Priority,
    channel::{broadcast, frames},
    sync::{latest::Latest, pool::Pool},
    thread::{Config, Slot},
    timer::{Timer, Timers},
};

board::main!(main);

fn main(cx: &Context) -> u8 {
    let meter = &Meter::new(cx);
    latest(meter);
    broadcasts(meter);
    bytes(meter, cx);
    pools(meter);
    timers(meter, cx);
    0
}

fn print(case: &str, contender: &str, total: Total) {
    board::println!("{case}/{contender}/{total}");
}

/// Counts a statement that cannot fail, and then an expression that gives its item back.
macro_rules! pair {
    ($meter:ident, $item:ident => $put:expr, $take:expr) => {
        $meter.pair(
            &mut move |$item| {
                _ = $put;
                1
            },
            &mut move |_| $take,
        )
    };
}

fn latest(meter: &Meter) {
    static OURS: Latest<u32> = Latest::new();
    let mut writer = OURS.writer().unwrap();
    print("latest", "ours", pair!(meter, item => writer.set(item), OURS.get().unwrap_or(0)));

    static EMBASSY: Watch<CriticalSectionRawMutex, u32, 1> = Watch::new();
    let total = pair!(meter, item => EMBASSY.sender().send(item), EMBASSY.try_get().unwrap_or(0));
    print("latest", "embassy-sync", total);

    // The least that readers who never wait need: two copies, a version and their barriers. It wakes nobody.
    static VERSION: AtomicU32 = AtomicU32::new(0);
    static COPIES: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];
    let set = |item| {
        let version = VERSION.load(Relaxed).wrapping_add(1);
        COPIES[version as usize % 2].store(item, Release);
        VERSION.store(version, Release);
    };
    let get = || loop {
        let version = VERSION.load(Acquire);
        let item = COPIES[version as usize % 2].load(Acquire);
        if VERSION.load(Relaxed) == version {
            break item;
        }
    };
    print("latest", "floor", pair!(meter, item => set(item), get()));
}

fn broadcasts(meter: &Meter) {
    static OURS: broadcast::Channel<u32, 8, 2> = broadcast::Channel::new();
    let (mut tx, [mut a, mut b]) =
        (OURS.sender().unwrap(), [(); 2].map(|()| OURS.subscribe().unwrap()));
    let receive = &mut move |_| a.try_recv().unwrap_or(0) & b.try_recv().unwrap_or(0);
    print(
        "broadcast",
        "ours",
        meter.pair(&mut move |item| tx.try_send(item).is_ok().into(), receive),
    );

    static EMBASSY: PubSubChannel<CriticalSectionRawMutex, u32, 8, 2, 1> = PubSubChannel::new();
    let (tx, [mut a, mut b]) =
        (EMBASSY.publisher().unwrap(), [(); 2].map(|()| EMBASSY.subscriber().unwrap()));
    let send = &mut move |item| tx.try_publish(item).is_ok().into();
    let receive = &mut move |_| {
        a.try_next_message_pure().unwrap_or(0) & b.try_next_message_pure().unwrap_or(0)
    };
    print("broadcast", "embassy-sync", meter.pair(send, receive));
}

/// Both sides copy a frame of 32 bytes in and out, since the peer cannot work in place.
fn bytes(meter: &Meter, cx: &Context) {
    #[derive(Clone, Copy)]
    #[repr(align(4))]
    struct Packet([u8; 32]);

    static OURS: frames::Channel<{ freertos::MESSAGE_BYTES }> = frames::Channel::new();
    let (mut outgoing, mut incoming) = (Packet([0; 32]), Packet([0; 32]));
    let (mut tx, mut rx) = OURS.split().unwrap();
    let send = &mut move |item| {
        outgoing.0[31] = item as u8;
        tx.send(cx, black_box(&outgoing.0[..])).is_ok().into()
    };
    let receive = &mut move |_| {
        let Ok(frame) = rx.recv(cx) else { return 0 };
        let Some(room) = incoming.0.get_mut(..frame.len()) else { return 0 };
        room.copy_from_slice(&frame);
        incoming.0[31].into()
    };
    print("bytes", "ours", meter.pair(send, receive));

    // SAFETY: this runs once.
    let buffer = unsafe { freertos::MessageBuffer::create() };
    let send = &mut move |item| {
        outgoing.0[31] = item as u8;
        (buffer.send(black_box(&outgoing.0[..])) != 0).into()
    };
    let receive = &mut move |_| {
        buffer.receive(&mut incoming.0);
        incoming.0[31].into()
    };
    print("bytes", "FreeRTOS message buffer", meter.pair(send, receive));
}

/// Counts a take that stores its item in the buffer, and a return that reads it first.
fn loan<B: core::ops::DerefMut<Target = u32>>(
    meter: &Meter,
    take: impl Fn() -> Option<B>,
) -> Total {
    let held = &Cell::new(None);
    let put = &mut |item| {
        let Some(mut buffer) = take() else { return 0 };
        *buffer = item;
        core::mem::forget(held.replace(Some(buffer)));
        1
    };
    meter.pair(put, &mut |_| held.take().map_or(0, |buffer| *buffer))
}

fn pools(meter: &Meter) {
    static OURS: Pool<u32, 8> = Pool::new([0; 8]);
    print("pool", "ours", loan(meter, || OURS.try_take()));

    heapless::object_pool!(Heapless: u32);
    let blocks = cortex_m::singleton!(: [ObjectBlock<u32>; 8] = [const { ObjectBlock::new(0) }; 8]);
    blocks.unwrap().iter_mut().for_each(|block| Heapless.manage(block));
    print("pool", "heapless", loan(meter, || Heapless.request()));

    // The two updates of a bitmap, with no buffer, handle or waiter.
    static OUT: AtomicU32 = AtomicU32::new(0);
    let take = || OUT.fetch_update(Acquire, Relaxed, |out| (out != 0xff).then(|| out | (out + 1)));
    let item = &Cell::new(0);
    let give_back = || (OUT.fetch_and(!1, Release), item.get()).1;
    print("pool", "floor", pair!(meter, new => (take().is_ok(), item.set(new)), give_back()));
}

/// From a start for one tick, through that tick and the callback, until the timers' thread sleeps again.
fn timers(meter: &Meter, cx: &Context) {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    fn count() {
        CALLS.store(CALLS.load(Relaxed) + 1, Relaxed);
    }
    let calls_after_tick = || {
        cortex_m::peripheral::SCB::set_pendst();
        cortex_m::asm::isb();
        CALLS.load(Relaxed)
    };

    static TIMERS: Timers = Timers::new();
    static OURS: Timer = Timer::new(&TIMERS, |_| count());
    static SLOT: Slot<2048> = Slot::new();
    let config = Config::new("timers").priority(Priority::High);
    let dispatcher = SLOT.start(cx, config, TIMERS.dispatcher().unwrap()).unwrap();
    const TICK: Duration = Duration::from_millis(1);
    print(
        "timer",
        "ours",
        pair!(meter, _item => OURS.start_at(Instant::now() + TICK), calls_after_tick()),
    );
    drop(dispatcher);

    extern "C" fn callback(_: freertos::Timer) {
        count();
    }
    CALLS.store(0, Relaxed);
    // SAFETY: this runs once.
    let timer = unsafe { freertos::Timer::create(callback) };
    print("timer", "FreeRTOS timer", pair!(meter, _item => timer.start(), calls_after_tick()));

    // Any thread that runs timers must be woken to learn of a sooner one, and again when that is due.
    let own = |_: &Context| {
        // SAFETY: a task's handle is its place in the slot, where the next task stays for ever.
        unsafe { Notification::own() }
    };
    let task = SLOT.spawn(cx, config, own).unwrap().join(cx).unwrap().output;
    let two_sleeps = |_: &Context| loop {
        Notification::take();
        freertos::wait_for_a_tick();
        count();
    };
    core::mem::forget(SLOT.spawn::<_, ()>(cx, config, two_sleeps).unwrap());
    CALLS.store(0, Relaxed);
    print("timer", "floor", pair!(meter, _item => task.give(), calls_after_tick()));
}
