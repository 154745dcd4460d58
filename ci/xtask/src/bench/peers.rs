//! Builds the program that times the benchmarks' C++ peers.

use std::{env, path::PathBuf, process::Command};

use anyhow::{Context, Result};

use crate::system::{packages, process, workspace};

const TASKFLOW: &str = "taskflow=4.0.0";

/// Installs oneTBB and Taskflow, and returns the program.
pub fn build() -> Result<PathBuf> {
    packages::install(&["g++", "libtbb-dev"])?;
    let folder = workspace::target_dir()?.join("peers");
    let (taskflow, program) = (folder.join("taskflow"), folder.join("peers"));
    if !taskflow.join("include/taskflow").is_dir() {
        packages::from_conda_forge(TASKFLOW, &taskflow)?;
    }
    let source = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../bench/cpp/peers.cpp");
    let changed = |path: &PathBuf| path.metadata().and_then(|file| file.modified()).ok();
    if changed(&program) < changed(&source) {
        let mut compiler = Command::new("g++");
        compiler
            .args(["-std=c++20", "-O3", "-DNDEBUG", "-pthread", "-I"])
            .arg(taskflow.join("include"));
        process::run(compiler.arg(source).arg("-ltbb").arg("-o").arg(&program))
            .context("cannot build the C++ peers")?;
    }
    Ok(program)
}
