//! `Instructions.md`: what the owner wants every model to know. It lies in the runner's folder,
//! where no job can write.

use super::{RunError, Runner};
use crate::changes::View;
use crate::markdown;
use crate::policy::Level;
use crate::tools::Toolbox;
use crate::vault::{Hash, VaultPath};

/// Every request pays for them.
const MAX_BYTES: usize = 8_000;
/// A larger file is not even read.
const MAX_FILE_BYTES: u64 = 1 << 20;
/// How often a save of the owner's may come between our reading and our writing.
const ATTEMPTS: usize = 3;

#[derive(Default)]
struct HouseRules {
    text: String,
    /// Why not all of them are sent, and what to do.
    shortfall: Option<String>,
}

fn path(runner: &Runner) -> VaultPath {
    (runner.config.folder.join("Instructions.md")).expect("a plain name is a valid path")
}

fn read(runner: &Runner, view: &View) -> HouseRules {
    let (snapshot, path) = (view.snapshot(), path(runner));
    // Most vaults have none, and `get` would make a table of all names to find that out.
    let nearby = snapshot.entries().within(&path).next();
    let Some(entry) = nearby.and_then(|_| snapshot.get(&path)) else {
        return HouseRules::default();
    };
    let unsent = |cause: &str| HouseRules {
        text: String::new(),
        shortfall: Some(format!("No model reads {}: {cause}", entry.path)),
    };
    if entry.stat.size > MAX_FILE_BYTES {
        return unsent("it is larger than 1 MB. Shorten it");
    }
    let bytes = match runner.vault.read(&entry.path) {
        Ok(bytes) => bytes.unwrap_or_default(),
        Err(error) => return unsent(&error.to_string()),
    };
    let Ok(text) = str::from_utf8(&bytes) else {
        return unsent("it is not UTF-8 text. Save it as UTF-8");
    };
    let privacy = view.privacy();
    if view.hides(entry)
        || privacy.hides_bytes(snapshot, entry, &bytes)
        || privacy.hides_text(snapshot, text)
    {
        return unsent(
            "it is private, or holds most of a private note. Take that mark or text out",
        );
    }
    let text = view.mask_links(text, &entry.path);
    let (_, body) = markdown::split_frontmatter(&text);
    let body = body
        .trim_start_matches('\u{feff}')
        .trim()
        .replace("\r\n", "\n");
    if body.len() <= MAX_BYTES {
        return HouseRules {
            text: body,
            shortfall: None,
        };
    }
    let kept = &body[..body.floor_char_boundary(MAX_BYTES)];
    HouseRules {
        text: kept
            .rsplit_once('\n')
            .map_or(kept, |(lines, _)| lines)
            .to_owned(),
        shortfall: Some(format!(
            "Models read only the first {} KB of {}. Shorten it",
            MAX_BYTES / 1000,
            entry.path
        )),
    }
}

/// The end of a system prompt. Empty if there are no rules.
pub(super) fn for_prompt(runner: &Runner, toolbox: &mut Toolbox) -> String {
    let rules = read(runner, &toolbox.draft().view());
    if let Some(shortfall) = rules.shortfall {
        toolbox.notify(&format!("{shortfall}."));
    }
    match rules.text.is_empty() {
        true => String::new(),
        false => format!("\n\nThe owner's house rules:\n{}", rules.text),
    }
}

/// Why models do not get all of the house rules, if they do not.
pub(crate) fn house_rules_problem(runner: &Runner) -> Option<String> {
    let snapshot = runner.catalog.snapshot();
    snapshot.get(&path(runner))?;
    let policy = runner.policy_at(Level::ReadOnly);
    read(runner, &View::new(runner.vault.clone(), snapshot, policy)).shortfall
}

/// Adds the owner's comment on a job as one line, unless that is there already.
pub(super) fn remember(runner: &Runner, job: &str, comment: &str) -> Result<(), RunError> {
    let snapshot = runner.catalog.snapshot();
    let path = path(runner);
    let path = snapshot
        .get(&path)
        .map_or(path.clone(), |it| it.path.clone());
    let words: Vec<_> = comment.split_whitespace().collect();
    let line = format!("- {job}: {}", words.join(" "));
    for _ in 0..ATTEMPTS {
        let is_written = match runner.vault.read(&path)? {
            None => runner.vault.swap_own(&path, None, &format!("{line}\n"))?,
            Some(bytes) => {
                let text = String::from_utf8(bytes).map_err(|_| {
                    RunError::Refused(format!("{path} is not UTF-8 text. Save it as UTF-8"))
                })?;
                if text.lines().any(|own| own.trim() == line) {
                    return Ok(());
                }
                let ending = markdown::line_ending(&text);
                let gap = if text.is_empty() || text.ends_with('\n') {
                    ""
                } else {
                    ending
                };
                runner.catalog.refresh_paths(std::slice::from_ref(&path))?;
                let longer = format!("{text}{gap}{line}{ending}");
                runner.journal.rewrite(&path, Hash::of(&text), &longer)?
            }
        };
        if is_written {
            runner.catalog.refresh_paths(std::slice::from_ref(&path))?;
            return Ok(());
        }
    }
    Err(RunError::Refused(format!("{path} keeps changing")))
}
