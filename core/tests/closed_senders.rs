//! Senders that have closed themselves share one lane, in which none may sleep.
#![cfg(not(loom))]

use std::{sync::mpsc, thread, time::Duration};

use threadbare::{
    Context, WaitPolicy,
    channel::{SendError, spsc::Channel},
};

threadbare::port!(threadbare_std::Std);

fn is_always_refused(cx: &Context) -> bool {
    let channel = Channel::<u8, 1>::new();
    let (mut tx, _rx) = channel.split().unwrap();
    tx.close();
    cx.set_wait_policy(WaitPolicy::SLEEP);
    (0..500_000).all(|_| tx.send(cx, 1) == Err(SendError::Closed(1)))
}

#[test]
fn closed_senders_on_two_threads_are_refused_and_both_threads_end() {
    let (done, results) = mpsc::channel();
    for done in [done.clone(), done] {
        thread::spawn(move || done.send(threadbare::attach("sender", is_always_refused)));
    }
    assert_eq!([(); 2].map(|()| results.recv_timeout(Duration::from_secs(30))), [Ok(true); 2]);
}
