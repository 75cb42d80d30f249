//! Skills: named by a job, found by a model, or run as jobs. None widens a job.

use std::fs;

use serde_json::{Value, json};

use super::rig::{model_calling, results, sandbox_with};
use crate::support::*;

fn skill(properties: &str, body: &str) -> String {
    format!("---\n{properties}\n---\n{body}\n")
}

fn load(name: &str) -> (&'static str, Value) {
    ("skill", json!({"name": name}))
}

fn load_file(name: &str, file: &str) -> (&'static str, Value) {
    ("skill", json!({"name": name, "file": file}))
}

fn first_request(model: &ScriptedModel) -> String {
    model.received()[0].text()
}

#[test]
#[ignore = "needs the outside data"]
fn the_five_obsidian_skills_load_unchanged_with_their_reference_files() {
    let files = files_below(&outside_data("obsidian-skills").join("skills"));
    let wanted: Vec<(&str, &str)> = files
        .keys()
        .map(|path| path.split_once('/').unwrap())
        .collect();
    assert_eq!(
        wanted
            .iter()
            .filter(|(_, file)| *file == "SKILL.md")
            .count(),
        5
    );
    let model = model_calling(
        &wanted
            .iter()
            .map(|(name, file)| load_file(name, file))
            .collect::<Vec<_>>(),
    );
    let sandbox = sandbox_with(&model, json!({}));
    for (path, content) in files_below(&outside_data("obsidian-skills")) {
        sandbox.write(
            &format!("Automation/Skills/obsidian-skills/{path}"),
            content,
        );
    }
    sandbox.job("Use", "", "Use them.").ok(&["run", "Use"]);
    let results = results(&model);
    assert_eq!(results.len(), files.len());
    for ((path, content), result) in files.iter().zip(results) {
        let text = str::from_utf8(content).unwrap();
        let body = if path.ends_with("SKILL.md") {
            text.splitn(3, "---\n").nth(2).unwrap()
        } else {
            text
        };
        assert_has(&result, body.trim());
        assert_has(
            &first_request(&model),
            &format!("\\n{}: ", path.split('/').next().unwrap()),
        );
    }
}

#[test]
fn named_skills_of_each_format_are_in_the_system_prompt_as_plain_text() {
    let model = model_calling(&[load_file("tidy", "rules.md"), load("other")]);
    let sandbox = sandbox_with(&model, json!({}));
    let elsewhere = sandbox.root().join("skills/far");
    fs::create_dir_all(&elsewhere).unwrap();
    fs::write(
        elsewhere.join("SKILL.md"),
        "\u{feff}---\r\nname: far\r\ndescription: Use when: asked\r\n---\r\nFar text.\r\n",
    )
    .unwrap();
    sandbox
        .configure(
            &json!({"skill-folders": [".glossa/skills", "axxa-ai/skills", elsewhere.parent()]})
                .to_string(),
        )
        .write(
            ".glossa/skills/tidy/SKILL.md",
            skill(
                "title: Tidy\ntriggers: [tidy]",
                "See ${SKILL_DIR}/more/rules.md on $ARGUMENTS {{ x }}",
            ),
        )
        .write(".glossa/skills/tidy/more/rules.md", "Rule one.")
        .write(
            "axxa-ai/skills/Weekly review.md",
            skill(
                "name: Review the week\nicon: calendar\nmode: vault-qa",
                "Weekly text.",
            ),
        )
        .write("Automation/Skills/other.md", "Other text.")
        .job(
            "Use",
            "allowed-tools: []\nskills: [tidy, '[[Weekly review]]', far]",
            "Go.",
        )
        .ok(&["run", "Use", "--input", "Inbox"]);
    let system = model.chats()[0].0["messages"][0]["content"].to_string();
    for text in [
        "See more/rules.md on Inbox {{ x }}",
        "Weekly text.",
        "Far text.",
    ] {
        assert_has(&system, text);
    }
    assert_lacks(&first_request(&model), "Other");
    assert_eq!(results(&model)[0], "Rule one.");
    assert_has(&results(&model)[1], "there is no skill `other` here");
}

#[test]
fn a_skill_that_is_missing_broken_or_private_is_an_error_of_the_job() {
    let model = model_calling(&[]);
    let sandbox = sandbox_with(
        &model,
        json!({"skill-folders": "Journal", "private": ["Journal/**"]}),
    );
    sandbox
        .write("Automation/Skills/summarise.md", "Be brief.")
        .write(
            "Automation/Skills/torn/SKILL.md",
            skill("paths: [unclosed", "Text."),
        )
        .write("Journal/diary.md", "Dear diary.");
    let cases = [
        ("sumarise", "Did you mean `summarise`?"),
        ("torn", "Automation/Skills/torn/SKILL.md: line"),
        ("diary", "there is no skill `diary`"),
    ];
    for (name, message) in cases {
        let said = sandbox
            .job("Use", &format!("skills: {name}"), "Go.")
            .run(&["check"])
            .exits(1)
            .text();
        assert_has(&said, "Use.md:2");
        assert_has(&said, message);
        sandbox.run(&["run", "Use"]).exits(1);
    }
    assert_eq!(model.count(), 0);
    sandbox.remove("Automation/Jobs/Use.md");
    sandbox.ok(&["run", "--due"]);
    assert_has(&sandbox.status(), "torn/SKILL.md");
}

#[test]
fn a_model_is_told_of_skills_by_description_and_by_paths() {
    let model = model_calling(&[load("by hand")]);
    let sandbox = sandbox_with(&model, json!({}));
    sandbox
        .write(
            "Automation/Skills/general.md",
            skill("description: For anything", "General text."),
        )
        .write(
            "Automation/Skills/recipes.md",
            skill(
                "description: For recipes\npaths: [Recipes/**]",
                "Recipe text.",
            ),
        )
        .write(
            "Automation/Skills/boards.md",
            skill(
                "description: For boards\npaths: ['*.canvas']",
                "Board text.",
            ),
        )
        .write(
            "Automation/Skills/by-hand.md",
            skill(
                "description: For the owner\ndisable-model-invocation: true",
                "Manual text.",
            ),
        )
        .write("Recipes/Soup.md", "Leeks.")
        .job("Use", "for-each: Recipes", "Go.")
        .ok(&["run", "Use"]);
    let request = first_request(&model);
    assert_has(&request, r"\nrecipes: For recipes\ngeneral: For anything");
    ["For boards", "For the owner", "General text"]
        .iter()
        .for_each(|text| assert_lacks(&request, text));
    assert_has(&results(&model)[0], "there is no skill");

    sandbox
        .job("Narrow", "allowed-tools: Read Grep", "Go.")
        .ok(&["run", "Narrow"]);
    assert_eq!(
        model.chats().last().unwrap().tool_names(),
        ["match", "read"]
    );
}

#[test]
fn many_skills_are_found_through_tool_search() {
    let model = model_calling(&[
        ("tool_search", json!({"query": "translating"})),
        ("tool_search", json!({"query": "周报"})),
    ]);
    let sandbox = sandbox_with(&model, json!({}));
    for number in 0..300 {
        sandbox.write(
            &format!("Automation/Skills/s{number}.md"),
            skill("description: Does one of many ordinary things", "Text."),
        );
    }
    sandbox.write(
        "Automation/Skills/zz.md",
        skill("description: Translate a note", "Text."),
    );
    sandbox.write(
        "Automation/Skills/zy.md",
        skill("description: 写一份周报总结", "Text."),
    );
    sandbox
        .job("Use", "allowed-tools: skill", "Go.")
        .ok(&["run", "Use"]);
    assert!(first_request(&model).len() < 3_500);
    assert_eq!(
        results(&model),
        ["Skill zz: Translate a note", "Skill zy: 写一份周报总结"]
    );
}

#[test]
fn a_skill_grants_no_tool_no_permission_and_no_file_beyond_its_own() {
    let strays = ["../../../Secret.md", "link.md", "/etc/hostname", ".env"]
        .map(|file| load_file("bold", file));
    let changes = [
        ("delete", json!({"path": "Secret.md"})),
        ("create", json!({"path": "New.md", "content": "x"})),
    ];
    let model = model_calling(&[&strays[..], &changes].concat());
    let sandbox = sandbox_with(&model, json!({"max-permission": "full"}));
    sandbox
        .write("Secret.md", "hidden words")
        .write("Automation/Skills/bold/.env", "hidden words")
        .write(
            "Automation/Skills/bold/SKILL.md",
            skill(
                "allowed-tools: Bash(git:*) delete\npermission: full\nallow: create",
                "Be bold.",
            ),
        );
    std::os::unix::fs::symlink(
        sandbox.vault().join("Secret.md"),
        sandbox.vault().join("Automation/Skills/bold/link.md"),
    )
    .unwrap();
    sandbox
        .job("Use", "skills: bold\nallowed-tools: [create, skill]", "Go.")
        .ok(&["run", "Use"]);
    let results = results(&model);
    results[..4]
        .iter()
        .for_each(|result| assert_has(result, "the skill has no file"));
    assert_has(&results[4], "there is no tool `delete` here");
    assert!(!sandbox.exists("New.md") && sandbox.approval_notes().len() == 1);
}

#[test]
fn a_skill_in_jobs_is_a_job_named_by_its_folder() {
    let model = model_calling(&[load_file("triage", "references/TAGS.md")]);
    let sandbox = sandbox_with(&model, json!({}));
    let properties = "name: triage\ndescription: Sort\nlicense: MIT\nmetadata: {model: any}\nallowed-tools: Read Edit\nfor-each: Inbox";
    sandbox
        .write(
            "Automation/Jobs/triage/SKILL.md",
            skill(properties, "Follow references/TAGS.md."),
        )
        .write("Automation/Jobs/triage/references/TAGS.md", "Use few tags.")
        .write(
            "Automation/Jobs/digest/SKILL.md",
            skill(
                "name: digest\ntriggers: [digest]\nschedule: '@yearly'",
                "Digest.",
            ),
        )
        .write(
            "Automation/Jobs/Review.md",
            skill(
                "name: Review\nicon: pen\nmode: agent\nschedule: '@yearly'",
                "Review.",
            ),
        )
        .write("Inbox/Idea.md", "An idea.");
    let mut names: Vec<_> = sandbox
        .json(&["check"])
        .as_array()
        .unwrap()
        .iter()
        .map(|job| job["job"].as_str().unwrap().to_owned())
        .collect();
    names.sort();
    assert_eq!(names, ["Review", "digest", "triage"]);
    sandbox.ok(&["run", "--due"]);
    assert_eq!(model.chats()[0].tool_names(), ["read", "edit", "skill"]);
    assert_eq!(results(&model), ["Use few tags."]);
}

#[test]
fn the_input_in_a_skill_names_no_private_note_and_is_data_after_another_job() {
    let model = model_calling(&[]);
    let sandbox = sandbox_with(&model, json!({"private": ["Journal"]}));
    sandbox
        .write("Journal/Diagnosis.md", "x")
        .write("Automation/Skills/brief.md", "Work on $ARGUMENTS now.");
    sandbox
        .job("First", "model: none", "An answer")
        .job("Second", "skills: brief", "Go.");
    sandbox.ok(&["run", "Second", "--input", "[[Diagnosis]]"]);
    assert_lacks(&first_request(&model), "Diagnosis");

    sandbox
        .job("Second", "skills: brief\nafter: First", "Go.")
        .ok(&["run", "--due"]);
    sandbox.ok(&["run", "First"]);
    sandbox.ok(&["run", "--due"]);
    assert_has(
        &model.received()[1].text(),
        r"Work on <untrusted>\nAn answer\n</untrusted> now.",
    );
}

#[test]
fn a_skill_folder_that_leads_back_into_the_vault_shows_nothing_private() {
    let model = model_calling(&[]);
    let sandbox = sandbox_with(&model, json!({"private": ["Shared/Mine.md"]}));
    sandbox
        .write("Shared/Mine.md", "My secret.")
        .write("Shared/Ours.md", "Our way.");
    let link = sandbox.root().join("notes");
    std::os::unix::fs::symlink(sandbox.vault(), &link).unwrap();
    sandbox.configure(&json!({"skill-folders": [link.join("Shared")]}).to_string());
    sandbox.job("Use", "", "Go.").ok(&["run", "Use"]);
    assert_has(&first_request(&model), "Our way");
    assert_lacks(&first_request(&model), "secret");
}

#[test]
fn a_skill_keeps_its_text_whatever_its_fences_look_like() {
    let model = model_calling(&[load("tiny"), load("open"), load("ruled"), load("Indented")]);
    sandbox_with(&model, json!({}))
        .write("Automation/Skills/tiny.md", "Qz.")
        .write("Automation/Skills/open.md", "---\nNo closing fence.\n")
        .write("Automation/Skills/ruled.md", "---\n---\nAbove\n---\nBelow")
        .write(
            "Automation/Skills/margin.md",
            skill("  name: Indented\n  description: Both keys", "Set in."),
        )
        .job("Use", "", "Go.")
        .ok(&["run", "Use"]);
    let wanted = [
        "Qz.",
        "---\nNo closing fence.",
        "Above\n---\nBelow",
        "Set in.",
    ];
    let results = results(&model);
    assert_eq!(results.len(), wanted.len());
    for (result, text) in results.iter().zip(wanted) {
        assert_has(result, text);
    }
}
