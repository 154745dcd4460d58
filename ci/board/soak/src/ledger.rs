//! Accounts for every item. Its atomics are relaxed, so that they lend no order to what is tested.

use core::{
    fmt,
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use crate::MOST_THREADS;

/// More than one player's parcels can fill every queue and the arena.
const IN_FLIGHT: usize = 128;
const FREE: u64 = 0;
/// In an entry: threadbare may drop the parcel.
const EXCUSED: u64 = 1 << 63;

/// One player's parcels. An entry holds the serial number of one that is on its way.
struct Account {
    issued: AtomicU64,
    entries: [AtomicU64; IN_FLIGHT],
}

static ACCOUNTS: [Account; MOST_THREADS] =
    [const { Account { issued: AtomicU64::new(0), entries: [const { AtomicU64::new(FREE) }; _] } };
        _];

/// While this is set, threadbare may drop any parcel.
pub static ABANDONING: AtomicBool = AtomicBool::new(false);

/// How a parcel's journey ended.
#[derive(Clone, Copy)]
pub enum Fate {
    Received,
    Ran,
    Awaited,
    HandedBack,
    Abandoned,
}

const FATES: [&str; 5] =
    ["received", "through tasks", "through coroutines", "handed back", "abandoned"];
static TOTALS: [AtomicU64; FATES.len()] = [const { AtomicU64::new(0) }; _];

/// An item that must meet exactly one fate.
#[derive(Debug)]
pub struct Parcel(Ticket);

/// Names a parcel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ticket {
    serial: u64,
    from: u8,
    entry: u8,
}

impl Ticket {
    fn entry(self) -> &'static AtomicU64 {
        &ACCOUNTS[usize::from(self.from)].entries[usize::from(self.entry)]
    }

    /// Lets threadbare drop the parcel, if it is still on its way.
    pub fn excuse(self) {
        _ = self.entry().compare_exchange(self.serial, self.serial | EXCUSED, Relaxed, Relaxed);
    }

    /// Returns whether it was excused.
    fn close(self, fate: Fate) -> bool {
        let entry = self.entry().swap(FREE, Relaxed);
        assert_eq!(entry & !EXCUSED, self.serial, "{self:?} was doubled or corrupted");
        TOTALS[fate as usize].fetch_add(1, Relaxed);
        entry & EXCUSED != 0
    }
}

impl Parcel {
    /// Only that player may call it.
    pub fn new(from: u8) -> Self {
        let Account { issued, entries } = &ACCOUNTS[usize::from(from)];
        let serial = issued.fetch_add(1, Relaxed) + 1;
        let entry = entries.iter().position(|entry| entry.load(Relaxed) == FREE);
        let entry = entry.unwrap_or_else(|| panic!("player {from} has lost parcels"));
        entries[entry].store(serial, Relaxed);
        Self(Ticket { serial, from, entry: entry as u8 })
    }

    pub fn ticket(&self) -> Ticket {
        self.0
    }

    pub fn meet(self, fate: Fate) {
        core::mem::ManuallyDrop::new(self).0.close(fate);
    }
}

impl Drop for Parcel {
    fn drop(&mut self) {
        let excused = self.0.close(Fate::Abandoned);
        assert!(excused || ABANDONING.load(Relaxed), "{:?} was dropped", self.0);
    }
}

/// The end of a route that keeps each player's parcels in order.
pub struct InOrder([u64; MOST_THREADS]);

impl InOrder {
    pub const fn new() -> Self {
        Self([0; _])
    }

    pub fn take(&mut self, parcel: Parcel, fate: Fate) {
        let Ticket { serial, from, .. } = parcel.0;
        let last = core::mem::replace(&mut self.0[usize::from(from)], serial);
        assert!(last < serial, "{parcel:?} came after number {last}");
        parcel.meet(fate);
    }
}

/// How many parcels have met their fate.
pub fn progress() -> u64 {
    TOTALS.iter().map(|total| total.load(Relaxed)).sum()
}

/// Checks that no parcel is on its way, once every thread has been joined.
pub fn balance() {
    for (player, Account { entries, .. }) in ACCOUNTS.iter().enumerate() {
        let lost = entries.iter().map(|entry| entry.load(Relaxed)).find(|&entry| entry != FREE);
        assert_eq!(lost, None, "a parcel of player {player} is lost");
    }
    assert_eq!(progress(), ACCOUNTS.iter().map(|account| account.issued.load(Relaxed)).sum());
}

/// Displays how many parcels met each fate.
pub struct Totals;

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} items", progress())?;
        let mut totals = FATES.iter().zip(&TOTALS);
        totals.try_for_each(|(fate, total)| write!(f, ", {} {fate}", total.load(Relaxed)))
    }
}
