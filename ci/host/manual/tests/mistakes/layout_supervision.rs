use core::time::Duration;

use threadbare::{
    Context, layout,
    layout::Restart,
    thread::{Closure, Function},
};

const TWICE: Restart = Restart::up_to(2).after(Duration::from_millis(10));
type Fallible = Function<Result<(), ()>>;

layout! { struct CannotFail { a: Function { stack: 512, restart: TWICE } } }
layout! { struct Once { a: Closure<fn(&Context) -> Result<(), ()>> { stack: 512, restart: TWICE } } }
layout! { struct Late { a: Fallible { stack: 512, restart: TWICE, progress: Duration::from_millis(5) } } }

fn main() {}
