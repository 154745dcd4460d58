//! The microcontrollers. Each supplies a timer, and the feature that picks it names its file in
//! `memory/`.

use core::{cell::Cell, time::Duration};

use critical_section::Mutex;

use crate::timer::Handler;

cfg_select! {
    any(feature = "mps2", feature = "mps2-an505") => {
        mod mps2;
        use mps2 as timer;
    }
    feature = "microbit" => {
        mod microbit;
        use microbit as timer;
    }
    feature = "virt-rv32" => {
        mod virt_rv32;
        #[cfg(feature = "freertos")]
        pub use riscv::asm::wfi as wait_for_interrupt;
        use virt_rv32 as timer;
    }
    feature = "cortex-a" => {
        pub mod cortex_a;
        #[cfg(feature = "raspi3")]
        mod raspi3;
        #[cfg(feature = "virt-a53")]
        mod virt_a53;
        use cortex_a as timer;
    }
    _ => { compile_error!("no feature names a board: build with `cargo xtask`"); }
}

#[cfg(feature = "kernel-m33x2")]
pub mod mps2_an521;
#[cfg(feature = "bare-m3")]
pub mod mps2_clock;
#[cfg(all(any(feature = "mps2", feature = "mps2-an505"), feature = "freertos"))]
mod mps2_run_time;
#[cfg(feature = "cortex-m")]
pub mod nvic;
#[cfg(all(feature = "cortex-m", feature = "freertos"))]
pub use cortex_m::asm::wfi as wait_for_interrupt;

static HANDLER: Mutex<Cell<Option<Handler>>> = Mutex::new(Cell::new(None));

#[derive(Clone, Copy, Debug)]
pub struct Hardware;

impl Hardware {
    pub const PRESENT: Option<Self> = Some(Self);

    /// # Safety
    ///
    /// The handler is valid, and the timer's alone, until `stop`.
    pub unsafe fn start(self, period: Duration, handler: Handler) {
        let micros = period.as_micros().clamp(1, 60_000_000) as u32;
        critical_section::with(|section| {
            let previous = HANDLER.borrow(section).replace(Some(handler));
            assert!(previous.is_none(), "the timer is running already");
            timer::start(micros);
        });
    }

    pub fn stop(self) {
        critical_section::with(|section| {
            timer::stop();
            HANDLER.borrow(section).set(None);
        });
    }
}

pub extern "C" fn on_timer_interrupt() {
    cfg_select! {
        // Both cores may take the interrupt, and either may stop the timer while the other serves it.
        feature = "kernel-m33x2" => { critical_section::with(|_| timer::is_due().then(serve)); }
        _ => { serve() }
    }
}

#[inline(always)]
fn serve() {
    timer::acknowledge();
    if let Some(handler) = critical_section::with(|section| HANDLER.borrow(section).get()) {
        // SAFETY: the closure's owner is a thread of this core, or is locked out, so it cannot stop the
        // timer before this returns. The interrupt does not nest in itself.
        unsafe { handler.call() }
    }
}

/// A device's 32-bit register.
struct Register(usize);

impl Register {
    fn write(&self, value: u32) {
        // SAFETY: each `Register` is a constant with the address of one on this chip.
        unsafe { (self.0 as *mut u32).write_volatile(value) }
    }

    #[allow(dead_code, reason = "some boards only write")]
    fn read(&self) -> u32 {
        // SAFETY: as above.
        unsafe { (self.0 as *const u32).read_volatile() }
    }
}
