//! What the ends of a channel share beside its ring: whether it is open, and who waits.

use super::ring::{Hints, Refusal, Ring, Side, Slot};
use crate::{
    atomic::{AtomicUsize, Ordering::*, const_fn, fence},
    channel::{Closed, TrySendError},
    park::looking,
    queue::lease::{Count, Ref},
    wait::{Link, Supply, WaitQueue},
};

/// In the status: the senders have gone, or an end has called `close`.
const CLOSED: usize = 1;
/// In the status: there has been a receiver. Sends are refused while this is all that it holds.
const HAD_RECEIVER: usize = 2;
/// The rest of the status counts the receivers. If leaks make it wrap, sends are refused.
const RECEIVER: usize = 4;

pub(super) struct State {
    hints: Hints,
    status: AtomicUsize,
    pub(super) sender_count: Count,
    /// Those that wait for room, and those that wait for an item.
    pub(super) senders: WaitQueue,
    pub(super) receivers: WaitQueue,
}

impl State {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self {
                hints: Hints::new(),
                status: AtomicUsize::new(0),
                sender_count: Count::new(),
                senders: WaitQueue::new(),
                receivers: WaitQueue::new(),
            }
        }
    }
}

/// A view of a channel.
pub(super) struct View<'a, T> {
    pub(super) state: Ref<'a, State>,
    pub(super) ring: Ring<'a, T>,
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

impl<'a, T> View<'a, T> {
    /// # Safety
    ///
    /// `state` always goes with `slots`.
    #[inline(always)]
    pub(super) unsafe fn new(state: &'a State, slots: &'a [Slot<T>]) -> Self {
        // SAFETY: the caller's promise.
        Self { state: Ref::new(state), ring: unsafe { Ring::new(&state.hints, slots) } }
    }

    /// Opens the channel with one sender, for the caller that has just split it.
    pub(super) fn open(&self) {
        self.state.sender_count.set(1);
        self.state.status.fetch_and(!CLOSED, Relaxed);
    }

    pub(super) fn close(&self) {
        // Relaxed: the fence of each send comes before it, and that of a final pop after.
        self.state.status.fetch_or(CLOSED, Relaxed);
        self.state.senders.wake(&self.room());
        self.state.receivers.wake(&self.items());
    }

    pub(super) fn add_receiver(&self) {
        let add = |status: usize| Some(status.wrapping_add(RECEIVER) | HAD_RECEIVER);
        _ = self.state.status.fetch_update(Relaxed, Relaxed, add);
    }

    /// Returns whether it was the last. If so, it has fenced, and a final pop may follow.
    pub(super) fn remove_receiver(&self) -> bool {
        let was_last = self.state.status.fetch_sub(RECEIVER, Relaxed) / RECEIVER == 1;
        if was_last {
            self.state.senders.wake(&self.room());
        }
        was_last
    }

    /// Whether sends are refused.
    #[inline(always)]
    pub(super) fn refuses(&self) -> bool {
        let status = self.state.status.load(looking());
        status & CLOSED != 0 || status == HAD_RECEIVER
    }

    #[inline(always)]
    fn is_closed(&self) -> bool {
        self.state.status.load(Relaxed) & CLOSED != 0
    }

    #[inline(always)]
    pub(super) fn room(&self) -> Room<'_, 'a, T> {
        Room(self)
    }

    #[inline(always)]
    pub(super) fn items(&self) -> Items<'_, 'a, T> {
        Items(self)
    }

    #[inline(always)]
    pub(super) fn try_send(&self, item: T) -> Result<(), TrySendError<T>> {
        let (mut item, mut has_freed) = (Some(item), false);
        let outcome = self.push(&mut item, &mut has_freed);
        self.wake_after_push(outcome, has_freed);
        match (item, outcome) {
            (None, _) => Ok(()),
            (Some(item), None) => Err(TrySendError::Full(item)),
            (Some(item), Some(_)) => Err(TrySendError::Closed(item)),
        }
    }

    /// Sends the item, if it is the caller's turn among the senders that wait.
    #[inline(always)]
    pub(super) fn send_in_turn(
        &self,
        link: Option<&Link>,
        item: &mut Option<T>,
    ) -> Option<Result<(), Closed>> {
        let mut has_freed = false;
        let outcome = self.state.senders.take(
            link,
            &self.room(),
            #[inline(always)]
            || self.push(item, &mut has_freed),
        );
        self.wake_after_push(outcome, has_freed);
        outcome
    }

    /// `None` if there is no room. It wakes nobody, so it may run under the port's lock.
    #[inline(always)]
    fn push(&self, item: &mut Option<T>, has_freed: &mut bool) -> Option<Result<(), Closed>> {
        while !self.refuses() {
            match self.ring.push(item, || self.refuses()) {
                Ok(()) => return Some(Ok(())),
                Err(Refusal::Full) => return None,
                Err(Refusal::Withdrawn) => *has_freed = true,
            }
        }
        Some(Err(Closed))
    }

    #[inline(always)]
    fn wake_after_push(&self, outcome: Option<Result<(), Closed>>, has_freed: bool) {
        if outcome == Some(Ok(())) {
            self.state.receivers.wake_after_rmw(&self.items());
        }
        if has_freed {
            core::hint::cold_path();
            self.state.senders.wake(&self.room());
        }
    }

    #[inline(always)]
    pub(super) fn try_recv(&self) -> Option<Result<T, Closed>> {
        self.pop().inspect(|_| self.state.senders.wake_after_rmw(&self.room()))
    }

    /// Receives an item, if it is the caller's turn among the receivers that wait.
    #[inline(always)]
    pub(super) fn recv_in_turn(&self, link: Option<&Link>) -> Option<Result<T, Closed>> {
        let outcome = self.state.receivers.take(
            link,
            &self.items(),
            #[inline(always)]
            || self.pop(),
        );
        outcome.inspect(|_| self.state.senders.wake_after_rmw(&self.room()))
    }

    /// `None` if there is no item yet. It wakes nobody, so it may run under the port's lock.
    #[inline(always)]
    fn pop(&self) -> Option<Result<T, Closed>> {
        match self.ring.pop(false) {
            Some(item) => Some(Ok(item)),
            None => self.is_closed().then(|| self.pop_finally()),
        }
    }

    #[cold]
    fn pop_finally(&self) -> Result<T, Closed> {
        // Pairs with the fence in `Ring::push`: we see its slot taken, or it sees the channel closed.
        // UNMODELLED SeqCst, fence: a pop begins with a compare-and-swap, which in loom sees the newest state.
        fence(SeqCst);
        self.ring.pop(true).ok_or(Closed)
    }
}

/// The free slots. A channel that refuses sends has room for everybody, so that each sender wakes.
pub(super) struct Room<'v, 'a, T>(&'v View<'a, T>);

impl<T> Supply for Room<'_, '_, T> {
    fn has(&self, count: usize) -> bool {
        self.0.refuses() || self.0.ring.has(Side::Senders, count)
    }
}

/// The items. A closed channel has one for everybody, so that each receiver wakes.
pub(super) struct Items<'v, 'a, T>(&'v View<'a, T>);

impl<T> Supply for Items<'_, '_, T> {
    fn has(&self, count: usize) -> bool {
        self.0.is_closed() || self.0.ring.has(Side::Receivers, count)
    }
}
