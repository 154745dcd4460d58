//! Lands one timer interrupt at a chosen time, and notes the instruction that it hit.

use core::{
    arch::asm,
    hint::black_box,
    sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst},
    time::Duration,
};

use board::Timer;
use cortex_m::{
    Peripherals,
    register::{control, psp},
};
use threadbare::Context;

/// Far longer than any scenario.
const PATIENCE: Duration = Duration::from_millis(100);

/// Where the interrupt landed, or 0 until it has.
static ADDRESS: AtomicU32 = AtomicU32::new(0);
static LEFT: AtomicBool = AtomicBool::new(false);
static TOO_LATE: AtomicBool = AtomicBool::new(false);

/// Makes every run of a scenario the same, and puts the interrupted address where a handler finds it.
pub fn prepare() {
    static mut HANDLERS_STACK: [u64; 128] = [0; _];

    // SAFETY: no scenario waits for a time, so a kernel can do without its tick.
    unsafe { Peripherals::steal() }.SYST.disable_interrupt();
    if control::read().spsel() == control::Spsel::Msp {
        // SAFETY: the main loop goes on in the same memory as the process stack, and nothing else
        // uses the handlers' new one.
        unsafe {
            asm!(
                "mrs {scratch}, msp",
                "msr psp, {scratch}",
                "msr control, {process_stack}",
                "isb",
                "msr msp, {top}",
                scratch = out(reg) _,
                process_stack = in(reg) 2,
                top = in(reg) (&raw mut HANDLERS_STACK).wrapping_add(1),
            );
        }
    }
}

/// One run of a scenario.
pub struct Run<'a> {
    pub cx: &'a Context<'a>,
    /// How many items have been through each queue before.
    pub turn: u32,
    delay: Duration,
}

/// Where a run's interrupt landed.
pub struct Hit {
    pub address: u32,
    /// The operation had already returned.
    pub too_late: bool,
}

impl<'a> Run<'a> {
    /// Runs `scenario`, which calls [`strike`](Self::strike) once.
    pub fn once(cx: &'a Context<'a>, turn: u32, micros: u64, scenario: fn(&Run)) -> Hit {
        ADDRESS.store(0, SeqCst);
        LEFT.store(false, SeqCst);
        scenario(&Self { cx, turn, delay: Duration::from_micros(micros) });
        timer().stop();
        Hit { address: ADDRESS.load(SeqCst), too_late: TOO_LATE.load(SeqCst) }
    }

    /// Calls `operation`, and `handler` from an interrupt, and returns once both are done.
    pub fn strike<T>(&self, handler: impl FnOnce() + Send, operation: impl FnOnce() -> T) -> T {
        let mut handler = Some(handler);
        let on_interrupt = || {
            watch();
            TOO_LATE.store(LEFT.load(SeqCst), SeqCst);
            // SAFETY: an exception's frame has the address to return to in its seventh word.
            ADDRESS.store(unsafe { (psp::read() as *const u32).add(6).read_volatile() }, SeqCst);
            handler.take().expect("the interrupt comes once")();
        };
        let result = timer().during(self.delay, on_interrupt, || {
            sweep_enter();
            let result = operation();
            sweep_leave();
            while ADDRESS.load(SeqCst) == 0 {}
            result
        });
        watch();
        result
    }
}

fn timer() -> Timer {
    Timer::get().expect("firmware has a timer")
}

/// Turns the timer into a watchdog.
fn watch() {
    timer().stop();
    timer().start(PATIENCE, || {
        panic!("a wake-up was lost, after an interrupt at {:#x}", ADDRESS.load(SeqCst));
    });
}

// A trace of the program is cut at these two.

#[unsafe(no_mangle)]
#[inline(never)]
fn sweep_enter() {
    black_box(());
}

#[unsafe(no_mangle)]
#[inline(never)]
fn sweep_leave() {
    LEFT.store(true, SeqCst);
}
