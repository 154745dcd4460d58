//! The conformance suite behind one C function, which `include/threadbare_conformance.h` declares.
//! docs/c-firmware.md says how to build and link it.
#![no_std]
#![cfg(target_os = "none")]

use core::{
    cell::Cell,
    ffi::{CStr, c_char},
    fmt,
    panic::PanicInfo,
    time::Duration,
};

use critical_section::Mutex;
use threadbare_conformance::{Board, Interrupts};
#[cfg(feature = "cmsis-rtos2")]
use {cortex_m as _, threadbare_cmsis_rtos2 as cmsis};

// SAFETY: the feature names the firmware's kernel. The header asks for a timer whose interrupt may call
// that kernel, and no other handler calls threadbare.
cfg_select! {
    feature = "freertos" => { threadbare::port!(unsafe threadbare_freertos::FreeRtos); }
    feature = "rtx5" => { threadbare::port!(unsafe cmsis::CmsisRtos2<cmsis::Rtx5>); }
    feature = "threadx" => { threadbare::port!(unsafe cmsis::CmsisRtos2<cmsis::ThreadX>); }
    feature = "zephyr" => { threadbare::port!(unsafe cmsis::CmsisRtos2<cmsis::Zephyr>); }
    _ => { compile_error!("choose a kernel by one of this crate's features"); }
}

/// `threadbare_board`.
#[repr(C)]
struct Firmware {
    print: extern "C" fn(*const u8, usize),
    halt: extern "C" fn() -> !,
    start_timer: Option<extern "C" fn(u32, extern "C" fn())>,
    stop_timer: Option<extern "C" fn()>,
}

static FIRMWARE: Mutex<Cell<Option<&Firmware>>> = Mutex::new(Cell::new(None));
static HANDLER: Mutex<Cell<fn()>> = Mutex::new(Cell::new(|| ()));

fn firmware() -> &'static Firmware {
    critical_section::with(|section| FIRMWARE.borrow(section).get()).expect("the entry has set it")
}

/// # Safety
///
/// The arguments are as the header says.
#[unsafe(no_mangle)]
unsafe extern "C" fn threadbare_conformance(
    given: &'static Firmware,
    filter: *const c_char,
) -> u32 {
    critical_section::with(|section| FIRMWARE.borrow(section).set(Some(given)));
    // SAFETY: the caller passes a C string or null.
    let filter = if filter.is_null() { c"" } else { unsafe { CStr::from_ptr(filter) } };
    let filter = filter.to_str().expect("the filter is not UTF-8");

    let mut board = Board::new(print);
    if given.start_timer.and(given.stop_timer).is_some() {
        board = board.with_interrupts(Interrupts {
            start_timer,
            stop_timer: || firmware().stop_timer.into_iter().for_each(|stop| stop()),
            masked: |body| critical_section::with(|_| body()),
        });
    }
    let run = cfg_select! {
        feature = "only-threads" => threadbare_conformance::run_threads,
        feature = "only-supervision" => threadbare_conformance::run_supervision,
        feature = "only-forks" => threadbare_conformance::run_forks,
        feature = "only-tasks" => threadbare_conformance::run_tasks,
        _ => threadbare_conformance::run,
    };
    threadbare::attach("main", |cx| run(cx, &board, filter)).passed as u32
}

fn start_timer(period: Duration, handler: fn()) {
    extern "C" fn on_timer() {
        critical_section::with(|section| HANDLER.borrow(section).get())();
    }

    critical_section::with(|section| HANDLER.borrow(section).set(handler));
    firmware().start_timer.into_iter().for_each(|start| start(period.as_micros() as u32, on_timer));
}

fn print(text: fmt::Arguments<'_>) {
    struct Console;

    impl fmt::Write for Console {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            (firmware().print)(text.as_ptr(), text.len());
            Ok(())
        }
    }

    _ = fmt::write(&mut Console, text);
}

#[panic_handler]
fn panic(info: &PanicInfo<'_>) -> ! {
    critical_section::with(|_| {
        print(format_args!("{info}\n"));
        (firmware().halt)()
    })
}
