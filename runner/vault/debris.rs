//! Files and folders that sync tools and NAS systems leave among the notes.

const FOLDERS_AND_FILES: &[&str] = &[
    "@eaDir",
    "@Recycle",
    "@Recently-Snapshot",
    "#recycle",
    "#snapshot",
    "$RECYCLE.BIN",
    "lost+found",
    "Thumbs.db",
    "desktop.ini",
];

const SUFFIXES: &[&str] = &["~", ".tmp", ".part", ".partial", ".crswap", ".crdownload"];

/// Whether a file or folder name is a conflict copy, a partial download or a NAS's own folder.
/// Such a name is never a note, a job, a link target or a decision.
pub fn is_debris(name: &str) -> bool {
    name.starts_with('.')
        || name.starts_with("~$")
        || FOLDERS_AND_FILES
            .iter()
            .any(|known| name.eq_ignore_ascii_case(known))
        || SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
        || is_conflict_copy(name)
}

fn is_conflict_copy(name: &str) -> bool {
    // Nearly every name leaves here, which keeps the walk fast.
    if !name.contains("onfli") && !name.contains("ONFLI") {
        return false;
    }
    let lower = name.to_lowercase();
    lower.contains(".sync-conflict-")
        || is_synology_copy(name)
        || remarks(&lower).any(is_conflict_remark)
}

/// The parts of a name that follow an opening parenthesis.
fn remarks(name: &str) -> impl Iterator<Item = &str> {
    name.split('(')
        .skip(1)
        .filter_map(|rest| rest.split(')').next())
}

/// Obsidian Sync, Dropbox and Nextcloud.
fn is_conflict_remark(remark: &str) -> bool {
    remark.contains("conflicted copy")
        || [
            "case conflict",
            "unicode encoding conflict",
            "selective sync conflict",
            "whitespace conflict",
        ]
        .iter()
        .any(|reason| remark.starts_with(reason))
}

/// `Note_CLIENT_Jan-03-0901-2013_CaseConflict_1.md`: a date, then a reason ending in `Conflict`.
fn is_synology_copy(name: &str) -> bool {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let parts: Vec<&str> = stem.split('_').collect();
    parts.windows(2).any(|pair| {
        let date: Vec<&str> = pair[0].split('-').collect();
        pair[1].ends_with("Conflict")
            && date.len() == 4
            && date[1..].iter().all(|number| number.parse::<u32>().is_ok())
    })
}
