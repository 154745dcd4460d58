//! What only a thread itself touches. It lives on that thread's stack.

use core::{cell::Cell, ptr};

use threadbare_platform::{Instant, bound};

use super::{queue::Urgency, tasks::TaskLocal};
use crate::{
    lifecycle::{Record, WaitPolicy, Word},
    port::must_block,
};

/// A thread's private state, from when it attaches to the port until it leaves.
#[derive(Debug)]
pub(crate) struct Local<'t> {
    pub(crate) record: &'t Record,
    /// Tokens that wakers owe, less those received. It wraps: one can arrive before it is counted.
    owed: Cell<u32>,
    pub(crate) policy: Cell<WaitPolicy>,
    pub(super) urgency: Urgency,
    /// The innermost binding of a thread-local.
    pub(crate) bindings: Cell<*const ()>,
    pub(crate) tasks: TaskLocal,
    #[cfg(feature = "trace")]
    pub(super) pen: crate::probe::session::Pen,
    /// The innermost `PollScope`.
    #[cfg(feature = "async")]
    pub(super) poll: Cell<*const ()>,
    /// The number of the latest `PollScope`.
    #[cfg(feature = "async")]
    pub(super) polls: Cell<u16>,
    /// How often the thread has taken its tokens. It wraps.
    #[cfg(feature = "async")]
    pub(super) parks: Cell<u32>,
}

impl<'t> Local<'t> {
    #[inline(never)]
    fn new(record: &'t Record) -> Self {
        Self {
            record,
            owed: Cell::new(0),
            policy: Cell::new(WaitPolicy::DEFAULT),
            urgency: Urgency::new(record),
            bindings: Cell::new(ptr::null()),
            tasks: TaskLocal::new(),
            #[cfg(feature = "trace")]
            pen: crate::probe::session::Pen::new(),
            #[cfg(feature = "async")]
            poll: Cell::new(ptr::null()),
            #[cfg(feature = "async")]
            polls: Cell::new(0),
            #[cfg(feature = "async")]
            parks: Cell::new(0),
        }
    }

    /// Runs `body` as the thread of a claimed record, and then waits out every waker.
    ///
    /// # Safety
    ///
    /// Blocking is legal here, the caller is not attached, and no other thread uses the record so.
    #[inline]
    pub(crate) unsafe fn run<T>(record: &Record, body: impl FnOnce(&Local<'_>) -> T) -> T {
        struct Attached<'a>(&'a Local<'a>);
        impl Drop for Attached<'_> {
            fn drop(&mut self) {
                self.0.leave();
            }
        }

        let local = Local::new(record);
        // SAFETY: the caller's promise. `leave` clears the pointer before `local` goes.
        unsafe { local.enter() };
        let attached = Attached(&local);
        body(attached.0)
    }

    /// # Safety
    ///
    /// As for `run`.
    unsafe fn enter(&self) {
        // SAFETY: the caller's promise.
        unsafe {
            bound::attach(&self.record.native);
            bound::set_current(ptr::from_ref(self).cast());
            #[cfg(feature = "stats")]
            self.record.note_attached();
        }
        self.owed.set(self.record.start_accepting_tokens().wrapping_neg());
    }

    fn leave(&self) {
        self.expect(self.record.stop_accepting_tokens());
        if !bound::can_block() {
            must_block();
        }
        while self.owed.get() != 0 {
            // SAFETY: just checked.
            unsafe { self.park() };
        }
        #[cfg(feature = "stats")]
        self.note_leaving();
        // SAFETY: this thread is attached.
        unsafe { bound::set_current(ptr::null()) };
    }

    /// Calls `body` with the calling thread's state, if it is attached.
    ///
    /// # Safety
    ///
    /// Blocking is legal here: a handler would get the state of the thread that it interrupted.
    #[inline]
    pub(crate) unsafe fn with_current<T>(body: impl FnOnce(Option<&Local<'_>>) -> T) -> T {
        // SAFETY: `run` set the pointer, further up this thread's stack.
        body(unsafe { bound::current().cast::<Local<'_>>().as_ref() })
    }

    /// [`with_current`](Self::with_current) for any caller. `None` where blocking is illegal.
    #[inline]
    pub(crate) fn try_with_current<T>(body: impl FnOnce(Option<&Local<'_>>) -> T) -> Option<T> {
        // SAFETY: as in `with_current`.
        bound::try_current().map(|local| body(unsafe { local.cast::<Local<'_>>().as_ref() }))
    }

    /// Counts tokens that wakers have committed to.
    #[inline]
    pub(crate) fn expect(&self, tokens: u32) {
        self.owed.set(self.owed.get().wrapping_add(tokens));
    }

    /// Sleeps until a token or the deadline, or for no reason. Returns the tokens received.
    ///
    /// # Safety
    ///
    /// Blocking is legal here, and the caller counts the result.
    #[inline(always)]
    pub(super) unsafe fn take_tokens(&self, deadline: Option<Instant>) -> u32 {
        #[cfg(feature = "async")]
        self.parks.set(self.parks.get().wrapping_add(1));
        // SAFETY: a `Local` never leaves its thread.
        let tokens = unsafe {
            #[cfg(feature = "stats")]
            self.record.note_parking(deadline);
            bound::park(&self.record.native, deadline)
        };
        #[cfg(feature = "stats")]
        self.record.stats.count_tokens(tokens);
        tokens
    }

    /// Takes tokens that have piled up, without sleeping. A thread whose waits all end in a spin would
    /// otherwise overflow the port's count.
    ///
    /// # Safety
    ///
    /// Blocking is legal here, and no wait is registered.
    pub(super) unsafe fn collect_tokens(&self) {
        // The last waker may not have given its token yet, and then a port would enter the kernel.
        if self.owed.get().cast_signed() > 1 {
            // SAFETY: the caller's promise, and the next line counts them.
            let tokens = unsafe { self.take_tokens(Some(Instant::from_nanos(0))) };
            self.owed.set(self.owed.get().wrapping_sub(tokens));
        }
    }

    /// Sleeps until a token, or for no reason.
    ///
    /// # Safety
    ///
    /// Blocking is legal here.
    unsafe fn park(&self) {
        // SAFETY: the caller's promise, and the next line counts them.
        let tokens = unsafe { self.take_tokens(None) };
        self.owed.set(self.owed.get().wrapping_sub(tokens));
    }

    /// Obeys a suspension until it is lifted or the thread is stopped. Returns whether it is
    /// stopped.
    #[cold]
    pub(super) fn obey(&self) -> bool {
        let record = self.record;
        loop {
            let word = record.word();
            if !word.may_be_notified() {
                return word.has(Word::STOP);
            } else if word.has(Word::NOTIFIED) {
                record.change_flags(Word::NOTIFIED, 0);
                self.expect(1);
            } else if word.has(Word::SUSPEND) && bound::can_block() {
                record.change_flags(0, Word::SUSPENDED);
                #[cfg(feature = "stats")]
                let _asleep = self.asleep(crate::probe::Wait::Resumption);
                crate::probe::Wait::Resumption.report();
                // SAFETY: just checked. A stop or resumption since we read `word` sends a token.
                unsafe { self.park() };
            } else if word.has(Word::SUSPENDED) {
                record.change_flags(Word::SUSPENDED, 0);
            } else {
                return word.has(Word::STOP);
            }
        }
    }
}
