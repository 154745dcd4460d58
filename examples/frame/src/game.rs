//! The game thread: simulates each frame, and hands it to the render thread.

use core::convert::Infallible;

use static_cell::ConstStaticCell;
use threadbare::{
    Context, Runnable,
    channel::{mpsc, spsc},
    stats::Timer,
};

use crate::{
    PACKETS, RENDER, REQUESTS, TASKS,
    loader::Request,
    render::Packet,
    scene::{PARTICLES, Particle},
};

static WORLD: ConstStaticCell<[Particle; PARTICLES]> =
    ConstStaticCell::new([Particle::UNBORN; PARTICLES]);
static SIMULATE: Timer = Timer::new("simulate");

/// So many particles take a few microseconds on a desktop, which pays for handing them to a worker.
const GRAIN: usize = 512;

pub struct Game {
    frames: usize,
    world: &'static mut [Particle],
    free_packets: spsc::Receiver<'static, &'static mut Packet>,
    /// Keeps the loader's channel open for this thread's tasks.
    _requests: mpsc::Sender<'static, Request>,
}

impl Game {
    pub fn new(
        frames: usize,
        free_packets: spsc::Receiver<'static, &'static mut Packet>,
        requests: mpsc::Sender<'static, Request>,
    ) -> Self {
        Self { frames, world: WORLD.take(), free_packets, _requests: requests }
    }

    /// Has a task ask the loader for the sprite, and waits until the render thread has it.
    fn load(cx: &Context) -> Option<()> {
        let delivered = TASKS.trigger().ok()?;
        let loaded = delivered.completion();
        let asked = TASKS.spawn(cx, |_| drop(REQUESTS.try_send(Request { delivered }))).ok()?;
        TASKS.wait_all(cx, (&asked, &loaded)).ok()
    }

    /// `None` if the thread is stopped first.
    fn frame(&mut self, cx: &Context) -> Option<()> {
        let packet = self.free_packets.recv(cx).ok()?;
        SIMULATE.time(cx, || {
            TASKS.for_chunks_mut(cx, self.world, GRAIN, |first, particles, _| {
                (first..).zip(particles).for_each(|(index, particle)| particle.step(index));
            });
            for (spot, particle) in packet.spots.iter_mut().zip(&*self.world) {
                *spot = particle.project();
            }
        });
        // Shielded, so that the packet is sure to come back.
        RENDER
            .task()
            .name("render")
            .spawn(&cx.shielded(), |renderer, cx| renderer.draw(cx, packet))
            .ok()
            .map(drop)
    }
}

impl Runnable for Game {
    /// How many frames it has simulated.
    type Output = usize;
    type Error = Infallible;

    fn run(&mut self, cx: &Context) -> usize {
        Self::load(cx).map_or(0, |()| (0..self.frames).map_while(|_| self.frame(cx)).count())
    }

    /// Waits until the frames under way have been shown.
    fn exit(&mut self, cx: &Context) {
        self.free_packets.iter(cx).take(PACKETS).for_each(drop);
    }
}
