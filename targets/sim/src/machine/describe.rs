//! Puts the machine's state into words, for a failure's report and for the trace.

use std::time::Duration;

use super::Machine;
use crate::thread::{HANDLER_RANK, Id, State, Thread, Wait};

impl Machine {
    /// `headline`, and a line for each thread that has not ended.
    pub(super) fn report(&self, headline: &str) -> String {
        let mut threads = Vec::from_iter(self.threads.iter().map(|(_, thread)| thread));
        threads.retain(|thread| thread.state != State::Ended);
        threads.sort_by_key(|thread| thread.number);
        let lines = threads.iter().map(|it| format!("\n  `{}` {}", it.name, self.activity(it)));
        format!("{headline}, at {:?}{}", Duration::from_nanos(self.now), String::from_iter(lines))
    }

    fn activity(&self, thread: &Thread) -> String {
        match (thread.state, thread.wait) {
            (State::Ready, _) if thread.has_core => format!("runs on core {}", thread.last_core),
            (State::Ready, _) => "waits for a core".into(),
            (State::Parked, _) if thread.rank == HANDLER_RANK => "waits for its time".into(),
            (State::Parked, Some(wait)) => format!("waits on {}", self.subject(wait)),
            (State::Parked, None) => "waits to be woken".into(),
            (State::Joining(other), _) => format!("waits on join `{}`", self.threads[other].name),
            (State::Ended, _) => "has ended".into(),
        }
    }

    /// Objects are numbered in the order in which they are first shown.
    fn subject(&self, Wait { kind, address, thread }: Wait) -> String {
        let mut text = kind.to_owned();
        text.extend(thread.map(|name| format!(" `{name}`")));
        if address != 0 {
            let mut objects = self.objects.borrow_mut();
            let next = objects.len() + 1;
            text += &format!(" #{}", objects.entry(address).or_insert(next));
            let owner = self.threads.iter().find(|(_, other)| other.mutexes.contains(&address));
            text.extend(owner.map(|(_, owner)| format!(", which `{}` holds", owner.name)));
        }
        text
    }

    #[inline]
    pub(super) fn trace_state(&mut self, id: Id) {
        let thread = &self.threads[id];
        let activity = self.trace.is_some().then(|| self.activity(thread));
        if let Some((trace, activity)) = self.trace.as_mut().zip(activity) {
            trace.set_clock(self.now, self.steps);
            trace.set_activity(thread, (thread.state != State::Ended).then_some(activity));
        }
    }

    #[inline]
    pub(super) fn trace_step(&mut self) {
        if let Some(trace) = &mut self.trace {
            trace.set_clock(self.now, self.steps);
            trace.set_stepping(&self.threads[self.current]);
        }
    }
}
