//! The `_async` forms of both ends.

use super::{Closed, Offer, Receiver, Source, mpsc, receive::Receive, spsc};
use crate::future::{Wait, select};
#[cfg(feature = "stream")]
use crate::wait::Waitable;

impl<C: Source> Receiver<'_, C> {
    /// [`recv`](Self::recv) as a future.
    #[inline]
    pub fn recv_async(&mut self) -> impl Future<Output = Result<C::Item, Closed>> {
        select(self)
    }

    /// [`recv_slice`](Self::recv_slice) as a future.
    #[inline]
    pub fn recv_slice_async(
        &mut self,
        buffer: &mut [C::Item],
    ) -> impl Future<Output = Result<usize, Closed>>
    where
        C::Item: Copy,
    {
        Wait::new(Receive::new(self, buffer))
    }
}

/// The items, until the channel is closed and empty.
#[cfg(feature = "stream")]
impl<C: Source> futures_core::Stream for Receiver<'_, C> {
    type Item = C::Item;

    #[inline]
    fn poll_next(
        self: core::pin::Pin<&mut Self>,
        task: &mut core::task::Context<'_>,
    ) -> core::task::Poll<Option<C::Item>> {
        let receiver = self.get_mut();
        let mut deferral = receiver.deferral;
        let receive = &mut receiver.operation();
        // SAFETY: there is no link. The next wait, or the receiver's drop, takes the waker back.
        let poll =
            unsafe { crate::future::poll_operation(receive, &(), &mut false, &mut deferral, task) };
        receiver.deferral = deferral;
        poll.map(Result::ok)
    }
}

/// It never pins an item.
impl<C: Source> Unpin for Receiver<'_, C> {}

macro_rules! sender {
    ($kind:ident $($mut:tt)?) => {
        impl<'a, T> $kind::Sender<'a, T> {
            /// [`send`](Self::send) as a future. The item stays in the option unless it is sent, so
            /// dropping the future does not lose it.
            #[inline]
            pub fn send_async<'o>(
                &'o $($mut)? self,
                item: &'o mut Option<T>,
            ) -> impl Future<Output = Result<(), Closed>> {
                select(self.offer(item))
            }

            /// [`send_slice`](Self::send_slice) as a future. At each `await`, `items` is what has
            /// yet to be sent.
            ///
            /// # Errors
            ///
            /// If the channel is closed.
            pub async fn send_slice_async(&$($mut)? self, items: &mut &[T]) -> Result<(), Closed>
            where
                T: Copy,
            {
                while !items.is_empty() {
                    select(Offer::new(&$($mut)? *self, &mut *items)).await?;
                }
                Ok(())
            }
        }
    };
}
sender!(spsc mut);
sender!(mpsc);
