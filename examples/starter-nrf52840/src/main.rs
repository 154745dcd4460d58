//! One thread reads lines from the UART, one counts seconds, and a third writes what both have to say.
#![no_std]
#![no_main]

use core::{convert::Infallible, time::Duration};

use defmt_rtt as _;
use embassy_nrf::{
    bind_interrupts,
    gpio::{Level, Output, OutputDrive},
    peripherals::UARTE0,
    uarte::{self, Uarte, UarteRx, UarteTx},
};
use heapless::{String, format};
use panic_probe as _;
use threadbare::{Context, Priority, Runnable, channel::mpsc, sync::Ticker};
use threadbare_kernel::{Chip, Embassy, Kernel, Stack};

struct Nrf52840;

// SAFETY: this is the program's only `Chip`, and no fault handler calls threadbare.
unsafe impl Chip for Nrf52840 {
    type Clock = Embassy;
}

threadbare::port!(Kernel<Nrf52840>);

bind_interrupts!(struct Interrupts {
    UARTE0 => uarte::InterruptHandler<UARTE0>;
});

threadbare::layout! {
    struct Threads {
        writer: Writer { stack: 2048, priority: Priority::Low },
        reader: Reader { stack: 2048, priority: Priority::High },
        seconds: Seconds { stack: 2048 },
    }
}

type Line = String<48>;

static LINES: mpsc::Channel<Line, 4> = mpsc::Channel::new();

struct Writer(UarteTx<'static>, mpsc::Receiver<'static, Line>);

impl Runnable for Writer {
    type Output = ();
    type Error = Infallible;

    fn run(&mut self, cx: &Context) {
        for line in self.1.iter(cx) {
            // The thread sleeps until the driver's interrupt, or until it is told to stop.
            if let Ok(Err(error)) = cx.block_on(self.0.write(line.as_bytes())) {
                defmt::warn!("the UART lost a line: {}", error);
            }
        }
    }
}

struct Reader(UarteRx<'static>, mpsc::Sender<'static, Line>);

impl Runnable for Reader {
    type Output = ();
    type Error = Infallible;

    fn run(&mut self, cx: &Context) {
        let (mut typed, mut byte) = (String::<32>::new(), [0]);
        while let Ok(read) = cx.block_on(self.0.read(&mut byte)) {
            match read.map(|()| byte[0]) {
                Ok(b'\r') => {
                    _ = self.1.send(cx, format!("you typed {typed}\r\n").unwrap());
                    typed.clear();
                }
                // A line that is too long is cut short.
                Ok(byte @ b' '..=b'~') => _ = typed.push(byte.into()),
                Ok(_) => {}
                Err(error) => defmt::warn!("the UART lost a byte: {}", error),
            }
        }
    }
}

struct Seconds(Output<'static>, mpsc::Sender<'static, Line>);

impl Runnable for Seconds {
    type Output = ();
    type Error = Infallible;

    fn run(&mut self, cx: &Context) {
        let (mut ticker, mut seconds) = (Ticker::every(Duration::from_secs(1)), 0);
        while let Ok(ticks) = ticker.wait(cx) {
            seconds += ticks;
            self.0.toggle();
            _ = self.1.send(cx, format!("second {seconds}\r\n").unwrap());
        }
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    static MAIN_STACK: Stack<4096> = Stack::new();

    // These are the pins of the nRF52840-DK's first LED, and of its serial port over USB.
    let chip = embassy_nrf::init(Default::default());
    let led = Output::new(chip.P0_13, Level::High, OutputDrive::Standard);
    let uart = Uarte::new(chip.UARTE0, chip.P0_08, chip.P0_06, Interrupts, Default::default());

    Kernel::<Nrf52840>::start(&MAIN_STACK, move || {
        threadbare::attach("main", |cx| {
            let ((tx, rx), (lines, to_write)) = (uart.split(), LINES.split().unwrap());
            let (reader, seconds) = (Reader(rx, lines.clone()), Seconds(led, lines));
            let mut threads = Threads::start(cx, Writer(tx, to_write), reader, seconds).unwrap();
            defmt::info!("three threads are running");
            threads.join(cx).unwrap();
        })
    })
}
