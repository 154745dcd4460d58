//! One file for each family of cases.

mod channel;
mod mpsc;
#[cfg(feature = "async")]
mod sensors;
mod shape;
mod spsc;
mod tasks;
mod thread;
#[cfg(feature = "trace")]
mod trace;
mod traffic;

use crate::harness::Bench;

pub fn all(bench: &mut Bench) {
    if cfg!(feature = "trace") {
        #[cfg(feature = "trace")]
        trace::cases(bench);
        return;
    }
    if cfg!(feature = "async") {
        #[cfg(feature = "async")]
        sensors::cases(bench);
        return;
    }
    spsc::cases(bench);
    mpsc::cases(bench);
    channel::cases(bench);
    thread::cases(bench);
    tasks::cases(bench);
    shape::cases(bench);
}
