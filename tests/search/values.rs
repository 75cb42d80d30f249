//! Typed values in `list`, `where` and templates.

use serde_json::json;

use super::{column, text, value, vault_of};
use crate::support::assert_has;

#[test]
fn fields_and_nested_properties_have_types() {
    let note = "---\nmood: {morning: 3}\nseen: 2027-03-01 09:30\ntrips: [{km: 2}, {km: 4}]\n---\n\
        paid:: 1\nPaid:: 2\n- Bus [paid:: 99.50]\ndone:: True\nzip:: 01234\nsizes:: 1, 2\n\
        price:: 12,50\nwords:: one, two\nwith:: [[Lee, Ann]], [[Bo|B]]\nblank::\n";
    let expected = json!({
        "paid": [1, 2, 99.5], "mood.morning": 3, "seen": "2027-03-01 09:30", "trips.km": [2, 4],
        "done": true, "zip": "01234", "sizes": [1, 2], "price": "12,50", "words": "one, two",
        "with": ["[[Lee, Ann]]", "[[Bo|B]]"], "blank": null,
    });
    let names: Vec<&String> = expected.as_object().unwrap().keys().collect();
    for text in [
        note.to_owned(),
        format!("\u{feff}{}", note.replace('\n', "\r\n")),
    ] {
        let rows = value(
            &vault_of(&[("A.md", &text)]),
            "list",
            json!({"show": names}),
        );
        for name in &names {
            assert_eq!(rows[0][name], expected[name], "{name}");
        }
    }
}

#[test]
fn a_template_sums_every_value_of_a_field() {
    let sandbox = vault_of(&[
        ("Days/a.md", "paid:: 1\npaid:: 2\npaid:: 99"),
        ("Days/b.md", "---\npaid: 0.5\n---\n"),
        ("Days/c.md", "Nothing."),
    ]);
    let body = r#"{% set rows = list(folder="Days", show="paid") %}
        {{ rows | sum(attribute="paid") }} {{ rows | map(attribute="paid") | sum }} {{ note.fields.paid | max }}"#;
    sandbox.job("Sum", "model: none", body);
    let answer = sandbox.ok(&["run", "Sum", "--note", "Days/a.md"]).stdout;
    assert_has(&answer, "102.5 102.5 99");
}

#[test]
fn times_sort_as_times() {
    let sandbox = vault_of(&[
        ("a.md", "at:: 2027-03-01 10:00"),
        ("b.md", "at:: 2027-03-01T09:00"),
        ("c.md", "at:: 2027-03-01T12:00+05:00"),
        ("d.md", "at:: 28 February 2027"),
        ("e.md", "at:: soon"),
    ]);
    let sorted = value(&sandbox, "list", json!({"sort": "at"}));
    assert_eq!(column(&sorted, "name"), ["d", "c", "b", "a", "e"]);
    let latest_first = value(&sandbox, "list", json!({"sort": "-at"}));
    assert_eq!(column(&latest_first, "name"), ["a", "b", "c", "d", "e"]);
}

#[test]
fn a_value_with_two_readings_is_named_and_not_guessed() {
    let sandbox = vault_of(&[
        ("a.md", "due:: 01/02/2020\n- [ ] Pay [paid:: 1,234]"),
        ("b.md", "due:: 31/01/2020"),
        ("c.md", "due:: someday"),
        ("d.md", "due:: 20200131"),
    ]);
    for (condition, selected) in [("[due:<today]", "b"), ("-[due:<today]", "c")] {
        let arguments = json!({"where": condition});
        assert_eq!(
            column(&value(&sandbox, "list", arguments.clone()), "name"),
            [selected]
        );
        assert_has(
            &text(&sandbox, "list", arguments),
            "in a.md, `due` is \"01/02/2020\"",
        );
    }
    assert_has(
        &text(&sandbox, "tasks", json!({"where": "[paid:>5]"})),
        "`paid` is \"1,234\"",
    );
    sandbox.job(
        "Late",
        "model: none",
        r#"{{ list(where="[due:<today]") | length }} late"#,
    );
    sandbox.ok(&["run", "Late"]);
    assert_has(&sandbox.read(&sandbox.run_notes()[0]), "01/02/2020");
}
