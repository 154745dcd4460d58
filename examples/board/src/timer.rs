//! A periodic interrupt.

use core::time::Duration;

cfg_select! {
    target_os = "none" => { use crate::chip::Hardware; }
    _ => { use crate::hosted::Hardware; }
}

/// The board's spare hardware timer. Its handler runs in a real interrupt.
#[derive(Clone, Copy, Debug)]
pub struct Timer(Hardware);

impl Timer {
    /// The timer, unless the board's threads are those of an operating system.
    pub const fn get() -> Option<Self> {
        match Hardware::PRESENT {
            Some(hardware) => Some(Self(hardware)),
            None => None,
        }
    }

    /// Calls `handler` once every `period` until [`stop`](Self::stop). A period is 1 µs to 1 minute.
    ///
    /// # Panics
    ///
    /// If the timer is running.
    pub fn start(self, period: Duration, handler: fn()) {
        // SAFETY: a function lives for ever.
        unsafe { self.0.start(period, Handler::Function(handler)) }
    }

    /// Stops the timer. No call of the handler begins after it.
    pub fn stop(self) {
        self.0.stop();
    }

    /// As [`start`](Self::start), for a handler that borrows: the timer runs while `body` does.
    pub fn during<R>(
        self,
        period: Duration,
        mut handler: impl FnMut() + Send,
        body: impl FnOnce() -> R,
    ) -> R {
        let handler: *mut (dyn FnMut() + Send + '_) = &mut handler;
        // SAFETY: only the lifetime changes. The timer stops before `handler` goes.
        unsafe {
            let handler = core::mem::transmute::<*mut (dyn FnMut() + Send + '_), Closure>(handler);
            self.0.start(period, Handler::Closure(handler));
        }
        let _running = StopOnDrop(self);
        body()
    }
}

struct StopOnDrop(Timer);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.stop();
    }
}

type Closure = *mut (dyn FnMut() + Send);

#[derive(Clone, Copy)]
#[cfg_attr(
    not(any(target_os = "none", feature = "sim")),
    expect(dead_code, reason = "a host has no timer")
)]
pub(crate) enum Handler {
    Function(fn()),
    Closure(Closure),
}

// SAFETY: the closure is `Send`.
unsafe impl Send for Handler {}

#[cfg(any(target_os = "none", feature = "sim"))]
impl Handler {
    /// # Safety
    ///
    /// A closure is still alive, and is not running.
    #[inline(always)]
    pub(crate) unsafe fn call(self) {
        match self {
            Self::Function(function) => function(),
            // SAFETY: the caller's promise.
            Self::Closure(closure) => unsafe { (*closure)() },
        }
    }
}
