//! A thread that has stopped, and whose thread-locals' destructors are still running.

use std::{sync::mpsc, time::Duration};

use threadbare::{
    Context, Instant, WaitError,
    thread::{HeapSlot, SpawnCause, State},
};

use crate::{eventually, idle_slot, launch::cases};

mod portable;

use portable::{as_it_leaves, it_neither_joins_itself_nor_takes_its_own_slot};

cases! {
    a_join_times_out [],
    a_spawn_into_its_slot_times_out [],
    a_heap_spawn_does_not_wait_for_it [],
    it_can_spawn_on_the_heap [],
    it_neither_joins_itself_nor_takes_its_own_slot [],
}

/// A thread's body, and what lets that thread go when it is dropped.
fn slow_to_go() -> (impl FnOnce(&Context) + Send, mpsc::Sender<()>) {
    let (hold, held) = mpsc::channel();
    (move |_: &Context| as_it_leaves(move |_| _ = held.recv()), hold)
}

fn a_join_times_out(cx: &Context) {
    let (body, hold) = slow_to_go();
    let mut thread = idle_slot().spawn(cx, "slow", body).unwrap();
    eventually(|| (thread.state() == State::Stopped).then_some(()));
    let soon = cx.timeout(Duration::from_millis(20));
    assert_eq!(thread.join(&soon).err(), Some(WaitError::TimedOut.into()));
    assert!(soon.deadline() <= Some(Instant::now()));
    drop(hold);
    assert!(thread.join(&cx.timeout(Duration::MAX)).is_ok());
}

fn a_spawn_into_its_slot_times_out(cx: &Context) {
    let (slot, (body, hold)) = (idle_slot(), slow_to_go());
    slot.spawn(cx, "slow", body).unwrap().detach();
    eventually(|| (slot.state() == State::Stopped).then_some(()));
    let refused = slot.spawn(&cx.timeout(Duration::from_millis(20)), "next", |_| ()).unwrap_err();
    assert_eq!(refused.cause, SpawnCause::Wait(WaitError::TimedOut));
    assert_eq!(slot.state(), State::Stopped);
    drop(hold);
    assert_eq!(slot.spawn(cx, "next", |_| 7).unwrap().join(cx).unwrap().output, 7);
}

const HEAP: HeapSlot = HeapSlot::with_stack(4096);

fn on_the_heap(cx: &Context) -> u8 {
    HEAP.spawn(cx, "next", |_| 7).unwrap().join(cx).unwrap().output
}

fn a_heap_spawn_does_not_wait_for_it(cx: &Context) {
    let (body, _hold) = slow_to_go();
    let thread = HEAP.spawn(cx, "slow", body).unwrap();
    eventually(|| (thread.state() == State::Stopped).then_some(()));
    thread.detach();
    assert_eq!(on_the_heap(cx), 7);
}

fn it_can_spawn_on_the_heap(cx: &Context) {
    let ((go, detached), (report, reports)) = (mpsc::channel(), mpsc::channel());
    let last =
        move |cx: &Context| detached.recv().map_or((), |()| _ = report.send(on_the_heap(cx)));
    HEAP.spawn(cx, "first", |_| as_it_leaves(last)).unwrap().detach();
    go.send(()).unwrap();
    assert_eq!(reports.recv(), Ok(7));
}
