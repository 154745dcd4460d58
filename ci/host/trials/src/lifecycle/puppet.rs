//! A runnable that does nothing until it is told, and reports each thing that it does.

use std::{
    panic::resume_unwind,
    sync::mpsc::{Receiver, Sender, channel},
};

use threadbare::{Context, Runnable, WaitError, thread::State};

use super::SLOT;
use crate::WATCHDOG;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Checkpoint,
    StopSelf,
    Return,
    /// Only `init` can.
    Fail,
    Panic,
}

#[derive(Debug, PartialEq)]
pub enum Report {
    /// A method has begun, and saw its slot in this state.
    Entered(&'static str, State),
    Checkpoint(Result<(), WaitError>),
    Stopped(State),
    Dropped,
}

pub struct Puppet(Receiver<Order>, Sender<Report>);

pub struct Strings(Sender<Order>, Receiver<Report>);

pub fn new() -> (Puppet, Strings) {
    let ((order, orders), (report, reports)) = (channel(), channel());
    (Puppet(orders, report), Strings(order, reports))
}

impl Strings {
    pub fn order(&self, order: Order) {
        self.0.send(order).unwrap();
    }

    #[track_caller]
    pub fn expect(&self, report: Report) {
        assert_eq!(self.1.recv_timeout(WATCHDOG), Ok(report));
    }

    #[track_caller]
    pub fn expect_silence(&self) {
        assert_eq!(self.1.try_recv().ok(), None);
    }
}

impl Puppet {
    /// Returns whether the method is to succeed.
    fn obey(&self, cx: &Context, method: &'static str) -> bool {
        let mut report = Report::Entered(method, SLOT.state());
        loop {
            _ = self.1.send(report);
            report = match self.0.recv() {
                Ok(Order::Checkpoint) => Report::Checkpoint(cx.checkpoint()),
                Ok(Order::StopSelf) => {
                    cx.stop_token().stop();
                    Report::Stopped(SLOT.state())
                }
                Ok(Order::Panic) => resume_unwind(Box::new(())),
                order => return order == Ok(Order::Return),
            }
        }
    }
}

impl Runnable for Puppet {
    type Output = ();
    type Error = &'static str;

    fn init(&mut self, cx: &Context) -> Result<(), &'static str> {
        if self.obey(cx, "init") { Ok(()) } else { Err("as told") }
    }

    fn run(&mut self, cx: &Context) {
        self.obey(cx, "run");
    }

    fn exit(&mut self, cx: &Context) {
        self.obey(cx, "exit");
    }
}

impl Drop for Puppet {
    fn drop(&mut self) {
        _ = self.1.send(Report::Dropped);
    }
}
