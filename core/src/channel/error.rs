//! Why a channel refuses.

use core::{error::Error, fmt};

use crate::wait::WaitError;

/// The channel is closed: an end has called `close`, or the other side is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Closed;

/// Why `try_send` refused an item, which it holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TrySendError<T> {
    /// There is no room now.
    Full(T),
    /// The channel is closed.
    Closed(T),
}

/// Why `send` refused an item, which it holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SendError<T> {
    /// The channel is closed.
    Closed(T),
    /// The wait for room ended early.
    Wait(WaitError, T),
}

/// Why `try_recv` has no item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum TryRecvError {
    /// There is none now.
    Empty,
    /// The channel is closed, and all its items have been received.
    Closed,
}

/// Why `recv` has no item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum RecvError {
    /// The channel is closed, and all its items have been received.
    Closed,
    /// The wait ended early. Any items are still in the channel.
    Wait(WaitError),
}

impl<T> TrySendError<T> {
    /// The item that was refused.
    pub fn into_inner(self) -> T {
        let (Self::Full(item) | Self::Closed(item)) = self;
        item
    }
}

impl TrySendError<()> {
    /// The same refusal, of `item`.
    #[inline(always)]
    pub(super) fn with<T>(self, item: T) -> TrySendError<T> {
        match self {
            Self::Full(()) => TrySendError::Full(item),
            Self::Closed(()) => TrySendError::Closed(item),
        }
    }
}

impl TryRecvError {
    /// The result of a `try_recv`, from that of its one attempt.
    #[inline(always)]
    pub(super) fn unless_ready<T>(attempt: Option<Result<T, Closed>>) -> Result<T, Self> {
        attempt.ok_or(Self::Empty)?.map_err(|Closed| Self::Closed)
    }
}

impl<T> SendError<T> {
    /// The refusal of a send whose wait ended with `error`, or else found the channel closed.
    #[inline(always)]
    pub(super) fn new(error: Option<WaitError>, item: T) -> Self {
        match error {
            Some(error) => Self::Wait(error, item),
            None => Self::Closed(item),
        }
    }

    /// The item that was refused.
    pub fn into_inner(self) -> T {
        let (Self::Closed(item) | Self::Wait(_, item)) = self;
        item
    }
}

impl From<Closed> for RecvError {
    fn from(_: Closed) -> Self {
        Self::Closed
    }
}

impl From<WaitError> for RecvError {
    fn from(error: WaitError) -> Self {
        Self::Wait(error)
    }
}

impl<T> fmt::Debug for TrySendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full(_) => "Full(..)",
            Self::Closed(_) => "Closed(..)",
        })
    }
}

impl<T> fmt::Debug for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Closed(_) => f.write_str("Closed(..)"),
            Self::Wait(error, _) => f.debug_tuple("Wait").field(error).finish_non_exhaustive(),
        }
    }
}

impl fmt::Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "the channel is closed: take a new `receiver`, or drop all ends and `split` again",
        )
    }
}

impl<T> fmt::Display for TrySendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full(_) => f.write_str("the channel is full: use `send` to wait for room"),
            Self::Closed(_) => Closed.fmt(f),
        }
    }
}

impl<T> fmt::Display for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Closed(_) => Closed.fmt(f),
            Self::Wait(error, _) => error.fmt(f),
        }
    }
}

impl fmt::Display for TryRecvError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => f.write_str("the channel is empty: use `recv` to wait for an item"),
            Self::Closed => Closed.fmt(f),
        }
    }
}

impl fmt::Display for RecvError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Closed => Closed.fmt(f),
            Self::Wait(error) => error.fmt(f),
        }
    }
}

impl Error for Closed {}
impl<T> Error for TrySendError<T> {}
impl<T> Error for SendError<T> {}
impl Error for TryRecvError {}
impl Error for RecvError {}
