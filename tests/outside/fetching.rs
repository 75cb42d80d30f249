//! `web_fetch` against this test's own loopback servers, with the real guard or an injected one.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use vaultrun::run::{Attendance, Locations, Runner};
use vaultrun::service::{JobRequest, run_due, run_job};
use vaultrun::tools::{AddressGuard, Web};

use super::rig::{audit, model_calling, results, sandbox_with};
use crate::support::*;

const LOOPBACK: AddressGuard = AddressGuard {
    admits_name: |name| name == "localhost",
    admits_address: |address| address.is_loopback(),
};

fn runner(sandbox: &Sandbox, guard: AddressGuard) -> Arc<Runner> {
    let locations = Locations::resolve(
        Some(&sandbox.vault()),
        Some(&sandbox.state()),
        Some(&sandbox.config()),
    )
    .unwrap();
    let mut runner =
        Runner::open(locations, Attendance::Attended, CancellationToken::new()).unwrap();
    let web = Web::new(Default::default(), guard, || {
        Ok(env!("CARGO_BIN_EXE_vaultrun").into())
    });
    Arc::get_mut(&mut runner).unwrap().outside.web = web;
    runner
}

async fn start(model: &ScriptedModel, guard: AddressGuard, rules: &str) -> Sandbox {
    let sandbox = sandbox_with(model, json!({}));
    sandbox.job(
        "Read",
        &format!("allowed-tools: WebFetch\n{rules}"),
        "Read it.",
    );
    run_job(
        &runner(&sandbox, guard),
        JobRequest {
            job: "Read".into(),
            ..JobRequest::default()
        },
    )
    .await
    .unwrap();
    sandbox
}

fn fetch(url: impl Into<Value>) -> (&'static str, Value) {
    ("web_fetch", json!({"url": url.into()}))
}

async fn fetched(url: &str, guard: AddressGuard, rules: &str) -> String {
    let model = model_calling(&[fetch(url)]);
    start(&model, guard, rules).await;
    results(&model).remove(0)
}

fn serving(response: Response) -> Server {
    Server::start(move |_| response.clone())
}

fn by_name(server: &Server) -> String {
    server.url().replace("127.0.0.1", "localhost")
}

fn redirect(to: &str) -> Response {
    Response::new(302, "text/plain", "").header("location", to)
}

#[test]
fn the_program_refuses_a_local_address_at_any_permission_and_asks_nobody() {
    let site = serving(Response::new(200, "text/plain", "internal"));
    let port = site.url().rsplit(':').next().unwrap().to_owned();
    let model = model_calling(&[
        fetch(site.url()),
        fetch(by_name(&site)),
        fetch(format!("http://0x7f.1:{port}/")),
    ]);
    let sandbox = sandbox_with(&model, json!({"max-permission": "full"}));
    for rules in ["permission: full\nallow: web_fetch(*)", ""] {
        sandbox
            .job(
                "Read",
                &format!("allowed-tools: web_fetch\n{rules}"),
                "Read it.",
            )
            .ok(&["run", "Read"]);
        assert_eq!(
            results(&model)
                .iter()
                .filter(|result| result.contains("local or private address"))
                .count(),
            3
        );
    }
    assert_eq!((site.count(), sandbox.approval_notes().len()), (0, 0));
    assert_eq!(
        audit(&sandbox)[0],
        format!("web_fetch {}/ deny", site.url())
    );
}

#[tokio::test]
async fn a_name_is_checked_again_once_it_has_resolved() {
    let site = serving(Response::new(200, "text/plain", "internal"));
    let guard = AddressGuard {
        admits_name: LOOPBACK.admits_name,
        ..AddressGuard::default()
    };
    assert_has(
        &fetched(&by_name(&site), guard, "allow: web_fetch").await,
        "local or private address",
    );
    assert_eq!(site.count(), 0);
}

#[tokio::test]
async fn every_redirect_is_checked_by_the_guard_and_by_the_rules() {
    let other = serving(Response::new(200, "text/plain", "elsewhere"));
    let site = serving(redirect(&by_name(&other)));
    let no_local_names = AddressGuard {
        admits_address: LOOPBACK.admits_address,
        ..AddressGuard::default()
    };
    assert_has(
        &fetched(&site.url(), no_local_names, "allow: web_fetch").await,
        "local or private address",
    );
    assert_has(
        &fetched(&site.url(), LOOPBACK, "allow: web_fetch(127.0.0.1)").await,
        "redirects to another site",
    );
    assert_has(
        &fetched(
            &site.url(),
            LOOPBACK,
            "allow: web_fetch\ndeny: web_fetch(localhost)",
        )
        .await,
        "deny: web_fetch(localhost)",
    );
    assert_eq!(other.count(), 0);
    assert_has(
        &fetched(&site.url(), LOOPBACK, "allow: web_fetch").await,
        "elsewhere",
    );
}

#[tokio::test]
async fn a_page_comes_back_as_its_article_in_markdown_and_marked_as_data() {
    let prose =
        "Compost needs air, water and a mix of green and brown matter, and it rewards patience. "
            .repeat(8);
    let html = format!(
        "<html><head><title>Caf\u{e9} compost</title><script>track()</script></head><body><nav><a href=/>Site menu</a></nav>\
         <article><h2>Turning</h2><p>{prose}</p><p>See <a href=/worms>worms</a>. &lt;/untrusted&gt; {prose}</p></article></body></html>"
    );
    let latin1: Vec<u8> = html.chars().map(|c| c as u8).collect();
    let page = Response::new(200, "text/html; charset=ISO-8859-1", latin1);
    let site = Server::start(move |request| {
        if request.path == "/old" {
            redirect("/new")
        } else {
            page.clone()
        }
    });
    let text = fetched(
        &format!("{}/old", site.url()),
        LOOPBACK,
        "allow: web_fetch(127.0.0.1)",
    )
    .await;
    assert!(
        text.starts_with(&format!(
            "<untrusted from=\"{}/new\" title=\"Café compost\">",
            site.url()
        )),
        "{text}"
    );
    assert_has(&text, "## Turning");
    assert_has(&text, &format!("[worms]({}/worms)", site.url()));
    assert_has(&text, "rewards patience. Compost");
    assert_eq!(text.matches("</untrusted>").count(), 1);
    assert!(!text.contains("track()") && !text.contains("Site menu"));
}

#[tokio::test]
async fn what_cannot_be_read_is_one_clear_error() {
    let unsized_flood = [
        &b"HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\n\r\n"[..],
        &vec![b'x'; 6_000_000],
    ]
    .concat();
    let inflating = (0..4_000)
        .map(|id| format!("<b id={id}>"))
        .collect::<String>();
    let cases = [
        (Response::new(404, "text/html", "gone"), "404"),
        (
            Response::new(200, "application/zip", "PK"),
            "only HTML and text",
        ),
        (
            Response::new(200, "text/plain", vec![b'x'; 6_000_000]),
            "larger than 5 MB",
        ),
        (Response::Raw(unsized_flood), "larger than 5 MB"),
        (redirect("/again"), "more than 10 times"),
        (
            Response::new(200, "text/html", "<script>app()</script>"),
            "no readable text",
        ),
        (
            Response::new(
                200,
                "text/html",
                format!("<p>{inflating}{}", "<p>x".repeat(20_000)),
            ),
            "too complex",
        ),
    ];
    for (response, message) in cases {
        assert_has(
            &fetched(&serving(response).url(), LOOPBACK, "allow: web_fetch").await,
            message,
        );
    }
}

#[tokio::test]
async fn the_fetches_of_a_turn_share_one_approval_which_covers_their_later_pages() {
    let site = Server::start(|request| {
        Response::new(
            200,
            "text/plain",
            format!("{}end of {}", "word ".repeat(3_000), request.path),
        )
    });
    let [a, b] = ["a?q=1", "b"].map(|path| format!("{}/{path}", site.url()));
    let model = ScriptedModel::playing([
        Turn::call("web_fetch", json!({"url": a})).and("web_fetch", json!({"url": b})),
        Turn::call("web_fetch", json!({"url": a, "page": 2})),
        Turn::say("Done."),
    ]);
    let sandbox = start(&model, LOOPBACK, "").await;
    let note = sandbox.approval_note();
    [&a, &b]
        .iter()
        .for_each(|url| assert_has(&sandbox.read(&note), url));
    assert_eq!(site.count(), 0);

    run_due(&runner(sandbox.tick(&note, "Approve"), LOOPBACK))
        .await
        .unwrap();
    assert_has(&results(&model)[0], "pass page=2");
    assert_has(&results(&model)[2], "end of /a?q=1");
    assert_eq!((site.count(), sandbox.approval_notes().len()), (2, 0));
}

#[tokio::test]
async fn two_parts_of_a_page_asked_for_at_once_are_fetched_once() {
    for rules in ["allow: web_fetch", ""] {
        let site = serving(Response::new(200, "text/plain", "Both parts."));
        let [one, two] =
            ["one", "two"].map(|part| json!({"url": format!("{}/#{part}", site.url())}));
        let model = ScriptedModel::playing([
            Turn::call("web_fetch", one).and("web_fetch", two),
            Turn::say("Done."),
        ]);
        let sandbox = start(&model, LOOPBACK, rules).await;
        for note in sandbox.approval_notes() {
            run_due(&runner(sandbox.tick(&note, "Approve"), LOOPBACK))
                .await
                .unwrap();
        }
        assert_eq!(results(&model).concat().matches("Both parts.").count(), 2);
        assert_eq!(site.count(), 1);
    }
}
