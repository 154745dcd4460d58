//! Queues whose ends can sleep until there is an item or room.
//!
//! | Channel | Senders | Order |
//! | --- | --- | --- |
//! | [`spsc`] | one | as sent |
//! | [`mpsc`] | any number: clone or share one | as sent, over all senders |
//! | [`lanes`] | a fixed number, each with its own room | as sent, for each sender |
//! | [`mpmc`] | any number, and any number of receivers too | as sent; each item goes to one receiver |
//! | [`broadcast`] | one, for several subscribers | as sent; each item goes to every subscriber |
//! | [`frames`] | one, of bytes that are written and read in place | as sent |
//! | [`oneshot`] | one, for one reply | |
//!
//! ```
//! # threadbare::port!(threadbare_std::Std);
//! use threadbare::{channel::spsc::Channel, thread::Slot};
//!
//! static NUMBERS: Channel<u32, 8> = Channel::new();
//! static SLOT: Slot<4096> = Slot::new();
//!
//! threadbare::attach("main", |cx| {
//!     let (mut tx, mut rx) = NUMBERS.split()?;
//!     let mut adder = SLOT.spawn(cx, "adder", move |cx| rx.iter(cx).sum::<u32>())?;
//!     for number in 1..=100 {
//!         tx.send(cx, number)?;
//!     }
//!     drop(tx); // The adder gets what is queued, and then its loop ends.
//!     assert_eq!(adder.join(cx)?.output, 5050);
//!     Ok::<(), Box<dyn std::error::Error>>(())
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Rules
//!
//! These are the rules of `spsc`, `mpsc` and `lanes`. Each other module says where it differs.
//!
//! - A refused item is handed back.
//! - Stop comes before queued items, which stay in the channel.
//! - A channel closes when the receiver or the last sender is dropped, or by `close`. Later
//!   sends are refused, and the receiver still gets what was queued.
//! - A channel from `with_capacity` drops its items with its receiver.
//! - A `Channel` keeps them for the next receiver, which `receiver` takes even while senders live.
//!   Once all ends are gone, `split` opens the channel afresh.
//! - `try_send`, and dropping a sender, take no lock and never wait for another thread. They are legal
//!   in interrupt and signal handlers: see [`mpsc::Channel::try_send`] and [`spsc::SenderCell`].
//!   On the heap, either may run the items' destructors if the receiver has gone or is going.
//! - Each call costs one fence more than the raw queue's. An MPSC send on x86 has none, unless the feature
//!   `async` is on, or the channel is on the heap and its items have a destructor.

pub mod broadcast;
mod cell;
#[cfg(feature = "alloc")]
mod discard;
mod error;
pub mod frames;
#[cfg(feature = "async")]
mod future;
#[cfg(feature = "embedded-io")]
mod io;
pub mod lanes;
pub mod mpmc;
pub mod mpsc;
pub mod oneshot;
mod receive;
mod send;
mod source;
pub mod spsc;
mod state;
mod unfenced;

pub use error::{Closed, RecvError, SendError, TryRecvError, TrySendError};
#[cfg(feature = "embedded-io")]
pub use io::{Reader, Writer};
pub use receive::{Iter, Receiver};
pub use send::Offer;
pub use source::Source;

#[cfg(feature = "alloc")]
pub use crate::queue::CapacityError;
pub use crate::queue::InUse;
