//! Unix, where the pthread port makes every call but those that create and join.

use threadbare_platform::Name;
use threadbare_pthread::start;
pub use threadbare_pthread::{
    Pthread as System,
    start::{error, stack_size},
};

/// Mends the calling thread's name in the kernel, which std cuts at a fixed byte.
pub fn fit_name(name: Name) {
    if std::thread::current().name().is_some_and(|name| name.len() > start::NAME_BYTES) {
        start::set_name(name);
    }
}
