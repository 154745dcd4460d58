//! Boards with an operating system.

#[cfg(not(target_env = "musl"))]
use std::env::args_os as os_args;
use std::{io::Write, string::String, sync::OnceLock, vec::Vec};
pub use std::{fs, io};

use crate::Stream;
#[cfg(not(feature = "sim"))]
pub use crate::native::*;
#[cfg(feature = "sim")]
pub use crate::sim::*;

pub fn args() -> impl Iterator<Item = &'static str> {
    static ARGS: OnceLock<Vec<String>> = OnceLock::new();
    let args = ARGS.get_or_init(|| {
        let args = os_args().map(|arg| arg.into_string()).collect::<Result<_, _>>();
        args.unwrap_or_else(|_| crate::refuse_arguments("an argument is not UTF-8"))
    });
    args.iter().map(String::as_str)
}

/// With musl, the standard library has the arguments only if its own `main` has run.
#[cfg(target_env = "musl")]
fn os_args() -> impl Iterator<Item = std::ffi::OsString> {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

    let line = fs::read("/proc/self/cmdline").expect("cannot read the arguments").leak();
    line[..line.len() - 1].split(|&byte| byte == 0).map(|arg| OsStr::from_bytes(arg).into())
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

