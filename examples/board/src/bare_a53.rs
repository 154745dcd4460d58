//! The boards with bare Cortex-A53 cores.

use threadbare_aarch64::{Aarch64, Machine, Stack};

use crate::chip::cortex_a::Chip;

threadbare::port!(Aarch64<Chip>);

pub unsafe fn start(main: fn() -> !) -> ! {
    static MAIN: Stack<{ 1 << 20 }> = Stack::new();
    static CORES: [Stack<{ 32 << 10 }>; Chip::CORES.len() - 1] = [const { Stack::new() }; _];

    // SAFETY: the caller starts once, on the boot core, and the stacks are only for this.
    let error = unsafe { threadbare_aarch64::start::<Chip, _, _, _>(&MAIN, &CORES, main) };
    panic!("the cores did not start: {error}")
}
