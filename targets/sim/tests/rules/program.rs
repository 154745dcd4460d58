//! A random program, which the simulation's seed fixes.
//!
//! There is a worker for each core. Only workers use CPU time for their work: the other threads sleep
//! through theirs, and are more urgent. So no thread that has something to do waits long for a core.

use std::{
    sync::{Mutex, OnceLock},
    time::Duration,
};

use threadbare::{
    Context, Instant, Priority,
    future::sleep,
    task::{
        Backlog, Builder, Completion, Coroutines, Graph, Named, NamedThread, Pipe, Pool, Scheduler,
        Task, TaskGroup, TaskPriority, Worker,
    },
    thread::{self, Config, Function, Slot},
};
use threadbare_sim::{random, spend};

use crate::ledger::{self, Duty, Id, Piece, Place, Ticket, edit, now};

static TASKS: Scheduler<512> = Scheduler::new();
static RENDER: Named = Named::new(&TASKS);
static IO: Pool = Pool::new(&TASKS, 128);
static PIPE: Pipe = Pipe::new(&TASKS, ());
static LEVEL: TaskGroup = TaskGroup::new(&TASKS);
static FUTURES: Coroutines<STEPS, 512> = Coroutines::new();

threadbare::layout! {
    struct Threads {
        workers: [Worker; 16] { stack: 1 << 20 },
        render: NamedThread { stack: 1 << 20, priority: Priority::High },
        io: [Worker; 2] { stack: 1 << 20, priority: Priority::High },
        // Only a layout with a source can be drained. This one ends at once.
        source: Function<()> { stack: 4096, source: true },
    }
}

/// How many things the main thread does.
const STEPS: usize = 40;
/// How deep forks and waits nest. A thread may keep a fork to itself if it has several on offer.
const DEPTH: u32 = 2;

/// A way in which the program departs from what it tells the ledger, to show that a check can fail.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    HoldsWorkBack,
    IgnoresPriority,
    RunsTwice,
    LosesWork,
    IgnoresPrerequisites,
    IgnoresPool,
    IgnoresStop,
}

static FAULT: OnceLock<Option<Fault>> = OnceLock::new();
/// What the thread `outside` is to do at its next turn: it fires triggers and stops tasks.
static CHORES: Mutex<Vec<Box<dyn FnOnce() + Send>>> = Mutex::new(Vec::new());

fn has(fault: Fault) -> bool {
    FAULT.get() == Some(&Some(fault))
}

fn one_in(count: u64) -> bool {
    random(0..count) == 0
}

fn pick<T: Clone>(choices: &[T]) -> T {
    choices[random(0..choices.len() as u64) as usize].clone()
}

fn any_priority() -> TaskPriority {
    pick(&[TaskPriority::High, TaskPriority::Normal, TaskPriority::Background])
}

fn a_while() -> Duration {
    Duration::from_micros(random(2_000..8_000))
}

fn later(chore: impl FnOnce() + Send + 'static) {
    CHORES.lock().unwrap().push(Box::new(chore));
}

fn do_chores() {
    let chores = std::mem::take(&mut *CHORES.lock().unwrap());
    chores.into_iter().for_each(|chore| chore());
}

fn is_worker() -> bool {
    Place::of_thread(&ledger::thread_name()) == Place::Workers
}

fn work(cx: &Context) {
    if is_worker() { spend(a_while()) } else { cx.shielded().sleep(a_while()).unwrap() }
}

/// What a running piece passes on to the work that it makes.
#[derive(Clone, Copy)]
struct Parent {
    id: Id,
    /// How many more levels of forks and waits it may make.
    depth: u32,
    /// Where its forks go.
    place: Place,
    priority: TaskPriority,
    /// Whether the named thread is free to run what it waits for.
    may_use_named: bool,
    /// Whether what it spawns is sure to run.
    duty: Duty,
}

impl Parent {
    fn enter(self, piece: Piece) -> Ticket {
        let ticket = piece.enter();
        edit(self.id, |parent| parent.needs.push(ticket.0));
        ticket
    }

    fn fork(self, kind: &'static str) -> Ticket {
        self.enter(Piece::new(kind, self.place, self.priority))
    }

    fn run_fork(self, ticket: &Ticket, cx: &Context) {
        let depth = if one_in(4) { self.depth - 1 } else { 0 };
        ticket.run(|id| Self { id, depth, ..self }.act(cx));
    }

    /// Does some work, and perhaps forks or waits for more.
    fn act(self, cx: &Context) {
        if self.depth == 0 || one_in(2) {
            work(cx);
        }
        let forks = |kind| Vec::from_iter((0..random(2..7)).map(|_| self.fork(kind)));
        match if self.depth == 0 { u64::MAX } else { random(0..9) } {
            0 => {
                let [a, b] = ["first half", "second half"].map(|kind| self.fork(kind));
                edit(a.0, |piece| piece.place = Place::Caller);
                TASKS.join(cx, |cx| self.run_fork(&a, cx), |cx| self.run_fork(&b, cx));
            }
            1 => TASKS.scope(cx, |scope| {
                for ticket in forks("task of a scope") {
                    scope.spawn(cx, move |cx| self.run_fork(&ticket, cx));
                }
            }),
            2 => {
                let chunks = forks("chunk");
                TASKS.for_chunks(cx, 0..chunks.len(), 1, |range, cx| {
                    chunks[range].iter().for_each(|ticket| self.run_fork(ticket, cx));
                });
            }
            3 => {
                let parts = forks("part of a reduction");
                let map = |range: std::ops::Range<usize>, cx: &Context| {
                    self.run_fork(&parts[range.start], cx);
                    (parts[range.start].0, range.len())
                };
                // A thread is inside a join, and not free for other work, until it has combined both halves.
                let combine = |(first, left), (_, right)| {
                    let now = now();
                    edit(first, |piece| piece.ended = Some(now));
                    (first, left + right)
                };
                assert_eq!(TASKS.reduce(cx, 0..parts.len(), 1, map, combine).1, parts.len());
            }
            4 => self.run_graph(cx),
            5 | 6 => {
                let children = Vec::from_iter((0..random(1..4)).filter_map(|_| self.child(cx)));
                _ = TASKS.wait_all(cx, &children[..]);
            }
            _ => {}
        }
    }

    /// Spawns a task for the workers or, from a pool's job, for that pool.
    fn child(self, cx: &Context) -> Option<Task<()>> {
        let (place, priority) = (pick(&[self.place, Place::Workers]), any_priority());
        let piece =
            Piece { duty: self.duty, is_spawned: true, ..Piece::new("child", place, priority) };
        let ticket = self.enter(piece);
        let child = Self { place, priority, depth: self.depth - 1, ..self };
        let body = move |cx: &Context| ticket.run(|id| Self { id, ..child }.act(cx));
        match place {
            Place::Pool => IO.task().priority(priority).spawn(cx, body).ok(),
            _ => TASKS.task().priority(priority).spawn(cx, body).ok(),
        }
    }

    fn run_graph(self, cx: &Context) {
        let (mut graph, mut nodes) = (Graph::<(), 8, 16>::new(), Vec::new());
        for _ in 0..random(3..9) {
            let before =
                Vec::from_iter((0..random(0..3).min(nodes.len() as u64)).map(|_| pick(&nodes)));
            let place = match random(0..8) {
                0 if self.may_use_named => Place::Named,
                1 => Place::Caller,
                _ => self.place,
            };
            // A stop gives up the nodes that are bound to a thread.
            let is_spawned = place != self.place;
            let duty = if one_in(8) {
                Duty::Skip
            } else if is_spawned {
                self.duty
            } else {
                Duty::Must
            };
            let after = before.iter().map(|&(_, id)| id).collect();
            let ticket = self.enter(Piece {
                duty,
                is_spawned,
                after,
                ..Piece::new("node", place, self.priority)
            });
            let id = ticket.0;
            let node = match place {
                Place::Named => {
                    graph.add_on(&RENDER, "node", move |(), (), cx| ticket.run(|_| work(cx))).ok()
                }
                Place::Caller => {
                    graph.add_on_caller("node", move |(), cx| ticket.run(|_| work(cx))).ok()
                }
                _ => graph.add("node", move |(), cx| self.run_fork(&ticket, cx)).ok(),
            };
            let node = node.expect("the graph has room");
            before.iter().for_each(|&(first, _)| graph.order(first, node).unwrap());
            graph.set_cost(node, random(1..10) as u32).unwrap();
            if duty == Duty::Skip {
                graph.skip(node).unwrap();
            }
            nodes.push((node, id));
        }
        // The ledger shows whether a run that fails had cause to.
        _ = match one_in(2) {
            true => graph.run(cx, &TASKS, &()),
            false => graph.start(cx, &TASKS, &(), |_| work(cx)),
        };
    }

    /// Waits, in both halves of a join, for a stop of this task.
    fn block(self, cx: &Context) {
        let half = |place| {
            let ticket = self.enter(Piece {
                blocks_for: Some(self.id),
                ..Piece::new("blocker", place, self.priority)
            });
            move |cx: &Context| {
                ticket.run(|_| match has(Fault::IgnoresStop) {
                    true => cx.shielded().sleep(Duration::from_secs(1)).unwrap(),
                    false => _ = cx.sleep(Duration::MAX).unwrap_err(),
                });
            }
        };
        TASKS.join(cx, half(Place::Caller), half(self.place));
    }
}

/// The main thread's part.
struct Main {
    own: Parent,
    /// Everything that a later task can depend on.
    spawned: Vec<(Id, Completion)>,
    in_pipe: Vec<Id>,
    in_level: Vec<Id>,
}

/// The options of one task.
struct Options {
    priority: TaskPriority,
    after: Vec<Completion>,
    always: bool,
    is_in_level: bool,
}

impl Options {
    fn apply<On: ?Sized>(&self, task: Builder<On>) -> Builder<On> {
        let task = task.priority(if has(Fault::IgnoresPriority) {
            TaskPriority::Normal
        } else {
            self.priority
        });
        let task = if self.always { task.always() } else { task };
        if self.is_in_level { task.group(&LEVEL) } else { task }
    }
}

impl Main {
    fn step(&mut self, cx: &Context) {
        match random(0..20) {
            0 => self.trigger(),
            1 => self.own.act(cx),
            2 if !self.spawned.is_empty() => {
                let (id, completion) = pick(&self.spawned);
                edit(self.own.id, |main| main.needs.push(id));
                _ = completion.wait(&if one_in(2) { cx.timeout(a_while()) } else { cx.clone() });
            }
            3 | 4 => cx.sleep(a_while()).unwrap(),
            5 | 6 => self.coroutine(),
            7 => self.chain(cx),
            _ => self.task(cx),
        }
    }

    fn trigger(&mut self) {
        let piece = Piece::new("trigger", Place::Caller, TaskPriority::Background);
        let (ticket, trigger) =
            (Piece { duty: Duty::May, ..piece }.enter(), TASKS.trigger().unwrap());
        self.spawned.push((ticket.0, trigger.completion()));
        later(move || {
            if !one_in(4) {
                ticket.run(|_| ());
                trigger.fire();
            }
        });
    }

    /// Chooses a task's options, and describes the task.
    fn plan(&self, kind: &'static str, place: Place) -> (Options, Piece) {
        let recent = &self.spawned[self.spawned.len().saturating_sub(8)..];
        let before = (0..pick(&[0, 0, 0, 1, 1, 2, 5]).min(recent.len())).map(|_| pick(recent));
        let (ids, mut after): (Vec<_>, Vec<_>) = before.unzip();
        if has(Fault::IgnoresPrerequisites) {
            after.clear();
        }
        if has(Fault::HoldsWorkBack) {
            let trigger = TASKS.trigger().unwrap();
            after.push(trigger.completion());
            later(move || trigger.fire());
        }
        let (priority, always) = (any_priority(), one_in(3));
        let piece =
            Piece { always, is_spawned: true, after: ids, ..Piece::new(kind, place, priority) };
        (Options { priority, after, always, is_in_level: false }, piece)
    }

    fn task(&mut self, cx: &Context) {
        let place =
            pick(&[Place::Workers, Place::Workers, Place::Workers, Place::Pool, Place::Named]);
        let is_piped = place == Place::Workers && one_in(5);
        let (mut options, mut piece) = self.plan("task", place);
        options.is_in_level = one_in(8);
        let is_stopped = one_in(8);
        piece.duty = if is_stopped || options.is_in_level { Duty::May } else { Duty::Must };
        piece.behind = if is_piped { self.in_pipe.clone() } else { Vec::new() };
        let parent = Parent {
            id: 0,
            depth: DEPTH,
            place: if place == Place::Pool { place } else { Place::Workers },
            priority: piece.priority,
            may_use_named: place != Place::Named,
            duty: piece.duty,
        };
        let ticket = piece.enter();
        let (id, blocks) = (ticket.0, is_stopped && one_in(2));
        let body = move |cx: &Context| {
            let runs = if has(Fault::LosesWork) { 0 } else { 1 + u8::from(has(Fault::RunsTwice)) };
            for _ in 0..runs {
                ticket.run(|id| Self::body(Parent { id, ..parent }, cx, blocks));
            }
        };
        let after = &options.after[..];
        let task = match place {
            Place::Named => {
                options.apply(RENDER.task()).after(after).spawn(cx, move |(), cx| body(cx)).ok()
            }
            Place::Pool if !has(Fault::IgnoresPool) => {
                options.apply(IO.task()).after(after).spawn(cx, body).ok()
            }
            _ if is_piped => {
                options.apply(PIPE.task()).after(after).spawn(cx, move |(), cx| body(cx)).ok()
            }
            _ => options.apply(TASKS.task()).after(after).spawn(cx, body).ok(),
        };
        let task = task.expect("the arena has room");
        self.spawned.push((id, task.completion()));
        self.in_pipe.extend(is_piped.then_some(id));
        self.in_level.extend(options.is_in_level.then_some(id));
        if is_stopped {
            later(move || (note_stop(id), task.stop()).1);
        }
    }

    fn body(own: Parent, cx: &Context, blocks: bool) {
        if blocks {
            return own.block(cx);
        }
        own.act(cx);
        if one_in(6)
            && let Some(child) = own.child(cx)
        {
            TASKS.complete_after(cx, &child).unwrap();
            edit(own.id, |piece| piece.holds.extend(piece.needs.last()));
        }
    }

    /// A task that passes its result on.
    fn chain(&mut self, cx: &Context) {
        let piece = || Piece {
            is_spawned: true,
            ..Piece::new("link", Place::Workers, TaskPriority::Normal)
        };
        let first = piece().enter();
        let second = Piece { after: vec![first.0], ..piece() }.enter();
        let (expected, id) = (first.0, second.0);
        let task = TASKS.spawn(cx, move |cx| first.run(|id| (work(cx), id).1)).unwrap();
        let check =
            move |passed, cx: &Context| second.run(|_| (work(cx), assert_eq!(passed, expected)).1);
        self.spawned.push((id, task.then(cx, check).unwrap().into()));
    }

    /// A coroutine that is polled twice, with a timer in between.
    fn coroutine(&mut self) {
        let (options, piece) = self.plan("first poll", Place::Workers);
        let resumed =
            Piece { is_spawned: true, ..Piece::new("second poll", Place::Workers, piece.priority) };
        let first = piece.enter();
        let second = Piece { after: vec![first.0], ..resumed }.enter();
        edit(first.0, |piece| piece.holds.push(second.0));
        let id = first.0;
        let future = async move {
            let poll = |_| is_worker().then(|| spend(a_while()));
            first.run(poll);
            let pause = a_while();
            let due = (Instant::now() + pause).as_nanos();
            edit(second.0, |piece| piece.not_before = due);
            sleep(pause).await;
            second.run(poll);
        };
        let task =
            options.apply(TASKS.task()).after(&options.after[..]).spawn_future(&FUTURES, future);
        self.spawned.push((id, task.unwrap().into()));
    }
}

fn note_stop(id: Id) {
    let now = now();
    edit(id, |piece| _ = piece.stopped.get_or_insert(now));
}

/// Runs the program, and ends its threads in one of three ways.
pub fn run(cx: &Context, fault: Option<Fault>) {
    static OUTSIDE: Slot<65536> = Slot::new();

    FAULT.set(fault).unwrap();
    cx.set_priority(Priority::High).unwrap();
    let workers = TASKS.workers(thread::cores().len());
    let mut threads =
        Threads::start(cx, workers, RENDER.thread(|| ()), IO.workers(2), |_: &Context| ()).unwrap();
    let names = Vec::from_iter(
        threads
            .workers
            .iter()
            .chain(threads.io.iter())
            .filter_map(|it| it.info())
            .map(|it| it.asked.name.to_string())
            .chain(["render".into()]),
    );
    ledger::with(|ledger| ledger.threads = names);
    let outside = OUTSIDE.spawn(cx, Config::new("outside").priority(Priority::High), |cx| {
        while cx.sleep(3 * a_while()).is_ok() {
            do_chores();
        }
    });

    let (place, priority) = (Place::Workers, TaskPriority::Normal);
    Piece::new("main", Place::Caller, priority).enter().run(|id| {
        let own =
            Parent { id, depth: DEPTH, place, priority, may_use_named: true, duty: Duty::Must };
        let mut main = Main { own, spawned: Vec::new(), in_pipe: Vec::new(), in_level: Vec::new() };
        (0..STEPS).for_each(|_| main.step(cx));
        main.in_level.into_iter().for_each(note_stop);
        LEVEL.stop();
    });

    match random(0..3) {
        0 => threads.drain(cx).unwrap(),
        1 => {
            TASKS.shut_down(cx, Backlog::Drain).unwrap();
            threads.join(cx).unwrap();
        }
        _ => {
            // Nothing but the layout's stop ends the tasks that block now.
            drop(outside);
            let now = now();
            ledger::with(|ledger| ledger.stop = Some(now));
            threads.stop(cx).unwrap();
            CHORES.lock().map(|mut chores| std::mem::take(&mut *chores)).map(drop).unwrap();
            TASKS.shut_down(cx, Backlog::Abandon).unwrap();
            return assert_eq!(TASKS.slots_in_use(), 0, "{}", TASKS.usage());
        }
    }
    drop(outside);
    do_chores();
    assert_eq!(TASKS.slots_in_use(), 0, "{}", TASKS.usage());
}
