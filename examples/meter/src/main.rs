//! An audio level meter: `meter [FILE.wav]`.
//!
//! ```text
//!            ┌─ SPSC ─▶ analysis-0 ─┐
//!   capture ─┤                      ├─ MPSC ─▶ reporter
//!            └─ SPSC ─▶ analysis-1 ─┘
//! ```
#![no_std]
#![no_main]

mod capture;
mod input;
mod levels;
mod stages;

use board::{eprintln, println};
use threadbare::{
    Affinity, Context, Priority, Selected,
    channel::{mpsc, spsc},
    sync::Event,
};

use crate::{
    capture::{Block, Capture},
    input::Input,
    levels::Levels,
    stages::{Analysis, Reporter},
};

const ANALYSES: usize = 2;

threadbare::layout! {
    /// Consumers come first, so that they are ready when the source starts.
    struct Threads {
        reporter: Reporter { stack: 1024, priority: Priority::Low },
        analysis: [Analysis; ANALYSES] { stack: 1792 },
        capture: Capture {
            stack: 1536,
            priority: Priority::High,
            affinity: Affinity::prefer(1),
            source: true,
        },
    }
}

static BLOCKS: [spsc::Channel<Block, 4>; ANALYSES] = [const { spsc::Channel::new() }; ANALYSES];
static REPORTS: mpsc::Channel<Levels, 4> = mpsc::Channel::new();
static INPUT_ENDED: Event = Event::manual_reset();
static CTRL_C: Event = Event::manual_reset();

board::main!(main);

fn main(cx: &Context) -> u8 {
    let mut args = board::args();
    let path = args.next();
    if args.next().is_some() || path.is_some_and(|path| path.starts_with('-')) {
        eprintln!("usage: meter [FILE.wav]");
        return if matches!(path, Some("-h" | "--help")) { 0 } else { 2 };
    }
    board::on_ctrl_c(|| CTRL_C.set());
    match Input::open(path).and_then(|input| measure(cx, input)) {
        Ok(code) => code,
        Err(error) => {
            eprintln!("meter: {}: {error:#}", path.unwrap_or_default());
            1
        }
    }
}

/// Runs the layout over the input, prints the levels, and returns the exit code.
fn measure(cx: &Context, input: Input) -> Result<u8, input::Error> {
    let (reports, inbox) = REPORTS.split().expect("this is the only run");
    let [(to_a, a), (to_b, b)] = BLOCKS.each_ref().map(|lane| lane.split().expect("as above"));
    let analyses = [Analysis::new(a, reports.clone()), Analysis::new(b, reports)];
    let capture = Capture::new(input, [to_a, to_b], &INPUT_ENDED);
    let mut threads = match Threads::start(cx, Reporter::new(inbox), analyses, capture) {
        Ok(threads) => threads,
        Err(error) => {
            eprintln!("meter: {error}");
            return Ok(1);
        }
    };
    println!("{threads}");

    let interrupted = cx.select((&INPUT_ENDED, &CTRL_C)) == Ok(Selected::Second(()));
    threads.drain(cx).expect("no thread panics");
    let captured = threads.capture.take_output().expect("it has been joined")?;
    let levels = threads.reporter.take_output().expect("it has been joined");
    assert_eq!(levels.samples(), captured, "nothing is dropped");

    println!("{levels}");
    if interrupted {
        eprintln!("meter: interrupted, so these are the levels so far");
    }
    Ok(if interrupted { 130 } else { 0 })
}
