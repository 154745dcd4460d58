//! The tests, a module for each subject.

mod clock;
mod handle;
mod interrupt;
mod layout;
mod lifecycle;
mod mutex;
mod settings;
mod stop;
mod sync;

pub(crate) const ALL: &[&[crate::needs::Test]] = &[
    clock::TESTS,
    lifecycle::TESTS,
    stop::TESTS,
    handle::TESTS,
    settings::TESTS,
    sync::TESTS,
    mutex::TESTS,
    layout::TESTS,
    interrupt::TESTS,
];
