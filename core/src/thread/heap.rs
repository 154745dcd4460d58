//! Threads whose stack and runnable are on the heap.

use alloc::alloc::{Layout, alloc};
use core::ptr::NonNull;

use threadbare_platform::{CONTROL_BYTES, SYSTEM_STACKS};

use super::{
    Closure, Config, JoinHandle, PortError, Runnable, SpawnCause, SpawnError,
    payload::{Direct, ErasedPayload, Payload, Vtable},
    pool::{POOL, PoolEntry},
    spawn::{ErasedCause, ThreadSpec, launch, spawn_with},
};
use crate::wait::Context;

/// A recipe for a thread on the heap, with a stack size chosen at run time and a runnable of any
/// size. A detached thread's memory is freed by a later heap spawn, once the kernel is done with it.
///
/// ```
/// # threadbare::port!(threadbare_std::Std);
/// use threadbare::{Context, thread::HeapSlot};
///
/// let table = [1_u32; 1000];
/// threadbare::attach("main", |cx| {
///     let sum = move |_: &Context| table.iter().sum::<u32>();
///     let mut thread = HeapSlot::with_stack(64 * 1024).spawn(cx, "sum", sum).unwrap();
///     assert_eq!(thread.join(cx).unwrap().output, 1000);
/// });
/// ```
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct HeapSlot {
    stack: usize,
}

impl HeapSlot {
    /// A slot with `bytes` of usable stack.
    pub const fn with_stack(bytes: usize) -> Self {
        Self { stack: bytes }
    }

    /// Starts a thread that calls `body`, as [`start`](Self::start) does a runnable.
    ///
    /// # Errors
    ///
    /// See [`SpawnCause`]. The closure is handed back.
    pub fn spawn<F: FnOnce(&Context) -> T + Send + 'static, T: Send + 'static>(
        self,
        cx: &Context,
        config: impl Into<Config>,
        body: F,
    ) -> Result<JoinHandle<'static, Closure<F>>, SpawnError<Closure<F>>> {
        self.start(cx, config, Closure::new(body))
    }

    /// Starts a thread, as [`Slot::start`](super::Slot::start) does.
    ///
    /// # Errors
    ///
    /// See [`SpawnCause`]. The runnable is handed back.
    pub fn start<R: Runnable + 'static>(
        self,
        cx: &Context,
        config: impl Into<Config>,
        runnable: R,
    ) -> Result<JoinHandle<'static, R>, SpawnError<R>> {
        let config = &config.into();
        let vtable = &const { Vtable { pool: Some(POOL), ..Payload::<R>::vtable::<Direct>() } };
        // SAFETY: the room is for `R`, which is `'static`, and is freed only after a join.
        unsafe {
            spawn_with(config, runnable, |args| {
                let spec = self.claim(cx, config, Layout::new::<Payload<R>>(), vtable);
                let spec = spec.map_err(|failure| args.check(Err(failure))).ok()?;
                launch(cx, &spec, args).then_some(spec.record)
            })
        }
    }

    fn claim(
        self,
        cx: &Context,
        &config: &Config,
        payload: Layout,
        vtable: &'static Vtable,
    ) -> Result<ThreadSpec<'static>, ErasedCause> {
        let memory = if SYSTEM_STACKS { 0 } else { self.stack.saturating_add(CONTROL_BYTES) };
        // One more byte keeps the allocation from being empty.
        let (layout, offset) = Layout::from_size_align(memory.saturating_add(1), 8)
            .and_then(|stack| stack.extend(payload))
            .map_err(|_| SpawnCause::Port(PortError::StackSize))?;
        let entry @ PoolEntry { record, allocation, .. } = PoolEntry::claim(cx)?;
        // SAFETY: the entry is claimed and has no thread. The layout is not empty, and holds `offset`.
        unsafe {
            let Some(start) = NonNull::new(alloc(layout)) else {
                entry.release();
                return Err(SpawnCause::Port(PortError::Exhausted));
            };
            allocation.set(Some((start, layout)));
            let memory = NonNull::slice_from_raw_parts(start.cast(), memory);
            let payload = ErasedPayload { address: start.add(offset).cast(), vtable };
            Ok(ThreadSpec { config, record, payload, stack: self.stack, memory })
        }
    }
}
