//! What the build script read from the user's kernel. `c/settings.c` defines each value.

macro_rules! settings {
    ($($name:ident = $stand_in:literal,)*) => {$(
        pub const $name: u32 = match option_env!(concat!("FREERTOS_", stringify!($name))) {
            Some(text) => match u32::from_str_radix(text, 10) {
                Ok(value) => value,
                Err(_) => panic!(concat!("the kernel's ", stringify!($name), " is no number")),
            },
            None if threadbare_platform::HOSTED => $stand_in,
            None => panic!(concat!("the C compiler did not report ", stringify!($name))),
        };
    )*};
}

// The numbers stand in for a kernel where the crate builds only for its docs and unit tests.
settings! {
    CONTROL_BYTES = 104,
    CORES = 1,
    MAX_STACK_WORDS = 65535,
    MAX_WAIT = 65534,
    MIN_STACK_WORDS = 64,
    NAME_BYTES = 16,
    NORMAL_PRIORITY = 4,
    PREEMPTION = 1,
    PRIORITIES = 8,
    PRIORITY_STEP = 1,
    RUN_TIME_HZ = 0,
    TASK_BYTES = 96,
    TICK_HZ = 1000,
    TIME_SLICING = 1,
    WORD_BYTES = 4,
}
