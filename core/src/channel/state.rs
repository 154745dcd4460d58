//! What a channel adds to its queue.

use super::unfenced::Rechecks;
use crate::{
    atomic::{Ordering::*, PlainBool, const_fn, fence},
    cpu::Padded,
    park::WaitCell,
    queue::lease::Count,
};

/// The state that every kind of channel has, and `waiters`, where its senders sleep.
///
/// Every operation reads it, and only sleeping and closing write it.
pub(super) struct Shared<W> {
    pub(super) state: Padded<State>,
    pub(super) waiters: W,
}

impl<W> Shared<W> {
    const_fn! {
        pub(super) const fn new(waiters: W) -> Self {
            let state = State {
                receiver: WaitCell::new(),
                rechecks: Rechecks::new(),
                senders: Count::new(),
                closed: PlainBool::new(false),
                closed_by_senders: PlainBool::new(false),
                #[cfg(feature = "alloc")]
                is_on_heap: false,
            };
            Self { state: Padded(state), waiters }
        }
    }

    /// For a channel that its ends own.
    #[cfg(feature = "alloc")]
    pub(super) fn on_heap(waiters: W) -> Self {
        let mut shared = Self::new(waiters);
        shared.state.0.is_on_heap = true;
        shared
    }
}

/// Where the one sender of a ring sleeps, and the one flag that it checks before a send.
#[derive(Debug)]
pub struct Lane {
    pub(super) sender: WaitCell,
    closed: PlainBool,
}

impl Lane {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self { sender: WaitCell::new(), closed: PlainBool::new(false) }
        }
    }

    /// The lane of every sender that has closed itself. They share it, so none may sleep in it.
    pub(super) fn always_closed<'a>() -> &'a Self {
        cfg_select! {
            loom => {{
                extern crate alloc;
                alloc::boxed::Box::leak(Self { sender: WaitCell::new(), closed: PlainBool::new(true) }.into())
            }}
            _ => {{
                static CLOSED: Lane = Lane { sender: WaitCell::new(), closed: PlainBool::new(true) };
                &CLOSED
            }}
        }
    }

    /// Relaxed, as it publishes nothing. A sender that may be asleep is woken afterwards.
    #[inline]
    pub(super) fn set_closed(&self, closed: bool) {
        self.closed.store(closed, Relaxed);
    }

    #[inline(always)]
    pub(super) fn is_closed(&self) -> bool {
        self.closed.load(Relaxed)
    }

    /// Refuses later sends, and wakes the sender.
    #[inline]
    pub(super) fn close(&self) {
        self.set_closed(true);
        self.sender.wake();
    }

    /// Closes a channel whose only lane this is, for its receiver.
    #[inline]
    pub(super) fn close_channel(&self, state: &State) {
        state.close();
        self.close();
    }

    /// As [`State::reopen`], for a channel whose only lane this is.
    #[inline]
    pub(super) fn reopen(&self, state: &State) -> bool {
        !state.senders.is_zero() && state.reopen(|| self.set_closed(false))
    }
}

/// Whether the channel is open, and where its receiver sleeps.
#[derive(Debug)]
pub struct State {
    pub(super) receiver: WaitCell,
    /// Only an MPSC uses it.
    pub(super) rechecks: Rechecks,
    pub(super) senders: Count,
    closed: PlainBool,
    /// Whether the senders have closed the channel, which no new receiver undoes.
    closed_by_senders: PlainBool,
    #[cfg(feature = "alloc")]
    pub(super) is_on_heap: bool,
}

impl State {
    /// Opens the channel with a sender for each lane, for the caller that has just split its queue.
    #[inline]
    pub(super) fn open(&self, lanes: usize) {
        self.senders.set(lanes);
        self.closed.store(false, Relaxed);
        self.closed_by_senders.store(false, Relaxed);
    }

    /// Undoes the last receiver's closing, for a new one, with `admit` to let sends in. It returns
    /// `false` if the senders have closed the channel, and the caller must then close it again.
    pub(super) fn reopen(&self, admit: impl FnOnce()) -> bool {
        // Acquire pairs with `mark_closed_by_senders`: what was sent before it is visible when we close.
        // UNMODELLED Acquire: the fence with which the caller then wakes the senders does as much.
        let closed_by_senders = || self.closed_by_senders.load(Acquire);
        if closed_by_senders() {
            return false;
        }
        admit();
        self.closed.store(false, Relaxed);
        // Pairs with the fence in `mark_closed_by_senders`.
        fence(SeqCst);
        !closed_by_senders()
    }

    /// Precedes a closing by the senders.
    #[inline]
    pub(super) fn mark_closed_by_senders(&self) {
        // Release pairs with `reopen`.
        // UNMODELLED Release: it passes on other senders' items, which their own fences publish in loom.
        self.closed_by_senders.store(true, Release);
        // Pairs with the fence in `reopen`: it sees the flag, or our closing comes after its opening.
        fence(SeqCst);
    }

    /// The caller then wakes whoever may be asleep.
    #[inline]
    pub(super) fn close(&self) {
        // Relaxed: a sender has fenced in `mark_closed_by_senders`, and the receiver publishes nothing.
        self.closed.store(true, Relaxed);
    }

    /// Removes a sender from the count. The last closes the queue with `close_queue`, then the channel.
    #[inline]
    pub(super) fn disconnect(&self, close_queue: impl FnOnce()) {
        if self.senders.remove(1) {
            self.mark_closed_by_senders();
            close_queue();
            self.close();
            self.receiver.wake();
        }
    }

    #[inline(always)]
    pub(super) fn is_closed(&self) -> bool {
        self.closed.load(Relaxed)
    }

    /// Whether the channel is closed, and still empty after that was seen.
    #[inline]
    pub(super) fn is_drained(&self, is_empty: impl FnOnce() -> bool) -> bool {
        // Acquire pairs with the fence before a sender's `close`: what was sent before it is visible.
        self.closed.load(Acquire) && is_empty()
    }
}
