//! Uses the library as a stranger would: from its packages and from a git URL, outside the checkout.

use std::{
    fs::{self, File},
    path::PathBuf,
    process::Command,
};

use anyhow::{Context, Result, ensure};

use super::programs;
use crate::{
    board::{
        Board,
        table::{FREERTOS_M0, FREERTOS_M3, STD},
    },
    step::Step,
    system::{process, sysroot, workspace},
};

pub fn steps() -> Vec<Step> {
    let mut steps = vec![
        Step::check("install-minimum-rust", check_packages).unless(has_newer_rust),
        Step::check("install-meter", install_meter),
        Step::check("install-wrong-ports", wrong_ports),
        Step::check("install-without-atomics", without_atomics).on(&FREERTOS_M0),
    ];
    for (name, source) in [("packages", Source::packages as fn() -> _), ("git", Source::git)] {
        let name = &format!("install-from-{name}");
        let loader = move || source().and_then(|source| programs::loader(&source.loader()?));
        let starter = move || source().and_then(|source| programs::starter(&source.starter()?));
        let both =
            [Step::check(name, loader).on(&STD), Step::check(name, starter).on(&FREERTOS_M3)];
        // `install-meter` is from git too.
        steps.extend(both.map(|step| if name.ends_with("git") { step.long() } else { step }));
    }
    steps
}

/// The working tree in the form in which users get it, in an otherwise empty folder.
struct Source {
    folder: PathBuf,
    /// What follows a dependency's name in a manifest.
    dependency: String,
    /// What ends a manifest.
    patches: String,
    _lock: File,
}

impl Source {
    /// The folder is always the same, or each run would add to Cargo's caches.
    fn empty() -> Result<Self> {
        let folder = sysroot::cache()?.join("installs");
        let _lock = sysroot::lock(&folder)?;
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir(&folder)?;
        Ok(Self { folder, dependency: String::new(), patches: String::new(), _lock })
    }

    /// What `cargo package` makes, unpacked and standing in for the registry.
    fn packages() -> Result<Self> {
        let mut source = Self::empty()?;
        let mut cargo = workspace::cargo("package");
        // Cargo's own check would reuse the sources that it last unpacked under the same version.
        cargo.args(["--allow-dirty", "--no-verify", "--target-dir"]).arg(&source.folder);
        process::cargo(cargo.args(published()?.map(|(name, _)| format!("--package={name}"))))?;

        source.patches += "[patch.crates-io]\n";
        for (name, version) in published()? {
            let stem = format!("{name}-{version}");
            let mut tar = Command::new("tar");
            // With the archive's fixed times, Cargo would take changed files for unchanged.
            tar.current_dir(&source.folder).arg("-xmf").arg(format!("package/{stem}.crate"));
            process::run(&mut tar)?;
            for file in ["LICENSE-APACHE", "LICENSE-MIT", "README.md"] {
                let packed = fs::read(source.folder.join(&stem).join(file)).ok();
                let original = fs::read(workspace::root().join("core").join(file))?;
                ensure!(packed == Some(original), "the package {name} lacks {file}");
            }
            source.patches += &format!("{name} = {{ path = '../{stem}' }}\n");
            source.dependency = format!("version = '{version}'");
        }
        Ok(source)
    }

    /// A repository with one commit, which has the changes that the checkout has yet to commit.
    fn git() -> Result<Self> {
        let mut source = Self::empty()?;
        let repository = source.folder.join("threadbare.git");
        for args in [
            &["init", "--quiet"][..],
            &["add", "--all"],
            &[
                "-c",
                "commit.gpgsign=false",
                "commit",
                "--quiet",
                "--no-verify",
                "--message=Snapshot",
            ],
        ] {
            let mut git = Command::new("git");
            git.current_dir(workspace::root()).env_remove("GIT_INDEX_FILE");
            git.env("GIT_DIR", &repository).env("GIT_WORK_TREE", workspace::root());
            // The same files make the same commit, which Cargo has built before.
            for (field, value) in [("NAME", "xtask"), ("EMAIL", ""), ("DATE", "2000-01-01T00:00Z")]
            {
                git.env(format!("GIT_AUTHOR_{field}"), value);
                git.env(format!("GIT_COMMITTER_{field}"), value);
            }
            process::stdout(git.args(args))?;
        }
        source.dependency = format!("git = '{}'", source.url());
        Ok(source)
    }

    fn url(&self) -> String {
        format!("file://{}/threadbare.git", self.folder.display())
    }

    /// A new package, which depends on `crates` and whose `main.rs` is `program`.
    fn program<'a>(&self, program: &str, crates: impl Iterator<Item = &'a str>) -> Result<PathBuf> {
        let folder = self.folder.join("program");
        fs::create_dir_all(folder.join("src"))?;
        fs::write(folder.join("src/main.rs"), program)?;
        let mut manifest =
            "[package]\nname = 'program'\nedition = '2024'\n[dependencies]\n".to_owned();
        manifest.extend(crates.map(|name| format!("{name} = {{ {} }}\n", self.dependency)));
        fs::write(folder.join("Cargo.toml"), manifest + &self.patches)?;
        Ok(folder)
    }

    fn loader(&self) -> Result<PathBuf> {
        let program = fs::read_to_string(workspace::root().join("examples/loader/src/main.rs"))?;
        self.program(&program, ["threadbare", "threadbare-std"].into_iter())
    }

    /// A copy of the starter, changed as its README says.
    fn starter(&self) -> Result<PathBuf> {
        let folder = self.folder.join("starter");
        let original = workspace::root().join("examples/starter");
        for file in workspace::files(&original)? {
            let copy = folder.join(&file);
            copy.parent().map(fs::create_dir_all).transpose()?;
            fs::copy(original.join(file), copy)?;
        }
        let manifest = fs::read_to_string(folder.join("Cargo.toml"))?
            // Under one name, Cargo would confuse its build with the original's.
            .replace(r#"name = "starter""#, r#"name = "copy""#)
            .replace(r#"path = "../../core""#, &self.dependency)
            .replace(r#"path = "../../targets/freertos""#, &self.dependency);
        fs::write(folder.join("Cargo.toml"), manifest + &self.patches)?;
        Ok(folder)
    }
}

/// Each published crate's name and version.
fn published() -> Result<impl Iterator<Item = (&'static str, &'static str)>> {
    let packages = workspace::published()?.into_iter();
    Ok(packages.filter_map(|package| package["name"].as_str().zip(package["version"].as_str())))
}

fn has_newer_rust() -> Option<&'static str> {
    let is_newer = rustc_version::version().is_ok_and(|rustc| {
        format!("{}.{}", rustc.major, rustc.minor) != env!("CARGO_PKG_RUST_VERSION")
    });
    is_newer.then_some(concat!("this compiler is not Rust ", env!("CARGO_PKG_RUST_VERSION")))
}

fn check_packages() -> Result<String> {
    let source = Source::packages()?;
    let folder = source.program("fn main() {}", published()?.map(|(name, _)| name))?;
    let core = workspace::published()?.into_iter().find(|package| package["name"] == "threadbare");
    let features = core.and_then(|core| core["features"].as_object()).context("no features")?;
    let features = features.keys().map(|feature| format!("--features=threadbare/{feature}"));
    process::cargo(programs::outside("check", &folder)?.args(features))
}

fn install_meter() -> Result<String> {
    let source = Source::git()?;
    let mut cargo = programs::outside("install", &source.folder)?;
    process::cargo(cargo.args(["--git", &source.url(), "meter", "--root=."]))?;
    let mut meter = Command::new(source.folder.join("bin/meter"));
    process::capture(&mut meter, process::LIMIT)?.expect(0, &["peak -6.02 dBFS\n"])
}

/// The build's error says what is wrong with no port, and with two.
fn wrong_ports() -> Result<()> {
    let source = Source::git()?;
    for ports in [0, 2] {
        let program = "threadbare::port!(threadbare_std::Std);".repeat(ports)
            + "fn main() { threadbare::thread::yield_now() }";
        let folder = source.program(&program, ["threadbare", "threadbare-std"].into_iter())?;
        process::capture(&mut programs::outside("build", &folder)?, process::CARGO_LIMIT)?
            .expect(101, &["threadbare_needs_exactly_one_port_macro"])?;
    }
    Ok(())
}

fn without_atomics() -> Result<String> {
    let mut cargo = Board { features: &[], ..FREERTOS_M0 }.cargo("check")?;
    process::capture(cargo.arg("--package=threadbare"), process::CARGO_LIMIT)?
        .expect(101, &["enable the feature `critical-section` of both `portable-atomic`"])
}
