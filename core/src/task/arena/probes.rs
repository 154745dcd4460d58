//! What tasks tell statistics and traces.

use super::slot::Slot;
use crate::wait::{Context, Span};
#[cfg(feature = "trace")]
use crate::{
    atomic::{AtomicUsize, Ordering::Relaxed, UnsafeCell, const_fn},
    probe::{
        ring::{Kind, Subject},
        session,
    },
    wait::Local,
};

/// How a trace knows the task in a slot.
#[cfg(feature = "trace")]
pub(crate) struct Label {
    /// 0 unless it is a spawned closure. Whoever holds the slot has been ordered after its writer.
    id: AtomicUsize,
    /// It has the same owner as the slot's work.
    name: UnsafeCell<Option<&'static str>>,
}

#[cfg(feature = "trace")]
impl Label {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self { id: AtomicUsize::new(0), name: UnsafeCell::new(None) }
        }
    }

    /// Forgets the slot's last task.
    #[inline]
    pub(crate) fn clear(&self) {
        self.id.store(0, Relaxed);
    }
}

#[cfg(feature = "trace")]
impl Slot {
    /// Names a task.
    ///
    /// # Safety
    ///
    /// The slot is new, and the caller's.
    pub(crate) unsafe fn label(&self, name: &'static str) {
        self.label.id.store(session::task_ids(1), Relaxed);
        // SAFETY: the caller's promise.
        self.label.name.with_mut(|label| unsafe { *label = Some(name) });
    }

    /// Records that this task needs another. The caller holds both.
    pub(crate) fn trace_need(&self, prerequisite: &Self) {
        let [task, prerequisite] = [self, prerequisite].map(|slot| slot.label.id.load(Relaxed));
        if prerequisite != 0 {
            Local::trace_here(Kind::Dependency, Subject::Task(prerequisite), task);
        }
    }
}

impl Slot {
    /// The caller runs the task until the result is dropped.
    ///
    /// # Safety
    ///
    /// The caller has claimed the slot.
    #[inline]
    pub(crate) unsafe fn running<'a>(&self, cx: &'a Context) -> Span<'a> {
        #[cfg(feature = "trace")]
        if let id @ 1.. = self.label.id.load(Relaxed) {
            // SAFETY: the caller's promise.
            return cx.local.task(self.label.name.with(|name| unsafe { *name }).unwrap_or(""), id);
        }
        #[cfg(feature = "async")]
        if self.is(super::Kind::Coroutine) {
            return cx.local.task("coroutine", 0);
        }
        cx.local.task("fork", 0)
    }
}

/// The ids of a graph's tasks, in one run.
#[derive(Clone, Copy)]
pub(crate) struct GraphIds(usize);

impl GraphIds {
    #[cfg_attr(not(feature = "trace"), expect(unused_variables))]
    pub(crate) fn new(tasks: usize) -> Self {
        Self(cfg_select! {
            feature = "trace" => session::task_ids(tasks),
            _ => 0,
        })
    }

    fn of(self, index: u32) -> usize {
        self.0.wrapping_add(index as usize)
    }

    /// The caller runs a task until the result is dropped.
    #[inline]
    pub(crate) fn running<'a>(self, cx: &'a Context, index: u32, name: &'static str) -> Span<'a> {
        cx.local.task(name, self.of(index))
    }

    /// Records that the task `then` needs the task `first`.
    #[cfg(feature = "trace")]
    #[inline]
    pub(crate) fn trace_need(self, cx: &Context, first: u32, then: u32) {
        cx.local.trace(Kind::Dependency, Subject::Task(self.of(first)), self.of(then));
    }
}
