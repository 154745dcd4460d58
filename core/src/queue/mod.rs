//! Queues that never block, take no lock and need no port.
//!
//! | Queue | Guarantee | For |
//! | --- | --- | --- |
//! | [`spsc`] | wait-free; no read-modify-write | streams, interrupt to thread |
//! | [`mpsc`] | lock-free; one order over any number of producers | the general case |
//! | [`lanes`] | wait-free; in order for each producer; fair | fixed layouts, top speed |
//! | [`list`] | lock-free; the caller's own nodes | no capacity, no copy |
//! | [`frames`] | wait-free; contiguous bytes, in place | packets of any length, DMA |
//!
//! Each is made by a `const fn` and starts as all zeros, so a `static` one takes no flash. Every
//! operation finishes without a spin, even if all other threads are frozen in the middle of theirs, so all are legal
//! in interrupt and signal handlers. To sleep until there is an item or room, use a channel.
//!
//! ```
//! use threadbare::queue::spsc::Queue;
//!
//! static SAMPLES: Queue<i16, 3> = Queue::new();
//!
//! let (mut producer, mut consumer) = SAMPLES.split()?;
//! producer.push(7)?;
//! assert_eq!(consumer.pop(), Some(7));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
pub mod frames;
#[cfg(feature = "stats")]
pub(crate) mod gauge;
#[cfg(feature = "alloc")]
pub(crate) mod heap;
pub mod lanes;
pub(crate) mod laps;
pub(crate) mod lease;
pub mod list;
pub mod mpsc;
mod ring;
pub(crate) mod seqlock;
pub mod spsc;

#[cfg(feature = "alloc")]
pub use error::CapacityError;
pub use error::{Full, InUse};

/// Implements `Debug` as the type's name and its listed getters, whatever the items are.
macro_rules! debug_without_items {
    ([$($generics:tt)*] $name:ident<$($argument:tt),*> $(, $getter:ident)*) => {
        impl<$($generics)*> core::fmt::Debug for $name<$($argument),*> {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.debug_struct(stringify!($name))
                    $(.field(stringify!($getter), &self.$getter()))*
                    .finish_non_exhaustive()
            }
        }
    };
}
pub(crate) use debug_without_items;
