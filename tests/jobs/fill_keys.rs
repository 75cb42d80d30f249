use vaultrun::jobs::{Confidence, FillTarget};

use super::{job, parse_note};
use crate::support::assert_has;

#[test]
fn fields_are_read_however_they_are_typed() {
    for keys in [
        "fill: [folder, tags, \"status (todo | done)\"]",
        "fill: [Folder, Tags, status (todo, done)]",
        "fill: folder, tags, status (todo|done)",
        "fill:\n  - folder\n  - tags\n  - status [todo | done]",
        "fill:\n  - folder\n  - tag\n  - status: [todo, done]",
    ] {
        assert_eq!(
            job(&format!("for-each: Inbox\nallow-new: TAGS\n{keys}")).when(),
            "at once, for each new note in Inbox, once; fills folder, tags (new values too), \
             status (todo | done), by itself when 90% sure",
            "{keys}"
        );
    }
    let keys =
        "fill: [name, \"folder (Garden/ | /)\", \"tags (#a | b/c)\", \"up ([[A|a]], [[B]])\"]";
    let fields = job(keys).fill.unwrap().fields;
    assert_eq!(fields[0].target, FillTarget::Name);
    assert_eq!(fields[1].choices, ["Garden", "/"]);
    assert_eq!(fields[2].choices, ["a", "b/c"]);
    assert_eq!(fields[3].choices, ["[[A|a]]", "[[B]]"]);
}

#[test]
fn a_confidence_is_a_share_or_a_percentage() {
    for written in ["75%", "75 %", "75", "0.75", "\"0,75\""] {
        let job = job(&format!("fill: folder\nconfidence: {written}"));
        assert_eq!(job.fill.unwrap().confidence, Confidence(0.75), "{written}");
    }
}

#[test]
fn a_filing_job_needs_no_body_and_other_jobs_keep_their_own_properties() {
    assert!(parse_note("---\nfill: folder\n---\n").is_ok());
    assert!(job("confidence: high\nfile: a\nfilm: b").fill.is_none());
}

#[test]
fn each_mistake_names_its_line_and_the_fix() {
    for (keys, expected) in [
        ("fill: [tags, Tags]", "names `tags` twice"),
        ("fill: \"status (a | b\"", "is not closed"),
        ("fill: \"status (a | )\"", "choices of 1 to 100 characters"),
        ("fill: \"(a | b)\"", "names no field"),
        ("fill:\n  - status: todo", "names no field"),
        ("fill: \"name (a | b)\"", "`name` takes no choices"),
        ("fill: \"tags (a b | c)\"", "`a b` cannot be a tag"),
        ("fill: \"folder (../a | b)\"", "../a"),
        ("fill: [a,b,c,d,e,f,g,h,i,j,k,l,m]", "more than 12 fields"),
        ("confidence: 120%\nfill: tags", "from 0% to 100%"),
        ("confidence: NaN\nfill: tags", "from 0% to 100%"),
        ("allow-new: true\nfill: tags", "such as `allow-new: [tags]`"),
        ("allow-new: a\nfill: a (b | c)", "has fixed choices"),
        ("allow-new: tags", "Add `fill`"),
        ("gather: Inbox\nfill: tags", "Use `for-each`"),
        ("output: a\nfill: tags", "cannot have `output`"),
        ("allowed-tools: read\nfill: tags", "uses no tools"),
        ("fil: tags", "Did you mean `fill`?"),
    ] {
        let problems = parse_note(&format!("---\n{keys}\n---\nx")).expect_err(keys);
        assert_eq!(problems[0].line, 2, "{keys}");
        assert_has(&problems[0].in_file("job"), expected);
    }
}
