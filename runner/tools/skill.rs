//! `skill`: loads a skill's instructions, or one of the files that come with it.

use serde::Deserialize;
use serde_json::json;

use super::paging::{PAGE, Page};
use super::parameter::filled;
use super::{Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox};
use crate::jobs::{Skill, SkillError, Skills};
use crate::providers::one_line;
use crate::vault::VaultPath;

pub(super) static TOOL: Tool = Tool {
    name: "skill",
    aliases: &["run_skill"],
    description: "Load a skill that fits the job and follow it, or read one of its files.",
    parameters: &[
        Parameter::text("name", "").required(),
        Parameter::text("file", ""),
        PAGE,
    ],
    offer: Offer::WhenNamed,
    run: ToolFunction::Blocking(run),
};

/// The list goes out with every request. What does not fit is found through `tool_search`.
const LISTING_BYTES: usize = 2_000;
const LISTED_CHARS: usize = 200;
/// Instructions are of little use in pieces, so they get this many pages at once.
const PAGES_AT_ONCE: usize = 3;

/// The skills as one run sees them.
pub(crate) struct SkillSet {
    pub skills: Skills,
    /// By their own names: those that the prompt holds already.
    pub loaded: Vec<String>,
    /// Whether the model may load others.
    pub is_open: bool,
    /// What the run is about, for the skills that have `paths`.
    pub notes: Vec<VaultPath>,
    pub input: String,
}

impl SkillSet {
    /// A skill as a model gets it. It is the owner's instruction, so it is not marked as data.
    pub(crate) fn present(&self, skill: &Skill) -> String {
        let files = self.skills.files_of(skill);
        let files = match files.is_empty() {
            true => String::new(),
            false => format!("\nIts files, which `skill` reads: {}", files.join(", ")),
        };
        format!(
            "<skill name={:?}>\n{}{files}\n</skill>",
            skill.name,
            skill.instructions(&self.input)
        )
    }

    /// Those that the model may load.
    pub(super) fn on_offer(&self) -> impl Iterator<Item = &Skill> {
        (self.skills.valid.iter()).filter(|skill| {
            self.is_open && !skill.by_name_only && !self.loaded.contains(&skill.name)
        })
    }

    pub(super) fn has_more_to_load(&self) -> bool {
        let has_files = |name: &String| {
            self.skills
                .find(name)
                .is_ok_and(|skill| !self.skills.files_of(skill).is_empty())
        };
        self.lines().next().is_some() || self.loaded.iter().any(has_files)
    }

    pub(super) fn is_large(&self) -> bool {
        self.lines().map(|line| line.len()).sum::<usize>() > LISTING_BYTES
    }

    pub(super) fn listing(&self) -> String {
        let mut listing = String::new();
        for line in self.lines() {
            if listing.len() + line.len() > LISTING_BYTES {
                return listing + "\ntool_search finds more.";
            }
            listing += &line;
        }
        listing
    }

    /// First those whose `paths` single this run out.
    fn lines(&self) -> impl Iterator<Item = String> {
        let mut suitable: Vec<&Skill> = self
            .on_offer()
            .filter(|skill| skill.suits(&self.notes))
            .collect();
        suitable.sort_by_key(|skill| skill.paths.is_empty());
        suitable.into_iter().map(|skill| {
            format!(
                "\n{}: {}",
                skill.name,
                one_line(&skill.description, LISTED_CHARS)
            )
        })
    }

    fn find(&self, name: &str, is_for_template: bool) -> Result<&Skill, ToolError> {
        let is_open = self.is_open || is_for_template;
        let is_usable =
            |skill: &Skill| self.loaded.contains(&skill.name) || (is_open && !skill.by_name_only);
        match self.skills.find(name) {
            Ok(skill) if is_usable(skill) => Ok(skill),
            Err(broken @ SkillError::Broken(_)) if is_open => Err(ToolError::failed(broken)),
            _ => {
                let usable = self.skills.valid.iter().filter(|skill| is_usable(skill));
                let names: Vec<&str> = usable.map(|skill| skill.name.as_str()).collect();
                let names = if names.is_empty() {
                    "none".to_owned()
                } else {
                    one_line(&names.join(", "), 1_000)
                };
                Err(ToolError::Failed(format!(
                    "there is no skill `{name:.60}` here. Available: {names}"
                )))
            }
        }
    }
}

#[derive(Deserialize)]
struct Args {
    name: String,
    file: Option<String>,
    page: Option<usize>,
}

fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let args: Args = arguments.parse()?;
    let set = toolbox
        .reach
        .skills
        .as_deref()
        .ok_or_else(|| ToolError::failed("there are no skills here"))?;
    let skill = set.find(&args.name, toolbox.is_templates_call())?;
    let file = filled(&args.file).filter(|file| !file.eq_ignore_ascii_case("SKILL.md"));
    let text = match file {
        Some(file) => set
            .skills
            .read_file(skill, file)
            .map_err(ToolError::failed)?,
        None => set.present(skill),
    };
    let page = Page::of_text(
        &text,
        args.page,
        toolbox.limits.page.saturating_mul(PAGES_AT_ONCE),
    )?;
    let shown = &text[page.range.clone()];
    let value =
        json!({"name": skill.name, "description": skill.description, "file": file, "text": shown});
    Ok(ToolOutput::new(
        value,
        format!("{shown}\n{}", page.more()).trim_end(),
    ))
}
