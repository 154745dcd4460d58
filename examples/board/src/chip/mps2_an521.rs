//! The second Cortex-M33 of the MPS2 AN521, the doorbells between the two, and a clock for both.

use core::{
    cell::Cell,
    sync::atomic::{AtomicPtr, Ordering::Relaxed},
};

use critical_section::Mutex;
use threadbare_kernel::Clock;

use super::{
    Register,
    mps2::{ENABLE, INTERRUPT, MEGAHERTZ},
    nvic,
};
use crate::kernel::Kernel;

const CORE_ID: Register = Register(0x5001_f000);
const SECOND_VECTOR_TABLE: Register = Register(0x5002_1114);
const HELD_CORES: Register = Register(0x5002_1118);
const VECTOR_TABLE: Register = Register(0xe000_ed08);

/// The message handling unit has these registers for each core, 16 bytes apart.
const RING: usize = 0x5000_3004;
const SILENCE: usize = 0x5000_3008;

pub fn core() -> usize {
    CORE_ID.read() as usize
}

pub fn ring_doorbell() {
    Register(RING + 16 * (1 - core())).write(1);
}

pub extern "C" fn on_doorbell() {
    Register(SILENCE + 16 * core()).write(1);
    Kernel::on_doorbell();
}

pub fn start_second_core(entry: fn() -> !) {
    /// The first stack pointer, and the reset handler.
    #[repr(C, align(512))]
    struct BootTable([AtomicPtr<()>; 2]);

    static BOOT: BootTable = BootTable([const { AtomicPtr::new(core::ptr::null_mut()) }; 2]);
    static mut HANDLERS_STACK: [u64; 2048] = [0; _];
    /// The first core's vector table, and the kernel's entry.
    type Handover = Option<(u32, fn() -> !)>;
    static HANDOVER: Mutex<Cell<Handover>> = Mutex::new(Cell::new(None));

    extern "C" fn reset() -> ! {
        cortex_m::interrupt::disable();
        let (table, entry) = critical_section::with(|it| HANDOVER.borrow(it).get()).unwrap();
        VECTOR_TABLE.write(table);
        nvic::enable(nvic::DOORBELL);
        entry()
    }

    critical_section::with(|it| HANDOVER.borrow(it).set(Some((VECTOR_TABLE.read(), entry))));
    BOOT.0[0].store((&raw mut HANDLERS_STACK).wrapping_add(1).cast(), Relaxed);
    BOOT.0[1].store(reset as *mut (), Relaxed);
    nvic::enable(nvic::DOORBELL);
    cortex_m::asm::dsb();
    SECOND_VECTOR_TABLE.write((&raw const BOOT).addr() as u32);
    HELD_CORES.write(0);
}

/// The FPGA's counter, which runs from reset. CMSDK timer 1 is the alarm.
#[derive(Debug)]
pub struct SharedClock;

const COUNTER: Register = Register(0x5030_2018);
const ALARM_CONTROL: Register = Register(0x5000_1000);
const ALARM_VALUE: Register = Register(0x5000_1004);
const ALARM_CLEAR: Register = Register(0x5000_100c);

impl SharedClock {
    pub fn start() {
        // With its reload value left at 0, the alarm rings once for each value that it is given.
        ALARM_VALUE.write(1 << 31);
        ALARM_CONTROL.write(ENABLE | INTERRUPT);
        nvic::enable(nvic::ALARM);
    }
}

pub extern "C" fn on_alarm() {
    ALARM_CLEAR.write(1);
    SharedClock::alarm();
}

impl Clock for SharedClock {
    const HZ: u64 = MEGAHERTZ as u64 * 1_000_000;
    const IS_SHARED: bool = true;

    unsafe fn ticks() -> u64 {
        static LAST: Mutex<Cell<u64>> = Mutex::new(Cell::new(0));
        critical_section::with(|section| {
            let ticks = LAST.borrow(section);
            ticks.update(|last| last + u64::from(COUNTER.read().wrapping_sub(last as u32)));
            ticks.get()
        })
    }

    unsafe fn wake_at(tick: u64) {
        // SAFETY: the caller's promise.
        let now = unsafe { Self::ticks() };
        // Within half a wrap of the counter, so that none goes unseen.
        ALARM_VALUE.write(tick.saturating_sub(now).clamp(1, 1 << 31) as u32);
    }
}
