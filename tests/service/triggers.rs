//! Which notes set a job off, through `run --due`.

use std::fs;

use super::{NOTHING, due};
use crate::support::{Sandbox, assert_has};

const NAME: &str = "{{ title }}";

fn with_job(keys: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.job("J", &format!("model: none\n{keys}"), NAME);
    sandbox
}

#[test]
fn new_takes_each_note_once_whatever_is_edited_or_renamed() {
    let sandbox = with_job("for-each: Inbox");
    assert_eq!(due(&sandbox), NOTHING);
    assert_has(&sandbox.status(), "there is no folder `Inbox`");
    sandbox
        .write("Inbox/a.md", "first")
        .write("Inbox/scan.pdf", "%PDF")
        .write("Elsewhere.md", "x");
    assert_eq!(due(&sandbox), ["J: a"]);
    sandbox
        .write("Inbox/a.md", "second")
        .replace("Automation/Jobs/J.md", NAME, "new {{ title }}");
    assert_eq!(due(&sandbox), NOTHING);
    for (from, to) in [
        ("Inbox/a.md", "Inbox/b.md"),
        ("Automation/Jobs/J.md", "Automation/Jobs/K.md"),
    ] {
        fs::rename(sandbox.vault().join(from), sandbox.vault().join(to)).unwrap();
    }
    assert_eq!(due(&sandbox), NOTHING);
    fs::rename(
        sandbox.vault().join("Elsewhere.md"),
        sandbox.vault().join("Inbox/c.md"),
    )
    .unwrap();
    assert_eq!(due(&sandbox), ["K: new c"]);
}
