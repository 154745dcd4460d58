use std::rc::Rc;

use threadbare::{Context, thread::Slot};

static SLOT: Slot<512> = Slot::new();

fn counted(cx: &Context, count: Rc<u8>) {
    let _thread = SLOT.spawn(cx, "reader", move |_| *count);
}

fn main() {}
