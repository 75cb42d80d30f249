//! The cost report as a note, a page and a spreadsheet.

use std::fs;

use jiff::tz::TimeZone;
use vaultrun::gateway::Gateway;
use vaultrun::reports::{CostCsv, Reports};
use vaultrun::vault::Vault;

use super::rig::*;
use crate::support::{Server, assert_has, assert_lacks};

fn reports(rig: &Rig) -> Reports {
    let root = rig.dir.path().join("vault");
    fs::create_dir_all(&root).unwrap();
    Reports::new(
        Vault::open(&root).unwrap(),
        "Automation".parse().unwrap(),
        TimeZone::UTC,
    )
}

async fn run(gateway: &Gateway, job: &str, name: &str) {
    gateway
        .chat(&payer(job), &[model(name)], &question())
        .await
        .unwrap();
}

#[test]
fn a_month_that_cost_nothing_has_a_report() {
    let server = Server::start(usual);
    let rig = Rig::new(&server);
    let note = reports(&rig).update_costs(&rig.open()).unwrap();
    assert_eq!(note.path.as_str(), "Automation/Reports/Cost 2027-01.md");
    assert_has(&note.text, "$0.00 spent in 2027-01");
}

#[tokio::test]
async fn the_report_breaks_the_month_down_and_looks_ahead() {
    let server = Server::start(usual);
    let rig = Rig::new(&server);
    run(&rig.open_at("2026-12-31T12:00:00Z"), "Old", "local/m").await;
    run(&rig.open_at("2027-01-13T12:00:00Z"), "Digest", "local/m").await;
    let gateway = rig.open_at(NOON);
    run(&gateway, "Digest", "local/m").await;
    run(&gateway, "Triage", "nvidia/new").await;
    gateway.record_skipped("Digest", 3).unwrap();

    let text = reports(&rig).update_costs(&gateway).unwrap().text;
    for line in [
        "$0.011 spent in 2027-01",
        // The last seven days' $0.0108, spread over the 16 that are left.
        "Forecast for the month's end: $0.035\n",
        "| Triage | 1 | ≈$0.008 |\n| Digest | 2 | $0.0028 |",
        "| local/m | 2000 | 200 | $0.0028 |",
        "> | 2027-01-13 | 1 | $0.0014 |",
        "Saved by 3 skipped runs: ≈$0.0042",
        "add `nvidia/new: {input: 1.00, output: 4.00}`",
    ] {
        assert_has(&text, line);
    }
    for unwanted in ["Old", "##", "$0.00 ", "batching"] {
        assert_lacks(&text, unwanted);
    }
}

#[tokio::test]
async fn a_month_of_some_dollars_gets_charts() {
    let server = Server::start(usual);
    let rig = Rig::new(&server).with("prices: {local/m: {input: 1, output: 4}, local/dear: {input: 1200, output: 0}}\nbudget: {run: 900, day: 900, month: 900}");
    run(&rig.open_at("2026-12-31T12:00:00Z"), "Job", "local/m").await;
    run(&rig.open_at("2027-01-13T12:00:00Z"), "Job", "local/m").await;
    let gateway = rig.open_at(NOON);
    let mut dear = payer("Job");
    dear.cap = dollars("900");
    gateway
        .chat(&dear, &[model("local/dear")], &question())
        .await
        .unwrap();

    let text = reports(&rig).update_costs(&gateway).unwrap().text;
    for line in [
        "$1.20 spent",
        ", 0, 0.0014, 0, 1.2",
        "| ⬜<br>28 | ⬜<br>29 | ⬜<br>30 | 🟩<br>31 |",
        "| 🟩<br>13 | ⬜<br>14 | 🟥<br>15 |  |  |",
    ] {
        assert_has(&text, line);
    }
    assert_eq!(text.matches("<br>").count(), 30);
}

#[tokio::test]
async fn last_months_report_is_closed() {
    let server = Server::start(usual);
    let rig = Rig::new(&server);
    run(&rig.open(), "Job", "local/m").await;
    let january = reports(&rig).update_costs(&rig.open()).unwrap();
    reports(&rig)
        .update_costs(&rig.open_at("2027-02-20T12:00:00Z"))
        .unwrap();
    let closed =
        fs::read_to_string(rig.dir.path().join("vault").join(january.path.as_str())).unwrap();
    assert_has(&closed, "$0.0014 spent");
    assert_lacks(&closed.to_lowercase(), "forecast");
}

#[tokio::test]
async fn names_stay_text_in_every_format() {
    let server = Server::start(usual);
    let rig = Rig::new(&server);
    let (gateway, job) = (rig.open(), "=1+1, \"a|b\" <script>x</script>");
    run(&gateway, job, "local/m").await;
    let today = gateway.today().unwrap();
    let month = gateway.month(today).unwrap();

    let note = reports(&rig).costs_as_markdown(&month).unwrap();
    assert_has(&note, "a\\|b");
    assert_lacks(&note, "<script>");
    let page = reports(&rig).costs_as_html(&month).unwrap();
    assert_has(&page, "&lt;script&gt;");
    assert_has(&page, "<td>$0.0014</td>");

    let mut bytes = Vec::new();
    let mut sheet = CostCsv::new(&mut bytes).unwrap();
    sheet.add(&gateway.entries(today).unwrap()[0]).unwrap();
    sheet.finish().unwrap();
    let row: std::collections::HashMap<String, String> = csv::Reader::from_reader(&bytes[..])
        .deserialize()
        .next()
        .unwrap()
        .unwrap();
    assert_eq!(
        [&row["job"], &row["cost"], &row["input"], &row["basis"]],
        [&format!("'{job}"), "0.0014", "1000", "computed"]
    );
}

#[tokio::test]
async fn spending_with_no_pass_reaches_its_months_report() {
    let server = Server::start(usual);
    let rig = Rig::new(&server);
    let total = |month: &str| {
        let file = format!("vault/Automation/Reports/Cost {month}.md");
        let text = fs::read_to_string(rig.dir.path().join(file)).unwrap();
        text.lines()
            .find_map(|line| line.strip_prefix("cost_total: ")?.parse::<f64>().ok())
    };
    run(&rig.open(), "ask", "local/m").await;
    let gateway = rig.open_at("2027-03-10T12:00:00Z");
    for march in [0.0014, 0.0028] {
        run(&gateway, "ask", "local/m").await;
        reports(&rig).catch_up_on_costs(&gateway).unwrap();
        assert_eq!(
            [total("2027-01"), total("2027-03")],
            [Some(0.0014), Some(march)]
        );
    }
}
