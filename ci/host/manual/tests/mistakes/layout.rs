use threadbare::{Affinity, Context, CoreSet, layout, thread::Closure};

type Body = Closure<fn(&Context)>;

layout! { struct NoStack { a: Body {} } }
layout! { struct SameName { a: Body { stack: 512 }, b: Body { stack: 512, name: "a" } } }
layout! { struct NoCore { a: Body { stack: 512, affinity: Affinity::Only(CoreSet::EMPTY) } } }
layout! { struct FarCore { a: Body { stack: 512, affinity: Affinity::only(1024) } } }

fn main() {}
