//! Macros that write the parts of an [`Operation`](super::Operation) that depend only on where it sleeps.

/// Writes the members of an operation that sleeps in a `WaitList`.
macro_rules! in_list {
    (|$this:ident| $list:expr) => {
        type Link = $crate::wait::Link;

        unsafe fn register(&self, link: &Self::Link, parker: $crate::park::Parker) {
            let $this = self;
            let list = &$list;
            // SAFETY: the caller's promise.
            unsafe { list.register(link, parker) }
        }

        unsafe fn withdraw(&self, link: &Self::Link) -> u32 {
            let $this = self;
            let list = &$list;
            // SAFETY: the caller's promise.
            let claims = unsafe { list.withdraw(link) };
            if claims != 0 {
                list.help_waker();
            }
            claims
        }
    };
}
pub(crate) use in_list;

/// Writes the members of an operation that sleeps in a `WaitQueue`, for a unit of a `Supply`.
macro_rules! in_queue {
    (|$this:ident| $queue:expr, $supply:expr) => {
        type Link = $crate::wait::Link;

        unsafe fn register(&self, link: &Self::Link, parker: $crate::park::Parker) {
            let $this = self;
            let queue = &$queue;
            // SAFETY: the caller's promise.
            unsafe { queue.register(link, parker) }
        }

        unsafe fn withdraw(&self, link: &Self::Link) -> u32 {
            let $this = self;
            let queue = &$queue;
            // SAFETY: the caller's promise.
            unsafe { queue.withdraw(link) }
        }

        unsafe fn leave(&self, link: &Self::Link) {
            let $this = self;
            let (queue, supply) = (&$queue, &$supply);
            // SAFETY: the caller's promise.
            unsafe { queue.leave(link, supply) }
        }
    };
}
pub(crate) use in_queue;

/// Makes an operation a source for `select`. With an `Age`, it takes turns in `select_fair`.
macro_rules! source {
    ([$($generics:tt)*] $operation:ty $(, |$this:ident| $age:expr)?) => {
        impl<$($generics)*> $crate::wait::Waitable for $operation {
            type Output = <Self as $crate::wait::Operation>::Output;
            type Operation = Self;

            #[inline(always)]
            fn operation(self) -> Self {
                self
            }
        }

        impl<$($generics)*> $crate::wait::Sources for $operation {
            $(fn age(&self, _: usize) -> Option<&$crate::wait::Age> {
                let $this = self;
                Some(&$age)
            })?
        }
    };
}
pub(crate) use source;
