//! How much stack and CPU time a thread has used.

use core::{mem::MaybeUninit, time::Duration};

use threadbare_platform::StackExtent;

/// The pages that one step looks at.
const PAGES: usize = 1024;
/// Under `ulimit -s unlimited`, the main thread's stack is said to reach the next mapping.
const LARGEST: usize = 1 << 30;

fn page() -> usize {
    // SAFETY: it has no precondition.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The calling thread's stack, without its guard.
pub fn stack() -> Option<StackExtent> {
    let mut attributes = MaybeUninit::uninit();
    let (mut bottom, mut size) = (core::ptr::null_mut(), 0);
    // SAFETY: the attributes are initialised first and destroyed last.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut bottom, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    let top = bottom.addr() + size;
    let lowest = (top - size.min(LARGEST)).next_multiple_of(page());
    let bottom = bottom.with_addr(lowest).cast_const().cast();
    Some(StackExtent { bottom, size: top.checked_sub(lowest)?, step: PAGES * page() })
}

/// The bytes of `part` below its first page that is in memory: the kernel supplies a stack's pages
/// as they are first touched. Painting the stack instead would make it supply them all.
pub fn unused_stack(part: *const [u8]) -> usize {
    let page = page();
    let pages = part.len().div_ceil(page).min(PAGES);
    let mut states = [0_u8; PAGES];
    let mut query = |from: usize| {
        let start = part.cast::<u8>().wrapping_add(from * page).cast_mut().cast();
        // SAFETY: it writes a byte for each page asked about, and touches none of them.
        unsafe { libc::mincore(start, (pages - from) * page, states.as_mut_ptr().add(from)) == 0 }
    };
    if !query(0) {
        // The main thread's stack is only mapped as far as it has grown. Find where that is.
        let (mut unmapped, mut mapped) = (0, pages);
        while mapped - unmapped > 1 {
            let middle = unmapped.midpoint(mapped);
            *if query(middle) { &mut mapped } else { &mut unmapped } = middle;
        }
    }
    let absent = states.iter().take(pages).take_while(|&state| state & 1 == 0).count();
    (absent * page).min(part.len())
}

/// The CPU time of a thread of this process.
pub fn cpu_time(thread: libc::pid_t) -> Option<Duration> {
    // The kernel's number for a thread's clock: the id inverted, "per thread", "scheduler's time".
    let clock = !thread << 3 | 4 | 2;
    let mut time = MaybeUninit::uninit();
    // SAFETY: the call fills `time` if it succeeds.
    let time = unsafe {
        (libc::clock_gettime(clock, time.as_mut_ptr()) == 0).then(|| time.assume_init())
    }?;
    Some(Duration::from_secs(time.tv_sec as u64) + Duration::from_nanos(time.tv_nsec as u64))
}
