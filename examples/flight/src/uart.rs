//! One direction of a serial link. A thread queues bytes, and a handler gathers them into frames, in place.
//!
//! On the wire, a frame is [`SYNC`], its length, and that many bytes.

use threadbare::{
    Context,
    channel::{SendError, frames, spsc},
};

const SYNC: u8 = 0x7e;
/// The longest frame.
pub const MAX_FRAME: usize = 16;
/// At 115,200 baud.
const BYTES_A_TICK: usize = 11;

/// The receiving thread's end.
pub type Receiver = frames::Receiver<'static>;

/// The storage for one direction.
pub struct Uart {
    wire: spsc::Channel<u8, 64>,
    frames: frames::Channel<2048>,
}

impl Uart {
    pub const fn new() -> Self {
        Self { wire: spsc::Channel::new(), frames: frames::Channel::new() }
    }

    pub fn split(&'static self) -> (Transmitter, Line, Receiver) {
        let (bytes, wire) = self.wire.split().expect("the link is not in use");
        let (frames, receiver) = self.frames.split().expect("the link is not in use");
        (Transmitter(bytes), Line { wire, frames, expected: Expected::Sync }, receiver)
    }
}

/// The sending thread's end.
#[derive(Debug)]
pub struct Transmitter(spsc::Sender<'static, u8>);

impl Transmitter {
    pub fn send(&mut self, cx: &Context, frame: &[u8]) -> Result<(), SendError<u8>> {
        [SYNC, frame.len() as u8].iter().chain(frame).try_for_each(|&byte| self.0.send(cx, byte))
    }
}

/// The wire, and the receiving UART's handler.
#[derive(Debug)]
pub struct Line {
    wire: spsc::Receiver<'static, u8>,
    frames: frames::Sender<'static>,
    expected: Expected,
}

#[derive(Clone, Copy, Debug)]
enum Expected {
    Sync,
    Length,
    Byte { index: usize, length: usize },
}

impl Line {
    /// Takes the bytes that arrive in one tick.
    pub fn interrupt(&mut self) {
        for _ in 0..BYTES_A_TICK {
            let Ok(byte) = self.wire.try_recv() else { return };
            self.expected = self.receive(byte);
        }
    }

    fn receive(&mut self, byte: u8) -> Expected {
        match (self.expected, usize::from(byte)) {
            (Expected::Sync, _) if byte == SYNC => Expected::Length,
            (Expected::Length, length @ 1..=MAX_FRAME) => Expected::Byte { index: 0, length },
            (Expected::Byte { index, length }, _) => {
                // Until it is committed, the same length gives the same bytes. With no room, the frame is lost.
                let Ok(mut frame) = self.frames.try_reserve(length) else { return Expected::Sync };
                frame[index] = byte;
                if index + 1 < length {
                    return Expected::Byte { index: index + 1, length };
                }
                frame.commit(length);
                Expected::Sync
            }
            _ => Expected::Sync,
        }
    }
}
