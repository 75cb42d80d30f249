//! The words of PDFs from real producers, against those that PDFium reads in them.

use lopdf::{Object, dictionary};
use serde_json::json;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{fixture, text_of, tool, vault_with};
use crate::search::files::pdf;
use crate::support::{Sandbox, assert_has};

/// The share of the words of the longer text that both have, in the same order.
fn agreement(ours: &str, theirs: &str) -> f64 {
    let [ours, theirs] = [ours, theirs].map(|text| Vec::from_iter(text.split_whitespace()));
    let ops = capture_diff_slices(Algorithm::Myers, &theirs, &ours);
    let (same, different): (Vec<_>, Vec<_>) =
        ops.into_iter().partition(|op| op.tag() == DiffTag::Equal);
    for op in different {
        println!(
            "{:?} -> {:?}",
            &theirs[op.old_range()],
            &ours[op.new_range()]
        );
    }
    let same: usize = same.iter().map(|op| op.old_range().len()).sum();
    same as f64 / ours.len().max(theirs.len()) as f64
}

#[test]
fn at_least_98_percent_of_the_words_are_those_of_pdfium() {
    // PDFium marks where it has joined a broken word, and leaves TeX's accents beside their letters.
    const MENDED: [(&str, &str); 8] = [
        ("\u{FFFE}", ""),
        ("¨ı", "ï"),
        ("´e", "é"),
        ("¨u", "ü"),
        ("`e", "è"),
        ("ˆı", "î"),
        ("˜n", "ñ"),
        ("¸c", "ç"),
    ];
    for producer in ["pdftex", "pdftex-columns", "libreoffice", "chromium"] {
        let name = format!("{producer}.pdf");
        let theirs = String::from_utf8(fixture(&format!("{producer}.pdfium"))).unwrap();
        let theirs = (MENDED.iter()).fold(theirs, |text, (old, new)| text.replace(old, new));
        let ours = text_of(&vault_with(&[&name]), &name);
        let share = agreement(&ours, &theirs);
        println!("{producer}: {:.1}%", share * 100.0);
        assert!(share >= 0.98, "{producer}: {share}");
        for word in ["filled", "publication", "shuffled", "Zürich", "façade"] {
            assert!(
                ours.split_whitespace()
                    .any(|it| it.trim_matches(',') == word),
                "{word} in {ours}"
            );
        }
    }
}

#[test]
fn other_scripts_come_in_reading_order() {
    let text = text_of(&vault_with(&["chromium.pdf"]), "chromium.pdf");
    for words in ["Урожай собран", "τελείωσε νωρίς", "הקציר הסתיים מוקדם השנה"]
    {
        assert_has(&text, words);
    }
}

#[test]
fn words_are_told_by_where_their_glyphs_are() {
    let cases = [
        ("(public) Tj 31.35 0 Td (ation) Tj", "publication"),
        ("(two) Tj 22.5 0 Td (words) Tj", "two words"),
        ("3 Tc (SPACED) Tj", "SPACED"),
        ("4 Tc [(t) 333 (ou) 333 (s) 333 (e)] TJ", "to use"),
        (
            "(wa) Tj 3.3 Tc 15.3 0 Td (sa) Tj 0 Tc 16 0 Td (ble) Tj",
            "was able",
        ),
        (
            "14 TL (bro-) Tj (ken, Anglo-) ' (Saxon) '",
            "broken, Anglo-\nSaxon",
        ),
        (
            "14 TL (a well-) Tj (known, well-known) '",
            "a well-known, well-known",
        ),
        ("0 1 -1 0 99 99 Tm (on its side) Tj", "on its side"),
        ("(m) Tj 4 Ts (2) Tj", "m2"),
        (
            "/Span <</ActualText (fine)>> BDC (XY) Tj EMC (ly) Tj",
            "finely",
        ),
    ];
    let pages = cases.map(|(content, _)| format!("BT /F1 12 Tf 50 50 Td {content} ET"));
    let sandbox = Sandbox::new();
    sandbox.write("x.pdf", pdf(&pages.each_ref().map(String::as_bytes)));
    let read = tool(&sandbox, "read", json!({"path": "x.pdf"}));
    for (place, (content, expected)) in cases.iter().enumerate() {
        assert_eq!(read["by_page"][place]["text"], *expected, "{content}");
    }
}

#[test]
fn a_form_field_that_has_a_value_and_no_look_is_read() {
    let mut form = lopdf::Document::load_mem(&pdf(&[b"BT /F1 12 Tf (Name:) Tj ET"])).unwrap();
    let field = dictionary! {"Subtype" => "Widget", "FT" => "Tx", "V" => Object::string_literal("Ada Byron")};
    let first = form.get_pages()[&1];
    let page = form.get_dictionary_mut(first).unwrap();
    page.set("Annots", vec![Object::from(field)]);
    let (sandbox, mut bytes) = (Sandbox::new(), Vec::new());
    form.save_to(&mut bytes).unwrap();
    assert_eq!(
        text_of(sandbox.write("x.pdf", bytes), "x.pdf"),
        "Name:\nAda Byron"
    );
}
