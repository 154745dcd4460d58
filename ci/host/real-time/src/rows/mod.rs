//! The calls of each row of the table.

mod channels;
mod messages;
mod queues;
mod sharing;
mod sync;
mod threads;

use crate::check::Body;

const RING_WAITS: &str = "`send`, `recv`: `spsc`, `lanes`";
const MPSC_SEND: &str = "`send`: `mpsc`";
const MPSC_RECV: &str = "`recv`: `mpsc`";
const ACQUIRE: &str = "`acquire`, `Event::wait`";
const SLEEP: &str = "`sleep`, `Ticker::wait`";

/// In the order of the page.
pub const ALL: [(&str, Body); 39] = [
    ("`spsc` and `lanes` queues", queues::spsc_and_lanes),
    ("`mpsc` queues, `list`", queues::mpsc_and_list),
    ("`try_send`: `spsc`, `lanes`, `mpsc`", channels::try_send),
    ("`try_recv`: `spsc`, `lanes`", channels::ring_try_recv),
    ("`try_recv`: `mpsc`", channels::mpsc_try_recv),
    (RING_WAITS, channels::ring_send_and_recv),
    (MPSC_SEND, channels::mpsc_send),
    (MPSC_RECV, channels::mpsc_recv),
    ("Dropping an `mpsc` receiver, `close` on an `mpsc` end", channels::mpsc_close),
    ("Dropping or closing any other `spsc`, `lanes` or `mpsc` end", channels::other_close),
    ("`Event::set`, `release`", sync::set_and_release),
    ("`try_acquire`, `Event::try_wait`", sync::try_acquire),
    (ACQUIRE, sync::acquire),
    ("`frames` queues", messages::frames_queue),
    (
        "`try_` calls and `commit`: `frames`; `send`, `try_recv`: `oneshot`",
        messages::try_frames_and_replies,
    ),
    (
        "`reserve`, `send`, `recv`: `frames`; `recv`: `oneshot`",
        messages::wait_for_frames_and_replies,
    ),
    (
        "`try_send`: `broadcast`, `mpmc`; `send`: `lossy`; `try_recv`: `mpmc`",
        messages::try_send_to_several,
    ),
    ("`try_recv`: `broadcast`", messages::broadcast_try_recv),
    ("`send`: `broadcast`", messages::broadcast_send),
    ("`recv`: `broadcast`", messages::broadcast_recv),
    ("`send`, `recv`: `mpmc`", messages::mpmc_send_and_recv),
    (
        "`Latest::get`, `try_changed`, `try_recv`: `lossy`, `Flags::clear`, `try_wait` on flags, `try_take`, `Ticker::reset`",
        sharing::looks,
    ),
    (
        "Setting a `Latest` or `Flags`, `notify`, `notify_all`, dropping a `Buffer`",
        sharing::signals,
    ),
    ("`changed`, `Until::wait`, `recv`: `lossy`", sharing::conditions),
    ("`acquire_many`, `Pool::take`", sharing::several_permits_and_buffers),
    ("Starting a timer, `try_cancel`, `cancel` of one that is not running", sharing::start_a_timer),
    ("A dispatcher's `run`, `dispatch`", sharing::dispatch),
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
