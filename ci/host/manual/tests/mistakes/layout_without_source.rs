use threadbare::{Context, layout, thread::Closure};

layout! { struct Threads { a: Closure<fn(&Context)> { stack: 512 } } }

fn end(cx: &Context, mut threads: Threads) {
    threads.drain(cx).unwrap();
}

fn main() {}
