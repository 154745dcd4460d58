//! `--trace` and `--stats`.

use core::fmt::{self, Write as _};

use board::{File, FileError, io::Write as _, println};
use threadbare::{
    stats::{Snapshot, Totals},
    trace::{Recording, Trace},
};

use crate::{FREE_PACKETS, MOST_WORKERS, PACKETS, TASKS, fail};

/// The workers, the five other threads of the layout, and main.
const THREADS: usize = MOST_WORKERS + 6;
/// Enough for about 60 frames in firmware, and 500 elsewhere. A longer run keeps its last.
const EVENTS: usize = if cfg!(target_os = "none") { 1 << 12 } else { 1 << 15 };

static TRACE: Trace<THREADS, EVENTS> = Trace::new();

/// A trace on its way to a file.
pub struct Tracing {
    path: &'static str,
    file: File,
    recording: Recording,
}

impl Tracing {
    pub fn start(path: &'static str) -> Self {
        let file = File::create(path).unwrap_or_else(|why| fail(path, why));
        Self { path, file, recording: TRACE.start().expect("this is the only trace") }
    }

    pub fn save(self) {
        let timeline = self.recording.stop();
        let mut out = Buffered { file: self.file, text: heapless::String::new(), result: Ok(()) };
        _ = write!(out, "{}", timeline.chrome_json()).and_then(|()| out.flush());
        out.result.unwrap_or_else(|why| fail(self.path, why));
        println!("trace {} events, {} lost", timeline.events(), timeline.lost());
    }
}

/// A file has no buffer, and an export comes in pieces of a few bytes.
struct Buffered {
    file: File,
    text: heapless::String<4096>,
    result: Result<(), FileError>,
}

impl Buffered {
    fn flush(&mut self) -> fmt::Result {
        self.result = self.file.write_all(self.text.as_bytes());
        self.text.clear();
        self.result.as_ref().map_err(|_| fmt::Error).copied()
    }
}

impl fmt::Write for Buffered {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        self.text
            .write_str(piece)
            .or_else(|_| self.flush().and_then(|()| self.text.write_str(piece)))
    }
}

pub fn print_stats() {
    println!("{}\n{Totals}", Snapshot::<THREADS>::take());
    println!("at most {} of {} task slots taken", TASKS.high_water(), TASKS.capacity());
    println!("at most {} of {PACKETS} packets free", FREE_PACKETS.high_water());
}
