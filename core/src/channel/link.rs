//! What a channel adds to its queue.

use super::relay::Doubts;
use crate::{
    atomic::{Ordering::*, PlainBool, const_fn, fence},
    cpu::Padded,
    park::WaitCell,
    queue::lease::Count,
};

/// The state that every kind of channel has, and `room`, where its senders sleep.
///
/// Every operation reads it, and only sleeping and closing write it.
pub(super) struct Shared<R> {
    pub(super) link: Padded<Link>,
    pub(super) room: R,
}

impl<R> Shared<R> {
    const_fn! {
        pub(super) const fn new(room: R) -> Self {
            let link = Link {
                receiver: WaitCell::new(),
                doubts: Doubts::new(),
                senders: Count::new(),
                closed: PlainBool::new(false),
                has_ended: PlainBool::new(false),
                #[cfg(feature = "alloc")]
                is_on_heap: false,
            };
            Self { link: Padded(link), room }
        }
    }

    /// For a channel that its ends own.
    #[cfg(feature = "alloc")]
    pub(super) fn on_heap(room: R) -> Self {
        let mut shared = Self::new(room);
        shared.link.0.is_on_heap = true;
        shared
    }
}

/// Where the one sender of a ring sleeps, and the one flag that it checks before a send.
#[derive(Debug)]
pub struct Lane {
    pub(super) sender: WaitCell,
    refuses: PlainBool,
}

impl Lane {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self { sender: WaitCell::new(), refuses: PlainBool::new(false) }
        }
    }

    /// A lane that refuses for good, and in which nobody therefore sleeps.
    pub(super) fn closed<'a>() -> &'a Self {
        cfg_select! {
            loom => {{
                extern crate alloc;
                alloc::boxed::Box::leak(Self { sender: WaitCell::new(), refuses: PlainBool::new(true) }.into())
            }}
            _ => {{
                static CLOSED: Lane = Lane { sender: WaitCell::new(), refuses: PlainBool::new(true) };
                &CLOSED
            }}
        }
    }

    /// Relaxed, as it publishes nothing. A sender that may be asleep is woken afterwards.
    #[inline]
    pub(super) fn set_refuses(&self, refuses: bool) {
        self.refuses.store(refuses, Relaxed);
    }

    #[inline(always)]
    pub(super) fn refuses(&self) -> bool {
        self.refuses.load(Relaxed)
    }

    /// Refuses later sends, and wakes the sender.
    #[inline]
    pub(super) fn shut(&self) {
        self.set_refuses(true);
        self.sender.wake();
    }
}

/// Whether the channel is open, and where its receiver sleeps.
#[derive(Debug)]
pub struct Link {
    pub(super) receiver: WaitCell,
    /// Only an MPSC uses it.
    pub(super) doubts: Doubts,
    pub(super) senders: Count,
    closed: PlainBool,
    /// Whether the senders have closed the channel, which no new receiver undoes.
    has_ended: PlainBool,
    #[cfg(feature = "alloc")]
    pub(super) is_on_heap: bool,
}

impl Link {
    /// Opens the channel with a sender for each lane, for the caller that has just split its queue.
    #[inline]
    pub(super) fn open(&self, lanes: usize) {
        self.senders.set(lanes);
        self.closed.store(false, Relaxed);
        self.has_ended.store(false, Relaxed);
    }

    /// Undoes the last receiver's closing, for a new one, with `admit` to let sends in. It returns
    /// `false` if the senders have closed the channel, and the caller must then close it again.
    pub(super) fn reopen(&self, admit: impl FnOnce()) -> bool {
        // Acquire pairs with `end`: what was sent before it is in sight when we close.
        let has_ended = || self.has_ended.load(Acquire);
        if has_ended() {
            return false;
        }
        admit();
        self.closed.store(false, Relaxed);
        // Pairs with the fence in `end`.
        fence(SeqCst);
        !has_ended()
    }

    /// Precedes a closing by the senders.
    #[inline]
    pub(super) fn end(&self) {
        // Release pairs with `reopen`.
        self.has_ended.store(true, Release);
        // Pairs with the fence in `reopen`: it sees the flag, or our closing comes after its opening.
        fence(SeqCst);
    }

    /// The caller then wakes whoever may be asleep.
    #[inline]
    pub(super) fn close(&self) {
        // Release pairs with `is_drained`.
        self.closed.store(true, Release);
    }

    /// Counts a sender out. The last calls `seal` and closes the channel.
    #[inline]
    pub(super) fn disconnect(&self, seal: impl FnOnce()) {
        if self.senders.remove(1) {
            self.end();
            seal();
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
        // Acquire pairs with `close`: what was sent before it is in sight.
        self.closed.load(Acquire) && is_empty()
    }
}
