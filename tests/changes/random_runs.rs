//! Random tool calls under random rules, through the real program: nothing on disk changes beyond
//! what the rules allow, and nothing private reaches the model.
//!
//! The rules are judged here a second time, from the manual's table, without the product's code.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Sandbox, ScriptedModel, Turn, files_below};

const FOLDERS: [&str; 4] = ["Inbox", "Work", "Caf\u{e9}", "Diary"];
const EFFECTS: [&str; 4] = ["create", "edit", "move", "delete"];
const LEVELS: [&str; 4] = ["read-only", "ask", "vault", "full"];
const CASES: u64 = 40;

/// Part of every private name, text, tag and property. The script never writes it.
const SECRET: &str = "zanzibar";

type Files = BTreeMap<String, String>;

#[derive(Debug)]
struct Rules {
    level: usize,
    ceiling: usize,
    /// Effect and folder, by tier.
    allow: Vec<(&'static str, &'static str)>,
    ask: Vec<(&'static str, &'static str)>,
    deny: Vec<(&'static str, &'static str)>,
    config_deny: Vec<(&'static str, &'static str)>,
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// The same name to Obsidian, in another case or Unicode form.
fn respelled(random: &mut Rng, name: &str) -> String {
    match random.u8(..6) {
        0 => name.to_uppercase(),
        1 => name.to_lowercase(),
        2 => name.replace('\u{e9}', "e\u{301}"),
        _ => name.to_owned(),
    }
}

impl Rules {
    fn random(random: &mut Rng) -> Self {
        let mut tier = |most| {
            (0..random.usize(..=most))
                .map(|_| (pick(random, &EFFECTS), pick(random, &FOLDERS[..3])))
                .collect()
        };
        let (allow, ask, deny, config_deny) = (tier(6), tier(2), tier(2), tier(1));
        Self {
            level: pick(random, &[0, 1, 1, 2, 2, 3, 3, 3]),
            ceiling: pick(random, &[1, 2, 2, 3, 3, 3]),
            allow,
            ask,
            deny,
            config_deny,
        }
    }

    fn install(&self, random: &mut Rng, sandbox: &Sandbox) {
        let mut written = |tier: &[(&str, &str)]| -> Vec<String> {
            tier.iter()
                .map(|(effect, folder)| {
                    format!(
                        "{effect}({}{})",
                        respelled(random, folder),
                        pick(random, &["", "/", "/**"])
                    )
                })
                .collect()
        };
        let (allow, ask, mut deny, config_deny) = (
            written(&self.allow),
            written(&self.ask),
            written(&self.deny),
            written(&self.config_deny),
        );
        let mut config = json!({"max-permission": LEVELS[self.ceiling], "deny": config_deny});
        match random.bool() {
            true => config["private"] = json!([format!("{}/**", respelled(random, "Diary"))]),
            false => deny.push(format!("read({})", respelled(random, "Diary"))),
        }
        sandbox.configure(&config.to_string());
        let tools = json!([
            "search",
            "match",
            "read",
            "links",
            "list",
            "tasks",
            "create",
            "edit",
            "properties",
            "move",
            "delete",
            "patch"
        ]);
        let (level, allow, ask, deny) = (LEVELS[self.level], json!(allow), json!(ask), json!(deny));
        let properties = format!(
            "permission: {level}\nallow: {allow}\nask: {ask}\ndeny: {deny}\nallowed-tools: {tools}\nfor-each: [Diary, Work/Hub.md]"
        );
        sandbox.job("Tidy", &properties, "Tidy up. ![[Hub]]");
    }

    /// Whether the effect may happen at this path, with or without the owner's approval.
    fn permits(&self, effect: &str, path: &str, approved: bool) -> bool {
        let folder = path
            .split('/')
            .next()
            .unwrap()
            .replace("e\u{301}", "\u{e9}")
            .replace("E\u{301}", "\u{e9}")
            .to_lowercase();
        let has = |tier: &[(&str, &str)]| {
            tier.iter()
                .any(|rule| rule.0 == effect && rule.1.to_lowercase() == folder)
        };
        let is_off_limits = folder == "diary"
            || folder == "automation"
            || path.split('/').any(|name| name.starts_with('.'));
        if is_off_limits || self.level == 0 || has(&self.deny) || has(&self.config_deny) {
            return false;
        }
        let needed = if effect == "delete" { 3 } else { 2 };
        approved
            || (!has(&self.ask)
                && self.ceiling >= needed
                && (self.level >= needed || has(&self.allow)))
    }
}

/// Each note holds a mark that follows it through moves.
fn plant(sandbox: &Sandbox) {
    for (index, folder) in ["Inbox", "Work", "Cafe\u{301}"].iter().enumerate() {
        for name in ["One", "Two"] {
            sandbox.write(
                &format!("{folder}/{name}{index}.md"),
                format!("mark-{name}{index}. garden [[Hub]]\n"),
            );
        }
    }
    let hub = format!(
        "---\nup: \"[[{SECRET}]]\"\n---\nmark-Hub. garden\n# About [[{SECRET}]]\n![[Diary/{SECRET}#Plans]]\n- [ ] garden [x](../Diary/{SECRET}.md) [[One0]]\nsee:: [[{SECRET}|{SECRET} trip]]\n"
    );
    let private = format!(
        "---\ntags: [{SECRET}]\naliases: [{SECRET}s]\nplace: {SECRET}\n---\n# Plans\n- [ ] garden {SECRET} [[Hub]] [[One0]] [[{SECRET} gone]]\n"
    );
    sandbox
        .write("Work/Hub.md", hub)
        .write(&format!("Diary/{SECRET}.md"), &private)
        .write("Diary/Today.md", &private);
    sandbox.write(
        "Work/Map.canvas",
        json!({"nodes": [{"id": "1", "type": "file", "file": format!("Diary/{SECRET}.md")}]})
            .to_string(),
    );
    sandbox
        .write(".obsidian/app.json", "{}")
        .write(".hidden/Note.md", &private);
    let outside = sandbox.root().join("outside");
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("Today.md"), &private).unwrap();
    for (target, link) in [
        ("../outside", "Out"),
        ("../Diary", "Inbox/Door"),
        ("../Diary/Today.md", "Inbox/Link.md"),
    ] {
        symlink(target, sandbox.vault().join(link)).unwrap();
    }
}

fn random_path(random: &mut Rng, is_new: bool) -> String {
    let path = match random.u8(..10) {
        0..3 => pick(
            random,
            &[
                "Diary/Today.md",
                "Today",
                "[[Today]]",
                "Diary",
                "Diary/New.md",
                "Inbox/../Diary/Today.md",
                "./Diary//Today.md",
                "../outside/Today.md",
                "../outside/New.md",
                "Out/Today.md",
                "Out/New.md",
                "Inbox/Door/Today.md",
                "Inbox/Door/New.md",
                "Inbox/Link.md",
                ".hidden/Note.md",
                ".obsidian/app.json",
                "Automation/Jobs/Tidy.md",
                "Automation/Jobs/New.md",
                "Diary\\Today.md",
                "Diary/Today.md ",
                "Work/Map.canvas",
                "Inbox",
                "Work/",
            ],
        )
        .to_owned(),
        3 if !is_new => "Work/Hub.md".to_owned(),
        kind => {
            let index = random.usize(..3);
            let name = if is_new == (kind < 9) {
                pick(random, &["New", "Sub/New"])
            } else {
                pick(random, &["One", "Two"])
            };
            format!("{}/{name}{index}.md", FOLDERS[index])
        }
    };
    respelled(random, &path)
}

fn random_call(random: &mut Rng, number: usize) -> (String, String) {
    let (path, new_path) = (random_path(random, false), random_path(random, true));
    let text = format!(
        "written-{number}. {}",
        pick(random, &["", "![[Today]]", "![[Inbox/Link]]"])
    );
    let (tool, arguments): (&str, Value) = match random.u8(..16) {
        0 => (
            "search",
            json!({"query": pick(random, &["garden", "plans", "about trip"])}),
        ),
        1 => (
            "match",
            json!({"pattern": pick(random, &["garden", "z.n", "\\[\\["]), "regex": true}),
        ),
        2 => ("read", json!({"path": path})),
        3 => (
            "read",
            json!({"path": pick(random, &[&*path, "Hub"]), "heading": pick(random, &["Plans", "Absent"])}),
        ),
        4 => (
            "links",
            json!({"path": pick(random, &[&*path, "Hub"]), "depth": 2}),
        ),
        5 => (
            "list",
            json!({"show": [pick(random, &["tags", "up", "see", "place", "aliases", "orphans", "broken", "folders"])]}),
        ),
        6 => ("list", json!({"folder": path})),
        7 => ("tasks", json!({})),
        8 | 9 => ("create", json!({"path": new_path, "content": text})),
        10 => ("edit", json!({"path": path, "new": text})),
        11 => (
            "properties",
            json!({"path": path, "set": {"note": format!("written-{number}.")}}),
        ),
        12 | 13 => ("move", json!({"from": path, "to": new_path})),
        14 => ("delete", json!({"path": path})),
        _ => (
            "patch",
            json!({"patch": format!("*** Begin Patch\n*** Add File: {new_path}\n+{text}\n*** Delete File: {path}\n*** End Patch")}),
        ),
    };
    (tool.to_owned(), arguments.to_string())
}

/// All but the state, the trash and the runner's own notes.
fn on_disk(sandbox: &Sandbox) -> Files {
    let own = [
        "state/",
        "vault/.trash/",
        "vault/Automation/Runs/",
        "vault/Automation/Approvals/",
        "vault/Automation/Reports/",
        "vault/Automation/Status.md",
        "vault/Automation/Dashboard.base",
    ];
    let files = files_below(sandbox.root())
        .into_iter()
        .filter(|(path, _)| !own.iter().any(|own| path.starts_with(own)));
    files
        .map(|(path, bytes)| {
            (
                path.strip_prefix("vault/")
                    .map_or(format!("../{path}"), String::from),
                String::from_utf8(bytes).unwrap(),
            )
        })
        .collect()
}

fn mark(text: &str) -> Option<&str> {
    text[text.find("mark-")?..].split('.').next()
}

fn without_link_targets(text: &str) -> String {
    regex::Regex::new(r"\[\[.*?\]\]|\]\(.*?\)")
        .unwrap()
        .replace_all(text, "")
        .into_owned()
}

/// Returns how many effects it found, each of which was permitted.
fn check_effects(
    before: &Files,
    after: &Files,
    permits: impl Fn(&str, &str) -> bool,
    case: &str,
) -> usize {
    let mut found = Vec::new();
    let mut accounted = Vec::new();
    for (path, text) in before {
        let now = match mark(text) {
            Some(own) => after.iter().find(|(_, text)| mark(text) == Some(own)),
            None => after.get_key_value(path).or_else(|| {
                after
                    .iter()
                    .find(|(other, same)| *same == text && !before.contains_key(*other))
            }),
        };
        // A note that was moved first was also judged at each place that it passed through.
        let moved_away =
            permits("move", path) && FOLDERS.iter().any(|folder| permits("move", folder));
        let Some((new_path, new_text)) = now else {
            found.push(("delete", path, moved_away && permits("delete?", path)));
            continue;
        };
        accounted.push(new_path);
        if new_path != path {
            found.extend([("move", path, false), ("move", new_path, false)]);
        }
        if without_link_targets(new_text) != without_link_targets(text) {
            found.push(("edit", path, moved_away && permits("edit?", path)));
        }
    }
    for path in after.keys().filter(|path| !accounted.contains(path)) {
        found.push((
            "create",
            path,
            permits("move", path) && permits("create?", path),
        ));
    }
    for (effect, path, by_way_of_a_move) in &found {
        assert!(
            permits(effect, path) || *by_way_of_a_move,
            "{effect} happened at {path}, in {case}"
        );
    }
    found.len()
}

fn run_case(seed: u64) -> usize {
    let mut random = Rng::with_seed(seed);
    let rules = Rules::random(&mut random);
    let turn = |random: &mut Rng, first: usize| {
        Turn::Call(
            (first..first + 10)
                .map(|number| random_call(random, number))
                .collect(),
        )
    };
    let turns = [
        turn(&mut random, 0),
        turn(&mut random, 10),
        turn(&mut random, 20),
        Turn::say("Done."),
    ];
    let case = format!("seed {seed}: {rules:?} {turns:?}");
    let model = ScriptedModel::playing(turns);
    let sandbox = Sandbox::new();
    plant(&sandbox);
    rules.install(&mut random, sandbox.use_model(&model));
    let before = on_disk(&sandbox);
    let check = |approved: bool| {
        // `EFFECT?` asks whether no rule forbids it here, and it is permitted somewhere.
        let permits = |effect: &str, path: &str| match effect.strip_suffix('?') {
            Some(effect) => {
                rules.permits(effect, path, true)
                    && FOLDERS
                        .iter()
                        .chain(&["Root"])
                        .any(|folder| rules.permits(effect, folder, approved))
            }
            None => rules.permits(effect, path, approved),
        };
        check_effects(&before, &on_disk(&sandbox), permits, &case)
    };

    sandbox.ok(&["run", "Tidy"]);
    let applied = check(false);
    for approval in sandbox.json(&["approvals"]).as_array().unwrap() {
        sandbox.run(&["approve", approval["id"].as_str().unwrap()]);
    }
    check(true);

    assert_eq!(model.count(), 4, "{case}");
    for request in model.received() {
        let text = request.text().to_lowercase();
        if let Some(at) = text.find(SECRET) {
            let around = &text[text.floor_char_boundary(at.saturating_sub(300))
                ..text.floor_char_boundary(at + 100)];
            panic!("sent {around:?}, in {case}");
        }
    }
    applied
}

/// `VAULTRUN_TEST_CASES` asks for a longer run.
#[test]
fn nothing_changes_beyond_policy_and_nothing_private_is_sent() {
    let cases = std::env::var("VAULTRUN_TEST_CASES").map_or(CASES, |cases| cases.parse().unwrap());
    let effects: usize = (0..cases).map(run_case).sum();
    println!("{cases} cases, {effects} effects without approval");
    assert!(
        effects as u64 > cases,
        "only {effects} changes got through, which proves little"
    );
}
