use std::cell::Cell;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use vaultrun::catalog::{NoteMeta, Selector, Subject};
use vaultrun::vault::VaultPath;

use crate::support::assert_has;

const NOTE: &str = "---
status: Unread
rating: 10
due date: 2027-03-01
empty:
done: false
categories: [\"[[Books]]\", \"[[People/Ann Lee|Ann]]\"]
tags: [clip/web, 读书]
---
# Flour
Mix the Crème with water. #recipe
mood:: calm

# Oven
- [ ] heat the oven
- [x] buy [[Rye flour]]
";

/// Whether the note, forty days old, matches, and whether its text had to be read.
fn evaluate(query: &str) -> (bool, bool) {
    let path: VaultPath = "Kitchen/Bread notes.md".parse().unwrap();
    let now: Timestamp = "2027-03-01T12:00Z".parse().unwrap();
    let read = Cell::new(false);
    let text = || {
        read.set(true);
        Some(Arc::from(NOTE))
    };
    let modified = now - SignedDuration::from_hours(40 * 24);
    let subject = Subject {
        path: &path,
        modified,
        meta: &NoteMeta::of(&path, NOTE),
        text: &text,
    };
    let selector = Selector::parse(query).unwrap_or_else(|error| panic!("{error}"));
    (selector.matches(&subject, now), read.get())
}

const MATCHING: &[&str] = &[
    "tag:#clip",
    "tag:CLIP/web",
    "—tag:#absent",
    "#recipe",
    "tag:#读书",
    "tag:#clip -[status:done]",
    "[status]",
    "[status:unread]",
    "[Status:\"unread\"]",
    "[status:done OR unread]",
    "[rating:>5]",
    "[rating:<=10]",
    "[rating:>-1]",
    "[due date:<2027-04-01]",
    "[due date:2027]",
    "[empty:null]",
    "[done:false]",
    "[categories:Books]",
    "[categories:[[Books]]]",
    "[categories:\"[[Ann Lee]]\"]",
    "[mood:calm]",
    "[mood::calm]",
    "modified:>30d",
    "modified:<2mo",
    "modified:<2027-02-01",
    "path:kitchen/",
    "file:\"bread notes\"",
    "bread water",
    "\"the cre\u{300}me\"",
    "“with water”",
    "/h[ae]+t/",
    "line:(mix water)",
    "block:(mix calm)",
    "section:(oven buy)",
    "task:oven",
    "task-todo:heat",
    "task-done:[[Rye flour]]",
    "task-todo:\"\"",
    "match-case:Mix",
    "nothing OR (flour -sugar)",
    "[[rye flour]]",
    "tag:(#clip #recipe)",
];

const FAILING: &[&str] = &[
    "tag:#cli",
    "tag:#web",
    "-tag:#clip",
    "[status:read]",
    "[status:\"unr\"]",
    "[stat]",
    "[rating:1]",
    "[rating:<9]",
    "[status:null]",
    "[status:>5]",
    "[categories:[[Book]]]",
    "[missing:null]",
    "modified:<30d",
    "modified:>1y",
    "modified:>2027-02-01",
    "file:kitchen",
    "content:bread",
    "bread sugar",
    "line:(mix calm)",
    "block:(mix oven)",
    "section:(mix buy)",
    "task-done:heat",
    "match-case:mix",
    "nothing OR flour sugar",
    "[[Rye]]",
    "NOT flour",
];

#[test]
fn operators_select_what_they_say() {
    for query in MATCHING {
        assert!(evaluate(query).0, "{query} should match");
    }
    for query in FAILING {
        assert!(!evaluate(query).0, "{query} should not match");
    }
}

#[test]
fn the_text_is_read_only_when_the_answer_depends_on_it() {
    assert_eq!(
        evaluate("tag:#clip [rating:>5] path:Kitchen"),
        (true, false)
    );
    assert_eq!(evaluate("water tag:#other"), (false, false));
    assert_eq!(evaluate("water tag:#clip"), (true, true));
}

#[test]
fn a_search_that_cannot_mean_what_it_says_is_refused() {
    for (query, cause) in [
        ("status:done", "`[status:value]`"),
        ("tags:#clip", "not an operator"),
        ("[status:done", "closing `]`"),
        ("[rating>5]", "`[name:>5]`"),
        ("(a OR b", "closing `)`"),
        ("a)", "closes nothing"),
        ("\"open", "closing `\"`"),
        ("a OR", "missing"),
        ("tag:", "missing"),
        ("- tag:#a", "missing"),
        ("", "missing"),
        ("/(/", "unclosed group"),
        ("modified:30d", "modified:>30d"),
        ("modified:>30", "modified:>30d"),
        ("modified:>3m", "3mo"),
        ("not #private", "write `NOT`"),
        ("#a or tag:b", "write `OR`"),
        ("!#done", "write `-`"),
        ("status != done", "`-[name:value]`"),
        ("-tag:#a, -tag:#b", "comma"),
        ("-#a,#b", "comma"),
        ("-[a], -[b]", "comma"),
        ("-path:'Archive'", "double ones"),
        ("-path:‘Old notes’", "double ones"),
        ("line:(tag:#a)", "inside another"),
        (&"(".repeat(100), "nested"),
        (&"a ".repeat(3000), "longer than"),
    ] {
        assert_has(&Selector::parse(query).expect_err(query).to_string(), cause);
    }
}

/// A query with the answer that its parts imply.
fn query() -> impl Strategy<Value = (String, bool)> {
    let known = |queries: &'static [&str], answer| {
        prop::sample::select(queries).prop_map(move |query| (format!("({query})"), answer))
    };
    prop_oneof![known(MATCHING, true), known(FAILING, false)].prop_recursive(4, 16, 3, |inner| {
        prop_oneof![
            inner
                .clone()
                .prop_map(|(query, answer)| (format!("-{query}"), !answer)),
            (inner.clone(), inner.clone(), inner).prop_map(|(a, b, c)| {
                (format!("({} {} OR {})", a.0, b.0, c.0), (a.1 && b.1) || c.1)
            }),
        ]
    })
}

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn queries_combine_by_boolean_logic((query, answer) in query()) {
        prop_assert_eq!(evaluate(&query).0, answer, "{}", query);
    }

    #[test]
    fn any_text_is_refused_or_is_the_opposite_of_its_negation(
        query in "([\\[\\]()\":/#<>= \\\\-]|OR|tag:|line:|modified:|status|null|é|30d|\\PC){0,12}",
    ) {
        if Selector::parse(&query).is_ok() && Selector::parse(&format!("-({query} )")).is_ok() {
            prop_assert_ne!(evaluate(&query).0, evaluate(&format!("-({query} )")).0);
        }
    }
}
