//! The calls of each row of the table.

mod channels;
mod queues;
mod sync;
mod threads;

use crate::check::Body;

const RING_WAITS: &str = "`send`, `recv`: `spsc`, `lanes`";
const MPSC_SEND: &str = "`send`: `mpsc`";
const MPSC_RECV: &str = "`recv`: `mpsc`";
const ACQUIRE: &str = "`acquire`, `Event::wait`";
const SLEEP: &str = "`sleep`, `Ticker::wait`";

/// In the order of the page.
pub const ALL: [(&str, Body); 25] = [
    ("`spsc` and `lanes` queues", queues::spsc_and_lanes),
    ("`mpsc` queues, `list`", queues::mpsc_and_list),
    ("`try_send`", channels::try_send),
    ("`try_recv`: `spsc`, `lanes`", channels::ring_try_recv),
    ("`try_recv`: `mpsc`", channels::mpsc_try_recv),
    (RING_WAITS, channels::ring_send_and_recv),
    (MPSC_SEND, channels::mpsc_send),
    (MPSC_RECV, channels::mpsc_recv),
    ("Dropping an `mpsc` receiver, `close` on an `mpsc` end", channels::mpsc_close),
    ("Dropping or closing any other end", channels::other_close),
    ("`set`, `release`", sync::set_and_release),
    ("`try_acquire`, `Event::try_wait`", sync::try_acquire),
    (ACQUIRE, sync::acquire),
    ("`Mutex::try_lock`", sync::try_lock),
    ("`Mutex::lock`", sync::lock),
    ("`select`, `select_fair`", sync::select),
    (SLEEP, threads::sleep),
    ("`Instant::now`, `Ticker::try_wait`, `Event::reset`", sync::now_and_reset),
    ("`checkpoint`", threads::checkpoint),
    ("`stop_from_interrupt`", threads::stop_from_interrupt),
    ("`stop`", threads::stop),
    ("`attach`", threads::attach),
    ("`spawn`, `start`", threads::spawn),
    ("`join`", threads::join),
    ("`join` with a deadline, after `exit`", threads::timed_join),
];
