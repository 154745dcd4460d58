//! The board with eight bare cores.

use threadbare_aarch64::{Aarch64, Stack};

use crate::chip::virt_a53::Virt;

threadbare::port!(Aarch64<Virt>);

pub unsafe fn start(main: fn() -> !) -> ! {
    static MAIN: Stack<{ 1 << 20 }> = Stack::new();
    static CORES: [Stack<{ 32 << 10 }>; 7] = [const { Stack::new() }; _];

    // SAFETY: the caller starts once, on the boot core, and the stacks are only for this.
    let error = unsafe { threadbare_aarch64::start::<Virt, _, _, _>(&MAIN, &CORES, main) };
    panic!("the cores did not start: {error}")
}
