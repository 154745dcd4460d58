//! One round: starts every thread, disturbs them, lets them finish, and balances the books.

use core::{sync::atomic::Ordering::Relaxed, time::Duration};

use fastrand::Rng;
use heapless::Vec;
use threadbare::{
    Context, Runnable, WaitError,
    channel::{RecvError, lanes, mpsc, spsc},
    task::{Backlog, NamedThread, TaskError, Worker},
    thread::{JoinError, JoinHandle, Slot, room_for},
};

use crate::{
    MOST_THREADS,
    ledger::{self, Fate, InOrder, Parcel},
    player::{MUTEX, Outlets, Player},
    tasks::{Errands, NAMED, PERMITS, POOL, SEMAPHORE, TASKS},
};

type Crowd<R> = Vec<(usize, JoinHandle<'static, R>), MOST_THREADS>;

static SLOTS: [Slot<{ 128 << 10 }, { room_for::<Player>() }>; MOST_THREADS] =
    [const { Slot::new() }; _];
static FROM_PREVIOUS: [spsc::Channel<Parcel, 3>; MOST_THREADS] =
    [const { spsc::Channel::new() }; _];
static FROM_EARLIER: [mpsc::Channel<Parcel, 2>; MOST_THREADS] = [const { mpsc::Channel::new() }; _];
static TO_MAIN: lanes::Channel<Parcel, MOST_THREADS, 1> = lanes::Channel::new();

/// How many seconds of running may pass with no parcel arriving anywhere.
const PATIENCE: u32 = 60;

/// Plays a round with `threads` threads, and returns how many it stopped and restarted.
pub fn play(cx: &Context, rng: &mut Rng, threads: usize) -> u64 {
    // At least two, since the last worker to stop takes the coroutines with it.
    let workers = rng.usize(2..=threads / 3);
    let crew = (0..workers).map(|_| TASKS.worker()).chain([POOL.worker()]);
    let mut crew: Crowd<Worker> = (1..).zip(crew).map(|(at, it)| start(cx, at, it)).collect();
    let (_, mut named) = start::<NamedThread<InOrder>>(cx, 0, NAMED.thread(InOrder::new));
    let (lanes, mut arrivals) = TO_MAIN.split().unwrap();
    let mut players = start_players(cx, rng, lanes, crew.len() + 1..threads);

    let (mut order, mut restarts) = (InOrder::new(), 0);
    for _ in 0..rng.u8(..100) {
        let soon = &cx.timeout(Duration::from_micros(rng.u64(..500)));
        arrivals.iter(soon).take(threads).for_each(|parcel| order.take(parcel, Fate::Received));
        let restarted = if rng.u8(..4) == 0 {
            disturb(cx, rng, &mut crew)
        } else {
            disturb(cx, rng, &mut players)
        };
        restarts += u64::from(restarted);
    }
    // From here on nothing hides a lost wake-up.
    while let Some(parcel) = patiently(cx, "the players", |cx| match arrivals.recv(cx) {
        Err(RecvError::Wait(WaitError::TimedOut)) => None,
        received => Some(received.ok()),
    }) {
        order.take(parcel, Fate::Received);
    }
    let finished = players.iter_mut().map(|(_, player)| join(cx, player));
    let locks = finished.inspect(|player| assert!(player.is_done())).map(|it| it.locks).sum();

    let backlog = [Backlog::Drain, Backlog::Abandon][rng.usize(..2)];
    ledger::ABANDONING.store(backlog == Backlog::Abandon, Relaxed);
    patiently(cx, "the shutdown", |cx| match TASKS.shut_down(cx, backlog).map_err(|it| it.cause) {
        Err(TaskError::Wait(WaitError::TimedOut)) => None,
        done => Some(done),
    })
    .unwrap();
    crew.iter_mut().for_each(|(_, worker)| _ = join(cx, worker));
    join(cx, &mut named);
    ledger::ABANDONING.store(false, Relaxed);

    ledger::balance();
    assert_eq!(MUTEX.lock(cx, core::mem::take), Ok(locks));
    assert_eq!((TASKS.slots_in_use(), SEMAPHORE.permits()), (0, PERMITS));
    restarts
}

fn start<R: Runnable + 'static>(
    cx: &Context,
    slot: usize,
    runnable: R,
) -> (usize, JoinHandle<'static, R>) {
    (slot, SLOTS[slot].start(cx, "soak", runnable).unwrap())
}

/// Starts them last first, so that each finds the channels of the later ones open.
fn start_players(
    cx: &Context,
    rng: &mut Rng,
    lanes: [lanes::Sender<'static, Parcel>; MOST_THREADS],
    slots: core::ops::Range<usize>,
) -> Crowd<Player> {
    let (mut next, mut later) = (None, Vec::<mpsc::Sender<'_, _>, MOST_THREADS>::new());
    let most_moves = 1 << rng.u32(..12);
    let each = |(slot, main): (usize, _)| {
        let (to_this, previous) = FROM_PREVIOUS[slot].split().unwrap();
        let (shared, earlier) = FROM_EARLIER[slot].split().unwrap();
        // Of two picks the first is taken, so that some channels have many senders.
        let pick = (0..2).filter_map(|_| rng.choice(0..later.len())).min();
        let outlets =
            Outlets { next: next.replace(to_this), later: pick.map(|at| later[at].clone()), main };
        later.push(shared).unwrap();
        let player = Player {
            number: slot as u8,
            rng: rng.fork(),
            moves_left: rng.u32(..=most_moves),
            outlets: Some(outlets),
            previous: (previous, InOrder::new()),
            earlier: (earlier, InOrder::new()),
            errands: Errands::default(),
            locks: 0,
        };
        start(cx, slot, player)
    };
    slots.rev().zip(lanes).map(each).collect()
}

/// Suspends one thread for a moment, or stops and restarts it. Returns whether it restarted it.
fn disturb<R: Runnable + 'static>(cx: &Context, rng: &mut Rng, crowd: &mut Crowd<R>) -> bool {
    let victim = rng.usize(..crowd.len());
    let (slot, thread) = &mut crowd[victim];
    let way = rng.u8(..4);
    if way < 2 {
        thread.suspend();
        cx.sleep(Duration::from_micros(rng.u64(..100))).unwrap();
    }
    match way {
        0 => {
            thread.resume();
            return false;
        }
        1 | 2 => thread.stop(),
        _ => thread.stop_token().stop_from_interrupt(),
    }
    (_, *thread) = start(cx, *slot, join(cx, thread));
    true
}

fn join<R: Runnable>(cx: &Context, thread: &mut JoinHandle<'_, R>) -> R {
    let joined = patiently(cx, "a join", |cx| match thread.join(cx) {
        Err(JoinError::Wait(WaitError::TimedOut)) => None,
        joined => Some(joined),
    });
    joined.unwrap().runnable
}

/// Repeats a wait of one second. Counting those, and not the clock, lets the process be paused.
fn patiently<T>(cx: &Context, what: &str, mut wait: impl FnMut(&Context) -> Option<T>) -> T {
    let (mut progress, mut idle) = (ledger::progress(), 0);
    loop {
        if let Some(result) = wait(&cx.timeout(Duration::from_secs(1))) {
            return result;
        }
        let before = core::mem::replace(&mut progress, ledger::progress());
        idle = if progress == before { idle + 1 } else { 0 };
        if idle == PATIENCE {
            // Unwinding would wait for the threads that hang.
            board::eprintln!("nothing has moved for {PATIENCE} s, waiting for {what}");
            board::exit(1);
        }
    }
}
