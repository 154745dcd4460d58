//! The RHI thread, which alone touches the screen.

use static_cell::ConstStaticCell;
use threadbare::{Context, Instant, channel::spsc::Sender};

use crate::{
    PACKETS, STATS,
    render::Packet,
    scene::{BLACK, Picture, Tile},
};

static SCREEN: ConstStaticCell<Picture> = ConstStaticCell::new(BLACK);
static MEMORY: ConstStaticCell<[Packet; PACKETS]> =
    ConstStaticCell::new([const { Packet::new() }; PACKETS]);

/// Where packets go back to the game thread.
pub type Returns = Sender<'static, &'static mut Packet>;

pub struct Rhi {
    screen: Option<&'static mut Picture>,
    returns: Returns,
    last_shown: Instant,
}

impl Rhi {
    pub fn new(returns: Returns) -> Self {
        let mut rhi = Self { screen: Some(SCREEN.take()), returns, last_shown: Instant::now() };
        MEMORY.take().iter_mut().for_each(|packet| rhi.recycle(packet));
        rhi
    }

    pub fn upload(&mut self, tile: usize, pixels: &Tile) {
        if let Some(screen) = &mut self.screen {
            screen[tile] = *pixels;
        }
    }

    /// Ends a frame whose tiles have all been uploaded.
    pub fn present(&mut self, cx: &Context, packet: &'static mut Packet) {
        let now = Instant::now();
        let time = now - core::mem::replace(&mut self.last_shown, now);
        STATS
            .task()
            .name("record")
            .spawn(cx, move |stats, _| stats.record(time))
            .expect("it outlives this thread");
        self.recycle(packet);
    }

    fn recycle(&mut self, packet: &'static mut Packet) {
        // There is room for every packet, so this fails only once the game thread is gone.
        _ = self.returns.try_send(packet);
    }

    /// Gives up the screen, with the last frame on it.
    pub fn take_screen(&mut self) -> &'static Picture {
        self.screen.take().expect("it is taken once")
    }
}
