//! When a slice that is being sent wakes the receiver.

use std::{
    pin::pin,
    sync::{Arc, OnceLock},
    task::{Context, Wake, Waker},
};

use threadbare::channel::{TrySendError, mpsc::Channel};

/// A sender may be preempted just before it wakes the receiver. Had it filled the channel by then, no
/// other sender could get an item in, and nobody would wake the receiver.
#[test]
fn a_slice_wakes_the_receiver_while_other_senders_still_have_room() {
    static CHANNEL: Channel<u8, 4> = Channel::new();
    struct Rival(OnceLock<Result<(), TrySendError<u8>>>);
    impl Wake for Rival {
        fn wake(self: Arc<Self>) {
            self.0.set(CHANNEL.try_send(9)).unwrap();
        }
    }

    let (tx, mut rx) = CHANNEL.split().unwrap();
    let rival = Arc::new(Rival(OnceLock::new()));
    let waker = Waker::from(rival.clone());
    let mut receive = pin!(rx.recv_async());
    assert!(receive.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
    assert_eq!((tx.try_send_slice(&[1, 2, 3, 4]), rival.0.get()), (Ok(3), Some(&Ok(()))));
}
