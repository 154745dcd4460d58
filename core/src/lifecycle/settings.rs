//! What a thread asked for, and what it got.

use core::{fmt, mem::MaybeUninit, ptr::NonNull};

use threadbare_platform::{Affinity, CoreSet, Error, HOSTED, Name, Priority, bound};

use super::{Record, State, ThreadId, WaitPolicy};
use crate::port::{Lock, locked};

/// A thread's name, priority, affinity and way of waiting. A `&'static str` converts into one.
///
/// ```
/// use threadbare::{Affinity, Priority, thread::Config};
///
/// const MIXER: Config = Config::new("mixer").priority(Priority::High).affinity(Affinity::prefer(1));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Config {
    /// The name. The kernel's tools may show it shortened.
    pub name: Name,
    /// The priority.
    pub priority: Priority,
    /// The cores to run on.
    pub affinity: Affinity,
    /// Whether its waits spin before they sleep.
    pub wait: WaitPolicy,
}

impl Config {
    /// A thread of normal priority, on any core.
    pub const fn new(name: &'static str) -> Self {
        Self {
            name: Name::new(name),
            priority: Priority::Normal,
            affinity: Affinity::Any,
            wait: WaitPolicy::DEFAULT,
        }
    }

    /// Adds a number to the name, for one of several threads alike.
    #[must_use]
    pub const fn numbered(self, number: u16) -> Self {
        Self { name: self.name.numbered(number), ..self }
    }

    /// Sets the priority.
    #[must_use]
    pub const fn priority(self, priority: Priority) -> Self {
        Self { priority, ..self }
    }

    /// Sets the affinity.
    #[must_use]
    pub const fn affinity(self, affinity: Affinity) -> Self {
        Self { affinity, ..self }
    }

    /// Sets how the thread waits.
    #[must_use]
    pub const fn wait(self, wait: WaitPolicy) -> Self {
        Self { wait, ..self }
    }
}

impl From<&'static str> for Config {
    fn from(name: &'static str) -> Self {
        Self::new(name)
    }
}

/// A thread's settings: what it asked for, and what the kernel granted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Info {
    /// The thread's id.
    pub id: ThreadId,
    /// Where it is in its life.
    pub state: State,
    /// The stack size that it asked for, or 0 if other code created it.
    pub stack: usize,
    /// Its name, and the priority and affinity that it last asked for.
    pub asked: Config,
    /// The priority in force, or that was when the thread ended.
    pub priority: Priority,
    /// The cores that it may run on, or that it could when it ended.
    pub cores: CoreSet,
}

impl fmt::Display for Info {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { state, stack, asked, priority, cores, .. } = self;
        write!(f, "{}: {state}, stack {stack}, ", asked.name)?;
        write!(f, "priority {} (got {priority}), ", asked.priority)?;
        write!(f, "cores {} (got {cores})", asked.affinity)
    }
}

/// The addresses of a thread's payload and of its vtable, whose types the module `thread` defines.
pub(crate) type RawPayload = [NonNull<()>; 2];

/// Whether a record keeps a copy of the priority and cores that the kernel granted. A hosted kernel
/// forgets a thread as it ends, and statistics also read threads that are not attached.
const CACHES_GRANTED: bool = HOSTED || cfg!(feature = "stats");

/// A [`Config`] without its name's padding, which a record on a microcontroller has no room for.
#[derive(Clone, Copy)]
pub(crate) struct PackedConfig {
    text: &'static str,
    number: Option<[u8; 2]>,
    pub(crate) priority: Priority,
    affinity: Affinity,
    wait: WaitPolicy,
}

impl PackedConfig {
    #[inline]
    fn new(&Config { name, priority, affinity, wait }: &Config) -> Self {
        Self {
            text: name.text(),
            number: name.number().map(u16::to_ne_bytes),
            priority,
            affinity,
            wait,
        }
    }

    #[inline]
    fn config(self) -> Config {
        let Self { text, number, priority, affinity, wait } = self;
        let config = Config { name: Name::new(text), priority, affinity, wait };
        number.map_or(config, |number| config.numbered(u16::from_ne_bytes(number)))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Settings {
    asked: PackedConfig,
    stack: usize,
    /// What the kernel said when it was last asked.
    granted: [(Priority, CoreSet); CACHES_GRANTED as usize],
}

/// Each `unsafe` method here needs a caller that is the thread itself or holds its handle, after
/// `init_settings`: then the settings are set, and the kernel's thread is there until `Stopped`.
impl Record {
    /// Records the request, straight after the claim.
    ///
    /// # Safety
    ///
    /// The caller has just claimed the record, so nobody else looks at its settings.
    #[inline]
    pub(crate) unsafe fn init_settings(
        &self,
        asked: &Config,
        stack: usize,
        payload: Option<RawPayload>,
    ) {
        let settings = Settings {
            asked: PackedConfig::new(asked),
            stack,
            granted: [(Priority::Normal, CoreSet::EMPTY); _],
        };
        // SAFETY: the caller's promise.
        unsafe {
            self.settings.set_unshared(MaybeUninit::new(settings));
            payload.inspect(|&payload| self.payload.set_unshared(MaybeUninit::new(payload)));
        }
        #[cfg(feature = "stats")]
        self.register_spawned();
    }

    /// # Safety
    ///
    /// See the `impl`. The thread was spawned.
    #[inline(always)]
    pub(crate) unsafe fn payload(&self) -> RawPayload {
        // SAFETY: `init_settings` has set the field, and nothing writes it again until the next claim.
        unsafe { self.payload.get_unshared().assume_init() }
    }

    /// # Safety
    ///
    /// See the `impl`.
    unsafe fn edit<T>(&self, lock: &Lock, edit: impl FnOnce(&mut Settings) -> T) -> T {
        // SAFETY: `init_settings` has set them.
        let mut settings = unsafe { self.settings.get(lock).assume_init() };
        let result = edit(&mut settings);
        self.settings.set(lock, MaybeUninit::new(settings));
        result
    }

    /// # Safety
    ///
    /// See the `impl`. Where `HOSTED`, the thread has not stopped.
    pub(super) unsafe fn cache_granted(&self, lock: &Lock) {
        // SAFETY: the caller's promise.
        unsafe { self.edit(lock, |settings| settings.granted = [self.granted(); _]) }
    }

    /// # Safety
    ///
    /// As for `cache_granted`.
    unsafe fn granted(&self) -> (Priority, CoreSet) {
        // SAFETY: the caller's promise.
        unsafe { (bound::priority(&self.native), bound::affinity(&self.native)) }
    }

    /// # Safety
    ///
    /// See the `impl`.
    pub(crate) unsafe fn name(&self) -> Name {
        // SAFETY: the caller's promise.
        locked(|lock| unsafe { self.edit(lock, |settings| settings.asked.config().name) })
    }

    /// # Safety
    ///
    /// See the `impl`. That holds for as long as the result is used, and the thread has attached.
    #[inline(always)]
    pub(crate) unsafe fn settings(&self) -> SettingsRef<'_> {
        SettingsRef(self)
    }

    /// The settings, with the cached priority and cores, or with the present ones if none are cached.
    ///
    /// # Safety
    ///
    /// `init_settings` has been called. Unless `CACHES_GRANTED`, the thread has attached.
    #[inline(always)]
    pub(super) unsafe fn info_locked(&self, lock: &Lock, state: State) -> Info {
        // SAFETY: the caller's promise.
        unsafe {
            let Settings { asked, stack, granted, .. } = self.settings.get(lock).assume_init();
            let (priority, cores) = granted.first().copied().unwrap_or_else(|| self.granted());
            Info { id: self.id(), state, stack, asked: asked.config(), priority, cores }
        }
    }

    /// Calls `change` under the lock with what the thread has asked for, unless the thread has ended.
    ///
    /// # Safety
    ///
    /// The caller is the thread itself or holds its handle.
    pub(crate) unsafe fn reconfigure<T>(
        &self,
        change: impl FnOnce(&Lock, &mut PackedConfig) -> Result<T, Error>,
    ) -> Result<T, Error> {
        // Kernels do not let an interrupt handler reschedule a thread.
        if !bound::can_block() {
            return Err(Error::Unsupported);
        }
        locked(|lock| {
            if self.word().is_in(State::Stopped) {
                return Err(Error::Ended);
            }
            // SAFETY: the caller's promise.
            unsafe { self.edit(lock, |settings| change(lock, &mut settings.asked)) }
        })
    }
}

/// Safe access to a thread's settings, borrowed from its context or its handle. Either of those keeps
/// the slot from being freed, which is what the `unsafe` methods of [`Record`] ask for.
#[derive(Clone, Copy)]
pub(crate) struct SettingsRef<'a>(&'a Record);

impl<'a> SettingsRef<'a> {
    #[inline(always)]
    pub(crate) fn record(self) -> &'a Record {
        self.0
    }

    #[inline(always)]
    pub(crate) fn name(self) -> Name {
        // SAFETY: the type's invariant.
        unsafe { self.0.name() }
    }

    pub(crate) fn info(self) -> Info {
        // SAFETY: the type's invariant. The thread cannot reach `Stopped` while the lock is held.
        locked(|lock| unsafe {
            let state = self.0.word().state();
            if CACHES_GRANTED && state != State::Stopped {
                self.0.cache_granted(lock);
            }
            self.0.info_locked(lock, state)
        })
    }

    pub(crate) fn set_affinity(self, affinity: Affinity) -> Result<(), Error> {
        // SAFETY: the type's invariant, and `reconfigure` checks that the thread has not ended.
        unsafe {
            self.0.reconfigure(|_, asked| {
                bound::set_affinity(&self.0.native, &affinity).map(|()| asked.affinity = affinity)
            })
        }
    }

    /// Records the policy for [`info`](Self::info). Waits read the thread's own copy.
    pub(crate) fn note_wait_policy(self, policy: WaitPolicy) {
        // SAFETY: the type's invariant.
        locked(|lock| unsafe { self.0.edit(lock, |settings| settings.asked.wait = policy) });
    }
}
