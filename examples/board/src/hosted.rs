//! Boards with an operating system.

use core::time::Duration;
use std::{env, io::Write, string::String, sync::OnceLock, vec::Vec};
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
    static ARGS: OnceLock<Vec<String>> = OnceLock::new();
    let args = ARGS.get_or_init(|| {
        let args = env::args_os().map(|arg| arg.into_string()).collect::<Result<_, _>>();
        args.unwrap_or_else(|_| crate::refuse_arguments("an argument is not UTF-8"))
    });
    args.iter().map(String::as_str)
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
