//! What one thread costs must not depend on how many others there are, or on the size of its stack.
//!
//! Each test compares the least CPU time of two cases, so a busy machine does not matter.
#![cfg(all(not(loom), target_os = "linux", target_pointer_width = "64"))]
#![cfg(all(feature = "alloc", feature = "stats"))]

use std::{
    sync::{Mutex, PoisonError},
    time::Duration,
};

use threadbare::{
    Context, stats,
    thread::{self, Closure, HeapSlot, JoinHandle, Slot},
};

threadbare::port!(threadbare_std::Std);

const FEW: usize = 30;
const MANY: usize = 3000;
/// No system maps such a stack, so a spawn gets as far as the port and costs no thread.
const IMPOSSIBLE: usize = 1 << 60;

/// One test at a time, since each counts the threads of the whole process.
fn alone(test: impl FnOnce(&Context)) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    threadbare::attach("main", test);
}

fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only the time.
    assert_eq!(unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) }, 0);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn cost(mut work: impl FnMut()) -> Duration {
    let round = |_| {
        let start = cpu_time();
        (0..20).for_each(|_| work());
        cpu_time() - start
    };
    (0..10).map(round).min().unwrap()
}

#[track_caller]
fn assert_alike(small: Duration, large: Duration) {
    assert!(large < 5 * small, "{small:?} has grown to {large:?}");
}

type Sleeper = JoinHandle<'static, Closure<fn(&Context)>>;

fn sleepers(cx: &Context, count: usize) -> Vec<Sleeper> {
    let sleep: fn(&Context) = |cx| _ = cx.sleep(Duration::MAX);
    (0..count).map(|_| HeapSlot::with_stack(4096).spawn(cx, "sleeper", sleep).unwrap()).collect()
}

#[test]
fn spawning_and_reading_do_not_slow_with_other_threads() {
    alone(|cx| {
        let [few, many] = [FEW, MANY].map(|count| {
            let _sleepers = sleepers(cx, count);
            let heap = HeapSlot::with_stack(IMPOSSIBLE);
            let spawn = cost(|| assert!(heap.spawn(cx, "refused", |_| ()).is_err()));
            (spawn, cost(|| assert_eq!(stats::threads().take(5).count(), 5)))
        });
        assert_alike(few.0, many.0);
        assert_alike(few.1, many.1);
    });
}

#[test]
fn a_scope_does_not_slow_with_its_other_slots() {
    alone(|cx| {
        let [few, many] = [FEW, 10 * MANY].map(|count| {
            let slots = Vec::from_iter((0..count).map(|_| Slot::<IMPOSSIBLE>::new()));
            thread::scope(|scope| {
                let spawn = |slot| assert!(scope.spawn(cx, slot, "refused", |_| ()).is_err());
                slots.iter().for_each(spawn);
                cost(|| spawn(&slots[0]))
            })
        });
        assert_alike(few, many);
    });
}

#[test]
fn attaching_does_not_measure_the_stack() {
    alone(|_| {
        let [small, large] = [256 << 10, 256 << 20].map(|bytes| {
            let visitor = || cost(|| threadbare::attach("visitor", |_| ()));
            std::thread::Builder::new().stack_size(bytes).spawn(visitor).unwrap().join().unwrap()
        });
        assert_alike(small, large);
    });
}

#[test]
fn each_thread_is_read_in_order_whichever_others_have_gone() {
    alone(|cx| {
        let mut alive = sleepers(cx, 200);
        for round in 1..400 {
            drop(alive.remove(round * round % alive.len()));
            alive.extend(sleepers(cx, usize::from(round % 3 != 0)));
            let expected = [cx.id()].into_iter().chain(alive.iter().map(Sleeper::id));
            assert!(round % 10 != 0 || stats::threads().map(|thread| thread.info.id).eq(expected));
        }
    });
}
