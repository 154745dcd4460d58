//! Finds the orderings in a source file, and rewrites it so that each can be switched.

use std::{fmt, ops::Range};

use anyhow::{Result, anyhow};
use proc_macro2::{TokenStream, TokenTree};

/// Starts a comment that says why no model fails without one part of an ordering.
pub const MARK: &str = "// UNMODELLED";

/// An ordering other than `Relaxed`, where it is written.
pub struct Site {
    pub file: String,
    line: usize,
    ordering: String,
    /// The function that it is passed to, if any.
    call: String,
    /// The nearest comment above it.
    comment: String,
}

/// One step down from a site's ordering.
#[derive(Clone, Copy)]
pub struct Weakening {
    pub to: &'static str,
    /// What the step takes away, as a marked comment names it.
    pub loses: &'static str,
}

impl Site {
    pub fn is_fence(&self) -> bool {
        self.call == "fence"
    }

    /// A `Relaxed` fence is a removed one.
    pub fn weakenings(&self) -> Vec<Weakening> {
        let mut steps = match (self.ordering.as_str(), self.call.as_str()) {
            ("SeqCst", "load") => vec![("Acquire", "SeqCst")],
            ("SeqCst", "store") => vec![("Release", "SeqCst")],
            ("SeqCst", _) => vec![("AcqRel", "SeqCst")],
            ("AcqRel", _) => vec![("Release", "Acquire"), ("Acquire", "Release")],
            (_, "fence") => vec![],
            ("Acquire", _) => vec![("Relaxed", "Acquire")],
            _ => vec![("Relaxed", "Release")],
        };
        steps.extend(self.is_fence().then_some(("Relaxed", "fence")));
        steps.into_iter().map(|(to, loses)| Weakening { to, loses }).collect()
    }

    /// Whether a comment such as `// UNMODELLED Acquire, Release: why` covers the weakening.
    pub fn explains(&self, weakening: Weakening) -> bool {
        let mut marks = self.comment.split(MARK).skip(1).filter_map(|mark| mark.split_once(':'));
        marks.any(|(parts, _)| parts.split(',').any(|part| part.trim() == weakening.loses))
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, line, call, ordering, .. } = self;
        write!(f, "{file}:{line} {call}({ordering})")
    }
}

/// Adds the file's sites to `sites`, and returns its text with each passed through `switch.rs`.
pub fn rewrite(file: &str, source: &str, sites: &mut Vec<Site>) -> Result<String> {
    let tokens = source.parse().map_err(|error| anyhow!("{file}: {error}"))?;
    let mut finder = Finder { file, source, sites, edits: Vec::new() };
    finder.walk(tokens, "");
    let mut text = source.to_owned();
    for (range, replacement) in finder.edits.into_iter().rev() {
        text.replace_range(range, &replacement);
    }
    Ok(text)
}

struct Finder<'a> {
    file: &'a str,
    source: &'a str,
    sites: &'a mut Vec<Site>,
    /// In the order of the text.
    edits: Vec<(Range<usize>, String)>,
}

impl Finder<'_> {
    /// Works on tokens and not on syntax, so that it also sees inside macros.
    fn walk(&mut self, tokens: TokenStream, call: &str) {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let word = |at: usize| match tokens.get(at) {
            Some(TokenTree::Group(_)) => "(".into(),
            token => token.map(TokenTree::to_string).unwrap_or_default(),
        };
        let path_to = |end: usize| {
            let mut start = end;
            while start >= 3 && word(start - 1) == ":" && word(start - 2) == ":" {
                start -= 3;
            }
            tokens[start].span().byte_range().start..tokens[end].span().byte_range().end
        };
        let mut in_import = false;
        for (at, token) in tokens.iter().enumerate() {
            let (before, next) = (word(at.wrapping_sub(1)), word(at + 1));
            match (token, word(at).as_str()) {
                (_, "use") if next != "<" => in_import = true,
                (_, ";") => in_import = false,
                _ if in_import => {}
                (TokenTree::Group(group), _) => {
                    let is_call = before.starts_with(char::is_alphabetic);
                    self.walk(group.stream(), if is_call { &before } else { "" });
                }
                (_, "fence") if next == "(" && before != "fn" && before != "." => {
                    self.edits.push((path_to(at), "crate::atomic::switch::fence".into()));
                }
                (_, ordering @ ("Acquire" | "Release" | "AcqRel" | "SeqCst"))
                    if matches!(next.as_str(), "" | "," | ";") =>
                {
                    self.add(path_to(at), token.span().start().line, ordering, call);
                }
                _ => {}
            }
        }
    }

    fn add(&mut self, path: Range<usize>, line: usize, ordering: &str, call: &str) {
        let (number, written) = (self.sites.len(), &self.source[path.clone()]);
        self.edits
            .push((path.clone(), format!("crate::atomic::switch::site({number}, {written})")));
        let above = self.source[..path.start].rsplit('\n').skip(1).map(str::trim);
        let is_comment = |line: &&str| line.starts_with("//");
        let comment = above
            .take_while(|line| is_comment(line) || !line.is_empty() && !line.ends_with([';', '}']))
            .skip_while(|line| !is_comment(line))
            .take_while(is_comment)
            .collect();
        let (file, ordering, call) = (self.file.into(), ordering.into(), call.into());
        self.sites.push(Site { file, line, ordering, call, comment });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_orderings_in_use_are_sites() {
        let source = "use a::{Acquire, fence};\n\
            // Release, in a comment\n\
            let wait = Acquire::new();\n\
            m! { x.swap(1, Ordering::AcqRel); atomic::fence(SeqCst) }";
        let mut sites = Vec::new();
        let text = rewrite("f", source, &mut sites).unwrap();
        assert!(text.ends_with(
            "Acquire::new();\nm! { x.swap(1, crate::atomic::switch::site(0, Ordering::AcqRel)); \
             crate::atomic::switch::fence(crate::atomic::switch::site(1, SeqCst)) }"
        ));
        let losses = sites.iter().flat_map(Site::weakenings).map(|weakening| weakening.loses);
        assert!(losses.eq(["Acquire", "Release", "SeqCst", "fence"]));
    }

    #[test]
    fn a_mark_covers_what_it_names_in_the_next_statement() {
        let source = "// UNMODELLED Release: why.\nx\n.swap(1, AcqRel);\ny.store(1, Release);";
        let mut sites = Vec::new();
        rewrite("f", source, &mut sites).unwrap();
        let each =
            |site: &Site| Vec::from_iter(site.weakenings().iter().map(|w| site.explains(*w)));
        assert!(sites.iter().flat_map(each).eq([false, true, false]));
    }
}
