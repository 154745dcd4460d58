//! Steps with the trap flag, which makes the processor raise `SIGTRAP` after each instruction.

use std::{
    arch::asm,
    mem, ptr,
    sync::{
        Once,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use libc::{REG_EFL, REG_RAX, REG_RIP, REG_RSI, REG_RSP, c_int, greg_t};
use threadbare_platform::bound;

use super::{CURRENT, Probe};

const TRAP_FLAG: greg_t = 0x100;

pub fn start_stepping() {
    static INSTALL: Once = Once::new();
    // SAFETY: the handler has the signature that `SA_SIGINFO` asks for.
    INSTALL.call_once(|| unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (on_trap as *const () as usize, libc::SA_SIGINFO);
        assert_eq!(libc::sigaction(libc::SIGTRAP, &action, ptr::null_mut()), 0);
    });
    // SAFETY: it changes only the trap flag, whose signal has a handler. The first trap comes after
    // the `nop`.
    unsafe { asm!("pushfq", "or qword ptr [rsp], {}", "popfq", "nop", const TRAP_FLAG) }
}

extern "C" fn on_trap(_: c_int, _: *mut libc::siginfo_t, context: &mut libc::ucontext_t) {
    let registers = &mut context.uc_mcontext.gregs;
    // SAFETY: a probe is current only while `observe` borrows it.
    let probe = unsafe { CURRENT.get().as_ref() };
    let Some(probe) = probe.filter(|probe| !probe.is_detached.load(SeqCst)) else {
        // A new thread inherits the flag, and loses it here too.
        registers[REG_EFL as usize] &= !TRAP_FLAG;
        return;
    };
    crate::eventually(|| !probe.is_frozen.load(SeqCst));
    // SAFETY: the registers are those of this thread, which is about to run the instruction.
    unsafe { inspect(probe, registers) }
}

/// # Safety
///
/// The registers are those with which the calling thread will go on.
unsafe fn inspect(probe: &Probe, registers: &mut [greg_t; 23]) {
    let count = |counter: &AtomicUsize| _ = counter.fetch_add(1, SeqCst);
    let (next, stack) = (registers[REG_RIP as usize] as *const (), registers[REG_RSP as usize]);
    if stack as usize <= probe.ignored_frame.load(SeqCst) {
        return;
    }
    let is_allocator = next == libc::malloc as _
        || next == libc::calloc as _
        || next == libc::realloc as _
        || next == libc::posix_memalign as _
        || next == libc::free as _;
    let is_ignored = is_allocator || next == bound::lock as _ || next == bound::unlock as _;
    probe.ignored_frame.store(if is_ignored { stack as usize } else { 0 }, SeqCst);

    // SAFETY: both instructions have two bytes, and the second is read only if the first says that
    // there is one.
    let is = |[first, second]: [u8; 2]| unsafe {
        *next.cast::<u8>() == first && *next.cast::<u8>().add(1) == second
    };
    const PAUSE: [u8; 2] = [0xf3, 0x90];
    const SYSCALL: [u8; 2] = [0x0f, 0x05];
    if is_allocator {
        count(&probe.allocator_calls);
    } else if next == bound::lock as _ {
        count(&probe.locks);
    } else if next == libc::clock_gettime as _ {
        // SAFETY: the thread is at that function's entry.
        unsafe { return_time(probe.clock_nanos.fetch_add(1000, SeqCst) + 1000, registers) };
        // SAFETY: the thread now goes on at the return address, which gets no trap of its own.
        unsafe { inspect(probe, registers) };
    } else if is(PAUSE) {
        count(&probe.spin_hints);
    } else if is(SYSCALL) {
        let (number, second_argument) = (registers[REG_RAX as usize], &mut registers[REG_RSI as usize]);
        count(if number == libc::SYS_sched_yield { &probe.yields } else { &probe.system_calls });
        let command = *second_argument as c_int & libc::FUTEX_CMD_MASK;
        if number == libc::SYS_futex && matches!(command, libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET) {
            count(&probe.sleeps);
        } else if number == libc::SYS_rt_sigprocmask {
            // `pthread_create` blocks all signals, and a blocked trap is fatal. A null set blocks none.
            *second_argument = 0;
        }
    }
}

/// Does the work of `clock_gettime`, and returns from it.
///
/// # Safety
///
/// The registers are those at the entry of that function.
unsafe fn return_time(nanos: u64, registers: &mut [greg_t; 23]) {
    let (tv_sec, tv_nsec) = ((nanos / 1_000_000_000) as _, (nanos % 1_000_000_000) as _);
    // SAFETY: the second argument is room for the time, and the return address is on top of the stack.
    unsafe {
        *(registers[REG_RSI as usize] as *mut libc::timespec) = libc::timespec { tv_sec, tv_nsec };
        registers[REG_RIP as usize] = *(registers[REG_RSP as usize] as *const greg_t);
    }
    registers[REG_RSP as usize] += 8;
    registers[REG_RAX as usize] = 0;
}
