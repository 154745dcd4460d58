//! What also runs on Windows, where a thread-local's destructor holds a lock that spawning needs.

use std::{cell::Cell, sync::mpsc};

use threadbare::{
    Context,
    thread::{JoinError, Slot, SpawnCause},
};

type Act = Box<dyn FnOnce(&Context) + Send>;

/// Has a thread-local's destructor call `last`, after the calling thread has stopped.
pub fn as_it_leaves(last: impl FnOnce(&Context) + Send + 'static) {
    struct Last(Cell<Option<Act>>);

    impl Drop for Last {
        fn drop(&mut self) {
            self.0.take().into_iter().for_each(|last| threadbare::attach("leaving", last));
        }
    }

    thread_local! {
        #[allow(clippy::missing_const_for_thread_local, reason = "it is; clippy errs under MinGW")]
        static LAST: Last = const { Last(Cell::new(None)) };
    }
    LAST.with(|slot| slot.0.set(Some(Box::new(last))));
}

pub fn it_neither_joins_itself_nor_takes_its_own_slot(cx: &Context) {
    static SLOT: Slot<4096> = Slot::new();
    let ((give, given), (report, reports)) = (mpsc::channel::<Act>(), mpsc::channel());
    let last = move |cx: &Context| given.recv().unwrap()(cx);
    let mut own = SLOT.spawn(cx, "first", |_| as_it_leaves(last)).unwrap();
    let misuse = move |cx: &Context| {
        let joined = own.join(cx).err();
        drop(own);
        let spawned = SLOT.spawn(cx, "own", |_| ()).err().map(|refused| refused.cause);
        report.send((joined, spawned)).unwrap();
    };
    give.send(Box::new(misuse)).unwrap();
    assert_eq!(reports.recv(), Ok((Some(JoinError::Deadlock), Some(SpawnCause::SlotInUse))));
    assert_eq!(SLOT.spawn(cx, "next", |_| 7).unwrap().join(cx).unwrap().output, 7);
}
