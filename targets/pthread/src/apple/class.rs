//! Quality-of-service classes, and overrides of them.

use core::{
    ffi::{c_int, c_uint, c_void},
    ptr,
    sync::atomic::{AtomicPtr, Ordering::Relaxed},
};

use threadbare_platform::Priority;

// The `libc` crate lacks the overrides, and its enum of classes lacks one that a thread can have.
unsafe extern "C" {
    fn pthread_get_qos_class_np(
        thread: libc::pthread_t,
        class: *mut c_uint,
        relative: *mut c_int,
    ) -> c_int;
    fn pthread_set_qos_class_self_np(class: c_uint, relative: c_int) -> c_int;
    fn pthread_override_qos_class_start_np(
        thread: libc::pthread_t,
        class: c_uint,
        relative: c_int,
    ) -> *mut c_void;
    fn pthread_override_qos_class_end_np(token: *mut c_void) -> c_int;
}

/// A class, least urgent first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Class {
    /// Its `QOS_CLASS_` constant.
    code: c_uint,
    /// The scheduler's level for it, on the scale that all policies share.
    pub level: c_int,
}

/// The class of each named priority.
const CLASSES: [Class; 5] = [
    Class { code: 0x09, level: 4 },  // Background
    Class { code: 0x11, level: 20 }, // Utility
    Class { code: 0x15, level: 31 }, // Default
    Class { code: 0x19, level: 37 }, // User-initiated
    Class { code: 0x21, level: 46 }, // User-interactive
];

impl Class {
    /// The class of a named priority.
    pub fn named(priority: Priority) -> Self {
        CLASSES[(priority.step().unwrap_or(0) + 2) as usize]
    }

    /// The least class that reaches `level`, or else the greatest.
    pub fn covering(level: c_int) -> Self {
        CLASSES.into_iter().find(|class| class.level >= level).unwrap_or(CLASSES[4])
    }

    /// The named priority whose class is nearest to `level`.
    pub fn name(level: c_int) -> Priority {
        let distance = |&priority: &Priority| Self::named(priority).level.abs_diff(level);
        Priority::NAMED.into_iter().min_by_key(distance).unwrap_or_default()
    }

    /// The class that a thread has asked for, unless it has left the classes. No override shows.
    pub fn of(thread: libc::pthread_t) -> Option<Self> {
        let mut code = 0;
        // SAFETY: `thread` has not ended, `code` can be written, and the last argument is optional.
        unsafe { pthread_get_qos_class_np(thread, &mut code, ptr::null_mut()) };
        CLASSES.into_iter().find(|class| class.code >= code).filter(|_| code != 0)
    }

    /// Puts the calling thread in this class, if the system allows it.
    pub fn enter(self) {
        // SAFETY: it takes no pointer.
        unsafe { pthread_set_qos_class_self_np(self.code, 0) };
    }
}

/// At most one override, which runs a thread in a class above its own.
///
/// It is `Relaxed`: the port's lock orders the changes.
#[derive(Debug, Default)]
pub struct Override(AtomicPtr<c_void>);

impl Override {
    /// Starts the new override before it ends the old one, so that the thread never dips.
    pub fn start(&self, thread: libc::pthread_t, class: Class) {
        // SAFETY: `thread` has not ended.
        self.replace(unsafe { pthread_override_qos_class_start_np(thread, class.code, 0) });
    }

    pub fn end(&self) {
        self.replace(ptr::null_mut());
    }

    fn replace(&self, token: *mut c_void) {
        let old = self.0.swap(token, Relaxed);
        if !old.is_null() {
            // SAFETY: the swap hands each token out once. A token may outlive its thread.
            unsafe { pthread_override_qos_class_end_np(old) };
        }
    }
}

impl Drop for Override {
    fn drop(&mut self) {
        self.end();
    }
}
