//! Which scheduler a thread serves.

use core::ptr;

use crate::{atomic::Ordering::Relaxed, task::arena::SchedulerView, wait::Context};

impl SchedulerView {
    pub(crate) fn is_served_by(&self, cx: &Context) -> bool {
        ptr::addr_eq(cx.local.tasks.serves.get(), self)
    }

    /// Counts the caller among the threads that can make room in the arena. One that has several
    /// roles counts once, and for the first scheduler only.
    pub(crate) fn begin_serving(&self, cx: &Context) {
        let local = &cx.local.tasks;
        if local.serves.get().is_null() {
            local.serves.set(ptr::from_ref(self).cast());
            self.servers.count.fetch_add(1, Relaxed);
        }
        local.roles.set(local.roles.get().wrapping_add(self.is_served_by(cx).into()));
    }

    pub(crate) fn end_serving(&self, cx: &Context) {
        let local = &cx.local.tasks;
        if self.is_served_by(cx) && local.roles.replace(local.roles.get().wrapping_sub(1)) == 1 {
            local.serves.set(ptr::null());
            self.servers.count.fetch_sub(1, Relaxed);
        }
        self.stir();
    }
}
