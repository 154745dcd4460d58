//! A watchdog that ends the program where a product's would reset the chip.

use core::time::Duration;

/// Ends the program with [`EXIT_CODE`](Self::EXIT_CODE) unless it is fed in time, until it is dropped.
///
/// On an MPS2 with a Cortex-M3 or M4F it is the chip's own, which raises an NMI. Other boards count the
/// time that is given to [`go_hungry`](Self::go_hungry).
#[derive(Debug)]
pub struct Watchdog {
    timeout: Duration,
    hungry_for: Duration,
}

impl Watchdog {
    /// The exit code after a bite.
    pub const EXIT_CODE: u8 = 3;

    /// Starts the one watchdog. A timeout is 1 ms to 1 minute.
    pub fn start(timeout: Duration) -> Self {
        #[cfg(feature = "mps2")]
        cmsdk::start(timeout);
        Self { timeout, hungry_for: Duration::ZERO }
    }

    /// Begins the timeout again.
    pub fn feed(&mut self) {
        #[cfg(feature = "mps2")]
        cmsdk::feed();
        self.hungry_for = Duration::ZERO;
    }

    /// Call this in place of [`feed`](Self::feed), with the time since the last call of either.
    pub fn go_hungry(&mut self, elapsed: Duration) {
        self.hungry_for += elapsed;
        if !cfg!(feature = "mps2") && self.hungry_for >= self.timeout {
            bite();
        }
    }
}

#[cfg(feature = "mps2")]
impl Drop for Watchdog {
    fn drop(&mut self) {
        cmsdk::stop();
    }
}

fn bite() -> ! {
    crate::Stream::Err.write("the watchdog has bitten\n");
    crate::exit(Watchdog::EXIT_CODE)
}

#[cfg(feature = "mps2")]
mod cmsdk {
    use core::time::Duration;

    const BASE: usize = 0x4000_8000;
    const LOAD: usize = 0;
    const CONTROL: usize = 0x8;
    /// Any write to it also reloads the counter.
    const CLEAR_INTERRUPT: usize = 0xc;
    const LOCK: usize = 0xc00;

    const UNLOCK: u32 = 0x1acc_e551;
    const INTERRUPT: u32 = 1;
    const KILOHERTZ: u32 = 25_000;

    fn write(register: usize, value: u32) {
        // SAFETY: each caller names one of this device's registers.
        unsafe { ((BASE + register) as *mut u32).write_volatile(value) }
    }

    pub fn start(timeout: Duration) {
        write(LOCK, UNLOCK);
        write(LOAD, timeout.as_millis().clamp(1, 60_000) as u32 * KILOHERTZ);
        feed();
        write(CONTROL, INTERRUPT);
    }

    pub fn feed() {
        write(CLEAR_INTERRUPT, 1);
    }

    pub fn stop() {
        write(CONTROL, 0);
    }

    #[cortex_m_rt::exception]
    unsafe fn NonMaskableInt() {
        super::bite()
    }
}
