//! Counts the cache lines that change cores, in caches that never evict.

use std::collections::HashMap;

const LINE_BYTES: usize = 64;

#[derive(Default)]
pub(crate) struct Lines {
    /// For each line, a bit for each core that has a copy.
    copies: HashMap<usize, u64>,
    pub(crate) transfers: u64,
}

impl Lines {
    /// A read needs a copy, and a write needs the only one.
    pub(crate) fn access(&mut self, address: usize, core: usize, is_write: bool) {
        let own = 1 << core;
        let copies = self.copies.entry(address / LINE_BYTES).or_insert(own);
        let after = if is_write { own } else { *copies | own };
        self.transfers += u64::from(after != *copies);
        *copies = after;
    }
}
