//! The payload: a camera whose shutter jams. The layout restarts it, and no order is lost.

use core::convert::Infallible;

use threadbare::{
    Context, Runnable,
    channel::spsc,
    sync::pool::{Buffer, Pool},
};

/// The shutter works this often after each `init`.
const EXPOSURES: u8 = 3;

type Pixels = [u8; 256];

/// With fewer buffers than shots, the camera waits for the recorder.
static BUFFERS: Pool<Pixels, 2> = Pool::new([[0; _]; _]);

/// Only this handle travels through a channel. Dropping it gives the buffer back.
pub type Picture = Buffer<'static, Pixels>;

#[derive(Debug)]
pub struct Jammed;

pub struct Camera {
    orders: spsc::Receiver<'static, u8>,
    pictures: spsc::Sender<'static, Picture>,
    /// The shot at which it jammed.
    pending: Option<u8>,
    exposures_left: u8,
}

impl Camera {
    pub fn new(
        orders: spsc::Receiver<'static, u8>,
        pictures: spsc::Sender<'static, Picture>,
    ) -> Self {
        Self { orders, pictures, pending: None, exposures_left: 0 }
    }
}

impl Runnable for Camera {
    type Output = Result<(), Jammed>;
    type Error = Infallible;

    fn init(&mut self, _: &Context) -> Result<(), Infallible> {
        self.exposures_left = EXPOSURES;
        Ok(())
    }

    /// A stop or a closed channel is no failure, so it ends with `Ok`.
    fn run(&mut self, cx: &Context) -> Result<(), Jammed> {
        while let Some(shot) = self.pending.take().or_else(|| self.orders.recv(cx).ok()) {
            if self.exposures_left == 0 {
                self.pending = Some(shot);
                return Err(Jammed);
            }
            self.exposures_left -= 1;
            let Ok(mut picture) = BUFFERS.take(cx) else { break };
            picture.fill(shot);
            if self.pictures.send(cx, picture).is_err() {
                break;
            }
        }
        Ok(())
    }
}
