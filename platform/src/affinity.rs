//! Which cores a thread runs on.

use core::fmt;

use crate::Error;

const WORDS: usize = if crate::HOSTED { 32 } else { 1 };

/// A set of cores, numbered as the kernel numbers them.
///
/// It holds numbers below [`LIMIT`](Self::LIMIT). A greater one is not truncated: the set remembers
/// that it was asked for, and is then a subset of no machine's cores.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(C, packed)] // A thread keeps two, and has 64 bytes in all on a microcontroller.
pub struct CoreSet {
    words: [u32; WORDS],
    beyond_limit: bool,
}

impl CoreSet {
    /// One more than the greatest core number: 1,024 under an operating system, otherwise 32.
    pub const LIMIT: usize = WORDS * 32;

    /// No cores.
    pub const EMPTY: Self = Self { words: [0; WORDS], beyond_limit: false };

    /// One core.
    pub const fn one(core: usize) -> Self {
        Self::EMPTY.with(core)
    }

    /// The listed cores.
    pub const fn of(mut cores: &[usize]) -> Self {
        let mut set = Self::EMPTY;
        while let [core, rest @ ..] = cores {
            set = set.with(*core);
            cores = rest;
        }
        set
    }

    /// The cores whose bits are set in `mask`.
    pub const fn from_mask(mut mask: u64) -> Self {
        let mut set = Self::EMPTY;
        while mask != 0 {
            set = set.with(mask.trailing_zeros() as usize);
            mask &= mask - 1;
        }
        set
    }

    /// This set and one more core.
    #[must_use]
    pub const fn with(mut self, core: usize) -> Self {
        if core < Self::LIMIT {
            self.words[core / 32] |= 1 << (core % 32);
        } else {
            self.beyond_limit = true;
        }
        self
    }

    /// Whether `core` is in the set.
    pub const fn contains(&self, core: usize) -> bool {
        core < Self::LIMIT && self.words[core / 32] & (1 << (core % 32)) != 0
    }

    /// The number of cores.
    pub const fn len(&self) -> usize {
        let (mut count, mut index) = (0, 0);
        while index < WORDS {
            count += self.words[index].count_ones() as usize;
            index += 1;
        }
        count
    }

    /// Whether it has no core.
    pub const fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The cores in both sets.
    #[must_use]
    #[inline]
    pub fn intersection(&self, other: &Self) -> Self {
        let words = core::array::from_fn(|index| self.words[index] & other.words[index]);
        Self { words, beyond_limit: false }
    }

    /// The cores of this set that are not in `other`.
    #[must_use]
    pub fn difference(&self, other: &Self) -> Self {
        let words = core::array::from_fn(|index| self.words[index] & !other.words[index]);
        Self { words, beyond_limit: false }
    }

    /// The cores, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = usize> + use<> {
        { self.words }.into_iter().enumerate().flat_map(|(index, mut word)| {
            core::iter::from_fn(move || {
                let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
                word &= word - 1;
                Some(index * 32 + bit)
            })
        })
    }
}

impl FromIterator<usize> for CoreSet {
    fn from_iter<I: IntoIterator<Item = usize>>(cores: I) -> Self {
        cores.into_iter().fold(Self::EMPTY, Self::with)
    }
}

/// Prints as Linux lists cores: `0-3,8`.
impl fmt::Display for CoreSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut comma = "";
        for core in self.iter() {
            let continues = core > 0 && self.contains(core - 1);
            if !continues {
                write!(f, "{comma}{core}")?;
            } else if !self.contains(core + 1) {
                write!(f, "-{core}")?;
            }
            comma = ",";
        }
        match (self.beyond_limit, comma) {
            (true, _) => write!(f, "{comma}{}+", Self::LIMIT),
            (false, "") => f.write_str("none"),
            (false, _) => Ok(()),
        }
    }
}

/// Lists each core: `CoreSet(0,1,2,3,8)`.
#[cfg(feature = "defmt")]
impl defmt::Format for CoreSet {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "CoreSet(");
        for (index, core) in self.iter().enumerate() {
            match index {
                0 => defmt::write!(f, "{=usize}", core),
                _ => defmt::write!(f, ",{=usize}", core),
            }
        }
        match self.beyond_limit {
            true => defmt::write!(f, " and {=usize}+)", Self::LIMIT),
            false => defmt::write!(f, ")"),
        }
    }
}

impl fmt::Debug for CoreSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CoreSet({self})")
    }
}

/// Which cores a thread should run on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Affinity {
    /// Every core that the program may use.
    #[default]
    Any,
    /// A portable wish: those of these cores that are usable, or any core if none is.
    Prefer(CoreSet),
    /// A demand: exactly these cores, or an error.
    Only(CoreSet),
}

impl Affinity {
    /// A wish for one core.
    pub const fn prefer(core: usize) -> Self {
        Self::Prefer(CoreSet::one(core))
    }

    /// A demand for one core.
    pub const fn only(core: usize) -> Self {
        Self::Only(CoreSet::one(core))
    }

    /// Whether it must be met exactly.
    pub const fn is_demand(&self) -> bool {
        matches!(self, Self::Only(_))
    }

    /// Whether any machine of this target could meet it.
    pub const fn is_possible(&self) -> bool {
        !matches!(self, Self::Only(cores) if cores.is_empty() || cores.beyond_limit)
    }

    /// The cores to run on, out of `usable`.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchCore`] for a demand that is empty or names a core that is not usable.
    #[inline]
    pub fn resolve(&self, usable: &CoreSet) -> Result<CoreSet, Error> {
        let (Self::Prefer(wanted) | Self::Only(wanted)) = self else { return Ok(*usable) };
        let granted = wanted.intersection(usable);
        let none = granted == CoreSet::EMPTY;
        if self.is_demand() && (none || granted != *wanted) {
            return Err(Error::NoSuchCore);
        }
        Ok(if none { *usable } else { granted })
    }
}

impl fmt::Display for Affinity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("any"),
            Self::Prefer(cores) => write!(f, "prefer {cores}"),
            Self::Only(cores) => write!(f, "only {cores}"),
        }
    }
}

#[cfg(test)]
mod tests {
    extern crate std;
    use std::string::ToString;

    use super::*;

    const USABLE: CoreSet = CoreSet::of(&[0, 1, 64]);

    #[test]
    fn wishes_are_met_as_nearly_as_possible() {
        assert_eq!(Affinity::Any.resolve(&USABLE), Ok(USABLE));
        assert_eq!(Affinity::prefer(64).resolve(&USABLE), Ok(CoreSet::one(64)));
        assert_eq!(Affinity::prefer(1024).resolve(&USABLE), Ok(USABLE));
        let partly = Affinity::Prefer(CoreSet::from_mask(0b110));
        assert_eq!(partly.resolve(&USABLE), Ok(CoreSet::one(1)));
    }

    #[test]
    fn demands_are_met_exactly_or_refused() {
        assert_eq!(Affinity::only(64).resolve(&USABLE), Ok(CoreSet::one(64)));
        for cores in [&[][..], &[2], &[1, 2], &[1024], &[0, 1024]] {
            let demand = Affinity::Only(CoreSet::of(cores));
            assert_eq!(demand.resolve(&USABLE), Err(Error::NoSuchCore), "{cores:?}");
        }
    }

    #[test]
    fn sets_print_as_ranges() {
        assert_eq!(CoreSet::of(&[0, 1, 2, 5, 31, 32]).to_string(), "0-2,5,31-32");
        assert_eq!(CoreSet::of(&[3, 5000]).to_string(), "3,1024+");
        assert_eq!(CoreSet::EMPTY.to_string(), "none");
    }
}
