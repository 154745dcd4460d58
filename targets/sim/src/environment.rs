//! The environment variables that steer a simulation.

use std::{env, path::PathBuf, str::FromStr};

pub(crate) const CORES: &str = "THREADBARE_CORES";
pub(crate) const SEED: &str = "THREADBARE_SEED";
pub(crate) const SEEDS: &str = "THREADBARE_SEEDS";
pub(crate) const TRACE: &str = "THREADBARE_TRACE";
/// Set in the process that a search starts for one seed, to the place of that search.
pub(crate) const CHILD: &str = "THREADBARE_SIM_CHILD";

/// # Panics
///
/// If the variable has something other than a number.
pub(crate) fn number<T: FromStr>(name: &str) -> Option<T> {
    let text = env::var_os(name).filter(|text| !text.is_empty())?;
    let number = text.to_str().and_then(|text| text.trim().parse().ok());
    Some(number.unwrap_or_else(|| panic!("{name} must be a whole number, and is {text:?}")))
}

pub(crate) fn trace() -> Option<PathBuf> {
    env::var_os(TRACE).filter(|path| !path.is_empty()).map(PathBuf::from)
}
