//! Counts tests.

use std::{fmt, ops::AddAssign};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl Tally {
    pub const PASSED: Self = Self { passed: 1, failed: 0, skipped: 0 };
    pub const SKIPPED: Self = Self { passed: 0, failed: 0, skipped: 1 };

    /// Adds up the summaries that libtest and the conformance suite printed, if there are any.
    pub fn read(output: &str) -> Option<Self> {
        output.lines().filter_map(Self::read_line).reduce(|mut sum, next| {
            sum += next;
            sum
        })
    }

    fn read_line(line: &str) -> Option<Self> {
        let words: Vec<&str> = line.split([' ', ',', ';']).collect();
        let before = |label| words.windows(2).find(|pair| pair[1] == label)?[0].parse().ok();
        Some(Self {
            passed: before("passed")?,
            failed: before("failed")?,
            skipped: before("skipped").or_else(|| before("ignored"))?,
        })
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.passed += other.passed;
        self.failed += other.failed;
        self.skipped += other.skipped;
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} failed, {} skipped", self.passed, self.failed, self.skipped)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn summaries_of_both_kinds_add_up() {
        let output = "test passed_on ... ok\n\
            test result: FAILED. 3 passed; 1 failed; 2 ignored; 0 measured; 9 filtered out\n\
            40 passed, 0 failed, 5 skipped\n";
        assert_eq!(Tally::read(output), Some(Tally { passed: 43, failed: 1, skipped: 7 }));
        assert_eq!(Tally::read("3 passed"), None);
    }
}
