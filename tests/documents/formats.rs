//! Office files as LibreOffice saves them, saved pages and saved mail.

use std::io::{Cursor, Write};

use serde_json::json;

use super::{fixture, found, text_of, tool, vault_with};
use crate::support::{Sandbox, assert_has, assert_lacks};

const TABLE: &str = "| Crop | Bed | Kilograms |\n| --- | --- | --- |\n| Leeks | North | 12.5 |\n| Quinces | Wall | 31 |";

#[test]
fn a_text_document_keeps_its_headings_lists_and_tables() {
    for name in ["report.docx", "report.odt", "report.doc", "report.rtf"] {
        let text = text_of(&vault_with(&[name]), name);
        for part in [
            "# Harvest report\n\nThe first frost",
            "1,250.75 for crème fraîche (invoice no. 2026-114)",
            "## Chores\n\n- Net the cabbages\n  - Mend the net\n- Oil the shears",
            "1. Lift the leeks\n2. Wash them",
            TABLE,
        ] {
            assert!(text.contains(part), "{name} lacks {part:?}:\n{text}");
        }
    }
}

#[test]
fn sheets_and_slides_keep_their_titles_lists_and_tables() {
    let (seeds, chores) = (
        "Seeds\n\n| Seed | Packets |",
        "Chores\n\n- Net the cabbages\n- Oil the shears",
    );
    for (name, part) in [
        ("yields.xlsx", seeds),
        ("yields.ods", seeds),
        ("yields.xls", seeds),
        ("talk.pptx", chores),
        ("talk.odp", chores),
    ] {
        let text = text_of(&vault_with(&[name]), name);
        for part in [&format!("# {part}"), "# Yields", TABLE] {
            assert!(text.contains(part), "{name} lacks {part:?}:\n{text}");
        }
    }
}

#[test]
fn a_book_and_a_saved_page_are_read() {
    let sandbox = vault_with(&["report.epub", "report.html"]);
    for name in ["report.epub", "report.html"] {
        assert_has(
            &text_of(&sandbox, name),
            "1,250.75 for crème fraîche (invoice no. 2026-114)",
        );
    }
    let page = text_of(&sandbox, "report.html");
    for part in ["## Chores", "- Oil the shears", "| Leeks | North | 12.5 |"] {
        assert_has(&page, part);
    }
    assert_lacks(&page, "text-align");
    sandbox.write(
        "old.htm",
        b"<meta charset=windows-1251><script>x()</script><p>\xcc\xe8\xf0",
    );
    assert_eq!(text_of(&sandbox, "old.htm"), "Мир");
}

#[test]
fn a_document_is_read_by_section_or_as_an_outline_whatever_its_name_says() {
    let sandbox = Sandbox::new();
    sandbox.write("Report.doc", fixture("report.docx"));
    assert_eq!(
        text_of(&sandbox, "Report.doc#Yields").trim(),
        format!("## Yields\n\n{TABLE}")
    );
    let outline = tool(
        &sandbox,
        "read",
        json!({"path": "Report.doc", "outline": true}),
    );
    assert_eq!(outline["headings"][1]["text"], "Chores");
}

#[test]
fn saved_mail_gives_its_headers_its_body_and_the_names_of_its_attachments() {
    let mail = "From: =?utf-8?Q?Wasserwerk_K=C3=B6ln?= <bills@example.org>\r\nTo: me@example.org\r\n\
        Subject: =?utf-8?B?WsOkaGxlcnN0YW5k?=\r\nDate: Mon, 2 Mar 2026 09:30:00 +0100\r\n\
        Content-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\n\
        Content-Type: text/html; charset=iso-8859-1\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n\
        <p>F=E4llig: 41.20</p>\r\n--b\r\n\
        Content-Type: application/pdf\r\nContent-Disposition: attachment; filename=bill.pdf\r\n\
        Content-Transfer-Encoding: base64\r\n\r\nJVBERg==\r\n--b--\r\n";
    let sandbox = Sandbox::new();
    assert_eq!(
        text_of(sandbox.write("Bill.eml", mail), "Bill.eml"),
        "# Zählerstand\n\nFrom: Wasserwerk Köln <bills@example.org>\nTo: me@example.org\n\
         Date: 2026-03-02T09:30:00+01:00\nAttached: bill.pdf\n\nFällig: 41.20"
    );
}

#[test]
fn a_sheet_of_a_quarter_of_a_million_cells_is_read() {
    let rows = (2..=50_000).map(|row| {
        let cells = format!(
            r#"<c r="A{row}"><v>{row}</v></c><c r="C{row}"><v>0.30000000000000004</v></c>"#
        );
        format!(
            r#"<row r="{row}">{cells}{}</row>"#,
            "<c><v>7</v></c>".repeat(3)
        )
    });
    let sheet = format!(
        r#"<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData><row r="1"><c r="A1"><v>2026</v></c></row>{}</sheetData></worksheet>"#,
        String::from_iter(rows)
    );
    let mut small = zip::ZipArchive::new(Cursor::new(fixture("yields.xlsx"))).unwrap();
    let mut large = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..small.len() {
        let part = small.by_index(index).unwrap();
        if part.name() == "xl/worksheets/sheet1.xml" {
            large
                .start_file(part.name(), zip::write::SimpleFileOptions::default())
                .unwrap();
            large.write_all(sheet.as_bytes()).unwrap();
        } else {
            large.raw_copy_file(part).unwrap();
        }
    }
    let sandbox = Sandbox::new();
    sandbox.write("Ledger.xlsx", large.finish().unwrap().into_inner());
    let last = tool(
        &sandbox,
        "match",
        json!({"pattern": "| 50000 |", "folder": "Ledger.xlsx"}),
    );
    assert_eq!(
        (&last[0]["text"], &last[0]["heading"]),
        (&json!("| 50000 |  | 0.3 | 7 | 7 | 7 |"), &json!("Yields"))
    );
    assert_has(
        &text_of(&sandbox, "Ledger.xlsx"),
        "| 2026 |  |  |  |  |  |\n",
    );
    assert_has(
        &text_of(&sandbox, "Ledger.xlsx#Seeds"),
        "| Seed | Packets |\n| --- | --- |\n| Salsify | 2 |",
    );
}

#[test]
fn a_saved_page_keeps_its_words_whole_and_apart() {
    let page = "<title>Statement</title><dl><dt>Due<dd>Friday</dl><header>top</header><footer>end</footer>\
        <table><tr><td>Bolts<td>3.50<tr><td colspan=2>Total</table><p><b>W</b>ater <i>bill</i><p># 7<h2>Terms</h2>";
    let sandbox = Sandbox::new();
    let text = text_of(sandbox.write("x.html", page), "x.html");
    assert_eq!(
        Vec::from_iter(text.split_whitespace()).join(" "),
        r"Statement Due Friday top end Bolts 3.50 Total Water bill \# 7 ## Terms"
    );
}

#[test]
fn typed_text_makes_no_heading_and_hides_none() {
    let rtf = r"{\rtf1 \pard # of guests\par ```\par <!-- x\par \pard\outlinelevel0 Menu\par \pard Soup\par}";
    let sandbox = Sandbox::new();
    sandbox.write("x.rtf", rtf);
    let outline = tool(&sandbox, "read", json!({"path": "x.rtf", "outline": true}));
    assert_eq!(outline["headings"].as_array().unwrap().len(), 1);
    assert_eq!(found(&sandbox, "soup"), ["x.rtf#Menu"]);
}

#[test]
fn text_from_excel_notepad_or_an_old_mac_is_read_and_found() {
    let sandbox = Sandbox::new();
    sandbox
        .write("Excel.csv", b"M\xfcller;3,50 \x80\r\nEnd\r\n")
        .write("Notepad.txt", b"\xff\xfeH\0\xe9\0")
        .write("Mac.csv", "plums,pears\rquinces,figs\r");
    assert_eq!(text_of(&sandbox, "Excel.csv"), "Müller;3,50 €\nEnd");
    assert_eq!(text_of(&sandbox, "Notepad.txt"), "Hé");
    assert_eq!(found(&sandbox, "quinces"), ["Mac.csv"]);
}
