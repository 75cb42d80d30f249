//! Documents in `search`, `match` and `fill`.

use serde_json::json;
use vaultrun::store::Lock;

use super::{fixture, found, places, refusal, saying, shelved_count, tool, vault_with};
use crate::search::files::pdf;
use crate::support::{Sandbox, ScriptedModel, Turn, assert_has, assert_lacks, wait_until};

fn pages(texts: &[&str]) -> Vec<u8> {
    let pages = Vec::from_iter(
        texts
            .iter()
            .map(|text| format!("BT /F1 12 Tf ({text}) Tj ET")),
    );
    pdf(&Vec::from_iter(pages.iter().map(String::as_bytes)))
}

#[test]
fn a_hit_names_its_page_or_heading_and_is_cited_so() {
    let sandbox = vault_with(&["yields.xlsx"]);
    sandbox
        .write(
            "Papers/Tides.pdf",
            pages(&["Waves", "", "The barrage yields 240 MW"]),
        )
        .write("Export.csv", b"name;town\nMarmot;K\xf6ln\n")
        .ok(&["index"]);
    let hits = sandbox.json(&["search", "barrage"]);
    assert_eq!(places(&hits), ["Papers/Tides.pdf#page=3"]);
    assert_lacks(hits[0]["excerpt"].as_str().unwrap(), "Waves");
    assert_eq!(found(&sandbox, "salsify"), ["yields.xlsx#Seeds"]);
    assert_eq!(found(&sandbox, "Köln"), ["Export.csv"]);

    let matches = tool(
        &sandbox,
        "match",
        json!({"pattern": "240 mw|salsify", "regex": true}),
    );
    assert_eq!(
        places(&matches),
        ["Papers/Tides.pdf#page=3", "yields.xlsx#Seeds"]
    );
    assert_eq!(matches[0]["line"], 1);

    let model = ScriptedModel::playing([
        Turn::call("search", json!({"query": "barrage"})),
        Turn::say("Much [E1]."),
    ]);
    sandbox
        .use_model(&model)
        .job("Ask", "output: Answer", "How much?")
        .ok(&["run", "Ask"]);
    assert_has(
        &sandbox.read("Answer.md"),
        "Much [[Papers/Tides.pdf#page=3]].",
    );
}

#[test]
fn search_follows_a_document_that_is_moved_changed_or_deleted() {
    let sandbox = Sandbox::new();
    sandbox.write("A.pdf", pages(&["otter"])).ok(&["index"]);
    std::fs::rename(sandbox.vault().join("A.pdf"), sandbox.vault().join("B.pdf")).unwrap();
    assert_eq!(found(&sandbox, "otter"), ["B.pdf#page=1"]);
    assert_eq!(shelved_count(&sandbox), 1);

    sandbox.write("B.pdf", pages(&["badger"]));
    assert!(found(&sandbox, "otter").is_empty());
    wait_until("searches to read it", || {
        found(&sandbox, "badger") == ["B.pdf#page=1"]
    });
    sandbox.remove("B.pdf");
    assert!(found(&sandbox, "badger").is_empty());
}

#[test]
fn neither_a_search_nor_a_run_waits_while_documents_are_being_read() {
    let (sandbox, model) = (Sandbox::new(), saying("Done."));
    sandbox.write("Otter.md", "An otter.").ok(&["index"]);
    sandbox
        .write("A.pdf", pages(&["otter"]))
        .write("B.pdf", pages(&["otters"]));
    let _reading = Lock::try_take(&sandbox.state(), "documents")
        .unwrap()
        .unwrap();

    let search = sandbox.ok(&["search", "otter", "--json"]);
    assert_eq!(places(&search.json()), ["Otter.md"]);
    assert_has(&search.stderr, "2 are yet to be read");
    let matched = sandbox.ok(&["tool", "match", r#"{"pattern": "otter"}"#]);
    assert_has(&matched.stdout, "2 are yet to be read");

    sandbox
        .use_model(&model)
        .job("Sum", "", "Sum up ![[A.pdf]].")
        .ok(&["run", "Sum"]);
    assert_has(&model.chats()[0].prompt(), "otter");
    let in_one = tool(
        &sandbox,
        "match",
        json!({"pattern": "otter", "folder": "B.pdf"}),
    );
    assert_eq!(places(&in_one), ["B.pdf#page=1"]);
}

#[test]
fn a_search_takes_in_only_a_part_of_a_large_library() {
    let sandbox = Sandbox::new();
    for number in 0..3 {
        let name = format!("{number}.txt");
        sandbox.write(&name, format!("otter {number} {}", ". ".repeat(1_100_000)));
        tool(
            &sandbox,
            "match",
            json!({"pattern": "otter", "folder": name}),
        );
    }
    let first = sandbox.ok(&["search", "otter", "--json"]);
    assert_eq!(places(&first.json()), ["0.txt"]);
    assert_has(&first.stderr, "2 are yet to be read");
    assert_eq!(sandbox.json(&["index"])["indexed"], 2);
}

#[test]
fn watch_reads_new_documents_by_itself() {
    let sandbox = vault_with(&["report.docx"]);
    let _watch = sandbox.watch();
    wait_until("the first document", || shelved_count(&sandbox) == 1);
    sandbox
        .write("New.pdf", pages(&["otter"]))
        .write("locked.pdf", fixture("locked.pdf"));
    wait_until("the locked one's warning", || {
        sandbox.status().contains("needs a password")
    });
    assert_eq!(found(&sandbox, "otter"), ["New.pdf#page=1"]);
}

#[test]
fn private_documents_and_exports_of_private_notes_are_not_found() {
    let secret = String::from_utf8(fixture("text.md")).unwrap();
    let sandbox = Sandbox::new();
    sandbox
        .configure("private: [Private/**]")
        .write("Private/Diary.md", format!("{secret}\n![[Lab.pdf]]"))
        .write("Private/Tax.pdf", pages(&["otter tax"]))
        .write("Files/Lab.pdf", pages(&["otter results"]))
        .write("Files/Export.txt", secret)
        .write("Files/Open.pdf", pages(&["otter facts"]))
        .ok(&["index"]);
    assert_eq!(found(&sandbox, "otter"), ["Files/Open.pdf#page=1"]);
    assert!(found(&sandbox, "derailleur").is_empty());
    let matches = tool(
        &sandbox,
        "match",
        json!({"pattern": "otter|derailleur", "regex": true}),
    );
    assert_eq!(places(&matches), ["Files/Open.pdf#page=1"]);
    assert_has(&refusal(&sandbox, "Files/Open.pdf#page=2"), "the last is 1");
}

#[test]
fn fill_names_a_document_by_its_text() {
    let (sandbox, model) = (Sandbox::new(), saying(r#"{"name": "Harvest report"}"#));
    sandbox
        .use_model(&model)
        .write("Inbox/Untitled.docx", fixture("report.docx"))
        .job(
            "Name",
            "for-each: Inbox/*.docx\nfill: [name]\npermission: vault",
            "",
        )
        .ok(&["run", "Name"]);
    assert_has(&model.chats()[0].prompt(), "The first frost");
    assert!(sandbox.exists("Inbox/Harvest report.docx"));
}

#[test]
fn the_text_of_a_deleted_document_is_kept_for_keep_and_no_longer() {
    let sandbox = vault_with(&["report.docx", "yields.ods"]);
    sandbox.ok(&["index"]);
    sandbox.remove("report.docx");
    for _ in 0..2 {
        sandbox.ok(&["index"]);
    }
    assert_eq!(shelved_count(&sandbox), 2);
    sandbox.configure("keep: 0s").ok(&["index"]);
    assert_eq!(shelved_count(&sandbox), 1);
}
