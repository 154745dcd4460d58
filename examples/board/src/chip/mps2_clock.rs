//! A clock for the MPS2 that needs no tick: the dual timer counts, and CMSDK timer 1 is the alarm.

use core::{cell::Cell, time::Duration};

use critical_section::Mutex;
use threadbare_cortex_m::{Clock, Instant};

use super::{
    Register,
    mps2::{ENABLE, INTERRUPT, MEGAHERTZ},
    nvic,
};

const COUNTER: usize = 0x4000_2000;
const COUNTER_VALUE: Register = Register(COUNTER + 0x4);
const COUNTER_CONTROL: Register = Register(COUNTER + 0x8);
const RUN_FREE_IN_32_BITS: u32 = 1 << 7 | 1 << 1;

const ALARM: usize = 0x4000_1000;
const ALARM_CONTROL: Register = Register(ALARM);
const ALARM_VALUE: Register = Register(ALARM + 0x4);
const ALARM_CLEAR: Register = Register(ALARM + 0xc);

const NANOS_A_TICK: u32 = 1000 / MEGAHERTZ;
/// The alarm rings at least this often, so that no wrap of the counter goes unseen.
const HALF_A_WRAP: u32 = 1 << 31;

/// The ticks at the last reading.
static TICKS: Mutex<Cell<u64>> = Mutex::new(Cell::new(0));

pub struct Tickless;

impl Tickless {
    pub fn start() {
        COUNTER_CONTROL.write(RUN_FREE_IN_32_BITS);
        // With its reload value left at 0, the alarm rings once for each value that it is given.
        ALARM_VALUE.write(HALF_A_WRAP);
        ALARM_CONTROL.write(ENABLE | INTERRUPT);
        nvic::enable(nvic::ALARM);
    }

    pub extern "C" fn on_alarm() {
        ALARM_CLEAR.write(1);
        ALARM_VALUE.write(HALF_A_WRAP);
        Self::now();
    }
}

impl Clock for Tickless {
    const STEP: Duration = Duration::from_nanos(NANOS_A_TICK as u64);

    fn now() -> Instant {
        critical_section::with(|section| {
            let ticks = TICKS.borrow(section);
            // The counter runs down from all ones.
            ticks
                .update(|last| last + u64::from((!COUNTER_VALUE.read()).wrapping_sub(last as u32)));
            Instant::from_nanos(ticks.get() * u64::from(NANOS_A_TICK))
        })
    }

    fn wake_at(deadline: Instant) {
        let nanos = deadline.as_nanos().saturating_sub(Self::now().as_nanos());
        ALARM_VALUE.write((nanos / u64::from(NANOS_A_TICK) + 1).min(HALF_A_WRAP.into()) as u32);
    }
}
