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
//! | Closures that borrow | [`join`](SchedulerView::join), [`scope`](SchedulerView::scope), [`for_each`](SchedulerView::for_each), [`for_chunks`](SchedulerView::for_chunks), [`reduce`](SchedulerView::reduce), [`sort_unstable`](SchedulerView::sort_unstable) |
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
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Waiting
//!
//! A wait runs the tasks that it needs, if nobody has started them, and never any other. So it is
//! safe while a lock is held, and needs no workers. A wait for something that the waiter holds
//! up, or one that is nested too deep, is an error. If there are workers, other threads leave two kinds of
//! task to them: all, in a wait with a deadline outside any task, since one could overrun it; and those
//! of another thread, since their stop is not the waiter's. [`Task::wait`] makes its task the waiter's own.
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

// Each uses only those above it. docs/architecture.md has the design.
mod error;

mod arena;

mod queue;

mod run;

mod wait;

mod handle;

mod spawn;

mod serve;

mod fork;

#[cfg(feature = "async")]
mod coroutine;

pub use arena::{CLOSURE_BYTES, TaskPriority};
#[cfg(feature = "async")]
pub use coroutine::Coroutines;
pub use error::{AttachError, HoldError, ShutdownError, SpawnCause, SpawnError, TaskError, Usage};
pub use fork::{Graph, GraphError, GraphRun, NodeId, Scope};
pub use handle::{Completion, Completions, Task, Trigger};
pub use queue::{Backlog, MAX_WORKERS, Scheduler, SchedulerView};
pub use run::MAX_NESTING;
pub use serve::{KeepOpen, Named, NamedThread, Pipe, Pool, Worker};
pub use spawn::{Builder, TaskGroup};
