//! The search finds each of four planted bugs, and nothing once the bug is mended.

use std::{
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    time::Duration,
};

use threadbare::{
    Context, Instant, Priority,
    sync::{Event, Mutex, Semaphore},
    thread::{Config, Slot},
};
use threadbare_sim::{Simulation, random, spend};

threadbare::port!(threadbare_sim::Sim);

static SLOTS: [Slot<4096>; 3] = [const { Slot::new() }; 3];

/// Runs two threads, `a` and `b`, to their ends.
fn both(cx: &Context, a: fn(&Context), b: fn(&Context)) {
    let threads = [SLOTS[0].spawn(cx, "a", a), SLOTS[1].spawn(cx, "b", b)].map(Result::unwrap);
    threads.into_iter().for_each(|mut thread| thread.join(cx).unwrap().output);
}

/// Declares two tests of `$program`: that its wrong form fails with these phrases, and that its right form passes.
macro_rules! planted {
    ($($module:ident: $program:ident on $cores:literal, $phrases:expr;)*) => {$(
        mod $module {
            use super::*;

            #[test]
            fn is_found() {
                let search = Simulation::new().cores($cores).seeds(1000);
                let failure = search.search(|| threadbare::attach("main", $program::<true>)).unwrap_err();
                println!("{failure}");
                $phrases.iter().for_each(|phrase| assert!(failure.cause.contains(phrase), "{phrase}"));
                std::fs::remove_file(failure.trace.unwrap()).unwrap();
            }

            #[test]
            fn is_gone_once_mended() {
                let search = Simulation::new().cores($cores).seeds(200);
                search.check(|| threadbare::attach("main", $program::<false>));
            }
        }
    )*};
}

planted! {
    lost_wake_up_on_one_core: lost_wake_up on 1, ["no thread can ever run", "`a` waits on event #"];
    lost_wake_up_on_four_cores: lost_wake_up on 4, ["`main` waits on join `a`", "`a` waits on event #"];
    deadlock: lock_order on 2, ["`a` waits on semaphore #", "`b` waits on mutex #", "which `a` holds"];
    priority_inversion: inversion on 1, ["the urgent thread was late"];
    race_on_one_core: check_then_act on 1, ["overdrawn"];
    race_on_two_cores: check_then_act on 2, ["overdrawn"];
}

/// The wrong form clears the event after it has looked at the flag.
fn lost_wake_up<const IS_WRONG: bool>(cx: &Context) {
    static IS_READY: AtomicBool = AtomicBool::new(false);
    static CHANGED: Event = Event::manual_reset();
    let wait = |cx: &Context| {
        if !IS_WRONG {
            CHANGED.reset();
        }
        if !IS_READY.load(SeqCst) {
            if IS_WRONG {
                CHANGED.reset();
            }
            CHANGED.wait(cx).unwrap();
        }
    };
    both(cx, wait, |_| {
        IS_READY.store(true, SeqCst);
        CHANGED.set();
    });
}

/// A mutex refuses to close a cycle of mutexes, so one of the two locks is a semaphore.
fn lock_order<const IS_WRONG: bool>(cx: &Context) {
    static BUS: Semaphore = Semaphore::new(1);
    static LOG: Mutex<()> = Mutex::new(());
    fn with_bus(cx: &Context, work: impl FnOnce()) {
        BUS.acquire(cx).unwrap();
        work();
        BUS.release(1).unwrap();
    }
    let log_then_bus = |cx: &Context| LOG.lock(cx, |()| with_bus(cx, || ())).unwrap();
    let bus_then_log = |cx: &Context| with_bus(cx, || LOG.lock(cx, |()| ()).unwrap());
    both(cx, log_then_bus, if IS_WRONG { bus_then_log } else { log_then_bus });
}

/// The wrong form locks with a semaphore, which lends no priority.
fn inversion<const IS_WRONG: bool>(cx: &Context) {
    static SEMAPHORE: Semaphore = Semaphore::new(1);
    static MUTEX: Mutex<()> = Mutex::new(());
    let use_bus = |cx: &Context| {
        let transfer = || spend(Duration::from_micros(200));
        if IS_WRONG {
            SEMAPHORE.acquire(cx).unwrap();
            transfer();
            SEMAPHORE.release(1).unwrap();
        } else {
            MUTEX.lock(cx, |()| transfer()).unwrap();
        }
    };
    let pause = |cx: &Context| cx.sleep(Duration::from_micros(random(100..5000))).unwrap();
    let at = |priority| Config::new("thread").priority(priority);
    let low = SLOTS[0].spawn(cx, at(Priority::Lowest), move |cx| {
        pause(cx);
        use_bus(cx);
    });
    let middle = SLOTS[1].spawn(cx, at(Priority::Low), move |cx| {
        pause(cx);
        spend(Duration::from_millis(10));
    });
    pause(cx);
    let began = Instant::now();
    use_bus(cx);
    assert!(began.elapsed() < Duration::from_millis(1), "the urgent thread was late");
    low.unwrap().join(cx).unwrap();
    middle.unwrap().join(cx).unwrap();
}

/// The wrong form gives the lock up between its look at the balance and its withdrawal.
fn check_then_act<const IS_WRONG: bool>(cx: &Context) {
    static BALANCE: Mutex<i32> = Mutex::new(10);
    let withdraw = |cx: &Context| {
        if BALANCE.lock(cx, |balance| *balance >= 10).unwrap() {
            let amount = |balance| if IS_WRONG || balance >= 10 { 10 } else { 0 };
            BALANCE.lock(cx, |balance| *balance -= amount(*balance)).unwrap();
        }
    };
    both(cx, withdraw, withdraw);
    assert_eq!(BALANCE.lock(cx, |balance| *balance), Ok(0), "overdrawn");
}
