//! Exercises what `board` gives a program: `board-check FILE [ARGUMENT]...` writes the arguments to
//! the file, prints them as it reads them back, and exits with their number.
#![no_std]
#![no_main]

use core::{
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::Duration,
};

use board::{
    File, FileError, Timer,
    io::{Read, Seek, SeekFrom, Write},
};
use threadbare::{Context, Instant};

board::main!(main);

fn main(_: &Context) -> u8 {
    if let Some(timer) = Timer::get() {
        check_timer(timer);
    }
    let path = board::args().next().expect("no file is named");
    if let Err(error) = echo_through(path) {
        board::eprintln!("{path}: {error}");
        return 100;
    }
    board::args().skip(1).count() as u8
}

fn echo_through(path: &str) -> Result<(), FileError> {
    let mut file = File::create(path)?;
    for argument in board::args().skip(1) {
        file.write_all(argument.as_bytes())?;
        file.write_all(b"|")?;
    }
    let written = file.stream_position()?;

    let mut file = File::open(path)?;
    assert_eq!(file.seek(SeekFrom::End(0))?, written);
    file.seek(SeekFrom::Current(-(written as i64)))?;
    let mut buffer = [0; 128];
    let length = file.read(&mut buffer)?;
    board::println!("{}", str::from_utf8(&buffer[..length]).expect("the text changed"));
    Ok(())
}

fn check_timer(timer: Timer) {
    let calls = AtomicU32::new(0);
    let spin = |millis| {
        let end = Instant::now() + Duration::from_millis(millis);
        while Instant::now() < end {}
    };
    let count = || calls.store(calls.load(Relaxed) + 1, Relaxed);
    timer.during(Duration::from_micros(500), count, || spin(50));
    let counted = calls.load(Relaxed);
    assert!((95..=103).contains(&counted), "{counted} interrupts in 100 periods");
    spin(5);
    assert_eq!(calls.load(Relaxed), counted, "the timer did not stop");
}
