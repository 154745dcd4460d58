//! Which cores a thread runs on.

use libc::{c_int, c_ulong, pid_t};
use threadbare_platform::{CoreSet, Error};

use super::checked;

const BITS: usize = c_ulong::BITS as usize;

/// The kernel refuses to fill a mask with fewer bits than it has possible cores, at most 8,192.
type Mask = [c_ulong; 8192 / BITS];

pub fn get(thread: pid_t) -> Option<CoreSet> {
    let mut mask: Mask = [0; _];
    // SAFETY: the mask has the size given.
    let filled = checked(unsafe {
        libc::syscall(libc::SYS_sched_getaffinity, thread, size_of::<Mask>(), mask.as_mut_ptr())
    });
    let words = (filled.ok()? as usize / size_of::<c_ulong>()).min(CoreSet::LIMIT / BITS);
    let mut cores = CoreSet::EMPTY;
    for (index, mut word) in mask.iter().copied().take(words).enumerate() {
        while word != 0 {
            cores = cores.with(index * BITS + word.trailing_zeros() as usize);
            word &= word - 1;
        }
    }
    Some(cores)
}

/// Moves a thread from `before` to `cores`, which are among the `usable` ones.
pub fn set(
    thread: pid_t,
    cores: &CoreSet,
    is_demand: bool,
    before: &CoreSet,
    usable: &CoreSet,
) -> Result<(), Error> {
    // Cores may have gone offline or left the cpuset. The kernel drops those silently, and says
    // `EINVAL` only if none is left.
    match (write(thread, cores), is_demand) {
        (Ok(()), false) => Ok(()),
        (Err(_), false) => write(thread, usable).or(Ok(())),
        (Ok(()), true) if get(thread) == Some(*cores) => Ok(()),
        (Ok(()), true) => {
            let _ = write(thread, before);
            Err(Error::NoSuchCore)
        }
        (Err(libc::EINVAL), true) => Err(Error::NoSuchCore),
        (Err(code), true) => Err(Error::Kernel(code)),
    }
}

fn write(thread: pid_t, cores: &CoreSet) -> Result<(), c_int> {
    let mut mask: Mask = [0; _];
    for core in cores.iter() {
        mask[core / BITS] |= 1 << (core % BITS);
    }
    // SAFETY: the mask has the size given.
    checked(unsafe {
        libc::syscall(libc::SYS_sched_setaffinity, thread, size_of::<Mask>(), mask.as_ptr())
    })
    .map(drop)
}
