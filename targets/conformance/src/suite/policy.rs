//! Each way of waiting ends a wait for the same reasons.

use core::time::Duration;

use threadbare::{
    Context, Instant, WaitError, WaitPolicy,
    channel::spsc::Channel,
    sync::Event,
    thread::{self, Config},
};

use crate::{
    Board,
    fixture::{MOMENT, eventually, output, spawn},
    needs::tests,
};

tests! {
    every_policy_keeps_time [],
    every_policy_hears_items_suspension_and_stop [Threads],
}

const POLICIES: [WaitPolicy; 3] =
    [WaitPolicy::SLEEP, WaitPolicy::spin(Duration::from_micros(500)), WaitPolicy::NEVER_SLEEP];

fn every_policy_keeps_time(cx: &Context, _: &Board) {
    for policy in POLICIES.into_iter().chain([WaitPolicy::DEFAULT]) {
        cx.set_wait_policy(policy);
        let start = Instant::now();
        assert_eq!(cx.sleep(MOMENT), Ok(()));
        assert_eq!(Event::auto_reset().wait(&cx.timeout(MOMENT)), Err(WaitError::TimedOut));
        assert!(start.elapsed() >= 2 * MOMENT);
        assert_eq!(cx.info().asked.wait, policy);
    }
}

fn every_policy_hears_items_suspension_and_stop(cx: &Context, _: &Board) {
    for policy in POLICIES {
        let channel = Channel::<u32, 1>::new();
        let (mut tx, mut rx) = channel.split().unwrap();
        thread::scope(|scope| {
            let config = Config::new("waiter").wait(policy);
            let waiter = spawn(cx, scope, config, |cx| rx.iter(cx).sum::<u32>());
            assert_eq!(waiter.info().unwrap().asked.wait, policy);
            for item in 1..=5 {
                cx.sleep(MOMENT).unwrap();
                tx.send(cx, item).unwrap();
            }
            eventually(cx, &|| !tx.is_full());
            waiter.suspend();
            eventually(cx, &|| waiter.is_suspended());
            waiter.resume();
            cx.sleep(MOMENT).unwrap();
            waiter.stop();
            assert_eq!(output(cx, waiter), 15);
        });
    }
}
