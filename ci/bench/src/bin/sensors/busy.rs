//! Coroutines that wait for one another, and not for the clock.

use bench::{Bench, Case, Sample, attached};
use threadbare::{
    Context,
    channel::spsc,
    future::yield_now,
    task::{Coroutines, Scheduler},
};
use tokio::{runtime, sync::mpsc};

use super::Threads;

static TASKS: Scheduler<1024> = Scheduler::new();
static FUTURES: Coroutines<1024, 512> = Coroutines::new();

pub fn cases(bench: &mut Bench) {
    exchange(bench);
    brood::<1000, 0>(bench, "shape.sensors.spawn");
    brood::<100, 199>(bench, "shape.sensors.yield");
}

/// Times the future that `ours` makes as a coroutine, and that of `theirs` as a task of Tokio's.
fn compare<A, B>(case: Case<'_>, ours: fn() -> A, theirs: fn() -> B)
where
    A: Future<Output = u64> + Send + 'static,
    B: Future<Output = u64> + Send + 'static,
{
    let ours = move |workers| {
        attached(|cx: &Context| {
            let _threads = Threads::start(cx, TASKS.workers(workers)).expect("they start");
            Sample::time(|| {
                let mut lead = TASKS.spawn_future(&FUTURES, ours()).expect("there is room");
                cx.block_on(lead.wait_async()).expect("nothing stops it").expect("it ends")
            })
        })
    };
    let tokio = move |mut builder: runtime::Builder| {
        let runtime = builder.build().expect("it starts");
        Sample::time(|| runtime.block_on(runtime.spawn(theirs())).expect("it ends"))
    };
    case.ours(move || ours(None))
        .reference("threadbare, one worker", move || ours(Some(1)))
        .peer("tokio, one thread", move || tokio(runtime::Builder::new_current_thread()))
        .peer("tokio, all cores", move || tokio(runtime::Builder::new_multi_thread()))
        .run();
}

/// Two coroutines that wake each other through channels.
fn exchange(bench: &mut Bench) {
    const TRIPS: u64 = 20_000;
    static LINES: [spsc::Channel<u64, 1>; 2] = [const { spsc::Channel::new() }; 2];

    let Some(case) = bench.case("shape.sensors.exchange") else { return };
    let ours = || async {
        let [(mut ask, mut asked), (mut answer, mut answers)] =
            LINES.each_ref().map(|line| line.split().expect("the last sample has ended"));
        let echo = async move {
            while let Ok(count) = asked.recv_async().await {
                answer.send_async(&mut Some(count + 1)).await.expect("it is open");
            }
        };
        TASKS.spawn_future(&FUTURES, echo).expect("there is room");
        let mut count = 0;
        for _ in 0..TRIPS {
            ask.send_async(&mut Some(count)).await.expect("it is open");
            count = answers.recv_async().await.expect("it is open");
        }
        count
    };
    let tokio = || async {
        let [(ask, mut asked), (answer, mut answers)] = [1; 2].map(mpsc::channel::<u64>);
        tokio::spawn(async move {
            while let Some(count) = asked.recv().await {
                answer.send(count + 1).await.expect("it is open");
            }
        });
        let mut count = 0;
        for _ in 0..TRIPS {
            ask.send(count).await.expect("it is open");
            count = answers.recv().await.expect("it is open");
        }
        count
    };
    compare(case.work(2 * TRIPS, "wake-up", TRIPS), ours, tokio);
}

/// Spawns `COUNT` coroutines that each yield so often, and awaits them, again and again.
fn brood<const COUNT: u64, const YIELDS: u64>(bench: &mut Bench, name: &str) {
    const POLLS: u64 = 20_000;

    /// The same for both, given how to spawn, to yield and to await a handle.
    macro_rules! lead {
        ($spawn:expr, $give_way:expr, |$task:ident| $join:expr) => {
            || async {
                let mut polls = 0;
                while polls < POLLS {
                    let child = || async {
                        for _ in 0..YIELDS {
                            $give_way.await;
                        }
                        YIELDS + 1
                    };
                    for $task in &mut Vec::from_iter((0..COUNT).map(|_| $spawn(child()))) {
                        polls += $join.await.expect("it ends");
                    }
                }
                polls
            }
        };
    }

    let Some(case) = bench.case(name) else { return };
    compare(
        case.work(POLLS, "poll", POLLS),
        lead!(
            |child| TASKS.spawn_future(&FUTURES, child).expect("there is room"),
            yield_now(),
            |task| task.wait_async()
        ),
        lead!(tokio::spawn, tokio::task::yield_now(), |task| task),
    );
}
