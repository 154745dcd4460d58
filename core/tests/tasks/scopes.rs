//! Forked work that outgrows the arena, or panics.

use std::{
    cell::Cell,
    panic::{AssertUnwindSafe, catch_unwind, panic_any},
    sync::{
        Barrier,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use threadbare::{
    Context,
    task::{MAX_NESTING, Scope},
};

use super::{scheduler, watched, with_workers};

const SIDE: usize = 200;

/// Marks the neighbours of a cell, and spawns a task for each that was not marked.
fn flood<'s>(scope: &'s Scope<'s, '_>, cx: &Context, cells: &'s [AtomicBool], at: usize) {
    thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            DEPTH.set(DEPTH.get() - 1);
        }
    }

    let (depth, _leave) = (DEPTH.replace(DEPTH.get() + 1), Leave);
    assert!(depth <= MAX_NESTING + 1, "the stack grows with the flood");
    for next in [at + 1, at + SIDE, at.wrapping_sub(1), at.wrapping_sub(SIDE)] {
        if cells.get(next).is_some_and(|cell| !cell.swap(true, Relaxed)) {
            scope.spawn(cx, move |cx| flood(scope, cx, cells, next));
        }
    }
}

#[test]
fn a_flood_fill_nests_no_deeper_than_the_limit_and_then_takes_the_heap_or_names_the_arenas_size() {
    watched(|cx| {
        let tasks = scheduler::<24>();
        with_workers(cx, tasks, &[0, 2], || {
            let cells = Vec::from_iter((0..SIDE * SIDE).map(|_| AtomicBool::new(false)));
            let filled = catch_unwind(AssertUnwindSafe(|| {
                tasks.scope(cx, |scope| flood(scope, cx, &cells, 0))
            }));
            if cfg!(feature = "alloc") {
                assert!(filled.is_ok() && cells.iter().all(|cell| cell.load(Relaxed)));
            } else {
                let message = filled.unwrap_err().downcast::<String>().unwrap();
                assert!(message.contains("24"), "{message}");
            }
        });
    });
}

#[test]
fn a_panic_on_a_worker_resumes_in_the_forker_with_its_payload() {
    #[derive(Debug, PartialEq)]
    struct Payload(u32);

    watched(|cx| {
        let (tasks, forker, both) =
            (scheduler::<16>(), std::thread::current().id(), Barrier::new(2));
        let half = || {
            both.wait();
            if std::thread::current().id() != forker {
                panic_any(Payload(7));
            }
        };
        let forks: [&dyn Fn(); 4] = [
            &|| _ = tasks.join(cx, |_| half(), |_| half()),
            &|| tasks.scope(cx, |scope| (0..2).for_each(|_| scope.spawn(cx, |_| half()))),
            &|| tasks.for_each(cx, 0..2, |_| half()),
            &|| tasks.reduce(cx, 0..2, 1, |_, _| half(), |(), ()| ()),
        ];
        with_workers(cx, tasks, &[1], || {
            for fork in forks {
                let payload = catch_unwind(AssertUnwindSafe(fork)).unwrap_err();
                assert_eq!(payload.downcast_ref(), Some(&Payload(7)));
            }
        });
    });
}
