//! The source: deals blocks of samples out to the analysis threads, and drops none.

use core::{convert::Infallible, time::Duration};

use board::Timer;
use threadbare::{Context, Runnable, channel::spsc::Sender, sync::Event};

use crate::{
    ANALYSES,
    input::{self, Input},
};

/// Few samples where RAM is counted in kibibytes, and many where a wake-up is a system call.
pub const BLOCK: usize = if Timer::get().is_some() { 32 } else { 1024 };

/// How long a block lasts at 48 kHz.
const PERIOD: Duration = Duration::from_nanos(BLOCK as u64 * 1_000_000_000 / 48_000);

pub type Block = heapless::Vec<f32, BLOCK>;

pub struct Capture {
    input: Input,
    lanes: [Sender<'static, Block>; ANALYSES],
    ended: &'static Event,
    /// The lane whose turn it is, and a block that it had no room for.
    turn: usize,
    held: Option<Block>,
    samples: u64,
    error: Option<input::Error>,
}

impl Capture {
    /// `ended` is set when the input has no more samples.
    pub fn new(
        input: Input,
        lanes: [Sender<'static, Block>; ANALYSES],
        ended: &'static Event,
    ) -> Self {
        Self { input, lanes, ended, turn: 0, held: None, samples: 0, error: None }
    }

    /// Offers the next block to `send`, which hands back what it cannot take yet.
    fn feed(&mut self, send: impl FnOnce(&mut Sender<'static, Block>, Block) -> Option<Block>) {
        if let Some(block) = self.held.take().or_else(|| self.read()) {
            self.held = send(&mut self.lanes[self.turn], block);
            self.turn = (self.turn + usize::from(self.held.is_none())) % ANALYSES;
        }
    }

    /// Feeds a block, sleeping until there is room.
    fn feed_blocking(&mut self, cx: &Context) {
        self.feed(|lane, block| lane.send(cx, block).err().map(|refused| refused.into_inner()));
    }

    fn read(&mut self) -> Option<Block> {
        let mut block = Block::new();
        if !self.ended.is_set() {
            self.error = self.input.fill(&mut block).err();
        }
        if block.is_empty() || self.error.is_some() {
            self.ended.set();
            return None;
        }
        self.samples += block.len() as u64;
        Some(block)
    }
}

impl Runnable for Capture {
    /// How many samples it has sent.
    type Output = Result<u64, input::Error>;
    type Error = Infallible;

    fn run(&mut self, cx: &Context) -> Self::Output {
        let ended = self.ended;
        if let Some(timer) = Timer::get() {
            // The timer's interrupt does the work, and this thread sleeps until the end or a stop.
            let interrupt = || {
                self.feed(|lane, block| lane.try_send(block).err().map(|full| full.into_inner()));
            };
            _ = timer.during(PERIOD, interrupt, || ended.wait(cx));
        } else {
            while cx.checkpoint().is_ok() && !ended.is_set() {
                self.feed_blocking(cx);
            }
        }
        self.error.take().map_or(Ok(self.samples), Err)
    }

    /// Delivers the block that a stop left in hand.
    fn exit(&mut self, cx: &Context) {
        if self.held.is_some() {
            self.feed_blocking(cx);
        }
    }
}
