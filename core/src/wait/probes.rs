//! What a thread notes about itself, for statistics and traces.

use core::ptr;

use super::Local;
#[cfg(feature = "trace")]
use crate::probe::{
    ring::{Kind, Subject},
    session,
};
use crate::{
    lifecycle::{Record, State},
    probe::{Activity, Wait},
};

/// Shows the thread as waiting, from just before it sleeps until this guard is dropped.
pub(crate) struct Asleep<'a> {
    local: &'a Local<'a>,
    #[cfg(feature = "trace")]
    _span: Span<'a>,
}

impl Drop for Asleep<'_> {
    fn drop(&mut self) {
        // SAFETY: a `Local` never leaves its thread.
        unsafe { self.local.record.note_activity(Activity::Busy) }
    }
}

/// A span in a trace, which ends when this guard is dropped.
#[cfg_attr(not(feature = "trace"), expect(dead_code))]
pub(crate) struct Span<'a>(&'a Local<'a>, Option<fn()>);

#[cfg(feature = "trace")]
impl Drop for Span<'_> {
    #[inline]
    fn drop(&mut self) {
        self.1.inspect(|end_for_profiler| end_for_profiler());
        self.0.trace(Kind::End, Subject::Task(0), 0);
    }
}

impl Local<'_> {
    pub(crate) fn asleep(&self, wait: Wait) -> Asleep<'_> {
        // SAFETY: a `Local` never leaves its thread.
        unsafe { self.record.note_activity(Activity::Waiting(wait)) };
        Asleep {
            local: self,
            #[cfg(feature = "trace")]
            _span: self.span(Kind::Wait, wait.parts().0, wait.parts().1),
        }
    }

    /// Notes that the calling thread, if it is attached, is about to sleep in the kernel until the
    /// `other` ends.
    ///
    /// # Safety
    ///
    /// Blocking is legal here. The caller holds the other's handle, and drops the result before it
    /// returns.
    pub(crate) unsafe fn joining<'a>(other: &Record) -> Option<Asleep<'a>> {
        // SAFETY: the caller's promise. The thread's state is further up its stack.
        unsafe {
            let local = Self::with_current(|local| Some(&*ptr::from_ref(local?).cast::<Local>()))?;
            (!other.word().is_in(State::Stopped)).then(|| {
                let asleep = local.asleep(Wait::Join(other.name()));
                local.record.note_joining(other);
                asleep
            })
        }
    }

    /// Finds the calling thread's stack, so that the statistics that it reads next include its own.
    pub(crate) fn locate_own_stack() {
        // SAFETY: this is the thread itself.
        Self::try_with_current(|local| local.map(|local| unsafe { local.record.locate_stack() }));
    }

    /// Notes that the thread is about to leave the port.
    pub(super) fn note_leaving(&self) {
        #[cfg(feature = "trace")]
        self.trace_phase("ended");
        // SAFETY: a `Local` never leaves its thread.
        unsafe { self.record.note_leaving() }
    }

    /// Notes that a task begins. `id` is from `session::task_ids`, or 0.
    #[inline]
    #[cfg_attr(not(feature = "trace"), expect(unused_variables))]
    pub(crate) fn task(&self, name: &'static str, id: usize) -> Span<'_> {
        self.record.stats.count_task();
        self.record.stats.heartbeat();
        cfg_select! {
            feature = "trace" => {{
                let mut span = self.span(Kind::Task, name, id);
                span.1 = crate::probe::profiler::current().inspect(|it| (it.begin)(name)).map(|it| it.end);
                span
            }}
            _ => Span(self, None),
        }
    }
}

#[cfg(feature = "trace")]
impl Local<'_> {
    #[inline]
    pub(crate) fn trace(&self, kind: Kind, subject: Subject, value: usize) {
        // SAFETY: this is the thread itself.
        let thread = || (self.record.id().get(), unsafe { self.record.name() });
        self.pen.write((kind, subject, value), thread);
    }

    #[inline]
    pub(crate) fn span(&self, kind: Kind, name: &'static str, value: usize) -> Span<'_> {
        self.trace(kind, Subject::Named(name), value);
        Span(self, None)
    }

    /// Records that the thread enters `init`, `run` or `exit`, or has ended.
    pub(crate) fn trace_phase(&self, phase: &'static str) {
        self.trace(Kind::Lifecycle, Subject::Named(phase), 0);
    }

    /// Records an event for a caller that has no context. An event from a handler, or from a thread
    /// that has not attached, is counted as lost.
    pub(crate) fn trace_here(kind: Kind, subject: Subject, value: usize) {
        let trace = |local: Option<&Local<'_>>| local.map(|it| it.trace(kind, subject, value));
        if session::is_recording() && Self::try_with_current(trace).flatten().is_none() {
            session::count_homeless();
        }
    }

    /// Records that the caller asks a thread to stop.
    pub(crate) fn trace_stop(thread: crate::lifecycle::ThreadId) {
        Self::trace_here(Kind::Lifecycle, Subject::Named("stop"), thread.get());
    }
}
