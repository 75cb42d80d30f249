//! A dashboard that 0.1.0 wrote gets the new Cost view, and keeps what its owner changed.

use jiff::tz::TimeZone;
use serde_json::Value;
use vaultrun::markdown::yaml;
use vaultrun::reports::Reports;
use vaultrun::vault::Vault;

use crate::support::{Sandbox, assert_has};

const OLD: &str = include_str!("dashboard-0.1.0.base");
const FILE: &str = "Automation/Dashboard.base";

fn after_a_round(old: Option<&str>) -> String {
    let sandbox = Sandbox::new();
    if let Some(old) = old {
        sandbox.write(FILE, old);
    }
    let vault = Vault::open(sandbox.vault()).unwrap();
    let reports = Reports::new(vault, "Automation".parse().unwrap(), TimeZone::UTC);
    reports.ensure_layout().unwrap();
    sandbox.read(FILE)
}

fn views(base: &str) -> Value {
    yaml::to_json(yaml::parse(base).unwrap())["views"].clone()
}

#[test]
fn only_an_untouched_cost_view_is_replaced() {
    let fresh = views(&after_a_round(None));
    assert_eq!(
        fresh[3]["summaries"],
        serde_json::json!({"cost_total": "Sum"})
    );
    assert_eq!(views(&after_a_round(Some(OLD))), fresh);

    let edited = format!("# Mine\n{}", OLD.replace("limit: 50", "limit: 5")).replace('\n', "\r\n");
    let resaved = serde_yaml::to_string(&yaml::parse(&edited).unwrap()).unwrap();
    for old in [&edited, &resaved] {
        let new = views(&after_a_round(Some(old)));
        assert_eq!((&new[1]["limit"], &new[3]), (&5.into(), &fresh[3]));
    }
    assert_has(&after_a_round(Some(&edited)), "# Mine\r\n");

    let theirs = OLD.replace("- run_cost > 0", "- run_cost > 0.5");
    assert_eq!(after_a_round(Some(&theirs)), theirs);
}
