//! The main thread, two more in a layout, and a channel. It is built for its size.
#![no_std]
#![no_main]

use core::convert::Infallible;

use threadbare::{
    Context, Runnable,
    channel::spsc::{Channel, Receiver, Sender},
};

board::main!(main);

static CHANNEL: Channel<u32, 8> = Channel::new();

struct Producer(Sender<'static, u32>);

impl Runnable for Producer {
    type Output = ();
    type Error = Infallible;

    fn run(&mut self, cx: &Context) {
        _ = (1..101).try_for_each(|item| self.0.send(cx, item));
    }
}

struct Consumer(Receiver<'static, u32>);

impl Runnable for Consumer {
    type Output = u32;
    type Error = Infallible;

    fn run(&mut self, cx: &Context) -> u32 {
        self.0.iter(cx).take(100).sum()
    }
}

threadbare::layout! {
    struct Threads {
        consumer: Consumer { stack: 1024 },
        producer: Producer { stack: 1024 },
    }
}

fn main(cx: &Context) -> u8 {
    (sum(cx) != Some(5050)).into()
}

fn sum(cx: &Context) -> Option<u32> {
    let (tx, rx) = CHANNEL.split().ok()?;
    let mut threads = Threads::start(cx, Consumer(rx), Producer(tx)).ok()?;
    Some(threads.consumer.join(cx).ok()?.output)
}
