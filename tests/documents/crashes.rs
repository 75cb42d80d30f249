//! A run that kills its process is not simply repeated.

use super::{saying, use_beside};
use crate::support::{Response, Running, Sandbox, Server, assert_has, wait_until};

#[test]
fn after_three_deaths_at_the_same_step_a_run_fails_and_pays_no_more() {
    let (sandbox, ears) = (Sandbox::new(), Server::start(|_| Response::Stall));
    use_beside(
        &sandbox,
        &saying("Done."),
        &ears,
        "transcription: other/whisper",
    );
    sandbox.write("In/Memo.m4a", "sound");
    sandbox.job("Memo", "for-each: In/*.m4a", "Write it up.");
    for sent in 1..=3 {
        let mut run = Running::start(&mut sandbox.command(&["run", "Memo"]));
        wait_until("the upload", || ears.count() == sent);
        run.kill();
    }
    assert_has(
        &sandbox.run(&["run", "Memo"]).exits(1).text(),
        "killed 3 times",
    );
    sandbox.due_in_days(1);
    assert_has(&sandbox.status(), "killed 3 times");
    assert_eq!(ears.count(), 3);
}
