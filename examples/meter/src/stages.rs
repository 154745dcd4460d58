//! The consumers. Each ends when its channel closes.

use core::{convert::Infallible, mem};

use threadbare::{
    Context, Runnable,
    channel::{mpsc, spsc},
};

use crate::{capture::Block, levels::Levels};

/// How many samples go into a report: 100 ms at 48 kHz.
const WINDOW: u64 = 4800;

/// Measures blocks, and reports once a window.
pub struct Analysis {
    blocks: spsc::Receiver<'static, Block>,
    reports: mpsc::Sender<'static, Levels>,
    window: Levels,
}

impl Analysis {
    pub fn new(
        blocks: spsc::Receiver<'static, Block>,
        reports: mpsc::Sender<'static, Levels>,
    ) -> Self {
        Self { blocks, reports, window: Levels::default() }
    }

    fn report(&mut self, cx: &Context) {
        if let Err(refused) = self.reports.send(cx, mem::take(&mut self.window)) {
            self.window = refused.into_inner();
        }
    }
}

impl Runnable for Analysis {
    type Output = ();
    type Error = Infallible;

    fn run(&mut self, cx: &Context) {
        while let Ok(block) = self.blocks.recv(cx) {
            self.window.add(&block);
            if self.window.samples() >= WINDOW {
                self.report(cx);
            }
        }
    }

    /// Reports the last, partial window.
    fn exit(&mut self, cx: &Context) {
        self.report(cx);
    }
}

/// Merges the reports.
pub struct Reporter {
    reports: mpsc::Receiver<'static, Levels>,
}

impl Reporter {
    pub fn new(reports: mpsc::Receiver<'static, Levels>) -> Self {
        Self { reports }
    }
}

impl Runnable for Reporter {
    type Output = Levels;
    type Error = Infallible;

    fn run(&mut self, cx: &Context) -> Levels {
        self.reports.iter(cx).fold(Levels::default(), Levels::merge)
    }
}
