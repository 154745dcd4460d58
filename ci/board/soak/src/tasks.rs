//! A player's moves that use the scheduler.

use core::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use fastrand::Rng;
use threadbare::{
    Context, WaitError, future,
    sync::Semaphore,
    task::{Coroutines, Graph, Named, Pipe, Pool, Scheduler, Task, TaskError, TaskPriority},
};

use crate::ledger::{Fate, InOrder, Parcel, Ticket};

pub const PERMITS: usize = 2;
/// Players and coroutines compete for it.
pub static SEMAPHORE: Semaphore = Semaphore::new(PERMITS);
/// Small, so that it is often full.
pub static TASKS: Scheduler<24> = Scheduler::new();
pub static NAMED: Named<InOrder> = Named::new(&TASKS);
pub static POOL: Pool = Pool::new(&TASKS, 3);
static FUTURES: Coroutines<12, 512> = Coroutines::new();
static PIPE: Pipe<InOrder> = Pipe::new(&TASKS, InOrder::new());

/// The task whose result a player has yet to take. A stop leaves it for the player's next run.
#[derive(Default)]
pub struct Errands(Option<Awaited>);

struct Awaited {
    task: Task<Parcel>,
    ticket: Ticket,
    fate: Fate,
    /// `None` if it may end either way.
    is_doomed: Option<bool>,
}

/// After a refusal, lets the parcel go with whatever was handed back.
fn accepted<T, E>(ticket: Ticket, spawned: Result<T, E>) -> Option<T> {
    spawned.inspect_err(|_| ticket.excuse()).ok()
}

impl Errands {
    /// Waits for the result, if one is due. Returns whether none is due any more.
    pub fn collect(&mut self, cx: &Context) -> bool {
        let Some(Awaited { task, ticket, fate, is_doomed }) = &mut self.0 else { return true };
        match task.wait(cx) {
            Ok(parcel) => {
                assert!(parcel.ticket() == *ticket && *is_doomed != Some(true), "{ticket:?} ran");
                parcel.meet(*fate);
            }
            Err(TaskError::Abandoned) => {
                assert_ne!(*is_doomed, Some(false), "{ticket:?} was abandoned")
            }
            Err(TaskError::Wait(WaitError::Stopped | WaitError::TimedOut)) => return false,
            Err(error) => panic!("{error}"),
        }
        self.0 = None;
        true
    }

    pub fn run_one(&mut self, cx: &Context, rng: &mut Rng, parcel: Parcel) {
        let spawn = if rng.u8(..4) == 0 { spawn_coroutine } else { spawn_task };
        self.0 = spawn(cx, rng, parcel);
        self.collect(cx);
    }
}

fn spawn_coroutine(_: &Context, rng: &mut Rng, parcel: Parcel) -> Option<Awaited> {
    let (ticket, way, nap) = (parcel.ticket(), rng.u8(..4), Duration::from_micros(rng.u64(..200)));
    let life = async move {
        match way {
            0 => future::sleep(nap).await,
            1 => future::yield_now().await,
            2 => {
                SEMAPHORE.acquire_async().await;
                SEMAPHORE.release(1).unwrap();
            }
            _ => {
                if let Ok(mut inner) = TASKS.try_spawn(|_| 7) {
                    assert_eq!(inner.wait_async().await, Ok(7));
                }
            }
        }
        parcel
    };
    let spawned = match rng.u8(..4) {
        0 => NAMED.spawn_future(&FUTURES, life),
        _ => TASKS.spawn_future(&FUTURES, life),
    };
    let (task, is_stopped) = (accepted(ticket, spawned)?, rng.u8(..4) == 0);
    if is_stopped {
        ticket.excuse();
        task.stop();
    }
    Some(Awaited { task, ticket, fate: Fate::Awaited, is_doomed: (!is_stopped).then_some(false) })
}

/// Returns the task if its result is to be collected.
fn spawn_task(cx: &Context, rng: &mut Rng, parcel: Parcel) -> Option<Awaited> {
    let (ticket, mut is_doomed) = (parcel.ticket(), false);
    let priority = [TaskPriority::High, TaskPriority::default()][rng.usize(..2)];
    let task = TASKS.task().priority(priority);
    let arrive = |order: &mut InOrder, parcel| order.take(parcel, Fate::Ran);
    let awaited = match rng.u8(..12) {
        0 => accepted(ticket, task.spawn(cx, |_| parcel.meet(Fate::Ran))).and(None),
        1 => accepted(ticket, PIPE.spawn(cx, move |state, _| arrive(state, parcel))).and(None),
        2 => accepted(ticket, NAMED.spawn(cx, move |state, _| arrive(state, parcel))).and(None),
        3 => {
            borrow(cx, rng, parcel);
            None
        }
        4 => accepted(ticket, NAMED.spawn(cx, |_, _| parcel)),
        5 => accepted(ticket, PIPE.spawn(cx, |_, _| parcel)),
        6 => accepted(ticket, POOL.spawn(cx, |_| parcel)),
        7 => accepted(ticket, task.spawn(cx, |_| parcel)).inspect(|task| {
            ticket.excuse();
            is_doomed = task.retract();
        }),
        // Whoever holds a slot must not wait for another, or all could.
        8 => {
            let mut first = accepted(ticket, TASKS.spawn(cx, |_| 7))?;
            let second = task.after(first.completion()).try_spawn(move |_| {
                assert_eq!(first.try_wait(), Some(Ok(7)));
                parcel
            });
            accepted(ticket, second)
        }
        9 => {
            let trigger = accepted(ticket, TASKS.trigger())?;
            let task = accepted(ticket, task.after(trigger.completion()).try_spawn(|_| parcel));
            is_doomed = rng.bool();
            if is_doomed {
                ticket.excuse()
            } else {
                trigger.fire()
            }
            task
        }
        _ => accepted(ticket, task.spawn(cx, |_| parcel)),
    };
    awaited.map(|task| Awaited { task, ticket, fate: Fate::Ran, is_doomed: Some(is_doomed) })
}

/// Work that borrows, which has all been done when its call returns.
fn borrow(cx: &Context, rng: &mut Rng, parcel: Parcel) {
    let (count, sum) = (rng.usize(..40), AtomicUsize::new(0));
    let add = |number| _ = sum.fetch_add(number + 1, Relaxed);
    let deliver = |_: &Context| parcel.meet(Fate::Ran);
    match rng.u8(..3) {
        0 => _ = TASKS.join(cx, |cx| TASKS.for_each(cx, 0..count, add), deliver),
        1 => TASKS.scope(cx, |scope| {
            scope.spawn(cx, deliver);
            (0..count).for_each(|number| scope.spawn(cx, move |_| add(number)));
        }),
        _ => {
            // A tree, in which each task checks that its parent has run.
            let mut ran = [const { AtomicUsize::new(0) }; 40];
            let mut graph = Graph::<[AtomicUsize; 40], 40, 40>::new();
            let mut nodes = heapless::Vec::<_, 40>::new();
            for number in 0..count {
                let parent = (number != 0).then(|| rng.usize(..number));
                let work = move |ran: &[AtomicUsize; 40], _: &Context| {
                    assert!(parent.is_none_or(|parent| ran[parent].load(Relaxed) == 1));
                    ran[number].fetch_add(1, Relaxed);
                };
                nodes.push(graph.add("node", work).unwrap()).unwrap();
                parent.inspect(|&parent| graph.order(nodes[parent], nodes[number]).unwrap());
            }
            graph.run(cx, &TASKS, &ran).unwrap();
            (0..count).filter(|&number| *ran[number].get_mut() == 1).for_each(add);
            deliver(cx);
        }
    }
    assert_eq!(sum.into_inner(), count * (count + 1) / 2);
}
