use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::*;
use crate::costs::batch_api::BatchApi;
use crate::support::{Response, assert_has, assert_lacks};

const UNSURE: &str = "permission: vault\nconfidence: 100%";

#[test]
fn an_unsure_note_costs_one_small_request_without_tools() {
    let sandbox = vault(|subject| {
        let tags = format!("tags: [{subject}, {subject}/old, {subject}/new]");
        (
            format!("Areas of my life/Hobbies and such/{subject}/"),
            tags,
        )
    });
    for number in 0..60 {
        let path = format!("Another folder with a long name {number}/A note {number}.md");
        sandbox.write(
            &path,
            format!("---\ntags: [t{number}]\n---\nlettuce {number}"),
        );
    }
    let folder = "Areas of my life/Hobbies and such/Garden";
    let model = replying(&sandbox, json!({"folder": folder, "tags": ["#garden"]}));
    let keys = format!("for-each: Inbox\nfill: [folder, tags]\n{UNSURE}");
    sandbox.job("Filing", &keys, "Pests go with {{ 'plants' }}.");
    pass(&sandbox);
    assert_has(
        &sandbox.read(&format!("{folder}/Slugs.md")),
        "  - Garden\n---",
    );
    let [chat] = &model.chats()[..] else {
        panic!("not one request")
    };
    assert!(chat.tool_names().is_empty());
    assert!(model.received()[0].body.len() <= 4096 + SLUGS.len());
    for part in [SLUGS, "Pests go with plants.", "Garden (as for: "] {
        assert_has(&chat.prompt(), part);
    }
}

#[test]
fn the_model_is_not_asked_about_a_sure_field_and_cannot_overrule_it() {
    let sandbox = by_folder_and_tag();
    let model = replying(
        &sandbox,
        json!({"folder": "Bicycle", "pest": "slug", "private": false}),
    );
    filing(&sandbox, "fill: [folder, pest]\npermission: vault");
    pass(&sandbox);
    assert_eq!(fields_asked(&model.chats()[0]), ["pest"]);
    assert_eq!(
        sandbox.read("Garden/Slugs.md"),
        format!("---\npest: slug\n---\n{SLUGS}")
    );
}

#[test]
fn a_value_that_the_vault_lacks_needs_allow_new() {
    let reply = json!({"folder": "Pests/Slugs", "tags": ["GARDEN", "slug damage", "12"]});
    let sandbox = by_folder_and_tag();
    let _model = replying(&sandbox, reply);
    filing(&sandbox, &format!("fill: [folder, tags]\n{UNSURE}"));
    sandbox.run(&["run", "Filing"]).exits(1);
    assert_eq!(sandbox.read(NOTE), SLUGS);

    filing(
        &sandbox,
        &format!("fill: [folder, tags]\nallow-new: [folder, tags]\n{UNSURE}"),
    );
    assert_has(
        &sandbox.ok(&["run", "Filing"]).stdout,
        "\"12\" cannot be used for tags",
    );
    assert_has(
        &sandbox.read("Pests/Slugs/Slugs.md"),
        "  - garden\n  - slug-damage\n---",
    );
}

#[test]
fn a_new_folder_cannot_be_one_that_is_off_limits() {
    for folder in [
        "../Out",
        "Automation/Jobs",
        "Journal",
        ".obsidian",
        "Inbox/Later",
    ] {
        let sandbox = by_folder_and_tag();
        sandbox.configure("private: [Journal/**]");
        let _model = replying(&sandbox, json!({"folder": folder}));
        filing(
            &sandbox,
            &format!("fill: folder\nallow-new: folder\n{UNSURE}"),
        );
        assert_has(
            &sandbox.run(&["run", "Filing"]).stdout,
            "cannot be used for folder",
        );
        assert_eq!(sandbox.read(NOTE), SLUGS, "{folder}");
    }
}

#[test]
fn nothing_private_is_in_the_request() {
    let sandbox = vault(|subject| (format!("{subject}/"), "up: \"[[Therapist]]\"".into()));
    sandbox.configure("private: [Journal/**]");
    sandbox.write(
        "Journal/Therapist.md",
        "---\ntags: [sorrow]\n---\nSlugs, lettuce.\n",
    );
    sandbox.write(
        "Garden/Confession.md",
        "---\nprivate: true\n---\nSlugs ate my seedlings.\n",
    );
    sandbox.write(NOTE, format!("{SLUGS}Tell [[Therapist]].\n"));
    let model = replying(
        &sandbox,
        json!({"folder": "Garden", "tags": [], "up": null}),
    );
    filing(
        &sandbox,
        &format!("fill: [folder, tags, up]\nallow-new: [tags, up]\n{UNSURE}"),
    );
    pass(&sandbox);
    for secret in ["Journal", "Therapist", "sorrow", "Confession"] {
        assert_lacks(&model.received()[0].text(), secret);
    }
    assert_has(&sandbox.read("Garden/Slugs.md"), "[[Therapist]]");
}

#[test]
fn a_long_note_is_cut_to_what_choosing_needs_and_to_the_budget() {
    let sandbox = by_folder_and_tag();
    sandbox.write(NOTE, format!("{}The end.\n", SLUGS.repeat(5_000)));
    let model = replying(&sandbox, json!({"folder": "Garden", "summary": "Slugs."}));
    filing(&sandbox, &format!("fill: folder\n{UNSURE}"));
    assert_has(
        &sandbox.ok(&["run", "Filing", "--dry-run"]).stdout,
        "read 8 of its",
    );
    assert_has(&model.chats()[0].prompt(), "The end.");

    filing(&sandbox, "fill: summary\npermission: vault\nbudget: 0.02");
    sandbox.ok(&["run", "Filing"]);
    assert!((4_000..20_000).contains(&model.received()[1].body.len()));
    assert_has(&sandbox.read(NOTE), "summary: Slugs.");
}

#[test]
fn an_outage_parks_the_run() {
    let (sandbox, is_down) = (by_folder_and_tag(), Arc::new(AtomicBool::new(true)));
    let down = is_down.clone();
    let model = ScriptedModel::new(move |_| match down.load(Ordering::SeqCst) {
        true => Turn::Respond(Response::json(
            401,
            json!({"error": {"message": "bad key"}}),
        )),
        false => Turn::say(r#"{"folder": "Recipes"}"#),
    });
    sandbox.use_model(&model);
    filing(
        &sandbox,
        &format!("fill: \"folder (Garden | Recipes)\"\n{UNSURE}"),
    );
    assert_eq!(
        sandbox.run(&["run", "Filing", "--json"]).json()["status"],
        "waiting"
    );
    is_down.store(false, Ordering::SeqCst);
    sandbox.ok(&["run", "Filing"]);
    assert!(sandbox.exists("Recipes/Slugs.md"));
}

#[test]
fn a_batch_is_paid_for_once_although_the_vault_changes_meanwhile() {
    let (sandbox, api) = (by_folder_and_tag(), BatchApi::start());
    api.state().reply = Some(r#"{"folder": "Garden"}"#);
    sandbox.use_model(&api.server);
    filing(&sandbox, &format!("fill: folder\nbatch: true\n{UNSURE}"));
    pass(&sandbox);
    sandbox.write("Garden/More slugs.md", SLUGS.replace("the", "my"));
    api.state().status = Some("completed");
    sandbox.due_in_days(1);
    assert_eq!(api.sizes(), [1]);
    assert!(sandbox.exists("Garden/Slugs.md"));
}
