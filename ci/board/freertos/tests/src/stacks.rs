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
    const STACK: usize = 12 * BYTES;
    static SPAWNER: Slot<STACK> = Slot::new();
    let start = |cx: &Context| {
        let bottom = (&raw const SPAWNER).cast::<u8>();
        let [first, second] = black_box([1, 2]);
        let Ok(mut threads) = Threads::start(cx, Large([first; _]), Large([second; _])) else {
            panic!("the layout did not start")
        };
        threads.join(cx).unwrap();
        assert_eq!((threads.first.take_output(), threads.second.take_output()), (Some(1), Some(2)));
        // SAFETY: the slot starts with this stack, which the kernel has painted, and the search ends
        // below the part that is in use.
        let is_unused = |&index: &usize| unsafe { bottom.add(index).read_volatile() } == 0xa5;
        STACK - (0..).take_while(is_unused).count()
    };
    let used = SPAWNER.spawn(cx, "spawner", start).unwrap().join(cx).unwrap().output;
    assert!(used < 2 * (2 * BYTES) + 1024, "it used {used} bytes");
}
