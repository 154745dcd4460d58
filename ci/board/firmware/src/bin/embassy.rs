//! Tests channels between a real interrupt and a task of Embassy's executor.
#![no_std]
#![no_main]

use core::{
    cell::RefCell,
    future::poll_fn,
    pin::pin,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::Duration,
};

use board::{Timer, print, println};
use critical_section::Mutex;
use embassy_executor::Executor;
use static_cell::StaticCell;
use threadbare::{
    Context, Selected,
    channel::{mpsc, spsc},
    future::select,
    sync::Semaphore,
};

board::main!(main);

const ITEMS: u32 = 1000;
const TIMER: Timer = Timer::get().unwrap();

static UP: mpsc::Channel<u32, 1> = mpsc::Channel::new();
static DOWN: spsc::Channel<u32, 2> = spsc::Channel::new();
static HANDLERS_END: Mutex<RefCell<Option<spsc::Receiver<u32>>>> = Mutex::new(RefCell::new(None));
static PERMITS: Semaphore = Semaphore::new(0);
/// The next item that the handler sends, or expects.
static NEXT: AtomicU32 = AtomicU32::new(0);
static INTERRUPTS: AtomicU32 = AtomicU32::new(0);

fn main(_: &Context) -> u8 {
    static EXECUTOR: StaticCell<Executor> = StaticCell::new();
    EXECUTOR.init(Executor::new()).run(|spawner| spawner.spawn(tests().unwrap()))
}

#[embassy_executor::task]
async fn tests() {
    check("a_task_receives_from_a_handler", send, receive_all()).await;
    check("a_task_sends_to_a_handler", receive, send_all()).await;
    check("a_select_drops_no_item_and_no_permit", send_and_release, select_all()).await;
    println!("3 passed, 0 failed, 0 skipped");
    board::exit(0);
}

/// Runs a test beside its handler. The task must sleep between interrupts, and not spin.
async fn check(name: &str, handler: fn(), test: impl Future<Output = ()>) {
    print!("{name} ... ");
    let (mut test, mut polls) = (pin!(test), 0);
    NEXT.store(0, Relaxed);
    INTERRUPTS.store(0, Relaxed);
    let counted = poll_fn(|task| {
        if polls == 0 {
            TIMER.start(Duration::from_micros(50), handler);
        }
        polls += 1;
        test.as_mut().poll(task)
    });
    counted.await;
    TIMER.stop();
    assert!((ITEMS / 4..=2 * INTERRUPTS.load(Relaxed) + 1).contains(&polls));
    println!("ok");
}

/// Counts an interrupt, as the watchdog, and returns the next item until all have passed.
fn next() -> Option<u32> {
    assert!(INTERRUPTS.fetch_add(1, Relaxed) < 10 * ITEMS, "a wake-up was lost");
    Some(NEXT.load(Relaxed)).filter(|&item| item < ITEMS)
}

fn send() {
    if next().is_some_and(|item| UP.try_send(item).is_ok()) {
        NEXT.fetch_add(1, Relaxed);
    }
}

async fn receive_all() {
    let (_tx, mut rx) = UP.split().unwrap();
    for item in 0..ITEMS {
        assert_eq!(rx.recv_async().await, Ok(item));
        // Each wait begins a little later in the timer's period than the last.
        (0..item).for_each(|step| _ = core::hint::black_box(step));
    }
}

fn receive() {
    let expected = next();
    let item =
        critical_section::with(|cs| HANDLERS_END.borrow_ref_mut(cs).as_mut()?.try_recv().ok());
    if item.is_some() {
        assert_eq!(item, expected);
        NEXT.fetch_add(1, Relaxed);
    }
}

async fn send_all() {
    let (mut tx, rx) = DOWN.split().unwrap();
    critical_section::with(|cs| HANDLERS_END.replace(cs, Some(rx)));
    for item in 0..ITEMS {
        tx.send_async(&mut Some(item)).await.unwrap();
    }
    assert!(NEXT.load(Relaxed) >= ITEMS - 2);
}

fn send_and_release() {
    let before = NEXT.load(Relaxed);
    send();
    PERMITS.release((NEXT.load(Relaxed) - before) as usize).unwrap();
}

async fn select_all() {
    let (_tx, mut rx) = UP.split().unwrap();
    let (mut items, mut permits) = (0..ITEMS, 0);
    while !items.is_empty() || permits < ITEMS {
        match select((&PERMITS, &mut rx)).await {
            Selected::First(()) => permits += 1,
            Selected::Second(item) => assert_eq!(item.ok(), items.next()),
        }
    }
    assert_eq!(PERMITS.permits(), 0);
}
