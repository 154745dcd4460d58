//! Boards whose threads are those of an operating system.

use core::time::Duration;
pub use std::process::exit;

use crate::timer::Handler;

cfg_select! {
    feature = "pthread" => { threadbare::port!(threadbare_pthread::Pthread); }
    _ => { threadbare::port!(threadbare_std::Std); }
}

pub unsafe fn start(main: fn() -> !) -> ! {
    // A panic has been reported by now, and must not unwind into C.
    let Err(_) = std::panic::catch_unwind(main);
    exit(101)
}

pub fn on_ctrl_c(hook: impl FnMut() + Send + 'static) {
    ctrlc::set_handler(hook).expect("cannot set the hook for Ctrl-C");
}

/// There is no timer.
#[derive(Clone, Copy, Debug)]
pub enum Hardware {}

impl Hardware {
    pub const PRESENT: Option<Self> = None;

    pub unsafe fn start(self, _: Duration, _: Handler) {
        match self {}
    }

    pub fn stop(self) {
        match self {}
    }
}
