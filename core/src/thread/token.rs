//! The right to stop one thread.

use crate::lifecycle::{Record, State, ThreadId, Word};

/// The right to stop one thread and to read its state, from anywhere.
///
/// It stays valid after the thread has ended, and never affects the next thread in the same slot.
#[derive(Clone, Copy, Debug)]
pub struct StopToken<'a> {
    pub(super) record: &'a Record,
    id: ThreadId,
}

impl<'a> StopToken<'a> {
    /// A token for the thread that the caller knows to be in the slot.
    pub(super) fn new(record: &'a Record) -> Self {
        Self { record, id: record.id() }
    }

    /// The thread's id.
    pub fn id(&self) -> ThreadId {
        self.id
    }

    /// Where the thread is in its life.
    pub fn state(&self) -> State {
        self.record.word_of(self.id).map_or(State::Stopped, Word::state)
    }

    /// Asks the thread to stop: ends its wait, now and from now on, and runs its
    /// [stop hooks](crate::Context::on_stop). It does not wait for the thread.
    ///
    /// Legal from any thread, in any state, any number of times. In an interrupt handler it does
    /// what [`stop_from_interrupt`](Self::stop_from_interrupt) does.
    #[doc(alias = "Kill")]
    pub fn stop(&self) {
        #[cfg(feature = "trace")]
        crate::wait::Local::trace_stop(self.id);
        self.record.run_hooks(self.record.request_stop(self.id));
    }

    /// Asks the thread to stop, without taking a lock: the form for interrupt and signal handlers.
    ///
    /// It runs only the hooks of [`on_stop_in_handler`](crate::Context::on_stop_in_handler). Others are
    /// left to the next `stop`, or to the thread's joiner.
    pub fn stop_from_interrupt(&self) {
        if self.record.request_stop(self.id).has_hooks_due() {
            self.record.wake_joiner();
        }
    }
}
