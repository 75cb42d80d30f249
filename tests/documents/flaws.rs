//! A file that cannot be read costs one clear error.

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use super::{fixture, found, png, refusal, saying, text_of, tool, use_beside};
use crate::search::files::pdf;
use crate::support::{Response, Sandbox, Server, assert_has, assert_lacks};

/// Its one part claims, and would inflate to, four gigabytes.
fn inflating_docx() -> Vec<u8> {
    let mut bytes = fixture("report.docx");
    let name = memchr::memmem::rfind(&bytes, b"word/document.xml").unwrap();
    bytes[name - 22..name - 18].copy_from_slice(&0xF000_0000_u32.to_le_bytes());
    bytes
}

/// Each conversion writes a new file, so the same files mean that there was none.
fn shelved_files(sandbox: &Sandbox) -> Vec<(u64, i64)> {
    let files = std::fs::read_dir(sandbox.state().join("texts")).unwrap();
    let files = files.map(|file| file.unwrap().metadata().unwrap());
    let mut files: Vec<_> = files.map(|it| (it.ino(), it.mtime_nsec())).collect();
    files.sort_unstable();
    files
}

#[test]
fn a_damaged_locked_or_inflating_file_is_named_and_not_tried_again_until_it_changes() {
    let files = [
        ("locked.pdf", fixture("locked.pdf"), "needs a password"),
        (
            "cut.docx",
            fixture("report.docx")[..3_000].to_vec(),
            "damaged",
        ),
        ("empty.xlsx", Vec::new(), "damaged"),
        (
            "inflating.pdf",
            pdf(&[&vec![b' '; 70_000_000]]),
            "too large when unpacked",
        ),
        (
            "inflating.docx",
            inflating_docx(),
            "too large when unpacked",
        ),
        ("letter.eml", b"\x01\x02".to_vec(), "damaged"),
        ("cut.png", png(99, 99, 1)[..50].to_vec(), "damaged"),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("Plums.md", "Plum jam.");
    for (name, bytes, cause) in &files {
        let said = refusal(sandbox.write(name, bytes), name);
        assert_has(&said, &format!("{name} cannot be read"));
        assert_has(&said, cause);
    }
    let tried = shelved_files(&sandbox);
    assert_eq!(tried.len(), files.len());

    let warnings = sandbox.ok(&["index"]).stderr;
    sandbox.ok(&["run", "--due"]);
    for (name, _, cause) in &files {
        assert_has(&refusal(&sandbox, name), cause);
        assert_eq!(warnings.matches(name).count(), 1, "{warnings}");
        assert_has(&sandbox.status(), name);
    }
    assert_eq!(found(&sandbox, "plum"), ["Plums.md"]);
    assert_eq!(shelved_files(&sandbox), tried);

    sandbox.write("locked.pdf", fixture("libreoffice.pdf"));
    assert_has(&text_of(&sandbox, "locked.pdf"), "first frost");
    sandbox.ok(&["run", "--due"]);
    assert_lacks(&sandbox.status(), "locked.pdf");
}

#[test]
fn a_known_flaw_is_told_from_the_shelf_until_index_is_asked_to_try_again() {
    let sandbox = Sandbox::new();
    text_of(sandbox.write("x.pdf", fixture("pdftex.pdf")), "x.pdf");
    let shelved = std::fs::read_dir(sandbox.state().join("texts"))
        .unwrap()
        .next();
    let shelved = shelved.unwrap().unwrap().path();
    std::fs::write(&shelved, r#"{"Err": "too-demanding"}"#).unwrap();
    assert_has(&refusal(&sandbox, "x.pdf"), "too large");
    sandbox.ok(&["index", "--again"]);
    assert_has(&text_of(&sandbox, "x.pdf"), "first frost");

    std::fs::write(&shelved, "torn").unwrap();
    assert_has(&text_of(&sandbox, "x.pdf"), "first frost");
}

#[test]
fn one_page_that_inflates_does_not_cost_the_others() {
    let page = b"BT /F1 12 Tf (Still here) Tj ET";
    let sandbox = Sandbox::new();
    sandbox.write("x.pdf", pdf(&[page, &vec![b' '; 70_000_000], page]));
    let read = tool(&sandbox, "read", json!({"path": "x.pdf"}));
    assert_eq!(read["by_page"][1]["page"], 3);
    let shown = sandbox.ok(&["tool", "read", r#"{"path": "x.pdf"}"#]).stdout;
    assert_has(&shown, "page 2 cannot be read");
}

#[test]
fn a_job_about_a_locked_file_asks_no_model() {
    let (sandbox, model) = (Sandbox::new(), saying("Done."));
    sandbox
        .use_model(&model)
        .write("In/Scan 1.pdf", fixture("locked.pdf"));
    for properties in ["for-each: In/*.pdf", "for-each: In/*.pdf\nfill: [name]"] {
        let run = sandbox
            .job("Work", properties, "Sum up.")
            .run(&["run", "Work", "--again"]);
        assert_has(&run.exits(1).text(), "needs a password");
    }
    assert_eq!(model.count(), 0);
}

#[test]
fn no_damage_to_any_kind_of_file_stops_the_index() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(19));
    for name in [
        "pdftex.pdf",
        "chromium.pdf",
        "report.doc",
        "report.rtf",
        "yields.xls",
        "talk.pptx",
    ] {
        for number in 0..4 {
            let mut bytes = fixture(name);
            for _ in 0..30 {
                let place = random.usize(..bytes.len());
                bytes[place] = random.u8(..);
            }
            sandbox.write(&format!("{number} {name}"), bytes);
        }
    }
    assert_eq!(sandbox.json(&["index"])["notes"], 24);
    assert_eq!(shelved_files(&sandbox).len(), 24);
}

#[test]
fn a_job_tries_a_locked_blank_or_silent_file_once_until_it_changes() {
    let (sandbox, model) = (Sandbox::new(), saying("Done."));
    let ears = Server::start(|_| Response::json(200, json!({"text": ""})));
    use_beside(&sandbox, &model, &ears, "transcription: other/whisper");
    sandbox
        .write("In/Locked.pdf", fixture("locked.pdf"))
        .write("In/Blank.pdf", pdf(&[b""]))
        .write("In/Pocket.m4a", "rustling")
        .job("Work", "for-each: \"In/*.{pdf,m4a}\"", "Sum up.");
    sandbox.run(&["run", "--due"]);
    sandbox.due_in_days(1);
    assert_eq!(sandbox.status().matches("did not finish").count(), 3);
    assert_eq!((ears.count(), model.count()), (1, 0));

    sandbox.write("In/Locked.pdf", fixture("libreoffice.pdf"));
    sandbox.run(&["run", "--due"]);
    assert_eq!((ears.count(), model.count()), (1, 1));
}

#[test]
fn filing_pays_once_for_a_silent_recording() {
    let (sandbox, model) = (Sandbox::new(), saying("Done."));
    let ears = Server::start(|_| Response::json(200, json!({"text": ""})));
    use_beside(&sandbox, &model, &ears, "transcription: other/whisper");
    sandbox.write("In/Recording 1.m4a", "rustling").job(
        "File",
        "for-each: In/*.m4a\nfill: [name]",
        "",
    );
    sandbox.run(&["run", "--due"]);
    sandbox.due_in_days(1);
    assert_has(&sandbox.status(), "Recording 1");
    assert_eq!((ears.count(), model.count()), (1, 0));
}
