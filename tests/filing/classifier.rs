use std::fs;

use vaultrun::filing::{TooLittle, without_answers};

use super::*;
use crate::support::files_below;

const SLUGS: &str =
    "Slugs ate the lettuce seedlings. More mulch and compost on the bed, less watering.\n";

fn property(name: &str) -> FilingField {
    FilingField::Property(name.to_owned())
}

#[test]
fn a_hundred_notes_are_enough_to_be_sure_of_a_capture() {
    let sandbox = tidy_vault(25);
    for (field, value) in [
        (FOLDER, "Garden"),
        (FilingField::Tags, "garden"),
        (property("Categories"), "[[Garden]]"),
    ] {
        let found = suggest(&sandbox, &field, SLUGS);
        assert_eq!(sure(&found), [value], "{found:?}");
        let best = &found.ranked[0];
        assert!((10..=25).contains(&best.alike), "{best:?}");
        assert_eq!(
            Vec::from_iter(best.examples.iter().map(VaultPath::folder)),
            ["Garden"; 3]
        );
    }
}

#[test]
fn a_note_between_two_subjects_is_a_guess_with_a_runner_up() {
    let found = suggest(
        &tidy_vault(25),
        &FOLDER,
        "Lettuce, tomatoes, soil. Onion, pepper, salt.",
    );
    let mut first_two = Vec::from_iter(found.ranked[..2].iter().map(|it| it.value.as_str()));
    first_two.sort_unstable();
    assert_eq!(first_two, ["Garden", "Recipes"]);
    assert!(sure(&found).is_empty(), "{found:?}");
}

#[test]
fn it_says_when_it_has_too_little_to_go_on() {
    let sandbox = tidy_vault(25);
    for text in ["", "Xylophone quartet rehearsal", "🎉"] {
        let found = suggest(&sandbox, &FOLDER, text);
        assert_eq!(found.too_little, Some(TooLittle::NothingAlike), "{text}");
        assert!(
            found
                .ranked
                .iter()
                .all(|it| it.confidence <= 0.5 && it.alike == 0)
        );
    }
    assert!(
        sure(&suggest(
            &sandbox,
            &FOLDER,
            "The first of the quartet, and then some more jazz"
        ))
        .is_empty()
    );
    for each in [0, 1] {
        let found = suggest(&tidy_vault(each), &FOLDER, SLUGS);
        assert_eq!(found.too_little, Some(TooLittle::FewExamples));
        assert!(found.ranked.iter().all(|it| it.confidence <= 0.5));
    }
}

#[test]
fn any_script_and_any_word_form_will_do() {
    let vaults = [
        (
            [
                "番茄 施肥 浇水 土壤 发芽 修剪",
                "发票 报税 退税 收入 扣除 申报",
            ],
            "今天给番茄浇水和施肥",
        ),
        (
            [
                "помидоры рассада теплица удобрения поливать грядка",
                "налоги декларация доходы вычет квитанция платить",
            ],
            "Рассаду помидоров перенёс в теплицу",
        ),
        (
            [
                "Gemüse Düngung Gewächshaus Sämling gießen Frühbeet",
                "Steuer Erklärung Rechnung Freibetrag Einkommen Beleg",
            ],
            "\u{feff}Sa\u{308}mlinge\r\nins Gewa\u{308}chshaus, Gemu\u{308}se\r\n",
        ),
    ];
    for (subjects, text) in vaults {
        let (sandbox, mut random) = (tidy_vault(0), fastrand::Rng::with_seed(2));
        for (folder, words) in ["A", "B"].into_iter().zip(subjects) {
            for number in 0..12 {
                sandbox.write(
                    &format!("{folder}/{folder}{number}.md"),
                    prose(&mut random, words, 20),
                );
            }
        }
        let found = suggest(&sandbox, &FOLDER, text);
        assert_eq!(
            (found.ranked[0].value.as_str(), found.too_little),
            ("A", None),
            "{text}"
        );
    }
}

#[test]
fn only_fields_whose_values_repeat_are_chosen_among() {
    let fields = ["categories", "summary", "created", "absent"].map(property);
    let classifier = classifier(&tidy_vault(6), "Inbox", &fields);
    let usage = fields.each_ref().map(|field| classifier.usage(field));
    assert_eq!(
        usage.map(|it| (it.repeats, it.is_list, it.distinct)),
        [
            (true, true, 4),
            (false, false, 24),
            (false, false, 3),
            (false, false, 0)
        ]
    );
    for written in ["garden", "[[Garden|plants]]", "[[Topics/GARDEN]]"] {
        assert_eq!(classifier.known(&fields[0], written).unwrap(), "[[Garden]]");
    }
    assert_eq!(classifier.known(&fields[0], "Cats"), None);
}

#[test]
fn several_tags_can_be_sure_and_so_can_none() {
    let sandbox = tidy_vault(25);
    for note in sandbox.list("Garden") {
        sandbox.replace(&note, "[garden]", "[garden, outdoors]");
    }
    for note in sandbox.list("Taxes") {
        sandbox.replace(&note, "tags: [taxes]\n", "");
    }
    assert_eq!(
        sure(&suggest(&sandbox, &FilingField::Tags, SLUGS)),
        ["garden", "outdoors"]
    );
    let found = suggest(
        &sandbox,
        &FilingField::Tags,
        "The refund, an invoice and a receipt for the income return",
    );
    assert!(sure(&found).is_empty() && found.empty >= 0.9, "{found:?}");
}

#[test]
fn the_inbox_templates_and_the_runners_notes_teach_nothing() {
    let sandbox = tidy_vault(10);
    let before = suggest(&sandbox, &FOLDER, SLUGS);
    sandbox.write(".obsidian/templates.json", r#"{"folder": "Forms"}"#);
    for folder in [
        "Inbox",
        "Inbox/Later",
        "Forms",
        "9 Templates/Old",
        "Automation/Runs",
    ] {
        for number in 0..6 {
            sandbox.write(&format!("{folder}/{number}.md"), SLUGS);
        }
    }
    assert_eq!(suggest(&sandbox, &FOLDER, SLUGS), before);
}

#[test]
fn a_job_over_the_whole_vault_learns_from_the_notes_that_have_a_value() {
    let sandbox = tidy_vault(25);
    for number in 0..30 {
        sandbox.write(&format!("Garden/Untagged {number}.md"), SLUGS);
    }
    let classifier = classifier(&sandbox, "**", &[FilingField::Tags]);
    let found = classifier
        .compare(&path("Garden/Untagged 0.md"), SLUGS)
        .suggest(&FilingField::Tags);
    assert_eq!((sure(&found), found.empty), (vec!["garden"], 0.0));
}

#[test]
fn a_private_note_changes_no_suggestion_even_if_it_was_learned_from() {
    let text = "Slugs and lettuce, onion and salt, and a xylophone. See [[Secret 1]].";
    let (plain, sandbox) = (tidy_vault(10), tidy_vault(10));
    let secret = |number| {
        format!("---\ntags: [hush]\n---\nA xylophone for slugs, number {number}. [[Untitled]]\n")
    };
    for number in 0..3 {
        sandbox.write(&format!("Diary/Secret {number}.md"), secret(number));
    }
    sandbox.write(
        "Recipes/Labelled.md",
        "Lettuce with onion, and a glockenspiel.",
    );
    for field in [FOLDER, FilingField::Tags] {
        assert_ne!(
            suggest(&sandbox, &field, text),
            suggest(&plain, &field, text)
        );
    }
    sandbox.configure("private: [Diary/**]");
    sandbox.replace("Recipes/Labelled.md", "Lettuce", "#private Lettuce");
    for field in [FilingField::Tags, FOLDER] {
        assert_eq!(
            suggest(&sandbox, &field, text),
            suggest(&plain, &field, text)
        );
        let kept = files_below(&sandbox.state().join("filing")).into_values();
        let kept = String::from_iter(kept.map(|it| String::from_utf8_lossy(&it).into_owned()));
        assert!(!kept.contains("hush") && !kept.contains("Diary"));
    }
}

#[test]
fn a_link_to_a_private_note_is_never_a_value() {
    let sandbox = tidy_vault(10);
    sandbox
        .configure("private: [People/**]")
        .write("People/Garden.md", "A secret.");
    let field = property("categories");
    let classifier = classifier(&sandbox, "Inbox", std::slice::from_ref(&field));
    let found = classifier
        .compare(&path("Inbox/New.md"), SLUGS)
        .suggest(&field);
    assert!(found.ranked.iter().all(|it| it.value != "[[Garden]]"));
    assert_eq!(classifier.commonest(&field, 10).len(), 3);
}

#[test]
fn a_few_edits_count_at_once_and_rewrite_nothing() {
    let sandbox = tidy_vault(25);
    let kept = || files_below(&sandbox.state().join("filing"));
    let music = "Xylophone quartet rehearsal";
    suggest(&sandbox, &FOLDER, music);
    let before = kept();
    for number in 0..3 {
        sandbox.write(&format!("Music/{number}.md"), music);
    }
    sandbox.remove(&sandbox.list("Taxes")[0]);
    assert_eq!(suggest(&sandbox, &FOLDER, music).ranked[0].value, "Music");
    assert_eq!(kept(), before);
    for note in sandbox.list("Taxes") {
        sandbox.remove(&note);
    }
    suggest(&sandbox, &FOLDER, music);
    assert_ne!(kept(), before);
}

#[test]
fn a_damaged_file_is_made_again() {
    let sandbox = tidy_vault(10);
    let expected = suggest(&sandbox, &FOLDER, SLUGS);
    let folder = sandbox.state().join("filing");
    let (name, sound) = files_below(&folder).pop_first().unwrap();
    let mut flipped = sound.clone();
    flipped[sound.len() - 100] ^= 0xE0;
    for damaged in [&[][..], &sound[..sound.len() / 2], &flipped, &[0xFF; 64]] {
        fs::write(folder.join(&name), damaged).unwrap();
        assert_eq!(suggest(&sandbox, &FOLDER, SLUGS), expected);
        assert_eq!(fs::read(folder.join(&name)).unwrap(), sound);
    }
}

#[test]
fn hiding_the_answers_takes_properties_and_tags_and_leaves_the_rest() {
    let note = "\u{feff}---\r\ntags: [a]\r\n---\r\n# Title #b\r\n`#code` #c/d end\r\n";
    assert_eq!(without_answers(note), "# Title \r\n`#code`  end");
}
