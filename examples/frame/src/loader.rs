//! The background loader: takes requests from tasks, and posts assets to the render thread.

use core::convert::Infallible;

use static_cell::StaticCell;
use threadbare::{Context, Runnable, channel::mpsc::Receiver, task::Trigger};

use crate::{RENDER, scene};

/// Room for the one asset that there is to ask for.
static SPRITE: StaticCell<scene::Sprite> = StaticCell::new();

pub struct Request {
    /// Fired once the render thread has the asset.
    pub delivered: Trigger,
}

pub struct Loader {
    requests: Receiver<'static, Request>,
}

impl Loader {
    pub fn new(requests: Receiver<'static, Request>) -> Self {
        Self { requests }
    }
}

impl Runnable for Loader {
    type Output = ();
    type Error = Infallible;

    fn run(&mut self, cx: &Context) {
        for Request { delivered } in self.requests.iter(cx) {
            let sprite = &*SPRITE.init_with(scene::bake_sprite);
            // If this is refused, the trigger is dropped, and its waiters hear of that.
            _ = RENDER.spawn(cx, move |renderer, _| {
                renderer.sprite = *sprite;
                delivered.fire();
            });
        }
    }
}
