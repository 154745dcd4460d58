//! The conformance suite on the pthread port, with no standard library and no allocator.
//!
//! It could not link with either: it has a panic handler of its own, and no `#[global_allocator]`.
#![no_std]
#![no_main]

use core::{
    ffi::{c_char, c_int},
    fmt::{self, Write},
    panic::PanicInfo,
};

use threadbare_conformance::{Board, run};

threadbare::port!(threadbare_pthread::Pthread);

#[link(name = "c")]
unsafe extern "C" {}

struct Stdout;

impl Write for Stdout {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // SAFETY: the text has the length given.
        let written = unsafe { libc::write(libc::STDOUT_FILENO, text.as_ptr().cast(), text.len()) };
        if written == text.len() as isize { Ok(()) } else { Err(fmt::Error) }
    }
}

fn print(text: fmt::Arguments<'_>) {
    let _ = Stdout.write_fmt(text);
}

#[unsafe(no_mangle)]
extern "C" fn main(_: c_int, _: *const *const c_char) -> c_int {
    threadbare::thread::try_attach("main", |cx| run(cx, &Board::new(print), "")).is_err().into()
}

#[panic_handler]
fn panic(info: &PanicInfo<'_>) -> ! {
    print(format_args!("{info}\n"));
    // SAFETY: it has no precondition.
    unsafe { libc::abort() }
}
