//! The Cortex-M3 with no kernel.

use threadbare_cortex_m::CortexM;

use crate::chip::mps2_clock::Tickless;

// SAFETY: the chip has one core, the main loop is privileged, and no fault handler calls threadbare.
threadbare::port!(unsafe CortexM<Tickless>);

pub unsafe fn start(main: fn() -> !) -> ! {
    Tickless::start();
    main()
}
