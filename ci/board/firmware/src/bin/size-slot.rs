//! The main thread, a thread in a slot, and a channel. It is built for its size.
#![no_std]
#![no_main]

use threadbare::{Context, channel::spsc::Channel, thread::Slot};
use threadbare_platform::Stack;

board::main!(main);

const ROOM: usize = 64;

static CHANNEL: Channel<u32, 8> = Channel::new();
static SLOT: Slot<1024, ROOM> = Slot::new();

/// As large as what a slot holds for others: the stack, the control block and the runnable.
#[used]
static LENT: (Stack<1024>, [u8; ROOM]) = (Stack::new(), [0; ROOM]);

fn main(cx: &Context) -> u8 {
    (sum(cx) != Some(5050)).into()
}

fn sum(cx: &Context) -> Option<u32> {
    let (mut tx, mut rx) = CHANNEL.split().ok()?;
    let produce = move |cx: &Context| _ = (1..101).try_for_each(|item| tx.send(cx, item));
    let _producer = SLOT.spawn(cx, "producer", produce).ok()?;
    Some(rx.iter(cx).take(100).sum())
}
