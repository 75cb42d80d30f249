//! With everything on, an idle `watch` writes nothing and stays small.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::feeds::{Site, rss};
use super::listener::{Door, listening};
use super::rig::{Telegram, Topic};
use crate::service::{disk, wait_for_rest};
use crate::support::*;

#[test]
#[ignore = "needs VAULTRUN_TEST_NTFY"]
fn polls_strangers_and_keep_alives_write_nothing_and_keep_no_memory() {
    let (sandbox, bot, out, back) = (
        listening(Sandbox::new()),
        Telegram::start(),
        Topic::fresh(),
        Topic::fresh(),
    );
    let (steady, calendar, builds) = (
        Site::serving(rss(0..500, "a")),
        Site::serving("BEGIN:VCALENDAR\nEND:VCALENDAR"),
        AtomicUsize::new(0),
    );
    let restless = Server::start(move |_| {
        let build = builds.fetch_add(1, Ordering::SeqCst).to_string();
        Response::new(200, "text/xml", rss(600..601, "b").replace("News", &build))
            .header("etag", &build)
    });
    let mut telegram = bot.target(&sandbox);
    telegram["replies"] = true.into();
    let config = json!({
        "notify": [{"ntfy": out.0, "content": true, "replies": back.0}, telegram],
        "feeds": [{"url": steady.server.url(), "every": "1s"}, {"url": restless.url(), "every": "1s"}],
        "calendars": {"home": calendar.server.url()},
    });
    sandbox.configure(&config.to_string());
    sandbox.job(
        "Echo",
        "model: none\nnotify: true",
        "{{ input }} {{ events() | length }}",
    );
    let door = Door::open(&sandbox);
    back.publish("By ntfy");
    bot.send(json!({"text": "By Telegram"}));
    assert_eq!(
        door.post(
            "/capture?title=Film",
            &[("content-type", "video/mp4")],
            vec![0xff; 24_000_000]
        ),
        202
    );
    assert_eq!(door.post("/jobs/Echo", &[], "Events:"), 202);
    out.message_with("Events: 0");
    wait_until("all to arrive", || {
        sandbox.list("Inbox").len() == 3 && sandbox.list("Clippings").len() == 6
    });
    wait_for_rest(&sandbox);

    let before = disk(&sandbox);
    bot.send(json!({"text": "Hello", "from": {"id": 1}, "chat": {"id": 1}}));
    assert_eq!(door.post("/other", &[], ""), 404);
    // Seven polls take longer than the five seconds between ntfy's keep-alives.
    let polls = || steady.server.count().min(restless.count());
    let goal = polls() + 7;
    wait_until("more polls", || {
        polls() >= goal && bot.state().updates.is_empty()
    });
    assert_eq!(disk(&sandbox), before);
    assert_has(&sandbox.status(), "Everything is fine");

    // The code of an unoptimised build is several times as large, so there only the data counts.
    let (all, data) = (door.watch.memory("VmRSS"), door.watch.memory("RssAnon"));
    println!("idle: {all} kB resident, of which {data} kB are data");
    assert!(
        data < 10_000 && (cfg!(debug_assertions) || all < 20_000),
        "{all} kB, {data} kB"
    );
}
