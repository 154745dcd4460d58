use threadbare::{Context, layout, thread::Closure};

layout! { struct Misspelt { a: Closure<fn(&Context)> { stack: 512, sourse: true } } }

fn main() {}
