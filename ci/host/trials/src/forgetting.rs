//! Handles and futures that are never dropped. What they borrowed is on the heap and is then freed,
//! so AddressSanitizer sees any later touch.

use std::{
    cell::Cell, future::poll_fn, mem::forget, pin::Pin, ptr, sync::Mutex, task::Poll,
    time::Duration,
};

use threadbare::{
    Context,
    channel::{lanes, mpsc, spsc},
    future,
    sync::Event,
    task::{Backlog, Scheduler, TaskError},
    thread::{self, Closure, Slot, SpawnCause, State},
};

use crate::{WATCHDOG, until_stopped};

/// Polls a future once, which must leave it waiting.
fn begin<F: Future>(cx: &Context, future: F) -> Pin<Box<F>> {
    let mut future = Box::pin(future);
    let is_pending = poll_fn(|task| Poll::Ready(future.as_mut().poll(task).is_pending()));
    assert_eq!(cx.block_on(is_pending), Ok(true));
    future
}

/// Forgets a future, and keeps its address so that a leak checker stays quiet.
fn abandon<F>(future: Pin<Box<F>>) {
    static KEPT: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    KEPT.lock().unwrap().push(ptr::from_ref(&*future).addr());
    forget(future);
}

threadbare::layout! {
    struct Threads {
        sleeper: Closure<fn(&Context)> { stack: 4096 },
    }
}

pub fn a_forgotten_thread_keeps_its_slot_or_ends_with_its_scope(cx: &Context) {
    let (slot, mut count) = (Box::new(Slot::<4096>::new()), Box::new(0));
    thread::scope(|scope| {
        let add = |cx: &Context| (until_stopped(cx), *count += 1);
        forget(scope.spawn(cx, &slot, "scoped", add).unwrap());
    });
    assert_eq!((slot.state(), *count), (State::Idle, 1));
    drop((slot, count));

    let sleeper = || Closure::<fn(&Context)>::new(|cx| _ = cx.sleep(Duration::MAX));
    let threads = Threads::start(cx, sleeper()).unwrap();
    let token = threads.sleeper.stop_token();
    forget(threads);
    assert!(matches!(Threads::start(cx, sleeper()).unwrap_err().cause, SpawnCause::SlotInUse));
    assert_eq!(token.state(), State::Running);
}

pub fn a_channel_whose_ends_were_forgotten_drops_nothing_twice(cx: &Context) {
    struct Item<'a>(&'a Cell<u32>);
    impl Drop for Item<'_> {
        fn drop(&mut self) {
            self.0.update(|drops| drops + 1);
        }
    }

    let drops = Cell::new(0);
    macro_rules! forget_ends {
        ($tx:pat = $sender:ident, $channel:expr) => {{
            let channel = Box::new($channel);
            let ($tx, mut rx) = channel.split().unwrap();
            abandon(begin(cx, rx.recv_async()));
            (0..2).for_each(|_| assert!($sender.try_send(Item(&drops)).is_ok()));
            let mut unsent = Some(Item(&drops));
            abandon(begin(cx, $sender.send_async(&mut unsent)));
            drop(unsent);
            rx.try_recv().unwrap();
            forget(($sender, rx));
            assert!(channel.split().is_err());
            drop(channel);
            // An SPSC whose consumer was forgotten may leak the item that was left.
            assert!(matches!(drops.take(), 2 | 3));
        }};
    }
    forget_ends!(tx = tx, mpsc::Channel::<_, 2>::new());
    forget_ends!(mut tx = tx, spsc::Channel::<_, 2>::new());
    forget_ends!([mut tx] = tx, lanes::Channel::<_, 1, 2>::new());
}

pub fn a_future_may_outlast_its_executor_and_its_source(cx: &Context) {
    let event = Box::new(Event::manual_reset());
    abandon(begin(cx, event.wait_async()));
    event.set();
    assert_eq!(event.wait(cx), Ok(()));
    event.reset();
    abandon(begin(cx, event.wait_async()));
    drop(event);

    abandon(begin(cx, future::sleep(WATCHDOG)));
    drop(begin(cx, future::sleep(WATCHDOG)));
    assert_eq!(cx.block_on(future::sleep(Duration::from_micros(1))), Ok(()));
}

pub fn a_forgotten_task_or_trigger_costs_only_its_slot(cx: &Context) {
    static TASKS: Scheduler<4> = Scheduler::new();
    let (task, trigger) = (TASKS.try_spawn(|_| ()).unwrap(), TASKS.trigger().unwrap());
    let mut dependant = TASKS.task().after(&trigger).try_spawn(|_| ()).unwrap();
    let completion = task.completion();
    forget((task, trigger));
    assert_eq!(completion.wait(cx), Ok(()));
    TASKS.shut_down(cx, Backlog::Abandon).unwrap();
    assert_eq!((dependant.wait(cx), TASKS.slots_in_use()), (Err(TaskError::Abandoned), 2));
}
