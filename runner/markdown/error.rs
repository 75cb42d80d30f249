//! Why an edit was refused, worded so that a model can correct its call.

use super::yaml::YamlError;

/// An edit that was not made. The caller names the note.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    #[error("there is no heading \"{heading}\"; the headings are: {}", list(.known))]
    NoHeading { heading: String, known: Vec<String> },
    #[error("the heading \"{heading}\" occurs more than once ({}); write it as Parent#Heading", list(.candidates))]
    AmbiguousHeading {
        heading: String,
        candidates: Vec<String>,
    },
    #[error("the text to replace is empty; leave `old` out to append")]
    EmptyMatch,
    #[error("the text to replace was not found; read the note and copy it exactly")]
    NoMatch,
    #[error("the text to replace occurs more than once ({}); include more of it, or give `line`", list(.candidates))]
    AmbiguousMatch { candidates: Vec<String> },
    #[error("the frontmatter is not valid YAML ({0}); repair it first")]
    BrokenFrontmatter(YamlError),
    #[error("the edit would leave invalid frontmatter ({0})")]
    WouldBreakFrontmatter(YamlError),
    #[error("the edit would leave the frontmatter without its `---` lines")]
    WouldUnfenceFrontmatter,
    #[error("\"{0}\" is not a valid tag; use letters, digits, _, - and /, and not digits alone")]
    InvalidTag(String),
    #[error(
        "its lines end in a bare carriage return, which hides its frontmatter; save it with LF or CRLF line endings"
    )]
    BareCarriageReturns,
    #[error("a property needs a name of one line")]
    InvalidName,
    #[error(
        "the property \"{0}\" cannot be changed without disturbing other YAML, such as an anchor; edit its text instead"
    )]
    EntangledProperty(String),
    #[error("\"{0}\" cannot be the name of an inline field; use letters, digits, spaces, _ and -")]
    InvalidField(String),
    #[error("there is no line {0}")]
    NoLine(usize),
    #[error("a line that this change is about has been changed meanwhile")]
    LineChanged,
    #[error("line {0} is in no section, block or list item that can be moved")]
    NothingToMove(usize),
    #[error(
        "the text would not read the same after the move; close any open code block or comment in the two notes"
    )]
    WouldBeMisread,
    #[error("it is a Kanban board or a drawing, which cannot be merged into another note")]
    PluginNote,
}

fn list(items: &[String]) -> String {
    if items.is_empty() {
        "none".to_owned()
    } else {
        items.join("; ")
    }
}
