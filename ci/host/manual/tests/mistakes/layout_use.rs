use threadbare::{Context, layout, start, thread::Function};

layout! { struct Threads { a: Function { stack: 512 }, b: Function { stack: 512 } } }

fn forgets_one(cx: &Context) {
    _ = start!(cx, Threads { a: |_| () });
}

fn watches_nothing() {
    _ = Threads::check_progress();
}

fn main() {}
