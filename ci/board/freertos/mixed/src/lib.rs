//! Brings a thread into the C firmware in `firmware/`. One C task feeds it numbers, and another
//! takes their squares. `firmware/main.c` declares the functions.
#![no_std]
#![cfg(target_os = "none")]

use core::cell::Cell;

use critical_section::Mutex;
use threadbare::{
    Context,
    channel::spsc::{Channel, Receiver, Sender},
    thread::Slot,
};

// SAFETY: no handler calls threadbare.
threadbare::port!(unsafe threadbare_freertos::FreeRtos);

/// A channel's end, until the C task that uses it comes for it.
type Parked<T> = Mutex<Cell<Option<T>>>;

static INPUT: Parked<Sender<'static, u32>> = Mutex::new(Cell::new(None));
static OUTPUT: Parked<Receiver<'static, u32>> = Mutex::new(Cell::new(None));

fn swap<T>(parked: &Parked<T>, end: Option<T>) -> Option<T> {
    critical_section::with(|section| parked.borrow(section).replace(end))
}

/// Attaches the calling task for the length of `body`, and returns whether both succeeded.
fn attached(name: &'static str, body: impl FnOnce(&Context) -> Option<()>) -> bool {
    matches!(threadbare::thread::try_attach(name, body), Ok(Some(())))
}

#[unsafe(no_mangle)]
extern "C" fn squares_start() -> bool {
    static NUMBERS: Channel<u32, 4> = Channel::new();
    static SQUARES: Channel<u32, 4> = Channel::new();
    static SLOT: Slot<1024, 128> = Slot::new();

    attached("starter", |cx| {
        let (input, mut numbers) = NUMBERS.split().ok()?;
        let (mut squares, output) = SQUARES.split().ok()?;
        let square = move |cx: &Context| {
            _ = numbers.iter(cx).try_for_each(|number| squares.send(cx, number * number));
        };
        SLOT.spawn(cx, "squares", square).ok()?.detach();
        swap(&INPUT, Some(input));
        swap(&OUTPUT, Some(output));
        Some(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn squares_feed(next: extern "C" fn(&mut u32) -> bool) -> bool {
    attached("sensor", |cx| {
        let (mut input, mut number) = (swap(&INPUT, None)?, 0);
        while next(&mut number) {
            input.send(cx, number).ok()?;
        }
        Some(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn squares_drain(show: extern "C" fn(u32)) -> bool {
    attached("display", |cx| {
        swap(&OUTPUT, None)?.iter(cx).for_each(|square| show(square));
        Some(())
    })
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        fn board_fail(why: *const core::ffi::c_char) -> !;
    }
    // SAFETY: it takes a C string.
    unsafe { board_fail(c"a panic".as_ptr()) }
}
