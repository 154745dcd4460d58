//! The CPU quota of the process's control group, in either version, read without a heap.

use core::ffi::CStr;

use super::text::{Path, find_line};

/// How many whole cores' time the process may use: at least 1, and `usize::MAX` without a quota.
/// Each call reads it, since a container can be resized while it runs.
pub fn quota() -> usize {
    read(c"/proc/self/cgroup", c"/proc/self/mountinfo").unwrap_or(usize::MAX)
}

#[derive(Clone, Copy, PartialEq)]
enum Version {
    One,
    Two,
}

/// The tightest quota of the group and of its visible ancestors.
fn read(groups: &CStr, mounts: &CStr) -> Option<usize> {
    let mut group = Path::EMPTY;
    let version = find_group(groups, &mut group)?;
    let mut tightest = None;
    // A hierarchy can be mounted several times, each showing a different part.
    find_line::<()>(mounts, |mount| {
        let mut folder = Path::EMPTY;
        let top = locate(mount, version, group.bytes(), &mut folder)?;
        loop {
            tightest = tightest.into_iter().chain(limit(&mut folder, version)).min();
            let parent = folder.bytes().iter().rposition(|&byte| byte == b'/');
            folder.length = parent.filter(|&parent| parent >= top)?;
        }
    });
    tightest
}

/// Finds the group in lines of `id:controllers:path`. Where both versions are mounted, a
/// controller that version 1 lists is not in version 2.
fn find_group(groups: &CStr, group: &mut Path) -> Option<Version> {
    let mut found = None;
    find_line(groups, |line| {
        let mut fields = line.splitn(3, |&byte| byte == b':').skip(1);
        let version = match fields.next()? {
            b"" => Version::Two,
            controllers => lists_cpu(controllers).then_some(Version::One)?,
        };
        group.length = 0;
        group.push(fields.next()?)?;
        found = Some(version);
        (version == Version::One).then_some(())
    });
    found
}

/// If the line of `mountinfo` shows `group`, writes its folder and returns the length of the mount
/// point in that.
fn locate(mount: &[u8], version: Version, group: &[u8], folder: &mut Path) -> Option<usize> {
    let mut fields = mount.split(|&byte| byte == b' ');
    let (root, point) = (fields.nth(3)?, fields.next()?);
    let mut fields = fields.skip_while(|&field| field != b"-");
    let (kind, options) = (fields.nth(1)?, fields.nth(1)?);
    match version {
        Version::One if kind == b"cgroup" && lists_cpu(options) => {}
        Version::Two if kind == b"cgroup2" => {}
        _ => return None,
    }
    folder.push_escaped(root.strip_suffix(b"/").unwrap_or(root))?;
    let below = group.strip_prefix(folder.bytes())?;
    // A group outside the cgroup namespace starts with `/..`, and no mount shows it.
    let mut parts = below.split(|&byte| byte == b'/');
    if !parts.next()?.is_empty() || parts.next() == Some(b"..") {
        return None;
    }
    folder.length = 0;
    folder.push_escaped(point)?;
    let top = folder.length;
    folder.push(below).map(|()| top)
}

/// One group's own quota. It is rounded down, since a thread too many gets the whole group
/// throttled. Having none is spelt `max` or `-1`, neither of which parses.
fn limit(folder: &mut Path, version: Version) -> Option<usize> {
    let mut number = |file: &[u8], index| {
        let length = folder.length;
        let number = folder.push(file).and_then(|()| {
            find_line(folder.as_c_str()?, |line| {
                let field = line.split(|&byte| byte == b' ').nth(index)?;
                str::from_utf8(field).ok()?.parse::<u64>().ok()
            })
        });
        folder.length = length;
        number
    };
    let (quota, period) = match version {
        Version::One => (number(b"/cpu.cfs_quota_us", 0)?, number(b"/cpu.cfs_period_us", 0)?),
        Version::Two => (number(b"/cpu.max", 0)?, number(b"/cpu.max", 1)?),
    };
    quota.checked_div(period)?.max(1).try_into().ok()
}

fn lists_cpu(list: &[u8]) -> bool {
    list.split(|&byte| byte == b',').any(|item| item == b"cpu")
}

impl Path {
    /// Appends a field of `mountinfo`, in which a space is `\040`.
    fn push_escaped(&mut self, mut field: &[u8]) -> Option<()> {
        loop {
            let byte;
            (byte, field) = match field {
                [b'\\', a, b, c, rest @ ..] => ((a & 3) << 6 | (b & 7) << 3 | c & 7, rest),
                [byte, rest @ ..] => (*byte, rest),
                [] => return Some(()),
            };
            self.push(&[byte])?;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{ffi::CString, format, fs};

    use super::{super::text::PATH_MAX, *};

    const V2: &str = "30 20 0:25 / @/two rw shared:4 - cgroup2 cgroup2 rw\n";
    const V1: &str = "31 20 0:26 / @/set rw - cgroup cgroup rw,cpuset\n\
                      32 20 0:27 / @/one rw - cgroup cgroup rw,cpu,cpuacct\n";

    /// The quota, given these files in a folder for which `@` stands in `mounts`.
    fn quota_of(groups: &str, mounts: &str, files: &[(&str, &str)]) -> Option<usize> {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, format!("{}\n", text.trim_end())).unwrap();
            CString::new(path.to_str().unwrap()).unwrap()
        };
        files.iter().for_each(|(name, text)| drop(write(name, text)));
        let escaped = folder.path().to_str().unwrap().replace(' ', r"\040");
        read(&write("cgroup", groups), &write("mountinfo", &mounts.replace('@', &escaped)))
    }

    #[test]
    fn a_quota_is_rounded_down_but_not_to_zero() {
        for (text, cores) in [
            ("250000 100000", Some(2)),
            ("1000 100000", Some(1)),
            ("max 100000", None),
            ("5 0", None),
            ("nonsense", None),
        ] {
            assert_eq!(quota_of("0::/", V2, &[("two/cpu.max", text)]), cores, "{text}");
        }
    }

    #[test]
    fn the_tightest_ancestor_below_the_mount_point_counts() {
        let files = [
            ("cpu.max", "100 100"),
            ("two/a/cpu.max", "300 100"),
            ("two/a/b:c/cpu.max", "max 100"),
            ("two/a/b:c/d/cpu.max", "800 100"),
        ];
        assert_eq!(quota_of("0::/a/b:c/d", V2, &files), Some(3));
    }

    #[test]
    fn version_one_counts_where_it_has_the_controller() {
        let (groups, mounts) = ("3:cpuset:/x\n2:cpu,cpuacct:/a\n0::/", format!("{V2}{V1}"));
        let files = [
            ("two/cpu.max", "100 100"),
            ("one/cpu.cfs_quota_us", "-1"),
            ("one/cpu.cfs_period_us", "100"),
            ("one/a/cpu.cfs_quota_us", "400"),
            ("one/a/cpu.cfs_period_us", "100"),
        ];
        assert_eq!(quota_of(groups, &mounts, &files), Some(4));
    }

    #[test]
    fn a_container_that_mounts_only_its_own_group_is_understood() {
        let overlay = format!("1 0 0:1 / / rw - overlay overlay {}\n", "x".repeat(3 * PATH_MAX));
        let mounts = overlay + r"30 20 0:25 /docker/7 @/my\040group rw - cgroup2 cgroup2 rw";
        let files = [("my group/cpu.max", "500 100")];
        assert_eq!(quota_of("0::/docker/7", &mounts, &files), Some(5));
        assert_eq!(quota_of("0::/docker/77", &mounts, &files), None);
    }

    #[test]
    fn a_group_that_no_mount_shows_has_no_quota() {
        assert_eq!(quota_of("0::/../a", V2, &[("two/cpu.max", "100 100")]), None);
        assert_eq!(read(c"/no/such/file", c"/no/such/file"), None);
    }
}
