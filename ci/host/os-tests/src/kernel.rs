//! Asks and tells the kernel directly, by other calls than the ports make.

use std::{fs, io, mem};

use libc::{c_int, pid_t};
use threadbare::CoreSet;

pub fn checked(result: c_int) -> io::Result<()> {
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

pub fn thread_id() -> pid_t {
    // SAFETY: it has no precondition.
    unsafe { libc::gettid() }
}

/// One of a thread's files in `/proc`.
pub fn read(thread: pid_t, file: &str) -> String {
    let text = fs::read_to_string(format!("/proc/self/task/{thread}/{file}")).unwrap();
    text.strip_suffix('\n').unwrap().into()
}

/// A field of `stat`, numbered as in proc(5).
pub fn stat(thread: pid_t, field: usize) -> c_int {
    let stat = read(thread, "stat");
    stat.rsplit_once(") ").unwrap().1.split(' ').nth(field - 3).unwrap().parse().unwrap()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Schedule {
    Nice(c_int),
    Fifo(c_int),
    RoundRobin(c_int),
    Other,
}

impl Schedule {
    pub fn of(thread: pid_t) -> Self {
        match stat(thread, 41) {
            libc::SCHED_OTHER => Self::Nice(stat(thread, 19)),
            libc::SCHED_FIFO => Self::Fifo(stat(thread, 40)),
            libc::SCHED_RR => Self::RoundRobin(stat(thread, 40)),
            _ => Self::Other,
        }
    }

    pub fn own() -> Self {
        Self::of(thread_id())
    }
}

pub fn set_nice(nice: c_int) -> io::Result<()> {
    // SAFETY: it takes no pointer.
    checked(unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, nice) })
}

pub fn set_policy(policy: c_int, level: c_int) -> io::Result<()> {
    // SAFETY: the parameters outlive the call.
    checked(unsafe {
        libc::sched_setscheduler(0, policy, &libc::sched_param { sched_priority: level })
    })
}

/// Puts the calling thread under `SCHED_DEADLINE`, with a twentieth of a core.
pub fn reserve_deadline() -> io::Result<()> {
    // SAFETY: the attributes are plain numbers, and outlive the call.
    checked(unsafe {
        let attributes = libc::sched_attr {
            size: size_of::<libc::sched_attr>() as u32,
            sched_policy: libc::SCHED_DEADLINE as u32,
            sched_runtime: 5_000_000,
            sched_deadline: 100_000_000,
            ..mem::zeroed()
        };
        libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0) as c_int
    })
}

/// Zero stands for the calling thread.
pub fn cores(thread: pid_t) -> CoreSet {
    // SAFETY: the set has the size given, and a bit for each core asked about.
    unsafe {
        let mut set = mem::zeroed();
        checked(libc::sched_getaffinity(thread, size_of_val(&set), &mut set)).unwrap();
        (0..CoreSet::LIMIT).filter(|&core| libc::CPU_ISSET(core, &set)).collect()
    }
}

/// Pins the calling thread to the last of its cores.
pub fn pin() -> io::Result<()> {
    // SAFETY: the set has the size given, and a bit for each core.
    unsafe {
        let mut set = mem::zeroed();
        libc::CPU_SET(cores(0).iter().last().unwrap(), &mut set);
        checked(libc::sched_setaffinity(0, size_of_val(&set), &set))
    }
}

/// Sets `RLIMIT_NICE` and `RLIMIT_RTPRIO`.
pub fn set_limits(nice: u8, real_time: u8) -> io::Result<()> {
    for (resource, limit) in [(libc::RLIMIT_NICE, nice), (libc::RLIMIT_RTPRIO, real_time)] {
        let limit = libc::rlimit { rlim_cur: limit.into(), rlim_max: limit.into() };
        // SAFETY: the limit outlives the call.
        checked(unsafe { libc::setrlimit(resource, &limit) })?;
    }
    Ok(())
}

/// Gives up the calling thread's capabilities, and so those of the threads that it goes on to
/// create, leaving it only these limits.
pub fn drop_privilege(nice: u8, real_time: u8) {
    const VERSION_3: u32 = 0x2008_0522;
    set_limits(nice, real_time).unwrap();
    let (mut header, none) = ([VERSION_3, 0], [0_u32; 6]);
    // SAFETY: these are the header and the two sets of three masks that the version takes.
    let result = unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), none.as_ptr()) };
    checked(result as c_int).unwrap();
}
