//! What the owner and plugins write in the runner's own notes.

use std::io::Write;

use proptest::prelude::*;
use vaultrun::markdown::parse;
use vaultrun::reports::{ChangeState, Status, StatusLine, Written, is_adopted, read_status};

use super::views::{path, reports, run};
use crate::support::{Sandbox, assert_has, assert_lacks};

const STATUS: &str = "Automation/Status.md";
const PARAGRAPHS: &str = "Ask Jo.  \n\n\n---\n\n- again\n- again\n\n> Filed it.\n\tThe end\n";

fn troubled(count: usize) -> Status {
    let problem = |number| StatusLine {
        path: Some(path("Automation/Jobs/Old.md")),
        message: format!("trouble {number}"),
        ..StatusLine::default()
    };
    Status {
        store: "ab-1".into(),
        problems: (0..count).map(problem).collect(),
        ..Status::default()
    }
}

/// `text` with `passage` above one of the lines of its body, or at its end.
fn inserted(text: &str, at: prop::sample::Index, passage: &str) -> String {
    let body = parse(text).body_start;
    let starts = text.match_indices('\n').map(|(at, _)| at + 1);
    let starts: Vec<usize> = starts.filter(|&start| start >= body).collect();
    let (above, below) = text.split_at(*at.get(&starts));
    format!("{above}{passage}{below}")
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..super::seeded() })]

    #[test]
    fn paragraphs_stay_byte_for_byte_wherever_they_are(
        at: prop::sample::Index,
        counts in prop::collection::vec(0..4usize, 3),
        crlf: bool,
    ) {
        let sandbox = Sandbox::new();
        let reports = reports(&sandbox);
        let saved = |text: &str| if crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
        let check = |own: &Written| {
            let note = sandbox.read(own.path.as_str());
            assert_eq!(note.replacen(&saved(PARAGRAPHS), "", 1), saved(&own.text), "{note}");
        };

        let first = reports.write_status(&troubled(counts[0])).unwrap();
        sandbox.write(STATUS, saved(&inserted(&first.text, at, PARAGRAPHS)));
        for &count in &counts[1..] {
            check(&reports.write_status(&troubled(count)).unwrap());
        }

        let mut own = reports.write_run(&run("Filed it.", ChangeState::Waiting)).unwrap();
        sandbox.write(own.path.as_str(), saved(&inserted(&own.text, at, PARAGRAPHS)));
        for state in [ChangeState::Applied, ChangeState::Undone] {
            own = reports.update_run(&run("Filed it.", state), &own).unwrap();
            check(&own);
        }
    }
}

/// As a Linter would that ignores `disabled rules`, together with a plugin that stamps the time.
fn tidied(text: &str, name: &str) -> String {
    let mut parsed = parse(text);
    parsed
        .properties
        .insert("updated".into(), "2027-01-02T10:15".into());
    parsed
        .properties
        .insert("aliases".into(), serde_json::Value::Null);
    parsed.properties.sort_keys();
    let body = text[parsed.body_start..]
        .replace("\n- ", "\n\n* ")
        .replacen("**", "__", 2);
    let yaml = serde_yaml::to_string(&parsed.properties).unwrap();
    format!("---\n{yaml}---\n# {name}\n\n{body}")
}

#[test]
fn what_plugins_do_to_the_status_stays_and_starts_no_rewrite() {
    let sandbox = Sandbox::new();
    let reports = reports(&sandbox);
    let own = reports.write_status(&troubled(2)).unwrap();
    let changed = tidied(&own.text, "Status").replace("Automation/Jobs/Old|Old", "New");
    sandbox.write(STATUS, &changed);
    reports.write_status(&troubled(2)).unwrap();
    assert_eq!(sandbox.status(), changed);

    reports.write_status(&troubled(0)).unwrap();
    assert_lacks(&sandbox.status(), "trouble");
    assert_has(
        &sandbox.status(),
        "updated: 2027-01-02T10:15\n---\n# Status\n\n> [!success]",
    );

    sandbox.replace(STATUS, "updated:", "mood: [open\nupdated:");
    reports.write_status(&troubled(0)).unwrap();
    assert_eq!(
        read_status(&sandbox.status()).store.as_deref(),
        Some("ab-1")
    );
    assert_has(&sandbox.status(), "mood: [open\n");
}

#[test]
fn only_the_owner_adopts_a_run_note() {
    let own = reports(&Sandbox::new())
        .write_run(&run("Filed it.", ChangeState::Applied))
        .unwrap();
    let tidied =
        tidied(&own.text, own.path.stem()).replace("[[Inbox/Dentist|Dentist]]", "[[Teeth]]");
    assert!(!is_adopted(&own, &tidied.replace('\n', "\r\n")));
    for (old, new) in [
        ("Filed it.", "Filed it. Good."),
        ("Filed it.", ""),
        ("updated:", "tags: [keep]\nupdated:"),
    ] {
        assert!(is_adopted(&own, &tidied.replace(old, new)), "{new}");
    }
}

#[test]
fn notes_from_the_first_release_are_taken_over() {
    let sandbox = Sandbox::new();
    let reports = reports(&sandbox);
    let old = "---\nrun_paused: false\nrun_take_over: false\nrun_store: ab-0\n---\n> [!failure] 1 problem to fix\n\n\
        ## Problems\n- [[Automation/Jobs/A|A]], line 3: unknown key\n  *Fix:* write `permission`\n\nMINE\
        ## Jobs\n- [[Automation/Jobs/B|B]]: daily\n  Last run 2027-01-01 07:00, succeeded\n\n\
        > [!note]- 1 job switched off\n> Tick `enabled` in a job to start it.\n> - [[Automation/Jobs/C|C]]\n\n\
        ## Budget left\n- Today: $0.90 of $1.00\n\n---\n\
        [[Automation/Dashboard.base|Dashboard]] · Time zone: UTC · Tick `run_paused` to pause all jobs.\n";
    for mine in [String::new(), format!("{PARAGRAPHS}\n")] {
        sandbox.write(STATUS, old.replace("MINE", &mine));
        let own = reports.write_status(&troubled(0)).unwrap();
        assert_has(&sandbox.status(), &mine);
        assert_eq!(sandbox.status().replacen(&mine, "", 1), own.text);
    }

    let mut old = reports
        .write_run(&run("Filed it.", ChangeState::Waiting))
        .unwrap();
    old.text = old.text[..old.text.find("\n%% ").unwrap()].replace("disabled rules: [all]\n", "");
    sandbox.write(old.path.as_str(), format!("{}\n{PARAGRAPHS}", old.text));
    let own = reports
        .update_run(&run("Filed it.", ChangeState::Applied), &old)
        .unwrap();
    assert_eq!(
        sandbox.read(old.path.as_str()),
        format!("{}\n{PARAGRAPHS}", own.text)
    );
}

#[test]
fn no_save_is_lost_while_the_status_is_rewritten() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["run", "--due"]);
    let reports = super::views::journalled_reports(&sandbox);
    let file = sandbox.vault().join(STATUS);
    std::thread::scope(|scope| {
        let owner = scope.spawn(|| {
            for number in 0..60 {
                let mut note = std::fs::File::options().append(true).open(&file).unwrap();
                note.write_all(format!("Mine {number}.\n").as_bytes())
                    .unwrap();
                std::thread::sleep(std::time::Duration::from_millis(number % 7 * 5));
            }
        });
        for count in (0..3).cycle().take_while(|_| !owner.is_finished()) {
            // Giving up for now is allowed.
            let _ = reports.write_status(&troubled(count));
        }
    });
    let own = reports.write_status(&troubled(4)).unwrap();
    let status = sandbox.status();
    let (mine, ours): (Vec<_>, Vec<_>) = status.lines().partition(|line| line.starts_with("Mine"));
    assert_eq!(mine.len(), 60, "{status}");
    assert_eq!(ours, own.text.lines().collect::<Vec<_>>());
}
