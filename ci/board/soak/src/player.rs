//! A thread that makes random moves, and can be stopped and restarted in the middle of any.
//!
//! Parcels travel only towards players of higher numbers and the main thread. So every wait must
//! end without a timeout or a stop, and a lost wake-up is a hang.

use core::{convert::Infallible, time::Duration};

use fastrand::Rng;
use threadbare::{
    Context, Runnable, Selected,
    channel::{Closed, RecvError, lanes, mpsc, spsc},
    future,
    sync::Mutex,
};

use crate::{
    ledger::{Fate, InOrder, Parcel},
    tasks::{Errands, SEMAPHORE},
};

/// How often players have held it.
pub static MUTEX: Mutex<u64> = Mutex::new(0);

/// The ends that a player sends through. The last player has only its lane.
pub struct Outlets {
    pub next: Option<spsc::Sender<'static, Parcel>>,
    pub later: Option<mpsc::Sender<'static, Parcel>>,
    pub main: lanes::Sender<'static, Parcel>,
}

pub struct Player {
    pub number: u8,
    pub rng: Rng,
    pub moves_left: u32,
    pub outlets: Option<Outlets>,
    pub previous: (spsc::Receiver<'static, Parcel>, InOrder),
    pub earlier: (mpsc::Receiver<'static, Parcel>, InOrder),
    pub errands: Errands,
    pub locks: u64,
}

/// Sends a parcel in one of four ways, and settles it if it comes back.
macro_rules! send {
    ($sender:expr, $cx:ident, $way:ident, $parcel:ident) => {{
        let mut unsent = Some($parcel());
        match $way {
            0 => _ = $cx.select($sender.offer(&mut unsent)),
            1 => unsent = unsent.and_then(|it| $sender.try_send(it).err().map(|e| e.into_inner())),
            2 => _ = $cx.block_on($sender.send_async(&mut unsent)),
            _ => unsent = unsent.and_then(|it| $sender.send($cx, it).err().map(|e| e.into_inner())),
        }
        assert!(!$sender.is_closed());
        unsent.into_iter().for_each(|parcel| parcel.meet(Fate::HandedBack));
    }};
}

impl Player {
    pub fn is_done(&self) -> bool {
        let (previous, earlier) = (&self.previous.0, &self.earlier.0);
        let closed = previous.is_closed() && earlier.is_closed();
        self.outlets.is_none() && closed && previous.is_empty() && earlier.is_empty()
    }

    fn make_a_move(&mut self, cx: &Context) {
        let hurried = &cx.timeout(Duration::from_micros(self.rng.u64(..200)));
        let cx = if self.rng.u8(..4) == 0 { hurried } else { cx };
        let (parcel, way) = (|| Parcel::new(self.number), self.rng.u8(..5));
        match (self.rng.u8(..16), &mut self.outlets) {
            (0 | 1, Some(Outlets { next: Some(next), .. })) => send!(next, cx, way, parcel),
            (2 | 3, Some(Outlets { later: Some(later), .. })) => send!(later, cx, way, parcel),
            (4, Some(Outlets { main, .. })) => send!(main, cx, way, parcel),
            (5 | 6, _) => _ = self.receive(hurried),
            (7 | 8, _) => {
                let (previous, earlier) = (&mut self.previous, &mut self.earlier);
                previous.0.try_iter().for_each(|parcel| previous.1.take(parcel, Fate::Received));
                earlier.0.try_iter().for_each(|parcel| earlier.1.take(parcel, Fate::Received));
            }
            (9, _) => {
                let count = |count: &mut u64| {
                    let before = *count;
                    (way == 0).then(threadbare::thread::yield_now);
                    *count = before + 1;
                };
                self.locks += u64::from(MUTEX.lock(cx, count).is_ok());
            }
            (10, _) if SEMAPHORE.acquire(cx).is_ok() => {
                (way == 0).then(threadbare::thread::yield_now);
                SEMAPHORE.release(1).unwrap();
            }
            _ => self.errands.run_one(cx, &mut self.rng, parcel()),
        }
    }

    /// Receives from either channel, until both have closed.
    fn receive(&mut self, cx: &Context) -> Result<(), RecvError> {
        let (previous, earlier) = (&mut self.previous, &mut self.earlier);
        let both = (&mut previous.0, &mut earlier.0);
        let ready =
            if self.rng.bool() { cx.select(both) } else { cx.block_on(future::select(both)) };
        let (parcel, order) = match ready? {
            Selected::First(Ok(parcel)) => (parcel, &mut previous.1),
            Selected::Second(Ok(parcel)) => (parcel, &mut earlier.1),
            Selected::First(Err(Closed)) => (earlier.0.recv(cx)?, &mut earlier.1),
            Selected::Second(Err(Closed)) => (previous.0.recv(cx)?, &mut previous.1),
        };
        order.take(parcel, Fate::Received);
        Ok(())
    }
}

impl Runnable for Player {
    type Output = ();
    type Error = Infallible;

    fn run(&mut self, cx: &Context) {
        while self.errands.collect(cx) && cx.checkpoint().is_ok() {
            let Some(left) = self.moves_left.checked_sub(1) else {
                self.outlets = None;
                while self.receive(cx).is_ok() {}
                return;
            };
            self.moves_left = left;
            self.make_a_move(cx);
        }
    }
}
