//! What starting threads takes of the spawner's stack.

use core::{convert::Infallible, hint::black_box};

use threadbare::{Context, Runnable, thread::Slot};

const BYTES: usize = 4096;

struct Large([u8; BYTES]);

impl Runnable for Large {
    type Output = u8;
    type Error = Infallible;

    fn run(&mut self, _: &Context) -> u8 {
        black_box(&self.0)[BYTES - 1]
    }
}

threadbare::layout! {
    struct Threads {
        first: Large { stack: 1024 },
        second: Large { stack: 1024 },
    }
}

/// One copy is the arguments, and the other is the room for them in the error.
pub fn a_layout_starts_with_two_copies_of_its_runnables(cx: &Context) {
    let by_place = stack_used(cx, |cx, [first, second]| {
        Threads::start(cx, Large([first; _]), Large([second; _])).ok()
    });
    let by_name = stack_used(cx, |cx, [first, second]| {
        threadbare::start!(cx, Threads { second: Large([second; _]), first: Large([first; _]) })
            .ok()
    });
    let limit = 2 * (2 * BYTES) + 1024;
    assert!(by_place < limit && by_name < limit, "they used {by_place} and {by_name} bytes");
}

fn stack_used(cx: &Context, start: fn(&Context, [u8; 2]) -> Option<Threads>) -> usize {
    const STACK: usize = 12 * BYTES;
    static SPAWNER: Slot<STACK> = Slot::new();
    let start = move |cx: &Context| {
        let bottom = (&raw const SPAWNER).cast::<u8>();
        let mut threads = start(cx, black_box([1, 2])).expect("the layout starts");
        threads.join(cx).unwrap();
        assert_eq!((threads.first.take_output(), threads.second.take_output()), (Some(1), Some(2)));
        // SAFETY: the slot starts with this stack, which the kernel has painted, and the search ends
        // below the part that is in use.
        let is_unused = |&index: &usize| unsafe { bottom.add(index).read_volatile() } == 0xa5;
        STACK - (0..).take_while(is_unused).count()
    };
    SPAWNER.spawn(cx, "spawner", start).unwrap().join(cx).unwrap().output
}
