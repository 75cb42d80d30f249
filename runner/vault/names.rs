//! Names that every device accepts. Sync silently skips a file that the receiver cannot store.

use super::is_debris;

/// Most file systems allow 255 bytes; the rest is room for a conflict copy's suffix.
const MAX_NAME_BYTES: usize = 200;

const REFUSED_BY_DEVICES: &[char] = &['\\', '/', ':', '*', '?', '<', '>', '"', '|'];
const BREAKING_LINKS: &[char] = &['#', '^', '[', ']'];

/// Why a name is not safe to give to a file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NameError {
    #[error("{name:?} holds `{character}`, which Windows, Android or macOS refuses; leave it out")]
    Refused { name: String, character: char },
    #[error("{0:?} holds one of `# ^ [ ] %%`, which break links; leave it out")]
    BreaksLinks(String),
    #[error("{0:?} starts with a space, or ends with a space or a dot; trim it")]
    Untrimmed(String),
    #[error("{0:?} is a device name on Windows; choose another")]
    Reserved(String),
    #[error(
        "{0:?} would be taken for a sync tool's temporary file or conflict copy; choose another"
    )]
    Debris(String),
    #[error("the name is longer than {MAX_NAME_BYTES} bytes; shorten it")]
    TooLong,
}

/// Checks the name of a new file or folder. Names that exist already are never refused.
pub fn check_name(name: &str) -> Result<(), NameError> {
    let owned = || name.to_owned();
    if name.len() > MAX_NAME_BYTES {
        Err(NameError::TooLong)
    } else if let Some(character) = name.chars().find(|c| REFUSED_BY_DEVICES.contains(c)) {
        Err(NameError::Refused {
            name: owned(),
            character,
        })
    } else if name.contains(BREAKING_LINKS) || name.contains("%%") {
        Err(NameError::BreaksLinks(owned()))
    } else if name.starts_with(' ') || name.ends_with([' ', '.']) {
        Err(NameError::Untrimmed(owned()))
    } else if is_windows_device(name) {
        Err(NameError::Reserved(owned()))
    } else if is_debris(name) {
        Err(NameError::Debris(owned()))
    } else {
        Ok(())
    }
}

/// The nearest name that [`check_name`] accepts, with room left for a number and an extension.
pub(crate) fn safe_name(text: &str) -> String {
    const ROOM: usize = 20;
    let is_gap = |c: char| {
        c.is_whitespace()
            || c.is_control()
            || REFUSED_BY_DEVICES.contains(&c)
            || BREAKING_LINKS.contains(&c)
    };
    let text = text.replace("%%", " ");
    let words: Vec<&str> = text.split(is_gap).filter(|word| !word.is_empty()).collect();
    let name = words.join(" ");
    let name = &name[..name.floor_char_boundary(MAX_NAME_BYTES - ROOM)];
    let name = name.trim_matches([' ', '.']);
    let plain = name.replace(|c: char| !c.is_alphanumeric(), " ");
    [name, plain.trim(), &format!("{} note", plain.trim())]
        .into_iter()
        .find(|name| {
            !name.is_empty()
                && check_name(name)
                    .and(check_name(&format!("{name}.md")))
                    .is_ok()
        })
        .unwrap_or("Untitled")
        .to_owned()
}

/// Windows reserves these with any extension.
fn is_windows_device(name: &str) -> bool {
    let base = name.split('.').next().unwrap_or(name).trim_end();
    matches!(
        base.to_ascii_uppercase().as_bytes(),
        b"CON"
            | b"PRN"
            | b"AUX"
            | b"NUL"
            | [b'C', b'O', b'M', b'1'..=b'9']
            | [b'L', b'P', b'T', b'1'..=b'9']
    )
}

/// `Note.md` with a label before its extension: `Note 2.md`.
pub(crate) fn numbered_name(name: &str, label: impl std::fmt::Display) -> String {
    let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
    let stem = &stem[..stem.floor_char_boundary(MAX_NAME_BYTES)];
    format!("{stem} {label}{extension}")
}
