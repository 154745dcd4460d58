//! What the conformance suite cannot ask of our own kernel.
//!
//! | Argument | Does |
//! | --- | --- |
//! | none | Runs the tests |
//! | `recurse`, `masked`, `buffer` | Has the thread `deep` overflow its stack in that way |
//! | `stray` | Faults for another reason |
//! | `debug` | Leaves threads in several states, and calls `ready_for_the_debugger` |
#![no_std]
#![no_main]

use core::{
    hint::black_box,
    sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst},
    time::Duration,
};

use board::{Timer, kernel::Board};
use threadbare::{
    Affinity, Context, Instant, Priority, WaitError,
    channel::spsc::Channel,
    sync::Event,
    thread::{self, Config, PortError, Slot, SpawnCause},
};
use threadbare_kernel::Chip;

board::main!(main);

static SLOTS: [Slot<1024>; 3] = [const { Slot::new() }; _];

const MILLISECOND: Duration = Duration::from_millis(1);

fn main(cx: &Context) -> u8 {
    match board::args().next() {
        None => {}
        Some("debug") => return for_the_debugger(cx),
        Some(how) => return overflow(cx, how),
    }
    // The tests of order need their threads on one core.
    cx.set_affinity(Affinity::only(0)).unwrap();
    firmware::run_tests!(
        cx,
        Duration::from_secs(60),
        [
            all_32_priorities_are_distinct,
            equals_take_turns_only_on_request,
            timeouts_end_in_the_order_of_their_deadlines,
            the_clock_keeps_time_across_its_wraps,
            an_idle_core_wakes_only_for_its_deadline,
        ]
    );
    #[cfg(target_abi = "eabihf")]
    firmware::run_tests!(cx, Duration::from_secs(60), [preemption_keeps_the_fpu_registers,]);
    #[cfg(target_arch = "arm")]
    if Board::CEILING != 0 {
        firmware::run_tests!(cx, Duration::from_secs(60), [the_lock_masks_only_up_to_the_ceiling,]);
    }
    if Board::CORES > 1 {
        firmware::run_tests!(
            cx,
            Duration::from_secs(100),
            [threads_change_cores_as_they_wake_each_other,]
        );
    }
    0
}

fn pinned(priority: Priority) -> Config {
    Config::new("test").priority(priority).affinity(Affinity::only(0))
}

/// Adds a digit to a number. Its callers share a core, and do not preempt each other.
fn note(digits: &AtomicU32, digit: u32) {
    digits.store(digits.load(SeqCst) * 10 + digit, SeqCst);
}

fn all_32_priorities_are_distinct(cx: &Context) {
    for level in 1..32 {
        let (go, has_run) = (Event::auto_reset(), AtomicBool::new(false));
        cx.set_priority(Priority::Fifo(level - 1)).unwrap();
        thread::scope(|scope| {
            let wait = |cx: &Context| has_run.store(go.wait(cx).is_ok(), SeqCst);
            let _urgent = scope.spawn(cx, &SLOTS[0], pinned(Priority::Fifo(level)), wait).unwrap();
            go.set();
            assert!(has_run.load(SeqCst), "{level} did not preempt the level below");
        });
    }
    let refused = Err(PortError::PriorityOutOfRange { min: 0, max: 31 });
    assert_eq!(cx.set_priority(Priority::Fifo(32)), refused);
    cx.set_priority(Priority::Normal).unwrap();
}

fn equals_take_turns_only_on_request(cx: &Context) {
    // How often two busy equals see that the other has run, in 100 ms.
    let turns = |priority| {
        let (last, turns, go) = (&AtomicU32::new(0), &AtomicU32::new(0), &Event::manual_reset());
        let busy = |own| {
            move |cx: &Context| {
                go.wait(&cx.shielded()).unwrap();
                while !cx.is_stopped() {
                    if last.load(SeqCst) != own {
                        last.store(own, SeqCst);
                        turns.store(turns.load(SeqCst) + 1, SeqCst);
                    }
                }
            }
        };
        thread::scope(|scope| {
            let first =
                scope.spawn(cx, &SLOTS[0], pinned(priority), busy(1)).map_err(|it| it.cause)?;
            let second =
                scope.spawn(cx, &SLOTS[1], pinned(priority), busy(2)).map_err(|it| it.cause)?;
            go.set();
            let give_up = Instant::after(100 * MILLISECOND);
            cx.sleep(100 * MILLISECOND).unwrap();
            // On the host's clock a core may not get to run for a while.
            while Board::CORES > 1
                && turns.load(SeqCst) == 0
                && Instant::now() < give_up + Duration::from_secs(20)
            {
                cx.sleep(100 * MILLISECOND).unwrap();
            }
            first.stop();
            second.stop();
            Ok(turns.load(SeqCst))
        })
    };
    assert_eq!(turns(Priority::Fifo(3)), Ok(1));
    match (Board::TIME_SLICE, turns(Priority::RoundRobin(3))) {
        (None, refusal) => assert_eq!(refusal, Err(SpawnCause::Port(PortError::Unsupported))),
        (Some(_), _) if Board::CORES > 1 => {}
        (Some(slice), turns) => {
            let slices = (100 * MILLISECOND).div_duration_f32(slice) as u32;
            assert!(turns.unwrap().abs_diff(slices) <= 1, "{turns:?} turns in {slices} slices");
        }
    }
}

fn timeouts_end_in_the_order_of_their_deadlines(cx: &Context) {
    for order in [[1, 2, 3], [3, 2, 1], [2, 3, 1], [1, 3, 2]] {
        // On the host's clock, starting the threads may take any time.
        let unit = if Board::CORES > 1 { 200 * MILLISECOND } else { 10 * MILLISECOND };
        let (ended, start) = (&AtomicU32::new(0), Instant::now());
        let is_in_time = thread::scope(|scope| {
            let threads = [0, 1, 2].map(|index| {
                let sleep = move |cx: &Context| {
                    let due = start + unit * order[index];
                    assert_eq!(Event::auto_reset().wait(&cx.until(due)), Err(WaitError::TimedOut));
                    note(ended, order[index]);
                };
                scope.spawn(cx, &SLOTS[index], pinned(Priority::Fifo(20)), sleep).unwrap()
            });
            let is_in_time = start.elapsed() < unit;
            threads.into_iter().for_each(|mut thread| _ = thread.join(cx).unwrap());
            is_in_time
        });
        assert!(ended.load(SeqCst) == 123 || Board::CORES > 1 && !is_in_time);
    }
}

/// `SysTick` wraps every 2^24 cycles, which is within 1.1 s on each board.
fn the_clock_keeps_time_across_its_wraps(cx: &Context) {
    // QEMU drops some of a timer's interrupts as it skips idle time, so the core never idles.
    let spin = |cx: &Context| while Board::CORES == 1 && !cx.is_stopped() {};
    let _busy = SLOTS[0].spawn(cx, pinned(Priority::Lowest), spin).unwrap();
    let (beats, period) = (AtomicU32::new(0), 10 * MILLISECOND);
    let beat = || beats.store(beats.load(SeqCst) + 1, SeqCst);
    let elapsed = Timer::get().unwrap().during(period, beat, || {
        let (start, mut last) = (Instant::now(), Instant::now());
        // A wrap passes with interrupts masked and the clock being read all the time, then one in a sleep.
        board::masked(&mut || {
            while Board::CORES == 1 && last < start + 1100 * MILLISECOND {
                let now = Instant::now();
                assert!(last <= now && now < last + MILLISECOND, "the clock jumped");
                last = now;
                (0..black_box(500)).for_each(|round| _ = black_box(round));
            }
        });
        let start = Instant::now();
        beats.store(0, SeqCst);
        cx.sleep(1100 * MILLISECOND).unwrap();
        // Each of these cuts a period short.
        (0..500).for_each(|_| cx.sleep(MILLISECOND).unwrap());
        start.elapsed()
    });
    let (beats, expected) = (beats.load(SeqCst), elapsed.div_duration_f32(period) as u32);
    // A timer on the host's clock loses the beats that QEMU has no time for.
    assert!(
        beats <= expected + 1 && (Board::CORES > 1 || beats + 2 >= expected),
        "{beats} in {elapsed:?}"
    );
}

fn an_idle_core_wakes_only_for_its_deadline(cx: &Context) {
    cx.sleep(20 * MILLISECOND).unwrap();
    let before = board::kernel::sleeps();
    cx.sleep(500 * MILLISECOND).unwrap();
    let sleeps = board::kernel::sleeps() - before;
    assert!((1..=4).contains(&sleeps), "it went to sleep {sleeps} times");
}

#[cfg(target_abi = "eabihf")]
fn preemption_keeps_the_fpu_registers(cx: &Context) {
    /// Fills `s0` to `s31` and the rounding mode, spins, and sees that all are as they were.
    fn hold(seed: u32, spins: u32) {
        let (before, mut after) =
            (core::array::from_fn::<_, 32, _>(|n| seed << 8 | n as u32), [0; 32]);
        let (mode, mode_after): (u32, u32);
        mode = (seed & 3) << 22;
        // SAFETY: it names each register that it changes, and restores `FPSCR`.
        unsafe {
            core::arch::asm!(
                "vmrs r12, fpscr",
                "vmsr fpscr, r3",
                "vldm r0, {{s0-s31}}",
                "2: subs r2, #1",
                "bne 2b",
                "vstm r1, {{s0-s31}}",
                "vmrs r3, fpscr",
                "vmsr fpscr, r12",
                in("r0") &raw const before, in("r1") &raw mut after, in("r2") spins,
                inout("r3") mode => mode_after,
                out("d8") _, out("d9") _, out("d10") _, out("d11") _,
                out("d12") _, out("d13") _, out("d14") _, out("d15") _,
                clobber_abi("C"),
            );
        }
        assert_eq!((after, mode_after & 3 << 22), (before, mode));
    }

    // A handler that uses the FPU on every other call wakes a thread that does, and one that does not.
    let (ticks, wakes) = ([const { Event::auto_reset() }; 2], AtomicU32::new(0));
    let mut calls = 0;
    let handler = || {
        calls += 1;
        if calls % 2 == 0 {
            hold(1, 1);
        }
        ticks[usize::from(calls % 3 == 0)].set();
    };
    let float = |cx: &Context| {
        while ticks[0].wait(cx).is_ok() {
            hold(2, 1500);
            wakes.fetch_add(1, SeqCst);
        }
    };
    let whole = |cx: &Context| while ticks[1].wait(cx).is_ok() {};
    thread::scope(|scope| {
        let float = scope.spawn(cx, &SLOTS[0], pinned(Priority::High), float).unwrap();
        let whole = scope.spawn(cx, &SLOTS[1], pinned(Priority::Highest), whole).unwrap();
        // The others put back `s16` to `s31` before they wait. An equal loses its turn while it holds them.
        let rival = |cx: &Context| {
            while !cx.is_stopped() {
                hold(4, 20_000);
            }
        };
        let rival = scope.spawn(cx, &SLOTS[2], pinned(Priority::Normal), rival).unwrap();
        Timer::get().unwrap().during(Duration::from_micros(137), handler, || hold(3, 200_000));
        drop((float, whole, rival));
    });
    assert!(wakes.load(SeqCst) > 10);
}

#[cfg(target_arch = "arm")]
fn the_lock_masks_only_up_to_the_ceiling(_: &Context) {
    use cortex_m::{Peripherals, asm, peripheral::NVIC};

    for (priority, is_masked) in [(Board::CEILING, true), (Board::CEILING / 2, false)] {
        // SAFETY: the handler is only ever pended here, where this core holds the lock.
        let enter = || unsafe {
            Peripherals::steal().NVIC.set_priority(board::TIMER_INTERRUPT, priority);
            NVIC::pend(board::TIMER_INTERRUPT);
            asm::dsb();
            asm::isb();
        };
        Timer::get().unwrap().during(
            Duration::from_secs(60),
            || (),
            || {
                board::masked(&mut || {
                    enter();
                    assert_eq!(NVIC::is_pending(board::TIMER_INTERRUPT), is_masked);
                });
            },
        );
    }
}

fn threads_change_cores_as_they_wake_each_other(cx: &Context) {
    const ROUNDS: u32 = 300;
    let (there, back) = (Channel::<u32, 1>::new(), Channel::<u32, 1>::new());
    let ((mut ping, mut pinged), (mut pong, mut ponged)) =
        (there.split().unwrap(), back.split().unwrap());
    let move_to = |cx: &Context, core: u32| {
        cx.set_affinity(Affinity::only(core as usize % 2)).unwrap();
        assert_eq!(Board::core(), core as usize % 2);
    };
    thread::scope(|scope| {
        let echo = |cx: &Context| {
            for item in pinged.iter(cx) {
                move_to(cx, item / 2);
                pong.send(cx, item).unwrap();
            }
        };
        let _echo = scope.spawn(cx, &SLOTS[0], "echo", echo).unwrap();
        for item in 0..ROUNDS {
            ping.send(cx, item).unwrap();
            move_to(cx, item);
            assert_eq!(ponged.recv(cx), Ok(item));
        }
    });
}

fn overflow(cx: &Context, how: &'static str) -> u8 {
    /// Where no hardware guards the stack, the thread writes below it before it is caught.
    #[repr(C)]
    struct Padded([AtomicU32; 256], Slot<1024>);
    static DEEP: Padded = Padded([const { AtomicU32::new(0) }; _], Slot::new());

    #[inline(never)]
    fn recurse(from: usize) {
        let frame = black_box([1_u32; 2]);
        if from - (&raw const frame).addr() < 1400 {
            recurse(from);
        }
        black_box(&frame);
    }

    #[inline(never)]
    fn fill() {
        black_box(&mut [1_u8; 1200]);
    }

    let deep = move |cx: &Context| {
        let from = (&raw const cx).addr();
        match how {
            "recurse" => recurse(from),
            "masked" => board::masked(&mut || recurse(from)),
            "buffer" => fill(),
            // SAFETY: none, since nothing can be executed there. It faults.
            _ => unsafe { core::mem::transmute::<usize, fn()>(0xe000_0001)() },
        }
        board::println!("it went on");
        _ = cx.sleep(MILLISECOND);
    };
    _ = DEEP.1.spawn(cx, "deep", deep).unwrap().join(cx);
    0
}

fn for_the_debugger(cx: &Context) -> u8 {
    #[inline(never)]
    fn wait_for_ever(cx: &Context) {
        _ = black_box(cx.sleep(Duration::MAX));
    }

    #[inline(never)]
    fn keep_busy(cx: &Context) {
        while !black_box(cx).is_stopped() {}
    }

    #[inline(never)]
    #[unsafe(no_mangle)]
    fn ready_for_the_debugger() {
        black_box(());
    }

    let name = threadbare_platform::Name::new("sleeper").numbered(7);
    let mut sleeper = Config::new("").priority(Priority::High);
    sleeper.name = name;
    let _sleeper = SLOTS[0].spawn(cx, sleeper, wait_for_ever).unwrap();
    let busy = Config::new("busy").priority(Priority::Fifo(3));
    let _busy = SLOTS[1].spawn(cx, busy, keep_busy).unwrap();
    cx.sleep(MILLISECOND).unwrap();
    ready_for_the_debugger();
    0
}
