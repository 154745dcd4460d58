//! Latest values, flags, conditions, several permits and pools.

use core::time::Duration;

use threadbare::{
    Context, Priority, Selected, WaitError,
    channel::spsc,
    sync::{Condvar, Flags, LockError, Mutex, Notifier, Semaphore, latest::Latest, pool::Pool},
    thread::{self, Config},
};

use crate::{
    Board,
    fixture::{Count, MOMENT, output, spawn, with_timer},
    needs::tests,
};

tests! {
    a_reader_sees_each_change_once [],
    a_change_wakes_every_reader [Threads],
    a_handler_and_a_thread_never_tear_a_value [Interrupts],
    flags_are_awaited_by_any_or_all [],
    a_handler_sets_flags [Interrupts],
    a_condition_is_awaited_under_a_mutex [Threads],
    a_source_of_ones_own_joins_a_select [Threads],
    small_requests_do_not_starve_a_large_one [Threads, StrictPriorities],
    a_small_request_that_is_raised_passes_a_large_one [Threads, StrictPriorities],
    a_pool_lends_each_buffer_once [],
    buffers_travel_through_a_channel_and_come_back [Threads],
    a_handler_borrows_from_a_pool [Interrupts],
}

const PERIOD: Duration = Duration::from_micros(300);

fn a_reader_sees_each_change_once(cx: &Context, _: &Board) {
    let latest = Latest::<(u8, u32)>::new();
    let (mut reader, mut writer) = (latest.reader(), latest.writer().unwrap());
    assert!(latest.get().is_none() && latest.try_set((0, 0)).is_err());
    (1..=3).for_each(|number| writer.set((number, 7)));
    assert_eq!(reader.changed(cx), Ok((3, 7)));
    assert_eq!(reader.changed(&cx.timeout(MOMENT)), Err(WaitError::TimedOut));
    drop(writer);
    latest.try_set((3, 7)).unwrap();
    assert_eq!(
        [reader.try_changed(), reader.try_changed(), reader.get()],
        [Some((3, 7)), None, Some((3, 7))]
    );
}

fn a_change_wakes_every_reader(cx: &Context, _: &Board) {
    let latest = Latest::<u32>::new();
    thread::scope(|scope| {
        let readers =
            [(); 2].map(|()| spawn(cx, scope, "reader", |cx| latest.reader().changed(cx)));
        cx.sleep(MOMENT).unwrap();
        latest.try_set(5).unwrap();
        assert_eq!(readers.map(|reader| output(cx, reader)), [Ok(5); 2]);
    });
}

/// The handler interrupts reads of one value, and writes of the other.
fn a_handler_and_a_thread_never_tear_a_value(_: &Context, board: &Board) {
    static DOWN: Latest<[u32; 8]> = Latest::new();
    static UP: Latest<[u32; 8]> = Latest::new();
    static CALLS: Count = Count::new();
    fn assert_whole(latest: &Latest<[u32; 8]>) {
        assert!(latest.get().is_none_or(|value| value == [value[0]; 8]));
    }
    fn handler() {
        assert_whole(&UP);
        CALLS.add(1);
        (0..2).for_each(|half| DOWN.try_set([2 * CALLS.get() + half; 8]).unwrap());
    }

    with_timer(board, PERIOD, handler, || {
        for number in (0..).take_while(|_| CALLS.get() < 100) {
            UP.try_set([number; 8]).unwrap();
            assert_whole(&DOWN);
        }
    });
    assert_eq!(DOWN.get(), Some([2 * CALLS.take() + 1; 8]));
}

fn flags_are_awaited_by_any_or_all(cx: &Context, _: &Board) {
    let flags = Flags::new();
    flags.set(0b0101);
    assert_eq!(flags.any(0b0110).wait(cx), Ok(0b0100));
    assert_eq!(flags.take_all(0b0111).wait(&cx.timeout(MOMENT)), Err(WaitError::TimedOut));
    assert_eq!(flags.all(0b0101).try_wait(), Some(0b0101));
    assert_eq!(flags.take_any(0b0011).try_wait(), Some(0b0001));
    assert_eq!((flags.clear(0b1100), flags.get()), (0b0100, 0));
}

fn a_handler_sets_flags(cx: &Context, board: &Board) {
    static FLAGS: Flags = Flags::new();
    let set_next = || FLAGS.set(FLAGS.get() << 1 | 1);
    assert_eq!(with_timer(board, PERIOD, set_next, || FLAGS.all(0xff).wait(cx)), Ok(0xff));
    FLAGS.clear(u32::MAX);
}

fn a_condition_is_awaited_under_a_mutex(cx: &Context, _: &Board) {
    let (turn, changed) = (Mutex::new(0), Condvar::new());
    let play = |cx: &Context, parity| {
        for _ in 0..10 {
            let step = |turn: &mut u32| (*turn % 2 == parity).then(|| *turn += 1);
            changed.wait_until(cx, &turn, step).unwrap();
            changed.notify_all();
        }
    };
    thread::scope(|scope| {
        let odd = spawn(cx, scope, "odd", |cx| play(cx, 1));
        play(cx, 0);
        output(cx, odd);
    });
    // Notifications that never cease do not hide the deadline.
    let never = |turn: &mut u32| {
        changed.notify_all();
        (*turn != 20).then_some(())
    };
    let waited = changed.wait_until(&cx.timeout(MOMENT), &turn, never);
    assert_eq!(waited, Err(LockError::Wait(WaitError::TimedOut)));
}

fn a_source_of_ones_own_joins_a_select(cx: &Context, _: &Board) {
    let (steps, moved, never) = (Count::new(), Notifier::new(), Semaphore::new(0));
    thread::scope(|scope| {
        let waiter = spawn(cx, scope, "waiter", |cx| {
            cx.select((&never, moved.until(|| Some(steps.get()).filter(|&steps| steps == 3))))
        });
        for _ in 0..3 {
            cx.sleep(MOMENT).unwrap();
            steps.add(1);
            moved.notify();
        }
        assert_eq!(output(cx, waiter), Ok(Selected::Second(3)));
    });
}

fn small_requests_do_not_starve_a_large_one(cx: &Context, _: &Board) {
    let permits = Semaphore::new(2);
    thread::scope(|scope| {
        let config = Config::new("large").priority(Priority::High);
        let large = spawn(cx, scope, config, |cx| permits.acquire_many(cx, 3));
        assert!(!permits.try_acquire() && permits.try_acquire_many(0));
        large.set_priority(Priority::Normal).unwrap();
        let overtake = || permits.try_acquire().then(|| permits.release(1).unwrap());
        assert!(core::iter::from_fn(overtake).take(100).count() <= 8);
        permits.release(2).unwrap();
        assert_eq!(output(cx, large), Ok(()));
    });
    assert!(!permits.try_acquire_many(2) && permits.try_acquire());
}

fn a_small_request_that_is_raised_passes_a_large_one(cx: &Context, _: &Board) {
    let permits = &Semaphore::new(0);
    thread::scope(|scope| {
        let config = Config::new("waiter").priority(Priority::High);
        let [_large, small] =
            [3, 1].map(|count| spawn(cx, scope, config, move |cx| permits.acquire_many(cx, count)));
        permits.release(1).unwrap();
        small.set_priority(Priority::Highest).unwrap();
        assert_eq!(output(cx, small), Ok(()));
    });
}

fn a_pool_lends_each_buffer_once(cx: &Context, _: &Board) {
    // It takes more than one word of the bitmap.
    let pool = Pool::new([0_u8; 65]);
    for round in 1..=2 {
        let mut buffers = [(); 65].map(|()| pool.try_take());
        buffers.iter_mut().for_each(|buffer| **buffer.as_mut().unwrap() += 1);
        assert!(buffers.iter().flatten().all(|buffer| **buffer == round));
        assert_eq!(pool.take(&cx.timeout(MOMENT)).err(), Some(WaitError::TimedOut));
    }
    assert_eq!(pool.available(), 65);
}

fn buffers_travel_through_a_channel_and_come_back(cx: &Context, _: &Board) {
    let pool = Pool::new([0_u32; 2]);
    let channel = spsc::Channel::<_, 4>::new();
    let (mut tx, mut rx) = channel.split().unwrap();
    thread::scope(|scope| {
        let pool = &pool;
        let _filler = spawn(cx, scope, "filler", move |cx| {
            for number in 1..=20 {
                let mut buffer = pool.take(cx).unwrap();
                *buffer = number;
                tx.send(cx, buffer).unwrap();
            }
        });
        assert!(rx.iter(cx).map(|buffer| *buffer).eq(1..=20));
    });
    assert_eq!(pool.available(), 2);
}

fn a_handler_borrows_from_a_pool(cx: &Context, board: &Board) {
    static POOL: Pool<u32, 1> = Pool::new([0]);
    static LOANS: Count = Count::new();
    fn handler() {
        if let Some(mut buffer) = POOL.try_take() {
            *buffer += 1;
            LOANS.add(1);
        }
    }

    let own = with_timer(board, PERIOD, handler, || {
        let borrow = |round: u32| {
            *POOL.take(cx).unwrap() += 1;
            // The buffer is free for an uneven time, or else the handler could always land where it is out.
            (0..=round.count_ones() % 3).for_each(|_| _ = threadbare::Instant::now());
        };
        (0..).take_while(|_| LOANS.get() < 20).map(borrow).count()
    });
    assert_eq!(core::mem::take(&mut *POOL.try_take().unwrap()), own as u32 + LOANS.take());
}
