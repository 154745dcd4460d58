//! Threads whose stack and runnable are on the heap.
//!
//! Only their records outlive them. Those are pooled and never freed, so that a [`StopToken`] can be
//! `Copy` and `'static` here too; the pool is as large as the most threads that ever ran at once.
//!
//! [`StopToken`]: super::StopToken

use alloc::alloc::{Layout, alloc, dealloc};
use core::{cell::Cell, iter, ptr, ptr::NonNull, time::Duration};

use threadbare_platform::{CONTROL_BYTES, HOSTED};

use super::{
    Closure, Config, JoinHandle, PortError, Runnable, SpawnCause, SpawnError,
    payload::{Code, Payload, Work},
    spawn::{Plan, Refusal, claim, hand_over, launch},
};
use crate::{
    atomic::{GlobalPtr, Ordering},
    lifecycle::{Claim, Record, State, Word},
    wait::{Context, WaitError},
};

/// A recipe for a thread on the heap, with a stack size chosen at run time and a runnable of any
/// size. A detached thread's memory is freed by the next heap spawn after the kernel is done with it.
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

#[repr(C)]
struct Pooled {
    record: Record,
    /// The thread's memory. Only the owner of the record's claim touches it.
    allocation: Cell<Option<(NonNull<u8>, Layout)>>,
    older: *const Pooled,
}

static NEWEST: GlobalPtr<Pooled> = GlobalPtr::new(ptr::null_mut());

fn pool() -> impl Iterator<Item = &'static Pooled> {
    // SAFETY: entries are never freed. Acquire: pairs with the push in `grow_pool`.
    // UNMODELLED Acquire: the pool is a `static`, which cannot hold loom's atomics.
    let newest = unsafe { NEWEST.load(Ordering::Acquire).as_ref() };
    // SAFETY: as above.
    iter::successors(newest, |pooled| unsafe { pooled.older.as_ref() })
}

fn grow_pool() -> Option<()> {
    // SAFETY: the layout has a size.
    let entry = NonNull::new(unsafe { alloc(Layout::new::<Pooled>()) })?.cast::<Pooled>();
    let push = |older: *mut Pooled| {
        let pooled = Pooled { record: Record::new(), allocation: Cell::new(None), older };
        // SAFETY: the entry is ours until the push succeeds.
        unsafe { entry.write(pooled) };
        Some(entry.as_ptr())
    };
    // UNMODELLED Release: as in `pool`.
    NEWEST.fetch_update(Ordering::Release, Ordering::Relaxed, push).ok().map(drop)
}

/// # Safety
///
/// The caller has claimed this pooled record, and its last thread has been joined.
unsafe fn free(record: &Record) {
    // The reference covers only the record, so find the entry that it came from.
    let allocation = pool().find(|pooled| ptr::eq(&pooled.record, record));
    if let Some((start, layout)) = allocation.and_then(|pooled| pooled.allocation.take()) {
        // SAFETY: `HeapSlot::claim` allocated it so, and nothing uses it now.
        unsafe { dealloc(start.as_ptr(), layout) }
    }
}

/// Claims a pooled record, freeing the memory of each detached thread that has ended.
fn claim_pooled(cx: &Context) -> Result<&'static Pooled, Refusal> {
    // Any record will do, so it waits for no thread that is slow to go.
    let cx = &cx.timeout(Duration::ZERO);
    loop {
        let mut claimed = None::<&Pooled>;
        for pooled in pool() {
            let word = pooled.record.word();
            let ended = word.is_in(State::Stopped) && word.has(Word::DETACHED);
            if !(ended || word.is_in(State::Idle) && claimed.is_none()) {
                continue;
            }
            match (claim(cx, &pooled.record, Claim::Unscoped), &claimed) {
                // SAFETY: the claim has joined the last thread, and we made no other.
                (Ok(()), _) => unsafe {
                    free(&pooled.record);
                    claimed.replace(pooled).inspect(|spare| spare.record.release());
                },
                (Err(SpawnCause::SlotInUse | SpawnCause::Wait(WaitError::TimedOut)), _)
                | (Err(_), Some(_)) => {}
                (Err(cause), None) => return Err(cause),
            }
        }
        match claimed {
            Some(claimed) => return Ok(claimed),
            None => grow_pool().ok_or(SpawnCause::Port(PortError::Exhausted))?,
        }
    }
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
        let (config, code) = (&config.into(), &const { Payload::<R>::CODE.freed_by(free) });
        // SAFETY: the room is for `R`, which is `'static`, and is freed only after a join.
        unsafe {
            hand_over(config, runnable, |hand| {
                let plan = self.claim(cx, config, Layout::new::<Payload<R>>(), code);
                let plan = plan.map_err(|refusal| hand.accepts(Err(refusal))).ok()?;
                launch(cx, &plan, hand).then_some(plan.record)
            })
        }
    }

    fn claim(
        self,
        cx: &Context,
        &config: &Config,
        payload: Layout,
        code: &'static Code,
    ) -> Result<Plan<'static>, Refusal> {
        let memory = if HOSTED { 0 } else { self.stack.saturating_add(CONTROL_BYTES) };
        // One more byte keeps the allocation from being empty.
        let (layout, offset) = Layout::from_size_align(memory.saturating_add(1), 8)
            .and_then(|stack| stack.extend(payload))
            .map_err(|_| SpawnCause::Port(PortError::StackSize))?;
        let Pooled { record, allocation, .. } = claim_pooled(cx)?;
        // SAFETY: the claim is ours, with no thread. The layout has a size, and holds the offset.
        unsafe {
            let Some(start) = NonNull::new(alloc(layout)) else {
                record.release();
                return Err(SpawnCause::Port(PortError::Exhausted));
            };
            allocation.set(Some((start, layout)));
            let memory = NonNull::slice_from_raw_parts(start.cast(), memory);
            let work = Work { payload: start.add(offset).cast(), code };
            Ok(Plan { config, record, work, stack: self.stack, memory })
        }
    }
}
