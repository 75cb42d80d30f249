//! A wrong clock neither resets a cap nor locks the owner out.

use super::rig::*;
use crate::support::Server;

async fn spend_the_day(rig: &Rig) -> vaultrun::gateway::Gateway {
    let gateway = rig.open();
    while ask(&gateway, "local/m").await.is_ok() {}
    gateway
}

#[tokio::test]
async fn a_jump_back_resets_nothing() {
    let server = Server::start(usual);
    let rig = Rig::new(&server).with("budget: {day: 0.005}");
    spend_the_day(&rig).await;
    for instant in ["2027-01-14T23:00:00Z", "1970-01-01T00:00:00Z", NOON] {
        waiting(ask(&rig.open_at(instant), "local/m").await);
    }
    ask(&rig.open_at("2027-01-16T00:00:00Z"), "local/m")
        .await
        .unwrap();
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_jump_forward_under_a_running_process_resets_nothing() {
    let server = Server::start(usual);
    let rig = Rig::new(&server).with("budget: {day: 0.005}");
    let running = spend_the_day(&rig).await;
    rig.set_clock("2027-03-01T09:00:00Z");
    waiting(ask(&running, "local/m").await);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_jump_forward_between_the_workers_of_one_watch_resets_nothing() {
    let server = Server::start(usual);
    let rig = Rig::new(&server).with("budget: {day: 0.005}");
    let worker = |instant, watch| {
        let gateway = rig.open_at(instant);
        gateway.work_for(watch);
        gateway
    };
    while ask(&worker(NOON, 7), "local/m").await.is_ok() {}
    waiting(ask(&worker("2027-03-01T09:00:00Z", 7), "local/m").await);
    ask(&worker("2027-03-01T09:00:00Z", 8), "local/m")
        .await
        .unwrap();
}

#[tokio::test]
async fn a_running_process_gets_its_new_day_at_midnight() {
    let server = Server::start(usual);
    let rig = Rig::new(&server).with("budget: {day: 0.005}");
    rig.set_clock("2027-01-15T23:59:00Z");
    let running = spend_the_day(&rig).await;
    rig.set_clock("2027-01-16T00:00:00Z");
    ask(&running, "local/m").await.unwrap();
}

#[tokio::test]
async fn a_clock_that_was_years_ahead_blocks_for_one_day_only() {
    let server = Server::start(usual);
    let rig = Rig::new(&server).with("budget: {day: 0.005}");
    rig.set_clock("2035-06-01T00:00:00Z");
    spend_the_day(&rig).await;
    waiting(ask(&rig.open_at(NOON), "local/m").await);
    ask(&rig.open_at("2027-01-16T12:00:00Z"), "local/m")
        .await
        .unwrap();
}
