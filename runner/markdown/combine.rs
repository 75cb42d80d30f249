//! Combines the properties of two notes without losing a value.

use serde_json::Value;

use super::error::EditError;
use super::frontmatter::{Properties, frontmatter, property};
use super::properties::{PropertyEdit, edit_properties, tag_list};
use super::section::append;

const LISTS: [&str; 3] = ["tags", "aliases", "cssclasses"];

/// `into` with the properties of `from` that `is_wanted`, and with `alias`. Lists are joined. Where
/// single values differ, that of `into` stays and the other becomes a line of its text. Also gives
/// the names of those.
pub(crate) fn combine_properties(
    into: &str,
    from: &str,
    alias: Option<&str>,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<(String, Vec<String>), EditError> {
    let [own, mut other] = [properties(into)?, properties(from)?];
    if let Some(alias) = alias {
        let (key, aliases) = property(&other, "aliases").unwrap_or(("aliases", &Value::Null));
        let (key, all) = (key.to_owned(), united(aliases, &vec![alias].into()));
        other.insert(key, all);
    }
    let (mut edit, mut differing, mut lines) = (PropertyEdit::default(), Vec::new(), String::new());
    for (name, value) in other.iter().filter(|(name, _)| is_wanted(name)) {
        let Some((key, present)) = property(&own, name) else {
            edit.set.insert(name.clone(), value.clone());
            continue;
        };
        let all = match key.eq_ignore_ascii_case("tags") {
            true => united(&tag_list(present).into(), &tag_list(value).into()),
            false => united(present, value),
        };
        let is_list =
            present.is_array() || value.is_array() || LISTS.contains(&&*key.to_lowercase());
        if is_list || !all.is_array() {
            edit.set.insert(key.to_owned(), all);
        } else {
            let written = value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned);
            lines += &format!("\n- {name}: {}", written.trim().replace('\n', "\n  "));
            differing.push(name.clone());
        }
    }
    let text = append(&edit_properties(into, &edit)?, None, &lines)?;
    Ok((text, differing))
}

fn properties(text: &str) -> Result<Properties, EditError> {
    let found = frontmatter(text).map(|block| block.properties(text));
    Ok((found.transpose().map_err(EditError::BrokenFrontmatter)?).unwrap_or_default())
}

/// `present` if it holds all of `other`, `other` if `present` is empty, and else a list of both.
pub(super) fn united(present: &Value, other: &Value) -> Value {
    let items = |value: &Value| match value {
        Value::Array(items) => items.clone(),
        _ if value.is_null() || value == "" => Vec::new(),
        single => vec![single.clone()],
    };
    let mut all = items(present);
    let count = all.len();
    for item in items(other) {
        if !all.contains(&item) {
            all.push(item);
        }
    }
    match count {
        _ if all.len() == count => present.clone(),
        0 if !present.is_array() => other.clone(),
        _ => all.into(),
    }
}
