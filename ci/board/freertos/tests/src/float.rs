//! The floating-point unit.

use core::{arch::asm, array, hint::black_box, time::Duration};

use board::Timer;
use portable_atomic::{AtomicU32, Ordering::SeqCst};
use threadbare::Context;

use crate::SLOTS;

const ROUNDING_MODE: u32 = 0b11 << 22;

/// Fills all 32 registers and the rounding mode from `seed`, spins, and checks that they are intact.
fn hold_registers(seed: u32, spins: u32) {
    let before: [u32; 32] = array::from_fn(|index| (seed << 8) + index as u32);
    let mut after = [0; 32];
    let mode = (seed << 22) & ROUNDING_MODE;
    let mode_after: u32;
    // SAFETY: it writes only `after` and the registers named, and puts the mode back.
    unsafe {
        asm!(
            "vmrs r12, fpscr",
            "vmsr fpscr, r3",
            "vldm r0, {{s0-s31}}",
            "2: subs r2, #1",
            "bne 2b",
            "vstm r1, {{s0-s31}}",
            "vmrs r3, fpscr",
            "vmsr fpscr, r12",
            in("r0") &before,
            in("r1") &mut after,
            inout("r2") spins => _,
            inout("r3") mode => mode_after,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _,
            out("d4") _, out("d5") _, out("d6") _, out("d7") _,
            out("d8") _, out("d9") _, out("d10") _, out("d11") _,
            out("d12") _, out("d13") _, out("d14") _, out("d15") _,
            out("r12") _,
        );
    }
    assert_eq!((black_box(after), mode_after & ROUNDING_MODE), (before, mode));
}

/// Threads of one priority take turns at each tick, and a handler uses the registers too.
pub fn registers_survive_preemption(cx: &Context) {
    static LAST: AtomicU32 = AtomicU32::new(0);
    let worker = |seed: u32| {
        move |_: &Context| {
            let preempted = |_: &u32| {
                LAST.store(seed, SeqCst);
                hold_registers(seed, 50_000);
                LAST.load(SeqCst) != seed
            };
            (0..40).filter(preempted).count()
        }
    };

    let clobber = || hold_registers(3, 1);
    Timer::get().unwrap().during(Duration::from_micros(333), clobber, || {
        let threads = [1, 2].map(|seed| SLOTS[seed].spawn(cx, "float", worker(seed as u32)));
        for thread in threads {
            assert!(thread.unwrap().join(cx).unwrap().output >= 10, "too few preemptions");
        }
    });
}
