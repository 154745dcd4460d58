//! A console-style frame loop: a fountain of sparks, drawn in software.
//!
//! ```text
//!   game ──▶ render ──▶ rhi ──▶ stats      A frame's packet goes round by tasks, and comes back
//!    ▲ │       ▲         │                 through a channel. With three of them, game simulates
//!    │ └▶ loader         │                 one frame while render draws the last. Both share
//!    └───────────────────┘                 their work out to the workers.
//! ```
#![no_std]
#![no_main]

#[cfg(feature = "trace")]
mod diagnostics;
mod game;
mod loader;
mod options;
mod png;
mod render;
mod rhi;
mod scene;
mod stats;

use core::fmt::Display;

use board::{File, eprintln, println};
use threadbare::{
    Affinity, Context, Priority,
    channel::{mpsc, spsc},
    task::{Named, NamedThread, Scheduler, Worker},
    thread,
};

use crate::{
    game::Game,
    loader::{Loader, Request},
    options::Options,
    render::{Packet, Renderer},
    rhi::Rhi,
    stats::Stats,
};

const MOST_WORKERS: usize = 8;
/// How many frames can be under way at once.
const PACKETS: usize = 3;

threadbare::layout! {
    struct Threads {
        workers: [Worker; MOST_WORKERS] { stack: 8192, name: "worker" },
        stats: NamedThread<Stats> { stack: 24576, priority: Priority::Low },
        rhi: NamedThread<Rhi, rhi::Returns> { stack: 8192, priority: Priority::High },
        render: NamedThread<Renderer> { stack: 24576 },
        loader: Loader { stack: 4096, priority: Priority::Lowest },
        game: Game { stack: 8192, affinity: Affinity::prefer(1), source: true },
    }
}

static TASKS: Scheduler<64> = Scheduler::new();
static RENDER: Named<Renderer> = Named::new(&TASKS);
static RHI: Named<Rhi> = Named::new(&TASKS);
static STATS: Named<Stats> = Named::new(&TASKS);

static FREE_PACKETS: spsc::Channel<&'static mut Packet, PACKETS> = spsc::Channel::new();
static REQUESTS: mpsc::Channel<Request, 2> = mpsc::Channel::new();

board::main!(main);

fn main(cx: &Context) -> u8 {
    let options = Options::parse(board::args());
    let image =
        options.image.map(|path| (path, File::create(path).unwrap_or_else(|why| fail(path, why))));
    #[cfg(feature = "trace")]
    let tracing = options.trace.map(diagnostics::Tracing::start);

    let (returns, free_packets) = FREE_PACKETS.split().expect("this is the only run");
    let (requests, inbox) = REQUESTS.split().expect("this is the only run");
    let mut threads = Threads::start(
        cx,
        TASKS.workers(options.workers.or_else(cores_left_over)),
        STATS.thread(Stats::default),
        RHI.thread_with(returns, Rhi::new),
        RENDER.thread(Renderer::new),
        Loader::new(inbox),
        Game::new(options.frames, free_packets, requests),
    )
    .unwrap_or_else(|why| fail("cannot start", why));
    let game = threads.game.stop_token();
    board::on_ctrl_c(move || game.stop());
    println!("{threads}");

    let frames = threads.game.join(cx).expect("no thread panics").output;
    #[cfg(feature = "trace")]
    if options.stats {
        diagnostics::print_stats();
    }
    let mut times = STATS.spawn(cx, |stats, _| stats.summary()).expect("it is running");
    let mut screen = RHI.spawn(cx, |rhi, _| rhi.take_screen()).expect("it is running");
    threads.drain(cx).expect("no thread panics");

    let screen = screen.wait(cx).expect("a drain runs every task");
    println!("frames {frames}");
    println!("{}", times.wait(cx).expect("a drain runs every task"));
    println!("checksum {:08x}", scene::checksum(screen));
    if let Some((path, mut file)) = image {
        png::save(&mut file, screen).unwrap_or_else(|why| fail(path, why));
    }
    #[cfg(feature = "trace")]
    tracing.into_iter().for_each(diagnostics::Tracing::save);
    if frames == options.frames { 0 } else { 130 }
}

/// Where each thread has a core to itself, how many remain after main and the other five.
fn cores_left_over() -> Option<usize> {
    (!thread::capabilities().shared_cores).then(|| thread::parallelism().saturating_sub(6))
}

fn fail(what: impl Display, why: impl Display) -> ! {
    eprintln!("frame: {what}: {why}");
    board::exit(1)
}
