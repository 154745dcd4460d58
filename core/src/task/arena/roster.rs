//! The names of a crew's threads, so that a shutdown can say who holds it up.

use core::{iter, ptr};

use threadbare_platform::Name;

use crate::{
    atomic::const_fn,
    port::{Lock, Locked, locked},
};

/// A list of entries on the threads' own stacks.
pub(crate) struct Roster(Locked<*const Entry>);

struct Entry {
    place: usize,
    name: Name,
    rest: Roster,
}

/// Takes an entry off its list as it is dropped.
struct Listed<'a>(&'a Roster, &'a Entry);

impl Roster {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self(Locked::new(ptr::null()))
        }
    }

    fn entries<'l>(&self, lock: &'l Lock) -> impl Iterator<Item = &'l Entry> + use<'l> {
        // SAFETY: entries are alive while they are listed, and leaving takes the lock.
        let first = |list: &Self| unsafe { list.0.get(lock).as_ref() };
        iter::successors(first(self), move |entry| first(&entry.rest))
    }

    /// Lists the calling thread, at its place in the crew, while `body` runs.
    pub(crate) fn with<T>(&self, place: usize, name: Name, body: impl FnOnce() -> T) -> T {
        let entry = Entry { place, name, rest: Self::new() };
        locked(|lock| {
            entry.rest.0.set(lock, self.0.get(lock));
            self.0.set(lock, &entry);
        });
        let _listed = Listed(self, &entry);
        body()
    }

    /// The name of a thread whose place has its bit in `places`.
    pub(crate) fn find(&self, places: usize) -> Option<Name> {
        locked(|lock| Some(self.entries(lock).find(|entry| places >> entry.place & 1 != 0)?.name))
    }
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        let Self(roster, entry) = *self;
        locked(|lock| {
            let before = roster.entries(lock).find(|it| ptr::eq(it.rest.0.get(lock), entry));
            before.map_or(roster, |before| &before.rest).0.set(lock, entry.rest.0.get(lock));
        });
    }
}
