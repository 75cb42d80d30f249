//! Files and folders that sync tools and NAS systems leave among the notes.

use std::sync::LazyLock;

use regex::Regex;

const FOLDERS_AND_FILES: &[&str] = &[
    "@eaDir",
    "@Recycle",
    "@Recently-Snapshot",
    "@Transcode",
    "#recycle",
    "#snapshot",
    "$RECYCLE.BIN",
    "System Volume Information",
    "Network Trash Folder",
    "lost+found",
    "Thumbs.db",
    "desktop.ini",
    "_debug_remotely_save",
];

const SUFFIXES: &[&str] = &[
    "~",
    ".tmp",
    ".part",
    ".partial",
    ".filepart",
    ".crswap",
    ".crdownload",
    ".!sync",
    ".ffs_tmp",
    ".conflicted",
    "..path1",
    "..path2",
];

/// What a remark in brackets says in Obsidian Sync, Dropbox, Nextcloud, ownCloud, Qsync, Seafile
/// and Proton Drive, and in Dropbox's other languages.
const REMARKS: &[&str] = &[
    "conflicted copy",
    "conflicting copy",
    "sfconflict ",
    "case clash from ",
    "# edit conflict ",
    "# delete conflict ",
    "# name clash ",
    "in konflikt stehende kopie",
    "copie en conflit",
    "copia en conflicto",
    "copia conflictiva",
    "copia in conflitto",
    "cópia em conflito",
    "конфликтующая копия",
    "競合コピー",
    "問題のあるコピー",
    "冲突副本",
    "충돌 사본",
];

static MARKERS: LazyLock<Regex> = LazyLock::new(|| {
    let markers = [
        // Syncthing; older Nextcloud and ownCloud
        r"\.sync-conflict-|_conflict-[0-9]{8}-[0-9]{6}",
        // Dropbox
        r"\((?i-u:case|unicode encoding|selective sync|whitespace) [Cc]onflict( [^a-zA-Z]*)?\)",
        // Synology Drive
        r"_[^_-]+-[0-9]+-[0-9]+-[0-9]+_[A-Za-z]*Conflict(_|\.|$)",
        // Unison; tools that add the date and the time
        r"\(conflict( #[0-9]+)?_on_[0-9]{4}-|\([Cc]onflict[ _].*[0-9]{4}(-[0-9]{2}){5}\)",
        // Google Drive and pCloud
        r"\[(Conflict|conflicted)( [0-9]+)?\]",
        // Resilio; rclone bisync; Remotely Save
        r"\.(Conflict[0-9]*|conflict[0-9]+|dup)(\.[A-Za-z0-9]+)?$",
        // OneDrive with the names that Windows gives a computer; its Linux client
        r"-(DESKTOP-[A-Z0-9]{7}|LAPTOP-[A-Z0-9]{8}|safeBackup-[0-9]{4})(-[0-9]+)?\.[A-Za-z0-9]+$",
    ];
    Regex::new(&markers.join("|")).expect("it is valid")
});

/// Whether a file or folder name is a conflict copy, a partial download or a NAS's own folder.
/// Such a name is never a note, a job, a link target or a decision.
pub fn is_debris(name: &str) -> bool {
    name.starts_with('.')
        || name.starts_with("~$")
        || FOLDERS_AND_FILES
            .iter()
            .any(|known| name.eq_ignore_ascii_case(known))
        || (!name.ends_with(".md") && SUFFIXES.iter().any(|suffix| name.ends_with(suffix)))
        || is_conflict_copy(name)
}

pub(super) fn is_conflict_copy(name: &str) -> bool {
    has_conflict_remark(name) || (may_have_marker(name) && MARKERS.is_match(name))
}

/// Each of [`MARKERS`] holds one of these. Trying them first keeps the walk fast.
fn may_have_marker(name: &str) -> bool {
    let name = name.as_bytes();
    memchr::memchr3_iter(b'c', b'-', b'p', name).any(|last| {
        let piece = &name[last.saturating_sub(3)..=last];
        matches!(piece, b"flic" | b"TOP-" | b"eBac" | b".dup")
    })
}

fn has_conflict_remark(name: &str) -> bool {
    // The last byte of `（`.
    if memchr::memchr2(b'(', 0x88, name.as_bytes()).is_none() {
        return false;
    }
    let remarks = name.split(['(', '（']).skip(1);
    let mut remarks = remarks.filter_map(|rest| rest.split([')', '）']).next());
    remarks.any(|remark| {
        let remark = super::PathKey::of(remark);
        REMARKS.iter().any(|words| remark.as_str().contains(words))
    })
}

/// The name of which pCloud's `Note (conflicted).md` would be a copy. The owner could have chosen
/// such a name too, so it is debris only beside that original.
pub(crate) fn possible_original(name: &str) -> Option<String> {
    memchr::memchr(b'(', name.as_bytes())?;
    let (stem, rest) = name.split_once(" (conflicted")?;
    let (number, extension) = rest.split_once(')')?;
    let is_number = number
        .bytes()
        .all(|byte| byte == b' ' || byte.is_ascii_digit());
    is_number.then(|| format!("{stem}{extension}"))
}
