//! Boards without an operating system, whose I/O is semihosting.

use core::{cell::OnceCell, ffi::CStr, mem::MaybeUninit, panic::PanicInfo};

use critical_section::Mutex;
pub use semihosting::{fs, io, process::exit};
use semihosting::{io::Write, sys::arm_compat::sys_get_cmdline_uninit};

use crate::{Stream, refuse_arguments};

/// The room for all arguments, and for a path.
const LINE: usize = if cfg!(feature = "microbit") { 256 } else { 1024 };

pub fn args() -> impl Iterator<Item = &'static str> {
    static DECODED: Mutex<OnceCell<&str>> = Mutex::new(OnceCell::new());
    static mut BUFFER: [MaybeUninit<u8>; LINE] = [MaybeUninit::uninit(); LINE];

    let line = critical_section::with(|section| {
        *DECODED.borrow(section).get_or_init(|| {
            let buffer = &raw mut BUFFER;
            // SAFETY: this closure runs once, and nothing else names the buffer.
            let line = sys_get_cmdline_uninit(unsafe { &mut *buffer })
                .unwrap_or_else(|_| refuse_arguments("the arguments are too long for this board"));
            str::from_utf8(decode(line))
                .unwrap_or_else(|_| refuse_arguments("an argument is not UTF-8"))
        })
    });
    line.split('\0')
}

/// Spaces separate the arguments, in which `%20` stands for a space and `%25` for `%`. Separates
/// them by NULs instead.
fn decode(line: &mut [u8]) -> &[u8] {
    let (mut read, mut written) = (0, 0);
    loop {
        let (byte, width) = match line[read..] {
            [] | [0, ..] => return &line[..written],
            [b'%', b'2', b'0', ..] => (b' ', 3),
            [b'%', b'2', b'5', ..] => (b'%', 3),
            [b' ', ..] => (0, 1),
            [byte, ..] => (byte, 1),
        };
        line[written] = byte;
        read += width;
        written += 1;
    }
}

pub fn write(stream: Stream, text: &str) {
    _ = match stream {
        Stream::Out => io::stdout().and_then(|mut out| out.write_all(text.as_bytes())),
        Stream::Err => io::stderr().and_then(|mut err| err.write_all(text.as_bytes())),
    };
}

pub fn with_path<R>(path: &str, open: impl FnOnce(&CStr) -> io::Result<R>) -> io::Result<R> {
    let mut buffer = [0; LINE];
    let terminated = buffer.get_mut(..=path.len()).ok_or(io::ErrorKind::InvalidFilename)?;
    terminated[..path.len()].copy_from_slice(path.as_bytes());
    open(CStr::from_bytes_with_nul(terminated).map_err(|_| io::ErrorKind::InvalidFilename)?)
}

pub fn on_ctrl_c(_: impl FnMut()) {}

#[panic_handler]
fn panic(info: &PanicInfo<'_>) -> ! {
    critical_section::with(|_| {
        if !cfg!(feature = "silent-panic") {
            crate::eprintln!("{info}");
        }
        exit(101)
    })
}
