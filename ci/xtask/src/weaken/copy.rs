//! A copy of the workspace in which each ordering of `core` is chosen at run time.

use std::{fs, path::Path};

use anyhow::Result;

use super::sites::{self, Site};
use crate::system::workspace::{self, files};

/// Brings the copy up to date, and returns its sites.
pub fn make(copy: &Path) -> Result<Vec<Site>> {
    let (root, mut sites) = (workspace::root(), Vec::new());
    for path in files(copy)? {
        if !root.join(&path).exists() {
            fs::remove_file(copy.join(path))?;
        }
    }
    for path in files(root)? {
        let mut bytes = fs::read(root.join(&path))?;
        if path.starts_with("core/src") && path.extension().is_some_and(|it| it == "rs") {
            let file = path.to_string_lossy();
            bytes = sites::rewrite(&file, str::from_utf8(&bytes)?, &mut sites)?.into();
        }
        if path == Path::new("core/src/lib.rs") {
            bytes.splice(..0, *b"#![allow(unused_imports)] ");
        }
        if path == Path::new("core/src/atomic/mod.rs") {
            bytes.extend(
                concat!("pub(crate) mod switch {\n", include_str!("switch.rs"), "}\n").bytes(),
            );
        }
        update(&copy.join(path), &bytes)?;
    }
    Ok(sites)
}

/// Leaves an unchanged file alone, so that Cargo rebuilds only what it must.
fn update(file: &Path, bytes: &[u8]) -> Result<()> {
    if fs::read(file).ok().as_deref() != Some(bytes) {
        file.parent().map(fs::create_dir_all).transpose()?;
        fs::write(file, bytes)?;
    }
    Ok(())
}
