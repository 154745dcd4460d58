//! Gives the cores to the most urgent ready threads.

use super::Machine;

impl Machine {
    /// A thread is left without a core only if more urgent ones have all that it may use.
    pub(super) fn assign_cores(&mut self) {
        let threads = &self.threads;
        self.ready.sort_unstable_by_key(|&id| threads[id].precedence());
        let bit = |core: usize| 1_u64 << core;
        // The cores of the threads that have yet to be placed, and those that nobody has been given.
        let mut occupied = self.running().fold(0, |cores, id| cores | bit(threads[id].last_core));
        let mut free = self.all_cores();
        (self.has_deferred_preemption, self.is_crowded) = (false, false);

        for index in 0..self.ready.len() {
            let id = self.ready[index];
            let thread = &self.threads[id];
            let last = bit(thread.last_core);
            let mut allowed = thread.affinity & free;
            if thread.has_core {
                occupied &= !last;
                if thread.masks != 0 {
                    allowed = last;
                    self.has_deferred_preemption = true;
                }
            }
            let idle = allowed & !occupied;
            let core = if idle & last != 0 {
                Some(thread.last_core)
            } else if idle != 0 {
                Some(idle.trailing_zeros() as usize)
            } else if allowed != 0 {
                let least_urgent_first = self.ready[index + 1..].iter().rev();
                let others = least_urgent_first.map(|&other| &self.threads[other]);
                let mut cores = others.filter(|other| other.has_core).map(|other| other.last_core);
                cores.find(|&core| allowed & bit(core) != 0)
            } else {
                None
            };
            let thread = &mut self.threads[id];
            (thread.has_core, thread.last_core) =
                (core.is_some(), core.unwrap_or(thread.last_core));
            self.is_crowded |= core.is_none();
            free &= !core.map_or(0, bit);
            self.trace_state(id);
        }
    }
}
