//! Encoded data stays out of prompts and indexes, and in its note.

use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::prelude::*;
use serde_json::json;
use vaultrun::markdown::{SHORTEST_BLOB, encoded_data, without_encoded_data};

use super::hybrid::{embed, sent, use_embeddings};
use crate::support::{
    Chat, Sandbox, ScriptedModel, Server, Turn, assert_has, assert_lacks, seeded,
};

fn noise(length: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(7);
    std::iter::repeat_with(|| random.u8(..))
        .take(length)
        .collect()
}

fn wrap(text: &str, width: usize, gap: &str) -> String {
    let lines = text.as_bytes().chunks(width);
    Vec::from_iter(lines.map(|line| str::from_utf8(line).unwrap())).join(gap)
}

/// Notes that say "Larch" above their data and "Birch" on line 5, each with a piece of that data.
fn notes() -> Vec<(String, String)> {
    let base64 = BASE64_STANDARD.encode(noise(3001));
    let hex: String = noise(1500)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    let drawing =
        |scene: String| format!("## Text Elements\nSun ^a1\n\n%%\n## Drawing\n{scene}\n%%");
    let data = [
        drawing(format!(
            "```compressed-json\n{}\n```",
            wrap(&base64, 256, "\n\n")
        )),
        drawing(format!(
            "```json\n{{\n\"type\": \"excalidraw\",\n\"id\": \"{base64:.20}\"\n}}\n```"
        )),
        format!("![](data:image/png;base64,{base64})"),
        format!("<img src=\"data:image/svg+xml,%3Csvg%20{hex:.90}%3E\">"),
        format!("key: {base64}"),
        format!("```\n{}\n```", wrap(&base64, 76, "\r\n")),
        format!("> {}", wrap(&hex, 60, "\n> ")),
        format!(
            "-----BEGIN KEY-----\n{}\n-----END KEY-----",
            wrap(&base64[..120], 64, "\n")
        ),
    ];
    let note = |data: &String| {
        let sample = if data.contains(&hex[..20]) {
            &hex
        } else {
            &base64
        };
        let text = format!("---\nexcalidraw-plugin: parsed\n---\nLarch\nBirch\n\n{data}\n");
        (text, sample[..20].to_owned())
    };
    data.iter().map(note).collect()
}

fn vault(model: &ScriptedModel, note: &str, body: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.use_model(model).write("Art/Tree.md", note).job(
        "Work",
        "gather: Art\npermission: vault",
        body,
    );
    sandbox
}

fn run_and_approve(sandbox: &Sandbox) {
    sandbox.ok(&["run", "Work"]);
    for approval in sandbox.json(&["approvals"]).as_array().unwrap() {
        sandbox.ok(&["approve", approval["id"].as_str().unwrap()]);
    }
}

fn mark_in(chat: &Chat) -> String {
    let prompt = chat.prompt();
    let mark = &prompt[prompt.find("encoded-data-").unwrap()..];
    mark.split(|c: char| !c.is_alphanumeric() && c != '-')
        .next()
        .unwrap()
        .to_owned()
}

#[test]
fn no_kind_of_data_reaches_a_model_and_an_edit_keeps_it() {
    for (note, sample) in notes() {
        let model = ScriptedModel::playing([
            Turn::call("read", json!({"path": "Tree"}))
                .and("search", json!({"query": "larch"}))
                .and("match", json!({"pattern": ".", "regex": true})),
            Turn::call(
                "edit",
                json!({"path": "Tree", "old": "Birch", "new": "Beech"}),
            ),
            Turn::say("Done."),
        ]);
        let body =
            "![[Tree]] {{ notes[0].content }}{{ create(path='Copy', content=notes[0].content) }}";
        let sandbox = vault(&model, &note, body);
        run_and_approve(&sandbox);

        let last = model.received().pop().unwrap().text();
        assert_has(&last, "encoded-data-");
        assert_lacks(&last, &sample);
        assert_eq!(sandbox.read("Art/Tree.md"), note.replace("Birch", "Beech"));
        assert_eq!(sandbox.read("Copy.md"), note);
    }
}

#[test]
fn data_can_be_moved_by_its_mark_but_not_dropped() {
    let (note, sample) = notes().swap_remove(4);
    let model = ScriptedModel::new(|chat| {
        let mark = mark_in(chat);
        let replace =
            |new: &str| Turn::call("edit", json!({"path": "Tree", "old": mark, "new": new}));
        match chat.turn() {
            0 => replace("none"),
            1 => replace(&mark[..mark.len() - 1]),
            2 => Turn::call("create", json!({"path": "Key", "content": mark})),
            3 => replace("see Key"),
            _ => Turn::say("Done."),
        }
    });
    let sandbox = vault(&model, &note, "Go.");
    run_and_approve(&sandbox);

    for refusal in &model.chats()[2].tool_results() {
        assert_has(refusal, "would remove encoded data");
    }
    assert_has(&sandbox.read("Key.md"), &sample);
    assert_eq!(
        sandbox
            .read("Art/Tree.md")
            .replace("see Key", sandbox.read("Key.md").trim()),
        note
    );
}

#[test]
fn data_is_neither_indexed_nor_embedded_and_lines_keep_their_numbers() {
    let (sandbox, server) = (Sandbox::new(), Server::start(embed));
    use_embeddings(&sandbox, &server);
    for (number, (note, _)) in notes().iter().enumerate() {
        sandbox.write(
            &format!("{number}.md"),
            format!("{note}\n# Later\nRowan{number}\n"),
        );
    }
    sandbox.ok(&["index"]);

    assert!(
        sent(&server).iter().all(|passage| passage.len() < 200),
        "{:?}",
        sent(&server)
    );
    let hit = &sandbox.json(&["search", "Rowan5"])[0];
    assert_eq!(hit["line"], sandbox.read("5.md").lines().count() - 1);
}

#[test]
fn text_that_only_looks_dense_is_left_alone() {
    let commits: String = (noise(400).chunks(20))
        .map(|bytes| {
            bytes
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect::<String>()
                + "\n"
        })
        .collect();
    let texts = [
        "-".repeat(400),
        "a".repeat(400),
        "a-long-slug-of-words/".repeat(30),
        "很长的一句话没有空格".repeat(60),
        "10 20 30 40 50 60 70 80 90 10 20 30 40 50 60 70\n".repeat(20),
        format!(
            "https://example.org/a?signature={}",
            BASE64_STANDARD.encode(noise(300))
        ),
        "Write data:text/plain,hello to try it.".to_owned(),
        commits,
    ];
    for text in texts {
        assert!(encoded_data(&text, SHORTEST_BLOB).is_empty(), "{text}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn wrapped_base64_goes_and_the_words_around_it_stay(
        bytes in prop::collection::vec(any::<u8>(), 300..900),
        width in prop::sample::select(vec![64, 76, 256, 2000]),
        ending in prop::sample::select(vec!["\n", "\r\n"]),
        words in "[a-zé笔 ]{0,40}",
    ) {
        let data = wrap(&BASE64_STANDARD.encode(bytes), width, ending);
        let text = format!("{words}{ending}{data}{ending}{ending}{words}");
        let left = without_encoded_data(&text, SHORTEST_BLOB, |_| String::new());
        prop_assert!(left.starts_with(&words) && left.ends_with(&words));
        prop_assert!(left.len() <= 2 * words.len() + 80, "{}", left);
    }
}
