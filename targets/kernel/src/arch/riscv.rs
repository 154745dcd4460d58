//! RV32 in machine mode: masking, the stack guard, and the trap handler that switches threads.
//!
//! Each trap saves every register in the current thread, which `mscratch` points to, and returns to the
//! chosen thread. Handlers run below the idle thread's stack pointer, and do not nest.
//!
//! An unlocked PMP entry does not bind machine mode. So threads run with `mstatus.MPRV` set, which
//! has their loads and stores checked as those of the mode in `MPP`: user mode after each `mret`, and
//! machine mode within a trap.

use core::{
    arch::{asm, naked_asm},
    cell::Cell,
    mem::offset_of,
    ptr,
    sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed},
};

use crate::{
    Chip, Kernel,
    kernel::SHARED,
    stack::{Entry, GUARD_BYTES},
    thread::Thread,
    timeout,
};

pub const STACK_ALIGN: usize = 16;
pub const INTERRUPT_BYTES: usize = 0;

/// In `mstatus`.
const ENABLE_INTERRUPTS: usize = 1 << 3;
/// In `mie` and `mip`.
const SOFTWARE: usize = 1 << 3;
const TIMER: usize = 1 << 7;

/// `Chip::MSIP`, once the kernel has started.
static MSIP: AtomicPtr<u32> = AtomicPtr::new(ptr::null_mut());
static IDLE: AtomicPtr<Thread> = AtomicPtr::new(ptr::null_mut());
/// Whether the software interrupt also stands for the alarm.
static ALARM: AtomicBool = AtomicBool::new(false);
/// Whether the core can translate addresses, and so may cache what the PMP allows.
static HAS_PAGING: AtomicBool = AtomicBool::new(false);

macro_rules! read {
    ($register:literal) => {{
        let value: usize;
        // SAFETY: reading it changes nothing.
        unsafe { asm!(concat!("csrr {}, ", $register), out(reg) value, options(nomem, nostack)) };
        value
    }};
}

/// Writes, sets or clears bits of a register. No memory access is moved across it.
macro_rules! csr {
    ($instruction:literal, $register:literal, $value:expr) => {{
        let value: usize = $value;
        // SAFETY: the chip leaves this register to the kernel.
        unsafe { asm!(concat!($instruction, " ", $register, ", {}"), in(reg) value, options(nostack)) }
    }};
}

/// A thread's registers, and where its stack ends.
#[repr(C)]
pub struct Context {
    /// The program counter, and `x1` to `x31`. All threads share `gp` and `tp`, so their places are unused.
    registers: [Cell<usize>; 32],
    pub bottom: Cell<*mut usize>,
}

impl Context {
    /// Makes it look as if the thread had been interrupted just as it called `entry`.
    ///
    /// # Safety
    ///
    /// The thread's stack lies from `bottom` to `top`, with its guard below.
    pub unsafe fn prepare<C: Chip>(
        &self,
        bottom: *mut usize,
        top: *mut usize,
        entry: Entry,
        [a0, a1]: [*const (); 2],
    ) {
        self.registers[0].set(entry as usize);
        self.registers[2].set(top.expose_provenance());
        self.registers[10].set(a0.expose_provenance());
        self.registers[11].set(a1.expose_provenance());
        self.bottom.set(bottom);
    }

    pub fn bottom(&self) -> *mut usize {
        self.bottom.get()
    }

    pub fn stack_pointer(&self) -> usize {
        self.registers[2].get()
    }
}

/// Whether the hardware faults on an overflow.
#[inline(always)]
pub fn has_guard<C: Chip>() -> bool {
    C::STACK_GUARD && C::HAS_PMP
}

/// Whether the trap that is being handled came from the current thread's guard.
pub fn hit_guard() -> bool {
    const LOAD_OR_STORE_DENIED: [usize; 2] = [5, 7];
    let bottom = SHARED.scheduler.current(0).map_or(0, |thread| thread.context.bottom().addr());
    LOAD_OR_STORE_DENIED.contains(&read!("mcause"))
        && (1..=GUARD_BYTES).contains(&bottom.wrapping_sub(read!("mtval")))
}

/// Entry 0 denies the guard of `thread`, and entry 1 allows all else.
fn move_guard(thread: &Thread) {
    const ALIGNED_BLOCK: usize = 0b11 << 3;
    const ANY_ACCESS: usize = 0b111;
    let guard = thread.context.bottom().addr().checked_sub(GUARD_BYTES);
    csr!("csrw", "pmpaddr0", guard.map_or(0, |guard| (guard | (GUARD_BYTES / 2 - 1)) >> 2));
    csr!("csrw", "pmpcfg0", guard.map_or(0, |_| ALIGNED_BLOCK) | (ALIGNED_BLOCK | ANY_ACCESS) << 8);
    if HAS_PAGING.load(Relaxed) {
        // SAFETY: it only orders, and a core with paging has it.
        unsafe { asm!("sfence.vma", options(nostack)) };
    }
}

/// Returns whether the core has paging, and turns that off: `MPRV` would apply it to the threads.
fn disable_paging() -> bool {
    const SUPERVISOR_MODE: usize = 1 << (b'S' - b'A');
    const SV32: usize = 1 << 31;
    if read!("misa") & SUPERVISOR_MODE == 0 {
        return false;
    }
    csr!("csrw", "satp", SV32);
    let has_paging = read!("satp") & SV32 != 0;
    csr!("csrw", "satp", 0);
    has_paging
}

/// Sets up the core, whose interrupts are masked.
pub fn start_core<C: Chip>(idle: &'static Thread) {
    const CHECK_AS_MPP: usize = 1 << 17;
    const {
        assert!(C::CORES == 1, "the kernel runs on one RISC-V core");
        assert!(
            C::CEILING == 0,
            "this processor masks all interrupts or none: leave `CEILING` at 0"
        );
    }
    MSIP.store(C::MSIP as *mut u32, Relaxed);
    IDLE.store(ptr::from_ref(idle).cast_mut(), Relaxed);
    csr!("csrw", "mscratch", ptr::from_ref(idle).expose_provenance());
    let entry = (trap_entry::<C> as *const ()).addr().next_multiple_of(4);
    csr!("csrw", "mtvec", entry);
    // A core may ask for more alignment, or offer only vectored traps.
    assert!(read!("mtvec") == entry, "this core does not take direct traps at a 4-byte boundary");
    if has_guard::<C>() {
        HAS_PAGING.store(disable_paging(), Relaxed);
        csr!("csrw", "pmpaddr1", usize::MAX);
        move_guard(idle);
        csr!("csrs", "mstatus", CHECK_AS_MPP);
    }
    csr!("csrs", "mie", SOFTWARE);
}

#[unsafe(naked)]
unsafe extern "C" fn trap_entry<C: Chip>() {
    naked_asm!(
        ".balign 4",
        "csrrw t6, mscratch, t6",
        ".irp n, 1,2,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30",
        "    sw x\\n, 4 * \\n(t6)",
        ".endr",
        "csrrw t5, mscratch, t6",
        "sw t5, 4 * 31(t6)",
        "lw sp, {idle}",
        "lw sp, {stack_pointer}(sp)",
        "call {trap}",
        "csrw mscratch, a0",
        "mv t6, a0",
        // A trap need not end the old thread's reservation, which the new one must not inherit.
        ".if {has_atomics}",
        "    .option push",
        "    .option arch, +a",
        "    addi t0, t6, 4 * 3",
        "    sc.w zero, zero, (t0)",
        "    .option pop",
        ".endif",
        ".irp n, 1,2,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
        "    lw x\\n, 4 * \\n(t6)",
        ".endr",
        "mret",
        idle = sym IDLE,
        stack_pointer = const offset_of!(Context, registers) + 4 * 2,
        trap = sym trap::<C>,
        has_atomics = const cfg!(target_has_atomic = "32") as u32,
    )
}

/// Handles a trap, and returns the thread to go on with.
extern "C" fn trap<C: Chip>() -> &'static Thread {
    const INTERRUPT: usize = 1 << 31;
    let (old, cause) = (Kernel::<C>::caller(&SHARED), read!("mcause"));
    if cause == INTERRUPT | TIMER.ilog2() as usize {
        ALARM.store(true, Relaxed);
    } else if cause != INTERRUPT | SOFTWARE.ilog2() as usize {
        Kernel::<C>::check_stack();
        C::on_trap(cause);
    }
    while ALARM.load(Relaxed) {
        ALARM.store(false, Relaxed);
        timeout::on_alarm();
    }
    // This switch answers every request so far. If the write is slow, the next trap finds nothing to do.
    // SAFETY: the chip promises that the register is there.
    unsafe { (C::MSIP as *mut u32).write_volatile(0) };

    old.context.registers[0].set(read!("mepc"));
    let new = Kernel::<C>::switch();
    csr!("csrw", "mepc", new.context.registers[0].get());
    if has_guard::<C>() && !new.is(old) {
        move_guard(new);
    }
    new
}

/// Masks interrupts, and returns the old mask.
#[inline(always)]
pub fn mask<C: Chip>() -> u32 {
    let old: usize;
    // SAFETY: masking is harmless. No memory access is moved across it.
    unsafe {
        asm!("csrrci {}, mstatus, {}", out(reg) old, const ENABLE_INTERRUPTS, options(nostack))
    };
    (old & ENABLE_INTERRUPTS) as u32
}

/// Puts back a mask. The processor takes a pending interrupt straight after such a write.
///
/// # Safety
///
/// `old` is from the caller's latest `mask` that it has not restored.
#[inline(always)]
pub unsafe fn restore<C: Chip>(old: u32) {
    csr!("csrs", "mstatus", old as usize);
}

/// As `mask` and `restore`, for a caller that had masked nothing.
#[inline(always)]
pub fn set_masked<C: Chip>(is_masked: bool) {
    if is_masked {
        csr!("csrc", "mstatus", ENABLE_INTERRUPTS)
    } else {
        csr!("csrs", "mstatus", ENABLE_INTERRUPTS)
    }
}

pub fn unmask_all() {
    request_switch();
    csr!("csrs", "mstatus", ENABLE_INTERRUPTS);
}

/// RISC-V cannot tell. A kernel that is started in a handler simply never returns from it.
pub fn is_thread_mode() -> bool {
    true
}

#[inline(always)]
pub fn can_block() -> bool {
    // While the caller runs, the current thread is the caller. An idle thread has no stack of its own.
    read!("mstatus") & ENABLE_INTERRUPTS != 0
        && SHARED.scheduler.current(0).is_some_and(|thread| !thread.context.bottom().is_null())
}

/// The caller has masked interrupts.
#[inline]
pub fn request_switch() {
    raise_software_interrupt();
    // The write crosses a bus, and must have arrived by the time that interrupts are unmasked.
    while read!("mip") & SOFTWARE == 0 {
        raise_software_interrupt();
    }
}

pub fn request_alarm() {
    ALARM.store(true, Relaxed);
    raise_software_interrupt();
}

fn raise_software_interrupt() {
    let msip = MSIP.load(Relaxed);
    if !msip.is_null() {
        // SAFETY: the chip promises that the register is there. The fence puts earlier stores first.
        unsafe {
            asm!("fence w, o", options(nostack));
            msip.write_volatile(1);
        }
    }
}

pub fn enable_alarm() {}

pub fn enable_machine_timer() {
    csr!("csrs", "mie", TIMER);
}

pub fn wait_for_interrupt() {
    // SAFETY: it only waits.
    unsafe { asm!("wfi", options(nostack)) };
}

#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: it only copies a register.
    unsafe { asm!("mv {}, sp", out(reg) pointer, options(nomem, nostack)) };
    pointer
}
