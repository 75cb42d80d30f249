use std::cell::Cell;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use proptest::prelude::*;
use vaultrun::catalog::{Examined, NoteMeta, SearchedFile, Selector};
use vaultrun::vault::VaultPath;

use crate::support::assert_has;

const NOTE: &str = "---
status: Unread
rating: 10
due date: 2027-03-01
empty:
aliases: []
sleep: {night: {hours: 7}}
met: 2027-02-28T23:30:00Z
done: false
categories: [\"[[Books]]\", \"[[People/Ann Lee|Ann]]\"]
tags: [clip/web, 读书]
---
# Flour
Mix the Crème with water. #recipe
mood:: calm
paid:: 1
paid:: 12.50
next:: [[2027-03-05]]
woke:: 7:30
**Total Paid**:: 4.5
lows:: -3, 2

# Oven
- [ ] heat the oven
- [x] buy [[Rye flour]]
";

/// It is already 1 March there when the note's `met` comes.
fn now() -> ZonedDateTime {
    "2027-03-01T13:00+01:00[Europe/Berlin]".parse().unwrap()
}

/// Whether the note, forty days old, matches, and whether its text had to be read.
fn evaluate(query: &str) -> (bool, bool) {
    let path: VaultPath = "Kitchen/Bread notes.md".parse().unwrap();
    let read = Cell::new(false);
    let text = || {
        read.set(true);
        Some(Arc::from(NOTE))
    };
    let modified = now().timestamp() - SignedDuration::from_hours(40 * 24);
    let subject = SearchedFile {
        path: &path,
        modified,
        meta: &NoteMeta::of(&path, NOTE),
        text: &text,
    };
    let selector = Selector::parse(query).unwrap_or_else(|error| panic!("{error}"));
    (selector.matches(&subject, &now()).unwrap(), read.get())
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
    "[due date:<=today]",
    "[due date:<={{date}}]",
    "[due date:>{{ yesterday }}]",
    "[due date:>=now]",
    "[due date:<2027-04]",
    "[due date:>2026]",
    "[met:today]",
    "[met:2027-03-01]",
    "[met:<now]",
    "[met:<=\"2027-03-01 00:30\"]",
    "[next:>today <7d]",
    "[next:{{date+4d}}]",
    "[woke:<10:00]",
    "[paid:>12]",
    "[paid:12.50]",
    "[rating:=10]",
    "[rating:== 10.0]",
    "[rating:!=9]",
    "[status:=unread]",
    "[status:!=read]",
    "[met:=today]",
    "[lows:-3]",
    "[lows:2]",
    "[total-paid:4.5]",
    "[total-paid:>1]",
    "[due-date]",
    "[sleep.night.hours:>2]",
    "[aliases:EMPTY]",
    "\"water\"",
    "file:\"read no\"",
    "modified:<yesterday",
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
    "[due date:<today]",
    "[due date:<now]",
    "[due date:>-0d]",
    "[met:<today]",
    "[met:>2027-03-01]",
    "[next:<4d]",
    "[next:<=today+3d]",
    "[paid:>13]",
    "[rating:=1]",
    "[rating:!=10]",
    "[missing:!=9]",
    "[status:!=unread]",
    "[lows:3]",
    "[total paid:4]",
    "[total paid:5]",
    "[sleep.hours]",
    "[status:EMPTY]",
    "\"ate\"",
    "\"read\"",
    "modified:>=today",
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
        ("[rating:=>5]", "`>=`"),
        ("[due:<soon]", "neither a number"),
        ("[due:<01/02/2027]", "an ISO date"),
        ("[due:<2027-02-30]", "an ISO date"),
        ("[due:<2027-03-01+7d]", "an ISO date"),
        ("[due:<3m]", "neither"),
        ("[due:<{{title}}]", "neither"),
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
    fn an_answer_changes_only_at_a_turning_point(
        bound in "(<|<=|>|>=)(today|now|7d|-1mo|1mo|now-36h)|tomorrow",
        due in "2027-(01-31|02-28|03-2[789]|03-3[01]|04-30)(|T02:30|T23:59:59Z)",
    ) {
        let path: VaultPath = "a.md".parse().unwrap();
        let meta = NoteMeta::of(&path, &format!("due:: {due}"));
        let subject = SearchedFile { path: &path, modified: Timestamp::UNIX_EPOCH, meta: &meta, text: &|| None };
        let (note, zone) = (Examined::new(&subject), now().time_zone().clone());
        let selector = Selector::parse(&format!("[due:{bound}]")).unwrap();
        let holds = |at: Timestamp| note.matches(&selector, &at.to_zoned_datetime(zone.clone()));
        let mut points = note.turning_points(&selector, &zone);
        points.extend(["2026-01-01T00:00Z", "2028-01-01T00:00Z"].map(|at| at.parse::<Timestamp>().unwrap()));
        points.sort();
        points.dedup();
        let mut turns = 0;
        for pair in points.windows(2) {
            prop_assert_eq!(holds(pair[0]), holds(pair[1] - SignedDuration::from_nanos(1)));
            turns += usize::from(holds(pair[0]) != holds(pair[1]));
        }
        prop_assert!(turns > 0);
    }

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
