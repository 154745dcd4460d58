//! The Cortex-M3 with no kernel.

use threadbare_cortex_m::CortexM;

use crate::chip::mps2_clock::Tickless;

threadbare::port!(CortexM<Tickless>);

pub unsafe fn start(main: fn() -> !) -> ! {
    Tickless::start();
    main()
}
