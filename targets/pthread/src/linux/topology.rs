//! The cores' speeds, siblings and caches, as sysfs lists them.

use core::fmt::{Arguments, Write};

use threadbare_platform::{CoreInfo, CoreSet};

use super::text::{Path, find_line};

/// The capacity that the kernel gives its fastest cores.
const FULL_CAPACITY: u32 = 1024;

/// What a sandbox hides, or a kernel does not know, is as for a core that shares nothing.
pub fn core_info(core: usize) -> CoreInfo {
    read("/sys/devices", core)
}

fn read(devices: &str, core: usize) -> CoreInfo {
    let folder = format_args!("{devices}/system/cpu/cpu{core}");
    let mut info = CoreInfo::alone(core);
    info.speed = parse(format_args!("{folder}/cpu_capacity"), number).unwrap_or(FULL_CAPACITY);
    // Intel's hybrid processors can have one capacity for all cores. They list the fast ones here.
    if parse(format_args!("{devices}/cpu_core/cpus"), list).is_some_and(|it| !it.contains(core)) {
        info.speed /= 2;
    }
    let shared = |file: Arguments<'_>| parse(file, list).unwrap_or_default().with(core);
    info.siblings = shared(format_args!("{folder}/topology/thread_siblings_list"));
    for index in 0.. {
        let cache = format_args!("{folder}/cache/index{index}");
        let cores = match parse(format_args!("{cache}/level"), number) {
            Some(2) => &mut info.l2,
            Some(3) => &mut info.l3,
            Some(_) => continue,
            None => break,
        };
        *cores = shared(format_args!("{cache}/shared_cpu_list"));
    }
    info
}

/// What `parser` makes of a file of one line.
fn parse<T>(file: Arguments<'_>, parser: fn(&str) -> Option<T>) -> Option<T> {
    let mut path = Path::EMPTY;
    path.write_fmt(file).ok()?;
    find_line(path.as_c_str()?, |line| parser(str::from_utf8(line).ok()?))
}

fn number(text: &str) -> Option<u32> {
    text.parse().ok()
}

/// Parses a list such as `0-3,8`, and leaves out the cores that a set cannot hold.
fn list(text: &str) -> Option<CoreSet> {
    text.split(',').try_fold(CoreSet::EMPTY, |cores, range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
        Some((first..=last.min(CoreSet::LIMIT - 1)).fold(cores, CoreSet::with))
    })
}

#[cfg(test)]
mod tests {
    use std::{format, fs};

    use super::*;

    /// What is read of core 2, given these files in its folder.
    fn info_of(files: &[(&str, &str)]) -> CoreInfo {
        let devices = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = devices.path().join("system/cpu/cpu2").join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, format!("{text}\n")).unwrap();
        }
        read(devices.path().to_str().unwrap(), 2)
    }

    #[test]
    fn siblings_and_caches_are_found() {
        let info = info_of(&[
            ("cpu_capacity", "446"),
            ("topology/thread_siblings_list", "2,66"),
            ("cache/index0/level", "1"),
            ("cache/index0/shared_cpu_list", "2,66"),
            ("cache/index1/level", "2"),
            ("cache/index1/shared_cpu_list", "2-3,66-67"),
            ("cache/index2/level", "3"),
            ("cache/index2/shared_cpu_list", "0-4095"),
        ]);
        assert_eq!((info.speed, info.siblings), (446, CoreSet::of(&[2, 66])));
        assert_eq!(info.l2, CoreSet::of(&[2, 3, 66, 67]));
        assert_eq!(info.l3, (0..CoreSet::LIMIT).collect());
    }

    #[test]
    fn intels_efficient_cores_are_slower_whatever_their_capacity() {
        let speed =
            |fast| info_of(&[("cpu_capacity", "1024"), ("../../../cpu_core/cpus", fast)]).speed;
        assert!(speed("0-1") < speed("0-3"));
    }

    #[test]
    fn what_is_missing_or_malformed_is_not_shared() {
        for files in [&[][..], &[("cpu_capacity", "x"), ("topology/thread_siblings_list", "1-")]] {
            let mut alone = CoreInfo::alone(2);
            alone.speed = FULL_CAPACITY;
            assert_eq!(info_of(files), alone);
        }
    }
}
