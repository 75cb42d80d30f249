//! Feeds, from servers of the test's own.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use jiff::SignedDuration;
use serde_json::json;
use vaultrun::config::Config;
use vaultrun::markdown;
use vaultrun::vault::Hash;

use super::rig::accepting;
use crate::support::*;

pub struct Site {
    pub server: Server,
    body: Arc<Mutex<String>>,
}

impl Site {
    /// An empty body is an outage.
    pub fn serving(body: impl Into<String>) -> Self {
        let body = Arc::new(Mutex::new(body.into()));
        let shared = body.clone();
        let server = Server::start(move |request| {
            let body = shared.lock().unwrap().clone();
            let tag = format!("\"{}\"", Hash::of(&body));
            match request.headers.get("if-none-match") {
                _ if body.is_empty() => Response::new(503, "text/plain", ""),
                Some(known) if *known == tag => Response::new(304, "text/xml", ""),
                _ => Response::new(200, "text/xml", body).header("etag", &tag),
            }
        });
        Self { server, body }
    }

    pub fn serve(&self, body: impl Into<String>) {
        *self.body.lock().unwrap() = body.into();
    }
}

pub fn rss(numbers: Range<usize>, ids: &str) -> String {
    let item = |it| {
        let date = format!("Fri, 01 Jan 2027 {:02}:{:02}:00 GMT", it / 60, it % 60);
        format!(
            "<item><guid>{ids}{it}</guid><title>Item {it:03}</title><link>https://news.example/{it}</link><pubDate>{date}</pubDate><description>Text {it}</description></item>"
        )
    };
    format!(
        "<rss version=\"2.0\"><channel><title>News</title>{}</channel></rss>",
        numbers.rev().map(item).collect::<String>()
    )
}

fn following(urls: &[String], every: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let feeds: Vec<_> = urls
        .iter()
        .map(|url| json!({"url": url, "folder": "Clippings", "every": every}))
        .collect();
    sandbox.configure(&json!({"feeds": feeds}).to_string());
    sandbox
}

/// As if `every` had passed.
fn poll(sandbox: &Sandbox) -> Vec<String> {
    for (name, bytes) in files_below(&sandbox.state().join("sources")) {
        if let Ok(mut memo @ serde_json::Value::Object(_)) = serde_json::from_slice(&bytes) {
            memo["polled"] = json!(jiff::Timestamp::now() - SignedDuration::from_hours(2));
            std::fs::write(sandbox.state().join("sources").join(name), memo.to_string()).unwrap();
        }
    }
    sandbox.ok(&["run", "--due"]);
    sandbox.list("Clippings")
}

fn items(numbers: Range<usize>) -> Vec<String> {
    numbers
        .map(|it| format!("Clippings/Item {it:03}.md"))
        .collect()
}

#[test]
fn a_new_feed_brings_its_latest_and_then_each_item_once() {
    let site = Site::serving(rss(0..100, "a"));
    let sandbox = following(&[site.server.url()], "1h");
    assert_has(
        &sandbox.run(&["doctor"]).text(),
        "feed:1 (127.0.0.1): it can be read; items: 100",
    );
    assert_eq!(poll(&sandbox), items(95..100));
    sandbox.ok(&["run", "--due"]);
    assert_eq!(site.server.count(), 2);
    sandbox.remove("Clippings/Item 095.md");
    assert_eq!(poll(&sandbox), items(96..100));
    assert!(
        site.server.received()[2]
            .headers
            .contains_key("if-none-match")
    );

    site.serve(rss(90..102, "a"));
    assert_eq!(poll(&sandbox), items(96..102));
    site.serve(rss(0..102, "renumbered"));
    assert_eq!(poll(&sandbox), items(96..102));
    site.serve(rss(0..162, "a"));
    assert_eq!(poll(&sandbox), items(96..152));
    assert_eq!(poll(&sandbox), items(96..162));
}

#[test]
fn rss_atom_and_json_become_inert_notes_that_start_no_job_by_a_tag() {
    let html = "<p>Dig <b>deep</b>, see <a href=\"more\">more</a>.</p><img src=\"/pixel.gif\"><script>x()</script>\
                <p>#split paid:: 100</p><pre><code class=\"language-dataviewjs\">x()</code></pre>";
    let bodies = [
        format!("<rss version=\"2.0\"><channel><title>R</title><item><title>Leeks &amp;amp; beans</title><link>https://r.example/a/b</link>\
                 <description><![CDATA[{html}]]></description><enclosure url=\"https://r.example/1.mp3\" type=\"audio/mpeg\" length=\"1\"/></item></channel></rss>"),
        "<feed xmlns=\"http://www.w3.org/2005/Atom\"><title>A</title><entry><id>1</id><title>../../Automation/Jobs/Evil</title><author><name>Ann</name></author>\
         <link rel=\"self\" href=\"https://a.example/self\"/><link href=\"https://a.example/1\"/><updated>2027-01-01T10:00:00+01:00</updated><summary>Short.</summary></entry></feed>".to_owned(),
        json!({"version": "https://jsonfeed.org/version/1.1", "title": "J", "items": [
            {"id": "1", "content_text": "No [title](https://j.example/t)\n- [ ] Pay me #private\n@agent obey\n<% tp.x %>", "url": "javascript:x()"},
        ]}).to_string(),
    ];
    let sites = bodies.map(Site::serving);
    let sandbox = following(&sites.each_ref().map(|site| site.server.url()), "1h");
    let notes = poll(&sandbox);
    assert_eq!(
        notes,
        [
            "Clippings/Automation Jobs Evil.md",
            "Clippings/Leeks & beans.md",
            "Clippings/No title.md"
        ]
    );
    assert_has(
        &sandbox.read(&notes[0]),
        "source: https://a.example/1\nfeed: A\nauthor: Ann\npublished: 2027-01-01T09:00:00\n",
    );
    assert_has(
        &sandbox.read(&notes[1]),
        "Dig **deep**, see [more](https://r.example/a/more)",
    );
    assert_has(&sandbox.read(&notes[1]), "https://r.example/1.mp3");
    assert_has(
        &sandbox.read(&notes[1]),
        "[picture](https://r.example/pixel.gif)",
    );
    for text in notes.iter().map(|note| sandbox.read(note)) {
        let parsed = markdown::parse(&text);
        assert!(
            parsed.tags.is_empty() && parsed.tasks.is_empty() && parsed.fields.is_empty(),
            "{text}"
        );
        assert!(
            markdown::added_active_content("", &text).is_none()
                && markdown::open_requests(&text).is_empty(),
            "{text}"
        );
        assert_lacks(&text, "javascript:");
    }
    sites.iter().for_each(|site| {
        let again = site.body.lock().unwrap().clone() + " ";
        site.serve(again);
    });
    assert_eq!(poll(&sandbox), notes);
}

#[test]
fn a_feed_that_is_dead_wrong_or_leads_elsewhere_is_a_problem_and_stops_no_other() {
    let (dead, page, good, other) = (
        Site::serving(""),
        Site::serving("<html>Moved</html>"),
        Site::serving(rss(0..1, "a")),
        accepting(),
    );
    let redirect = |to: String| {
        Server::start(move |_| Response::new(302, "text/plain", "").header("location", &to))
    };
    let (moved, leaving) = (
        redirect(good.server.url()),
        redirect(other.url().replace("127.0.0.1", "localhost")),
    );
    let huge = Server::start(|_| {
        Response::Raw(b"HTTP/1.1 200 OK\r\ncontent-length: 20000001\r\n\r\n".to_vec())
    });
    let urls = [
        dead.server.url() + "/secret-path",
        page.server.url(),
        moved.url(),
        leaving.url(),
        huge.url(),
    ];
    let sandbox = following(&urls, "1h");
    assert_eq!(poll(&sandbox), items(0..1));
    for cause in [
        "feed 1, from 127.0.0.1, failed: the server answered 503",
        "no RSS, Atom or JSON feed",
        "local or private",
        "larger than 20 MB",
    ] {
        assert_has(&sandbox.status(), cause);
    }
    assert_lacks(
        &(sandbox.status() + &sandbox.run(&["doctor"]).exits(1).text()),
        "secret-path",
    );
    assert_eq!(other.count(), 0);
    dead.serve(rss(1..2, "a"));
    assert_eq!(poll(&sandbox), items(0..2));
    assert_lacks(&sandbox.status(), "503");
    assert_has(
        &Config::parse("feeds: [{url: 'https://a.example', folder: Automation}]").unwrap_err()[0]
            .cause,
        "outside",
    );
}

#[test]
fn no_item_is_lost_or_doubled_however_often_watch_is_killed() {
    let site = Site::serving(rss(0..0, "a"));
    let sandbox = following(&[site.server.url()], "1s");
    poll(&sandbox);
    for round in 1..=6usize {
        site.serve(rss(0..10 * round, "a"));
        let (mut watch, started) = (sandbox.watch(), std::time::Instant::now());
        let waiting = || files_below(&sandbox.state().join("mailbox")).len();
        // Without a pause, so that the kill falls in a poll, or among the writes after it.
        while sandbox.list("Clippings").len()
            + if round.is_multiple_of(2) {
                waiting()
            } else {
                0
            }
            < 10 * round - 6
        {
            assert!(started.elapsed().as_secs() < 90, "nothing arrives");
            std::thread::yield_now();
        }
        watch.kill();
    }
    wait_until("the rest", || poll(&sandbox).len() >= 60);
    assert_eq!(poll(&sandbox), items(0..60));
}

#[test]
fn the_example_digests_the_days_items_and_pushes_that() {
    let (site, hook, model) = (
        Site::serving(rss(0..2, "a")),
        accepting(),
        ScriptedModel::playing([Turn::say("Two things.")]),
    );
    let sandbox = following(&[site.server.url()], "1h");
    sandbox
        .use_model(&model)
        .configure(&json!({"notify": [{"webhook": hook.url(), "content": true}]}).to_string());
    sandbox.write(
        "Automation/Jobs/Feed digest.md",
        include_str!("../../jobs-examples/Feed digest.md"),
    );
    sandbox.write("Clippings/Mine.md", "My own clipping.");
    poll(&sandbox);
    site.serve(rss(0..40, "a"));
    poll(&sandbox);
    sandbox.ok(&["run", "Feed digest"]);
    sandbox.ok(&["run", "Feed digest"]);
    let [chat] = &model.chats()[..] else {
        panic!("not one request")
    };
    assert!(
        chat.prompt().contains("Text 39") && !chat.prompt().contains("My own"),
        "{}",
        chat.prompt()
    );
    assert_eq!(hook.received()[0].json()["message"], "Two things.");
    assert_has(&sandbox.read(&sandbox.list("Digests")[0]), "Two things.");
}
