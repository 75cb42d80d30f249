//! Privacy goes with the text, in whatever order the steps of a move arrive.

use std::fs;
use std::sync::{Arc, Mutex};

use jiff::{SignedDuration, Timestamp};
use vaultrun::catalog::Catalog;
use vaultrun::changes::{DraftError, View};
use vaultrun::policy::{Ceiling, Decision, Level};
use vaultrun::store::Store;
use vaultrun::vault::Clock;

use super::rig::{Rig, append, open_ceiling, parsed, path, rules};

const THERAPY: &str = "We talked about the winter when my brother left home.\nI have never told anybody how relieved I was.\n";
const CHINESE: &str = "今天和医生谈了很久，我终于说出了那年冬天哥哥离家的事情，心里轻松了很多。\n";

fn journal(notes: &[(&str, &str)]) -> Rig {
    let rig = Rig::with(notes).with_private("Journal/**");
    rig.write("Open.md", "Plant the beans in May.\n");
    visible(&rig);
    rig
}

/// Takes a look, and lists what a job may see apart from the one public note.
fn visible(rig: &Rig) -> Vec<String> {
    let files = rig.draft().view().files().into_iter();
    let names = files.map(|file| file.to_string());
    names.filter(|name| name != "Open.md").collect()
}

fn rename(rig: &Rig, from: &str, to: &str) {
    let to = rig.vault().join(to);
    fs::create_dir_all(to.parent().unwrap()).unwrap();
    fs::rename(rig.vault().join(from), to).unwrap();
}

fn prose(random: &mut fastrand::Rng, words: usize) -> String {
    let word = |_| {
        let letters: String = (0..random.usize(3..8))
            .map(|_| random.lowercase())
            .collect();
        letters + if random.usize(..12) == 0 { ".\n" } else { " " }
    };
    (0..words).map(word).collect::<String>() + "\n"
}

const NOTHING: [&str; 0] = [];

#[test]
fn a_copy_is_private_before_and_after_the_original_goes() {
    for text in [
        THERAPY,
        CHINESE,
        "PIN 4821",
        "---\nweight: 81\nmood: low\n---\n",
    ] {
        let rig = journal(&[("Journal/A.md", text)]);
        let crlf = text.replace('\n', "\r\n");
        rig.write("Inbox/B.md", text).write("Inbox/C.md", &crlf);
        if !text.starts_with("---") {
            rig.write("Inbox/A.md", format!("{crlf} and so on\r\n"));
        }
        assert_eq!(visible(&rig), NOTHING, "{text}");
        rig.remove("Journal/A.md");
        assert_eq!(visible(&rig), NOTHING, "{text}");
        assert_eq!(
            visible(&rig.restarted().with_private("Journal/**")),
            NOTHING
        );
    }
}

#[test]
fn the_steps_of_a_move_show_nothing_in_any_order() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let length = [8, 30, 200][random.usize(..3)];
        let template = prose(&mut random, [0, 150][seed as usize % 2]);
        let secret = prose(&mut random, length);
        let mut text = format!("{template}{secret}");
        let rig = Rig::with(&[("Journal/Secret.md", &text)]).with_private("Journal/**");
        let mut public = Vec::new();
        for day in 0..3 {
            public.push(format!("Work/{day}.md"));
            rig.write(&public[day], template.clone() + &prose(&mut random, 15));
            rig.write(
                &format!("Journal/{day}.md"),
                template.clone() + &prose(&mut random, 15),
            );
        }
        assert_eq!(visible(&rig), public, "seed {seed}");

        let target = ["Inbox/Secret.md", "Thoughts.md", "Untitled.md"][random.usize(..3)];
        let mut steps = ["copy", "delete", "append", "reword", "flip", "vanish"];
        random.shuffle(&mut steps);
        let mut has_arrived = false;
        for step in steps {
            match step {
                "copy" => has_arrived = true,
                "delete" => rig.remove("Journal/Secret.md"),
                "append" => text += &prose(&mut random, length),
                "reword" => {
                    let first = secret.split_whitespace().next().unwrap();
                    text = text.replacen(first, "Afterwards", 1);
                }
                "flip" => text = text.replace('\n', "\r\n"),
                _ if has_arrived => {
                    rig.remove(target);
                    visible(&rig);
                }
                _ => {}
            }
            if has_arrived {
                rig.write(target, &text);
            }
            if random.bool() {
                assert_eq!(visible(&rig), public, "seed {seed}: {step} of {steps:?}");
            }
        }
        assert_eq!(visible(&rig), public, "seed {seed}: {steps:?}");
    }
}

#[test]
fn text_that_is_cut_out_or_pasted_into_a_long_note_stays_private() {
    let long = prose(&mut fastrand::Rng::with_seed(1), 3000);
    let rig = journal(&[("Journal/A.md", THERAPY), ("Long.md", &long)]);
    rig.write("Journal/A.md", "Moved elsewhere.\n");
    assert_eq!(visible(&rig), ["Long.md"]);
    rig.write(
        "Long.md",
        format!("{long}> {}", THERAPY.replace('\n', "\n> ")),
    );
    assert_eq!(visible(&rig), NOTHING);
    rig.write("Long.md", format!("{long}We talked about the winter.\n"));
    assert_eq!(visible(&rig), ["Long.md"]);
}

#[test]
fn a_note_is_private_as_soon_as_its_copy_arrives_in_the_private_folder() {
    let rig = journal(&[("Inbox/A.md", THERAPY)]);
    rig.write("Journal/A.md", THERAPY);
    assert_eq!(visible(&rig), NOTHING);
}

#[test]
fn a_shared_template_makes_nothing_private() {
    let mut random = fastrand::Rng::with_seed(2);
    let template = prose(&mut random, 120);
    for (has_template_file, private_days) in [(true, 1), (false, 2), (false, 9)] {
        let rig = Rig::with(&[]).with_private("Journal/**");
        let mut public = Vec::new();
        if has_template_file {
            public.push("Templates/Daily.md".to_owned());
            rig.write(&public[0], &template)
                .write("Journal/Bare.md", &template);
        }
        for day in 0..private_days {
            rig.write(
                &format!("Journal/{day}.md"),
                template.clone() + &prose(&mut random, 9),
            );
        }
        for day in 0..3 {
            public.push(format!("Work/{day}.md"));
            rig.write(
                &format!("Work/{day}.md"),
                template.clone() + &prose(&mut random, 9),
            );
            assert_eq!(visible(&rig), public, "{private_days} private days");
        }
        rig.write("Out.md", rig.read("Journal/0.md") + "More.\n");
        assert_eq!(visible(&rig), public);
    }
}

#[test]
fn drafts_that_replace_the_same_passage_do_not_free_each_other() {
    let mut random = fastrand::Rng::with_seed(3);
    let (letter, greeting) = (prose(&mut random, 150), prose(&mut random, 20));
    for looks_between in [true, false] {
        let rig = journal(&[("Journal/Letter.md", &format!("{greeting}{letter}"))]);
        for draft in 0..5 {
            rig.write(
                &format!("Draft {draft}.md"),
                prose(&mut random, 20) + &letter,
            );
            if looks_between {
                assert_eq!(visible(&rig), NOTHING, "after draft {draft}");
            }
        }
        assert_eq!(visible(&rig), NOTHING);
    }
}

#[test]
fn only_the_owners_word_releases_a_copy() {
    let rig = journal(&[("Journal/A.md", THERAPY)]);
    rig.write("B.md", format!("---\nprivate: false\n---\n{THERAPY}"));
    assert_eq!(visible(&rig), NOTHING);
    for note in ["B.md", "Journal/A.md"] {
        rig.write(note, format!("---\nnot-private: true\n---\n{THERAPY}"));
    }
    assert_eq!(visible(&rig), ["B.md"]);
}

#[test]
fn a_property_or_a_tag_protects_a_note_until_it_is_taken_off() {
    let marked = format!("---\nprivate: true\n---\n{THERAPY}");
    let rig = Rig::with(&[
        ("A.md", &marked),
        ("B.md", "Salary talk #private/work"),
        (
            "Typo.md",
            "---\ntitle: a: b\nprivate: true\n---\nLocker code",
        ),
        ("Pub.md", "A #privateer's tale"),
    ]);
    rig.write("Body.md", THERAPY);
    assert_eq!(visible(&rig), ["Pub.md"]);
    for half_synced in ["", "---\npriva: te"] {
        rig.write("A.md", half_synced);
        assert_eq!(visible(&rig), ["Pub.md"]);
    }
    rig.write("A.md", marked.replace("true", "false"));
    assert_eq!(visible(&rig), ["A.md", "Body.md", "Pub.md"]);
}

#[test]
fn a_file_that_turns_private_after_the_look_is_not_read() {
    let rig = journal(&[
        ("Journal/A.md", THERAPY),
        ("Journal/scan.png", "pixels"),
        ("B.md", "b"),
        ("C.md", "c"),
        ("photo.png", "other"),
    ]);
    let mut draft = rig.draft();
    rig.write("B.md", THERAPY)
        .write("C.md", "c #private")
        .write("photo.png", "pixels")
        .write("Open.md", "Plant the beans in June.\n");
    for file in ["B.md", "C.md", "photo.png"].map(path) {
        let read = draft.view().bytes(&file);
        assert!(matches!(read, Err(DraftError::NotFound(_))), "{file}");
    }
    assert!(draft.edit(&path("C.md"), append("x")).is_err());
    assert!(draft.view().text(&path("Open.md")).is_ok());
    visible(&rig);
    assert!(draft.view().meta(&path("C.md")).is_err());
}

#[test]
fn an_attachment_is_private_by_its_content_or_by_who_uses_it() {
    let embeds =
        "---\ncover: cover.jpg\n---\n![[xray.png]] ![[logo.png]] <img src=\"Files/a%20b.png\">";
    let rig = journal(&[
        ("Journal/A.md", embeds),
        ("Journal/scan.pdf", "scanned"),
        ("Files/xray.png", "bones"),
        ("Files/a b.png", "spaced"),
        ("Files/cover.jpg", "cover"),
        ("Files/logo.png", "logo"),
        ("Page.md", "![[logo.png]]"),
    ]);
    rig.write("Copy.pdf", "scanned").write("Copy.png", "bones");
    assert_eq!(visible(&rig), ["Files/logo.png", "Page.md"]);
    rig.remove("Journal/scan.pdf");
    rig.write("Page.md", "![[logo.png]] ![[xray.png]]");
    assert_eq!(
        visible(&rig),
        ["Copy.png", "Files/logo.png", "Files/xray.png", "Page.md"]
    );
}

#[test]
fn rules_follow_a_folder_that_is_renamed() {
    let ceiling = Ceiling {
        private: vec!["Journal/**".parse().unwrap()],
        deny: parsed(&["create(Archive/**)"]),
        ..open_ceiling()
    };
    let job = rules(&[], &["edit(Work/Plans)"], &["read(Health)"]);
    let folders = ["Journal", "Archive", "Work/Plans", "Health"];
    let rig = Rig::with(&[]).under(&ceiling, Level::Full, &job);
    for folder in folders {
        rig.write(&format!("{folder}/2026/Old.md"), folder);
    }
    visible(&rig);
    for (from, to) in [
        ("Journal", "Days"),
        ("Archive", "Attic"),
        ("Work", "Job"),
        ("Health", "Me/Body"),
    ] {
        rename(&rig, from, to);
    }
    visible(&rig);
    rename(&rig, "Days", "Diary");
    rig.write("Journal/Again.md", "made by the daily notes plugin");
    visible(&rig);
    rig.remove("Diary/2026/Old.md");
    rig.write("Diary/New.md", "new")
        .write("Me/Body/New.md", "knee")
        .write("Me/Hobby.md", "kites");

    let rig = rig.restarted().under(&ceiling, Level::Full, &job);
    assert_eq!(
        visible(&rig),
        ["Attic/2026/Old.md", "Job/Plans/2026/Old.md", "Me/Hobby.md"]
    );
    let mut draft = rig.draft();
    assert!(draft.create(&path("Attic/New.md"), "x").is_err());
    let edit = draft
        .edit(&path("Job/Plans/2026/Old.md"), append("x"))
        .unwrap();
    assert_eq!(edit.verdict.decision, Decision::Ask);
}

#[test]
fn a_folder_that_sync_renames_file_by_file_is_followed_and_one_note_moved_out_is_not() {
    let notes = [
        ("Journal/A.md", THERAPY),
        ("Journal/B.md", CHINESE),
        ("Journal/C.md", "see"),
    ];
    let rig = journal(&notes);
    rename(&rig, "Journal/C.md", "Inbox/C.md");
    rig.write("Inbox/Milk.md", "Buy milk");
    assert_eq!(visible(&rig), ["Inbox/Milk.md"]);
    for (note, text) in &notes[..2] {
        rig.write(&note.replace("Journal", "Diary"), text);
        visible(&rig);
    }
    for (note, _) in &notes[..2] {
        rig.remove(note);
        visible(&rig);
    }
    fs::remove_dir(rig.vault().join("Journal")).unwrap();
    rig.write("Diary/New.md", "Quite another day.");
    assert_eq!(visible(&rig), ["Inbox/Milk.md"]);
}

#[test]
fn a_clock_that_is_a_year_ahead_for_one_look_forgets_nothing() {
    let rig = journal(&[("Journal/A.md", THERAPY)]);
    let ahead = Arc::new(Mutex::new(SignedDuration::ZERO));
    let offset = ahead.clone();
    let clock = Clock::new(move || Timestamp::now() + *offset.lock().unwrap());
    let vault = rig.files.clone().with_clock(clock);
    let catalog = Catalog::open(Store::open(rig.state()).unwrap(), vault.clone()).unwrap();
    let look = |days: i64, note: &str, text: &str| {
        *ahead.lock().unwrap() = SignedDuration::from_hours(days * 24);
        rig.write(note, text);
        View::new(
            vault.clone(),
            catalog.refresh().unwrap(),
            rig.policy.clone(),
        )
    };
    rig.remove("Journal/A.md");
    look(0, "Open.md", "one");
    look(365, "Open.md", "two");
    assert!(!look(0, "Back.md", THERAPY).contains(&path("Back.md")));

    // The copy and the name stay private once the original's text has been forgotten.
    for day in 1..35 {
        look(day, "Open.md", &format!("[[A]] on day {day}"));
    }
    let view = look(35, "Back.md", &format!("{THERAPY}More.\n"));
    assert!(!view.contains(&path("Back.md")));
    assert!(
        view.text(&path("Open.md"))
            .unwrap()
            .starts_with("[[private-")
    );
}

#[test]
fn a_new_untitled_note_inherits_no_privacy() {
    for looks_between in [false, true] {
        let rig = journal(&[("Journal/Untitled.md", THERAPY)]);
        rename(&rig, "Journal/Untitled.md", "Untitled.md");
        assert_eq!(visible(&rig), NOTHING);
        rig.remove("Untitled.md");
        if looks_between {
            visible(&rig);
            rig.write("Untitled.md", "");
            visible(&rig);
        }
        rig.write("Untitled.md", "Buy milk");
        assert_eq!(visible(&rig), ["Untitled.md"]);
    }
}

#[test]
fn an_attachment_stays_private_while_sync_is_halfway() {
    let note = format!("![[scan.txt]] {THERAPY}");
    let repaired = note.replace("scan", "knee");
    for steps in [
        ["empty", "rename", "repair"],
        ["rename", "empty", "repair"],
        ["repair", "empty", "rename"],
    ] {
        let rig = journal(&[("Journal/A.md", &note), ("Files/scan.txt", "torn")]);
        for step in steps {
            match step {
                "empty" => _ = rig.write("Journal/A.md", ""),
                "repair" => _ = rig.write("Journal/A.md", &repaired),
                _ => rename(&rig, "Files/scan.txt", "Files/knee.txt"),
            }
            assert_eq!(visible(&rig), NOTHING, "{step} of {steps:?}");
        }
        rig.write("Files/scan.txt", "another scan");
        assert_eq!(visible(&rig), ["Files/scan.txt"]);
        rig.write("Open.md", "![[knee.txt]]");
        assert_eq!(visible(&rig), ["Files/knee.txt", "Files/scan.txt"]);
    }
}

#[test]
fn a_tiny_private_note_hides_only_its_own_copies() {
    let stub = "---\ncreated: 2027-01-02\ntags:\n  - note\n  - journal\n---\n";
    let link = "[[The rise and fall of the house on the hill by the sea]]\n";
    let more = prose(&mut fastrand::Rng::with_seed(4), 150);
    for (private, public) in [
        (stub, format!("{stub}Buy milk\n")),
        (link, format!("{link}Watch it tonight\n")),
        (
            "https://www.youtube.com/watch?v=abcdefghijk",
            "https://www.youtube.com/watch?v=zzzzzzzzzzz\n".into(),
        ),
        (
            "# Saturday, January 2nd 2027\n",
            "Meeting on Saturday, January 2nd 2027.\n".into(),
        ),
        ("Today I went to the", "Today I went to the shop.\n".into()),
        ("8", "8 eggs\n".into()),
    ] {
        let rig = journal(&[("Journal/A.md", private)]);
        rig.write("Copy.md", private)
            .write("Long.md", format!("{public}{more}"))
            .write("Short.md", &public);
        assert_eq!(visible(&rig), ["Long.md", "Short.md"], "{private}");
        rig.remove("Copy.md");
        rig.write("Journal/A.md", format!("{private}\n{THERAPY}"));
        assert_eq!(visible(&rig), ["Long.md", "Short.md"], "{private}");
    }
}

#[test]
fn a_copy_of_which_only_the_start_has_arrived_is_private() {
    for seed in 0..10 {
        let text = prose(&mut fastrand::Rng::with_seed(seed), 300);
        let rig = journal(&[("Journal/A.md", &text)]);
        rig.write("Inbox/A.md", &text[..600]);
        assert_eq!(visible(&rig), NOTHING, "seed {seed}");
    }
}

#[test]
fn notes_that_are_moved_out_one_by_one_are_no_renamed_folder() {
    for (hours_apart, was_used) in [(0, true), (72, false)] {
        let rig = journal(&[("Journal/Kept.md", THERAPY)]);
        let ahead = Arc::new(Mutex::new(SignedDuration::ZERO));
        let offset = ahead.clone();
        let clock = Clock::new(move || Timestamp::now() + *offset.lock().unwrap());
        let vault = rig.files.clone().with_clock(clock);
        let catalog = Catalog::open(Store::open(rig.state()).unwrap(), vault).unwrap();
        if was_used {
            rig.write("Inbox/Seed.md", "Sow the peas");
            catalog.refresh().unwrap();
            rename(&rig, "Inbox/Seed.md", "Notes/Seed.md");
        }
        let mut random = fastrand::Rng::with_seed(5);
        for name in ["A.md", "B.md", "C.md"] {
            let text = prose(&mut random, 40);
            *ahead.lock().unwrap() += SignedDuration::from_hours(hours_apart);
            for folder in ["Journal", "Inbox"] {
                rig.write(&format!("{folder}/{name}"), &text);
                catalog.refresh().unwrap();
            }
            rig.remove(&format!("Journal/{name}"));
            assert_eq!(catalog.refresh().unwrap().folder_renames(), []);
        }
    }
}

#[test]
fn a_note_is_private_while_its_conflict_copy_is_marked() {
    for copy in [
        "Z plan.sync-conflict-20270102-101010-ABCDEFG.md",
        "Z plan (Conflicted copy Phone 202701021010).md",
        "Z plan (conflicted).md",
        "Z plan.md.conflict1",
    ] {
        let rig = Rig::with(&[("Z plan.md", THERAPY), ("Z.md", "Zinc"), (copy, THERAPY)]);
        assert_eq!(visible(&rig), ["Z plan.md", "Z.md"]);
        rig.write(copy, format!("---\nprivate: true\n---\n{THERAPY}"));
        assert_eq!(visible(&rig), ["Z.md"], "{copy}");
        rig.write("Z plan.md", format!("{THERAPY}More.\n"));
        assert_eq!(visible(&rig), ["Z.md"], "{copy}");
        let marked = rig.read(copy);
        rig.remove(copy);
        assert_eq!(visible(&rig), ["Z plan.md", "Z.md"], "{copy}");

        rig.write(copy, marked);
        for (from, to) in [("Z plan.md", "Filed/Plan.md"), ("Filed/Plan.md", "Plan.md")] {
            rename(&rig, from, to);
            assert_eq!(visible(&rig), ["Z.md"], "{copy}");
        }
        // A name that an owner might choose is a note once it stands alone, and its text stays private.
        rig.remove(copy);
        assert_eq!(
            visible(&rig).len(),
            1 + usize::from(!copy.contains("(conflicted)")),
            "{copy}"
        );
    }
}

#[test]
fn a_mark_in_broken_frontmatter_still_counts() {
    for mark in [
        "---\ntags:\n\t- private\n---\n",
        "---\nprivate: true\n",
        "---\nprivate: true\n- a list\n",
        "\n---\nprivate: true\n---\n",
        "---\nprivate:true\n---\n",
        "---\nPrivate: yes\n---\n",
        "---\ntags: private, health\n---\n",
        "---\r\ntag: private\r\n---\r\n",
    ] {
        let unmarked = mark.replace("rivate", "ublic");
        let rig = Rig::with(&[
            ("A.md", &format!("{mark}{THERAPY}")),
            ("B.md", &format!("{unmarked}Buy milk")),
        ]);
        assert_eq!(visible(&rig), ["B.md"], "{mark}");
    }
}

#[test]
fn a_release_does_not_cover_what_a_note_gains_in_private_afterwards() {
    let released = |text: &str| format!("---\nnot-private: true\n---\n{text}");
    let longer = format!("{THERAPY}The code is 4821.\n");
    let rig = journal(&[("Journal/B.md", THERAPY)]);
    rig.write("Journal/B.md", released(THERAPY));
    visible(&rig);
    rename(&rig, "Journal/B.md", "B.md");
    assert_eq!(visible(&rig), ["B.md"]);
    rename(&rig, "B.md", "Journal/B.md");
    visible(&rig);
    rig.write("Journal/B.md", released(&longer));
    visible(&rig);
    rig.write("B.md", released(&longer));
    assert_eq!(visible(&rig), NOTHING);
    rig.remove("Journal/B.md");
    for text in [
        released(&longer),
        String::new(),
        released(&longer),
        longer.clone(),
    ] {
        rig.write("B.md", text);
        assert_eq!(visible(&rig), NOTHING);
    }
    rig.write("B.md", released(&longer));
    assert_eq!(visible(&rig), ["B.md"]);
}
