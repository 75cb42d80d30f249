//! The index follows the vault, and mends itself.

use std::fs;

use serde_json::json;

use super::{found, value, vault_of};
use crate::outside::mcp_server::Client;
use crate::support::{Sandbox, assert_lacks, files_below, wait_until};

fn orchard() -> Sandbox {
    let sandbox = vault_of(&[("Quince.md", "Quince paste keeps for a year.")]);
    for number in 0..30 {
        sandbox.write(
            &format!("Tree {number}.md"),
            format!("# Row {number}\nApples and pears, {number} baskets."),
        );
    }
    sandbox
}

#[test]
fn only_changed_notes_are_indexed_again() {
    let sandbox = orchard();
    assert_eq!(sandbox.json(&["index"])["indexed"], 31);
    assert_eq!(sandbox.json(&["index"])["indexed"], 0);
    sandbox
        .write("Tree 1.md", "Medlars now.")
        .write("Jam.md", sandbox.read("Quince.md"))
        .remove("Quince.md");
    let update = sandbox.json(&["index"]);
    assert_eq!(
        [&update["indexed"], &update["removed"], &update["notes"]],
        [2, 1, 31]
    );
    assert_eq!(found(&sandbox, "paste"), ["Jam.md"]);
    sandbox.write("Tree 2.md", "A medlar too.");
    assert_eq!(found(&sandbox, "medlar").len(), 2);
}

#[test]
fn nothing_is_built_or_written_without_need() {
    let sandbox = orchard();
    let index = sandbox.state().join("index");
    value(&sandbox, "read", json!({"path": "Quince"}));
    assert!(!index.exists());
    found(&sandbox, "apples");
    let built = files_below(&index);
    found(&sandbox, "pears");
    assert!(built == files_below(&index));
}

#[test]
fn damage_to_any_file_of_the_index_is_mended() {
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes.clear(),
        |bytes| {
            bytes
                .iter_mut()
                .for_each(|byte| *byte = byte.wrapping_mul(31) ^ 0x5a)
        },
        |bytes| {
            let half = bytes.len() / 2;
            bytes[..half].fill(0xff);
        },
    ];
    let sandbox = orchard();
    let index = sandbox.state().join("index");
    let expected = sandbox.json(&["search", "quince apples"]);
    for kind in [
        ".term",
        ".idx",
        ".pos",
        ".fast",
        ".fieldnorm",
        "meta.json",
        ".managed.json",
    ] {
        for damage in damages {
            let (name, mut bytes) = files_below(&index)
                .into_iter()
                .find(|(name, _)| name.ends_with(kind))
                .expect(kind);
            damage(&mut bytes);
            fs::write(index.join(&name), bytes).unwrap();
            // The file must look newer than the commit, whatever the clock's resolution.
            let later = std::time::SystemTime::now() + std::time::Duration::from_secs(1);
            fs::File::open(index.join(&name))
                .unwrap()
                .set_modified(later)
                .unwrap();
            assert_eq!(
                sandbox.json(&["search", "quince apples"]),
                expected,
                "{kind}"
            );
        }
    }
    let (name, _) = files_below(&index)
        .into_iter()
        .find(|(name, _)| name.ends_with(".idx"))
        .unwrap();
    fs::remove_file(index.join(name)).unwrap();
    assert_eq!(sandbox.json(&["search", "quince apples"]), expected);
}

#[test]
fn the_index_command_finds_rot_that_left_no_trace() {
    let sandbox = orchard();
    sandbox.ok(&["index"]);
    let index = sandbox.state().join("index");
    let (name, mut bytes) = files_below(&index)
        .into_iter()
        .find(|(name, _)| name.ends_with(".pos"))
        .unwrap();
    bytes[3] ^= 1;
    fs::write(index.join(&name), bytes).unwrap();
    fs::File::open(index.join(name))
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH)
        .unwrap();
    assert_eq!(sandbox.json(&["index"])["indexed"], 31);
}

#[test]
fn searches_that_start_together_share_one_index() {
    let sandbox = orchard();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(found(&sandbox, "paste"), ["Quince.md"]));
        }
    });
    assert_eq!(sandbox.json(&["index"])["sections"], 31);
}

#[test]
fn notes_that_cannot_be_parsed_are_found_by_name() {
    let sandbox = vault_of(&[
        ("Broken.md", "---\n: [\n---\nlichen"),
        (
            "Windows.md",
            "\u{feff}---\r\naliases: [Moss]\r\n---\r\n# Top\r\nfern\r\n",
        ),
    ]);
    sandbox
        .write("Latin.md", b"caf\xe9")
        .write("Huge.md", "word ".repeat(2_200_000));
    for (query, path) in [
        ("lichen", "Broken.md"),
        ("moss", "Windows.md"),
        ("latin", "Latin.md"),
        ("huge", "Huge.md"),
    ] {
        assert_eq!(found(&sandbox, query), [path]);
    }
    assert_eq!(sandbox.json(&["search", "fern"])[0]["heading"], "Top");
}

#[test]
fn an_index_kept_up_by_small_steps_ranks_like_a_new_one() {
    const WORDS: [&str; 8] = ["oak", "elm", "ash", "yew", "fir", "birch", "rowan", "alder"];
    let (sandbox, mut random) = (orchard(), fastrand::Rng::with_seed(6));
    for _ in 0..25 {
        let path = format!("Wood {}.md", random.u8(..14));
        if sandbox.exists(&path) && random.u8(..4) == 0 {
            sandbox.remove(&path);
        } else {
            let mut line = |_| {
                format!(
                    "# {}\n{} and {}\n",
                    WORDS[random.usize(..8)],
                    WORDS[random.usize(..8)],
                    WORDS[random.usize(..8)]
                )
            };
            sandbox.write(&path, (0..3).map(&mut line).collect::<String>());
        }
        sandbox.ok(&["index"]);
    }
    let kept = sandbox.json(&["search", "oak elm birch"]);
    fs::remove_dir_all(sandbox.state().join("index")).unwrap();
    assert_eq!(sandbox.json(&["search", "oak elm birch"]), kept);
    assert!(kept.as_array().unwrap().len() > 5);
}

#[test]
fn an_index_in_an_older_format_is_rebuilt() {
    let sandbox = orchard();
    sandbox.ok(&["index"]);
    let meta = sandbox.state().join("index/meta.json");
    let current = fs::read_to_string(&meta).unwrap();
    fs::write(&meta, current.replace("\"words-", "\"older-")).unwrap();
    assert_eq!(found(&sandbox, "paste"), ["Quince.md"]);
    assert_lacks(&fs::read_to_string(meta).unwrap(), "older-");
}

#[test]
fn a_large_update_replaces_each_note_once() {
    let sandbox = vault_of(&[]);
    for fruit in ["plum", "damson"] {
        for number in 0..600 {
            sandbox.write(
                &format!("{number}.md"),
                format!("# A\n{fruit}\n# B\nx{number}"),
            );
        }
        let update = sandbox.json(&["index"]);
        assert_eq!([&update["indexed"], &update["sections"]], [600, 1200]);
    }
    assert!(found(&sandbox, "plum").is_empty());
    assert_eq!(found(&sandbox, "x599"), ["599.md"]);
}

#[test]
fn a_process_that_stays_up_follows_the_vault_and_the_index() {
    let sandbox = orchard();
    let mut client = Client::start(&sandbox, &[]);
    // The catalogue may learn of a change from an event, a moment later.
    let mut finds = |query: &str, wanted: &str| {
        wait_until(wanted, || {
            let answer = client.call("search", json!({"query": query}));
            answer.unwrap().contains(wanted)
        })
    };
    finds("paste", "Quince.md");
    finds("medlars", "Nothing found");
    sandbox.write("Tree 1.md", "Medlars now.");
    finds("medlars", "Tree 1.md");
    sandbox.write("Tree 2.md", "Sloes now.").ok(&["index"]);
    finds("sloes", "Tree 2.md");
    for name in files_below(&sandbox.state().join("index")).keys() {
        fs::write(sandbox.state().join("index").join(name), "").unwrap();
    }
    finds("paste", "Quince.md");
    sandbox.remove("Quince.md");
    finds("paste", "Nothing found");
}
