//! The calls whose cells in `docs/real-time.md` are all "No", under the realtime sanitizer.

use anyhow::{Result, ensure};

use super::sanitize::TARGET;
use crate::system::{process, workspace};

pub fn check() -> Result<()> {
    let run = |args: &[&str]| {
        let mut cargo = workspace::cargo("run");
        cargo.args(["--quiet", "--package=real-time", "--example=nonblocking"]);
        cargo.args(["--features=sanitizer", "--target", TARGET, "--"]).args(args);
        cargo.env("CARGO_TARGET_DIR", workspace::target_dir()?.join("realtime"));
        cargo.envs([("RUSTC_BOOTSTRAP", "1"), ("CARGO_ENCODED_RUSTFLAGS", "-Zsanitizer=realtime")]);
        process::capture(&mut cargo, process::CARGO_LIMIT)
    };
    print!("{}", run(&[])?.expect(0, &["queues"])?);
    let process::Outcome { status, text } = run(&["plant"])?;
    let is_caught = text.contains("RealtimeSanitizer") && text.contains("`malloc`");
    ensure!(!status.success() && is_caught, "{text}\nit missed a planted malloc");
    Ok(())
}
