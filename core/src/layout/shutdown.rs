//! The three ways in which a layout ends.

use core::fmt;

use super::{
    ShutdownError,
    entry::{Entry, Member, Unjoined},
};
use crate::{
    park::Parker,
    thread::{Info, JoinError},
    wait::{Context, Expect, Operation, WaitError},
};

/// A layout's threads, and the first of them to have panicked.
struct Threads<'a> {
    entries: &'a [Entry<'a>],
    panicked: Option<ShutdownError>,
}

impl<'a> Threads<'a> {
    fn new(entries: &'a mut [Entry<'_>]) -> Self {
        Self { entries, panicked: None }
    }

    fn unjoined(&self) -> Unjoined<'a> {
        Unjoined::new(self.entries)
    }

    /// Joins one thread. A panic is kept for the end, so that the others are still joined.
    fn join(&mut self, cx: &Context, member: Member<'_>) -> Result<(), ShutdownError> {
        match member.join(cx) {
            Err(error) if cfg!(panic = "unwind") && error.cause == JoinError::Panicked => {
                self.panicked.get_or_insert(error);
                Ok(())
            }
            result => result,
        }
    }

    /// Joins every thread that has ended, in one pass, and runs the stop hooks that are due.
    fn join_ended(&mut self, cx: &Context) -> Result<(), ShutdownError> {
        for member in self.unjoined() {
            let mut wait = member.end_wait();
            if wait.attempt(None).is_some_and(|word| wait.complete(word)) {
                self.join(cx, member)?;
            }
        }
        Ok(())
    }

    /// After a timeout, marks every thread overdue, so that dropping the layout waits for none.
    fn on_error(&self, error: ShutdownError) -> ShutdownError {
        if error.cause == JoinError::Wait(WaitError::TimedOut) {
            self.unjoined().for_each(Member::mark_overdue);
        }
        error
    }

    fn result(&self) -> Result<(), ShutdownError> {
        self.panicked.filter(|_| cfg!(panic = "unwind")).map_or(Ok(()), Err)
    }
}

/// Waits until any thread ends, or has stop hooks for its joiner to run.
impl Operation for Threads<'_> {
    type Output = ();
    type Link = ();
    crate::probe::waits_on!(Layout);

    fn attempt(&mut self, _: Option<&Self::Link>) -> Option<()> {
        self.unjoined().find_map(|member| member.end_wait().attempt(None).map(drop))
    }

    unsafe fn register(&self, link: &(), parker: Parker) {
        // SAFETY: the caller's promise holds for each thread, and every handle is borrowed mutably.
        self.unjoined().for_each(|member| unsafe { member.end_wait().register(link, parker) });
    }

    #[inline(never)]
    unsafe fn withdraw(&self, link: &()) -> u32 {
        // SAFETY: as above.
        self.unjoined().map(|member| unsafe { member.end_wait().withdraw(link) }).sum()
    }
}

/// Stops and joins each thread, last first.
pub fn stop(cx: &Context, entries: &mut [Entry<'_>]) -> Result<(), ShutdownError> {
    let mut threads = Threads::new(entries);
    for member in threads.unjoined() {
        member.stop();
        if let Err(error) = threads.join(cx, member) {
            threads.unjoined().for_each(|member| member.stop());
            return Err(threads.on_error(error));
        }
    }
    threads.result()
}

/// Joins each thread as it ends. Any fixed order could wait for a consumer whose channel only
/// closes when a later runnable is dropped.
pub fn join(cx: &Context, entries: &mut [Entry<'_>]) -> Result<(), ShutdownError> {
    join_each(cx, Threads::new(entries), false)
}

/// Stops the sources, and joins each thread as it ends.
pub fn drain(cx: &Context, entries: &mut [Entry<'_>]) -> Result<(), ShutdownError> {
    let threads = Threads::new(entries);
    threads.unjoined().filter(Member::is_source).for_each(|source| source.stop());
    join_each(cx, threads, true)
}

fn join_each(cx: &Context, mut threads: Threads<'_>, drains: bool) -> Result<(), ShutdownError> {
    let blame = |member: &Member<'_>, cause| ShutdownError { thread: member.name(), cause };
    for member in threads.unjoined() {
        member.handle().check_joinable().map_err(|cause| blame(&member, cause))?;
    }
    while let Some(last) = threads.unjoined().next() {
        // A scheduler's threads have no channel whose closing would end them.
        if drains && !threads.unjoined().any(|member| member.is_source()) {
            last.handle().record().inspect(|record| record.request_drain());
        }
        let step = match cx.wait_slowly(&mut threads, Expect::Later) {
            Err(error) => Err(blame(&last, error.into())),
            Ok(()) => threads.join_ended(cx),
        };
        step.map_err(|error| threads.on_error(error))?;
    }
    threads.result()
}

/// Prints a line for each thread.
pub fn describe(f: &mut fmt::Formatter<'_>, threads: impl Iterator<Item = Info>) -> fmt::Result {
    threads
        .enumerate()
        .try_for_each(|(line, info)| write!(f, "{}{info}", if line == 0 { "" } else { "\n" }))
}
