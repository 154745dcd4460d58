//! `embedded-io`'s traits, on channels of bytes.

use embedded_io::{ErrorKind, ErrorType, Read, ReadReady, Write, WriteReady};

use super::{Closed, Receiver, RecvError, SendError, Source, mpsc, spsc};
use crate::wait::{Context, WaitError};

/// A receiver as a [`Read`], from [`Receiver::reader`]. A closed and empty channel is the end of
/// the file.
#[derive(Debug)]
pub struct Reader<'r, R> {
    receiver: &'r mut R,
    cx: &'r Context<'r>,
}

/// A sender as a [`Write`], from its `writer`. There is nothing to flush.
///
/// The bytes of several MPSC senders can interleave, even within one write.
#[derive(Debug)]
pub struct Writer<'w, S> {
    sender: S,
    cx: &'w Context<'w>,
}

impl<C: Source<Item = u8>> Receiver<'_, C> {
    /// Reads through `embedded-io`, waiting with `cx`.
    ///
    /// ```
    /// # threadbare::port!(threadbare_std::Std);
    /// use embedded_io::{Read, Write};
    /// use threadbare::channel::spsc::Channel;
    ///
    /// let uart = Channel::<u8, 16>::new();
    /// threadbare::attach("main", |cx| {
    ///     let (mut tx, mut rx) = uart.split()?;
    ///     write!(tx.writer(cx), "AT+{}", 42)?;
    ///     let mut line = [0; 5];
    ///     rx.reader(cx).read_exact(&mut line)?;
    ///     assert_eq!(&line, b"AT+42");
    ///     Ok::<(), Box<dyn std::error::Error>>(())
    /// })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn reader<'r>(&'r mut self, cx: &'r Context) -> Reader<'r, Self> {
        Reader { receiver: self, cx }
    }
}

impl<R> ErrorType for Reader<'_, R> {
    type Error = WaitError;
}

impl<C: Source<Item = u8>> Read for Reader<'_, Receiver<'_, C>> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, WaitError> {
        match self.receiver.recv_slice(self.cx, buffer) {
            Ok(count) => Ok(count),
            Err(RecvError::Closed) => Ok(0),
            Err(RecvError::Wait(error)) => Err(error),
        }
    }
}

impl<C: Source<Item = u8>> ReadReady for Reader<'_, Receiver<'_, C>> {
    fn read_ready(&mut self) -> Result<bool, WaitError> {
        Ok(!self.receiver.is_empty() || self.receiver.is_drained())
    }
}

impl<S> ErrorType for Writer<'_, S> {
    type Error = SendError<()>;
}

macro_rules! writer {
    ($kind:ident $($mut:tt)?) => {
        impl $kind::Sender<'_, u8> {
            /// Writes through `embedded-io`, waiting with `cx`.
            pub fn writer<'w>(&'w $($mut)? self, cx: &'w Context) -> Writer<'w, &'w $($mut)? Self> {
                Writer { sender: self, cx }
            }
        }

        impl Write for Writer<'_, &$($mut)? $kind::Sender<'_, u8>> {
            fn write(&mut self, bytes: &[u8]) -> Result<usize, SendError<()>> {
                let Some(&first) = bytes.first() else { return Ok(0) };
                self.cx.checkpoint().map_err(|error| SendError::Wait(error, ()))?;
                match self.sender.try_send_slice(bytes) {
                    Ok(0) => self.sender.send(self.cx, first).map(|()| 1).map_err(without_byte),
                    sent => sent.map_err(|Closed| SendError::Closed(())),
                }
            }

            fn flush(&mut self) -> Result<(), SendError<()>> {
                Ok(())
            }
        }
    };
}
writer!(spsc mut);
writer!(mpsc);

/// An MPSC has none, since another sender can take the room.
impl WriteReady for Writer<'_, &mut spsc::Sender<'_, u8>> {
    fn write_ready(&mut self) -> Result<bool, SendError<()>> {
        Ok(self.sender.room() != 0 || self.sender.is_closed())
    }
}

fn without_byte(error: SendError<u8>) -> SendError<()> {
    match error {
        SendError::Closed(_) => SendError::Closed(()),
        SendError::Wait(error, _) => SendError::Wait(error, ()),
    }
}

/// Stop is `Other`, because callers retry after `Interrupted`.
impl embedded_io::Error for WaitError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::TimedOut => ErrorKind::TimedOut,
            Self::Stopped | Self::CannotBlock => ErrorKind::Other,
        }
    }
}

impl<T> embedded_io::Error for SendError<T> {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::Closed(_) => ErrorKind::BrokenPipe,
            Self::Wait(error, _) => error.kind(),
        }
    }
}
