//! Boards that run threadbare's own kernel.
//!
//! They differ in their settings too, so that the tests meet each: `kernel-m0` and `kernel-m3` have the
//! defaults, the others a time slice, and those with a larger Cortex-M a ceiling.

use core::{
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::Duration,
};

use threadbare_kernel::{Chip, Stack};

#[cfg(feature = "kernel-m33x2")]
use crate::chip::mps2_an521;

/// The board, as the kernel sees it.
#[derive(Debug)]
pub struct Board;

/// The bound port.
pub type Kernel = threadbare_kernel::Kernel<Board>;

static SLEEPS: AtomicU32 = AtomicU32::new(0);

/// How often the first core has gone to sleep. It takes the feature `count-sleeps`.
pub fn sleeps() -> u32 {
    SLEEPS.load(Relaxed)
}

const IS_PLAIN: bool = cfg!(any(feature = "kernel-m0", feature = "kernel-m3"));

// SAFETY: this is the only chip, its interrupts are below the ceiling, and no fault handler calls
// threadbare.
unsafe impl Chip for Board {
    #[cfg(feature = "kernel-m0")]
    type Clock = threadbare_kernel::SysTick<16_000_000>;
    #[cfg(feature = "mps2")]
    type Clock = threadbare_kernel::SysTick<25_000_000>;
    #[cfg(feature = "kernel-m33")]
    type Clock = threadbare_kernel::SysTick<20_000_000>;
    #[cfg(feature = "kernel-m33x2")]
    type Clock = mps2_an521::SharedClock;
    #[cfg(feature = "kernel-rv32")]
    type Clock = threadbare_kernel::Mtime<10_000_000>;

    const CEILING: u8 = if IS_PLAIN || cfg!(feature = "kernel-rv32") { 0 } else { 0x80 };
    const TIME_SLICE: Option<Duration> =
        if IS_PLAIN { None } else { Some(Duration::from_millis(5)) };
    const STACK_GUARD: bool = !cfg!(feature = "unguarded");
    const CORES: usize = if cfg!(feature = "kernel-m33x2") { 2 } else { 1 };

    #[cfg(feature = "count-sleeps")]
    fn idle() {
        if Self::core() == 0 {
            SLEEPS.store(sleeps() + 1, Relaxed);
        }
        cfg_select! {
            feature = "cortex-m" => cortex_m::asm::wfi(),
            _ => riscv::asm::wfi(),
        }
    }

    #[cfg(feature = "kernel-m33x2")]
    fn core() -> usize {
        mps2_an521::core()
    }

    #[cfg(feature = "kernel-m33x2")]
    fn start_second_core(entry: fn() -> !) {
        mps2_an521::start_second_core(entry);
    }

    #[cfg(feature = "kernel-m33x2")]
    fn ring_doorbell() {
        mps2_an521::ring_doorbell();
    }

    #[cfg(feature = "kernel-rv32")]
    fn on_trap(cause: usize) {
        const EXTERNAL_INTERRUPT: usize = 1 << 31 | 11;
        assert!(
            cause == EXTERNAL_INTERRUPT,
            "exception {cause} at {:#x}",
            riscv::register::mepc::read()
        );
        crate::chip::on_timer_interrupt();
    }
}

threadbare::port!(Kernel);
critical_section::set_impl!(Kernel);

pub(crate) unsafe fn start(main: fn() -> !) -> ! {
    const BYTES: usize = if cfg!(feature = "microbit") { 4224 } else { 256 << 10 };
    static MAIN_STACK: Stack<BYTES> = Stack::new();

    #[cfg(feature = "kernel-rv32")]
    // SAFETY: interrupts are off until the kernel starts, and it then passes this one to `on_trap`.
    unsafe {
        riscv::register::mie::set_mext();
    }
    #[cfg(feature = "kernel-m33x2")]
    mps2_an521::SharedClock::start();
    Kernel::start(&MAIN_STACK, move || main())
}
