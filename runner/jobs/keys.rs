//! The keys of a job note, and which other properties are mistakes rather than the owner's own.

use serde_yaml::Value;

use crate::config::Problem;
use crate::config::spelling::{fold, near_miss};
use crate::config::yaml_text::Shape;

/// `docs/jobs.md` has a row for each.
pub const KEYS: &[&str] = &[
    "description",
    "enabled",
    "schedule",
    "timezone",
    "catch-up",
    "for-each",
    "gather",
    "where",
    "dataview",
    "trigger",
    "limit",
    "after",
    "run-now",
    "set-up",
    "backtest",
    "dry-run",
    "allowed-tools",
    "template-tools",
    "take-requests",
    "permission",
    "allow",
    "ask",
    "deny",
    "skills",
    "model",
    "effort",
    "budget",
    "max-turns",
    "timeout",
    "concurrency",
    "batch",
    "output",
    "output-mode",
    "create-daily",
    "notify",
    "fill",
    "allow-new",
    "confidence",
];

/// Common properties that happen to lie close to one of ours.
const UNRELATED: &[&str] = &[
    "task", "tasks", "timeline", "timecode", "effect", "father", "watch", "file", "film", "bill",
    "full", "modify", "notified", "notice",
];

/// What other tools, or the config, call our keys.
const OTHER_NAMES: &[(&str, &[&str])] = &[
    ("enabled", &["disabled", "paused"]),
    ("schedule", &["cron", "crontab", "every", "interval"]),
    ("timezone", &["tz"]),
    ("where", &["filter", "exclude"]),
    ("dry-run", &["dry"]),
    (
        "allowed-tools",
        &["tools", "disallowedtools", "deniedtools", "enabledtools"],
    ),
    (
        "permission",
        &[
            "readonly",
            "maxpermission",
            "permissionmode",
            "permissionlevel",
        ],
    ),
    ("allow", &["allowed"]),
    ("deny", &["denied", "disallow", "denylist"]),
    ("budget", &["maxcost", "maxbudget", "maxbudgetusd"]),
    ("max-turns", &["turns"]),
];

pub(super) fn key_named(written: &str) -> Option<&'static str> {
    let written = fold(written);
    KEYS.iter()
        .copied()
        .find(|key| key.bytes().filter(|b| *b != b'-').eq(written.bytes()))
}

pub(super) fn shape_of(written: &str) -> Option<Shape> {
    Some(match key_named(written)? {
        "where" | "dataview" => Shape::Query,
        "for-each" | "gather" | "after" | "allow" | "ask" | "deny" | "skills" | "output" => {
            Shape::Names
        }
        _ => Shape::Yaml,
    })
}

/// The mistake in a property that is none of ours, if it looks meant as one.
pub(super) fn mistake(written: &str, line: usize, value: &Value) -> Option<Problem> {
    let folded = fold(written);
    let nested = value
        .as_mapping()
        .into_iter()
        .flat_map(|table| table.keys());
    let mut nested = nested.filter_map(|key| key_named(key.as_str()?));
    if let Some(key) = nested.find(|key| *key != "description") {
        let cause = format!("`{key}` is indented under `{written}`, where it would have no effect");
        return Some(Problem::new(
            line,
            cause,
            "Start it at the beginning of a line",
        ));
    }
    // A checkbox of this name is the owner's own; a list of folders is meant to protect them.
    if folded == "maxchanges" || (folded == "private" && !value.is_bool() && !value.is_null()) {
        let cause = format!("`{written}` is a key of the config file, and has no effect in a job");
        return Some(Problem::new(
            line,
            cause,
            "Move it there, or use `deny` here",
        ));
    }
    if UNRELATED.contains(&folded.as_str()) {
        return None;
    }
    let renamed = OTHER_NAMES
        .iter()
        .find(|(_, names)| names.contains(&folded.as_str()));
    let meant = renamed
        .map(|(key, _)| *key)
        .or_else(|| near_miss(written, KEYS.iter().copied()))?;
    Some(Problem::new(
        line,
        format!("there is no key `{written}`"),
        format!("Did you mean `{meant}`? If the property is your own, rename it"),
    ))
}
