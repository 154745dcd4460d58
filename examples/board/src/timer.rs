//! A periodic interrupt.

use core::time::Duration;

cfg_select! {
    target_os = "none" => { use crate::chip::Hardware; }
    _ => { use crate::hosted::NoTimer as Hardware; }
}

/// The board's spare hardware timer. Its handler runs in a real interrupt.
#[derive(Clone, Copy, Debug)]
pub struct Timer(Hardware);

impl Timer {
    /// The timer, unless the board has an operating system.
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
        // SAFETY: only the lifetime changes. The timer stops before `handler` goes, since a panic
        // does not unwind on a board that has a timer.
        unsafe {
            let handler = core::mem::transmute::<*mut (dyn FnMut() + Send + '_), Closure>(handler);
            self.0.start(period, Handler::Closure(handler));
        }
        let result = body();
        self.stop();
        result
    }
}

type Closure = *mut (dyn FnMut() + Send);

#[derive(Clone, Copy)]
#[cfg_attr(not(target_os = "none"), expect(dead_code, reason = "a host has no timer"))]
pub(crate) enum Handler {
    Function(fn()),
    Closure(Closure),
}

// SAFETY: the closure is `Send`.
unsafe impl Send for Handler {}
