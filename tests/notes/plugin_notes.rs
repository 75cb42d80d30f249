//! Notes as Kanban, Excalidraw, the Linter, Tasks and Dataview write them.

use vaultrun::markdown::plugins::{
    Wording, drawing_data, tail, without_tick_stamps, without_title,
};
use vaultrun::markdown::{append, prepend, replace_section, section};

const LANES: &str = "---\n\nkanban-plugin: board\n\n---\n\n## Doing (3)\n\n- [ ] a\n\n\n## Done\n\n**Fertig**\n- [x] b\n\n\n";
const ARCHIVE: &str = "***\n\n## Archiv\n\n- [x] c\n\n";
const SETTINGS: &str = "%% kanban:settings\n```\n{\"kanban-plugin\":\"board\"}\n```\n%%";
const SCENE: &str = "## Drawing\n```compressed-json\nN4IgLgng\n\naA==\n```\n";

#[test]
fn a_board_keeps_its_archive_and_settings_last() {
    for ending in ["\n", "\r\n"] {
        for closing in [SETTINGS.to_owned(), format!("{ARCHIVE}{SETTINGS}")] {
            let saved = |lanes: &str| format!("{lanes}{closing}").replace('\n', ending);
            let board = saved(LANES);
            let with = |old, new| Ok(saved(&LANES.replace(old, new)));
            assert_eq!(board[tail(&board).unwrap()], closing.replace('\n', ending));
            for lane in [Some("Done"), None] {
                assert_eq!(append(&board, lane, "- [ ] n"), with("] b", "] b\n- [ ] n"));
            }
            assert_eq!(
                append(&board, Some("Doing"), "- [ ] n"),
                with("] a", "] a\n- [ ] n")
            );
            assert_eq!(
                prepend(&board, Some("Done"), "- [ ] n"),
                with("- [x] b", "- [ ] n\n- [x] b")
            );
            assert_eq!(
                replace_section(&board, Some("Done"), "- [ ] n"),
                with("[x] b", "[ ] n")
            );
            assert_eq!(
                append(&board, Some("New"), "- [ ] n"),
                with("] b", "] b\n\n## New\n- [ ] n")
            );
        }
    }
    let board = format!("{LANES}{ARCHIVE}{SETTINGS}");
    assert_eq!(
        append(&board, Some("Archiv"), "- [x] n"),
        Ok(board.replace("] c", "] c\n- [x] n"))
    );
}

#[test]
fn a_drawing_keeps_its_data_last() {
    for data in [
        format!("# Excalidraw Data\n\n## Text Elements\nHi ^abcd1234\n\n%%\n{SCENE}%%"),
        format!("#\n%%\n# Excalidraw Data\n## Text Elements\n{SCENE}%%"),
        "# Text Elements\nHi ^abcd1234\n\n%%\n# Drawing\n```json\n{}\n```\n%%".to_owned(),
    ] {
        let drawing = format!("---\nexcalidraw-plugin: parsed\n---\n# Notes\nOld\n\n{data}");
        assert_eq!(drawing[tail(&drawing).unwrap()], data);
        for heading in [None, Some("Notes")] {
            assert_eq!(
                append(&drawing, heading, "New"),
                Ok(drawing.replace("Old", "Old\nNew"))
            );
        }
        assert_eq!(
            replace_section(&drawing, None, "New"),
            Ok(drawing.replace("# Notes\nOld", "New"))
        );
        let scenes = drawing_data(&drawing);
        assert_eq!(scenes.len(), 1);
        assert_eq!(&drawing[scenes[0].end..], "%%");
        assert!(!drawing[scenes[0].clone()].contains("Hi"));
    }
    let lesson = "## Drawing\n```json\n{\"pencil\": \"2B\"}\n```\n";
    assert_eq!((drawing_data(lesson), tail(lesson)), (Vec::new(), None));
}

#[test]
fn whatever_closes_a_section_stays_last() {
    for closing in [
        "---",
        "* * *",
        "%% reviewed %%",
        "%%\nhidden\n\n# still hidden\n%%",
        "<!-- a\n\nb -->",
        "[^1]: Source\n    in two lines\n\n[^2]: Other",
        "[site]: https://example.org",
        "---\n\n[^1]: Source\n\n%% c %%",
    ] {
        for after in ["", "\n", "\n\n## Next\ntext\n"] {
            let note = |text: &str| format!("## Log\n{text}\n\n{closing}{after}");
            assert_eq!(
                append(&note("- a"), Some("Log"), "- b"),
                Ok(note("- a\n- b"))
            );
            assert_eq!(
                replace_section(&note("- a"), Some("Log"), "New"),
                Ok(note("New"))
            );
            let repeating = format!("New\n\n{closing}");
            assert_eq!(
                replace_section(&note("- a"), Some("Log"), &repeating),
                Ok(note("New"))
            );
            let empty = format!("## Log\n{closing}{after}");
            assert_eq!(append(&empty, Some("Log"), "New"), Ok(note("New")));
        }
    }
    let tight = "## Log\n- a\n---\n";
    assert_eq!(
        append(tight, None, "- b").unwrap(),
        "## Log\n- a\n- b\n---\n"
    );
    assert_eq!(
        append(tight, None, "Prose").unwrap(),
        "## Log\n- a\n\nProse\n\n---\n"
    );
}

#[test]
fn what_only_looks_like_a_closer_is_text() {
    for text in [
        "```\n---\n%% c %%\n```",
        "Title\n---",
        "Q::A\n<!--SR:!2027-01-05,3,250-->",
        "%% Begin Waypoint %%\n- [[A]]\n\n%% End Waypoint %%",
        "%% a %% shown %% b %%",
    ] {
        assert!(
            append(text, None, "New").unwrap().starts_with(text),
            "{text}"
        );
    }
    assert_eq!(
        append("One\n\n---\n", None, "Two\n\n---").unwrap(),
        "One\n\n---\n\nTwo\n\n---\n"
    );
}

#[test]
fn a_decorated_heading_is_found_and_never_doubled() {
    for heading in [
        "🌞 Briefing",
        "Briefing ☀️",
        "🌞Briefing",
        "==Briefing==",
        "_Briefing_",
        "1️⃣ Briefing",
        "2. Briefing",
        "— Briefing —",
        ":sunny: Briefing",
        "Briefing #daily",
        "<u>Briefing</u>",
        "👩‍💻 **Briefing**:",
    ] {
        let note = format!("# 📅 Day\n## {heading}\nOld\n");
        for target in ["Briefing", "Day#Briefing"] {
            for new in ["New", "## Briefing\n\nNew", "# ☕ briefing\nNew"] {
                assert_eq!(append(&note, Some(target), new), Ok(format!("{note}New\n")));
            }
        }
    }
    assert_eq!(append("", Some("Log"), "## Log\na").unwrap(), "## Log\na\n");
    let note = "## ❌ Tasks\n## 1. Step\n## Briefing notes\n## 🌞 Plan\n## Plan\n";
    for other in ["✅ Tasks", "2. Step", "Briefing", "🌞"] {
        assert!(section(note, other).is_err(), "{other}");
    }
    assert_eq!(&note[section(note, "Plan").unwrap()], "## Plan\n");
    assert!(section("## Plan\n", "🌞 Plan").is_ok());
}

#[test]
fn a_stamp_is_known_in_any_date_format() {
    for stamp in [
        "✅ 2027-01-02",
        "✅ 02.01.2027 ^a1",
        "✅ Sat, Jan 2nd 2027",
        "➕ 2027-01-01 ✅ 2027-01-02",
        "[completion:: 02.01.2027]",
        " [done:: [[2027-01-02]]]",
        "(erledigt:: 2. Januar 2027 10:15)",
        "[completion:: 2027年1月2日]",
        "@{2027-01-02} @@{10:15}",
    ] {
        assert_eq!(without_tick_stamps(&format!("Approve {stamp}")), "Approve");
    }
    for words in [
        "Approve (only 2)",
        "✅ is for done, 2 ^ 3 = 8",
        "add [status:: done]",
    ] {
        assert_eq!(without_tick_stamps(words), words);
    }
}

#[test]
fn restyling_changes_no_wording() {
    let wording = |text: &str| {
        let wording = Wording::of(without_title(text, "My_note"), |link| {
            link.path().to_owned()
        });
        wording.filled().collect::<String>()
    };
    let text = "## the plan:\n* **Dig** \"deep\"...\n1) see https://a.test\n1) 用Rust\n|a|b|\n|-|-|\n```\na_b\n```";
    let restyled = "# My\\_note\n\n### The Plan\n\n- __Dig__ “deep”…  \n1. see <https://a.test>\n2. 用 Rust\n\n| a | b |\n| --- | --- |\n\n```text\na_b\n```\n";
    assert_eq!(wording(text), wording(restyled));
    for (old, new) in [("Dig", "dig"), ("a_b", "a*b"), ("* ", "* [x] "), ("**", "")] {
        assert_ne!(wording(text), wording(&text.replace(old, new)));
    }
}
