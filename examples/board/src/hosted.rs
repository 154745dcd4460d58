//! Boards with an operating system.

use std::{env, io::Write, string::String, sync::OnceLock, vec::Vec};
pub use std::{fs, io};

use crate::Stream;
#[cfg(not(feature = "sim"))]
pub use crate::native::*;
#[cfg(feature = "sim")]
pub use crate::sim::*;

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

