//! The cases that compare our kernel with FreeRTOS, beside those of the channels.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use firmware::freertos::{self, Notification, Queue};
use threadbare::{
    Context,
    channel::spsc::Channel,
    sync::{Mutex, Semaphore},
    thread,
};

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
