//! Printing.

use core::fmt;

/// Standard output or standard error.
#[derive(Clone, Copy, Debug)]
pub enum Stream {
    /// Standard output.
    Out,
    /// Standard error.
    Err,
}

impl Stream {
    /// Writes text, without `core::fmt`. Failure is ignored, as there is nowhere to report it.
    pub fn write(self, text: &str) {
        crate::system::write(self, text);
    }

    /// Writes formatted text.
    pub fn print(mut self, text: fmt::Arguments<'_>) {
        _ = fmt::write(&mut self, text);
    }
}

impl fmt::Write for Stream {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.write(text);
        Ok(())
    }
}

/// Prints to standard output.
#[macro_export]
macro_rules! print {
    ($($text:tt)+) => { $crate::Stream::Out.print(format_args!($($text)+)) };
}

/// Prints a line to standard output.
#[macro_export]
macro_rules! println {
    () => { $crate::Stream::Out.write("\n") };
    ($($text:tt)+) => { $crate::print!("{}\n", format_args!($($text)+)) };
}

/// Prints a line to standard error.
#[macro_export]
macro_rules! eprintln {
    ($($text:tt)+) => { $crate::Stream::Err.print(format_args!("{}\n", format_args!($($text)+))) };
}
