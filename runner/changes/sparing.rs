//! The `allow` rules that would spare the owner a question.

use super::touched::Touched;
use super::{Action, Change};
use crate::policy::{Decision, Glob, Reason};
use crate::vault::VaultPath;

impl Change {
    /// The rules that together would have let this through; none if no rule could. The job's level
    /// is given as the reason only where nothing else asks too.
    pub fn sparing_rules(&self) -> Vec<String> {
        if self.verdict.decision != Decision::Ask
            || !matches!(self.verdict.reason, Reason::Level(_))
            || (!self.touched.is_empty() && !self.repaired.is_empty())
        {
            return Vec::new();
        }
        // The next rename will be about other notes.
        if let Action::Rename { .. } = self.action {
            return vec!["edit(**)".to_owned()];
        }
        let is_folder = matches!(
            self.action,
            Action::CreateFolder { .. } | Action::MoveFolder { .. }
        );
        let mut rules = Vec::new();
        for Touched { path, effect, .. } in &self.all_touched() {
            let usual = match (path.folder(), path.extension()) {
                _ if is_folder => format!("{}/**", pattern_for(path.as_str())),
                ("", Some(extension)) => format!("*.{}", pattern_for(extension)),
                ("", None) => pattern_for(path.as_str()),
                (folder, _) => format!("{}/**", pattern_for(folder)),
            };
            // With a wildcard in it, `Folder/**` is only what lies inside.
            let itself = (!matches(&usual, path)).then(|| pattern_for(path.as_str()));
            if itself.as_ref().is_some_and(|itself| !matches(itself, path)) {
                return Vec::new();
            }
            for pattern in std::iter::once(usual).chain(itself) {
                let rule = format!("{effect}({pattern})");
                rules.extend((!rules.contains(&rule)).then_some(rule));
            }
        }
        rules
    }
}

fn matches(pattern: &str, path: &VaultPath) -> bool {
    Glob::parse(pattern).is_ok_and(|glob| glob.matches(path))
}

/// `name`, with `?` for each character that means something to a glob, to a list of rules, to YAML
/// or to markdown, so that it survives being shown, copied and pasted.
fn pattern_for(name: &str) -> String {
    let mut pattern = String::new();
    for (index, c) in name.char_indices() {
        let is_plain = match c {
            ' ' => index > 0 && index + 1 < name.len() && !pattern.ends_with(' '),
            _ if c.is_ascii() => c.is_ascii_alphanumeric() || "/-_.&+!@~".contains(c),
            _ => !c.is_whitespace() && !c.is_control(),
        };
        match is_plain {
            true => pattern.push(c),
            // A `?` stands for one byte.
            false => pattern.extend(std::iter::repeat_n('?', c.len_utf8())),
        }
    }
    pattern
}
