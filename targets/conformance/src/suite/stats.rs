//! Snapshots, timeouts that name threads, the watchdog, counters and high-water marks.

use core::{fmt::Write, hint::black_box, time::Duration};

use heapless::String;
use threadbare::{
    Affinity, Context, Instant, Priority, Runnable, channel,
    queue::{lanes, mpsc, spsc},
    stats::{self, Activity, Counter, Snapshot, ThreadStats, Timer, Totals, Wait, Watchdog},
    sync::Event,
    task::{Graph, Scheduler},
    thread::{self, Config, State, ThreadId},
};

use crate::{
    Board,
    fixture::{
        Count, MOMENT, SLOTS, STACK, eventually, output, spawn, start, until_stopped, with_timer,
    },
    needs::tests,
};

tests! {
    a_snapshot_follows_a_thread_through_its_life [Threads],
    a_thread_that_drops_a_handle_is_seen_to_wait [Threads],
    a_table_has_columns_and_counts_what_it_omits [Threads],
    threads_can_be_read_while_they_come_and_go [Threads],
    the_stack_mark_rises_and_stays [Threads, StackUse],
    cpu_time_passes_only_on_a_core [Threads, CpuTime],
    a_timed_out_join_says_what_the_thread_does [Threads],
    a_timed_out_shutdown_names_all_that_are_left [Threads],
    the_watchdog_reports_each_overrun_once [Threads],
    a_woken_thread_that_gets_no_core_is_overdue [Threads, StrictCore],
    a_wake_up_that_has_been_taken_does_not_count [Threads],
    an_interrupt_finds_the_thread_that_it_interrupts [Interrupts],
    tasks_are_counted [],
    counters_and_timers_add_up [],
    queues_keep_their_high_water_marks [],
}

const LOW: Config = Config::new("low").priority(Priority::Low);

fn find(id: ThreadId) -> Option<ThreadStats> {
    stats::threads().find(|thread| thread.info.id == id)
}

#[track_caller]
fn until_waiting(cx: &Context, id: ThreadId, on: impl Fn(Wait) -> bool) -> ThreadStats {
    eventually(cx, &|| matches!(find(id).unwrap().activity, Activity::Waiting(wait) if on(wait)));
    find(id).unwrap()
}

/// Reaches no wait or checkpoint until the count is at least `until`.
fn spin(count: &Count, until: u32) {
    crate::fixture::spin_while(|| count.get() < until);
}

fn text(value: impl core::fmt::Display) -> String<512> {
    let mut text = String::new();
    write!(text, "{value}").unwrap();
    text
}

fn is_inside<T>(address: usize, object: &T) -> bool {
    address.wrapping_sub(core::ptr::from_ref(object).addr()) < size_of::<T>()
}

fn a_snapshot_follows_a_thread_through_its_life(cx: &Context, _: &Board) {
    let (event, channel) = (Event::auto_reset(), channel::spsc::Channel::<u8, 1>::new());
    let (mut tx, mut rx) = channel.split().unwrap();
    thread::scope(|scope| {
        let config = LOW.affinity(Affinity::prefer(1));
        let thread = spawn(cx, scope, config, |cx| {
            event.wait(cx).unwrap();
            rx.recv(cx).unwrap();
            until_stopped(cx);
        });
        let id = thread.id();
        let first =
            until_waiting(cx, id, |on| matches!(on, Wait::Event(at) if is_inside(at, &event)));
        assert_eq!((Some(first.info), first.info.asked), (thread.info(), config));
        assert_eq!(find(cx.id()).unwrap().activity, Activity::Busy);

        event.set();
        until_waiting(cx, id, |on| matches!(on, Wait::Receive(at) if is_inside(at, &channel)));
        tx.send(cx, 1).unwrap();
        assert!(until_waiting(cx, id, |on| on == Wait::Sleep).wake_ups >= first.wake_ups + 2);
        thread.suspend();
        until_waiting(cx, id, |on| on == Wait::Resumption);

        thread.stop();
        eventually(cx, &|| find(id).unwrap().activity == Activity::Ended);
        assert_eq!(find(id).map(|ended| ended.info), thread.info());
        output(cx, thread);
        assert_eq!(find(id), None);
    });
}

fn a_thread_that_drops_a_handle_is_seen_to_wait(cx: &Context, _: &Board) {
    let (owner, seen) = (cx.id(), Count::new());
    thread::scope(|scope| {
        drop(spawn(cx, scope, "stubborn", |cx| {
            until_waiting(&cx.shielded(), owner, |on| on == Wait::Join("stubborn".into()));
            seen.add(1);
        }));
    });
    assert_eq!(seen.get(), 1);
}

fn a_table_has_columns_and_counts_what_it_omits(cx: &Context, _: &Board) {
    let thread = SLOTS[0].spawn(cx, "two\nlines, ü", until_stopped).unwrap();
    let row = until_waiting(cx, thread.id(), |on| on == Wait::Sleep);
    let snapshot: Snapshot<1> = [row; 3].into_iter().collect();
    let table = text(&snapshot);
    let mut lines = table.lines();
    let (headings, row) = (lines.next().unwrap(), lines.next().unwrap());
    let column = |line: &str, text| line.split_once(text).unwrap().0.chars().count();
    for (heading, cell) in
        [("name", "two\\nlines, ü"), ("state", "running"), ("doing", "waiting: sleep")]
    {
        assert_eq!(column(headings, heading), column(row, cell));
    }
    assert!(lines.eq(["and 2 more: raise the snapshot's capacity"]));
    assert_eq!((snapshot.len(), snapshot.omitted()), (1, 2));
}

fn threads_can_be_read_while_they_come_and_go(cx: &Context, _: &Board) {
    let rounds = Count::new();
    thread::scope(|scope| {
        let reader = spawn(cx, scope, "reader", |cx| {
            while cx.checkpoint().is_ok() {
                let mut last = None;
                for ThreadStats { info, .. } in stats::threads() {
                    assert!(last.replace(info.id) < Some(info.id) && info.state != State::Idle);
                }
                rounds.add(1);
                thread::yield_now();
            }
        });
        for round in 0..100 {
            let before = rounds.get();
            let brief = spawn(cx, scope, "brief", |_| thread::yield_now());
            if round % 10 == 0 {
                eventually(cx, &|| rounds.get() > before);
            }
            output(cx, brief);
        }
        reader.stop();
        output(cx, reader);
    });
}

fn the_stack_mark_rises_and_stays(cx: &Context, _: &Board) {
    /// Hosts count whole pages, and may hand a thread some that its last owner has touched.
    const BYTES: usize = if cfg!(target_os = "none") { STACK * 5 / 8 } else { 128 * 1024 };
    #[inline(never)]
    fn dive() {
        black_box(&mut [1_u8; BYTES]);
    }

    let go = Event::auto_reset();
    thread::scope(|scope| {
        let thread = spawn(cx, scope, "diver", |cx| {
            go.wait(cx).unwrap();
            dive();
            until_stopped(cx);
        });
        let id = thread.id();
        let before = until_waiting(cx, id, |on| on != Wait::Sleep).stack.unwrap();
        go.set();
        let after = until_waiting(cx, id, |on| on == Wait::Sleep).stack.unwrap();
        assert!(0 < before.used && before.used < after.used, "{before:?}, then {after:?}");
        assert!(BYTES < after.used && after.used < after.size && after.size >= STACK, "{after:?}");
        thread.stop();
        eventually(cx, &|| thread.state() == State::Stopped);
        assert!((after.used..after.size).contains(&find(id).unwrap().stack.unwrap().used));
    });
}

fn cpu_time_passes_only_on_a_core(cx: &Context, _: &Board) {
    // Some systems count in ticks of 16 ms.
    const WORK: Duration = Duration::from_millis(60);
    let (done, began) = (Count::new(), Instant::now());
    thread::scope(|scope| {
        let sleeper = spawn(cx, scope, "sleeper", until_stopped);
        let spinner = spawn(cx, scope, LOW, |_| spin(&done, 1));
        let time = |id| find(id).unwrap().cpu_time.unwrap();
        let (sleeper_id, spinner_id) = (sleeper.id(), spinner.id());
        until_waiting(cx, sleeper_id, |on| on == Wait::Sleep);
        let asleep = time(sleeper_id);
        eventually(cx, &|| time(spinner_id) >= WORK);
        done.add(1);
        eventually(cx, &|| find(spinner_id).unwrap().activity == Activity::Ended);
        assert!((WORK..began.elapsed() + WORK / 2).contains(&time(spinner_id)));
        assert!(time(sleeper_id) - asleep < WORK / 2);
    });
}

fn a_timed_out_join_says_what_the_thread_does(cx: &Context, _: &Board) {
    let done = Count::new();
    thread::scope(|scope| {
        let _bystander = spawn(cx, scope, "bystander", until_stopped);
        let mut thread = spawn(cx, scope, LOW, |_| spin(&done, 1));
        thread.stop();
        let error = thread.join(&cx.timeout(MOMENT)).map(drop).unwrap_err();
        let (said, stragglers) = (text(error), stats::stragglers().count());
        done.add(1);
        let expected =
            "not joined: the deadline passed; still alive: `low` (stopping, busy in user code)";
        assert_eq!((said.as_str(), stragglers), (expected, 1));
        output(cx, thread);
        assert_eq!(stats::stragglers().count(), 0);
    });
}

fn a_timed_out_shutdown_names_all_that_are_left(cx: &Context, _: &Board) {
    static DONE: Count = Count::new();
    static RELEASE: Event = Event::auto_reset();
    struct Part(fn(&Context));
    impl Runnable for Part {
        type Output = ();
        type Error = core::convert::Infallible;

        fn run(&mut self, cx: &Context) {
            self.0(cx);
        }
    }
    threadbare::layout! {
        struct Threads {
            waiter: Part { stack: STACK },
            spinner: Part { stack: STACK, priority: Priority::Low },
        }
    }

    let waiter = Part(|cx| RELEASE.wait(&cx.shielded()).unwrap());
    let mut threads = Threads::start(cx, waiter, Part(|_| spin(&DONE, 1))).unwrap();
    let error = threads.stop(&cx.timeout(MOMENT)).unwrap_err();
    // The stop wakes the waiter for a moment.
    eventually(cx, &|| text(error).contains("still alive: `waiter` (stopping, waiting: event 0x"));
    let said = text(error);
    DONE.add(1);
    RELEASE.set();
    threads.stop(cx).unwrap();
    DONE.take();
    assert!(said.ends_with("), `spinner` (stopping, busy in user code)"), "{said}");
}

fn the_watchdog_reports_each_overrun_once(cx: &Context, _: &Board) {
    const BUDGET: Duration = Duration::from_millis(20);
    let (phase, reports) = (Count::new(), Count::new());
    thread::scope(|scope| {
        let sleeper = spawn(cx, scope, "sleeper", until_stopped);
        until_waiting(cx, sleeper.id(), |on| on == Wait::Sleep);
        let culprit = spawn(cx, scope, LOW, |cx| {
            spin(&phase, 1);
            cx.checkpoint().unwrap();
            spin(&phase, 2);
            cx.set_budget(Some(Duration::MAX));
            phase.add(1);
            spin(&phase, 4);
        });
        let ids = (culprit.id(), sleeper.id());
        // A loaded host can rightly have any other thread reported.
        let reports = &reports;
        let report = move |thread: &ThreadStats| {
            assert!(thread.busy_for >= BUDGET && thread.info.id != ids.1);
            reports.add((thread.info.id == ids.0).into());
        };
        let watchdog = start(cx, scope, "watchdog", Watchdog::with_closure(BUDGET, report));
        let is_overdue = || stats::overdue(BUDGET).any(|thread| thread.info.id == ids.0);
        let reports_in_a_while = || cx.sleep(4 * BUDGET).map(|()| reports.get()).unwrap();

        eventually(cx, &|| reports.get() > 0);
        let first = (reports_in_a_while(), is_overdue());
        phase.add(1);
        eventually(cx, &|| reports.get() > 1);
        phase.add(1);
        eventually(cx, &|| phase.get() == 3);
        let exempt = (reports_in_a_while(), is_overdue());
        phase.add(1);
        watchdog.stop();
        output(cx, watchdog);
        assert_eq!((first, exempt), ((1, true), (2, false)));
    });
}

fn a_woken_thread_that_gets_no_core_is_overdue(cx: &Context, _: &Board) {
    const BUDGET: Duration = Duration::from_millis(20);
    let event = Event::auto_reset();
    thread::scope(|scope| {
        let sleeper = spawn(cx, scope, LOW, until_stopped);
        let woken = spawn(cx, scope, LOW, |cx| event.wait(cx));
        let expired = spawn(cx, scope, LOW, |cx| while cx.sleep(BUDGET).is_ok() {});
        let ids = [sleeper.id(), woken.id(), expired.id()];
        until_waiting(cx, ids[0], |on| on == Wait::Sleep);
        until_waiting(cx, ids[1], |on| on != Wait::Sleep);
        eventually(cx, &|| find(ids[2]).unwrap().activity != Activity::Busy);
        let overdue = || ids.map(|id| stats::overdue(BUDGET).any(|thread| thread.info.id == id));

        // From here on, this thread keeps the core.
        let (began, mut seen) = (Instant::now(), [false; 3]);
        event.set();
        while seen != [false, true, true] {
            seen = overdue();
            assert!(!seen[1] || began.elapsed() >= BUDGET, "the report is early");
            assert!(Some(Instant::now()) < cx.deadline(), "only {seen:?} are overdue");
        }
        assert!(matches!(find(ids[1]).unwrap().activity, Activity::Woken(Wait::Event(_))));
        assert_eq!(find(ids[2]).unwrap().activity, Activity::Woken(Wait::Sleep));
    });
}

fn a_wake_up_that_has_been_taken_does_not_count(cx: &Context, _: &Board) {
    let release = Event::auto_reset();
    thread::scope(|scope| {
        let thread = spawn(cx, scope, "sleeper", |cx| {
            // Its token arrives while the thread is awake.
            cx.stop_token().stop();
            release.wait(&cx.shielded())
        });
        let id = thread.id();
        until_waiting(cx, id, |on| matches!(on, Wait::Event(_)));
        let is_overdue = || stats::overdue(Duration::ZERO).any(|thread| thread.info.id == id);
        let seen = (is_overdue(), cx.sleep(5 * MOMENT), is_overdue());
        release.set();
        assert_eq!((seen, output(cx, thread)), ((false, Ok(()), false), Ok(())));
    });
}

fn an_interrupt_finds_the_thread_that_it_interrupts(cx: &Context, board: &Board) {
    static FOUND: Count = Count::new();
    let look = || {
        let overdue = stats::overdue(Duration::from_millis(10));
        overdue.for_each(|thread| FOUND.add(thread.info.id.get() as u32));
    };
    let period = Duration::from_millis(50);
    with_timer(board, period, look, || {
        let end = Instant::after(4 * period);
        while Instant::now() < end {
            cx.checkpoint().unwrap();
        }
        assert_eq!(FOUND.get(), 0, "checkpoints keep a thread within its budget");
        spin(&FOUND, 1);
    });
    assert_eq!(FOUND.take() as usize % cx.id().get(), 0);
}

fn tasks_are_counted(cx: &Context, _: &Board) {
    static TASKS: Scheduler<4> = Scheduler::new();
    let before = find(cx.id()).unwrap().tasks;
    for mut task in [(); 3].map(|()| TASKS.spawn(cx, |_| ()).unwrap()) {
        task.wait(cx).unwrap();
    }
    let mut graph: Graph<(), 2, 0> = Graph::new();
    (0..2).for_each(|_| _ = graph.add("node", |_, _| ()).unwrap());
    graph.run(cx, &TASKS, &()).unwrap();
    assert_eq!((find(cx.id()).unwrap().tasks - before, TASKS.high_water()), (5, 3));
}

fn counters_and_timers_add_up(cx: &Context, _: &Board) {
    static BYTES: Counter = Counter::new("bytes");
    static NAPS: Timer = Timer::new("naps");
    let (bytes, naps) = (BYTES.get(), NAPS.count());
    for _ in 0..2 {
        BYTES.add(u32::MAX.into());
        NAPS.time(cx, || cx.sleep(MOMENT)).unwrap();
    }
    assert_eq!((BYTES.get() - bytes, NAPS.count() - naps), (2 * u64::from(u32::MAX), 2));
    let times = NAPS.times();
    assert!(times.longest >= MOMENT && times.total >= times.longest + MOMENT, "{times:?}");
    for (name, count) in [("bytes", BYTES.get()), ("naps", NAPS.count())] {
        assert!(Totals.iter().filter(|total| total.name == name).map(|it| it.count).eq([count]));
    }
    assert!(text(Totals).lines().any(|line| line.starts_with("naps ") && line.ends_with('s')));
}

fn queues_keep_their_high_water_marks(_: &Context, _: &Board) {
    let queue = spsc::Queue::<u8, 5>::new();
    let (mut producer, mut consumer) = queue.split().unwrap();
    for _ in 0..9 {
        assert_eq!((producer.push_slice(&[1, 2]), producer.push(3)), (2, Ok(())));
        assert_eq!((consumer.pop(), consumer.pop_slice(&mut [0; 4])), (Some(1), 2));
    }
    assert_eq!(queue.high_water(), 3);
    assert_eq!((producer.push_slice(&[0; 9]), consumer.high_water()), (5, 5));

    let queue = mpsc::Queue::<u8, 3>::new();
    let (producer, mut consumer) = queue.split().unwrap();
    for _ in 0..9 {
        (0..2).for_each(|item| producer.push(item).unwrap());
        assert_eq!((consumer.pop(), consumer.pop()), (Some(0), Some(1)));
    }
    assert_eq!(queue.high_water(), 2);
    (0..9).for_each(|item| _ = producer.push(item));
    assert_eq!(consumer.high_water(), 3);

    let queue = lanes::Queue::<u8, 2, 4>::new();
    let ([mut left, mut right], _consumer) = queue.split().unwrap();
    assert_eq!(
        (left.push_slice(&[0; 2]), right.push_slice(&[0; 3]), queue.high_water()),
        (2, 3, 3)
    );

    let channel = channel::mpsc::Channel::<u8, 4>::new();
    let (tx, mut rx) = channel.split().unwrap();
    (0..2).for_each(|item| tx.try_send(item).unwrap());
    assert_eq!((rx.try_iter().count(), rx.high_water(), channel.high_water()), (2, 2, 2));
}
