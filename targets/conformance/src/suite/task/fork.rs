//! Work that borrows: fork-join and built graphs.

use threadbare::{
    Context,
    task::{Graph, GraphError},
};

use super::{ENTERED, GO_ON, TASKS, alone, block, with_each_count, with_workers};
use crate::{Board, fixture::Count, needs::tests};

tests! {
    joins_scopes_and_loops_borrow [],
    a_worker_steals_the_second_half [Threads],
    a_graph_runs_each_frame_on_its_data [],
    a_graph_refuses_a_cycle_and_what_does_not_fit [],
    a_panic_in_a_graph_abandons_only_its_dependants [Unwinding],
}

fn joins_scopes_and_loops_borrow(cx: &Context, _: &Board) {
    with_each_count(cx, &mut || {
        let (mut items, sum) = ([0_u8; 4], Count::new());
        TASKS.for_each_mut(cx, &mut items, |index, item| *item = index as u8);
        let (left, right) = items.split_at_mut(2);
        assert_eq!(TASKS.join(cx, |_| left.reverse(), |_| (right.reverse(), 5).1), ((), 5));
        TASKS.scope(cx, |scope| items.iter_mut().for_each(|item| scope.spawn(cx, |_| *item += 1)));
        TASKS.for_each(cx, 1..4, |index| sum.add(items[index].into()));
        assert_eq!((items, sum.get()), ([2, 1, 4, 3], 8));
    });
}

fn a_worker_steals_the_second_half(cx: &Context, _: &Board) {
    with_workers(cx, 1, &mut || {
        let first = |cx: &Context| (ENTERED.wait(cx).unwrap(), GO_ON.set());
        assert_ne!(TASKS.join(cx, first, |cx| (block(cx), cx.id()).1).1, cx.id());
    });
}

/// A diamond. Its top adds 1, its sides 10 each, and its bottom doubles.
fn diamond(graph: &mut Graph<Count, 4, 5>, left: fn(&Count, &Context)) {
    let bottom = graph.add("bottom", |sum, _| sum.add(sum.get())).unwrap();
    let top = graph.add("top", |sum, _| sum.add(1)).unwrap();
    for side in
        [graph.add("left", left).unwrap(), graph.add("right", |sum, _| sum.add(10)).unwrap()]
    {
        graph.order(top, side).and(graph.order(side, bottom)).unwrap();
    }
}

fn a_graph_runs_each_frame_on_its_data(cx: &Context, _: &Board) {
    let mut graph = Graph::new();
    diamond(&mut graph, |sum, _| sum.add(10));
    with_each_count(cx, &mut || {
        for frame in 0..20 {
            let sum = Count::new();
            sum.add(frame);
            assert_eq!((graph.run(cx, &TASKS, &sum), sum.get()), (Ok(()), (frame + 21) * 2));
        }
    });
}

fn a_graph_refuses_a_cycle_and_what_does_not_fit(cx: &Context, _: &Board) {
    let (mut graph, sum) = (Graph::new(), Count::new());
    diamond(&mut graph, |_, _| ());
    let id = |wanted| graph.tasks().find(|(_, name)| *name == wanted).unwrap().0;
    let (top, left) = (id("top"), id("left"));
    graph.order(left, top).unwrap();
    assert!(matches!(graph.run(cx, &TASKS, &sum), Err(GraphError::Cycle(_, "top" | "left"))));
    assert!(sum.get() == 0 && graph.add("fifth", |_, _| ()).is_err());
    assert_eq!(graph.order(top, left), Err(GraphError::TooManyEdges));
    graph.clear();
    assert_eq!(graph.order(top, left), Err(GraphError::Unknown(left)));
}

fn a_panic_in_a_graph_abandons_only_its_dependants(cx: &Context, _: &Board) {
    let (mut graph, sum) = (Graph::new(), Count::new());
    diamond(&mut graph, |sum, _| assert!(sum.get() > 11, "this panic is part of a test"));
    alone(cx, &mut || {
        assert!(matches!(graph.run(cx, &TASKS, &sum), Err(GraphError::Panicked(_, "left"))));
        assert_eq!((sum.get(), graph.run(cx, &TASKS, &sum), sum.get()), (11, Ok(()), 44));
    });
}
