//! FreeRTOS's run-time counter on the MPS2. Only a kernel built with `-DBOARD_RUN_TIME` calls it.

use core::cell::Cell;

use critical_section::Mutex;

use super::Register;

/// The FPGA's counter, which runs from reset at the processor's frequency.
const COUNTER: Register =
    Register(if cfg!(feature = "mps2-an505") { 0x5030_2018 } else { 0x4002_8018 });

/// The count, with its wraps. The kernel calls this at each tick, so none goes unseen.
#[unsafe(no_mangle)]
extern "C" fn board_run_time() -> u64 {
    static LAST: Mutex<Cell<u64>> = Mutex::new(Cell::new(0));
    critical_section::with(|section| {
        let count = LAST.borrow(section);
        count.update(|last| last + u64::from(COUNTER.read().wrapping_sub(last as u32)));
        count.get()
    })
}
