use threadbare::{Context, thread::Slot};

static SLOT: Slot<512> = Slot::new();

fn unscoped(cx: &Context) {
    let local = 1;
    let _thread = SLOT.spawn(cx, "reader", |_| local + 1);
}

fn escaping(cx: &Context) {
    let _thread = threadbare::thread::scope(|scope| scope.spawn(cx, &SLOT, "idle", |_| ()));
}

fn main() {}
