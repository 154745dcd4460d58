//! The tests, a module for each subject.

mod channel;
mod clock;
#[cfg(feature = "async")]
mod sharing_future;
// A processor that cannot compare and swap has too little flash for this module and `preemption`.
#[cfg(target_has_atomic = "ptr")]
mod cores;
#[cfg(feature = "async")]
mod future;
mod handle;
mod interrupt;
mod layout;
mod lifecycle;
mod messages;
mod mutex;
mod policy;
#[cfg(target_has_atomic = "ptr")]
mod preemption;
mod queue;
mod settings;
mod sharing;
#[cfg(feature = "trace")]
mod stats;
mod stop;
mod supervision;
mod sync;
mod task;
mod timer;
#[cfg(feature = "trace")]
mod trace;

pub(crate) use task::THREADS as TASK_SLOTS;

pub(crate) type Part = &'static [&'static [crate::needs::Test]];

pub(crate) const THREADS: Part = &[
    clock::TESTS,
    lifecycle::TESTS,
    stop::TESTS,
    handle::TESTS,
    settings::TESTS,
    #[cfg(target_has_atomic = "ptr")]
    cores::TESTS,
    #[cfg(target_has_atomic = "ptr")]
    preemption::TESTS,
    sync::TESTS,
    policy::TESTS,
    queue::TESTS,
    channel::TESTS,
    mutex::TESTS,
    layout::TESTS,
    interrupt::TESTS,
    #[cfg(feature = "trace")]
    stats::TESTS,
    #[cfg(feature = "trace")]
    trace::TESTS,
];

pub(crate) const FUTURES: Part = &[
    #[cfg(feature = "async")]
    future::TESTS,
    #[cfg(feature = "async")]
    sharing_future::TESTS,
];

pub(crate) const PRIMITIVES: Part = &[sharing::TESTS, messages::TESTS, timer::TESTS];

pub(crate) const SUPERVISION: Part = &[supervision::TESTS];

pub(crate) const TASKS: Part = task::SPAWNED;

pub(crate) const FORKS: Part = task::FORKED;
