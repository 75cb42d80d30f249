//! Attachments are read up to the size that the manual states.

use serde_json::json;

use crate::support::Sandbox;

#[test]
fn files_of_100_mb_are_compared() {
    let sandbox = Sandbox::new();
    for name in ["A.mov", "B.mov"] {
        let file = std::fs::File::create(sandbox.vault().join(name)).unwrap();
        file.set_len(100_000_000).unwrap();
    }
    let rows = sandbox.json(&["tool", "list", r#"{"show": "duplicates"}"#]);
    assert_eq!(rows[0]["paths"], json!(["A.mov", "B.mov"]));
}
