//! What arrives, where it meets privacy, `vision` and filing.

use serde_json::json;

use super::rig::Telegram;
use crate::documents::{png, use_beside};
use crate::support::*;

const ITEM: &str = "---\nvia: feed\n---\n";

fn is_readable(sandbox: &Sandbox, path: &str) -> bool {
    let listed = sandbox.ok(&["tool", "list", r#"{"show": "attachments"}"#]);
    listed.stdout.contains(path)
}

#[test]
fn an_albums_caption_keeps_all_of_its_files_private() {
    let bot = Telegram::start();
    let sandbox = bot.sandbox();
    for (name, album, caption) in [
        ("front", "a", json!("Passport #private")),
        ("back", "a", json!(null)),
        ("roses", "b", json!(null)),
        ("tulips", "b", json!("Flowers")),
        ("first", "c", json!(null)),
        ("last", "c", json!("---\nprivate: true\n---")),
    ] {
        let file = json!({"file_id": name, "file_name": format!("{name}.png")});
        bot.send(json!({"document": file, "media_group_id": album, "caption": caption}));
    }
    sandbox.ok(&["run", "--due"]);
    assert_eq!(sandbox.list("Inbox").len(), 6);
    assert_eq!(
        ["front", "back", "roses", "tulips", "first", "last"].map(|it| is_readable(&sandbox, it)),
        [false, false, true, true, false, false]
    );
}

#[test]
fn a_strangers_link_frees_no_private_attachment() {
    let sandbox = Sandbox::new();
    sandbox
        .write("Rash.md", "#private ![[image.png]]")
        .write("image.png", png(9, 9, 1))
        .write("Item.md", format!("{ITEM}See ![[image.png]]"))
        .write(
            "Page.md",
            "---\nvia: ntfy\nsource: https://a.example\n---\n![[image.png]]",
        );
    assert!(!is_readable(&sandbox, "image.png"));
    sandbox.write("Mine.md", "Look: ![[image.png]]");
    assert!(is_readable(&sandbox, "image.png"));
}

#[test]
fn items_that_lie_where_their_feed_put_them_teach_no_filing() {
    let (sandbox, site) = (
        Sandbox::new(),
        super::feeds::Site::serving(super::feeds::rss(0..0, "")),
    );
    sandbox.configure(&json!({"feeds": [{"url": site.server.url()}]}).to_string());
    for number in 0..8 {
        sandbox
            .write(
                &format!("Garden/Bed {number}.md"),
                "Slugs like the lettuce in this bed.",
            )
            .write(
                &format!("Bicycle/Part {number}.md"),
                "Oil the chain and the gears.",
            );
    }
    for number in 0..20 {
        let text = format!("{ITEM}Slugs ate the lettuce again, say {number} growers.");
        sandbox.write(&format!("Clippings/Slugs {number}.md"), text);
    }
    sandbox
        .write("Inbox/Slugs.md", "Slugs ate the lettuce again.")
        .job("File", "for-each: Inbox\nfill: [folder]\nmodel: none", "");
    assert_has(&sandbox.ok(&["run", "File"]).stdout, "Garden/Slugs.md");
}

#[test]
fn a_note_that_is_only_a_photo_is_filed_by_what_that_shows() {
    let sandbox = Sandbox::new();
    let model = ScriptedModel::playing([Turn::say(r#"{"sender": "Waterworks"}"#)]);
    let eyes = ScriptedModel::playing([Turn::say("A bill of the waterworks.")]);
    use_beside(&sandbox, &model, &eyes, "vision: other/eyes");
    sandbox
        .write("Photo.png", png(9, 9, 1))
        .write("Inbox/Photo.md", "---\nvia: ntfy\n---\n![[Photo.png]]\n")
        .job(
            "File",
            "for-each: Inbox\nfill: [sender]\npermission: vault",
            "",
        )
        .ok(&["run", "--due"]);
    assert_has(&model.chats()[0].prompt(), "A bill of the waterworks.");
    assert_eq!(
        sandbox.read("Inbox/Photo.md"),
        "---\nvia: ntfy\nsender: Waterworks\n---\n![[Photo.png]]\n"
    );
    assert_eq!((model.count(), eyes.count()), (1, 1));
}
