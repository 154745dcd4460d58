//! A thread's control block.

use core::{cell::Cell, ptr};

use threadbare_platform::{Error, Name, Priority};

use crate::{arch::Context, ring::Link};

/// How many cores the kernel has room for.
pub const MAX_CORES: usize = if cfg!(any(feature = "two-cores", test)) { 2 } else { 1 };

const LEVELS: u8 = 32;
const NORMAL: i32 = 16;

/// The control block, which lies above the thread's stack. Its cells are for the holder of the lock.
///
/// The kernel refers to it as `'static`, and has let go of every reference when `join` returns.
#[repr(C)] // The context switch, and `threads.py`, find the first four by their offsets.
pub struct Thread {
    pub context: Context,
    pub name: DebugName,
    /// The thread that was spawned before this one. Only a debugger follows this list.
    pub older: Cell<Option<&'static Thread>>,
    /// The one bit that stands for the thread's priority. An idle thread has none.
    pub bit: Cell<u32>,
    pub tokens: Cell<u32>,
    /// The pointer that threadbare keeps for the thread.
    pub local: Cell<*const ()>,
    /// Its place in each core's ready queue.
    pub links: [Link<Thread>; MAX_CORES],
    pub state: Cell<State>,
    pub policy: Cell<Policy>,
    /// A bit for each core that it may run on.
    pub cores: Cell<u8>,
}

#[cfg(target_pointer_width = "32")]
const _: () = assert!(size_of::<Thread>() - size_of::<Context>() <= 48);

/// A [`Name`], laid out for a debugger.
#[repr(C)]
pub struct DebugName {
    text: *const u8,
    length: usize,
    /// One more than the name's number, or 0.
    number: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)] // `threads.py` has these in the same order.
pub enum State {
    /// Chosen by a core, or in the ready queue of each core that it may run on.
    Ready,
    Parked,
    Joining,
    Ended,
}

/// How a priority was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Policy {
    Fifo,
    Wish,
    RoundRobin,
}

impl Thread {
    /// Makes a thread that no scheduler knows yet. It has the priority of an idle thread, and no core.
    ///
    /// # Safety
    ///
    /// The memory at `place` is the thread's for as long as the result is used.
    #[inline(never)]
    pub unsafe fn create(place: *mut Self, name: &Name) -> &'static Self {
        let (text, number) = (name.text(), name.number().map_or(0, |it| u32::from(it) + 1));
        // SAFETY: the caller's promise. Zeros are valid for each field, and all that it needs to start.
        // They are volatile so that firmware need not link `memset`.
        unsafe {
            for word in 0..size_of::<Self>() / size_of::<usize>() {
                place.cast::<usize>().add(word).write_volatile(0);
            }
            (*place).name = DebugName { text: text.as_ptr(), length: text.len(), number };
            &*place
        }
    }

    /// Gives a new thread its priority, from [`encode`], and its cores.
    pub fn configure(&self, (policy, bit): (Policy, u32), cores: u8) {
        self.policy.set(policy);
        self.bit.set(bit);
        self.cores.set(cores);
    }

    #[cfg(test)]
    pub fn leaked(priority: (Policy, u32), cores: u8) -> &'static Self {
        extern crate std;
        let place = std::boxed::Box::leak(std::boxed::Box::<Self>::new_uninit());
        // SAFETY: the memory is never freed.
        let thread = unsafe { Self::create(place.as_mut_ptr(), &Name::new("test")) };
        thread.configure(priority, cores);
        thread
    }

    pub fn is(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }

    pub fn name(&self) -> Name {
        let DebugName { text, length, number } = self.name;
        // SAFETY: `create` took these from a `&'static str`.
        let text = unsafe { str::from_utf8_unchecked(core::slice::from_raw_parts(text, length)) };
        number.checked_sub(1).map_or(text.into(), |it| Name::new(text).numbered(it as u16))
    }

    pub fn level(&self) -> u8 {
        self.bit.get().trailing_zeros() as u8
    }

    pub fn priority(&self) -> Priority {
        match self.policy.get() {
            Policy::Wish => Priority::from_level(i32::from(self.level()) - NORMAL),
            Policy::Fifo => Priority::Fifo(self.level()),
            Policy::RoundRobin => Priority::RoundRobin(self.level()),
        }
    }
}

/// The policy and the bit that stand for `priority`.
#[inline]
pub fn encode(priority: Priority, has_time_slice: bool) -> Result<(Policy, u32), Error> {
    let (policy, level) = match priority {
        Priority::RoundRobin(_) if !has_time_slice => return Err(Error::Unsupported),
        Priority::RoundRobin(level) => (Policy::RoundRobin, level),
        Priority::Fifo(level) => (Policy::Fifo, level),
        wish => {
            let level = NORMAL + wish.level().map_or(0, i32::from);
            (Policy::Wish, level.clamp(0, i32::from(LEVELS) - 1) as u8)
        }
    };
    let bit = 1_u32.checked_shl(level.into());
    Ok((policy, bit.ok_or(Error::PriorityOutOfRange { min: 0, max: LEVELS - 1 })?))
}
