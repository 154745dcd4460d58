//! Threads as the kernel sees them.

use core::{ffi::CStr, hint::black_box, mem::MaybeUninit, time::Duration};

use threadbare::{
    Context, Priority,
    thread::{self, Config, PortError, Slot, SpawnCause},
};

use crate::{SLOTS, kernel};

pub fn a_slot_is_free_after_join_while_the_idle_task_starves(cx: &Context) {
    let busy = |cx: &Context| while !cx.is_stopped() {};
    let _busy = SLOTS[0].spawn(cx, Config::new("busy").priority(Priority::Lowest), busy).unwrap();
    let tasks = kernel::uxTaskGetNumberOfTasks();

    let mut memory = MaybeUninit::<Slot<768>>::uninit();
    for (round, priority) in (0..500).zip(Priority::NAMED.into_iter().cycle()) {
        let slot = memory.write(Slot::new());
        let output = thread::scope(|scope| {
            let config = Config::new("brief").priority(priority);
            let mut brief = scope.spawn(cx, slot, config, move |_| round).unwrap();
            brief.join(cx).unwrap().output
        });
        assert_eq!((output, kernel::uxTaskGetNumberOfTasks()), (round, tasks));
        // SAFETY: the slot's thread has been joined, and the slot is written again before use.
        unsafe { black_box(memory.as_mut_ptr()).write_bytes(0xff, 1) };
        if round % 50 == 0 {
            cx.sleep(Duration::from_millis(1)).unwrap();
        }
    }
}

pub fn the_kernel_has_the_name_and_priority(cx: &Context) {
    let look = |_: &Context| {
        let task = kernel::xTaskGetCurrentTaskHandle();
        // SAFETY: the task is the caller's, and its name ends in a NUL.
        unsafe {
            assert_eq!(CStr::from_ptr(kernel::pcTaskGetName(task)), c"background-l-12");
            kernel::uxTaskPriorityGet(task)
        }
    };
    let wishes = [(Priority::Lowest, 1), (Priority::Highest, 5), (Priority::Level(6), 9)];
    for (priority, level) in wishes.into_iter().chain([(Priority::Fifo(11), 11)]) {
        let config = Config::new("background-loader").numbered(12).priority(priority);
        let mut thread = SLOTS[0].spawn(cx, config, look).unwrap();
        assert_eq!(thread.info().unwrap().priority, priority);
        assert_eq!(thread.join(cx).unwrap().output, level);
    }
}

/// The kernel has 56 priorities, and no setting of the port's.
pub fn named_priorities_are_cmsis_rtos2s(cx: &Context) {
    // SAFETY: the task is the caller's.
    let level =
        |_: &Context| unsafe { kernel::uxTaskPriorityGet(kernel::xTaskGetCurrentTaskHandle()) };
    assert_eq!((level(cx), cx.info().priority), (24, Priority::Normal));
    // `osPriorityLow`, `BelowNormal`, `Normal`, `AboveNormal` and `High`.
    for (priority, expected) in Priority::NAMED.into_iter().zip([8, 16, 24, 32, 40]) {
        let mut thread =
            SLOTS[0].spawn(cx, Config::new("named").priority(priority), level).unwrap();
        assert_eq!(thread.info().unwrap().priority, priority);
        assert_eq!(thread.join(cx).unwrap().output, expected);
    }
}

pub fn what_the_kernel_cannot_run_is_refused(cx: &Context) {
    static TINY: Slot<64> = Slot::new();
    let refused = TINY.spawn(cx, "tiny", |_| ()).unwrap_err();
    assert_eq!(refused.cause, SpawnCause::Port(PortError::StackSize));

    let config = Config::new("too-urgent").priority(Priority::Fifo(12));
    let refused = SLOTS[0].spawn(cx, config, |_| ()).unwrap_err();
    assert_eq!(refused.cause, SpawnCause::Port(PortError::PriorityOutOfRange { min: 0, max: 11 }));
}

/// Never returns: the kernel's check must end the program.
pub fn overflow(cx: &Context) {
    fn descend(cx: &Context, depth: u32) {
        let frame = black_box([depth; 8]);
        cx.sleep(Duration::from_millis(1)).unwrap();
        if depth < 100 {
            descend(cx, depth + 1);
        }
        black_box(frame);
    }

    // What it overflows into is the slot before its own, which is idle.
    SLOTS[2].spawn(cx, "greedy", |cx| descend(cx, 0)).unwrap().join(cx).unwrap();
}

/// Never returns where the processor has a stack limit. No switch comes while the buffer is in use, and
/// its far end is all that is written, so the kernel's own check would see nothing.
pub fn leap(cx: &Context) {
    fn leap(_: &Context) {
        let mut buffer = [MaybeUninit::<u8>::uninit(); 1400];
        black_box(&mut buffer)[0].write(1);
    }

    SLOTS[2].spawn(cx, "leaper", leap).unwrap().join(cx).unwrap();
}
