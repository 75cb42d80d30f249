//! Obsidian's markdown as pure functions: parse to byte ranges, edit by range.
//!
//! A note is never written back from parsed values, so an edit changes only its own bytes.

mod active;
mod anchor;
mod blocks;
mod breaks;
pub mod calendar_names;
mod canvas;
mod closers;
mod combine;
mod edit;
mod encoded;
mod error;
mod flow;
mod frontmatter;
mod heading;
mod hunk;
mod inert;
mod inline;
mod lines;
mod link;
mod locate;
mod marked_line;
mod outline;
mod parse;
mod patch;
pub mod plugins;
mod properties;
mod prose;
mod renaming;
mod requests;
mod scalar;
mod section;
mod spoken;
mod texts;
mod transplant;
mod unicode;
mod value;
mod words;
pub mod yaml;
mod yaml_layout;

pub use active::{ActiveContent, active_content_beyond, added_active_content};
pub use anchor::anchors;
pub use breaks::natural_break;
pub use canvas::{
    Canvas, CanvasEdit, CanvasError, CanvasString, CanvasStringKind, EditedCanvas, canvas_strings,
    edit_canvas,
};
pub use combine::combine_properties;
pub use edit::{Replacement, check_frontmatter, replace_unique, splice};
pub use encoded::{SHORTEST_BLOB, encoded_data, without_encoded_data};
pub use error::EditError;
pub use frontmatter::{
    Frontmatter, Properties, aliases_of, frontmatter, properties_of, property, split_frontmatter,
    stray_links, tags_of,
};
pub use heading::{heading_key, without_heading};
pub use hunk::{Hunk, HunkError, HunkLine, apply_hunks};
pub use inert::{fenced, inert, inert_line, inert_report};
pub use inline::is_tag;
pub use lines::{LineIndex, line_ending, with_line_ending};
pub use link::{Link, LinkPlace, LinkSyntax, split_subpath, unbracketed, wikilink_inside};
pub use marked_line::MarkedLine;
pub use outline::Outline;
pub use parse::{Block, Field, Heading, ListItem, Parsed, Tag, Task, parse};
pub use patch::{FilePatch, PatchError, parse_patch};
pub use properties::{PropertyEdit, edit_properties};
pub use prose::Prose;
pub use renaming::Renaming;
pub use requests::{answer_request, open_requests};
pub use section::{
    SectionText, append, prepend, replace_section, section, section_body, section_text,
};
pub use spoken::spoken;
pub use texts::texts_in;
pub use transplant::{NewLine, Transplant, Transplanted};
pub use unicode::{has_one_form, is_composed};
pub use value::{TypedValue, WrittenTime};
pub use words::words;
