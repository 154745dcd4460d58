//! Once its threads have started, a program allocates nothing.

use std::{hint::black_box, time::Duration};

use threadbare::{
    Context, Priority, Selected, WaitError,
    channel::{lanes, mpsc, spsc},
    sync::{Event, Mutex, Semaphore, Ticker},
    thread::{self, Slot},
};

use crate::{WATCHDOG, heap::allocations_in};

const MOMENT: Duration = Duration::from_micros(50);

pub fn threads_and_channels_allocate_nothing_after_start_up(cx: &Context) {
    assert_eq!(allocations_in(|| drop(black_box(Box::new(0)))), 1, "the allocator must count");

    let cx = &cx.timeout(WATCHDOG);
    let (requests, replies) = (spsc::Channel::<u32, 2>::new(), mpsc::Channel::<u32, 2>::new());
    let notes = lanes::Channel::<u32, 1, 2>::new();
    let (mut request, mut requests) = requests.split().unwrap();
    let (reply, mut replies) = replies.split().unwrap();
    let ([mut note], mut notes) = notes.split().unwrap();
    let (turn, served, total) = (Event::auto_reset(), Semaphore::new(0), Mutex::new(0));
    let slot = Slot::<4096, 1024>::new();

    let serve = |cx: &Context| {
        while let Ok(Selected::First(Ok(item)) | Selected::Second(Ok(item))) =
            cx.on_stop(|| turn.set(), || cx.select((&mut requests, &mut notes)))
        {
            total.lock(cx, |total| *total += item).unwrap();
            reply.send(cx, item).unwrap();
            served.release(1).unwrap();
        }
    };
    thread::scope(|scope| {
        let mut server = scope.spawn(cx, &slot, "server", serve).unwrap();
        let allocations = allocations_in(|| {
            let mut ticker = Ticker::every(MOMENT);
            for item in 0..200 {
                request.send(cx, item).unwrap();
                server.suspend();
                note.send_slice(cx, &[item]).unwrap();
                server.resume();
                total.lock(cx, |_| cx.sleep(MOMENT)).unwrap().unwrap();
                assert_eq!(replies.iter(cx).take(2).sum::<u32>(), 2 * item);
                (0..2).for_each(|_| served.acquire(cx).unwrap());
                assert_eq!(turn.wait(&cx.timeout(MOMENT)), Err(WaitError::TimedOut));
                ticker.wait(cx).unwrap();
            }
            server.set_priority(Priority::Low).unwrap();
            black_box(server.info());
            server.stop();
            server.join(cx).unwrap();
        });
        assert_eq!(allocations, 0);
    });
}
