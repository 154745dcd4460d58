//! The three ways in which a layout ends.

use core::fmt;

use super::{
    ShutdownError,
    entry::{Alive, Entry, Member},
};
use crate::{
    lifecycle::Word,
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

    fn alive(&self) -> Alive<'a> {
        Alive::new(self.entries)
    }

    /// Joins one thread. A panic is kept for the end, so that the others are still joined.
    fn retire(&mut self, cx: &Context, member: Member<'_>) -> Result<(), ShutdownError> {
        match member.retire(cx) {
            Err(error) if cfg!(panic = "unwind") && error.cause == JoinError::Panicked => {
                self.panicked.get_or_insert(error);
                Ok(())
            }
            result => result,
        }
    }

    /// Once the caller's time is up, dropping the layout must not wait for any thread.
    fn give_up(&self, error: ShutdownError) -> ShutdownError {
        if error.cause == JoinError::Wait(WaitError::TimedOut) {
            self.alive().for_each(Member::give_up);
        }
        error
    }

    fn result(&self) -> Result<(), ShutdownError> {
        self.panicked.filter(|_| cfg!(panic = "unwind")).map_or(Ok(()), Err)
    }
}

/// Waits for news of any thread.
impl<'a> Operation for Threads<'a> {
    type Output = (Member<'a>, Word);
    type Link = ();
    crate::probe::waits_on!(Layout);

    fn attempt(&mut self, _: Option<&Self::Link>) -> Option<Self::Output> {
        self.alive()
            .find_map(|member| member.thread().life().attempt(None).map(|word| (member, word)))
    }

    unsafe fn register(&self, link: &(), parker: Parker) {
        // SAFETY: the caller's promise holds for each, and we borrow them all mutably.
        self.alive().for_each(|member| unsafe { member.thread().life().register(link, parker) });
    }

    #[inline(never)]
    unsafe fn withdraw(&self, link: &()) -> u32 {
        // SAFETY: as above.
        self.alive().map(|member| unsafe { member.thread().life().withdraw(link) }).sum()
    }
}

/// Stops and joins each thread, last first.
pub fn stop(cx: &Context, entries: &mut [Entry<'_>]) -> Result<(), ShutdownError> {
    let mut threads = Threads::new(entries);
    for member in threads.alive() {
        member.thread().stop();
        if let Err(error) = threads.retire(cx, member) {
            threads.alive().for_each(|member| member.thread().stop());
            return Err(threads.give_up(error));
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
    threads.alive().filter(Member::is_source).for_each(|source| source.thread().stop());
    join_each(cx, threads, true)
}

fn join_each(cx: &Context, mut threads: Threads<'_>, drains: bool) -> Result<(), ShutdownError> {
    let blame =
        |member: &Member<'_>, cause| ShutdownError { thread: member.thread().name(), cause };
    for member in threads.alive() {
        member.thread().check_joinable().map_err(|cause| blame(&member, cause))?;
    }
    while let Some(last) = threads.alive().next() {
        // A scheduler's threads have no channel whose closing would end them.
        if drains && !threads.alive().any(|member| member.is_source()) {
            last.thread().request_drain();
        }
        let step = match cx.wait_slowly(&mut threads, Expect::Later) {
            Err(error) => Err(blame(&last, error.into())),
            Ok((member, word)) if member.thread().life().advance(word) => {
                threads.retire(cx, member)
            }
            Ok(_) => Ok(()),
        };
        step.map_err(|error| threads.give_up(error))?;
    }
    threads.result()
}

/// Prints a line for each thread.
pub fn describe(f: &mut fmt::Formatter<'_>, threads: impl Iterator<Item = Info>) -> fmt::Result {
    threads
        .enumerate()
        .try_for_each(|(line, info)| write!(f, "{}{info}", if line == 0 { "" } else { "\n" }))
}
