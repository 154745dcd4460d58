//! The implementation of [`Port`].

use core::{
    cell::{Cell, UnsafeCell},
    ffi::c_void,
    marker::PhantomData,
    mem::MaybeUninit,
    ptr::NonNull,
    sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed},
    time::Duration,
};

use threadbare_platform::{
    Affinity, Capabilities, Error, Instant, Port, Priority, Spawn, locals::Local,
};

use crate::{
    Kernel, api,
    control::{self, Control},
    priority::{self, Schedule},
    processor,
    semaphore::Semaphore,
    ticks::{self, Clock, MAX_WAIT},
};

/// The port for the kernel `K`. Bind it with `threadbare::port!(unsafe CmsisRtos2<Rtx5>)`.
///
/// # Safety
///
/// Binding it promises that:
///
/// - `K` describes the firmware's kernel, which has the settings that `K`'s documentation asks for.
/// - One core calls threadbare, and only from handlers that may call the kernel: never the NMI's or a
///   fault's.
/// - No other code terminates a thread that is attached.
#[derive(Debug)]
pub struct CmsisRtos2<K>(PhantomData<K>);

/// The port's state for one thread.
///
/// Its pointers are atomic only so that they can be shared: whatever hands the thread over orders them.
#[derive(Debug)]
pub struct Thread<K: Kernel> {
    schedule: Schedule,
    local: Local,
    /// Null, unless the thread was spawned.
    control: AtomicPtr<Control>,
    /// The semaphore whose count is the thread's tokens, or null until there is one.
    tokens: AtomicPtr<c_void>,
    semaphore_memory: UnsafeCell<MaybeUninit<[u32; 24]>>,
    kernel: PhantomData<fn() -> K>,
}

// SAFETY: only the kernel touches `semaphore_memory` once the thread is shared.
unsafe impl<K: Kernel> Sync for Thread<K> {}

impl<K: Kernel> Default for Thread<K> {
    #[inline]
    fn default() -> Self {
        Self {
            schedule: Schedule::default(),
            local: Local::default(),
            control: AtomicPtr::default(),
            tokens: AtomicPtr::default(),
            semaphore_memory: UnsafeCell::new(MaybeUninit::uninit()),
            kernel: PhantomData,
        }
    }
}

impl<K: Kernel> Drop for Thread<K> {
    fn drop(&mut self) {
        self.schedule.withdraw();
        // SAFETY: the thread has left. Only an attached one still has its semaphore, and it is the caller.
        unsafe { self.delete_semaphore() }
    }
}

impl<K: Kernel> Thread<K> {
    #[inline]
    fn tokens(&self) -> Semaphore {
        Semaphore(self.tokens.load(Relaxed))
    }

    /// # Safety
    ///
    /// The caller may block. The thread has no semaphore yet, and does not move again.
    unsafe fn create_semaphore(&self) -> Result<(), Error> {
        const { assert!(K::SEMAPHORE_BYTES <= 96, "the kernel's semaphores are over 96 bytes") }
        // SAFETY: the caller's promise. The semaphore is deleted before the thread's memory goes.
        let semaphore = unsafe { Semaphore::new::<K>(self.semaphore_memory.get().cast()) };
        self.tokens.store(semaphore.ok_or(control::refusal(K::SEMAPHORE_BYTES))?.0, Relaxed);
        Ok(())
    }

    /// A spawned thread's goes as it is joined, since its handle may be dropped where the kernel takes no
    /// calls.
    ///
    /// # Safety
    ///
    /// The thread is owed no token. If it has a semaphore, the caller may block.
    unsafe fn delete_semaphore(&self) {
        if !self.tokens().0.is_null() {
            // SAFETY: the caller's promise.
            unsafe { K::delete_semaphore(self.tokens().0) };
            self.tokens.store(core::ptr::null_mut(), Relaxed);
        }
    }

    /// # Safety
    ///
    /// As for [`Port::join_until`].
    unsafe fn join(&self, deadline: Option<Instant>) -> bool {
        let control = self.control.load(Relaxed);
        // SAFETY: the caller's promise.
        unsafe {
            let is_done = sleep::<K>(deadline, |ticks| control::wait(control, ticks));
            if is_done {
                self.schedule.withdraw();
                control::delete::<K>(self.schedule.id.load(Relaxed), control);
                self.delete_semaphore();
            }
            is_done
        }
    }
}

/// Calls `acquire` with ticks to sleep for, until it succeeds or the deadline has come.
///
/// # Safety
///
/// The caller may block.
unsafe fn sleep<K: Kernel>(deadline: Option<Instant>, acquire: impl Fn(u32) -> bool) -> bool {
    // SAFETY: the caller may block, so it is a thread that has masked nothing.
    unsafe { priority::apply::<K>() };
    loop {
        // Reading the clock for every sleep is also what lets it see each wrap.
        let now = CmsisRtos2::<K>::now().as_nanos();
        let ticks = deadline.map_or(MAX_WAIT, |deadline| {
            ticks::covering(deadline.as_nanos().saturating_sub(now), api::osKernelGetTickFreq())
        });
        if acquire(ticks) {
            return true;
        } else if ticks == 0 {
            return false;
        }
    }
}

/// Whether the holder of the lock was an unmasked thread before it took it. The lock orders it.
static HOLDER_CAN_RESCHEDULE: AtomicBool = AtomicBool::new(false);

struct SharedClock(Cell<Clock>);

// SAFETY: it is used only with interrupts masked, on one core.
unsafe impl Sync for SharedClock {}

static CLOCK: SharedClock = SharedClock(Cell::new(Clock::START));

// SAFETY: a thread's tokens are the count of a semaphore, which the kernel does not touch again once a
// release has raised that count and let another thread run. The lock masks every interrupt of the one core.
unsafe impl<K: Kernel> Port for CmsisRtos2<K> {
    type Thread = Thread<K>;

    const CONDITION: Option<&'static str> = Some(
        "write `port!(unsafe CmsisRtos2<..>)`, to promise that its parameter describes your kernel, and \
         that only handlers which may call the kernel call threadbare",
    );

    #[inline]
    fn capabilities() -> Capabilities {
        Capabilities {
            threads: true,
            shared_cores: true,
            priorities: true,
            strict_priorities: true,
            real_time: true,
            ..Capabilities::NONE
        }
    }

    unsafe fn spawn(thread: &Thread<K>, spawn: &Spawn) -> Result<(), Error> {
        let level = priority::to_kernel(spawn.priority)?;
        thread.schedule.level.store(level, Relaxed);
        thread.schedule.is_demand.store(spawn.priority.is_demand(), Relaxed);
        // SAFETY: the caller's promise.
        let (id, control) = unsafe {
            thread.create_semaphore()?;
            control::create::<K>(spawn, level).inspect_err(|_| thread.delete_semaphore())?
        };
        thread.schedule.id.store(id, Relaxed);
        thread.control.store(control, Relaxed);
        Ok(())
    }

    unsafe fn join(thread: &Thread<K>) {
        // SAFETY: the caller's promise.
        unsafe { thread.join(None) };
    }

    unsafe fn join_until(thread: &Thread<K>, deadline: Instant) -> bool {
        // SAFETY: the caller's promise.
        unsafe { thread.join(Some(deadline)) }
    }

    unsafe fn is_caller(thread: &Thread<K>) -> bool {
        thread.schedule.id.load(Relaxed) == api::osThreadGetId()
    }

    unsafe fn attach(thread: &Thread<K>) {
        let id = api::osThreadGetId();
        thread.schedule.id.store(id, Relaxed);
        // SAFETY: the caller may block, and sets a null pointer before it leaves.
        unsafe {
            if thread.tokens().0.is_null() {
                thread.schedule.level.store(api::osThreadGetPriority(id) as u8, Relaxed);
                assert!(
                    thread.create_semaphore().is_ok(),
                    "osSemaphoreNew failed: check the kernel's SEMAPHORE_BYTES, or enlarge its pool"
                );
            }
            thread.local.attach::<Self>(id.addr());
        }
    }

    #[inline]
    unsafe fn configure(thread: &Thread<K>, _: Priority, affinity: &Affinity) -> Result<(), Error> {
        // SAFETY: the caller is the thread, and it has had its priority from the start.
        unsafe { Self::set_affinity(thread, affinity) }
    }

    unsafe fn current() -> *const () {
        // SAFETY: the caller may block, so it does not hold the lock.
        unsafe { Local::get::<Self>(api::osThreadGetId().addr()) }
    }

    unsafe fn set_current(pointer: *const ()) {
        // SAFETY: the lock's holder does not call this.
        unsafe { Local::set::<Self>(api::osThreadGetId().addr(), pointer) }
    }

    unsafe fn park(thread: &Thread<K>, deadline: Option<Instant>) -> u32 {
        // SAFETY: the thread is attached, so it has its semaphore, and it may block.
        unsafe {
            let acquire = |ticks| thread.tokens().acquire(ticks);
            let mut tokens = u32::from(sleep::<K>(deadline, acquire));
            while tokens > 0 && acquire(0) {
                tokens += 1;
            }
            tokens
        }
    }

    #[inline]
    unsafe fn unpark(thread: NonNull<Thread<K>>) {
        // SAFETY: the thread is attached, and valid until it has the token.
        unsafe { thread.as_ref().tokens().release::<K>() }
    }

    #[inline]
    fn can_block() -> bool {
        processor::is_unmasked_thread() && K::is_running()
    }

    #[inline]
    unsafe fn lock() -> usize {
        let can_reschedule = processor::is_unmasked_thread();
        let before = processor::mask();
        HOLDER_CAN_RESCHEDULE.store(can_reschedule, Relaxed);
        before as usize
    }

    #[inline]
    unsafe fn unlock(state: usize) {
        let can_reschedule = HOLDER_CAN_RESCHEDULE.load(Relaxed);
        HOLDER_CAN_RESCHEDULE.store(false, Relaxed);
        // SAFETY: `state` is from `lock`, and restoring it makes the caller what it was then.
        unsafe {
            processor::restore(state as u32);
            if can_reschedule {
                priority::apply::<K>();
            }
        }
    }

    fn now() -> Instant {
        processor::masked(|| {
            let ticks = processor::keeping_masks::<K, _>(|| api::osKernelGetTickCount());
            CLOCK.0.update(|clock| clock.at(ticks, || api::osKernelGetTickFreq()));
            Instant::from_nanos(CLOCK.0.get().nanos)
        })
    }

    fn clock_step() -> Duration {
        // A handler or a mask may be holding back the interrupt of one more tick.
        let ticks = if processor::is_unmasked_thread() { 1 } else { 2 };
        Duration::new(0, ticks * ticks::step(api::osKernelGetTickFreq()))
    }

    fn yield_now() {
        if Self::can_block() {
            // SAFETY: the caller is a thread that may block.
            unsafe { api::osThreadYield() };
        }
    }

    unsafe fn set_priority(thread: &Thread<K>, priority: Priority) -> Result<(), Error> {
        let level = priority::to_kernel(priority)?;
        if !(processor::is_unmasked_thread() || HOLDER_CAN_RESCHEDULE.load(Relaxed)) {
            return Err(Error::Unsupported);
        }
        thread.schedule.is_demand.store(priority.is_demand(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { Self::set_rank(thread, level.into()) };
        Ok(())
    }

    unsafe fn priority(thread: &Thread<K>) -> Priority {
        thread.schedule.priority()
    }

    #[inline]
    unsafe fn rank(thread: &Thread<K>) -> i16 {
        thread.schedule.level.load(Relaxed).into()
    }

    unsafe fn set_rank(thread: &Thread<K>, rank: i16) {
        // SAFETY: the thread is attached, and a join or a drop withdraws the change.
        unsafe {
            thread.schedule.change(rank as u8);
            if processor::is_unmasked_thread() {
                priority::apply::<K>();
            }
        }
    }
}
