//! One file for each family of cases.

mod mpsc;
mod spsc;
mod traffic;

use crate::harness::Bench;

pub fn all(bench: &mut Bench) {
    spsc::cases(bench);
    mpsc::cases(bench);
}
