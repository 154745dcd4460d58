//! `soak SECONDS [SEED]` plays rounds of random moves on every thread, and accounts for each item.
//!
//! The seed fixes the moves, though not how the threads interleave.
#![no_std]
#![no_main]

mod ledger;
mod player;
mod round;
mod tasks;

use core::time::Duration;

use fastrand::Rng;
use threadbare::{Context, Instant, thread};

const MOST_THREADS: usize = 64;

board::main!(main);

fn main(cx: &Context) -> u8 {
    let mut numbers = board::args().map(str::parse::<u64>);
    let (Some(Ok(seconds)), Ok(seed)) = (numbers.next(), numbers.next().unwrap_or(Ok(1))) else {
        board::eprintln!("usage: soak SECONDS [SEED]");
        return 2;
    };
    let shares_cores = thread::capabilities().shared_cores;
    let threads = if shares_cores { MOST_THREADS } else { thread::cores().len() - 1 };

    let (mut rng, end) = (Rng::with_seed(seed), Instant::after(Duration::from_secs(seconds)));
    let (mut rounds, mut restarts) = (0, 0);
    while rounds == 0 || Instant::now() < end {
        restarts += round::play(cx, &mut rng, threads);
        rounds += 1;
    }
    board::println!(
        "soak: {seconds} s, seed {seed}, {threads} threads, {rounds} rounds, {restarts} restarts, {}",
        ledger::Totals
    );
    0
}
