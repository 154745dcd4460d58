//! Links programs with Debian's musl, where the standard library was built here and so brings none.

use std::{fs, path::Path, process::Command};

use anyhow::Result;

use crate::system::{packages, process};

pub const TARGET: &str = "x86_64-unknown-linux-musl";
pub const LINKER: &str = "musl-gcc";

/// The linker supplies the C library and its start-up files, which are not position-independent.
pub const FLAGS: [&str; 2] = ["-Clink-self-contained=no", "-Crelocation-model=static"];

/// Debian's unwinder is compiled for glibc, and calls this to print its own fatal errors.
const PRINT: &str = "
#include <stdarg.h>
#include <stdio.h>
int __fprintf_chk(FILE *file, int level, const char *format, ...) {
    va_list values;
    va_start(values, format);
    int length = vfprintf(file, format, values);
    va_end(values);
    return length;
}
";

/// Adds the `libunwind.a` that panics need, which Cargo does not build.
pub fn add_unwinder(sysroot: &Path) -> Result<()> {
    let library = sysroot.join(format!("lib/rustlib/{TARGET}/lib/libunwind.a"));
    if library.exists() {
        return Ok(());
    }
    packages::install(&["libunwind-14-dev"])?;
    let scratch = tempfile::tempdir_in(sysroot)?;
    let folder = scratch.path();
    fs::copy("/usr/lib/llvm-14/lib/libunwind.a", folder.join("libunwind.a"))?;
    fs::write(folder.join("print.c"), PRINT)?;
    process::stdout(Command::new(LINKER).current_dir(folder).args(["-c", "print.c"]))?;
    process::stdout(Command::new("ar").current_dir(folder).args(["rs", "libunwind.a", "print.o"]))?;
    Ok(fs::rename(folder.join("libunwind.a"), library)?)
}
