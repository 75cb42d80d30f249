//! Bases against the answers recorded from Obsidian, and the bases of a real vault.

use serde_json::{Value, json};
use vaultrun::query::{BaseAddress, Datum, Inquiry, QueryError, WrittenQuery};

use super::shelf::{Shelf, now};
use crate::changes::rig::path;
use crate::support::{files_below, outside_data};

const OBJECTS: &str = "Obsidian's help documents object literals, so they work here";
const EXCEPTIONS: &[(&str, &str)] = &[
    (r#"{"a": 1, "b": 2}.keys()"#, OBJECTS),
    (r#"{"a": 1, "b": 2}.values()"#, OBJECTS),
    (r#"{"a": 1}.isEmpty()"#, OBJECTS),
    (
        "file.backlinks.map(value.toString())",
        "Obsidian lists backlinks in the order in which it happened to index them, and we by path",
    ),
];

/// The record has what Obsidian read from each note, and not its text.
fn note(file: &Value, all: &[Value]) -> String {
    fn property(value: &Value) -> Value {
        match (value, value["value"]["display"]["value"].as_str()) {
            (Value::Array(items), _) => items.iter().map(property).collect(),
            (Value::Object(_), label) => {
                let label = label.map(|label| format!("|{label}")).unwrap_or_default();
                format!("[[{}{label}]]", value["value"]["path"].as_str().unwrap()).into()
            }
            _ => value.clone(),
        }
    }
    let list = |key: &str| file[key].as_array().cloned().unwrap_or_default();
    let mut text = "---\n".to_owned();
    for (key, value) in file["properties"].as_object().unwrap() {
        text += &format!("{key}: {}\n", property(value));
    }
    text += "---\n";
    let in_properties = text.matches("[[").count() + text.matches("](").count();
    let (links, embeds) = (list("links"), list("embeds"));
    let mut written = String::new();
    for (place, link) in links.iter().enumerate().skip(in_properties) {
        let [path, label] = ["path", "display"].map(|key| link[key].as_str().unwrap());
        let mark = if place >= links.len() - embeds.len() {
            "!"
        } else {
            ""
        };
        written += &match label == path.replace('#', " > ") {
            true => format!("{mark}[[{path}]]\n"),
            false => format!("{mark}[[{path}|{label}]]\n"),
        };
    }
    for target in all.iter().filter(|_| links.is_empty()) {
        let mut sources = target["backlinks"].as_array().into_iter().flatten();
        if sources.any(|source| source["path"] == file["path"]) {
            written += &format!("[[{}]]\n", target["path"].as_str().unwrap());
        }
    }
    for tag in list("tags") {
        written += &format!("#{}\n", tag.as_str().unwrap());
    }
    let mut text = text + &written;
    let size = file["size"].as_u64().unwrap() as usize;
    text += &" ".repeat(size.saturating_sub(text.len()));
    text
}

/// The record holds a link as its path.
fn as_recorded(value: &Datum) -> Value {
    match value {
        Datum::Link(link) => link.target().into(),
        other => json!(other),
    }
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn expressions_give_what_obsidian_gives() {
    let record = std::fs::read(outside_data("queries").join("bases.json")).unwrap();
    let record: Value = serde_json::from_slice(&record).unwrap();
    let context = &record["oracle"]["context"];
    let files = context["files"].as_array().unwrap();
    let shelf = Shelf::of(
        files
            .iter()
            .map(|it| (it["path"].as_str().unwrap(), note(it, files))),
    );
    let now: jiff::Timestamp = context["now"].as_str().unwrap().parse().unwrap();
    let now = now.in_tz(context["timezone"].as_str().unwrap()).unwrap();
    let row = context["file"]["path"].as_str().unwrap();
    let evaluate = |expression: &str| -> Result<Value, QueryError> {
        let mut formulas = context["formulas"].clone();
        formulas["it"] = expression.into();
        let base = json!({
            "filters": "file.path == this.file.path",
            "formulas": formulas,
            "views": [{"order": ["formula.it"]}],
        });
        let inquiry = Inquiry::new(&shelf.view, now.clone()).seen_from(Some(path(row)));
        let result = WrittenQuery::Base(base.to_string()).run(&inquiry)?;
        Ok(as_recorded(&result.rows().next().unwrap().cells[0]))
    };

    let cases = record["oracle"]["cases"].as_array().unwrap().iter();
    let diagnostics = record["diagnostics"]["cases"].as_array().unwrap().iter();
    let cases: Vec<_> = (cases.map(|case| (case, &case["expected"])))
        .chain(diagnostics.map(|case| (case, &case["native"]["value"])))
        .collect();
    let mut different = Vec::new();
    for (case, expected) in &cases {
        let expression = case["expression"].as_str().unwrap();
        // What Obsidian cannot parse is recorded as null. We say why instead.
        let is_unparsed = expected.is_null()
            && (!case["knownDivergence"].is_null() || case["native"]["parse"]["type"] == "invalid");
        let ours = evaluate(expression);
        let agrees = match &ours {
            Err(_) => is_unparsed || expected.get("error").is_some(),
            Ok(ours) if case["assertion"] == "range01" => {
                (0.0..1.0).contains(&ours.as_f64().unwrap())
            }
            Ok(ours) => ours == *expected,
        };
        if !agrees {
            println!("{expression}\n  ours {ours:?}\n  theirs {expected}");
            different.push(expression);
        }
    }
    let excepted: Vec<&str> = EXCEPTIONS.iter().map(|(case, _)| *case).collect();
    assert_eq!(different, excepted);
    assert!(different.len() * 50 <= cases.len() && cases.len() == 294);
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn every_view_of_a_real_vault_runs() {
    let (files, shelf) = (
        files_below(&outside_data("kepano")),
        Shelf::copy_of("kepano"),
    );
    let run = |address: &str, this: Option<&str>| {
        let inquiry = Inquiry::new(&shelf.view, now()).seen_from(this.map(path));
        let result = WrittenQuery::BaseFile(BaseAddress::named(address)).run(&inquiry);
        result.unwrap_or_else(|error| panic!("{address}: {error}"))
    };
    let bases: Vec<_> = files.keys().filter(|it| it.ends_with(".base")).collect();
    assert_eq!(bases.len(), 30);
    for base in bases {
        let yaml: Value = serde_yaml::from_slice(&files[base]).unwrap();
        for view in yaml["views"].as_array().unwrap() {
            let address = format!("{base}#{}", view["name"].as_str().unwrap());
            for this in [None, Some("References/Kevin Kelly.md")] {
                let result = run(&address, this);
                println!("{address} {} {:?}", result.rows().count(), result.remarks);
                assert_eq!(result.left_out.first(), None, "{address}");
            }
        }
    }
    let paths = |address, this| json!(run(address, this).paths());
    assert_eq!(
        paths("Books.base#Author", Some("References/Kevin Kelly.md")),
        json!(["References/Out of Control.md"])
    );
    assert_eq!(
        paths("Movies.base", None),
        json!(["References/Blade Runner.md"])
    );
}
