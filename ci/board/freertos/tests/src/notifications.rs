//! The application's own notifications and stream buffers, on our threads.

use core::{mem::MaybeUninit, ptr, ptr::NonNull, time::Duration};

use portable_atomic::{AtomicUsize, Ordering::SeqCst};
use threadbare::{Context, Priority, sync::Semaphore, thread::Config};
use threadbare_freertos::{FreeRtos, Stack, Thread};
use threadbare_platform::{Affinity, Port, Spawn};

use crate::{
    SLOTS,
    kernel::{self, PATIENCE},
};

const ROUNDS: u8 = 60;
const BESIDE_MAIN: [Priority; 3] = [Priority::Low, Priority::Normal, Priority::High];

/// Each kind of signal arrives while the thread sleeps for the other kind.
pub fn ours_and_the_applications_do_not_mix(cx: &Context) {
    static OURS: Semaphore = Semaphore::new(0);
    static TASK: AtomicUsize = AtomicUsize::new(0);
    // SAFETY: index 0 exists.
    let take_theirs = || unsafe { kernel::ulTaskGenericNotifyTake(0, 1, PATIENCE) };
    // SAFETY: the task is not joined until the last of these.
    let give_theirs = || unsafe {
        kernel::xTaskGenericNotify(TASK.load(SeqCst), 0, 0, kernel::INCREMENT, ptr::null_mut());
    };
    let give_ours = || OURS.release(1).unwrap();

    for priority in BESIDE_MAIN {
        let receive = move |cx: &Context| {
            TASK.store(kernel::xTaskGetCurrentTaskHandle(), SeqCst);
            for _ in 0..ROUNDS {
                OURS.acquire(cx).unwrap();
                assert_eq!(take_theirs(), 1);
                assert_eq!(take_theirs(), 1);
                OURS.acquire(cx).unwrap();
            }
        };
        let config = Config::new("receiver").priority(priority);
        let mut receiver = SLOTS[0].spawn(cx, config, receive).unwrap();
        for _ in 0..ROUNDS {
            for give in [&give_theirs as &dyn Fn(), &give_ours, &give_ours, &give_theirs] {
                cx.sleep(Duration::from_millis(1)).unwrap();
                give();
            }
        }
        receiver.join(cx).unwrap();
    }
}

/// The buffer holds one byte, so both sides block on it, between waits of ours.
pub fn a_stream_buffer_loses_no_wake_up(cx: &Context) {
    static ECHOES: Semaphore = Semaphore::new(0);
    let (mut storage, mut control) = ([0; 2], MaybeUninit::<[usize; 32]>::uninit());
    // SAFETY: both outlive the threads, and `control` is larger than a `StaticStreamBuffer_t`.
    let stream = unsafe {
        let (storage, control) = (storage.as_mut_ptr(), control.as_mut_ptr().cast());
        kernel::xStreamBufferGenericCreateStatic(2, 1, 0, storage, control, None, None)
    };

    for priority in BESIDE_MAIN {
        let receive = move |cx: &Context| {
            for expected in 0..ROUNDS {
                let mut byte = 0;
                // SAFETY: this is the one reader, with room for a byte.
                let length =
                    unsafe { kernel::xStreamBufferReceive(stream, &mut byte, 1, PATIENCE) };
                assert_eq!((length, byte), (1, expected));
                ECHOES.release(1).unwrap();
            }
            cx.sleep(Duration::MAX).unwrap_err()
        };
        let config = Config::new("receiver").priority(priority);
        let _receiver = SLOTS[0].spawn(cx, config, receive).unwrap();
        let began = kernel::xTaskGetTickCount();
        for byte in 0..ROUNDS {
            // SAFETY: this is the one writer, with one byte.
            assert_eq!(unsafe { kernel::xStreamBufferSend(stream, &byte, 1, PATIENCE) }, 1);
            if byte % 3 == 2 {
                (0..3).for_each(|_| ECHOES.acquire(cx).unwrap());
            }
        }
        // A lost wake-up would show only as a call that used up its patience.
        assert!(u32::from(kernel::xTaskGetTickCount().wrapping_sub(began) as u16) < PATIENCE);
    }
}

/// A task that threadbare does not know joins another, while tokens reach it before and meanwhile.
pub fn join_keeps_the_joiners_tokens(_: &Context) {
    static STACKS: [Stack<768>; 2] = [const { Stack::new() }; 2];

    fn spawn_and_join(
        index: usize,
        priority: Priority,
        entry: unsafe fn(*const ()),
        with: &Thread,
    ) {
        let (memory, argument) = (STACKS[index].memory(), ptr::from_ref(with).cast());
        let (name, affinity) = ("raw".into(), Affinity::Any);
        let spawn = Spawn { name, stack: 768, memory, priority, affinity, entry, argument };
        let thread = Thread::default();
        // SAFETY: blocking is legal, and all of it stays until the join.
        unsafe {
            FreeRtos::spawn(&thread, &spawn).unwrap();
            FreeRtos::join(&thread);
        }
    }

    unsafe fn give_three(joiner: *const ()) {
        for _ in 0..3 {
            // SAFETY: the joiner is attached, and waits for this thread.
            unsafe { FreeRtos::unpark(NonNull::new_unchecked(joiner.cast_mut().cast())) };
            kernel::vTaskDelay(1);
        }
    }

    unsafe fn joiner(_: *const ()) {
        let this = Thread::default();
        // SAFETY: this is a task for which nothing else stands.
        unsafe {
            FreeRtos::attach(&this);
            for priority in BESIDE_MAIN {
                FreeRtos::unpark(NonNull::from_ref(&this));
                spawn_and_join(1, priority, give_three, &this);
                assert_eq!(FreeRtos::park(&this, Some(FreeRtos::now())), 4);
                // If it is the more urgent, this one has ended before the join begins.
                spawn_and_join(1, priority, |_| (), &this);
                assert_eq!(FreeRtos::park(&this, Some(FreeRtos::now())), 0);
            }
            FreeRtos::set_current(ptr::null());
        }
    }

    spawn_and_join(0, Priority::Normal, joiner, &Thread::default());
}
