//! Counts instructions by `SysTick`, which QEMU advances by several ticks for each.

use core::{
    arch::asm,
    hint::black_box,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::Duration,
};

use board::Timer;
use cortex_m::{
    Peripherals,
    peripheral::{NVIC, SYST, syst::SystClkSource},
};
use firmware::freertos::Notification;
use threadbare::{
    Context, Priority,
    thread::{self, Config, Slot},
};

/// Eight laps of each queue, so that the rounds that wrap have their true weight.
const ROUNDS: u32 = 64;
/// The item of one more round, which is not counted: a thread leaves its loop in it.
const LAST: u32 = ROUNDS + 1;

const TICKS: u32 = 0xff_ffff;

/// Takes an item, and returns an item or 1 for success. It is opaque to the code that counts it.
pub type Operation<'a> = &'a mut (dyn FnMut(u32) -> u32 + Send);
/// The same, on the main thread.
pub type Local<'a> = &'a mut dyn FnMut(u32) -> u32;
/// One round of a thread that is more urgent than the main one.
pub type Urgent<'a> = &'a mut (dyn FnMut(&Context) -> u32 + Send);

static SLOT: Slot<2048> = Slot::new();

pub struct Meter<'a> {
    cx: &'a Context<'a>,
    ticks_in_1000: u32,
    /// What counting an operation that does nothing gives.
    overhead: u32,
    /// Whether one round is enough, with all of its work inside [`ticks`].
    is_traced: bool,
}

impl<'a> Meter<'a> {
    /// Takes `SysTick` from the kernel, whose tick would add to the counts.
    pub fn new(cx: &'a Context<'a>) -> Self {
        let is_traced = board::args().any(|argument| argument == "--trace");
        // SAFETY: nothing here waits for a time, so the kernel can do without.
        let mut systick = unsafe { Peripherals::steal() }.SYST;
        systick.disable_interrupt();
        systick.set_reload(TICKS);
        systick.clear_current();
        systick.set_clock_source(SystClkSource::Core);
        systick.enable_counter();
        while SYST::get_current() == 0 {}

        let (empty, _) = ticks(&mut |item| item, 0);
        let nops = &mut |item| {
            // SAFETY: they do nothing.
            unsafe { asm!(".rept 1000", "nop", ".endr", options(nomem, nostack, preserves_flags)) };
            item
        };
        let ticks_in_1000 = ticks(nops, 0).0 - empty;
        assert!(ticks_in_1000 > 10_000, "run this with `-icount shift=10`");
        let mut meter = Self { cx, ticks_in_1000, overhead: 0, is_traced };
        meter.overhead = meter.instructions(empty);
        meter
    }

    fn instructions(&self, ticks: u32) -> u32 {
        (ticks * 1000 + self.ticks_in_1000 / 2) / self.ticks_in_1000
    }

    fn count(&self, (ticks, result): (u32, u32), expected: u32) -> u32 {
        assert_eq!(result, expected, "the operation did not do its work");
        self.instructions(ticks) - self.overhead
    }

    /// Puts an item in and takes it out.
    pub fn pair(&self, put: Local, take: Local) -> Total {
        self.total(|item| self.count(ticks(put, item), 1) + self.count(ticks(take, 0), item))
    }

    /// Sends from a real interrupt.
    pub fn isr_send(&self, send: Operation, take: Local) -> Total {
        self.total(|item| {
            let mut sent = (0, 0);
            in_handler(|| sent = ticks(send, item));
            assert_eq!(take(0), item);
            self.count(sent, 1)
        })
    }

    /// From a handler's call of `send` until `receive` has returned the item.
    pub fn isr_wake(&self, send: Operation, receive: Urgent) -> Total {
        let [sent, woken, received] = &[const { AtomicU32::new(0) }; 3];
        let note = &mut |cx: &Context| {
            let item = receive(cx);
            woken.store(SYST::get_current(), Relaxed);
            received.store(item, Relaxed);
            item
        };
        self.beside(Priority::High, note, || {
            self.total(|item| {
                if self.is_traced {
                    in_handler(|| _ = ticks(send, item));
                    return 0;
                }
                in_handler(|| {
                    sent.store(SYST::get_current(), Relaxed);
                    send(item);
                });
                let ticks = sent.load(Relaxed).wrapping_sub(woken.load(Relaxed)) & TICKS;
                self.count((ticks, received.load(Relaxed)), item)
            })
        })
    }

    /// All of `call`, which sends an item and waits for `echo` to return it.
    pub fn round_trip(&self, call: Local, echo: Urgent) -> Total {
        self.beside(Priority::High, echo, || self.each(call))
    }

    /// All of `call`, which returns its item.
    pub fn each(&self, call: Local) -> Total {
        self.total(|item| self.count(ticks(call, item), item))
    }

    /// From one thread's call of `yield_now` until an equal's has returned: half of a round trip.
    pub fn yielding(&self, yield_now: impl Fn() + Sync) -> Total {
        static TURN: AtomicU32 = AtomicU32::new(0);
        let other = |_: &Context| {
            while TURN.load(Relaxed) != LAST {
                TURN.store(0, Relaxed);
                yield_now();
            }
            LAST
        };
        TURN.store(0, Relaxed);
        let Total(sum) = self.beside(Priority::Normal, &mut { other }, || {
            yield_now();
            self.total(|item| {
                TURN.store(item, Relaxed);
                let call = &mut |item| {
                    yield_now();
                    item
                };
                let counted = self.count(ticks(call, item), item);
                assert!(item == LAST || TURN.load(Relaxed) == 0, "the equal did not run");
                counted
            })
        });
        Total(sum / 2)
    }

    /// The notification of every urgent thread, which may be given only while one runs.
    pub fn urgent_task(&self) -> Notification {
        // SAFETY: a task's handle is its place in the slot, which they all share.
        self.on_urgent_thread(|| unsafe { Notification::own() })
    }

    /// Calls `body` on a thread in the slot of the urgent ones.
    pub fn on_urgent_thread<T: Send + 'static>(&self, body: fn() -> T) -> T {
        SLOT.spawn(self.cx, "urgent", move |_| body()).unwrap().join(self.cx).unwrap().output
    }

    fn total(&self, mut round: impl FnMut(u32) -> u32) -> Total {
        let sum = (1..=if self.is_traced { 1 } else { ROUNDS }).map(&mut round).sum();
        round(LAST);
        Total(sum)
    }

    fn beside(&self, priority: Priority, round: Urgent, body: impl FnOnce() -> Total) -> Total {
        let config = Config::new("urgent").priority(priority);
        let round = black_box(round);
        let run = |cx: &Context| while round(cx) != LAST {};
        thread::scope(|scope| {
            let _urgent = scope.spawn(self.cx, &SLOT, config, run).unwrap();
            body()
        })
    }
}

/// The instructions of all rounds. It prints as their mean.
#[derive(Clone, Copy)]
pub struct Total(u32);

impl core::fmt::Display for Total {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "{}.{:02}", self.0 / ROUNDS, self.0 % ROUNDS * 100 / ROUNDS)
    }
}

#[inline(never)]
#[unsafe(export_name = "count_ticks")] // A trace looks for it.
fn ticks(operation: Local, item: u32) -> (u32, u32) {
    let operation = black_box(operation);
    let start = SYST::get_current();
    let result = operation(item);
    (start.wrapping_sub(SYST::get_current()) & TICKS, result)
}

/// Calls `handler` once, from the board's timer interrupt.
fn in_handler(handler: impl FnMut() + Send) {
    Timer::get().unwrap().during(Duration::from_secs(60), handler, || {
        NVIC::pend(board::TIMER_INTERRUPT);
        cortex_m::asm::dsb();
        cortex_m::asm::isb();
    });
}
