use vaultrun::markdown::added_active_content;
use vaultrun::reports::{ChangeState, Status, Ticks};

use super::views::{read_decision, reports, run, two_changes};
use crate::support::{Sandbox, assert_has, files_below};

#[test]
fn an_override_is_used_at_once_and_its_values_are_inert() {
    let sandbox = Sandbox::new();
    let reports = reports(&sandbox);
    let note = run("![](https://x.test)", ChangeState::Applied);
    reports.write_run(&note).unwrap();
    sandbox.write(
        "Automation/Templates/run.md",
        "\u{FEFF}Mine: {{ items[0].answer }}\r\n{% include 'run.md' %}",
    );

    let text = reports.write_run(&note).unwrap().text;
    assert_has(&text, "\n---\nMine: !");
    assert_has(&text, "It made 1 change.");
    assert_eq!(added_active_content("", &text), None);
    assert_eq!(reports.template_problems(), []);
}

#[test]
fn copies_of_the_built_in_templates_are_valid_overrides() {
    let sandbox = Sandbox::new();
    for (name, source) in files_below(concat!(env!("CARGO_MANIFEST_DIR"), "/templates").as_ref()) {
        sandbox.write(&format!("Automation/Templates/{name}"), source);
    }
    assert_eq!(reports(&sandbox).template_problems(), []);
}

#[test]
fn a_broken_override_falls_back_and_is_reported() {
    for (source, said) in [
        (&b"\n{% if %}"[..], "line 2: syntax error"),
        (b"{{ jbo }}", "line 1: undefined"),
        (
            b"{% for a in range(9999) %}{% for b in range(9999) %}.{% endfor %}{% endfor %}",
            "fuel",
        ),
        (b"- [ ] Approve", "no box labelled Reject"),
        (b"- [x] Approve\n- [ ] Reject", "already ticked"),
        (b"", "no box labelled Approve"),
        (b"\xff\xfe", "UTF-8"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("Automation/Templates/approval.md", source);
        let written = reports(&sandbox)
            .render_approval(&two_changes("", "+a"))
            .unwrap()
            .text;
        assert_has(&written, "proposes 2 changes");
        assert_has(&written, said);
        let ticked = written.replacen("- [ ] Approve", "- [x] Approve", 1);
        assert_eq!(
            read_decision(&written, &ticked),
            Ticks::Approve {
                skipped: Vec::new()
            }
        );

        reports(&sandbox).write_status(&Status::default()).unwrap();
        assert_has(&sandbox.status(), "1 problem");
        assert_has(&sandbox.status(), "Automation/Templates/approval");
    }
}
