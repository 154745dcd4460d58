//! The kernel's one state, its lock, and how it starts.

use core::{
    cell::Cell,
    hint,
    marker::PhantomData,
    mem::{ManuallyDrop, MaybeUninit},
    ptr,
};

use threadbare_platform::{Name, Priority, Stack};

#[cfg(not(all(test, loom)))]
use crate::lock::CoreLock;
use crate::{
    Chip, arch,
    scheduler::{Machine, Scheduler},
    stack,
    thread::{self, MAX_CORES, State, Thread},
    timeout::{self, Timeouts},
};

/// The port, on the chip `C`. Bind it with `threadbare::port!(Kernel<C>)`.
#[derive(Debug)]
pub struct Kernel<C>(PhantomData<C>);

/// What only the holder of the lock may use.
#[repr(C)] // The context switch finds the scheduler at its start.
pub struct Shared {
    pub scheduler: Scheduler,
    /// The head of the list of threads that have not been joined.
    pub newest: Cell<Option<&'static Thread>>,
    pub timeouts: Timeouts,
}

// SAFETY: Rust code reaches it through `Kernel::locked`, or says why it need not.
unsafe impl Sync for Shared {}

#[unsafe(export_name = "threadbare_kernel")] // For `threads.py`.
pub static SHARED: Shared =
    Shared { scheduler: Scheduler::new(), newest: Cell::new(None), timeouts: Timeouts::new() };

// The offsets that `threads.py` needs. They are symbols, which take no flash.
#[cfg(target_os = "none")]
core::arch::global_asm!(
    ".irp name, newest, core_size, name, state, bottom",
    "    .global threadbare_kernel_\\name",
    ".endr",
    ".set threadbare_kernel_newest, {newest}",
    ".set threadbare_kernel_core_size, {core_size}",
    ".set threadbare_kernel_name, {name}",
    ".set threadbare_kernel_state, {state}",
    ".set threadbare_kernel_bottom, {bottom}",
    newest = const core::mem::offset_of!(Shared, newest),
    core_size = const size_of::<Scheduler>() / MAX_CORES,
    name = const core::mem::offset_of!(Thread, name),
    state = const core::mem::offset_of!(Thread, state),
    bottom = const core::mem::offset_of!(Thread, context.bottom),
);

cfg_select! {
    all(test, loom) => { loom::lazy_static! { static ref CORE_LOCK: crate::lock::CoreLock = Default::default(); } }
    _ => { static CORE_LOCK: CoreLock = CoreLock::new(); }
}

/// In the result of `acquire`: this core held the lock already.
const NESTED: u32 = 1 << 31;

impl<C: Chip> Kernel<C> {
    pub(crate) const ALL_CORES: u8 = (1 << C::CORES) - 1;

    /// Starts the kernel, with `main` as a thread of normal priority on `stack`. If `main` returns,
    /// the other threads go on. The caller's stack becomes that of interrupt handlers, below the
    /// caller's variables, which `main` may borrow.
    ///
    /// # Panics
    ///
    /// If the kernel has started already, in an interrupt handler, or if the processor cannot keep to
    /// the [`CEILING`](Chip::CEILING).
    #[inline(always)]
    pub fn start<const BYTES: usize, F: FnOnce() + Send>(
        stack: &'static Stack<BYTES>,
        main: F,
    ) -> ! {
        const {
            assert!(C::CORES == 1 || C::CORES == 2, "the kernel runs on one core or two");
            assert!(C::CORES <= MAX_CORES, "two cores need the feature `two-cores`");
            assert!(
                C::CORES == 1 || <C::Clock as crate::Clock>::IS_SHARED,
                "two cores need a shared clock"
            );
        }
        unsafe extern "C" fn enter<C: Chip, F: FnOnce()>(main: *const (), _: *const ()) -> ! {
            // SAFETY: `start` never returns, and has left the closure for this thread alone.
            unsafe { main.cast::<F>().read()() };
            Kernel::<C>::locked(|shared| Kernel::<C>::block_caller(shared, State::Ended));
            Kernel::<C>::vanish()
        }

        let is_first = Self::locked(|shared| shared.scheduler.current(0).is_none());
        assert!(is_first && arch::is_thread_mode(), "start the kernel once, and not in a handler");
        let (main, mut idle) =
            (ManuallyDrop::new(main), [const { MaybeUninit::uninit() }; MAX_CORES]);
        arch::mask::<C>();
        for (core, idle) in idle.iter_mut().enumerate().take(C::CORES) {
            // SAFETY: this frame lasts for ever. Nothing else uses the scheduler until it has a thread.
            let idle = unsafe { Thread::create(idle.as_mut_ptr(), &const { Name::new("idle") }) };
            idle.cores.set(1 << core);
            SHARED.scheduler.add_core(core, idle);
        }
        arch::start_core::<C>(SHARED.scheduler.chosen(0));

        let Ok(normal) = thread::encode(Priority::Normal, false) else { unreachable!() };
        let (name, arguments) =
            (&const { Name::new("main") }, [ptr::from_ref(&main).cast(), ptr::null()]);
        // SAFETY: the kernel starts once, and a `Stack` lends its memory to no safe code.
        let thread = unsafe { stack::place::<C>(stack.memory(), name, enter::<C, F>, arguments) };
        thread.configure(normal, Self::ALL_CORES);
        if C::TIME_SLICE.is_some() {
            timeout::start::<C>();
        }
        if C::CORES > 1 {
            C::start_second_core(|| {
                arch::mask::<C>();
                let idle = Self::locked(|shared| shared.scheduler.current(1));
                idle.inspect(|idle| arch::start_core::<C>(idle));
                // The doorbell may have rung before this core could hear it.
                arch::request_switch();
                Self::idle()
            });
        }
        Self::add(thread);
        Self::idle()
    }

    /// Call this from the handler of the interrupt that [`Chip::ring_doorbell`] raises.
    #[inline]
    pub fn on_doorbell() {
        Self::locked(|shared| {
            shared.scheduler.current(Self::core()).inspect(|_| arch::request_switch())
        });
    }

    /// Panics with the running thread's name if it has overflowed its stack.
    ///
    /// On Cortex-M, an overflow with every interrupt masked becomes a hard fault. Call this from that
    /// handler to have it named too.
    pub fn check_stack() {
        // The lock may be held, or half taken. Only this core changes its current thread.
        if let Some(thread) = SHARED.scheduler.current(Self::core()).filter(|_| arch::hit_guard()) {
            stack::overflowed(thread);
        }
    }

    /// Follows the end of the calling thread, which may have left interrupts masked. Nothing wakes it.
    pub(crate) fn vanish() -> ! {
        loop {
            arch::unmask_all();
        }
    }

    fn idle() -> ! {
        arch::unmask_all();
        loop {
            C::idle();
        }
    }

    #[inline(always)]
    pub(crate) fn core() -> usize {
        if C::CORES == 1 { 0 } else { C::core() & 1 }
    }

    /// Takes the lock, which its holder may do again. Returns what `release` needs.
    #[inline(always)]
    pub(crate) fn acquire() -> u32 {
        let mask = arch::mask::<C>();
        if C::CORES > 1 && !CORE_LOCK.acquire(Self::core()) { mask | NESTED } else { mask }
    }

    /// # Safety
    ///
    /// `state` is from the caller's latest `acquire` that it has not released.
    #[inline(always)]
    pub(crate) unsafe fn release(mut state: u32) {
        if C::CORES > 1 {
            if state & NESTED == 0 {
                CORE_LOCK.release(Self::core());
            }
            state &= !NESTED;
        }
        // SAFETY: the caller's promise.
        unsafe { arch::restore::<C>(state) }
    }

    /// Runs `work` under the lock. A switch that it asks of this core happens before this returns,
    /// unless the caller is a handler or has masked interrupts.
    #[inline(always)]
    pub(crate) fn locked<T>(work: impl FnOnce(&'static Shared) -> T) -> T {
        let state = Self::acquire();
        let result = work(&SHARED);
        // SAFETY: it has just been acquired.
        unsafe { Self::release(state) };
        result
    }

    /// Takes the lock for a thread that may block, and so has no mask to save. `leave` follows.
    #[inline(always)]
    pub(crate) fn enter() -> &'static Shared {
        arch::set_masked::<C>(true);
        if C::CORES > 1 {
            CORE_LOCK.acquire(Self::core());
        }
        &SHARED
    }

    #[inline(always)]
    pub(crate) fn leave() {
        if C::CORES > 1 {
            CORE_LOCK.release(Self::core());
        }
        arch::set_masked::<C>(false);
    }

    /// The calling thread. The caller holds the lock, and could block before it took it.
    #[inline(always)]
    pub(crate) fn caller(shared: &Shared) -> &'static Thread {
        // SAFETY: only a thread can block, and so the kernel has started.
        unsafe { shared.scheduler.current(Self::core()).unwrap_unchecked() }
    }

    /// Puts the calling thread to sleep, as soon as it releases the lock.
    pub(crate) fn block(shared: &Shared, caller: &'static Thread, state: State) {
        shared.scheduler.block::<Self>(caller, state);
        if C::CORES > 1 {
            // If the other core has displaced the caller, its doorbell may be slow to arrive.
            arch::request_switch();
        }
    }

    pub(crate) fn block_caller(shared: &Shared, state: State) {
        Self::block(shared, Self::caller(shared), state);
    }

    pub(crate) fn wake(shared: &Shared, thread: &'static Thread) {
        shared.scheduler.wake::<Self>(thread);
    }

    /// Makes a new thread ready.
    pub(crate) fn add(thread: &'static Thread) {
        Self::locked(|shared| {
            thread.older.set(shared.newest.replace(Some(thread)));
            Self::wake(shared, thread);
        });
    }

    /// Lets go of a thread that has ended.
    pub(crate) fn remove(thread: &'static Thread) {
        let holds = |cell: Option<&Thread>| cell.is_some_and(|it| it.is(thread));
        // The other core may still be on its way out of the thread.
        while C::CORES > 1
            && Self::locked(|it| (0..2).any(|core| holds(it.scheduler.current(core))))
        {
            hint::spin_loop();
        }
        Self::locked(|shared| {
            let mut place = &shared.newest;
            while let Some(newer) = place.get().filter(|it| !it.is(thread)) {
                place = &newer.older;
            }
            place.set(thread.older.get());
        });
    }

    /// The middle of a context switch, between saving one thread's registers and loading another's.
    pub(crate) extern "C" fn switch() -> &'static Thread {
        let (old, new) = Self::locked(|shared| {
            let old = Self::caller(shared);
            (
                stack::is_damaged::<C>(old).then_some(old),
                shared.scheduler.switch::<Self>(Self::core()),
            )
        });
        old.inspect(|thread| stack::overflowed(thread));
        new
    }
}

impl<C: Chip> Machine for Kernel<C> {
    const CORES: usize = C::CORES;
    const SLICES: bool = C::TIME_SLICE.is_some();

    #[inline(always)]
    fn request_switch(core: usize) {
        // The other core takes the lock before it looks, which orders this call's stores before it.
        if core == Self::core() { arch::request_switch() } else { C::ring_doorbell() }
    }

    #[inline(always)]
    fn request_slice() {
        SHARED.timeouts.request_slice();
    }
}

#[cfg(feature = "critical-section")]
// SAFETY: the lock excludes the other core, and every handler that the chip allows to call it.
unsafe impl<C: Chip> critical_section::Impl for Kernel<C> {
    #[inline]
    unsafe fn acquire() -> u32 {
        Self::acquire()
    }

    #[inline]
    unsafe fn release(state: u32) {
        // SAFETY: the caller's promise.
        unsafe { Self::release(state) }
    }
}
