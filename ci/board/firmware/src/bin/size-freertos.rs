//! Two tasks and a queue on FreeRTOS alone: what `size-layout` and `size-slot` are measured against.
#![no_std]
#![no_main]

use core::ffi::{c_char, c_void};

use firmware::freertos::{Created, Memory, Queue};

unsafe extern "C" {
    fn xTaskCreateStatic(
        entry: extern "C" fn(Created) -> !,
        name: *const c_char,
        words: u32,
        argument: Created,
        priority: u32,
        stack: *mut c_void,
        task: *mut c_void,
    ) -> *mut c_void;
    fn vTaskStartScheduler();
    fn vTaskSuspend(task: *mut c_void);
}

extern "C" fn produce(queue: Created) -> ! {
    for item in 1..101 {
        queue.send(item);
    }
    loop {
        // SAFETY: a task may suspend itself.
        unsafe { vTaskSuspend(core::ptr::null_mut()) }
    }
}

extern "C" fn consume(queue: Created) -> ! {
    let sum: u32 = (0..100).map(|_| queue.receive()).sum();
    board::exit((sum != 5050).into())
}

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    static QUEUE: Queue = Queue::new();
    static STACKS: [Memory<256>; 2] = [const { Memory::new() }; _];
    static TASKS: [Memory<32>; 2] = [const { Memory::new() }; _];

    // SAFETY: this runs once, and gives each piece of memory to the kernel once.
    unsafe {
        let queue = QUEUE.create();
        let [first, second] = [0, 1].map(|index| (STACKS[index].start(), TASKS[index].start()));
        xTaskCreateStatic(produce, c"producer".as_ptr(), 256, queue, 3, first.0, first.1);
        xTaskCreateStatic(consume, c"consumer".as_ptr(), 256, queue, 3, second.0, second.1);
        vTaskStartScheduler();
    }
    board::exit(1)
}
