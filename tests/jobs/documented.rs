//! The reference pages list every key and no other, and their examples are valid.

use std::collections::BTreeSet;

use vaultrun::catalog::Selector;
use vaultrun::config::{self, Config};
use vaultrun::jobs::{self, Schedule};

const JOBS: &str = include_str!("../../docs/jobs.md");
const CONFIG: &str = include_str!("../../docs/config.md");
const SCHEDULING: &str = include_str!("../../docs/scheduling.md");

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
    let found: Vec<_> = blocks
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect();
    assert!(!found.is_empty(), "no {language} example");
    found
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
    for example in examples(JOBS, "markdown") {
        super::parse_note(example).expect(example);
    }
    for example in examples(CONFIG, "yaml") {
        Config::parse(example).expect(example);
    }
    for search in rows(JOBS, "Search").iter().flat_map(|row| code(row[0])) {
        Selector::parse(search).expect(search);
    }
    for row in rows(SCHEDULING, "Schedule") {
        for text in code(row[0]) {
            assert_eq!(Schedule::parse(&[text]).expect(text).to_string(), row[1]);
        }
    }
}
