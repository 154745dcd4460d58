//! Tests what is particular to bare AArch64 cores. With an argument, a thread overflows its stack.
#![no_std]
#![no_main]

use core::{
    array,
    hint::{black_box, spin_loop},
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::Duration,
};

use aarch64_cpu::registers::{CurrentEL, MPIDR_EL1, Readable, SCTLR_EL1};
use board::Timer;
use threadbare::{
    Affinity, Context, CoreSet, Instant,
    sync::Event,
    thread::{self, Config, PortError, Slot, SpawnCause, State},
};
use threadbare_aarch64::wake_ups;

board::main!(main);

const CORES: usize = 8;
const OTHERS: usize = CORES - 1;

static SLOTS: [Slot<16384>; CORES] = [const { Slot::new() }; _];

fn main(cx: &Context) -> u8 {
    if board::args().next().is_some() {
        overflow(cx);
    }
    firmware::run_tests!(
        cx,
        Duration::from_secs(60),
        [
            the_mask_chooses_the_core_and_its_caches_are_on,
            a_wish_for_a_taken_core_gets_a_free_one,
            a_thread_too_many_is_refused_until_one_ends,
            a_running_thread_cannot_move,
            a_tiny_stack_is_refused,
            idle_cores_take_no_wake_ups,
            cores_exclude_each_other_and_the_handler,
            no_wake_up_between_cores_is_lost,
            floating_point_survives_interrupts,
        ]
    );
    0
}

/// The calling core, as the hardware tells it.
fn own_core() -> usize {
    MPIDR_EL1.read(MPIDR_EL1::Aff0) as usize
}

fn on(affinity: Affinity) -> Config {
    Config::new("test").affinity(affinity)
}

fn until_stopped(cx: &Context) -> usize {
    _ = Event::auto_reset().wait(cx);
    own_core()
}

/// Runs `body` on every core at once, with the core's number.
fn on_every_core(cx: &Context, body: impl Fn(&Context, usize) + Sync) {
    let (body, deadline) = (&body, cx.deadline().unwrap());
    thread::scope(|scope| {
        let threads: [_; OTHERS] = array::from_fn(|index| {
            let core = index + 1;
            let run = move |cx: &Context| body(&cx.until(deadline), core);
            scope.spawn(cx, &SLOTS[core], on(Affinity::only(core)), run).unwrap()
        });
        body(cx, 0);
        for mut thread in threads {
            thread.join(cx).unwrap();
        }
    });
}

fn the_mask_chooses_the_core_and_its_caches_are_on(cx: &Context) {
    assert_eq!(thread::parallelism(), CORES);
    on_every_core(cx, |cx, core| {
        assert_eq!((own_core(), cx.info().cores), (core, CoreSet::one(core)));
        assert_eq!(CurrentEL.read(CurrentEL::EL), 1);
        assert!([SCTLR_EL1::M, SCTLR_EL1::C, SCTLR_EL1::I].map(|on| SCTLR_EL1.read(on)) == [1; 3]);
    });
}

fn a_wish_for_a_taken_core_gets_a_free_one(cx: &Context) {
    let spawn = |slot: usize, affinity| SLOTS[slot].spawn(cx, on(affinity), until_stopped);
    let pair = CoreSet::of(&[2, 3]);
    let threads = [
        spawn(0, Affinity::prefer(3)),
        spawn(1, Affinity::prefer(3)),
        spawn(2, Affinity::prefer(0)),
        spawn(3, Affinity::Only(pair)),
    ];
    for demand in [Affinity::only(0), Affinity::only(3), Affinity::Only(pair)] {
        assert_eq!(spawn(4, demand).unwrap_err().cause, SpawnCause::Port(PortError::NoFreeCore));
    }
    let cores = threads.map(Result::unwrap).map(|mut thread| {
        thread.stop();
        thread.join(cx).unwrap().output
    });
    assert_eq!(cores, [3, 7, 6, 2]);
}

fn a_thread_too_many_is_refused_until_one_ends(cx: &Context) {
    let spawn = |slot: usize| SLOTS[slot].spawn(cx, "test", until_stopped);
    let [mut first, _others @ ..]: [_; OTHERS] = array::from_fn(|slot| spawn(slot).unwrap());
    for _ in 0..100 {
        assert_eq!(spawn(OTHERS).unwrap_err().cause, SpawnCause::Port(PortError::NoFreeCore));
        drop(first);
        first = spawn(0).unwrap();
    }
}

fn a_running_thread_cannot_move(cx: &Context) {
    assert_eq!(cx.set_affinity(Affinity::only(1)), Err(PortError::Unsupported));
    assert_eq!(cx.set_affinity(Affinity::only(CORES)), Err(PortError::NoSuchCore));
    for affinity in [Affinity::only(0), Affinity::prefer(1), Affinity::Any] {
        assert_eq!((cx.set_affinity(affinity), cx.info().cores), (Ok(()), CoreSet::one(0)));
    }
}

fn a_tiny_stack_is_refused(cx: &Context) {
    static TINY: Slot<64> = Slot::new();
    let error = TINY.spawn(cx, "tiny", until_stopped).unwrap_err();
    assert_eq!((error.cause, TINY.state()), (SpawnCause::Port(PortError::StackSize), State::Idle));
}

/// Three cores have a waiting thread, four have none, and this one sleeps to a deadline.
fn idle_cores_take_no_wake_ups(cx: &Context) {
    let _waiting = [0, 1, 2].map(|slot| SLOTS[slot].spawn(cx, "test", until_stopped).unwrap());
    let counts = || array::from_fn::<_, CORES, _>(wake_ups);
    // A core may still be on its way to sleep at first. One that polls is never quiet.
    loop {
        let mut expected = counts();
        expected[0] += 1;
        cx.sleep(Duration::from_millis(250)).expect("the cores never came to rest");
        if counts() == expected {
            break;
        }
    }
}

fn cores_exclude_each_other_and_the_handler(cx: &Context) {
    const ROUNDS: u32 = 1000;
    let (total, interrupts, ready) = (AtomicU32::new(0), AtomicU32::new(0), AtomicU32::new(0));
    let add = || {
        critical_section::with(|_| {
            let before = critical_section::with(|_| total.load(Relaxed));
            // The end of the inner section must not have let anybody in.
            (0..200).for_each(|step| _ = black_box(step));
            total.store(before + 1, Relaxed);
        });
    };
    let handler = || {
        add();
        interrupts.fetch_add(1, Relaxed);
    };
    Timer::get().unwrap().during(Duration::from_micros(200), handler, || {
        on_every_core(cx, |_, _| {
            ready.fetch_add(1, Relaxed);
            while ready.load(Relaxed) < CORES as u32 {
                spin_loop();
            }
            (0..ROUNDS).for_each(|_| add());
        });
    });
    assert_eq!(total.into_inner(), ROUNDS * CORES as u32 + interrupts.into_inner());
}

/// One baton goes round all cores, so a single lost wake-up ends in a timeout.
fn no_wake_up_between_cores_is_lost(cx: &Context) {
    let batons = [const { Event::auto_reset() }; CORES];
    batons[0].set();
    on_every_core(cx, |cx, core| {
        for _ in 0..200 {
            batons[core].wait(cx).unwrap();
            assert!(Some(Instant::now()) < cx.deadline());
            batons[(core + 1) % CORES].set();
        }
    });
}

fn floating_point_survives_interrupts(_: &Context) {
    let series = |seed: f64| (1..2000).fold(black_box(seed), |sum, n| sum + 1.0 / f64::from(n));
    let (expected, interrupts) = (series(0.0), AtomicU32::new(0));
    let handler = || {
        black_box(black_box(3.0_f64) / black_box(7.0) + black_box(5.0));
        interrupts.fetch_add(1, Relaxed);
    };
    Timer::get().unwrap().during(Duration::from_micros(500), handler, || {
        while interrupts.load(Relaxed) < 100 {
            assert_eq!(series(0.0), expected);
        }
    });
}

fn overflow(cx: &Context) {
    /// The first slot is there to be overwritten.
    static PAIR: [Slot<4096>; 2] = [const { Slot::new() }; _];
    let deep = |_: &Context| _ = black_box(&mut [1_u8; 5000]);
    PAIR[1].spawn(cx, "deep", deep).unwrap().join(cx).unwrap();
    board::exit(0)
}
