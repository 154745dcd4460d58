//! The functions of `c/kernel.c`, and those of the kernel whose signatures no setting changes.

use core::ffi::{c_char, c_void};

/// A `TaskHandle_t`.
pub type Task = *mut c_void;

/// The ticks of a sleep with no timeout.
pub const FOREVER: i32 = -1;

unsafe extern "C" {
    #[link_name = "vTaskStartScheduler"]
    pub fn start_scheduler();
    #[link_name = "xTaskGetCurrentTaskHandle"]
    pub fn current_task() -> Task;

    #[link_name = "threadbare_can_block"]
    pub safe fn can_block() -> bool;
    /// Legal only where blocking is.
    #[link_name = "threadbare_yield"]
    pub fn yield_now();

    /// Masks every interrupt and excludes other cores. It nests.
    #[cfg(feature = "critical-section")]
    #[link_name = "threadbare_mask"]
    pub fn mask() -> u32;
    #[cfg(feature = "critical-section")]
    #[link_name = "threadbare_unmask"]
    pub fn unmask(state: u32);
    /// The port's lock. It does not nest.
    #[link_name = "threadbare_lock"]
    pub fn lock() -> u32;
    #[link_name = "threadbare_unlock"]
    pub fn unlock(state: u32);

    /// The tick count, with its wraps.
    #[link_name = "threadbare_ticks"]
    pub safe fn ticks() -> u64;
    /// Whether a tick has come that a mask or a handler keeps the kernel from counting.
    #[link_name = "threadbare_tick_is_held_back"]
    pub safe fn tick_is_held_back() -> bool;
    /// Takes the calling task's tokens, sleeping for up to `ticks` while it has none.
    #[cfg(not(feature = "stock-config"))]
    #[link_name = "threadbare_take"]
    pub fn take(ticks: i32) -> u32;
    #[cfg(feature = "stock-config")]
    #[link_name = "threadbare_take_from"]
    pub fn take_from(tokens: *mut c_void, ticks: i32) -> u32;
    /// Adds one to the tokens at an [address](crate::tokens::Tokens::address), from any context.
    #[link_name = "threadbare_give"]
    pub fn give(tokens: *mut c_void);

    /// `xTaskCreateStatic`, whose result is `task`.
    #[link_name = "threadbare_create"]
    pub fn create(
        entry: unsafe extern "C" fn(*mut c_void) -> !,
        name: *const c_char,
        words: u32,
        argument: *mut c_void,
        priority: u32,
        stack: *mut c_void,
        task: Task,
    );
    /// Deletes another task, which does nothing but sleep. The kernel is then done with its memory.
    #[link_name = "threadbare_delete"]
    pub fn delete(task: Task);

    /// The calling task's thread-local pointer.
    #[cfg(not(feature = "stock-config"))]
    #[link_name = "threadbare_local"]
    pub fn local() -> *const ();
    #[cfg(not(feature = "stock-config"))]
    #[link_name = "threadbare_set_local"]
    pub fn set_local(pointer: *const ());

    /// The priority that a task was last given.
    #[link_name = "threadbare_priority"]
    pub fn priority(task: Task) -> u32;
    /// The priority that a task runs at, which it may have inherited through a kernel mutex.
    #[link_name = "threadbare_effective_priority"]
    pub fn effective_priority(task: Task) -> u32;
    /// Refuses in a handler, and under a mask that the kernel would lift. A task that holds kernel
    /// mutexes is raised at once, but lowered only as it gives back the last of them.
    #[link_name = "threadbare_set_priority"]
    pub fn set_priority(task: Task, priority: u32) -> bool;
    /// Exists only with several cores.
    #[link_name = "threadbare_affinity"]
    pub fn affinity(task: Task) -> u32;
    /// Exists only with several cores, and refuses as [`set_priority`] does.
    #[link_name = "threadbare_set_affinity"]
    pub fn set_affinity(task: Task, cores: u32) -> bool;

    /// The lowest address of a task's stack, or null if the kernel does not paint stacks.
    #[link_name = "threadbare_painted_stack"]
    pub fn painted_stack(task: Task) -> *const u8;
    /// A task's share of the run-time counter, up to when it last left a core. Exists only with
    /// `threadbareRUN_TIME_HZ`, as does the next.
    #[link_name = "threadbare_run_time"]
    pub fn run_time(task: Task) -> u64;
    #[link_name = "threadbare_run_time_now"]
    pub safe fn run_time_now() -> u64;
}
