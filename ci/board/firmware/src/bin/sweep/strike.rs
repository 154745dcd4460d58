//! Lands one timer interrupt at a chosen time, and notes the instruction that it hit.

use core::{
    arch::naked_asm,
    hint::black_box,
    ptr,
    sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering::SeqCst},
    time::Duration,
};

use board::Timer;
use cortex_m::{Peripherals, asm, interrupt::InterruptNumber, register::psp};
use threadbare::Context;

/// Far longer than any scenario.
const PATIENCE: Duration = Duration::from_millis(100);

/// Where the interrupt landed, or 0 until it has.
static ADDRESS: AtomicU32 = AtomicU32::new(0);
static LEFT: AtomicBool = AtomicBool::new(false);
static TOO_LATE: AtomicBool = AtomicBool::new(false);

/// The frame of the code that the timer last interrupted, be it a thread or a handler.
static FRAME: AtomicPtr<u32> = AtomicPtr::new(ptr::null_mut());
/// The board's handler for the timer.
static HANDLER: AtomicU32 = AtomicU32::new(0);

/// Makes every run of a scenario the same, and puts the interrupted address where a handler finds it.
pub fn prepare() {
    #[repr(align(256))]
    struct Vectors(#[expect(dead_code, reason = "the processor reads it")] [u32; 26]);
    static mut VECTORS: Vectors = Vectors([0; _]);
    /// QEMU has it even on a Cortex-M0.
    const VTOR: *mut *mut u32 = 0xe000_ed08_usize as _;

    // SAFETY: no scenario on FreeRTOS waits for a time, so it can do without its tick. The new table is
    // the old one, which is at address 0, but for a handler that goes on to the old one's.
    unsafe {
        if !board::HAS_OWN_KERNEL {
            Peripherals::steal().SYST.disable_interrupt();
        }
        let table = (&raw mut VECTORS).cast::<u32>();
        (0..26).for_each(|index| {
            table.add(index).write(ptr::null::<u32>().wrapping_add(index).read_volatile())
        });
        let timer = table.add(16 + usize::from(board::TIMER_INTERRUPT.number()));
        HANDLER.store(timer.replace(note_frame as *const () as u32), SeqCst);
        asm::dsb();
        VTOR.write_volatile(table);
    }
}

#[unsafe(naked)]
unsafe extern "C" fn note_frame() {
    naked_asm!(
        // Bit 2 of `EXC_RETURN` says which stack has the frame.
        "mov r0, lr",
        "lsls r0, r0, #29",
        "mrs r0, psp",
        "bmi 2f",
        "mov r0, sp",
        "2: ldr r1, ={frame}",
        "str r0, [r1]",
        "ldr r1, ={handler}",
        "ldr r1, [r1]",
        "bx r1",
        ".ltorg",
        frame = sym FRAME,
        handler = sym HANDLER,
    )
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
        if board::HAS_OWN_KERNEL {
            // This outlasts any alarm of the last run, and leaves the clock at the start of a period.
            cx.sleep(Duration::from_millis(10)).unwrap();
        }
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
            // Within FreeRTOS's own handlers, the hit counts for the thread that they have interrupted.
            let is_freertos = !board::HAS_OWN_KERNEL && threadbare::thread::capabilities().threads;
            let frame = if is_freertos { psp::read() as *mut u32 } else { FRAME.load(SeqCst) };
            // SAFETY: an exception's frame has the address to return to in its seventh word.
            ADDRESS.store(unsafe { frame.add(6).read_volatile() }, SeqCst);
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
