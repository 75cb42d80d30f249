//! The changes that a model asked for and did not get, whatever its answer says of them.

use serde_json::{Map, Value};

use super::closing;
use super::transcript::CallKind;
use crate::providers::{ToolCall, one_line};
use crate::tools::Tool;

const SHOWN_CHARS: usize = 200;

#[derive(Default)]
pub(super) struct FailedWrites(Vec<Failure>);

struct Failure {
    write: Write,
    /// The file that it named does not exist.
    is_misnamed: bool,
    error: String,
}

struct Write {
    tool: String,
    turn: u32,
    /// The file as the model wrote it, if the arguments tell.
    file: Option<String>,
    other_arguments: Map<String, Value>,
}

impl FailedWrites {
    /// Takes the outcome of any call.
    pub(super) fn note(&mut self, call: &ToolCall, turn: u32, kind: CallKind, error: Option<&str>) {
        let Some(write) = Write::of(call, turn, kind) else {
            return;
        };
        // A further try stands in for the earlier one, whether it works or not.
        self.0.retain(|failure| {
            !failure.is_tried_again_by(&write)
                || (error.is_some() && failure.write.tool != write.tool)
        });
        self.0.extend(error.map(|error| Failure {
            write,
            is_misnamed: kind == CallKind::Misnamed,
            error: error.to_owned(),
        }));
    }

    pub(super) fn sentences(&self) -> Vec<String> {
        let sentence = |Failure { write, error, .. }: &Failure| {
            let file =
                (write.file.as_ref()).map(|file| format!(" on {}", one_line(file, SHOWN_CHARS)));
            let (file, error) = (file.unwrap_or_default(), error.trim_end_matches('.'));
            format!("`{}`{file} failed: {error}.", write.tool)
        };
        self.0.iter().map(sentence).collect()
    }
}

impl Failure {
    /// A call of the same turn was made before the model knew of the failure.
    fn is_tried_again_by(&self, later: &Write) -> bool {
        let failed = &self.write;
        let has_same_aim = match (failed.tool.as_str(), later.tool.as_str()) {
            ("create" | "properties", "edit") | ("edit", "create" | "properties") => {
                failed.tool != "properties" || later.other_arguments.contains_key("old")
            }
            ("patch", other) | (other, "patch") => Tool::named(other).is_some(),
            (failed, later) => failed == later,
        };
        let has_same_file = match (&failed.file, &later.file) {
            (Some(failed), Some(later)) => name_of(failed) == name_of(later),
            _ => true,
        };
        let mends_name = self.is_misnamed && failed.other_arguments == later.other_arguments;
        later.turn > failed.turn && has_same_aim && (has_same_file || mends_name)
    }
}

impl Write {
    fn of(call: &ToolCall, turn: u32, kind: CallKind) -> Option<Self> {
        let mut arguments = serde_json::from_str(&call.arguments).unwrap_or_default();
        closing::strip(&call.name, &mut arguments);
        let mut arguments: Map<String, Value> =
            serde_json::from_value(arguments).unwrap_or_default();
        let tool = match (Tool::named(&call.name), kind) {
            (Some(tool), _) if tool.offer.writes() => tool.name,
            // One of a large set of MCP tools is called through another, by its name.
            (None, CallKind::FailedOutside | CallKind::Changed) if !call.name.contains("__") => {
                arguments.get("name")?.as_str()?
            }
            (None, CallKind::FailedOutside | CallKind::Changed) => &call.name,
            _ => return None,
        };
        let tool = one_line(tool, SHOWN_CHARS);
        let file = ["path", "from"]
            .iter()
            .find_map(|key| arguments.remove(*key));
        Some(Self {
            tool,
            turn,
            file: file.and_then(|file| Some(file.as_str()?.to_owned())),
            other_arguments: arguments,
        })
    }
}

/// The same for a path, a bare name and a wikilink, and for a name without its forbidden characters.
fn name_of(file: &str) -> String {
    let name = file.trim_matches(['[', ']', '/', ' ']).rsplit('/').next();
    let name = name.unwrap_or_default().trim_end_matches(".md");
    name.to_lowercase().matches(char::is_alphanumeric).collect()
}
