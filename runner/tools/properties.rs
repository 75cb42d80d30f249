//! `properties`: set and remove a note's properties and tags.

use serde::Deserialize;

use super::writing::{about, make_lists, report};
use super::{
    Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox, data,
};
use crate::changes::Edit;
use crate::markdown::{self, Properties, PropertyEdit};
use crate::policy::Effect;
use crate::vault::VaultPath;

pub(super) static TOOL: Tool = Tool {
    name: "properties",
    aliases: &["manage_frontmatter", "manage_tags"],
    description: "Change a note's frontmatter properties and tags.",
    parameters: &[
        Parameter::text("path", "").required(),
        Parameter::object("set", "Each replaces the whole value"),
        Parameter::text_list("remove", ""),
        Parameter::text_list("add_tags", ""),
        Parameter::text_list("remove_tags", ""),
    ],
    offer: Offer::Writing,
    run: ToolFunction::Blocking(run),
};

const LONGEST_VALUE: usize = 200;

#[derive(Deserialize)]
struct Args {
    path: String,
    #[serde(flatten)]
    edit: PropertyEdit,
}

fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let Args { path, mut edit } = arguments.parse()?;
    let path = toolbox.find_for(Effect::Edit, &path)?;
    if !path.is_note() {
        return Err(about(&path, "only a markdown note has properties"));
    }
    // No tag holds a comma, so `"a, b"` can only mean two.
    for tags in [&mut edit.add_tags, &mut edit.remove_tags] {
        *tags = tags
            .iter()
            .flat_map(|tag| tag.split(','))
            .map(|tag| tag.trim().trim_start_matches('#').to_owned())
            .collect();
        tags.retain(|tag| !tag.is_empty());
    }
    toolbox.cite_in_properties(&mut edit.set);
    make_lists(&mut edit.set).map_err(|cause| about(&path, cause))?;
    edit.remove.retain(|name| !name.trim().is_empty());
    if edit.is_empty() {
        return Err(about(
            &path,
            "give `set`, `remove`, `add_tags` or `remove_tags`",
        ));
    }

    let unwanted: Vec<String> = edit
        .remove_tags
        .iter()
        .map(|tag| tag.to_lowercase())
        .collect();
    let (before, set) = (properties_of(toolbox, &path)?, edit.set.clone());
    let mut output = report(
        "Changed the properties of",
        &toolbox.draft_mut().edit(&path, Edit::Properties(edit))?,
    );
    let after = properties_of(toolbox, &path)?;
    for name in set.keys().filter(|name| drops_items(name, &before, &after)) {
        output.remark(format!(
            "`set` replaced all of `{name:.60}`, so earlier items are gone."
        ));
    }
    if !unwanted.is_empty() {
        for tag in toolbox
            .view()
            .meta(&path)?
            .tags
            .iter()
            .filter(|tag| unwanted.contains(&tag.to_lowercase()))
        {
            output.remark(format!(
                "#{tag} is still in its text; use `edit` to remove it there."
            ));
        }
    }
    let changes = changes(&before, &after);
    if !changes.is_empty() {
        output.text += &format!("\n{}", data::mark(&[], &changes));
    }
    Ok(output)
}

fn properties_of(toolbox: &Toolbox, path: &VaultPath) -> Result<Properties, ToolError> {
    Ok(markdown::parse(&toolbox.view().text(path)?).properties)
}

fn drops_items(name: &str, before: &Properties, after: &Properties) -> bool {
    let items = |properties| markdown::property(properties, name).and_then(|(_, it)| it.as_array());
    let is_kept = |item| items(after).is_some_and(|kept| kept.contains(item));
    items(before).is_some_and(|old| !old.iter().all(is_kept))
}

/// One line for each property that differs.
fn changes(before: &Properties, after: &Properties) -> String {
    let added = after.keys().filter(|name| !before.contains_key(*name));
    let differs = |name: &&String| before.get(*name) != after.get(*name);
    let line = |name: &String| {
        let [old, new] = [before, after].map(|properties| {
            (properties.get(name)).map_or_else(|| "none".to_owned(), ToString::to_string)
        });
        format!("{name}: {old:.LONGEST_VALUE$} → {new:.LONGEST_VALUE$}\n")
    };
    before
        .keys()
        .chain(added)
        .filter(differs)
        .map(line)
        .collect()
}
