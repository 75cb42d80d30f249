//! Where a link leads, in Obsidian's order of preference.

use std::collections::HashMap;

use crate::markdown::{is_in_one_form, split_subpath};
use crate::vault::{PathKey, VaultPath, ends_as_note};

/// A file's name as links spell it: no folder, no `.md`, compared as a [`PathKey`].
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LinkName(String);

impl LinkName {
    /// The name in a file's path or a link's.
    pub fn of(path: &str) -> Self {
        let mut name = String::from(PathKey::of(last_name(path)));
        while name.ends_with(".md") {
            name.truncate(name.len() - ".md".len());
        }
        Self(name)
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn is_of(&self, path: &VaultPath) -> bool {
        with_name(path.as_str(), |name| name.eq_ignore_ascii_case(&self.0))
    }

    /// The same for equal names, and seldom for others.
    pub(super) fn number(&self) -> u32 {
        caseless_number(&self.0)
    }

    pub(super) fn number_of(path: &str) -> u32 {
        with_name(path, caseless_number)
    }
}

fn last_name(path: &str) -> &str {
    memchr::memrchr(b'/', path.as_bytes()).map_or(path, |slash| &path[slash + 1..])
}

/// Lends the [`LinkName`] of `path`, but for ASCII letter case. Most need no copy.
fn with_name<T>(path: &str, take: impl FnOnce(&str) -> T) -> T {
    match last_name(path).strip_suffix(".md") {
        Some(stem) if is_in_one_form(stem) && !ends_as_note(stem) => take(stem),
        _ => take(LinkName::of(path).as_str()),
    }
}

/// FNV-1a.
fn caseless_number(name: &str) -> u32 {
    name.bytes().fold(0x811c_9dc5, |number, byte| {
        (number ^ u32::from(byte.to_ascii_lowercase())).wrapping_mul(0x0100_0193)
    })
}

/// A set of files that links can lead to.
pub trait FileNames {
    /// Every file whose [`LinkName`] is `name`.
    fn named(&self, name: &LinkName) -> Vec<VaultPath>;
}

impl<F: Fn(&LinkName) -> Vec<VaultPath>> FileNames for F {
    fn named(&self, name: &LinkName) -> Vec<VaultPath> {
        self(name)
    }
}

/// Any set of paths, indexed by name.
#[derive(Debug, Default)]
pub struct NameIndex(HashMap<LinkName, Vec<VaultPath>>);

impl FromIterator<VaultPath> for NameIndex {
    fn from_iter<I: IntoIterator<Item = VaultPath>>(paths: I) -> Self {
        let paths = paths.into_iter();
        let mut index: HashMap<_, Vec<_>> = HashMap::with_capacity(paths.size_hint().0);
        for path in paths {
            index
                .entry(LinkName::of(path.as_str()))
                .or_insert_with(|| Vec::with_capacity(1))
                .push(path);
        }
        Self(index)
    }
}

impl FileNames for NameIndex {
    fn named(&self, name: &LinkName) -> Vec<VaultPath> {
        self.0.get(name).cloned().unwrap_or_default()
    }
}

/// The file that `link` (such as `dir/Note#Heading`) leads to from the note at `from`, or from the
/// vault's root. Where Obsidian would go by load order, the first path in byte order wins.
pub fn resolve(
    link: &str,
    from: Option<&VaultPath>,
    files: &(impl FileNames + ?Sized),
) -> Option<VaultPath> {
    best_matches(link, from, files).into_iter().min()
}

/// The files that match `link` equally well.
pub(super) fn best_matches(
    link: &str,
    from: Option<&VaultPath>,
    files: &(impl FileNames + ?Sized),
) -> Vec<VaultPath> {
    let written = split_subpath(link).0;
    if written.is_empty() {
        return from.cloned().into_iter().collect();
    }
    let namesakes = files.named(&LinkName::of(written));
    // Most links are a bare name that one note has.
    if let [only] = &namesakes[..]
        && (only.name().strip_suffix(".md")).is_some_and(|stem| stem == written)
    {
        return namesakes;
    }
    let called = |path: &str| -> Vec<&VaultPath> {
        let name = last_name(path);
        let is_called = |file: &&VaultPath| match file.name() {
            own if own.is_ascii() => own.eq_ignore_ascii_case(name),
            own => PathKey::of(own).as_str() == name,
        };
        namesakes.iter().filter(is_called).collect()
    };
    let mut wanted = String::from(PathKey::of(written));
    let has_dot = last_name(&wanted).contains('.');
    let mut candidates = if has_dot { called(&wanted) } else { Vec::new() };
    if candidates.is_empty() {
        wanted.push_str(".md");
        candidates = called(&wanted);
    }
    if candidates.len() <= 1 && !wanted.contains('/') {
        return candidates.into_iter().cloned().collect();
    }

    let folder = PathKey::of(from.map_or("", VaultPath::folder));
    if wanted.starts_with("./") || wanted.starts_with("../") {
        wanted = expand(folder.as_str(), &wanted);
    }
    let (rooted, wanted) = wanted
        .strip_prefix('/')
        .map_or((false, wanted.as_str()), |rest| (true, rest));
    // Obsidian compares plain strings here, with no regard for folder boundaries.
    let rank = |file: &VaultPath| {
        let key = file.key();
        let inexact = key.as_str() != wanted;
        let fits = !inexact || (!rooted && key.as_str().ends_with(wanted));
        fits.then(|| {
            (
                inexact,
                !key.as_str().starts_with(folder.as_str()),
                key.as_str().encode_utf16().count(),
            )
        })
    };
    let ranked: Vec<_> = candidates
        .into_iter()
        .filter_map(|file| Some((rank(file)?, file)))
        .collect();
    let best = ranked.iter().map(|(rank, _)| *rank).min();
    ranked
        .into_iter()
        .filter(|(rank, _)| Some(*rank) == best)
        .map(|(_, file)| file.clone())
        .collect()
}

fn expand(folder: &str, relative: &str) -> String {
    let mut segments: Vec<&str> = folder
        .split('/')
        .filter(|segment| !segment.is_empty())
        .collect();
    for segment in relative.split('/') {
        match segment {
            "." => {}
            ".." => drop(segments.pop()),
            name => segments.push(name),
        }
    }
    segments.join("/")
}
