//! Lists the README and every page of the manual, so that none can be left out.

use std::{env, fs, io, path::PathBuf};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=../../../docs");
    let mut pages = vec![PathBuf::from("../../../README.md")];
    for entry in fs::read_dir("../../../docs")? {
        pages.push(entry?.path());
    }
    // The tutorial's listings are the files of a project, which the step `manual-tutorial` builds.
    pages.retain(|page| !page.ends_with("tutorial.md"));
    let mut modules = String::new();
    for page in pages.iter().filter(|page| page.extension().is_some_and(|it| it == "md")) {
        let name = page.file_stem().unwrap_or_default().to_string_lossy();
        let (name, page) = (name.to_lowercase().replace('-', "_"), std::path::absolute(page)?);
        modules += &format!("#[doc = include_str!({page:?})] mod r#{name} {{}}\n");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    fs::write(out.join("pages.rs"), modules)
}
