//! A Rust thread inside a C firmware. `include/filter.h` declares the functions, and says what each does.
#![no_std]

use core::{
    cell::RefCell, convert::Infallible, ffi::c_char, mem::MaybeUninit, panic::PanicInfo,
    time::Duration,
};

use threadbare::{
    Context, Priority, Runnable,
    channel::{mpsc, spsc},
    sync::Mutex,
    thread::{self, Config, JoinHandle, Slot},
};

// SAFETY: the header allows only handlers that may call the kernel.
threadbare::port!(unsafe threadbare_freertos::FreeRtos);

// From C to Rust. Anybody can send on such a channel through its `static`.
static SAMPLES: mpsc::Channel<u16, 32> = mpsc::Channel::new();

// From Rust to C. The receiver stays in a `static` between calls: under a mutex for tasks, and in a
// critical section for a handler.
static MEANS: spsc::Channel<u32, 4> = spsc::Channel::new();
static MEANS_RX: Mutex<Option<spsc::Receiver<'static, u32>>> = Mutex::new(None);
static OUTPUTS: spsc::Channel<u16, 8> = spsc::Channel::new();
static OUTPUTS_RX: critical_section::Mutex<RefCell<Option<spsc::Receiver<'static, u16>>>> =
    critical_section::Mutex::new(RefCell::new(None));

static SLOT: Slot<1024, 128> = Slot::new();
static THREAD: Mutex<Option<JoinHandle<'static, Filter>>> = Mutex::new(None);

struct Filter {
    samples: mpsc::Receiver<'static, u16>,
    means: spsc::Sender<'static, u32>,
    outputs: spsc::Sender<'static, u16>,
}

impl Runnable for Filter {
    type Output = ();
    type Error = Infallible;

    fn run(&mut self, cx: &Context) {
        let (mut sum, mut last) = (0, None);
        // This ends when the thread is told to stop. Whatever C does not take in time is dropped.
        for (index, sample) in self.samples.iter(cx).enumerate() {
            _ = self.outputs.try_send(last.replace(sample).unwrap_or(sample).midpoint(sample));
            sum += u32::from(sample);
            if index % 16 == 15 {
                _ = self.means.try_send(core::mem::take(&mut sum) / 16);
            }
        }
    }
}

/// Gives the calling C task a context for the length of `body`, and returns whether all went well.
fn attached(body: impl FnOnce(&Context) -> Option<()>) -> bool {
    thread::try_attach("c-task", body) == Ok(Some(()))
}

fn start(cx: &Context) -> Option<JoinHandle<'static, Filter>> {
    // A channel can be split again once both of its ends from the last run are gone.
    MEANS_RX.lock(cx, |rx| *rx = None).ok()?;
    drop(critical_section::with(|section| OUTPUTS_RX.take(section)));
    let (means, mut means_rx) = MEANS.split().ok()?;
    let (outputs, mut outputs_rx) = OUTPUTS.split().ok()?;
    let mut samples = SAMPLES.receiver().ok()?;

    // What the last run left in them is stale.
    means_rx.try_iter().for_each(drop);
    outputs_rx.try_iter().for_each(drop);
    samples.try_iter().for_each(drop);

    MEANS_RX.lock(cx, |rx| *rx = Some(means_rx)).ok()?;
    critical_section::with(|section| OUTPUTS_RX.replace(section, Some(outputs_rx)));
    let config = Config::new("filter").priority(Priority::High);
    SLOT.start(cx, config, Filter { samples, means, outputs }).ok()
}

#[unsafe(no_mangle)]
extern "C" fn filter_start() -> bool {
    attached(|cx| {
        let start_if_idle = |thread: &mut Option<_>| match thread {
            None => start(cx).map(|started| *thread = Some(started)),
            Some(_) => None,
        };
        THREAD.lock(cx, start_if_idle).ok()?
    })
}

#[unsafe(no_mangle)]
extern "C" fn filter_stop() -> bool {
    // Dropping a handle stops its thread and joins it.
    attached(|cx| THREAD.lock(cx, |thread| thread.take().map(drop)).ok()?)
}

#[unsafe(no_mangle)]
extern "C" fn filter_wait_mean(mean: &mut MaybeUninit<u32>, timeout_ms: u32) -> bool {
    attached(|cx| {
        let cx = &cx.timeout(Duration::from_millis(timeout_ms.into()));
        mean.write(MEANS_RX.lock(cx, |rx| rx.as_mut()?.recv(cx).ok()).ok()??);
        Some(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn filter_push_sample(sample: u16) -> bool {
    SAMPLES.try_send(sample).is_ok()
}

#[unsafe(no_mangle)]
extern "C" fn filter_pop_output(output: &mut MaybeUninit<u16>) -> bool {
    critical_section::with(|section| OUTPUTS_RX.borrow_ref_mut(section).as_mut()?.try_recv().ok())
        .map(|next| output.write(next))
        .is_some()
}

#[panic_handler]
fn panic(info: &PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        fn filter_panicked(file: *const c_char, line: u32) -> !;
    }
    let (file, line) = info.location().map_or((c"", 0), |at| (at.file_as_c_str(), at.line()));
    // SAFETY: it takes a C string.
    unsafe { filter_panicked(file.as_ptr(), line) }
}
