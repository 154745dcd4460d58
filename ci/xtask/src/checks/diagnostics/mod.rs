//! The checks of the features `stats`, `trace` and `defmt`, and the picture of a frame.

mod picture;
mod timeline;

use std::{
    fs,
    path::Path,
    process::{Command, ExitCode},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use self::timeline::Timeline;
use crate::{
    board::{
        Board, examples, firmware,
        table::{FREERTOS_M3, STD},
    },
    step::Step,
    system::{packages, process, workspace},
};

/// The name that the program `diagnostics` gives to a thread, a task and its marks.
const AWKWARD: &str = "\"q\" \\N \\ \n\r\t\0\u{1f}\u{7f} &amp; <b>{a|b}</b> é\u{2028}🧵\\";

pub fn steps() -> Vec<Step> {
    let mut steps = vec![
        Step::suite("trace-tests", || {
            let test = |args: &[&str]| {
                let mut cargo = workspace::cargo("test");
                process::cargo(cargo.args(["--package=frame", "--package=threadbare"]).args(args))
            };
            Ok(test(&["--test=serial"])? + &test(&["--doc", "--", "stats", "trace"])?)
        }),
        Step::suite("stats-tests", || {
            let args = ["--package=threadbare", "--features=alloc,stats", "--test=many_threads"];
            process::cargo(workspace::cargo("test").args(args))
        }),
        Step::check("stats-clippy", || {
            let mut cargo = workspace::cargo("clippy");
            cargo.args([
                "--package=threadbare",
                "--features=alloc,defmt,stats",
                "--",
                "-D",
                "warnings",
            ]);
            process::cargo(&mut cargo)
        }),
        Step::check("trace-off", nothing_is_linked).on(&FREERTOS_M3),
    ];
    for board in [&STD, &FREERTOS_M3] {
        let traced = firmware::with_run_time(board);
        steps.extend([
            Step::check("trace-clippy", move || {
                process::cargo(cargo(&traced, "clippy")?.args(["--", "-D", "warnings"]))
            })
            .on(board),
            Step::suite("trace-conformance", move || conformance(&traced)).on(board).long(),
            Step::check("trace-exports", move || exports(&traced)).on(board),
            Step::check("trace-frame", move || frame(&traced)).on(board),
        ]);
    }
    steps
}

/// Without the features, firmware has no symbol of the probes or the reports.
fn nothing_is_linked() -> Result<()> {
    let program = examples::build(&FREERTOS_M3, "frame")?;
    let mut nm = firmware::binutil(&FREERTOS_M3, "nm")?;
    let symbols = process::stdout(nm.arg("--demangle").arg(program))?;
    ensure!(symbols.contains("threadbare::"), "the program has no symbols");
    for part in
        ["probe", "lifecycle::stats", "threadbare::stats", "gauge", "run_time", "painted_stack"]
    {
        ensure!(!symbols.contains(part), "{symbols}\n`{part}` is linked");
    }
    Ok(())
}

/// A Cargo command for the three programs at once, so that they share one build of the library.
fn cargo(board: &Board, subcommand: &str) -> Result<Command> {
    let mut cargo = board.cargo(subcommand)?;
    cargo.args(["--package=conformance", "--package=frame", "--package=firmware"]);
    cargo.arg("--features=conformance/trace,firmware/diagnostics");
    cargo.args(board.is_firmware().then_some("--features=firmware/defmt"));
    Ok(cargo)
}

fn run(board: &Board, program: &str, args: &[&str]) -> Result<String> {
    process::cargo(cargo(board, "build")?.args(["--bin", program]))?;
    board.capture(program, args)?.success()
}

/// The whole suite, since the probes are in every wait.
fn conformance(board: &Board) -> Result<String> {
    let text = run(board, "conformance", &[])?;
    for need in ["needs StackUse", "needs CpuTime"] {
        ensure!(!text.contains(need), "{text}\na test was skipped: it {need}");
    }
    Ok(text)
}

fn exports(board: &Board) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = |name| folder.path().join(name);
    run(board, "diagnostics", &[&folder.path().display().to_string()])?;
    trace(&Timeline::read(&file("trace.json"))?)?;

    let (labels, edges) = drawn(&file("graph.dot"))?;
    let shown = AWKWARD.replace(|it: char| it.is_control() && it != '\n', "\u{fffd}");
    ensure!(labels == [&shown, "left", "right", "bottom"], "the graph's labels are {labels:?}");
    ensure!(edges == [(0, 1), (0, 2), (1, 3), (2, 3)], "the graph's edges are {edges:?}");
    let (labels, edges) = drawn(&file("layout.dot"))?;
    let awkward = format!("{shown}\nstack 2048\npriority high\ncores any");
    let noisy = "noisy (up to 2)\nstack 2048\npriority normal\ncores prefer 0";
    ensure!(
        labels == [&awkward, noisy] && edges == [(0, 1)],
        "the layout is {labels:?}, {edges:?}"
    );

    if board.is_firmware() {
        // Formatted text goes into a raw log as it is.
        let (log, table) = (fs::read(file("log.defmt"))?, fs::read_to_string(file("table.txt"))?);
        ensure!(table.contains("waiting: sleep"), "{table}\nno thread sleeps");
        let log = String::from_utf8_lossy(&log);
        ensure!(log.contains(&table), "{log}\nthe log lacks the table\n{table}");
    }
    Ok(())
}

fn trace(timeline: &Timeline) -> Result<()> {
    let thread = |name| {
        let found = timeline.threads.iter().find(|thread| thread.name == name);
        found.with_context(|| format!("no thread is named {name:?}"))
    };
    let (main, awkward, noisy) = (thread("main")?, thread(AWKWARD)?, thread("noisy-0")?);
    ensure!(awkward.moments == ["init", "run", AWKWARD, "exit", "ended"], "{:?}", awkward.moments);
    ensure!(main.moments.iter().any(|it| it == "stop"), "main asked no thread to stop");
    let slept =
        awkward.slices.iter().any(|slice| slice.category == "wait" && slice.name == "sleep");
    ensure!(slept, "a wait is missing");
    ensure!(noisy.lost >= 40 && awkward.lost == 0, "{} and {} lost", noisy.lost, awkward.lost);
    ensure!(timeline.lost == noisy.lost + main.lost, "{} events lost in all", timeline.lost);

    let nap = main.slices.iter().find(|slice| slice.name == "nap").context("no timed scope")?;
    let micros = nap.end - nap.start;
    ensure!((20e3..60e6).contains(&micros), "a sleep of 20 ms took {micros} us");

    let mut arrows: Vec<_> = timeline.arrows().map(|[a, b]| (&*a.1.name, &*b.1.name)).collect();
    let diamond = [(AWKWARD, "left"), (AWKWARD, "right"), ("left", "bottom"), ("right", "bottom")];
    let mut expected = [&diamond[..], &diamond, &[("first", "second")]].concat();
    arrows.sort_unstable();
    expected.sort_unstable();
    ensure!(arrows == expected, "the dependencies are {arrows:?}");
    Ok(())
}

/// The indices of two nodes.
type Edge = (u64, u64);

/// The text of each node as `dot` draws it, and the edges.
fn drawn(file: &Path) -> Result<(Vec<String>, Vec<Edge>)> {
    packages::install(&["graphviz"])?;
    let json: Value =
        serde_json::from_str(&process::stdout(Command::new("dot").arg("-Tjson").arg(file))?)?;
    let label = |node: &Value| {
        let lines = workspace::items(&node["_ldraw_"]).filter_map(|step| step["text"].as_str());
        Vec::from_iter(lines).join("\n")
    };
    let ends = |edge: &Value| Some((edge["tail"].as_u64()?, edge["head"].as_u64()?));
    let mut edges: Vec<_> = workspace::items(&json["edges"]).filter_map(ends).collect();
    edges.sort_unstable();
    Ok((workspace::items(&json["objects"]).map(label).collect(), edges))
}

fn trace_frames(board: &Board, frames: usize) -> Result<(Timeline, String)> {
    let file = tempfile::NamedTempFile::new()?;
    let (path, frames) = (file.path().display().to_string(), frames.to_string());
    let args = ["--frames", &frames, "--workers", "2", "--stats", "--trace", &path];
    let text = run(board, "frame", &args)?;
    Ok((Timeline::read(file.path())?, text))
}

fn frame(board: &Board) -> Result<()> {
    const FRAMES: usize = 5;
    const TILES: usize = 8;
    let (timeline, text) = trace_frames(board, FRAMES)?;
    ensure!(timeline.lost == 0 && text.contains(" 0 lost"), "{text}\nevents were lost");
    for (name, each) in
        [("simulate", 1), ("render", 1), ("present", 1), ("cull", TILES), ("draw", TILES)]
    {
        let count = timeline.named(name).filter(|slice| slice.start < slice.end).count();
        ensure!(count == each * FRAMES, "{count} slices of some length are named `{name}`");
    }
    let arrows = timeline.arrows().filter(|[a, b]| a.1.name == "cull" && b.1.name == "draw");
    ensure!(arrows.count() == TILES * FRAMES, "dependencies are missing");
    ensure!(text.contains("waiting: work"), "{text}\nthe table shows no idle thread");
    picture::draw(&timeline, board.name).map(drop)
}

/// Traces `frame` on a board, and draws one of its frames.
pub fn draw_timeline(board: &Board, file: &Path) -> Result<ExitCode> {
    board.set_up()?;
    let (timeline, _) = trace_frames(&firmware::with_run_time(board), 40)?;
    fs::write(file, picture::draw(&timeline, board.name)?)
        .with_context(|| format!("cannot write {}", file.display()))?;
    Ok(ExitCode::SUCCESS)
}
