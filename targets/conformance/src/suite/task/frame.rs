//! What a frame loop uses: chunks, reductions, and graphs with nodes on a named thread.

use threadbare::{Context, task::Graph};

use super::{LOG, NAMED, TASKS, log, with_each_count};
use crate::{Board, needs::tests};

tests! {
    chunks_and_a_reduction_visit_each_item_once [],
    a_graph_lends_its_data_to_a_named_thread_and_skips_a_node_once [],
}

fn chunks_and_a_reduction_visit_each_item_once(cx: &Context, _: &Board) {
    with_each_count(cx, &mut || {
        let mut items = [0_u8; 10];
        TASKS.for_chunks_mut(cx, &mut items, 3, |first, chunk, _| {
            (first as u8..).zip(chunk).for_each(|(index, item)| *item += index);
        });
        assert_eq!(
            TASKS.reduce(cx, 0..10, 5, |part, _| items[part].iter().sum::<u8>(), |a, b| a * 2 + b),
            55
        );
    });
}

fn a_graph_lends_its_data_to_a_named_thread_and_skips_a_node_once(cx: &Context, _: &Board) {
    let mut graph = Graph::<u32, 2, 1>::new();
    let first = graph.add("first", |digit, _| log(*digit)).unwrap();
    let bound = graph.add_on(&NAMED, "bound", |state, digit, _| log(*state + digit)).unwrap();
    graph.order(first, bound).unwrap();
    with_each_count(cx, &mut || {
        NAMED.attach(cx, || {
            graph.skip(first).unwrap();
            for digit in [1, 4] {
                let ran = graph.start(cx, &TASKS, &digit, |run| run.wait_as(cx, &NAMED, &mut 1));
                assert_eq!(ran, Ok(Ok(())));
            }
        });
        assert_eq!(LOG.get(), 245);
    });
}
