//! Our parse against Obsidian's own, as the Tasks plugin recorded it.

use std::fs;

use serde_json::{Value, json};
use vaultrun::catalog::{NameIndex, resolve};
use vaultrun::markdown::{LinkPlace, Parsed, parse};

use super::path;
use crate::support::{files_below, outside_data};

fn recordings() -> Vec<Value> {
    let files = fs::read_dir(outside_data("metadata-cache"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let notes = files.filter(|file| {
        file.extension()
            .is_some_and(|extension| extension == "json")
    });
    notes
        .map(|file| serde_json::from_slice(&fs::read(file).unwrap()).unwrap())
        .collect()
}

fn theirs(recording: &Value) -> Value {
    let cache = &recording["cachedMetadata"];
    let each = |name: &str, facts: &dyn Fn(&Value) -> Value| -> Vec<Value> {
        cache[name]
            .as_array()
            .into_iter()
            .flatten()
            .map(facts)
            .filter(|facts| !facts.is_null())
            .collect()
    };
    let start = |item: &Value| item["position"]["start"]["offset"].clone();
    let line = |item: &Value| item["position"]["start"]["line"].clone();
    let link = |link: &Value| json!([link["link"], link["original"], start(link)]);
    let blocks = cache["blocks"]
        .as_object()
        .into_iter()
        .flat_map(|blocks| blocks.values());
    json!({
        "links": each("links", &link),
        "embeds": each("embeds", &link),
        "property links": each("frontmatterLinks", &|link| json!([link["link"], link["original"], link["key"].as_str().unwrap().split('.').next()])),
        "tags": each("tags", &|tag| json!([tag["tag"], start(tag)])),
        "property tags": recording["parseFrontMatterTags"].as_array().cloned().unwrap_or_default(),
        "headings": each("headings", &|heading| json!([heading["heading"], heading["level"], line(heading)])),
        "tasks": each("listItems", &|item| item.get("task").map_or(Value::Null, |status| json!([status, line(item)]))),
        "blocks": blocks.map(|block| json!([block["id"], line(block)])).collect::<Vec<_>>(),
        "properties": cache["frontmatter"].as_object().cloned().unwrap_or_default(),
    })
}

fn ours(text: &str, parsed: &Parsed) -> Value {
    let utf16 = |offset: usize| text[..offset].encode_utf16().count();
    let body_links = |embed: bool| -> Vec<Value> {
        let links = parsed
            .links
            .iter()
            .filter(|link| link.embed == embed && link.place == LinkPlace::Body);
        links
            .map(|link| {
                json!([
                    link.target,
                    text[link.range.clone()],
                    utf16(link.range.start)
                ])
            })
            .collect()
    };
    let property_links = parsed.links.iter().filter_map(|link| match &link.place {
        LinkPlace::Property { name, .. } => {
            Some(json!([link.target, text[link.range.clone()], name]))
        }
        LinkPlace::Body => None,
    });
    json!({
        "links": body_links(false),
        "embeds": body_links(true),
        "property links": property_links.collect::<Vec<_>>(),
        "tags": parsed.tags.iter().map(|tag| json!([format!("#{}", tag.name), utf16(tag.range.start)])).collect::<Vec<_>>(),
        "property tags": vaultrun::markdown::tags_of(&parsed.properties).iter().map(|tag| format!("#{tag}")).collect::<Vec<_>>(),
        "headings": parsed.headings.iter().map(|heading| json!([heading.text, heading.level, heading.line - 1])).collect::<Vec<_>>(),
        "tasks": parsed.tasks.iter().map(|task| json!([task.status, task.line - 1])).collect::<Vec<_>>(),
        "blocks": parsed.blocks.iter().map(|block| json!([block.id, block.line - 1])).collect::<Vec<_>>(),
        "properties": parsed.properties,
    })
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn every_recorded_note_parses_as_in_obsidian() {
    let recordings = recordings();
    assert_eq!(recordings.len(), 89);
    let mut differences = Vec::new();
    let mut counts = std::collections::BTreeMap::new();
    for recording in &recordings {
        let text = recording["fileContents"].as_str().unwrap();
        let ours = ours(text, &parse(text));
        for (kind, expected) in theirs(recording).as_object().unwrap() {
            *counts.entry(kind.clone()).or_insert(0) += expected
                .as_array()
                .map_or_else(|| expected.as_object().unwrap().len(), Vec::len);
            if ours[kind] != *expected {
                differences.push(format!(
                    "{} {kind}\n  ours:     {}\n  Obsidian: {expected}",
                    recording["filePath"], ours[kind]
                ));
            }
        }
    }
    println!("{counts:?}");
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn every_recorded_link_resolves_as_in_obsidian() {
    let recordings = recordings();
    let mut files: Vec<String> = files_below(&outside_data("tasks-demo"))
        .into_keys()
        .filter(|file| !file.starts_with('.'))
        .collect();
    // The copy of the vault holds text only, so its attachments are listed here.
    files.extend(["Test Attachments/a_pdf_file.pdf".to_owned()]);
    let files: NameIndex = files.iter().map(|file| path(file)).collect();
    let mut compared = 0;
    for recording in &recordings {
        let from = path(recording["filePath"].as_str().unwrap());
        for (link, expected) in recording["resolveLinkToPath"].as_object().unwrap() {
            assert_eq!(
                json!(resolve(link, Some(&from), &files)),
                *expected,
                "[[{link}]] in {from}"
            );
            compared += 1;
        }
    }
    assert_eq!(compared, 60);
}
