//! The record of what a program asked for and what happened, in nanoseconds of virtual time.

use std::sync::Mutex;

use threadbare::{Instant, task::TaskPriority, thread};

/// No simulated thread is switched out while it holds this lock, since none calls threadbare meanwhile.
static LEDGER: Mutex<Ledger> =
    Mutex::new(Ledger { pieces: Vec::new(), threads: Vec::new(), stop: None });

#[derive(Default)]
pub struct Ledger {
    pub pieces: Vec<Piece>,
    /// The names of the scheduler's threads.
    pub threads: Vec<String>,
    /// When the layout was told to stop, if it was not drained.
    pub stop: Option<u64>,
}

/// An index into [`Ledger::pieces`].
pub type Id = usize;

/// The threads that a piece of work is meant for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Workers,
    Pool,
    Named,
    /// The thread that made it, or none.
    Caller,
}

impl Place {
    /// By the names in the program's layout.
    pub fn of_thread(name: &str) -> Self {
        match name {
            _ if name.starts_with("workers") => Self::Workers,
            _ if name.starts_with("io") => Self::Pool,
            "render" => Self::Named,
            _ => Self::Caller,
        }
    }
}

/// Whether a piece is to run, if its prerequisites succeed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Duty {
    Must,
    /// A stop can come first.
    May,
    /// It is skipped, which counts as success.
    Skip,
}

/// A task, a poll of a coroutine, a node of a graph, or one part of a fork.
#[derive(Clone, Debug)]
pub struct Piece {
    pub kind: &'static str,
    pub place: Place,
    pub priority: TaskPriority,
    pub duty: Duty,
    /// Whether it runs even if a prerequisite fails.
    pub always: bool,
    /// Whether a stop of the layout can keep it from running. Forked work runs regardless.
    pub is_spawned: bool,
    /// When it was made, or when its timer is due.
    pub not_before: u64,
    /// Its prerequisites, to which its priority must pass if it is a spawned task.
    pub after: Vec<Id>,
    /// What must end before it begins, but may fail: the tasks before it in a pipe.
    pub behind: Vec<Id>,
    /// What it waits for or forks, to which its priority may pass.
    pub needs: Vec<Id>,
    /// What it completes after.
    pub holds: Vec<Id>,
    /// The thread and the time of each beginning.
    pub runs: Vec<(String, u64)>,
    /// When its closure returned or was dropped.
    pub ended: Option<u64>,
    /// When it was stopped.
    pub stopped: Option<u64>,
    /// If it only waits for a stop, the task whose stop that is.
    pub blocks_for: Option<Id>,
}

impl Piece {
    pub fn new(kind: &'static str, place: Place, priority: TaskPriority) -> Self {
        Self {
            kind,
            place,
            priority,
            duty: Duty::Must,
            always: false,
            is_spawned: false,
            not_before: now(),
            after: Vec::new(),
            behind: Vec::new(),
            needs: Vec::new(),
            holds: Vec::new(),
            runs: Vec::new(),
            ended: None,
            stopped: None,
            blocks_for: None,
        }
    }

    pub fn enter(self) -> Ticket {
        with(|ledger| {
            ledger.pieces.push(self);
            Ticket(ledger.pieces.len() - 1)
        })
    }
}

/// A piece's closure owns this, so the ledger hears when the closure is dropped.
pub struct Ticket(pub Id);

impl Ticket {
    /// Records one run of the piece.
    pub fn run<T>(&self, body: impl FnOnce(Id) -> T) -> T {
        let run = (thread_name(), now());
        edit(self.0, |piece| piece.runs.push(run));
        let (output, end) = (body(self.0), now());
        edit(self.0, |piece| piece.ended = Some(end));
        output
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let now = now();
        edit(self.0, |piece| _ = piece.ended.get_or_insert(now));
    }
}

pub fn now() -> u64 {
    Instant::now().as_nanos()
}

pub fn thread_name() -> String {
    thread::current().expect("the thread is attached").name.to_string()
}

/// `access` must not call threadbare.
pub fn with<T>(access: impl FnOnce(&mut Ledger) -> T) -> T {
    access(&mut LEDGER.lock().unwrap())
}

pub fn edit<T>(id: Id, access: impl FnOnce(&mut Piece) -> T) -> T {
    with(|ledger| access(&mut ledger.pieces[id]))
}

pub fn take() -> Ledger {
    with(std::mem::take)
}
