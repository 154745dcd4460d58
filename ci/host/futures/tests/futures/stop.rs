//! Stop, where it meets futures and the waits that come with them.

use std::time::Duration;

use threadbare::{
    Context, Instant, Selected,
    sync::{Event, Semaphore},
    thread::{self, Slot},
};

const WATCHDOG: Duration = Duration::from_secs(20);

#[test]
fn a_thread_stopped_while_suspended_can_await() {
    static SLOT: Slot<4096> = Slot::new();

    let flush = |cx: &Context| {
        cx.sleep(Duration::MAX).unwrap_err();
        cx.shielded().timeout(WATCHDOG).block_on(Semaphore::new(1).acquire_async())
    };
    threadbare::attach("main", |cx| {
        let mut paused = SLOT.spawn(cx, "paused", flush).unwrap();
        paused.suspend();
        paused.stop();
        paused.suspend();
        assert_eq!(paused.join(cx).unwrap().output, Ok(()));
    });
}

/// A select on handles runs their hooks, and looks three times before it sleeps. Each hook here stops
/// the thread before it in the list, so the last runs in the third look, after the select has
/// registered. It signals the select, and then takes the token in a sleep of its own.
#[test]
fn a_hook_that_sleeps_does_not_swallow_its_joiners_wake_up() {
    let slots = [const { Slot::<4096>::new() }; 3];
    let (inside, signal, leave) =
        (&Semaphore::new(0), &Event::auto_reset(), &Event::manual_reset());
    let test = |cx: &Context| {
        thread::scope(|scope| {
            let mut earlier = None::<thread::StopToken>;
            let mut threads = slots.each_ref().map(|slot| {
                let hook = move || match earlier {
                    Some(earlier) => earlier.stop_from_interrupt(),
                    None => {
                        signal.set();
                        let nap = |cx: &Context| cx.sleep(Duration::from_millis(50));
                        threadbare::attach("hook", nap).unwrap();
                    }
                };
                let stuck = move |cx: &Context| {
                    cx.on_stop(hook, || inside.release(1).map(|()| leave.wait(&cx.shielded())))
                };
                let thread = scope.spawn(cx, slot, "stuck", stuck).unwrap();
                inside.acquire(cx).unwrap();
                earlier = Some(thread.stop_token());
                thread
            });
            earlier.unwrap().stop_from_interrupt();
            let cx = cx.timeout(WATCHDOG);
            let selected = cx.select((signal, threads.each_mut()));
            let in_time = Some(Instant::now()) < cx.deadline();
            leave.set();
            assert_eq!((selected, in_time), (Ok(Selected::First(())), true));
        });
    };
    threadbare::attach("main", test);
}
