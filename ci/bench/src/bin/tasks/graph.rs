//! Built graphs, and the tasks of a scope.

use std::sync::atomic::AtomicU64;

use bench::{Bench, Sample};
use threadbare::{Context, task::Graph};

use super::{
    TASKS, Threads,
    dag::{self, Dag},
    share::{self, Probe},
};

pub fn cases(bench: &mut Bench, all: Threads) {
    scope(bench, "task.spawn", 5.0, all, || dag::loose(100_000, 0, 2));
    graph(bench, "graph.chain.rerun", 5.0, all, || dag::chain(10_000));
    graph(bench, "graph.chain.rebuilt", 4.0, all, || dag::chain(10_000));
    graph(bench, "graph.wave.rerun", 2.0, all, || dag::wave(64));
    graph(bench, "graph.wave.rebuilt", 3.0, all, || dag::wave(64));
    graph(bench, "graph.frame", 1.0, all, dag::frame);

    scope(bench, "shape.task.scope.few", 0.9, all, || dag::loose(16, 600, 400));
    scope(bench, "shape.task.scope.100ns", 0.9, all, || dag::loose(10_000, 75, 4));
    scope(bench, "shape.task.scope.2us", 0.9, all, || dag::loose(2_000, 1_500, 2));
    graph(bench, "shape.graph.wave.tenfold", 0.9, all, || dag::wave(202));
    graph(bench, "shape.graph.fan.empty", 0.9, all, || dag::fan(5_000, 0));
    graph(bench, "shape.graph.fan.200ns", 0.9, all, || dag::fan(2_000, 150));
    graph(bench, "shape.graph.irregular", 0.9, all, || dag::irregular(2_000));
    for (name, threads) in all.shapes() {
        graph(bench, &format!("shape.graph.frame.{name}"), 0.9, threads, dag::frame);
    }
}

fn our_scope(cx: &Context, dag: &Dag, probe: impl Probe) -> Sample {
    let cells = &dag.cells[..];
    dag.time(|| {
        TASKS.scope(cx, |scope| {
            for step in &dag.steps {
                scope.spawn(cx, move |_| (probe(), step.run(cells)).1);
            }
        })
    })
}

fn scope(bench: &mut Bench, name: &str, goal: f64, threads: Threads, make: fn() -> Dag) {
    let Some(case) = bench.case(name) else { return };
    let dag = &make();
    let (steps, cells) = (|| dag.steps.iter(), &dag.cells[..]);
    dag.describe(case.goal(goal), "spawn", threads)
        .ours(|| threads.ours(|cx| our_scope(cx, dag, || ())))
        .peer("rayon", || {
            let run =
                || rayon::scope(|scope| steps().for_each(|step| scope.spawn(|_| step.run(cells))));
            threads.rayon(|| dag.time(run))
        })
        .isolated_reference("forte", || {
            threads.forte(|worker| {
                dag.time(|| {
                    worker.scope(|scope| steps().for_each(|step| scope.spawn(|_| step.run(cells))))
                })
            })
        })
        .run();
    share::print(threads, dag.tasks_run(), |cx| our_scope(cx, dag, share::count));
}

type Built = Graph<'static, [AtomicU64], 100_000, 100_000>;

fn build(graph: &mut Built, ids: &mut Vec<threadbare::task::NodeId>, dag: &Dag, probe: impl Probe) {
    graph.clear();
    ids.clear();
    for (&step, before) in dag.steps.iter().zip(&dag.prerequisites) {
        let id =
            graph.add("step", move |cells, _| (probe(), step.run(cells)).1).expect("it has room");
        before
            .iter()
            .for_each(|&before| graph.order(ids[before as usize], id).expect("it has room"));
        ids.push(id);
    }
}

fn our_graph(cx: &Context, dag: &Dag, rebuilds: bool, probe: impl Probe) -> Sample {
    let (mut graph, mut ids) = (Built::new(), Vec::new());
    build(&mut graph, &mut ids, dag, probe);
    dag.time(|| {
        if rebuilds {
            build(&mut graph, &mut ids, dag, probe);
        }
        graph.run(cx, &TASKS, &dag.cells).expect("it has no cycle");
    })
}

fn graph(bench: &mut Bench, name: &str, goal: f64, threads: Threads, make: fn() -> Dag) {
    let Some(case) = bench.case(name) else { return };
    let (dag, rebuilds) = (&make(), name.ends_with("rebuilt"));
    let case = dag.describe(case.goal(goal), if rebuilds { "rebuilt" } else { "rerun" }, threads);
    let ours = || threads.ours(|cx| our_graph(cx, dag, rebuilds, || ()));
    dag.counted_peers(case.ours(ours), threads).run();
    share::print(threads, dag.tasks_run(), |cx| our_graph(cx, dag, rebuilds, share::count));
}
