//! Who gets a permit, a signal, room or a mutex, and at what priority each thread runs meanwhile.
#![cfg(not(loom))]

mod lending;
mod port;
mod several;
mod units;
