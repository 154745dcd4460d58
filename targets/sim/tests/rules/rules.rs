//! The scheduler's rules, as checks of a ledger.

use std::ops::Range;

use threadbare::task::TaskPriority;

use crate::ledger::{Duty, Id, Ledger, Piece, Place};

/// The time allowed for the scheduler's own steps, the simulator's delays, and the spinning of threads
/// that share a core. The shortest piece of work is four times as long.
const SLACK: u64 = 500_000;

/// # Panics
///
/// With the first breach of each rule that was broken.
pub fn check(ledger: &Ledger) {
    let run = Run::new(ledger);
    let breaches = [
        run.each_piece_runs_once(),
        run.each_piece_runs_in_its_turn_and_place(),
        run.no_thread_is_idle_beside_ready_work(),
        run.the_most_urgent_work_begins_first(),
        run.each_stop_ends_a_wait(),
    ];
    let breaches = Vec::from_iter(breaches.into_iter().filter_map(Result::err));
    assert!(breaches.is_empty(), "{}", breaches.join("\n"));
}

type Verdict = Result<(), String>;

/// A piece that ran.
struct Span<'a> {
    id: Id,
    piece: &'a Piece,
    thread: &'a str,
    ready: u64,
    begun: u64,
    ended: u64,
}

struct Run<'a> {
    ledger: &'a Ledger,
    /// In the order of their beginnings.
    spans: Vec<Span<'a>>,
    /// Threads owe nothing after the layout's stop.
    horizon: u64,
}

fn urgency(priority: TaskPriority) -> u8 {
    u8::from(priority != TaskPriority::Background) + u8::from(priority == TaskPriority::High)
}

/// When each piece had become ready at the latest, and when it was complete.
fn ready_and_complete(pieces: &[Piece]) -> Vec<[u64; 2]> {
    let mut times = vec![[0; 2]; pieces.len()];
    loop {
        let before = times.clone();
        for (id, piece) in pieces.iter().enumerate() {
            let last = |ids: &[Id], least| ids.iter().map(|&id| times[id][1]).fold(least, u64::max);
            let ready = last(&piece.after, last(&piece.behind, piece.not_before));
            let ended = piece.ended.filter(|_| piece.duty != Duty::Skip).unwrap_or(0);
            times[id] = [ready, last(&piece.holds, ready.max(ended))];
        }
        if times == before {
            return times;
        }
    }
}

impl<'a> Run<'a> {
    fn new(ledger: &'a Ledger) -> Self {
        let times = ready_and_complete(&ledger.pieces);
        let spans = ledger.pieces.iter().enumerate().filter_map(|(id, piece)| {
            let (thread, begun) = piece.runs.first()?;
            Some(Span {
                id,
                piece,
                thread,
                ready: times[id][0],
                begun: *begun,
                ended: piece.ended?,
            })
        });
        let mut spans = Vec::from_iter(spans);
        spans.sort_by_key(|span| span.begun);
        Self { ledger, spans, horizon: ledger.stop.unwrap_or(u64::MAX) }
    }

    fn has_failed(&self, id: Id) -> bool {
        let piece = &self.ledger.pieces[id];
        match piece.duty {
            Duty::Skip => piece.after.iter().any(|&id| self.has_failed(id)),
            _ => piece.runs.is_empty(),
        }
    }

    /// Whether it has failed, or holds back for something that has.
    fn may_have_failed(&self, id: Id) -> bool {
        self.has_failed(id)
            || self.ledger.pieces[id].holds.iter().any(|&id| self.may_have_failed(id))
    }

    fn each_piece_runs_once(&self) -> Verdict {
        for (id, piece) in self.ledger.pieces.iter().enumerate() {
            let is_doomed = |test: fn(&Self, Id) -> bool| {
                !piece.always && piece.after.iter().any(|&before| test(self, before))
            };
            let is_cut_short = piece.is_spawned && self.ledger.stop.is_some();
            let allowed = match piece.duty {
                _ if is_doomed(Self::has_failed) => 0..=0,
                Duty::Skip => 0..=0,
                Duty::Must if !is_cut_short && !is_doomed(Self::may_have_failed) => 1..=1,
                _ => 0..=1,
            };
            if !allowed.contains(&piece.runs.len()) {
                return Err(format!("piece {id} ran {} times: {piece:?}", piece.runs.len()));
            }
            if piece.ended.is_none() {
                return Err(format!("the closure of piece {id} was never dropped: {piece:?}"));
            }
        }
        Ok(())
    }

    fn each_piece_runs_in_its_turn_and_place(&self) -> Verdict {
        for Span { id, piece, thread, begun, .. } in &self.spans {
            let earlier =
                piece.after.iter().chain(&piece.behind).map(|&id| &self.ledger.pieces[id]);
            let ends = earlier.filter(|it| !it.runs.is_empty()).filter_map(|it| it.ended);
            if *begun < ends.fold(piece.not_before, u64::max) {
                return Err(format!("piece {id} began before it was ready: {piece:?}"));
            }
            // Any thread can run the workers' tasks that it waits for.
            if matches!(piece.place, Place::Pool | Place::Named)
                && piece.place != Place::of_thread(thread)
            {
                return Err(format!("piece {id} may not run on `{thread}`: {piece:?}"));
            }
        }
        Ok(())
    }

    /// The pieces that a thread began while it was inside no other, each with the time before it in which
    /// the thread had nothing to do. A thread that waits inside a piece is not free for other work.
    fn idle_times(&self, thread: &str) -> Vec<(Range<u64>, Option<&Span<'a>>)> {
        let (mut times, mut free_from) = (Vec::new(), 0);
        for span in self.spans.iter().filter(|span| span.thread == thread) {
            if span.begun >= free_from && span.ended > free_from {
                times.push((free_from..span.begun.min(self.horizon), Some(span)));
                free_from = span.ended;
            }
        }
        times.push((free_from..self.horizon, None));
        times
    }

    fn meant_for(&self, thread: &str) -> impl Iterator<Item = &Span<'a>> {
        let place = Place::of_thread(thread);
        self.spans.iter().filter(move |span| span.piece.place == place)
    }

    fn no_thread_is_idle_beside_ready_work(&self) -> Verdict {
        for thread in &self.ledger.threads {
            for (idle, _) in self.idle_times(thread) {
                for Span { id, piece, ready, begun, .. } in self.meant_for(thread) {
                    if idle.start.max(*ready) + SLACK < idle.end.min(*begun) {
                        return Err(format!(
                            "`{thread}` was idle in {idle:?}, and piece {id} ready from {ready}: {piece:?}"
                        ));
                    }
                }
            }
        }
        Ok(())
    }

    /// Each piece's urgency, once priorities have passed along the given edges.
    fn urgencies(&self, edges: impl Fn(&Piece) -> Vec<Id>) -> Vec<u8> {
        let pieces = &self.ledger.pieces;
        let mut levels = Vec::from_iter(pieces.iter().map(|piece| urgency(piece.priority)));
        let mut raised = Vec::from_iter(0..pieces.len());
        while let Some(from) = raised.pop() {
            for to in edges(&pieces[from]) {
                if levels[to] < levels[from] {
                    levels[to] = levels[from];
                    raised.push(to);
                }
            }
        }
        levels
    }

    /// Whether a thread has just taken a part of the same loop, and may not have offered the rest yet.
    fn is_being_split(&self, piece: &Piece, time: u64) -> bool {
        let is_sibling = |it: &Piece| it.kind == piece.kind && it.not_before == piece.not_before;
        matches!(piece.kind, "chunk" | "part of a reduction")
            && self.spans.iter().any(|it| is_sibling(it.piece) && it.begun.abs_diff(time) < SLACK)
    }

    fn the_most_urgent_work_begins_first(&self) -> Verdict {
        let most = self.urgencies(|it| [&it.after[..], &it.behind, &it.needs, &it.holds].concat());
        let workers =
            self.ledger.threads.iter().filter(|it| Place::of_thread(it) == Place::Workers);
        for thread in workers {
            let chosen = self.idle_times(thread).into_iter().filter_map(|(_, span)| span);
            for span in chosen.filter(|span| span.begun < self.horizon && most[span.id] < 2) {
                let (id, time) = (span.id, span.begun);
                let least = self.urgencies(|it| {
                    let counts = it.is_spawned && it.place == Place::Workers && !it.runs.is_empty();
                    if counts && it.not_before + SLACK < time {
                        it.after.clone()
                    } else {
                        Vec::new()
                    }
                });
                let waited = |it: &&Span<'_>| {
                    it.ready + SLACK < time
                        && time + SLACK < it.begun
                        && !self.is_being_split(it.piece, time)
                };
                if let Some(other) =
                    self.meant_for(thread).filter(waited).find(|it| least[it.id] > most[id])
                {
                    return Err(format!(
                        "`{thread}` began piece {id}, and {} was more urgent and ready from {}:\n{:?}\n{:?}",
                        other.id, other.ready, span.piece, other.piece
                    ));
                }
            }
        }
        Ok(())
    }

    /// The simulator itself reports a stop that never ends.
    fn each_stop_ends_a_wait(&self) -> Verdict {
        for Span { id, piece, begun, ended, .. } in &self.spans {
            let stopped = piece.blocks_for.and_then(|task| self.ledger.pieces[task].stopped);
            if let Some(stopped) = stopped.filter(|stopped| stopped.max(begun) + SLACK < *ended) {
                return Err(format!(
                    "piece {id} waited long after its stop at {stopped}: {piece:?}"
                ));
            }
        }
        Ok(())
    }
}
