//! Keeps the name of a thread's Mach port from being reused.
//!
//! A timed join asks the kernel about a thread by that name. The thread gives the name up as it
//! ends, so without a reference of ours the answer could be about a newer thread.

use core::{
    ffi::{c_int, c_uint},
    sync::atomic::{AtomicI32, AtomicU32, Ordering::Relaxed},
};

use libc::mach_port_t;

const SEND_RIGHT: c_uint = 0;

// The `libc` crate lacks or deprecates these.
unsafe extern "C" {
    static mach_task_self_: mach_port_t;
    fn mach_port_mod_refs(task: mach_port_t, name: mach_port_t, right: c_uint, by: c_int) -> c_int;
    fn mach_port_deallocate(task: mach_port_t, name: mach_port_t) -> c_int;
}

/// A reference to a name, until it is dropped.
///
/// Its fields are `Relaxed`: only `keep_own` writes them, and the drop comes after the join.
#[derive(Debug, Default)]
pub struct PortName {
    name: AtomicU32,
    /// The process that holds the reference, or zero. The child of a fork inherits none.
    process: AtomicI32,
}

impl PortName {
    /// Takes a reference to the calling thread's name.
    pub fn keep_own(&self) {
        // SAFETY: the calling thread exists, and the calls take no pointer.
        unsafe {
            let name = libc::pthread_mach_thread_np(libc::pthread_self());
            if mach_port_mod_refs(mach_task_self_, name, SEND_RIGHT, 1) == libc::KERN_SUCCESS {
                self.name.store(name, Relaxed);
                self.process.store(libc::getpid(), Relaxed);
            }
        }
    }
}

impl Drop for PortName {
    fn drop(&mut self) {
        // SAFETY: this gives up only the reference that `keep_own` took.
        unsafe {
            if *self.process.get_mut() == libc::getpid() {
                mach_port_deallocate(mach_task_self_, *self.name.get_mut());
            }
        }
    }
}
