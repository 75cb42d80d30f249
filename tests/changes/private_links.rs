//! No form of link gives a private note's name, and no placeholder reaches the disk.

use serde_json::json;

use super::rig::{Rig, append, path, properties, rewrite};
use crate::support::{assert_has, assert_lacks};

const FORMS: &str = "---
source: Journal/My Therapy.md
app: obsidian://open?vault=V&file=Journal%2FMy%20Therapy
see: also [the Therapy note](Journal/My%20Therapy.md)
---
A [Therapy session][1], [My Therapy][] and [my therapy], but [beans][2].
[[Sessions]] [[Journal%2FMy%20Therapy]] `[Therapy](<Journal/My Therapy.md>)` [Therapy](Journal/My Therapy.md)
[Therapy](obsidian://open?vault=V&file=My%20Therapy) <obsidian://vault/V/Journal/My%20Therapy>
obsidian://adv-uri?vault=V&filepath=Journal%2FMy%20Therapy.md, file:///home/me/V/Journal/My%20Therapy.md.
<a class=\"x\" href=\"Journal/My Therapy.md\">Therapy</a> and [web](https://example.org/Open)
src:: Journal/My Therapy.md
[[My Therapy^abc]] and [src:: Journal/My Therapy] too
```dataview
LIST FROM \"Journal/My Therapy\" OR \"Open\"
```
```tasks
path includes Journal/My Therapy
```

[1]: Journal/My%20Therapy.md \"Therapy\"
[My Therapy]: <Journal/My Therapy.md>
[2]: Open.md
";

fn rig() -> Rig {
    let board = json!({"nodes": [
        {"id": "1", "type": "link", "url": "obsidian://open?vault=V&file=My%20Therapy"},
        {"id": "2", "type": "text", "text": "[Therapy][t]\n\n[t]: Journal/My%20Therapy.md"},
    ], "edges": [{"id": "3", "fromNode": "1", "toNode": "2", "label": "[[My Therapy]]"}]});
    Rig::with(&[
        (
            "Journal/My Therapy.md",
            "---\naliases: [Sessions]\n---\nzebra\n",
        ),
        ("Forms.md", FORMS),
        ("Board.canvas", &board.to_string()),
        ("Open.md", "open\n"),
    ])
    .with_private("Journal/**")
}

#[test]
fn no_form_of_link_gives_the_name_even_after_the_note_is_deleted() {
    let rig = rig();
    for is_deleted in [false, true] {
        let mut draft = rig.draft();
        let (view, forms) = (draft.view(), path("Forms.md"));
        let text = view.text(&forms).unwrap();
        let board = view.text(&path("Board.canvas")).unwrap();
        let shown = format!("{text} {board} {:?}", view.meta(&forms).unwrap()).to_lowercase();
        for secret in ["therapy", "journal", "sessions"] {
            assert_lacks(&shown, secret);
        }
        assert_has(&text, "[beans][2]");
        assert_has(&text, "[web](https://example.org/Open)");
        assert_eq!(text.lines().count(), FORMS.lines().count());
        assert!(serde_json::from_str::<serde_json::Value>(&board).is_ok());

        let before = rig.read("Forms.md");
        draft
            .edit(&forms, rewrite(&text.replace("but", "but not")))
            .unwrap();
        rig.approve(&draft.plan());
        assert_eq!(rig.read("Forms.md"), before.replace("but", "but not"));
        if !is_deleted {
            rig.remove("Journal/My Therapy.md");
        }
    }
}

#[test]
fn a_placeholder_that_is_copied_elsewhere_becomes_the_link_again() {
    let rig = rig();
    let line = "Call [[My Therapy]], [[Sessions|her]] and [[Journal/Unwritten]]";
    rig.write("Tasks.md", line);
    let mut draft = rig.draft();
    let shown = draft.view().text(&path("Tasks.md")).unwrap();
    let plain = shown.split([' ', ',']).nth(1).unwrap();
    let relabelled = plain.replace("]]", "#Fears|there]]");
    let card = json!({"nodes": [{"id": "1", "type": "text", "text": &*shown}]});
    draft.create(&path("New.md"), &*shown).unwrap();
    draft.create(&path("New.canvas"), card.to_string()).unwrap();
    draft.edit(&path("Open.md"), append(&relabelled)).unwrap();
    let set = properties(json!({"set": {"up": [plain]}}));
    draft.edit(&path("Open.md"), set).unwrap();
    let invented = draft
        .create(&path("Bad.md"), "[[private-999]]")
        .unwrap_err();
    assert_has(&invented.to_string(), "stands for no link");
    assert_eq!(draft.view().unmask(&shown), line);
    assert_lacks(&serde_json::to_string(&draft.plan()).unwrap(), "private-");

    rig.approve(&draft.plan());
    assert_eq!(rig.read("New.md"), line);
    assert_has(&rig.read("New.canvas"), line);
    assert_has(&rig.read("Open.md"), "- \"[[My Therapy]]\"");
    assert_has(&rig.read("Open.md"), "[[My Therapy#Fears|there]]");
}

#[test]
fn what_is_a_link_only_in_its_own_note_is_still_masked_after_a_copy() {
    let rig = rig();
    let mut draft = rig.draft();
    let shown = draft.view().text(&path("Forms.md")).unwrap();
    let one_line = shown.lines().take(6).collect::<Vec<_>>().join(" ");
    draft.create(&path("New.md"), one_line).unwrap();
    assert_lacks(&draft.view().text(&path("New.md")).unwrap(), "Therapy");
}

#[test]
fn a_placeholder_that_the_model_varies_is_restored_or_refused() {
    let rig = rig();
    rig.write("Tasks.md", "[[My Therapy]]");
    let mut draft = rig.draft();
    let shown = draft.view().text(&path("Tasks.md")).unwrap();
    let name = shown.trim_matches(['[', ']']);
    let capital = name.replace('p', "P");
    let varied = format!(
        "{name}, [[{capital}]], [the note]({name}.md), [{name}]({name}), [[Notes/{name}]], private-999"
    );
    let restored = "[[My Therapy]], [[My Therapy]], [[My Therapy|the note]], [[My Therapy]], [[My Therapy]], private-999";
    assert_eq!(draft.view().unmask(&varied), restored);
    draft.create(&path("New.md"), varied).unwrap();
    let set = properties(json!({"set": {"who": name}}));
    draft.edit(&path("Open.md"), set).unwrap();
    let about = path(&format!("About {name}.md"));
    for refused in [
        draft.create(&about, "x"),
        draft.move_to(&path("Open.md"), &about),
    ] {
        assert_has(
            &refused.unwrap_err().to_string(),
            "cannot be part of a name",
        );
    }
    assert!(
        draft
            .create(&path("Bad.md"), "[x](Private-999.md)")
            .is_err()
    );

    rig.approve(&draft.plan());
    assert_eq!(rig.read("New.md"), restored);
    assert_has(&rig.read("Open.md"), "who: \"[[My Therapy]]\"");
}
