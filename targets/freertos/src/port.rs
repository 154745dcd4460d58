//! The implementation of [`Port`].

use core::{
    ffi::c_void,
    mem::MaybeUninit,
    ptr::{self, NonNull},
    sync::atomic::{AtomicPtr, AtomicU8, Ordering::Relaxed},
    time::Duration,
};

use threadbare_platform::{
    Affinity, Capabilities, CoreSet, Error, Instant, Port, Priority, Spawn, StackExtent,
};

use crate::{
    kernel, priority,
    settings::{CORES, MAX_WAIT, PREEMPTION, RUN_TIME_HZ, TICK_HZ},
    task,
    tokens::{self, Tokens},
};

type Rate = crate::clock::Rate<TICK_HZ>;
type RunTimeRate = crate::clock::Rate<{ if RUN_TIME_HZ == 0 { 1 } else { RUN_TIME_HZ } }>;

const ALL_CORES: u32 = u32::MAX >> (32 - CORES);

/// The port for FreeRTOS. Bind it with `threadbare::port!(unsafe threadbare_freertos::FreeRtos)`.
///
/// # Safety
///
/// Binding it promises that threadbare is called only from handlers that may call the kernel: none
/// that is more urgent than `configMAX_SYSCALL_INTERRUPT_PRIORITY`, and not the NMI's or a fault's.
/// An interrupt whose priority was never set is too urgent. Where `configASSERT` is defined, the
/// kernel checks this of each interrupt that takes the port's lock or wakes a thread.
#[derive(Debug)]
pub struct FreeRtos;

/// The port's state for one thread.
///
/// Its fields are atomic only so that they can be shared: whatever hands the thread over orders them.
#[derive(Debug, Default)]
pub struct Thread {
    task: AtomicPtr<c_void>,
    /// A [`priority::Kind`].
    kind: AtomicU8,
    tokens: Tokens,
    #[cfg(feature = "stock-config")]
    local: threadbare_platform::locals::Local,
}

impl Thread {
    #[inline]
    fn task(&self) -> kernel::Task {
        self.task.load(Relaxed)
    }
}

// SAFETY: a thread's tokens change only in the kernel's critical section, and `unpark` does not touch
// `thread` after that section.
unsafe impl Port for FreeRtos {
    type Thread = Thread;

    const CONDITION: Option<&'static str> = Some(
        "write `port!(unsafe FreeRtos)`, to promise that no handler more urgent than \
         configMAX_SYSCALL_INTERRUPT_PRIORITY calls threadbare, nor the NMI's or a fault's",
    );

    #[inline]
    fn capabilities() -> Capabilities {
        Capabilities {
            threads: true,
            shared_cores: true,
            priorities: true,
            strict_priorities: PREEMPTION != 0 && priority::NAMES_ARE_DISTINCT,
            real_time: true,
            migration: CORES > 1,
            ..Capabilities::NONE
        }
    }

    #[inline]
    unsafe fn spawn(thread: &Thread, spawn: &Spawn) -> Result<(), Error> {
        let (kind, level) = priority::to_kernel(spawn.priority)?;
        thread.kind.store(kind as u8, Relaxed);
        let argument = ptr::from_ref(spawn).cast_mut().cast();
        // SAFETY: the caller gives us the memory, and keeps `spawn` until the entry is called.
        let task = unsafe { task::create(spawn.memory, spawn.name, level, task::run, argument) };
        thread.task.store(task.ok_or(Error::StackSize)?.as_ptr(), Relaxed);
        Ok(())
    }

    #[inline]
    unsafe fn join(thread: &Thread) {
        // SAFETY: the caller joins another, spawned thread, once, where blocking is legal.
        unsafe { task::join(thread.task(), &|| kernel::FOREVER) };
    }

    #[inline]
    unsafe fn join_until(thread: &Thread, deadline: Instant) -> bool {
        // SAFETY: as in `join`.
        unsafe { task::join(thread.task(), &|| ticks_until(deadline)) }
    }

    #[inline]
    unsafe fn is_caller(thread: &Thread) -> bool {
        // SAFETY: the caller may block, so it is a task.
        thread.task() == unsafe { kernel::current_task() }
    }

    #[inline]
    unsafe fn attach(thread: &Thread) {
        // SAFETY: blocking is legal, so the caller is a task. It has no tokens: no task starts with
        // any, and a thread does not leave until it has taken all that it is owed.
        thread.task.store(unsafe { kernel::current_task() }, Relaxed);
        #[cfg(feature = "stock-config")]
        // SAFETY: the caller may block, and the thread sets a null pointer before it leaves.
        unsafe {
            thread.local.attach::<Self>(thread.task().addr());
        }
    }

    #[inline]
    unsafe fn configure(thread: &Thread, _: Priority, affinity: &Affinity) -> Result<(), Error> {
        // SAFETY: the caller is the thread, and it has had its priority from the start.
        unsafe { Self::set_affinity(thread, affinity) }
    }

    #[inline]
    unsafe fn current() -> *const () {
        // SAFETY: blocking is legal, so the caller is a task.
        unsafe { tokens::local() }
    }

    #[inline]
    unsafe fn set_current(pointer: *const ()) {
        // SAFETY: the caller is an attached task.
        unsafe { tokens::set_local(pointer) }
    }

    #[inline]
    unsafe fn park(thread: &Thread, deadline: Option<Instant>) -> u32 {
        // SAFETY: the thread is the caller, and blocking is legal.
        unsafe { thread.tokens.take(deadline.map_or(kernel::FOREVER, ticks_until)) }
    }

    #[inline]
    unsafe fn unpark(thread: NonNull<Thread>) {
        // SAFETY: the thread is attached, and valid until it has the token.
        unsafe { kernel::give(thread.as_ref().tokens.address(thread.as_ref().task())) }
    }

    #[inline]
    fn can_block() -> bool {
        kernel::can_block()
    }

    #[inline]
    unsafe fn lock() -> usize {
        // SAFETY: the caller does not hold the lock.
        unsafe { kernel::lock() as usize }
    }

    #[inline]
    unsafe fn unlock(state: usize) {
        // SAFETY: the caller holds the lock, and has `state` from it.
        unsafe { kernel::unlock(state as u32) }
    }

    #[inline]
    fn now() -> Instant {
        Instant::from_nanos(Rate::nanos(kernel::ticks()))
    }

    #[inline]
    fn clock_step() -> Duration {
        if kernel::tick_is_held_back() {
            const { Rate::STEP.saturating_mul(2) }
        } else {
            Rate::STEP
        }
    }

    #[inline]
    fn yield_now() {
        if kernel::can_block() {
            // SAFETY: blocking is legal.
            unsafe { kernel::yield_now() }
        }
    }

    #[inline]
    fn cores() -> CoreSet {
        const { CoreSet::from_mask(ALL_CORES as u64) }
    }

    #[inline]
    unsafe fn set_priority(thread: &Thread, priority: Priority) -> Result<(), Error> {
        let (kind, level) = priority::to_kernel(priority)?;
        // SAFETY: the task exists, and the level is in range.
        if !unsafe { kernel::set_priority(thread.task(), level) } {
            return Err(Error::Unsupported);
        }
        thread.kind.store(kind as u8, Relaxed);
        Ok(())
    }

    #[inline]
    unsafe fn priority(thread: &Thread) -> Priority {
        // SAFETY: the task exists.
        priority::from_kernel(thread.kind.load(Relaxed), unsafe { kernel::priority(thread.task()) })
    }

    #[inline]
    unsafe fn set_affinity(thread: &Thread, affinity: &Affinity) -> Result<(), Error> {
        let cores = affinity.resolve(&Self::cores())?;
        if const { CORES > 1 } {
            let mask = cores.iter().fold(0, |mask, core| mask | 1 << core);
            // SAFETY: the task exists.
            if !unsafe { kernel::set_affinity(thread.task(), mask) } {
                return Err(Error::Unsupported);
            }
        }
        Ok(())
    }

    #[inline]
    unsafe fn affinity(thread: &Thread) -> CoreSet {
        if const { CORES > 1 } {
            // SAFETY: the task exists.
            CoreSet::from_mask((unsafe { kernel::affinity(thread.task()) } & ALL_CORES).into())
        } else {
            Self::cores()
        }
    }

    #[inline]
    unsafe fn rank(thread: &Thread) -> i16 {
        // SAFETY: the task exists.
        unsafe { kernel::priority(thread.task()) as i16 }
    }

    #[inline]
    unsafe fn effective_rank(thread: &Thread) -> i16 {
        // SAFETY: the task exists.
        unsafe { kernel::effective_priority(thread.task()) as i16 }
    }

    #[inline]
    unsafe fn set_rank(thread: &Thread, rank: i16) {
        // SAFETY: the task exists, and a rank is a level that some task had.
        unsafe { kernel::set_priority(thread.task(), rank as u32) };
    }

    #[inline]
    unsafe fn stack(
        thread: &Thread,
        memory: Option<NonNull<[MaybeUninit<u8>]>>,
    ) -> Option<StackExtent> {
        let task = thread.task();
        // SAFETY: the task exists.
        let bottom = unsafe { kernel::painted_stack(task) };
        // Our tasks' stacks end at their control blocks. The kernel does not keep where others do.
        let top = if memory.is_some() { task.addr() } else { (&raw const task).addr() };
        (!bottom.is_null()).then(|| StackExtent::painted(bottom, top.saturating_sub(bottom.addr())))
    }

    #[inline]
    unsafe fn cpu_time(thread: &Thread) -> Option<Duration> {
        if const { RUN_TIME_HZ != 0 } {
            // SAFETY: the task exists, and the lock keeps the kernel from writing the count.
            Some(Duration::from_nanos(RunTimeRate::nanos(unsafe {
                kernel::run_time(thread.task())
            })))
        } else {
            None
        }
    }

    #[inline]
    fn fine_now() -> Instant {
        if const { RUN_TIME_HZ != 0 } {
            Instant::from_nanos(RunTimeRate::nanos(kernel::run_time_now()))
        } else {
            Self::now()
        }
    }
}

/// How long to sleep for `deadline`. A sleep that the tick count cannot hold ends early, which
/// `park` may; it never becomes the kernel's "for ever".
#[inline(never)]
fn ticks_until(deadline: Instant) -> i32 {
    match deadline.as_nanos().saturating_sub(FreeRtos::now().as_nanos()) {
        0 => 0,
        nanos => Rate::ticks(nanos).min(MAX_WAIT.into()) as i32,
    }
}
