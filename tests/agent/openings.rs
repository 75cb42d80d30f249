//! What the first request of a run holds, and how small it stays.

use crate::support::{Chat, Sandbox, ScriptedModel, Turn, assert_has, assert_lacks};

fn opening(sandbox: &Sandbox, properties: &str, body: &str) -> Chat {
    let model = ScriptedModel::playing([Turn::say("A garden.")]);
    sandbox.use_model(&model).job("Work", properties, body);
    sandbox.ok(&["run", "Work"]);
    model.chats().remove(0)
}

fn system(chat: &Chat) -> &str {
    chat.0["messages"][0]["content"].as_str().unwrap()
}

#[test]
fn a_one_line_job_is_a_small_request() {
    for (properties, most) in [
        ("allowed-tools: [search, read, edit]", 2_150),
        ("description: All tools", 6_000),
    ] {
        let line = "Say in one line what this vault is about.";
        let bytes = opening(&Sandbox::new(), properties, line)
            .0
            .to_string()
            .len();
        println!("{properties}: {bytes} bytes");
        assert!(bytes < most, "{bytes}");
    }
}

#[test]
fn every_run_knows_the_date_in_its_zone() {
    for (zone, tools) in [
        ("Pacific/Kiritimati", "[]"),
        ("Pacific/Pago_Pago", "[read]"),
    ] {
        let today = || {
            let now = jiff::tz::TimeZone::get(zone)
                .unwrap()
                .to_datetime(jiff::Timestamp::now());
            format!("Today is {} ({zone}).", now.strftime("%A, %Y-%m-%d"))
        };
        let (before, properties) = (today(), format!("timezone: {zone}\nallowed-tools: {tools}"));
        let chat = opening(&Sandbox::new(), &properties, "What is due by next Friday?");
        let system = system(&chat);
        assert!(
            system.contains(&before) || system.contains(&today()),
            "{system}"
        );
        assert_eq!(system.contains("together"), tools != "[]");
    }
}

#[test]
fn short_notes_that_the_job_names_are_attached_once() {
    let sandbox = Sandbox::new();
    sandbox.configure("private: [Journal/**]");
    for name in [
        "Style",
        "Plans/Next year",
        "Embedded",
        "Remark",
        "Unmet",
        "Journal/Day",
        "Linked",
    ] {
        sandbox.write(&format!("{name}.md"), format!("Text of {name}. [[Linked]]"));
    }
    sandbox.write("Log.md", "Long. ".repeat(20_000));
    let body = "Follow [[Style]], `Plans/Next year.md`, [[Style|it]], [[Log]], [[Day]] and [[Missing]].\n\
        ![[Embedded]] is [[Embedded]]. %% [[Remark]] %% {% if false %}[[Unmet]]{% endif %}";
    let prompt = opening(&sandbox, "allowed-tools: []", body).prompt();
    let counts = ["Style", "Plans/Next year", "Embedded"]
        .map(|name| prompt.matches(&format!("Text of {name}")).count());
    assert_eq!(counts, [1, 1, 1]);
    assert_eq!(prompt.matches("Text of").count(), 3);
    assert_lacks(&prompt, "Long.");
}

#[test]
fn a_template_calls_tools_that_the_model_is_not_offered() {
    let sandbox = Sandbox::new();
    sandbox.write("Chores.md", "- [ ] Sweep\n");
    let body = "{% macro open() %}{{ tasks()[0].description }}{% endmacro %}Rank: {{ open() }}{{ properties(path='Chores', set={'ranked': true}) }}";
    let chat = opening(
        &sandbox,
        "allowed-tools: [read]\ntemplate-tools: [properties]\npermission: vault",
        body,
    );
    assert_eq!(chat.tool_names(), ["read"]);
    assert_has(&chat.prompt(), "Rank: Sweep");
    assert_has(&sandbox.read("Chores.md"), "ranked: true");

    sandbox.job(
        "Work",
        "permission: read-only\ntemplate-tools: [delete]",
        "{{ delete(path='Chores') }}",
    );
    sandbox.run(&["run", "Work"]).exits(1);
    assert!(sandbox.exists("Chores.md"));
}
