//! Priorities that pass through the kernel's mutexes and ours together.
//!
//! The main thread is the least urgent, so each thread that it spawns runs until it blocks.

use core::{mem::MaybeUninit, ptr};

use threadbare::{
    Context,
    Priority::{self, Fifo},
    sync::{Event, Mutex},
    thread::Config,
};

use crate::{
    SLOTS,
    kernel::{self, PATIENCE},
};

/// The task priority of the main thread.
const OWN: u32 = 3;

static OURS: Mutex<()> = Mutex::new(());

/// One of the kernel's mutexes.
#[derive(Clone, Copy)]
struct Theirs(kernel::Semaphore);

impl Theirs {
    /// Calls `test` with a new mutex, and checks that the caller ends at its own priority.
    fn with(cx: &Context, test: impl FnOnce(Self)) {
        const MUTEX: u8 = 1;
        let mut control = MaybeUninit::<[usize; 24]>::uninit();
        // SAFETY: `control` is larger than a `StaticSemaphore_t`, and each test joins its threads.
        test(Self(unsafe { kernel::xQueueCreateMutexStatic(MUTEX, control.as_mut_ptr().cast()) }));
        assert_eq!((running_at(), cx.info().priority), (OWN, Priority::Normal));
    }

    fn take(self) {
        // SAFETY: the mutex exists.
        assert_eq!(unsafe { kernel::xQueueSemaphoreTake(self.0, PATIENCE) }, 1);
    }

    fn give(self) {
        // SAFETY: the mutex exists, and takes no item.
        assert_eq!(unsafe { kernel::xQueueGenericSend(self.0, ptr::null(), 0, 0) }, 1);
    }

    /// Starts a thread that waits for this mutex.
    fn waiter(self, cx: &Context, level: u8) -> impl Sized + use<> {
        start(cx, 0, level, move |_| {
            self.take();
            self.give();
        })
    }
}

/// Starts a thread that waits for [`OURS`].
fn lender(cx: &Context, level: u8) -> impl Sized + use<> {
    start(cx, 1, level, |cx| OURS.lock(cx, |()| ()).unwrap())
}

/// Starts a thread, and lets it run until it blocks even if the caller has been raised above it.
fn start<F: FnOnce(&Context) + Send + 'static>(
    cx: &Context,
    slot: usize,
    level: u8,
    body: F,
) -> impl Sized + use<F> {
    let thread = SLOTS[slot].spawn(cx, Config::new("waiter").priority(Fifo(level)), body).unwrap();
    kernel::vTaskDelay(2);
    thread
}

/// The priority at which the kernel runs the caller.
fn running_at() -> u32 {
    // SAFETY: the task is the caller's.
    unsafe { kernel::uxTaskPriorityGet(kernel::xTaskGetCurrentTaskHandle()) }
}

pub fn a_loan_raises_a_thread_that_has_inherited(cx: &Context) {
    Theirs::with(cx, |theirs| {
        let _threads = OURS.lock(cx, |()| {
            theirs.take();
            let waiter = theirs.waiter(cx, 5);
            assert_eq!(running_at(), 5);
            let lender = lender(cx, 8);
            assert_eq!(running_at(), 8);
            theirs.give();
            assert_eq!(running_at(), 8);
            (waiter, lender)
        });
    });
}

/// The loan is below the inherited priority, so it changes nothing until that has gone.
pub fn a_loan_outlasts_a_kernel_mutex(cx: &Context) {
    Theirs::with(cx, |theirs| {
        let _threads = OURS.lock(cx, |()| {
            theirs.take();
            let threads = (theirs.waiter(cx, 8), lender(cx, 5));
            assert_eq!(running_at(), 8);
            theirs.give();
            assert_eq!(running_at(), 5);
            threads
        });
    });
}

pub fn a_loan_ends_no_lower_than_an_earlier_kernel_waiter(cx: &Context) {
    for loan in [5, 6, 8] {
        Theirs::with(cx, |theirs| {
            theirs.take();
            let _waiter = theirs.waiter(cx, 6);
            let _lender = OURS.lock(cx, |()| lender(cx, loan));
            assert!(running_at() >= 6, "after a loan of {loan}");
            theirs.give();
        });
    }
}

pub fn a_loan_ends_no_lower_than_a_later_kernel_waiter(cx: &Context) {
    for loan in [5, 6, 8] {
        Theirs::with(cx, |theirs| {
            theirs.take();
            let _threads = OURS.lock(cx, |()| (lender(cx, loan), theirs.waiter(cx, 6)));
            assert!(running_at() >= 6, "after a loan of {loan}");
            theirs.give();
        });
    }
}

pub fn a_holder_that_lowers_itself_stays_above_its_kernel_waiter(cx: &Context) {
    Theirs::with(cx, |theirs| {
        cx.set_priority(Fifo(8)).unwrap();
        theirs.take();
        let _waiter = theirs.waiter(cx, 6);
        cx.set_priority(Priority::Normal).unwrap();
        assert!(running_at() >= 6);
        theirs.give();
    });
}

pub fn a_holder_that_lowers_itself_keeps_its_loan(cx: &Context) {
    Theirs::with(cx, |theirs| {
        cx.set_priority(Fifo(4)).unwrap();
        let _threads = OURS.lock(cx, |()| {
            theirs.take();
            let threads = (theirs.waiter(cx, 8), lender(cx, 6));
            cx.set_priority(Priority::Normal).unwrap();
            assert_eq!(running_at(), 8);
            theirs.give();
            assert_eq!(running_at(), 6);
            threads
        });
    });
}

/// A driver holds a kernel mutex that an urgent task waits for, and then needs a mutex of ours.
pub fn an_inherited_priority_is_lent_on(cx: &Context) {
    static GO: Event = Event::auto_reset();
    Theirs::with(cx, |theirs| {
        let _threads = OURS.lock(cx, |()| {
            let driver = start(cx, 1, 4, move |cx| {
                theirs.take();
                GO.wait(cx).unwrap();
                OURS.lock(cx, |()| ()).unwrap();
                theirs.give();
            });
            let waiter = theirs.waiter(cx, 8);
            GO.set();
            assert_eq!(running_at(), 8);
            (driver, waiter)
        });
    });
}
