//! The hook for an outside profiler.

use std::cell::RefCell;

use threadbare::{
    task::{Graph, TaskError},
    trace::{self, Profiler},
};

use super::{scheduler, watched};

thread_local!(static ZONES: RefCell<String> = const { RefCell::new(String::new()) });

/// Writes each thread's zones as nested brackets.
static BRACKETS: Profiler = Profiler {
    begin: |name| ZONES.with_borrow_mut(|zones| zones.extend([name, "("])),
    end: || ZONES.with_borrow_mut(|zones| zones.push(')')),
};

#[test]
fn zones_nest_on_the_thread_that_runs_them_and_end_at_a_panic() {
    watched(|cx| {
        trace::set_profiler(Some(&BRACKETS));
        let tasks = scheduler::<8>();
        let frame = tasks.task().name("frame").spawn(cx, move |cx| {
            let mut broken =
                tasks.task().name("broken").spawn(cx, |_| panic!("on purpose")).unwrap();
            assert_eq!(broken.wait(cx), Err::<(), _>(TaskError::Panicked));
            let mut graph = Graph::<(), 2, 1>::new();
            let [cull, draw] = ["cull", "draw"].map(|name| graph.add(name, |(), _| ()).unwrap());
            graph.order(cull, draw).unwrap();
            graph.run(cx, tasks, &()).unwrap();
        });
        frame.unwrap().wait(cx).unwrap();
        assert_eq!(ZONES.take(), "frame(broken()cull()draw())");
    });
}
