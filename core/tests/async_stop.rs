//! Stop, where it meets futures and the waits that come with them.
#![cfg(all(feature = "async", not(loom)))]

use std::time::Duration;

use threadbare::{Context, sync::Semaphore, thread::Slot};

threadbare::port!(threadbare_std::Std);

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
    })
    .unwrap();
}
