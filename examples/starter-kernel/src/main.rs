//! An interrupt feeds a filter, which feeds a reporter. `main` stops both, and starts them again.
#![no_std]
#![no_main]
#![deny(unsafe_code)]

#[allow(unsafe_code, reason = "it writes to the chip's registers")]
mod board;

use core::{convert::Infallible, time::Duration};

use board::{Board, println};
use threadbare::{
    Context, Priority, Runnable,
    channel::{mpsc, spsc},
    sync::Event,
};
use threadbare_kernel::{Kernel, Stack};

threadbare::port!(Kernel<Board>);

threadbare::layout! {
    struct Threads {
        reporter: Reporter { stack: 2048, priority: Priority::Low },
        filter: Filter { stack: 1024, priority: Priority::High, source: true },
    }
}

static SAMPLES: mpsc::Channel<u16, 32> = mpsc::Channel::new();
static MEANS: spsc::Channel<u32, 4> = spsc::Channel::new();
static REPORTED: Event = Event::auto_reset();

/// Runs in the interrupt handler.
fn on_sample(sample: u16) {
    // A sample is refused between rounds, or if the filter falls behind.
    _ = SAMPLES.try_send(sample);
}

struct Filter {
    samples: mpsc::Receiver<'static, u16>,
    means: spsc::Sender<'static, u32>,
}

impl Runnable for Filter {
    type Output = ();
    type Error = Infallible;

    fn run(&mut self, cx: &Context) {
        let mut sum = 0;
        // This ends when the thread is told to stop. Nothing polls.
        for (index, sample) in self.samples.iter(cx).enumerate() {
            sum += u32::from(sample);
            if index % 16 == 15 && self.means.send(cx, core::mem::take(&mut sum) / 16).is_err() {
                break;
            }
        }
    }
}

struct Reporter(spsc::Receiver<'static, u32>);

impl Runnable for Reporter {
    type Output = ();
    type Error = Infallible;

    fn run(&mut self, cx: &Context) {
        // This ends when the filter is gone and its last mean has been printed.
        for mean in self.0.iter(cx) {
            println!("mean {mean}");
            REPORTED.set();
        }
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    static MAIN_STACK: Stack<4096> = Stack::new();

    board::start_sensor();
    Kernel::<Board>::start(&MAIN_STACK, || {
        threadbare::attach("main", |cx| (1..=2).for_each(|round| run(cx, round)));
        board::exit(0);
    })
}

fn run(cx: &Context, round: u32) {
    // The channel stays open for the handler while this sender lives.
    let (_open, mut samples) = SAMPLES.split().unwrap();
    samples.try_iter().for_each(drop); // Those from before this round are stale.
    let (tx, rx) = MEANS.split().unwrap();
    REPORTED.reset();

    let mut threads = Threads::start(cx, Reporter(rx), Filter { samples, means: tx }).unwrap();
    let cx = &cx.timeout(Duration::from_secs(30));
    REPORTED.wait(cx).unwrap();
    threads.drain(cx).unwrap();
    println!("round {round} stopped cleanly");
}
