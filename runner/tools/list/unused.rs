//! The ways in which a file can be in use although nothing links to it.

use std::collections::{BTreeSet, HashSet};

use percent_encoding::percent_decode_str;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::catalog::{Entry, MAX_NOTE_BYTES, NoteMeta};
use crate::changes::View;
use crate::vault::VaultPath;

/// How far before a file's name its key is looked for.
const LONGEST_FOLDER: usize = 300;
/// Plugins call these by their name without its extension, or load them by their folder.
const SCRIPTS: [&str; 7] = ["js", "mjs", "cjs", "jsx", "ts", "tsx", "css"];
/// Besides notes, canvases and scripts, these can name other files.
const OTHER_TEXTS: [&str; 4] = ["base", "html", "htm", "excalidraw"];

/// Drops the files that a note, a script, a job or a plugin's settings name.
pub(super) fn drop_used(view: &View, files: &mut Vec<VaultPath>) {
    let mut unused = Unused::of(files);
    for path in view.files().iter().filter(|path| names_files(path)) {
        if let Some(text) = view.text(path).ok().filter(|_| !unused.is_empty()) {
            unused.take_in(&text);
        }
    }
    files.retain(|path| unused.holds(path));

    // What a job may not read counts only for files that no job has named, or a name would be a question about it.
    let mut unused = Unused::of(files);
    let runner = &view.policy().ceiling().folder;
    let is_owners = |path: &VaultPath| {
        ["Jobs", "Skills"]
            .iter()
            .any(|name| runner.join(name).is_ok_and(|it| path.is_within(&it)))
    };
    let is_unread = |entry: &&Entry| match entry.path.is_within(runner) {
        true => is_owners(&entry.path),
        false => entry.problem.is_some() || view.hides(entry),
    };
    let entries = view.snapshot().entries().iter();
    for entry in entries
        .filter(|it| names_files(&it.path) && it.stat.size <= MAX_NOTE_BYTES)
        .filter(is_unread)
    {
        if !unused.is_empty()
            && let Ok(Some(bytes)) = view.vault().read(&entry.path)
        {
            unused.take_in(&String::from_utf8_lossy(&bytes));
        }
    }
    let mut settings = HashSet::new();
    (view.vault().all_plugin_settings().iter())
        .for_each(|value| collect_texts(value, &mut settings));
    files.retain(|path| {
        let is_as_saved = view
            .entry(path)
            .is_some_and(|it| !it.by_runner && it.path == *path);
        let folders = path.ancestors().filter(|_| is_script(path));
        let is_set = folders
            .chain([path.clone()])
            .any(|it| settings.contains(&fold(it.as_str())));
        !is_as_saved || (unused.holds(path) && !is_set)
    });
}

fn names_files(path: &VaultPath) -> bool {
    NoteMeta::applies_to(path)
        || is_script(path)
        || OTHER_TEXTS.iter().any(|it| path.has_extension(it))
}

fn is_script(path: &VaultPath) -> bool {
    SCRIPTS
        .iter()
        .any(|extension| path.has_extension(extension))
}

/// Dataview calls `Folder/view.js` and its `view.css` by the folder.
fn script_name(path: &VaultPath) -> Option<String> {
    let folder = path
        .parent()
        .filter(|_| path.stem().eq_ignore_ascii_case("view"));
    is_script(path).then(|| fold(folder.as_ref().map_or(path.stem(), VaultPath::name)))
}

fn fold(text: &str) -> String {
    text.to_lowercase().nfc().collect()
}

fn collect_texts(value: &Value, found: &mut HashSet<String>) {
    match value {
        Value::String(text) => found.extend(
            text.split(',')
                .chain([&**text])
                .map(|it| fold(it.trim().trim_matches('/'))),
        ),
        Value::Array(items) => items.iter().for_each(|item| collect_texts(item, found)),
        Value::Object(fields) => fields
            .values()
            .for_each(|field| collect_texts(field, found)),
        _ => {}
    }
}

/// The names that no text has used so far.
struct Unused {
    names: HashSet<String>,
    lengths: BTreeSet<usize>,
    extensions: HashSet<String>,
    scripts: HashSet<String>,
}

impl Unused {
    fn of(files: &[VaultPath]) -> Self {
        let names: HashSet<String> = files.iter().map(|path| fold(path.name())).collect();
        Self {
            lengths: names.iter().map(String::len).collect(),
            extensions: files
                .iter()
                .filter_map(|path| path.extension().map(fold))
                .collect(),
            scripts: files.iter().filter_map(script_name).collect(),
            names,
        }
    }

    fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    fn holds(&self, path: &VaultPath) -> bool {
        self.names.contains(&fold(path.name()))
            && script_name(path).is_none_or(|it| self.scripts.contains(&it))
    }

    fn take_in(&mut self, text: &str) {
        let text = fold(&percent_decode_str(text).decode_utf8_lossy());
        for (dot, _) in text.match_indices('.') {
            let after = &text[dot + 1..];
            let extension = after.split(|c: char| !c.is_ascii_alphanumeric()).next();
            let Some(extension) = extension.filter(|found| self.extensions.contains(*found)) else {
                continue;
            };
            let text = &text[..dot + 1 + extension.len()];
            for length in self.lengths.range(..=text.len()) {
                if let Some((before, name)) = text.split_at_checked(text.len() - length)
                    && !before.ends_with(char::is_alphanumeric)
                    && self.names.contains(name)
                    && is_a_value(before, &after[extension.len()..])
                {
                    self.names.remove(name);
                }
            }
        }
        if self.scripts.is_empty() {
            return;
        }
        // As in `dv.view("scripts/name")`, `tp.user.name()` and `customJS.Name`.
        let quoted = text
            .split(['"', '\'', '`'])
            .filter_map(|it| it.trim_end_matches(['/', '\\']).rsplit('/').next());
        let members = text.split(|c: char| !c.is_alphanumeric() && !"._".contains(c));
        for name in quoted.chain(members.flat_map(|chain| chain.split('.').skip(1))) {
            self.scripts.remove(name);
        }
    }
}

/// Whether a name is quoted, is in brackets, or follows `key:` or `key=` on its line. A report that
/// merely lists it does not use it.
fn is_a_value(before: &str, after: &str) -> bool {
    let near = before.chars().rev().take(LONGEST_FOLDER);
    let mut line = near.take_while(|&c| c != '\n');
    let is_enclosed = after
        .trim_start_matches(['`', '\\'])
        .starts_with(['"', '\'', ')', ']', '|']);
    is_enclosed || (!after.starts_with('`') && line.any(|c| matches!(c, ':' | '=')))
}
