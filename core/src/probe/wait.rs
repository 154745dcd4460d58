//! What a thread waits on.

use core::fmt;

use threadbare_platform::{Name, sim};

/// What a thread waits on.
///
/// A number is an address inside the object, so the linker's map names a `static` one. Threads that
/// wait on the same object show the same number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Wait {
    /// An item of a channel.
    Receive(usize),
    /// Room in a channel.
    Send(usize),
    /// An event.
    Event(usize),
    /// A semaphore's permit.
    Semaphore(usize),
    /// A mutex.
    Mutex(usize),
    /// Flags, a change of a latest value, or the condition of a `Condvar` or a `Notifier`.
    Condition(usize),
    /// A buffer of a pool.
    Buffer(usize),
    /// The next of a set of timers, or the end of a timer's callback.
    Timer(usize),
    /// The end of a thread's `init`.
    Init(Name),
    /// The end of a thread.
    Join(Name),
    /// The end of any thread of a layout.
    Layout,
    /// The end of a sleep.
    Sleep,
    /// A ticker's next period.
    Ticker,
    /// The first of several sources.
    Select,
    /// The end of a stop hook that another thread runs.
    StopHook,
    /// Being resumed.
    Resumption,
    /// The completion of tasks.
    Task,
    /// A free slot for a task.
    TaskSlot,
    /// A task to run.
    Work,
    /// The waker of a future.
    Future,
    /// Something else of threadbare's.
    Other,
}

impl Wait {
    /// Tells the simulator that the caller is about to sleep on this.
    pub(crate) fn report(self) {
        let (kind, address) = self.parts();
        let thread = if let Self::Init(name) | Self::Join(name) = self { Some(name) } else { None };
        sim::report(sim::Event::Wait { kind, address, thread });
    }

    /// Its name, and its address or 0.
    pub(crate) fn parts(self) -> (&'static str, usize) {
        match self {
            Self::Receive(address) => ("receive", address),
            Self::Send(address) => ("send", address),
            Self::Event(address) => ("event", address),
            Self::Semaphore(address) => ("semaphore", address),
            Self::Mutex(address) => ("mutex", address),
            Self::Condition(address) => ("condition", address),
            Self::Buffer(address) => ("buffer", address),
            Self::Timer(address) => ("timer", address),
            Self::Init(_) => ("init", 0),
            Self::Join(_) => ("join", 0),
            Self::Layout => ("layout", 0),
            Self::Sleep => ("sleep", 0),
            Self::Ticker => ("ticker", 0),
            Self::Select => ("select", 0),
            Self::StopHook => ("stop hook", 0),
            Self::Resumption => ("resumption", 0),
            Self::Task => ("task", 0),
            Self::TaskSlot => ("task slot", 0),
            Self::Work => ("work", 0),
            Self::Future => ("future", 0),
            Self::Other => ("other", 0),
        }
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.parts()) {
            (Self::Init(thread) | Self::Join(thread), (name, _)) => write!(f, "{name} `{thread}`"),
            (_, (name, 0)) => f.write_str(name),
            (_, (name, address)) => write!(f, "{name} {address:#x}"),
        }
    }
}
