//! What is full refuses, and loses nothing.

use std::time::Duration;

use threadbare::{
    Context, WaitError,
    channel::{SendError, TrySendError, lanes, mpsc, spsc},
};

/// Fills a channel of three, and has each way of sending refused. A box that is lost or dropped
/// twice also shows under a sanitizer.
macro_rules! refusals {
    ($cx:ident, $tx:pat = $sender:ident, $channel:expr) => {{
        let channel = $channel;
        let ($tx, mut rx) = channel.split().unwrap();
        (0..3).for_each(|item| $sender.try_send(Box::new(item)).unwrap());
        let (soon, extra) = (&$cx.timeout(Duration::from_millis(1)), || Box::new(9));

        assert_eq!($sender.try_send(extra()), Err(TrySendError::Full(extra())));
        assert_eq!($sender.send(soon, extra()), Err(SendError::Wait(WaitError::TimedOut, extra())));
        let mut offered = Some(extra());
        assert_eq!(soon.select($sender.offer(&mut offered)), Err(WaitError::TimedOut));
        assert_eq!(offered, Some(extra()));
        rx.close();
        assert_eq!($sender.send($cx, extra()), Err(SendError::Closed(extra())));
        assert!(rx.iter($cx).map(|item| *item).eq(0..3));
    }};
}

pub fn a_full_channel_hands_each_item_back(cx: &Context) {
    refusals!(cx, mut tx = tx, spsc::Channel::<_, 3>::new());
    refusals!(cx, tx = tx, mpsc::Channel::<_, 3>::new());
    refusals!(cx, [_, mut tx] = tx, lanes::Channel::<_, 2, 3>::new());
}
