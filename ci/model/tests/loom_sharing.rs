//! Models of latest values, flags, conditions, permits, pools and timers. A lost wake-up shows as a deadlock.
#![cfg(loom)]

mod model;

use std::time::Duration;

use model::{Data, attached, bare, check, interruptions, leak};
use threadbare::{
    Context, Instant,
    sync::{Condvar, Flags, Mutex, Semaphore, latest::Latest, pool::Pool},
    timer::{Timer, Timers},
};

const SOON: Duration = Duration::from_secs(1);

#[test]
fn a_latest_value_is_never_torn_and_never_goes_back() {
    check(2, |_| {
        let latest = leak(Latest::<[usize; 2]>::new());
        let mut writer = latest.writer().unwrap();
        writer.set([1; 2]);
        let reader = bare(|| {
            let [first, second] = [(); 2].map(|()| latest.get().unwrap());
            assert!(first[0] == first[1] && second[0] == second[1] && first <= second);
        });
        writer.set([2; 2]);
        writer.set([3; 2]);
        reader.join().unwrap();
    });
}

#[test]
fn a_change_wakes_each_reader_and_publishes() {
    check(2, |_| {
        let (latest, data) = leak((Latest::<usize>::new(), Data::default()));
        let read = |cx: &Context| (latest.reader().changed(cx).unwrap(), data.get());
        let readers = [attached(read), attached(read)];
        data.add(1);
        latest.try_set(7).unwrap();
        readers.into_iter().for_each(|reader| assert_eq!(reader.join().unwrap(), (7, 1)));
    });
}

#[test]
fn each_writer_follows_the_last() {
    check(3, |_| {
        let (latest, data) = leak((Latest::<usize>::new(), Data::default()));
        let write = || latest.writer().map(|_writer| data.add(1)).is_ok();
        let other = bare(write);
        let writers = u32::from(write()) + u32::from(other.join().unwrap());
        assert_eq!(data.get(), writers);
    });
}

#[test]
fn a_wait_for_all_flags_sees_what_each_setter_did() {
    check(2, |cx| {
        let (flags, data) = leak((Flags::new(), [Data::default(), Data::default()]));
        let setters = [0, 1].map(|bit| {
            bare(move || {
                data[bit].add(1);
                flags.set(1 << bit);
            })
        });
        assert_eq!(flags.take_all(3).wait(cx), Ok(3));
        assert_eq!((data[0].get(), data[1].get(), flags.get()), (1, 1, 0));
        setters.into_iter().for_each(|setter| setter.join().unwrap());
    });
}

#[test]
fn whoever_finds_a_flag_set_sees_what_came_before() {
    let looks: [fn(&Flags) -> u32; 3] =
        [Flags::get, |it| it.clear(1), |it| it.take_any(1).try_wait().unwrap_or(0)];
    for look in looks {
        check(3, move |_| {
            let (flags, data) = leak((Flags::new(), Data::default()));
            let setter = bare(|| {
                data.add(1);
                flags.set(1);
            });
            loom::thread::yield_now();
            assert!(look(flags) == 0 || data.get() == 1);
            setter.join().unwrap();
        });
    }
}

#[test]
fn a_notification_between_the_look_and_the_sleep_is_not_lost() {
    check(2, |cx| {
        let (mutex, condvar) = leak((Mutex::new(Data::default()), Condvar::new()));
        let changer = attached(|cx| {
            mutex.lock(cx, |data| data.add(1)).unwrap();
            condvar.notify_all();
        });
        condvar.wait_until(cx, mutex, |data| (data.get() == 1).then_some(())).unwrap();
        changer.join().unwrap();
    });
}

#[test]
fn permits_that_come_one_by_one_serve_a_large_and_a_small_request() {
    check(1, |_| {
        let semaphore = leak(Semaphore::new(0));
        let waiters = [2, 1].map(|count| attached(move |cx| semaphore.acquire_many(cx, count)));
        (0..3).for_each(|_| semaphore.release(1).unwrap());
        waiters.into_iter().for_each(|waiter| waiter.join().unwrap().unwrap());
        assert_eq!(semaphore.permits(), 0);
    });
}

#[test]
fn a_large_request_that_gives_up_passes_on_what_was_set_aside() {
    check(2, |cx| {
        let semaphore = leak(Semaphore::new(1));
        let small = attached(|cx| semaphore.acquire(cx));
        assert!(semaphore.acquire_many(&cx.timeout(SOON), 2).is_err());
        small.join().unwrap().unwrap();
    });
}

#[test]
fn a_buffer_goes_from_one_borrower_to_the_next() {
    check(3, |cx| {
        let pool = leak(Pool::new([Data::default()]));
        let other = attached(|cx| pool.take(cx).unwrap().add(1));
        pool.take(cx).unwrap().add(1);
        other.join().unwrap();
        assert_eq!(pool.try_take().unwrap().get(), 2);
    });
}

/// In a model, three buffers take two words of the bitmap.
#[test]
fn a_pool_of_several_words_refuses_only_when_all_are_out() {
    check(2, |_| {
        let pool = leak(Pool::new([(); 3].map(|()| Data::default())));
        let _held = pool.try_take().unwrap();
        let borrow = || (0..2).for_each(|_| pool.try_take().unwrap().add(1));
        let other = bare(borrow);
        borrow();
        other.join().unwrap();
        assert_eq!(pool.available(), 2);
    });
}

#[test]
fn an_interrupted_take_loses_no_buffer() {
    for interruption in interruptions() {
        check(2, move |cx| {
            let pool = leak(Pool::new([Data::default()]));
            let held = pool.try_take().unwrap();
            let lender = bare(move || held.add(1));
            interruption(cx, &mut |cx| _ = pool.take(cx).map(|buffer| buffer.add(1)));
            lender.join().unwrap();
            assert_eq!(pool.available(), 1);
        });
    }
}

#[test]
fn a_start_wakes_the_dispatcher() {
    check(3, |cx| {
        let (timers, data) = leak((Timers::new(), Data::default()));
        let timer = leak(Timer::new(timers, |_: &Context| data.add(1)));
        let starter = bare(|| {
            data.add(1);
            timer.start(SOON);
        });
        let mut dispatcher = timers.dispatcher().unwrap();
        cx.select(&mut dispatcher).unwrap();
        assert_eq!((dispatcher.dispatch(cx), data.get()), (1, 2));
        starter.join().unwrap();
    });
}

#[test]
fn no_callback_runs_after_a_cancel() {
    type Boxed = Timer<Box<dyn Fn(&Context) + Sync>>;
    let cancels: [fn(&Boxed, &Context) -> Option<bool>; 2] =
        [|timer, cx| timer.cancel(cx).ok(), |timer, _| timer.try_cancel()];
    for cancel in cancels {
        check(3, move |cx| {
            let (timers, data) = leak((Timers::new(), Data::default()));
            let timer = leak(Timer::new(timers, Box::new(|_: &Context| data.add(1)) as Box<_>));
            timer.start_at(Instant::now());
            let dispatcher = attached(|cx| timers.dispatcher().unwrap().dispatch(cx));
            let calls = cancel(timer, cx).map_or(1, |was_armed| {
                assert_eq!(data.get(), u32::from(!was_armed));
                usize::from(!was_armed)
            });
            assert_eq!(dispatcher.join().unwrap(), calls);
        });
    }
}
