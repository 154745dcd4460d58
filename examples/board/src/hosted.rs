//! Boards with an operating system.

use core::time::Duration;
use std::{env, io::Write, vec::Vec};
pub use std::{fs, io, process::exit};

use crate::{Stream, timer::Handler};

cfg_select! {
    feature = "pthread" => { threadbare::port!(threadbare_pthread::Pthread); }
    _ => { threadbare::port!(threadbare_std::Std); }
}

pub unsafe fn start(main: fn() -> !) -> ! {
    // A panic has been reported by now, and must not unwind into C.
    let Err(_) = std::panic::catch_unwind(main);
    exit(101)
}

pub fn args() -> impl Iterator<Item = &'static str> {
    let args = env::args_os().map(|arg| match arg.into_string() {
        Ok(arg) => &*arg.leak(),
        Err(_) => crate::refuse_arguments("an argument is not UTF-8"),
    });
    args.collect::<Vec<_>>().into_iter()
}

pub fn write(stream: Stream, text: &str) {
    _ = match stream {
        Stream::Out => io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()),
        Stream::Err => io::stderr().write_all(text.as_bytes()),
    };
}

pub fn with_path<R>(path: &str, open: impl FnOnce(&str) -> io::Result<R>) -> io::Result<R> {
    open(path)
}

pub fn on_ctrl_c(hook: impl FnMut() + Send + 'static) {
    ctrlc::set_handler(hook).expect("cannot set the hook for Ctrl-C");
}

#[derive(Clone, Copy, Debug)]
pub enum NoTimer {}

impl NoTimer {
    pub const PRESENT: Option<Self> = None;

    pub unsafe fn start(self, _: Duration, _: Handler) {
        match self {}
    }

    pub fn stop(self) {
        match self {}
    }
}
