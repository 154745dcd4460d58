//! Cortex-M: masking, the stack guard, and the context switch in `PendSV`.
//!
//! Threads run on the process stack. A core's idle thread is the code that started it, still on the
//! main stack, which it shares with the handlers. `PendSV` and `SysTick` have the least urgent priority,
//! so a switch happens as the last handler returns.

use core::{
    arch::{asm, naked_asm},
    cell::{Cell, UnsafeCell},
    mem::{MaybeUninit, offset_of},
};

use crate::{
    Chip, Kernel,
    kernel::SHARED,
    stack::{Entry, GUARD_BYTES},
    thread::Thread,
};

const BASELINE: bool = cfg!(cpu = "v6m");
const FPU: bool = cfg!(target_abi = "eabihf");

pub const STACK_ALIGN: usize = 8;
/// What the processor pushes on a thread's stack, and a word for its alignment.
pub const INTERRUPT_BYTES: usize = if FPU { 27 * 4 } else { 9 * 4 };

/// A register of the system control space.
#[derive(Clone, Copy)]
struct Register(usize);

const ICSR: Register = Register(0xe000_ed04);
const CCR: Register = Register(0xe000_ed14);
const SHPR3: Register = Register(0xe000_ed20);
const SHCSR: Register = Register(0xe000_ed24);
const CFSR: Register = Register(0xe000_ed28);
const MMFAR: Register = Register(0xe000_ed34);
const CPACR: Register = Register(0xe000_ed88);
const MPU_TYPE: Register = Register(0xe000_ed90);
const MPU_CTRL: Register = Register(0xe000_ed94);
const MPU_RBAR: Register = Register(0xe000_ed9c);
const MPU_RASR: Register = Register(0xe000_eda0);
const FPCCR: Register = Register(0xe000_ef34);

/// In `SHCSR`: enables the fault that a guard raises, `UsageFault` or `MemoryManagement`.
const GUARD_FAULT: u32 = if cfg!(cpu = "v8m") { 1 << 18 } else { 1 << 16 };

impl Register {
    #[inline(always)]
    fn read(self) -> u32 {
        // SAFETY: each constant is a register that is only used on the processors that have it.
        unsafe { (self.0 as *const u32).read_volatile() }
    }

    #[inline(always)]
    fn write(self, value: u32) {
        // SAFETY: as in `read`, and the chip leaves these bits to the kernel.
        unsafe { (self.0 as *mut u32).write_volatile(value) }
    }

    #[inline(always)]
    fn set_bits(self, bits: u32) {
        self.write(self.read() | bits);
    }
}

/// Reads a special register.
macro_rules! mrs {
    ($register:literal) => {{
        let value: u32;
        // SAFETY: reading it changes nothing.
        unsafe { asm!(concat!("mrs {}, ", $register), out(reg) value, options(nomem, nostack, preserves_flags)) };
        value
    }};
}

/// Executes instructions that only order, wait, mask or pend. No memory access is moved across them.
macro_rules! execute {
    ($($operands:tt)*) => {
        // SAFETY: they change no memory of the program's, and no register that the compiler uses.
        unsafe { asm!($($operands)*, options(nostack, preserves_flags)) }
    };
}

/// The registers that the processor does not push, and where the stack ends.
///
/// Keeping them here and not on the stack means that the switch itself can never overflow one.
#[repr(C)]
pub struct Context {
    stack_pointer: Cell<usize>,
    r4_to_r11: UnsafeCell<MaybeUninit<[u32; 8]>>,
    /// `EXC_RETURN`, which says which stack the thread is on and whether it has used the FPU.
    exception_return: Cell<u32>,
    /// What the switch writes to `PSPLIM` or `MPU_RBAR`, or 0 if the stack is checked by software.
    guard: Cell<u32>,
    pub bottom: Cell<*mut usize>,
    s16_to_s31: UnsafeCell<MaybeUninit<[u32; if FPU { 16 } else { 0 }]>>,
}

impl Context {
    /// Makes it look as if the thread had been interrupted just as it called `entry`.
    ///
    /// # Safety
    ///
    /// The thread's stack lies from `bottom` to `top`, with its guard below.
    #[inline(always)]
    pub unsafe fn prepare<C: Chip>(
        &self,
        bottom: *mut usize,
        top: *mut usize,
        entry: Entry,
        [r0, r1]: [*const (); 2],
    ) {
        const THUMB: usize = 1 << 24;
        const ON_THE_PROCESS_STACK_WITHOUT_THE_FPU: u32 = 0b1_0100;
        // SAFETY: the caller's promise. The frame is r0 to r3, r12, lr, pc and xPSR.
        let frame = unsafe {
            let frame = top.sub(8);
            frame.cast::<[*const (); 2]>().write([r0, r1]);
            frame.add(5).cast::<[usize; 3]>().write([0, entry as usize & !1, THUMB]);
            frame
        };
        self.stack_pointer.set(frame.expose_provenance());
        self.exception_return.set(return_to_thread() | ON_THE_PROCESS_STACK_WITHOUT_THE_FPU);
        self.bottom.set(bottom);
        if has_guard::<C>() {
            let bottom = bottom.addr() as u32;
            self.guard.set(if cfg!(cpu = "v8m") {
                bottom
            } else {
                guard_region(bottom - GUARD_BYTES as u32)
            });
        }
    }

    pub fn bottom(&self) -> *mut usize {
        self.bottom.get()
    }

    pub fn stack_pointer(&self) -> usize {
        self.stack_pointer.get()
    }
}

/// An `EXC_RETURN` for thread mode. On ARMv8-M it depends on the security state, which code can only
/// learn by asking whether it can see that its own address is secure.
fn return_to_thread() -> u32 {
    #[cfg(security)]
    {
        const IS_SECURE: u32 = 1 << 22;
        let answer: u32;
        // SAFETY: it only looks up an address's attributes.
        unsafe {
            asm!("tt {0}, {0}", inout(reg) (return_to_thread as *const ()).addr() => answer, options(nomem, nostack, preserves_flags))
        };
        if answer & IS_SECURE == 0 {
            return 0xffff_ffb8;
        }
    }
    0xffff_fff9
}

fn mpu_regions() -> u32 {
    MPU_TYPE.read() >> 8 & 0xff
}

/// The `MPU_RBAR` that moves the MPU's last region, which overrides all others, to `address`.
fn guard_region(address: u32) -> u32 {
    const SELECT_REGION: u32 = 1 << 4;
    address | SELECT_REGION | (mpu_regions() - 1) & 0xf
}

/// Whether the hardware faults on an overflow.
#[inline(always)]
pub fn has_guard<C: Chip>() -> bool {
    C::STACK_GUARD && (cfg!(cpu = "v8m") || cfg!(cpu = "v7m") && mpu_regions() != 0)
}

/// Whether the fault that is being handled came from a thread's guard.
pub fn hit_guard() -> bool {
    const STACK_LIMIT: u32 = 1 << 20;
    const WHILE_STACKING: u32 = 1 << 4 | 1 << 5;
    const HAS_ADDRESS: u32 = 1 << 7;
    let status = if BASELINE { 0 } else { CFSR.read() };
    let guard = || MPU_RBAR.read() & !0x1f;
    if cfg!(cpu = "v8m") {
        return status & STACK_LIMIT != 0;
    }
    status & WHILE_STACKING != 0
        || status & HAS_ADDRESS != 0 && MMFAR.read().wrapping_sub(guard()) < GUARD_BYTES as u32
}

/// Names the thread that overflowed. Any other fault of this kind is left to happen again, as a hard fault.
extern "C" fn on_fault<C: Chip>() {
    Kernel::<C>::check_stack();
    SHCSR.write(SHCSR.read() & !GUARD_FAULT);
}

/// Sets up the calling core, whose interrupts are masked.
#[inline(always)]
pub fn start_core<C: Chip>(idle: &'static Thread) {
    const {
        assert!(
            C::CEILING == 0 || !BASELINE,
            "this processor masks all interrupts or none: leave `CEILING` at 0"
        )
    };
    // SAFETY: this only makes the linker keep the handlers.
    unsafe { asm!("/* {} */", sym handlers::<C>, options(nomem, nostack, preserves_flags)) };
    enable_alarm();
    #[cfg(not(cpu = "v6m"))]
    if C::CEILING != 0 {
        // By erratum 837070, a Cortex-M7 before r0p2 can take one more interrupt after `BASEPRI` rises.
        const CPUID: Register = Register(0xe000_ed00);
        let is_early_m7 = CPUID.read() & !1 == 0x410f_c270;
        assert!(
            mrs!("basepri") == C::CEILING.into() && !is_early_m7,
            "this processor cannot mask at `CEILING`"
        );
    }
    if cfg!(cpu = "v7m") {
        // The first Cortex-M3 aligns a handler's stack only if it is asked to.
        const ALIGN_STACK: u32 = 1 << 9;
        CCR.set_bits(ALIGN_STACK);
    }
    if FPU {
        const FULL_ACCESS: u32 = 0xf << 20;
        const SAVE_LAZILY: u32 = 0b11 << 30;
        CPACR.set_bits(FULL_ACCESS);
        FPCCR.set_bits(SAVE_LAZILY);
    }
    let has_guard = has_guard::<C>();
    if has_guard {
        SHCSR.set_bits(GUARD_FAULT);
    }
    if has_guard && cfg!(cpu = "v7m") {
        // An overflow always writes. If reads were denied too, QEMU would hide the guard's whole page from
        // semihosting and debuggers.
        const READ_ONLY: u32 = 1 << 28 | 0b110 << 24 | (GUARD_BYTES.ilog2() - 1) << 1 | 1;
        const ON_WITH_THE_DEFAULT_MAP: u32 = 0b101;
        // The idle thread has no stack to guard. The MPU ignores a region on the system control space.
        idle.context.guard.set(guard_region(0xe000_e000));
        MPU_RBAR.write(idle.context.guard.get());
        MPU_RASR.write(READ_ONLY);
        MPU_CTRL.set_bits(ON_WITH_THE_DEFAULT_MAP);
    }
    execute!("dsb", "isb");
}

/// Defines the kernel's exception handlers for one chip. A generic function cannot export a name, so
/// its code does.
#[unsafe(naked)]
unsafe extern "C" fn handlers<C: Chip>() {
    naked_asm!(
        ".macro handler name",
        "    .global \\name",
        "    .type \\name, %function",
        "    .thumb_func",
        "    \\name:",
        ".endm",
        include_str!("cortex_m.s"),
        ".purgem handler",
        baseline = const BASELINE as u32,
        fpu = const FPU as u32,
        psplim = const (C::STACK_GUARD && cfg!(cpu = "v8m")) as u32,
        mpu = const (C::STACK_GUARD && cfg!(cpu = "v7m")) as u32,
        in_rust = const (BASELINE || C::CORES > 1) as u32,
        guard = const offset_of!(Context, guard),
        s16 = const offset_of!(Context, s16_to_s31),
        shared = sym SHARED,
        current = sym current::<C>,
        switch = sym Kernel::<C>::switch,
        on_alarm = sym on_alarm,
        on_fault = sym on_fault::<C>,
    )
}

extern "C" fn current<C: Chip>() -> &'static Thread {
    // Only this core's switch changes its current thread.
    Kernel::<C>::caller(&SHARED)
}

extern "C" fn on_alarm() {
    crate::timeout::on_alarm();
}

/// Masks the interrupts that may call the kernel, and returns the old mask.
#[inline(always)]
pub fn mask<C: Chip>() -> u32 {
    #[cfg(not(cpu = "v6m"))]
    if C::CEILING != 0 {
        let old = mrs!("basepri");
        execute!("msr basepri_max, {}", in(reg) u32::from(C::CEILING));
        return old;
    }
    let old = mrs!("primask");
    execute!("cpsid i");
    old
}

/// Puts back a mask. The barrier makes the processor take a pending switch at once.
///
/// # Safety
///
/// `old` is from the caller's latest `mask` that it has not restored.
#[inline(always)]
pub unsafe fn restore<C: Chip>(old: u32) {
    #[cfg(not(cpu = "v6m"))]
    if C::CEILING != 0 {
        return execute!("msr basepri, {}", "isb", in(reg) old);
    }
    execute!("msr primask, {}", "isb", in(reg) old);
}

/// As `mask` and `restore`, for a caller that had masked nothing.
#[inline(always)]
pub fn set_masked<C: Chip>(is_masked: bool) {
    #[cfg(not(cpu = "v6m"))]
    if C::CEILING != 0 && is_masked {
        return execute!("msr basepri, {}", in(reg) u32::from(C::CEILING));
    } else if C::CEILING != 0 {
        return execute!("msr basepri, {}", "isb", in(reg) 0);
    }
    if is_masked { execute!("cpsid i") } else { execute!("cpsie i", "isb") }
}

pub fn unmask_all() {
    #[cfg(not(cpu = "v6m"))]
    execute!("msr basepri, {}", in(reg) 0);
    execute!("cpsie i", "isb");
}

pub fn is_thread_mode() -> bool {
    mrs!("ipsr") == 0
}

#[inline(always)]
pub fn can_block() -> bool {
    // Only threads run on the process stack. `CONTROL` says that too, but not in Renode.
    let mut obstacles = mrs!("psp");
    // SAFETY: it only computes.
    unsafe {
        cfg_select! {
            cpu = "v6m" => { asm!("mov {1}, sp", "eors {0}, {1}", inout(reg) obstacles, out(reg) _, options(nomem, nostack)) }
            _ => { asm!("sub {0}, sp, {0}", inout(reg) obstacles, options(nomem, nostack, preserves_flags)) }
        }
    }
    #[cfg(not(cpu = "v6m"))]
    let obstacles = obstacles | mrs!("basepri") | mrs!("faultmask");
    obstacles | mrs!("primask") == 0
}

#[inline(always)]
pub fn request_switch() {
    const PEND_SV: u32 = 1 << 28;
    // The write must have arrived by the time that interrupts are unmasked, or the handler returns.
    cfg_select! {
        cpu = "v6m" => { execute!("str {}, [{}]", "dsb", in(reg) PEND_SV, in(reg) ICSR.0) }
        // This base fits in one instruction, which the compiler does not see.
        _ => { execute!("str {}, [{}, #0xd04]", "dsb", in(reg) PEND_SV, in(reg) ICSR.0 - 0xd04) }
    }
}

#[inline(always)]
pub fn request_alarm() {
    ICSR.write(1 << 26);
}

/// Gives `SysTick` and `PendSV` the least urgent priority.
pub fn enable_alarm() {
    SHPR3.set_bits(0xffff << 16);
}

pub fn enable_machine_timer() {}

pub fn wait_for_interrupt() {
    // Stores must reach their devices before the clocks stop.
    execute!("dsb", "wfi");
}

#[inline(always)]
pub fn stack_pointer() -> usize {
    mrs!("psp") as usize
}
