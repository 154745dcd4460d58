//! The three ways in which a layout ends.

use core::fmt;

use super::{Options, ShutdownError, entry::Entry};
use crate::{
    lifecycle::Word,
    park::Parker,
    thread::{Info, JoinError, Spawned},
    wait::{Context, Operation, WaitError},
};

/// A thread's place in a layout: its entry, and its index in that.
type Place = (usize, usize);

/// A layout's threads, and the first of them to have panicked.
struct Threads<'a, 'e> {
    entries: &'a mut [&'e mut dyn Entry],
    panicked: Option<ShutdownError>,
}

impl<'a, 'e> Threads<'a, 'e> {
    fn new(entries: &'a mut [&'e mut dyn Entry]) -> Self {
        Self { entries, panicked: None }
    }

    /// The threads that have not been joined, last first.
    fn alive(&self) -> impl Iterator<Item = (Place, Spawned<'_>)> {
        self.entries.iter().enumerate().rev().flat_map(|(at, entry)| {
            (0..entry.count())
                .rev()
                .filter_map(move |index| Some(((at, index), entry.thread(index)?)))
        })
    }

    /// Runs the hooks that are due, and returns whether the thread has stopped.
    fn advance(&self, (at, index): Place, word: Word) -> bool {
        let thread = self.entries.get(at).and_then(|entry| entry.thread(index));
        thread.is_some_and(|thread| thread.life().advance(word))
    }

    /// Joins one thread. A panic is kept for the end, so that the others are still joined.
    fn retire(&mut self, cx: &Context, (at, index): Place) -> Result<(), ShutdownError> {
        let Some(entry) = self.entries.get_mut(at) else { return Ok(()) };
        let Some(thread) = entry.thread(index).map(Spawned::name) else { return Ok(()) };
        match entry.retire(index, cx).map_err(|cause| ShutdownError { thread, cause }) {
            Err(error) if error.cause == JoinError::Panicked => {
                self.panicked.get_or_insert(error);
                Ok(())
            }
            result => result,
        }
    }

    /// Once the caller's time is up, dropping the layout must not wait for any thread.
    fn give_up(&mut self, error: ShutdownError) -> ShutdownError {
        if error.cause == JoinError::Wait(WaitError::TimedOut) {
            self.entries.iter_mut().for_each(|entry| entry.give_up());
        }
        error
    }

    fn result(&self) -> Result<(), ShutdownError> {
        self.panicked.map_or(Ok(()), Err)
    }
}

/// Waits for news of any thread.
impl Operation for Threads<'_, '_> {
    type Output = (Place, Word);
    type Link = ();
    crate::probe::waits_on!(Layout);

    fn attempt(&mut self) -> Option<Self::Output> {
        self.alive().find_map(|(place, thread)| Some((place, thread.life().attempt()?)))
    }

    unsafe fn register(&self, link: &(), parker: Parker) {
        // SAFETY: the caller's promise holds for each, and we borrow them all mutably.
        self.alive().for_each(|(_, thread)| unsafe { thread.life().register(link, parker) });
    }

    unsafe fn unregister(&self, link: &()) -> u32 {
        // SAFETY: as above.
        self.alive().map(|(_, thread)| unsafe { thread.life().unregister(link) }).sum()
    }
}

/// Stops and joins each thread, last first.
pub fn stop(cx: &Context, entries: &mut [&mut dyn Entry]) -> Result<(), ShutdownError> {
    let mut threads = Threads::new(entries);
    loop {
        let Some((place, thread)) = threads.alive().next() else { return threads.result() };
        thread.stop();
        if let Err(error) = threads.retire(cx, place) {
            threads.alive().for_each(|(_, thread)| thread.stop());
            return Err(threads.give_up(error));
        }
    }
}

/// Joins each thread as it ends. Any fixed order could wait for a consumer whose channel only
/// closes when a later runnable is dropped.
pub fn join(cx: &Context, entries: &mut [&mut dyn Entry]) -> Result<(), ShutdownError> {
    join_each(cx, Threads::new(entries), |_| ())
}

/// Calls `prompt` before each wait.
fn join_each(
    cx: &Context,
    mut threads: Threads<'_, '_>,
    prompt: impl Fn(&Threads<'_, '_>),
) -> Result<(), ShutdownError> {
    for (_, thread) in threads.alive() {
        thread.check_joinable().map_err(|cause| ShutdownError { thread: thread.name(), cause })?;
    }
    loop {
        let Some(thread) = threads.alive().next().map(|(_, last)| last.name()) else {
            return threads.result();
        };
        prompt(&threads);
        let step = match cx.wait_slowly(&mut threads) {
            Err(error) => Err(ShutdownError { thread, cause: error.into() }),
            Ok((place, word)) if threads.advance(place, word) => threads.retire(cx, place),
            Ok(_) => Ok(()),
        };
        step.map_err(|error| threads.give_up(error))?;
    }
}

/// Stops the sources, and joins each thread as it ends.
pub fn drain(
    cx: &Context,
    entries: &mut [&mut dyn Entry],
    options: &[Options],
) -> Result<(), ShutdownError> {
    let is_source =
        |&((at, _), _): &(Place, Spawned<'_>)| options.get(at).is_some_and(|it| it.source);
    let threads = Threads::new(entries);
    threads.alive().filter(is_source).for_each(|(_, thread)| thread.stop());
    // A scheduler's threads have no channel whose closing would end them.
    join_each(cx, threads, |threads| {
        if !threads.alive().any(|thread| is_source(&thread)) {
            threads.alive().take(1).for_each(|(_, last)| last.request_drain());
        }
    })
}

/// Prints a line for each thread.
pub fn describe(f: &mut fmt::Formatter<'_>, threads: impl Iterator<Item = Info>) -> fmt::Result {
    threads
        .enumerate()
        .try_for_each(|(line, info)| write!(f, "{}{info}", if line == 0 { "" } else { "\n" }))
}
