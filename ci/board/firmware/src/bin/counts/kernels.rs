//! The cases that compare our kernel with FreeRTOS, beside those of the channels.

use core::{
    ptr::NonNull,
    sync::atomic::{AtomicU32, Ordering::*},
};

use firmware::freertos::{self, Notification, Queue};
use threadbare::{
    Context,
    channel::spsc::Channel,
    sync::{Mutex, Semaphore},
    thread,
};
use threadbare_platform::bound::{self, Native};

use crate::{meter::Meter, print};

pub fn ours(meter: &Meter, cx: &Context) {
    // Like the peer's notification, the signal itself carries nothing.
    static SIGNAL: Channel<(), 1> = Channel::new();
    static ITEM: AtomicU32 = AtomicU32::new(0);
    let (mut tx, mut rx) = SIGNAL.split().unwrap();
    let send = &mut move |item| {
        ITEM.store(item, Relaxed);
        tx.try_send(()).is_ok().into()
    };
    let receive = &mut move |cx: &Context| {
        _ = rx.recv(cx);
        ITEM.load(Relaxed)
    };
    print("isr_event", "ours", meter.isr_wake(send, receive));

    print("yield", "ours", meter.yielding(thread::yield_now));

    static PERMITS: Semaphore = Semaphore::new(0);
    let both = &mut move |item| {
        _ = PERMITS.release(1);
        PERMITS.acquire(cx).map_or(0, |()| item)
    };
    print("semaphore", "ours", meter.each(both));

    static MUTEX: Mutex<()> = Mutex::new(());
    print("mutex", "ours", meter.each(&mut move |item| MUTEX.lock(cx, |()| item).unwrap_or(0)));
}

/// The least that those cases need of our kernel and of the processor.
pub fn floors(meter: &Meter) {
    // A wake-up and a sleep by the port alone, with no queue, stop or deadline.
    static URGENT: Native = Native::empty();
    static ITEM: AtomicU32 = AtomicU32::new(0);
    // SAFETY: this runs once. The kernel knows a thread by its place in the slot, which they all share.
    meter.on_urgent_thread(|| unsafe {
        bound::create(NonNull::from_ref(&URGENT));
        bound::attach(&URGENT);
    });
    let wake = &mut |item| {
        ITEM.store(item, Relaxed);
        // SAFETY: the urgent thread is asleep in `sleep`, and takes the token.
        unsafe { bound::unpark(NonNull::from_ref(&URGENT)) };
        item
    };
    let sleep = &mut |_: &Context| {
        // SAFETY: the urgent thread calls it, and is owed no other token.
        unsafe { bound::park(&URGENT, None) };
        ITEM.load(Relaxed)
    };
    let total = meter.isr_wake(wake, sleep);
    print("isr_wake", "floor", total);
    print("isr_event", "floor", total);
    print("pingpong", "floor", meter.round_trip(wake, sleep));

    // Two updates of a count and their barriers, with no limit, waiter or stop.
    #[cfg(target_has_atomic = "32")]
    {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let both = &mut |item| {
            COUNT.fetch_add(1, Release);
            COUNT.fetch_sub(1, Acquire);
            item
        };
        print("semaphore", "floor", meter.each(both));
    }
}

pub fn freertos(meter: &Meter) {
    const NAME: &str = "FreeRTOS";
    static ITEM: AtomicU32 = AtomicU32::new(0);
    let (send, receive) = (&mut notify(meter.urgent_task(), &ITEM), &mut notified(&ITEM));
    print("isr_event", NAME, meter.isr_wake(send, receive));

    print("yield", NAME, meter.yielding(freertos::yield_now));

    static QUEUES: [Queue; 2] = [const { Queue::new() }; _];
    // SAFETY: this runs once.
    let permits = unsafe { QUEUES[0].create_semaphore() };
    let both = &mut move |item| {
        permits.give();
        permits.take() * item
    };
    print("semaphore", NAME, meter.each(both));

    // Mutexes slow FreeRTOS's other paths, so they are counted in a build of their own.
    if option_env!("FREERTOS_HAS_MUTEXES").is_none() {
        return;
    }
    // SAFETY: as above.
    let mutex = unsafe { QUEUES[1].create_mutex() };
    let both = &mut move |item| {
        mutex.take();
        mutex.give() * item
    };
    print("mutex", NAME, meter.each(both));
}

/// Wakes a task from a handler with no queue: the item is in a variable.
#[inline(always)]
pub fn notify(task: Notification, place: &AtomicU32) -> impl FnMut(u32) -> u32 {
    move |item| {
        place.store(item, Relaxed);
        task.give_from_isr();
        1
    }
}

#[inline(always)]
pub fn notified(place: &AtomicU32) -> impl FnMut(&Context) -> u32 {
    move |_| {
        Notification::take();
        place.load(Relaxed)
    }
}
