//! Graphs in a frame: nodes on named threads, runs that are waited for later, skipping and ranking.

use std::sync::Mutex;

use threadbare::{
    WaitError,
    task::{GraphError, NodeId, SpawnCause, TaskError},
};
use threadbare_sim::spend;

use super::*;

/// A frame's data: the name of each node that has run, and of its thread.
type Log = Mutex<Vec<(&'static str, &'static str)>>;
type Frame = Graph<'static, Log, 32, 32>;

fn note(log: &Log, name: &'static str, cost: u64) {
    spend(ms(cost));
    let thread = thread_name();
    log.lock().unwrap().push((name, thread));
}

fn names(log: Log) -> Vec<&'static str> {
    log.into_inner().unwrap().into_iter().map(|(name, _)| name).collect()
}

fn add(graph: &mut Frame, name: &'static str, cost: u64) -> NodeId {
    graph.add(name, move |log, _| note(log, name, cost)).unwrap()
}

fn add_on(graph: &mut Frame, thread: &'static Named<u32>, name: &'static str) -> NodeId {
    graph.add_on(thread, name, move |count, log, _| (*count += 1, note(log, name, 1)).1).unwrap()
}

fn chain(graph: &mut Frame, nodes: &[NodeId]) {
    nodes.windows(2).for_each(|pair| graph.order(pair[0], pair[1]).unwrap());
}

#[test]
fn nodes_run_in_order_on_their_threads_with_the_frames_data() {
    with_workers(&[0, 1, 4], |cx| {
        let mut graph = Frame::new();
        let nodes = [
            add_on(&mut graph, &RENDER, "begin"),
            add(&mut graph, "cull", 1),
            graph.add_on_caller("script", |log, _| note(log, "script", 1)).unwrap(),
            add_on(&mut graph, &RENDER, "submit"),
        ];
        chain(&mut graph, &nodes);
        for _ in 0..3 {
            let log = Log::default();
            graph.run(cx, &TASKS, &log).unwrap();
            let log = log.into_inner().unwrap();
            assert!(
                matches!(
                    log[..],
                    [("begin", "render"), ("cull", _), ("script", "main"), ("submit", "render")]
                ),
                "{log:?}"
            );
        }
        assert_eq!(RENDER.spawn(cx, |count, _| *count).unwrap().wait(cx), Ok(6));
    });
}

#[test]
fn a_started_run_goes_on_beside_its_caller_and_has_ended_when_start_returns() {
    with_workers(&[2], |cx| {
        let mut graph = Frame::new();
        let nodes =
            [add(&mut graph, "a", 10), add_on(&mut graph, &RENDER, "b"), add(&mut graph, "c", 10)];
        chain(&mut graph, &nodes);
        for (own_work, waits) in [(30, true), (30, false), (5, true), (5, false)] {
            let log = Log::default();
            let body = |run: &threadbare::task::GraphRun<'_>| {
                spend(ms(own_work));
                waits.then(|| (run.wait(cx), log.lock().unwrap().len()))
            };
            let time = millis(|| {
                assert_eq!(graph.start(cx, &TASKS, &log, body), Ok(waits.then_some((Ok(()), 3))))
            });
            assert_eq!((time, names(log)), (own_work.max(21), vec!["a", "b", "c"]));
        }
    });
}

#[test]
fn a_run_has_ended_before_a_panic_of_its_caller_leaves_start() {
    check(machine(2).allow_panics(), |cx| {
        let _threads = start(cx, 2);
        let (mut graph, log) = (Frame::new(), Log::default());
        add(&mut graph, "slow", 10);
        let run = || graph.start(cx, &TASKS, &log, |_| cx.sleep(ms(1)).unwrap_err());
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)).unwrap_err();
        assert_eq!(names(log), ["slow"]);
    });
}

#[test]
fn a_named_caller_runs_its_own_nodes_only_if_it_lends_its_state() {
    with_workers(&[0, 2], |cx| {
        let (mut graph, mut count) = (Frame::new(), 0);
        let nodes =
            [add(&mut graph, "a", 1), add_on(&mut graph, &GAME, "b"), add(&mut graph, "c", 1)];
        chain(&mut graph, &nodes);
        GAME.attach(cx, || {
            let log = Log::default();
            assert_eq!(graph.run(cx, &TASKS, &log), Err(GraphError::Wait(TaskError::Deadlock)));
            assert_eq!(names(log), ["a"]);
            let log = Log::default();
            assert_eq!(
                graph.start(cx, &TASKS, &log, |run| run.wait_as(cx, &GAME, &mut count)),
                Ok(Ok(()))
            );
            assert_eq!((names(log), count), (vec!["a", "b", "c"], 1));
        });
    });
}

#[test]
fn a_run_gives_up_on_a_named_thread_that_is_busy_or_gone_and_never_lends_it_the_data_later() {
    check(machine(2), |cx| {
        let mut threads = start(cx, 2);
        let (mut graph, log) = (Frame::new(), Log::default());
        let nodes = [add_on(&mut graph, &RENDER, "bound"), add(&mut graph, "after", 1)];
        chain(&mut graph, &nodes);

        let busy = RENDER.spawn(cx, |_, _| spend(ms(50))).unwrap();
        let late = Err(GraphError::Wait(TaskError::Wait(WaitError::TimedOut)));
        assert_eq!(millis(|| assert_eq!(graph.run(&cx.timeout(ms(5)), &TASKS, &log), late)), 5);
        thread::scope(|scope| {
            let _caller =
                scope.spawn(cx, &OTHER, "caller", |cx| graph.run(cx, &TASKS, &log).unwrap_err());
            settle(cx);
        });
        assert!(!busy.is_complete());
        finish(cx, (busy, RENDER.spawn(cx, |_, _| ()).unwrap()));
        assert_eq!(log.lock().unwrap().len(), 0);

        graph.run(cx, &TASKS, &log).unwrap();
        threads.stop(cx).unwrap();
        assert_eq!(RENDER.try_spawn(|_, _| ()).unwrap_err().cause, SpawnCause::Closed);
        assert_eq!(graph.run(cx, &TASKS, &log), Err(GraphError::Abandoned(nodes[0], "bound")));
        assert_eq!(names(log), ["bound", "after"]);
    });
}

#[test]
fn a_full_arena_refuses_a_run_only_if_it_has_bound_nodes() {
    with_workers(&[0, 2], |cx| {
        let (mut graph, log) = (Frame::new(), Log::default());
        let triggers = Vec::from_iter((0..CAPACITY).map(|_| TASKS.trigger().unwrap()));
        for _ in 0..3 {
            add(&mut graph, "free", 1);
        }
        graph.run(cx, &TASKS, &log).unwrap();
        add_on(&mut graph, &RENDER, "bound");
        assert_eq!(graph.run(cx, &TASKS, &Log::default()), Err(GraphError::Full));
        drop(triggers);
        graph.run(cx, &TASKS, &log).unwrap();
        assert_eq!(names(log).len(), 7);
    });
}

#[test]
fn a_skipped_node_keeps_its_neighbours_in_order_and_is_back_in_the_next_run() {
    with_workers(&[0, 2], |cx| {
        let mut graph = Frame::new();
        let all = ["a", "b", "c", "d"];
        let nodes = [
            add(&mut graph, "a", 9),
            add(&mut graph, "b", 5),
            add_on(&mut graph, &RENDER, "c"),
            add(&mut graph, "d", 0),
        ];
        chain(&mut graph, &nodes);
        for skipped in (0..16).rev() {
            let (log, is_skipped) = (Log::default(), |index: &usize| skipped >> index & 1 == 1);
            (0..4).filter(is_skipped).for_each(|index| graph.skip(nodes[index]).unwrap());
            graph.run(cx, &TASKS, &log).unwrap();
            assert_eq!(
                names(log),
                Vec::from_iter((0..4).filter(|it| !is_skipped(it)).map(|it| all[it]))
            );
        }
    });
}

/// Two threads, and 120 ms of work of which 60 are one path: only a run that begins with that path, and
/// stays on it, takes 60 ms.
#[test]
fn the_longest_path_goes_first_by_its_costs_or_else_by_its_depth() {
    with_workers(&[1], |cx| {
        for (links, place) in
            [1, 6].into_iter().flat_map(|links| [(links, 0), (links, 3), (links, 6)])
        {
            let (mut graph, mut path) = (Frame::new(), Vec::new());
            (0..place).for_each(|_| _ = add(&mut graph, "short", 10));
            path.extend((0..links).map(|_| add(&mut graph, "path", 60 / links)));
            (place..6).for_each(|_| _ = add(&mut graph, "short", 10));
            chain(&mut graph, &path);
            if links == 1 {
                graph.set_cost(path[0], 6).unwrap();
            }
            let time = millis(|| graph.run(cx, &TASKS, &Log::default()).unwrap());
            assert_eq!(time, 60, "{links} links after {place} short nodes");
        }
    });
}
