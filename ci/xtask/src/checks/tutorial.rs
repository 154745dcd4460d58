//! Follows docs/tutorial.md as its reader would, from an empty folder outside the checkout.
//!
//! | A block of | Is |
//! | --- | --- |
//! | `sh` | Commands to run. Each must succeed, unless its comment says that it fails |
//! | `rust` | A file, which its first line names |
//! | `diff` | Changes to the file that its first line names, with an empty line between them |
//! | `output` | Lines that the last command must have printed |

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};

use super::{kernel, programs};
use crate::{
    board::table::KERNEL_M3,
    step::{Lane, Step},
    system::{process, sysroot, workspace},
};

pub fn step() -> Step {
    Step::check("manual-tutorial", follow).on(&KERNEL_M3).in_lane(Lane::Outside)
}

fn follow() -> Result<()> {
    // The folder is always the same, or each run would add to Cargo's caches.
    let mut folder = sysroot::cache()?.join("tutorial");
    let _lock = sysroot::lock(&folder)?;
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir(&folder)?;

    let page = fs::read_to_string(workspace::root().join("docs/tutorial.md"))?;
    let mut printed = String::new();
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').context("a block is empty")? {
            ("sh", commands) => {
                for command in commands.lines() {
                    printed = run(command, &mut folder)?;
                }
            }
            ("rust", listing) => {
                let (file, text) = named_file(listing, &folder)?;
                file.parent().map(fs::create_dir_all).transpose()?;
                fs::write(file, text)?;
            }
            ("diff", listing) => {
                let (file, diff) = named_file(listing, &folder)?;
                diff.split_inclusive("\n\n").try_for_each(|hunk| apply(hunk, &file))?;
            }
            ("output", lines) => {
                for line in lines.lines() {
                    ensure!(printed.contains(line), "{printed}\nlacks {line:?}");
                }
            }
            ("text", _) => {}
            (kind, _) => bail!("nothing checks a block of {kind:?}"),
        }
    }
    Ok(())
}

/// Runs one line of a shell, and returns what it printed.
fn run(line: &str, folder: &mut PathBuf) -> Result<String> {
    let (words, comment) = line.split_once(" # ").unwrap_or((line, ""));
    let words = Vec::from_iter(words.split(' ').map(in_checkout));
    let (mut command, args) = match &Vec::from_iter(words.iter().map(String::as_str))[..] {
        // The checkout stands for the clone, and the board's set-up has installed the tools.
        ["git", "clone", ..] | ["rustup" | "sudo", ..] => return Ok(String::new()),
        ["cd", name] => {
            folder.push(name);
            return Ok(String::new());
        }
        ["cargo", subcommand, ..] if folder.ends_with("firmware") => {
            (kernel::cargo(&KERNEL_M3, subcommand, folder)?, &words[2..])
        }
        ["cargo", subcommand, ..] => (programs::outside(subcommand, folder)?, &words[2..]),
        _ => (Command::new(&words[0]), &words[1..]),
    };
    // The test that fails leaves its trace among the temporary files.
    command.env("TMPDIR", &folder);
    let status = if comment.contains("fails") { 101 } else { 0 };
    process::capture(command.args(args).current_dir(folder), process::CARGO_LIMIT)?
        .expect(status, &[])
        .with_context(|| format!("the tutorial's `{line}`"))
}

/// Splits a listing into the file that its first line names in a comment, and the rest.
fn named_file<'a>(listing: &'a str, folder: &Path) -> Result<(PathBuf, &'a str)> {
    let (comment, rest) = listing.split_once('\n').unwrap_or_default();
    let (_, name) = comment.split_once(' ').context("a listing does not name its file")?;
    Ok((folder.join(name), rest))
}

fn apply(hunk: &str, file: &Path) -> Result<()> {
    let side = |sign| {
        String::from_iter(hunk.split_inclusive('\n').filter_map(|line| line.strip_prefix(sign)))
    };
    let (text, old) = (fs::read_to_string(file)?, side('-'));
    ensure!(text.contains(&old), "{} lacks\n{old}", file.display());
    Ok(fs::write(file, text.replacen(&old, &in_checkout(&side('+')), 1))?)
}

/// Turns the paths of the reader's clone into those of this checkout.
fn in_checkout(text: &str) -> String {
    let root = format!("{}/", workspace::root().display());
    text.replace("../../threadbare/", &root).replace("../threadbare/", &root)
}
