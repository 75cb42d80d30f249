//! Editing the nodes and edges of a canvas.

use serde_json::{Value, json};
use vaultrun::markdown::{CanvasError, edit_canvas};

use crate::support::assert_has;

const CANVAS: &str = "{\n\t\"nodes\":[\n\
    \t\t{\"id\":\"a\",\"type\":\"text\",\"text\":\"caf\\u00e9, [x]\",\"x\":0,\"y\":0,\"width\":100,\"height\":50.0,\"plugin\":{\"k\":1}},\n\
    \t\t{\"id\":\"b\",\"type\":\"file\",\"file\":\"B.md\",\"x\":200,\"y\":0,\"width\":100,\"height\":100,\"color\":\"1\"}\n\t],\n\
    \t\"edges\":[\n\t\t{\"id\":\"e\",\"fromNode\":\"a\",\"toNode\":\"b\"}\n\t],\n\t\"metadata\":{}\n}";

fn edit(text: &str, edit: Value) -> Result<String, CanvasError> {
    edit_canvas(text, &serde_json::from_value(edit).unwrap()).map(|edited| edited.text)
}

#[test]
fn a_change_touches_only_its_own_members() {
    let edited = edit(
        CANVAS,
        json!({"nodes": [{"id": "a", "x": 5, "color": "#00ff00"}, {"id": "b", "color": null}]}),
    );
    let expected = CANVAS
        .replace("\"x\":0", "\"x\":5")
        .replace(",\"color\":\"1\"", "")
        .replace("1}}", "1},\"color\":\"#00ff00\"}");
    assert_eq!(edited.unwrap(), expected);
    assert_eq!(
        edit(CANVAS, json!({"nodes": [{"id": "a", "x": 0}]})).unwrap(),
        CANVAS
    );
}

#[test]
fn new_nodes_get_a_type_a_size_and_a_free_place() {
    let edited = edit(CANVAS, json!({"nodes": [{"id": 1, "text": "One"}, {"url": "https://a.example"}], "edges": [{"fromNode": "a", "toNode": 1}]})).unwrap();
    assert_has(
        &edited,
        ",\n\t\t{\"id\":\"1\",\"text\":\"One\",\"type\":\"text\",\"x\":0,\"y\":180,\"width\":400,\"height\":240},\n",
    );
    let canvas: Value = serde_json::from_str(&edited).unwrap();
    assert_eq!(
        (&canvas["nodes"][3]["type"], &canvas["nodes"][3]["x"]),
        (&json!("link"), &json!(480))
    );
    assert_eq!(canvas["edges"][1]["id"].as_str().unwrap().len(), 16);
    assert_eq!(
        edit(&edited, json!({"remove": ["1", canvas["nodes"][3]["id"]]})).unwrap(),
        CANVAS
    );
}

#[test]
fn a_blank_file_and_an_empty_object_are_empty_canvases() {
    for empty in ["", "{}", "\u{feff}{\r\n  \"nodes\": []\r\n}"] {
        let edited = edit(empty, json!({"nodes": [{"id": "a", "text": "A"}], "edges": [{"fromNode": "a", "toNode": "a"}]})).unwrap();
        let canvas: Value = serde_json::from_str(edited.trim_start_matches('\u{feff}')).unwrap();
        assert_eq!(
            (&canvas["nodes"][0]["text"], &canvas["edges"][0]["toNode"]),
            (&json!("A"), &json!("a"))
        );
    }
}

#[test]
fn what_obsidian_could_not_show_is_refused() {
    let refusal = |change: Value| edit(CANVAS, change).unwrap_err().to_string();
    assert_has(
        &refusal(json!({"edges": [{"fromNode": "a", "toNode": "z"}]})),
        "`toNode`",
    );
    assert_has(
        &refusal(json!({"edges": [{"id": "e", "toSide": "up"}]})),
        "top, right",
    );
    assert_has(
        &refusal(json!({"nodes": [{"id": "typo", "x": 1}]})),
        "needs `text`",
    );
    assert_has(
        &refusal(json!({"nodes": [{"id": "a", "color": "red"}]})),
        "`color`",
    );
    assert_has(
        &refusal(json!({"nodes": [{"id": "e", "text": "clash"}]})),
        "in use",
    );
    assert_has(&refusal(json!({"remove": ["z"]})), "no node or edge");
    assert!(matches!(
        edit("{\"nodes\":[", json!({})),
        Err(CanvasError::Invalid(_))
    ));
}
