//! Checks that each module of the core uses only those that `lib.rs` declares before it.

use std::fs;

use anyhow::{Result, anyhow, ensure};
use proc_macro2::{TokenStream, TokenTree};

use crate::system::workspace;

pub fn check() -> Result<()> {
    let source = workspace::root().join("core/src");
    let root = fs::read_to_string(source.join("lib.rs"))?;
    let declared =
        |line| str::trim_start_matches(line, "pub ").strip_prefix("mod ")?.strip_suffix(';');
    let order: Vec<_> = root.lines().filter_map(declared).collect();
    let rank = |module: &str| order.iter().position(|&name| name == module);
    let mut faults = String::new();
    for file in workspace::files(&source)? {
        let path = file.display().to_string();
        let Some(own) = path.split(['/', '.']).next().and_then(rank) else { continue };
        let text = fs::read_to_string(source.join(&file))?;
        for name in used(text.parse().map_err(|error| anyhow!("{path}: {error}"))?) {
            // What `lib.rs` exports is no module, and would hide the one that it comes from.
            if rank(&name).is_none_or(|other| other > own) {
                faults += &format!("core/src/{path} uses `crate::{name}`\n");
            }
        }
    }
    ensure!(faults.is_empty(), "{faults}a module may use only the modules before it in lib.rs");
    Ok(())
}

/// The first name of each path from `crate`. Those from `$crate` belong to a macro's caller.
fn used(tokens: TokenStream) -> Vec<String> {
    let tokens = Vec::from_iter(tokens);
    let text = |at: usize| tokens.get(at).map(ToString::to_string).unwrap_or_default();
    let mut names = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Group(group) => names.extend(used(group.stream())),
            _ if text(at) != "crate" || text(at + 1) != ":" || text(at.wrapping_sub(1)) == "$" => {}
            _ => match tokens.get(at + 3) {
                Some(TokenTree::Group(list)) => {
                    let list = Vec::from_iter(list.stream());
                    let paths = list.split(|token| token.to_string() == ",");
                    names.extend(paths.filter_map(<[_]>::first).map(ToString::to_string));
                }
                name => names.extend(name.map(ToString::to_string)),
            },
        }
    }
    names
}

#[test]
fn paths_are_found_in_lists_and_bodies() {
    let text =
        "use crate::{a::{b, c}, d}; /// crate::e\npub(crate) fn f() { crate::g::h($crate::i) }";
    assert_eq!(used(text.parse().unwrap()), ["a", "d", "g"]);
}
