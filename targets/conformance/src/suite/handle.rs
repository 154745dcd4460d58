//! Joining, dropping, detaching and forgetting handles.

use core::mem;

use threadbare::{
    Context, WaitError,
    sync::Event,
    thread::{self, Closure, JoinError, JoinHandle, SpawnCause, State},
};

use crate::{
    Board,
    fixture::{
        Count, CountsDrop, MOMENT, Mailbox, SLOTS, eventually, output, spawn, until_stopped,
    },
    needs::tests,
};

tests! {
    a_handle_survives_a_timeout [Threads],
    #[cfg(feature = "async")]
    a_join_times_out_on_a_thread_that_is_held_up_at_its_very_end [Threads],
    #[cfg(feature = "async")]
    a_waker_can_drop_the_handle_of_the_thread_that_wakes_it [Threads],
    dropping_a_handle_stops_and_joins [Threads],
    dropping_after_a_timeout_detaches [Threads],
    a_detached_thread_cleans_up [Threads],
    a_thread_can_hold_its_own_handle [Threads],
    a_scope_joins_what_was_forgotten [Threads],
    a_scope_holds_its_slots [Threads],
    a_slot_is_reusable_straight_after_a_join [Threads],
    #[cfg(feature = "alloc")]
    heap_threads_are_like_any_other [Threads],
}

/// Waits for the detached thread in the first slot, and frees the slot by using it.
fn reclaim(cx: &Context) {
    eventually(cx, &|| SLOTS[0].state() == State::Stopped);
    drop(SLOTS[0].spawn(cx, "next", until_stopped).unwrap());
}

fn a_handle_survives_a_timeout(cx: &Context, _: &Board) {
    let mut thread = SLOTS[0].spawn(cx, "slow", until_stopped).unwrap();
    let late = thread.join(&cx.timeout(MOMENT)).err();
    assert_eq!((late, thread.state()), (Some(WaitError::TimedOut.into()), State::Running));
    thread.stop();
    assert!(thread.join(cx).is_ok());
    assert_eq!(thread.join(cx).err(), Some(JoinError::AlreadyJoined));
}

/// The thread wakes a waker after it has stopped, and this one keeps it there.
#[cfg(feature = "async")]
fn a_join_times_out_on_a_thread_that_is_held_up_at_its_very_end(cx: &Context, _: &Board) {
    use core::{pin::pin, task};

    static HOLD: Count = Count::new();
    static WAKER: task::RawWakerVTable = task::RawWakerVTable::new(
        |data| task::RawWaker::new(data, &WAKER),
        |_| {
            HOLD.add(1);
            while HOLD.get() != 0 {
                thread::yield_now();
            }
        },
        |_| (),
        |_| (),
    );

    // The waker must miss the thread's change to `Running`.
    let run = |cx: &Context| {
        HOLD.add(1);
        until_stopped(cx);
    };
    let mut thread = SLOTS[0].spawn(cx, "held", run).unwrap();
    eventually(cx, &|| HOLD.take() == 1);
    let token = thread.stop_token();
    {
        // SAFETY: none of its functions follows the pointer.
        let waker = unsafe { task::Waker::new(core::ptr::null(), &WAKER) };
        let mut join = pin!(thread.join_async());
        assert!(join.as_mut().poll(&mut task::Context::from_waker(&waker)).is_pending());
        token.stop();
        eventually(cx, &|| HOLD.get() == 1);
    }
    let late = thread.join(&cx.timeout(MOMENT)).err();
    HOLD.take();
    assert_eq!((late, thread.state()), (Some(WaitError::TimedOut.into()), State::Stopped));
    assert!(thread.join(cx).is_ok());
}

/// As one does that holds the last reference to a task whose executor has gone.
#[cfg(feature = "async")]
fn a_waker_can_drop_the_handle_of_the_thread_that_wakes_it(cx: &Context, _: &Board) {
    use core::{pin::pin, task};

    type Body = fn(&Context);
    static HANDLE: Mailbox<JoinHandle<'static, Closure<Body>>> = Mailbox::new();
    static DROPS: Count = Count::new();
    static WAKER: task::RawWakerVTable = task::RawWakerVTable::new(
        |data| task::RawWaker::new(data, &WAKER),
        |_| {
            drop(HANDLE.take());
            DROPS.add(1);
        },
        |_| (),
        |_| (),
    );

    let mut thread = SLOTS[0].spawn(cx, "woken", until_stopped as Body).unwrap();
    let token = thread.stop_token();
    // SAFETY: none of its functions follows the pointer.
    let waker = &unsafe { task::Waker::new(core::ptr::null(), &WAKER) };
    assert!(pin!(thread.join_async()).poll(&mut task::Context::from_waker(waker)).is_pending());
    HANDLE.put(thread);
    token.stop();
    eventually(cx, &|| DROPS.take() == 1);
    // The wake-up that was meant for the spawner may come late, and reach the waker before the thread ends.
    eventually(cx, &|| SLOTS[0].state() == State::Stopped);
    assert!(SLOTS[0].spawn(cx, "next", |_| ()).unwrap().join(cx).is_ok());
}

fn dropping_a_handle_stops_and_joins(cx: &Context, _: &Board) {
    let drops = Count::new();
    thread::scope(|scope| {
        drop(spawn(cx, scope, "dropped", |cx| {
            until_stopped(cx);
            cx.shielded().sleep(MOMENT).unwrap();
            CountsDrop(&drops)
        }));
        assert_eq!((drops.get(), SLOTS[0].state()), (1, State::Idle));
    });
}

fn dropping_after_a_timeout_detaches(cx: &Context, _: &Board) {
    static LEAVE: Event = Event::auto_reset();
    let stuck = |cx: &Context| LEAVE.wait(&cx.shielded());
    let mut thread = SLOTS[0].spawn(cx, "stuck", stuck).unwrap();
    assert!(thread.join(&cx.timeout(MOMENT)).is_err());
    drop(thread);
    assert_eq!(SLOTS[0].state(), State::Stopping);
    LEAVE.set();
    reclaim(cx);
}

fn a_detached_thread_cleans_up(cx: &Context, _: &Board) {
    static DROPS: Count = Count::new();
    static LEAVE: Event = Event::auto_reset();
    let body = |cx: &Context| LEAVE.wait(cx).map(|()| CountsDrop(&DROPS));

    SLOTS[0].spawn(cx, "running", body).unwrap().detach();
    LEAVE.set();
    reclaim(cx);
    assert_eq!(DROPS.take(), 1);

    LEAVE.set();
    let ended = SLOTS[0].spawn(cx, "ended", body).unwrap();
    eventually(cx, &|| ended.state() == State::Stopped);
    ended.detach();
    assert_eq!(DROPS.take(), 1);
    reclaim(cx);
}

fn a_thread_can_hold_its_own_handle(cx: &Context, _: &Board) {
    type Body = fn(&Context);
    static OWN: Mailbox<JoinHandle<'static, Closure<Body>>> = Mailbox::new();
    static SENT: Event = Event::auto_reset();
    static SURVIVED: Count = Count::new();

    fn body(cx: &Context) {
        SENT.wait(cx).unwrap();
        let mut own = OWN.take().unwrap();
        assert_eq!(own.join(cx).err(), Some(JoinError::Deadlock));
        drop(own);
        SURVIVED.add(cx.is_stopped().into());
    }

    OWN.put(SLOTS[0].spawn(cx, "itself", body as Body).unwrap());
    SENT.set();
    reclaim(cx);
    assert_eq!(SURVIVED.take(), 1);
}

fn a_scope_joins_what_was_forgotten(cx: &Context, _: &Board) {
    let mut written = [0; 2];
    thread::scope(|scope| {
        let [first, second] = written.each_mut().map(|word| {
            let writer = |cx: &Context| {
                until_stopped(cx);
                cx.shielded().sleep(MOMENT).unwrap();
                *word = 1;
            };
            spawn(cx, scope, "writer", writer)
        });
        mem::forget(first);
        second.detach();
    });
    assert_eq!(written, [1, 1]);
}

fn a_scope_holds_its_slots(cx: &Context, _: &Board) {
    thread::scope(|scope| {
        drop(spawn(cx, scope, "first", until_stopped));
        let outsider = SLOTS[0].spawn(cx, "outsider", until_stopped).unwrap_err();
        assert_eq!(outsider.cause, SpawnCause::SlotInUse);
        assert!(scope.spawn(cx, &SLOTS[0], "second", until_stopped).is_ok());
    });
    assert!(SLOTS[0].spawn(cx, "afterwards", until_stopped).is_ok());
}

fn a_slot_is_reusable_straight_after_a_join(cx: &Context, _: &Board) {
    for round in 0..200 {
        let thread = SLOTS[0].spawn(cx, "brief", move |_| round).unwrap();
        assert_eq!(output(cx, thread), round);
    }
}

#[cfg(feature = "alloc")]
fn heap_threads_are_like_any_other(cx: &Context, _: &Board) {
    static DROPS: Count = Count::new();
    let heap = thread::HeapSlot::with_stack(crate::fixture::STACK);
    let table = [3_u8; 200];

    let detached = heap.spawn(cx, "detached", |_| CountsDrop(&DROPS)).unwrap();
    let old = detached.stop_token();
    detached.detach();
    eventually(cx, &|| old.state() == State::Stopped);
    assert_eq!(DROPS.take(), 1);

    let sum = move |cx: &Context| {
        until_stopped(cx);
        table.iter().map(|&byte| u32::from(byte)).sum::<u32>()
    };
    for thread in [heap.spawn(cx, "one", sum).unwrap(), heap.spawn(cx, "two", sum).unwrap()] {
        old.stop();
        assert_eq!(thread.state(), State::Running);
        thread.stop();
        assert_eq!(output(cx, thread), 600);
    }
}
