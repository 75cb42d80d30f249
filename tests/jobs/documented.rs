//! The reference pages list every key and no other, their examples are valid, and their links resolve.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use vaultrun::catalog::Selector;
use vaultrun::config::{self, Config};
use vaultrun::jobs::{self, Schedule};

const JOBS: &str = include_str!("../../docs/jobs.md");
const CONFIG: &str = include_str!("../../docs/config.md");
const SCHEDULING: &str = include_str!("../../docs/scheduling.md");
const QUERIES: &str = include_str!("../../docs/queries.md");
const GUIDE: &str = include_str!("../../docs/guide.md");
const COOKBOOK: &str = include_str!("../../docs/cookbook.md");

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn markdown_files(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(ROOT).join(folder)).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .collect()
}

/// The path and text of each page of the manual.
fn pages() -> Vec<(PathBuf, String)> {
    let front = ["README.md", "CHANGELOG.md"].map(|name| Path::new(ROOT).join(name));
    let paths = front.into_iter().chain(markdown_files("docs"));
    paths
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let mut events = Parser::new(page);
    let mut anchors = Vec::new();
    while events.any(|event| matches!(event, Event::Start(Tag::Heading { .. }))) {
        let title: String = (events.by_ref())
            .take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_))))
            .filter_map(|event| match event {
                Event::Text(text) | Event::Code(text) => Some(text.to_lowercase()),
                _ => None,
            })
            .collect();
        let is_dropped = |c: char| !c.is_alphanumeric() && !" -_".contains(c);
        anchors.push(title.replace(is_dropped, "").replace(' ', "-"));
    }
    anchors
}

/// The cells of each row of the tables whose first column has this heading.
fn rows<'a>(page: &'a str, heading: &str) -> Vec<Vec<&'a str>> {
    let tables = page
        .split("\n\n")
        .filter(|block| block.starts_with(&format!("| {heading} |")));
    let rows = tables.flat_map(|table| table.lines().skip(2));
    let rows: Vec<_> = rows
        .map(|row| row.split('|').skip(1).map(str::trim).collect())
        .collect();
    assert!(!rows.is_empty(), "no table of {heading}");
    rows
}

fn code(cell: &str) -> impl Iterator<Item = &str> {
    cell.split('`').skip(1).step_by(2)
}

fn examples<'a>(page: &'a str, language: &'a str) -> Vec<&'a str> {
    let blocks = page.split("```").skip(1).step_by(2);
    blocks
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

#[test]
fn each_key_has_a_row() {
    for (page, keys) in [(JOBS, jobs::KEYS), (CONFIG, config::KEYS)] {
        let documented: BTreeSet<_> = rows(page, "Key")
            .iter()
            .flat_map(|row| code(row[0]))
            .collect();
        assert_eq!(documented, keys.iter().copied().collect());
    }
}

#[test]
fn each_listed_key_is_one_that_is_read() {
    for key in jobs::KEYS {
        let problems =
            super::parse_note(&format!("---\n{key}: [{{a: b}}, {{c: d}}]\n---\nx")).expect_err(key);
        assert!(!problems[0].cause.contains("no key"), "{problems:?}");
    }
    for key in config::KEYS {
        Config::parse(&format!("{key}:")).expect(key);
    }
}

#[test]
fn the_stated_defaults_change_nothing() {
    let without_lines = |keys: &str| {
        let job = format!("{:?}", super::job(&format!("output: a\n{keys}")));
        regex::Regex::new(r"hash: \w+|lines: .*")
            .unwrap()
            .replace_all(&job, "")
            .into_owned()
    };
    let defaults = |page| {
        let literal = rows(page, "Key")
            .into_iter()
            .filter(|row| row[1].starts_with('`') && row[1].ends_with('`'));
        let single = literal.filter(|row| code(row[1]).count() == 1);
        single
            .map(|row| format!("{}: {}", row[0].trim_matches('`'), row[1].trim_matches('`')))
            .collect::<Vec<_>>()
    };
    for line in defaults(JOBS) {
        assert_eq!(without_lines(&line), without_lines("tags: a"), "{line}");
    }
    for line in defaults(CONFIG) {
        assert_eq!(
            format!("{:?}", Config::parse(&line)),
            format!("{:?}", Config::parse("")),
            "{line}"
        );
    }
}

#[test]
fn the_examples_are_read_as_the_pages_say() {
    for page in [JOBS, GUIDE, COOKBOOK] {
        assert!(!examples(page, "markdown").is_empty());
    }
    assert!(!examples(CONFIG, "yaml").is_empty());
    for (_, page) in pages() {
        for example in examples(&page, "markdown") {
            super::parse_note(example).expect(example);
        }
    }
    for page in [CONFIG, GUIDE, COOKBOOK] {
        for example in examples(page, "yaml") {
            Config::parse(example).expect(example);
        }
    }
    for search in rows(QUERIES, "Search").iter().flat_map(|row| code(row[0])) {
        Selector::parse(search).expect(search);
    }
    for row in rows(SCHEDULING, "Schedule") {
        for text in code(row[0]) {
            assert_eq!(Schedule::parse(&[text]).expect(text).to_string(), row[1]);
        }
    }
}

#[test]
fn the_manual_names_each_example_job() {
    for path in markdown_files("jobs-examples") {
        let name = format!("**{}**", path.file_stem().unwrap().display());
        assert!(COOKBOOK.contains(&name) || GUIDE.contains(&name), "{name}");
    }
}

#[test]
fn each_link_and_anchor_resolves() {
    let mut broken = Vec::new();
    for (path, page) in pages() {
        for event in Parser::new_ext(&page, Options::ENABLE_TABLES) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            if dest_url.contains("://") {
                continue;
            }
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = match file {
                "" => path.clone(),
                file => path.parent().unwrap().join(file),
            };
            let resolves = match anchor {
                "" => target.exists(),
                anchor => fs::read_to_string(&target)
                    .is_ok_and(|text| anchors(&text).iter().any(|it| it == anchor)),
            };
            if !resolves {
                broken.push(format!("{}: {dest_url}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
