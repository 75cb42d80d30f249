//! Dataview against the recorded results of the plugin itself, and on the queries of real vaults.

use std::collections::HashMap;

use regex::Regex;
use serde_json::{Value, json};
use vaultrun::query::{Datum, QueryResult, ResultRow, dataview};

use super::shelf::{Shelf, recorded};

/// The cases that differ, each with its reason.
const EXCEPTIONS: &[(&[u64], &str)] = &[
    (
        &[105, 106],
        "Two columns have one name, and the plugin shows the last one's values in both",
    ),
    (
        &[112],
        "A note has one tag in two letter cases, and the catalogue keeps one",
    ),
    (
        &[327],
        "A task's text is its `visual` here, as in the plugin's markdown but not in its values",
    ),
    (
        &[398],
        "An unknown function is an error even where there is no row",
    ),
    (
        &[910],
        "The plugin overlooks a field whose key is only an emoji, unless it is in brackets",
    ),
    (
        &[961],
        "`ctime` is the `created` property where there is one",
    ),
    (&[980], "The plugin reads fields inside code blocks"),
];

fn link(path: &str, subpath: Option<&str>, display: Option<&str>, embed: bool) -> Value {
    let path = path.strip_suffix(".md").unwrap_or(path);
    let name = path.rsplit('/').next().unwrap();
    let usual = subpath.map_or(name.to_owned(), |it| {
        format!("{name} > {}", it.trim_start_matches('^'))
    });
    json!(format!(
        "link {path} {subpath:?} {} {embed}",
        display.unwrap_or(&usual)
    ))
}

fn duration(parts: &[f64]) -> Value {
    let parts: Vec<f64> = (parts.iter().map(|it| (it * 1000.0).round() / 1000.0 + 0.0)).collect();
    json!(format!("duration {parts:?}"))
}

fn ours(value: &Datum) -> Value {
    match value {
        Datum::Number(number) if !number.is_finite() => json!({"$number": value.to_string()}),
        Datum::Number(number) => json!(number + 0.0),
        Datum::Date(date) => json!({"$date": date.time.strftime("%FT%T%.3f%:z").to_string()}),
        Datum::Duration(lapse) => {
            let mut parts = lapse.parts();
            parts[6] += parts[7] / 1000.0;
            duration(&parts[..7])
        }
        Datum::Link(it) => link(
            &it.path,
            it.subpath.as_deref(),
            it.display.as_deref(),
            it.embed,
        ),
        Datum::Address { .. } => json!({"$widget": value.to_string()}),
        Datum::List(items) => items.iter().map(ours).collect(),
        Datum::Object(entries) => {
            (entries.iter().map(|(key, it)| (key.clone(), ours(it)))).collect()
        }
        plain => json!(plain),
    }
}

fn theirs(value: &Value) -> Value {
    let text = |key: &str| value[key].as_str();
    if let Some(path) = text("$link") {
        let mark = if text("kind") == Some("block") {
            "^"
        } else {
            ""
        };
        let subpath = text("subpath").map(|subpath| format!("{mark}{subpath}"));
        return link(
            path,
            subpath.as_deref(),
            text("display"),
            value["embed"] == true,
        );
    }
    if let Some(iso) = text("$duration") {
        let [y, m, w, d, h, s] =
            ["Y", "M", "W", "D", "H", "S"].map(|it| format!("(?:([-.0-9]+){it})?"));
        let form = Regex::new(&format!("^P{y}{m}{w}{d}T?{h}{m}{s}$")).unwrap();
        let parts = form.captures(iso).unwrap();
        let parts = parts
            .iter()
            .skip(1)
            .map(|it| it.map_or(0.0, |it| it.as_str().parse().unwrap()));
        return duration(&parts.collect::<Vec<_>>());
    }
    match value {
        _ if text("$date").is_some() => {
            json!({"$date": text("$date").unwrap().replace('Z', "+00:00")})
        }
        _ if text("$item").is_some() => json!([
            value["$item"],
            value["line"],
            value["status"],
            value["text"]
        ]),
        Value::Number(number) => json!(number.as_f64()),
        Value::Array(items) => items.iter().map(theirs).collect(),
        Value::Object(entries) => {
            (entries.iter().map(|(key, it)| (key.clone(), theirs(it)))).collect()
        }
        plain => plain.clone(),
    }
}

/// Each task after the keys of its groups.
fn their_tasks(values: &Value, keys: &[Value], rows: &mut Vec<Value>) {
    for value in values.as_array().unwrap() {
        match value.get("rows") {
            Some(inner) => their_tasks(inner, &[keys, &[theirs(&value["key"])]].concat(), rows),
            None => rows.push(json!([keys, theirs(value)])),
        }
    }
}

fn their_rows(case: &Value) -> Vec<Value> {
    let mut rows = Vec::new();
    let values = case["values"].as_array().unwrap().iter();
    match case["type"].as_str().unwrap() {
        "task" => their_tasks(&case["values"], &[], &mut rows),
        "calendar" => rows.extend(values.map(|it| theirs(&json!([it["link"], it["date"]])))),
        "list" => rows.extend(values.map(|it| match it.get("$key") {
            Some(key) => theirs(&json!([key, it["$value"]])),
            None => theirs(&json!([it])),
        })),
        _ => rows.extend(values.map(theirs)),
    }
    rows
}

fn our_rows(case: &Value, result: &QueryResult) -> Vec<Value> {
    let cells = |row: &ResultRow| row.cells.iter().map(ours).collect::<Value>();
    if case["type"] != "task" {
        return result.rows().map(cells).collect();
    }
    let groups = result.groups.iter().flat_map(|group| {
        let tasks = group.rows.iter().filter(|row| row.depth == 0);
        tasks.map(|row| {
            let [status, text, path, line] = &row.cells[..] else {
                panic!("{row:?}");
            };
            let keys: Value = group.names.iter().map(ours).collect();
            json!([
                keys,
                [path, line.as_number().unwrap() as u64 - 1, status, text]
            ])
        })
    });
    groups.collect()
}

fn sorted(value: Value, depth: usize) -> Value {
    match value {
        Value::Array(items) if depth > 0 => {
            let mut items: Vec<Value> =
                (items.into_iter().map(|it| sorted(it, depth - 1))).collect();
            items.sort_by_cached_key(Value::to_string);
            items.into()
        }
        other => other,
    }
}

/// Our answer and the plugin's, in one form.
fn answers(shelf: &Shelf, case: &Value) -> (Value, Value) {
    let origin = case["origin"].as_str().unwrap();
    let fails = case.get("error").is_some();
    let answers = match case["expression"].as_str() {
        Some(expression) => dataview::inline(expression, &shelf.inquiry(origin))
            .map(|value| (ours(&value), theirs(&case["value"]))),
        None => (shelf.dataview(case["query"].as_str().unwrap(), origin)).map(|result| {
            if fails || (case["type"] == "table" && json!(result.columns) != case["headers"]) {
                return (json!(result.columns), case["headers"].clone());
            }
            let in_order = |rows: Vec<Value>| match case["order"].as_str() {
                Some("count") => json!(rows.len()),
                Some("rows") => sorted(rows.into(), 1),
                Some("deep") => sorted(rows.into(), usize::MAX),
                _ => rows.into(),
            };
            (
                in_order(our_rows(case, &result)),
                in_order(their_rows(case)),
            )
        }),
    };
    match answers {
        Ok((ours, _)) if fails => (ours, json!("an error")),
        Ok(answers) => answers,
        Err(error) if fails => (json!(error.line.is_some()), json!(true)),
        Err(error) => (json!(error.to_string()), json!("no error")),
    }
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn the_recorded_cases_agree() {
    let (cases, mut shelves, mut differing) =
        (recorded("dataview.jsonl"), HashMap::new(), Vec::new());
    for case in &cases {
        let vault = case["vault"].as_str().unwrap();
        let shelf = shelves.entry(vault).or_insert_with(|| match vault {
            "vault" => Shelf::copy_of("queries/vault"),
            real => Shelf::copy_of(real),
        });
        let (ours, theirs) = answers(shelf, case);
        if ours != theirs {
            let mut pairs = (ours.as_array().into_iter().flatten())
                .zip(theirs.as_array().into_iter().flatten());
            let (ours, theirs) = pairs.find(|(a, b)| a != b).unwrap_or((&ours, &theirs));
            let asked = case.get("query").unwrap_or(&case["expression"]);
            let (ours, theirs) = (ours.to_string(), theirs.to_string());
            println!(
                "{} {asked}\n  ours   {ours:.400}\n  theirs {theirs:.400}",
                case["id"]
            );
            differing.push(case["id"].as_u64().unwrap());
        }
    }
    let mut excepted: Vec<u64> = EXCEPTIONS
        .iter()
        .flat_map(|(ids, _)| *ids)
        .copied()
        .collect();
    excepted.sort_unstable();
    assert_eq!(differing, excepted);
    assert!(differing.len() * 50 <= cases.len());
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn the_queries_of_real_vaults_run() {
    let mut count = 0;
    for vault in ["knowledge-garden", "tasks-demo", "kepano"] {
        let shelf = Shelf::copy_of(vault);
        for (note, query) in shelf.blocks("dataview") {
            if let Err(error) = shelf.dataview(&query, &note) {
                panic!("{vault}/{note}: {error}\n{query}");
            }
            count += 1;
        }
    }
    assert!(count > 35, "{count}");
}
