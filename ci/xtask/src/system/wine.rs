//! Runs Windows programs on Linux, under Wine.

use std::{fs, path::PathBuf, process::Command};

use anyhow::Result;

use crate::system::{process, sysroot};

pub const LINKER: &str = "x86_64-w64-mingw32-gcc";

/// Rust's standard library imports this one function from a DLL that Wine 8 lacks.
const RANDOM_DLL: &str = "
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
    return RtlGenRandom(data, (ULONG)size);
}
";

/// Wine's state is kept apart from any that the user has.
fn prefix() -> PathBuf {
    dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("threadbare/wine")
}

/// The environment in which Wine is quiet, and offers to download nothing.
pub fn environment() -> [(&'static str, PathBuf); 4] {
    [
        ("WINEPREFIX", prefix()),
        ("WINEDEBUG", "-all".into()),
        ("WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe=".into()),
        // Wine reads its arguments in the locale's encoding.
        ("LC_ALL", "C.UTF-8".into()),
    ]
}

pub fn set_up() -> Result<()> {
    let prefix = prefix();
    fs::create_dir_all(&prefix)?;
    let _lock = sysroot::lock(&prefix)?;
    let complete = prefix.join("complete");
    if complete.exists() {
        return Ok(());
    }
    let mut boot = Command::new("wine");
    process::capture(boot.args(["wineboot", "--init"]).envs(environment()), process::LIMIT)?
        .success()?;
    let dll = prefix.join("drive_c/windows/system32/bcryptprimitives.dll");
    if !dll.exists() {
        let source = prefix.join("random.c");
        fs::write(&source, RANDOM_DLL)?;
        process::stdout(Command::new(LINKER).args(["-shared", "-o"]).args([dll, source]))?;
    }
    Ok(fs::write(complete, "")?)
}
