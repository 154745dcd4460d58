//! Tasks: one scheduler for workers, named threads, pipes, pools, graphs and fork-join, with no heap.
//!
//! | To run | Use |
//! | --- | --- |
//! | A closure on any worker, perhaps after others | [`spawn`](SchedulerView::spawn), [`task`](SchedulerView::task) |
//! | A closure on one thread, with that thread's state | [`Named`] |
//! | Closures one at a time, in order | [`Pipe`] |
//! | Long or blocking jobs | [`Pool`] |
//! | The same tasks each frame | [`Graph`] |
//! | Futures, with feature `async` | `Coroutines` |
//! | Closures that borrow | [`join`](SchedulerView::join), [`scope`](SchedulerView::scope), [`for_each`](SchedulerView::for_each) |
//!
//! ```
//! # threadbare::port!(threadbare_std::Std);
//! use threadbare::task::{Backlog, Named, NamedThread, Scheduler, Worker};
//!
//! #[derive(Default)]
//! struct Renderer {
//!     drawn: u32,
//! }
//!
//! static TASKS: Scheduler<64> = Scheduler::new();
//! static RENDER: Named<Renderer> = Named::new(&TASKS);
//!
//! threadbare::layout! {
//!     struct Threads {
//!         workers: [Worker; 8] { stack: 4096 },
//!         render: NamedThread<Renderer> { stack: 4096 },
//!     }
//! }
//!
//! threadbare::attach("main", |cx| {
//!     let mut threads = Threads::start(cx, TASKS.workers(None), RENDER.thread(Renderer::default))?;
//!
//!     let mut visible = TASKS.spawn(cx, |_| 40)?;
//!     let mut drawn = RENDER.task().after(visible.completion()).spawn(cx, move |renderer, cx| {
//!         renderer.drawn += visible.wait(cx).unwrap_or(0);
//!         renderer.drawn
//!     })?;
//!     assert_eq!(drawn.wait(cx)?, 40);
//!
//!     TASKS.shut_down(cx, Backlog::Drain)?;
//!     Ok::<(), Box<dyn std::error::Error>>(threads.join(cx)?)
//! })??;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Waiting
//!
//! A wait runs the tasks that it needs, if nobody has started them, and never any other. So it is
//! safe while a lock is held, and needs no workers. A wait for something that the waiter holds
//! up, or one that is nested too deep, is an error. A wait with a deadline, outside any task, leaves
//! tasks to the workers if there are any, since one that it ran could overrun.
//!
//! # What does not compile
//!
//! A closure that is not `Send`:
//!
//! ```compile_fail,E0277
//! fn share(tasks: &'static threadbare::task::SchedulerView, counted: std::rc::Rc<u32>) {
//!     tasks.try_spawn(move |_| *counted).ok();
//! }
//! ```
//!
//! A spawned task that borrows:
//!
//! ```compile_fail,E0521
//! fn borrow(tasks: &'static threadbare::task::SchedulerView, local: &u32) {
//!     tasks.try_spawn(move |_| *local).ok();
//! }
//! ```
//!
//! A named thread's state that leaves it:
//!
//! ```compile_fail,E0277
//! fn steal(named: &'static threadbare::task::Named<std::rc::Rc<u32>>) {
//!     named.try_spawn(|counted, _| counted.clone()).ok();
//! }
//! ```
//!
//! A graph that outlives what its tasks borrow:
//!
//! ```compile_fail,E0597
//! let mut graph: threadbare::task::Graph<(), 1, 0> = threadbare::task::Graph::new();
//! let short = String::new();
//! graph.add("reader", |_, _| assert!(short.is_empty())).ok();
//! ```
//!
//! And, without feature `alloc`, a closure of more than [`CLOSURE_BYTES`]:
//!
#![cfg_attr(feature = "alloc", doc = "```")]
#![cfg_attr(not(feature = "alloc"), doc = "```compile_fail,E0080")]
//! # threadbare::port!(threadbare_std::Std);
//! static TASKS: threadbare::task::Scheduler<1> = threadbare::task::Scheduler::new();
//! let large = [1_u8; 1000];
//! TASKS.try_spawn(move |_| large.len()).unwrap();
//! ```

// The arena, and how tasks move through it.
mod crew;
mod error;
mod flow;
mod inbox;
#[cfg(feature = "stats")]
mod probes;
mod ready;
mod room;
mod run;
mod scheduler;
mod seat;
mod slot;

// Waiting and spawning.
mod builder;
mod completions;
mod handle;
mod help;
mod need;
mod stall;
mod submit;

// The threads that run tasks.
mod named;
mod pipe;
mod pool;
mod shutdown;
mod worker;

#[cfg(feature = "async")]
mod coroutine;

// Work that borrows.
mod each;
mod fork;
mod graph;
mod scope;
mod stopwatch;

pub use builder::Builder;
pub use completions::{Completes, Completions};
#[cfg(feature = "async")]
pub use coroutine::Coroutines;
pub use crew::{Backlog, MAX_WORKERS};
pub use error::{AttachError, Refusal, SpawnError, TaskError};
pub use graph::{Graph, GraphError, NodeId};
pub use handle::{Completion, Task, Trigger};
pub use help::MAX_NESTING;
pub use named::{Named, NamedThread};
pub use pipe::Pipe;
pub use pool::Pool;
pub use ready::TaskPriority;
pub use room::CLOSURE_BYTES;
pub use scheduler::{Scheduler, SchedulerInner, SchedulerView};
pub use scope::Scope;
pub use shutdown::KeepOpen;
#[cfg(feature = "async")]
use slot::Slot;
pub use worker::Worker;
