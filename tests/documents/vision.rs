//! Scans and pictures go to the `vision` model: with consent, once, under the caps, and never if private.

use lopdf::{Document, Object, Stream, dictionary};
use serde_json::json;

use super::{
    fixture, found, pictures_in, png, refusal, saying, size_and_dark_corner, text_of, use_beside,
    vault_with,
};
use crate::search::files::pdf;
use crate::support::{
    Response, Sandbox, ScriptedModel, Turn, assert_has, assert_lacks, wait_until,
};

const BILL: &str = "Your water bill for March is 41.20.";
/// A page that one image fills, with its top left quarter black.
const SCANNED: &[u8] = b"q 595 0 0 842 0 0 cm BI /W 2 /H 2 /BPC 8 /CS /G /F /AHx ID 00FFFFFF> EI Q";

/// The job's model and the `vision` model.
fn with_vision(sandbox: &Sandbox) -> (ScriptedModel, ScriptedModel) {
    let (model, eyes) = (saying("Done."), saying(BILL));
    use_beside(sandbox, &model, &eyes, "vision: other/eyes");
    (model, eyes)
}

fn add_pictures(sandbox: &Sandbox, shades: std::ops::Range<u8>) {
    for shade in shades {
        sandbox.write(&format!("Photos/{shade}.png"), png(9, 9, shade));
    }
}

#[test]
fn without_vision_a_scan_is_a_clear_error_for_free() {
    let (sandbox, model) = (vault_with(&["scan-jpeg.pdf"]), saying("Done."));
    sandbox
        .use_model(&model)
        .job("Sum", "for-each: \"*.pdf\"", "Sum up.");
    for said in [
        sandbox.run(&["run", "Sum"]).exits(1).text(),
        refusal(&sandbox, "scan-jpeg.pdf"),
    ] {
        assert_has(&said, "scan-jpeg.pdf");
        assert_has(&said, "`vision`");
    }
    assert_has(
        &sandbox.ok(&["index"]).stdout,
        "1 pictures and scanned pages are not searched",
    );
    assert_eq!(model.count(), 0);
}

#[test]
fn a_scan_is_sent_as_a_picture_once_and_then_read_and_found_as_text() {
    for name in ["scan-jpeg.pdf", "scan-fax.pdf"] {
        let sandbox = vault_with(&[name]);
        let (model, eyes) = with_vision(&sandbox);
        sandbox
            .job("Sum", "for-each: \"*.pdf\"", "Sum up.")
            .ok(&["run", "Sum"]);
        assert_has(&model.chats()[0].prompt(), BILL);
        sandbox.write("Copy.pdf", fixture(name)).ok(&["index"]);
        assert_eq!(text_of(&sandbox, "Copy.pdf"), BILL);
        assert_eq!(
            found(&sandbox, "water bill"),
            ["Copy.pdf#page=1".to_owned(), format!("{name}#page=1")]
        );

        assert_eq!(eyes.count(), 1);
        assert_lacks(&eyes.received()[0].text(), name);
        let (_, jpeg) = pictures_in(&eyes.chats()[0]).remove(0);
        assert_eq!(size_and_dark_corner(&jpeg), ((1189, 1682), 0), "{name}");
    }
}

#[test]
fn only_the_scanned_pages_of_a_pdf_are_sent() {
    let sandbox = Sandbox::new();
    let stamped = [SCANNED, b" BT /F1 9 Tf (Scanned with an app) Tj ET"].concat();
    sandbox.write(
        "x.pdf",
        pdf(&[b"BT /F1 12 Tf (Typed) Tj ET", b"", &stamped]),
    );
    let shown = sandbox.ok(&["tool", "read", r#"{"path": "x.pdf"}"#]).stdout;
    assert_has(&shown, "to read the scan on page 3");
    let (_model, eyes) = with_vision(&sandbox);
    assert_eq!(
        text_of(&sandbox, "x.pdf#page=3"),
        format!("{BILL}\n\nScanned with an app")
    );
    assert_eq!(eyes.count(), 1);
}

#[test]
fn a_job_gets_a_picture_as_its_text_and_a_scan_beyond_its_budget_costs_nothing() {
    let sandbox = Sandbox::new();
    let (model, eyes) = with_vision(&sandbox);
    sandbox
        .write("Book.pdf", pdf(&[SCANNED; 40]))
        .write("Bill.png", png(9, 9, 1));
    let run = sandbox
        .job("Sum", "budget: 0.05", "![[Book.pdf]]")
        .run(&["run", "Sum"]);
    assert_has(
        &run.exits(1).text(),
        "40 pictures and scanned pages to read with other/eyes",
    );
    assert_eq!((model.count(), eyes.count()), (0, 0));

    sandbox.job("Sum", "", "![[Bill.png]]").ok(&["run", "Sum"]);
    assert_has(&model.chats()[0].prompt(), BILL);
    assert!(pictures_in(&model.chats()[0]).is_empty());
}

#[test]
fn a_few_pictures_are_read_unasked_and_many_wait_with_their_price() {
    let sandbox = Sandbox::new();
    let (_model, eyes) = with_vision(&sandbox);
    add_pictures(sandbox.configure("backlog: 3"), 0..2);
    let watch = sandbox.watch();
    wait_until("both pictures", || found(&sandbox, "water bill").len() == 2);
    drop(watch);

    add_pictures(&sandbox, 2..6);
    sandbox.ok(&["run", "--due"]);
    let price = "4 pictures and scanned pages to read with other/eyes, for an estimated $0.02";
    assert_has(&sandbox.status(), price);
    assert_has(&sandbox.ok(&["index", "--estimate"]).stdout, price);
    assert_eq!(eyes.count(), 2);

    assert_has(&sandbox.ok(&["index"]).stderr, price);
    sandbox.ok(&["run", "--due"]);
    assert_eq!((eyes.count(), found(&sandbox, "water bill").len()), (6, 6));
    assert_lacks(&sandbox.status(), "scanned pages");
}

#[test]
fn a_build_stops_at_the_caps_and_goes_on_from_there() {
    let sandbox = Sandbox::new();
    let (_model, eyes) = with_vision(&sandbox);
    add_pictures(sandbox.configure("backlog: 0\nbudget: {day: 0.012}"), 0..8);
    assert_has(
        &sandbox.run(&["index"]).exits(1).text(),
        "What was read is kept",
    );
    let first = eyes.count();
    assert!((1..8).contains(&first), "{first}");
    assert_eq!(found(&sandbox, "water bill").len(), first);

    // Each costs $0.0014, and half of the day's budget is kept for jobs.
    sandbox
        .configure(&format!("budget: {{day: {:.4}}}", first as f64 * 0.0028))
        .ok(&["run", "--due"]);
    assert_eq!(eyes.count(), first);
    assert_has(&sandbox.status(), "kept for jobs");

    sandbox.configure("budget: {day: 2}");
    let _watch = sandbox.watch();
    wait_until("the rest", || found(&sandbox, "water bill").len() == 8);
    assert_eq!(eyes.count(), 8);
}

#[test]
fn no_private_picture_or_scan_is_sent_or_counted() {
    let sandbox = Sandbox::new();
    let (_model, eyes) = with_vision(&sandbox);
    sandbox
        .configure("private: [Private/**]")
        .write("Private/Passport.png", png(9, 9, 1))
        .write("Files/Copy.png", png(9, 9, 1))
        .write("Rash.md", "#private ![[Rash.png]] ![[Lab.pdf]]")
        .write("Files/Rash.png", png(9, 9, 2))
        .write("Files/Lab.pdf", fixture("scan-fax.pdf"))
        .write("Files/Open.png", png(9, 9, 3));
    assert_eq!(sandbox.json(&["index", "--estimate"])["vision"]["pages"], 1);
    sandbox.ok(&["run", "--due"]);
    sandbox.ok(&["index"]);
    refusal(&sandbox, "Files/Rash.png");
    assert_eq!(eyes.count(), 1);
    assert_eq!(pictures_in(&eyes.chats()[0])[0].1, png(9, 9, 3));
}

#[test]
fn a_picture_that_is_refused_is_not_sent_again_until_the_model_changes() {
    let refusing = Response::json(400, json!({"error": {"message": "not allowed"}}));
    let eyes = ScriptedModel::new(move |chat| match chat.0["model"] == "strict" {
        true => Turn::Respond(refusing.clone()),
        false => Turn::say(BILL),
    });
    let sandbox = Sandbox::new();
    use_beside(&sandbox, &saying(""), &eyes, "vision: other/strict");
    add_pictures(&sandbox, 0..1);
    for _ in 0..2 {
        assert_has(
            &sandbox.ok(&["index"]).stderr,
            "other/strict did not read it",
        );
    }
    assert_eq!(eyes.count(), 1);
    sandbox.configure("vision: other/mild").ok(&["index"]);
    assert_eq!(found(&sandbox, "water bill"), ["Photos/0.png"]);
}

#[test]
fn handwriting_is_sent_as_a_picture_and_a_box_over_a_scan_hides_what_it_covers() {
    let scribble = (0..300).map(|step| format!("{} {} l ", 20 + step % 2 * 250, 500 + step));
    let written = format!("4 w 20 500 m {} S", String::from_iter(scribble));
    let outlined = format!("0 0 297 421 re W n {written} 0 0 595 842 re f");
    let boxed = [
        SCANNED,
        b" 1 g 0 421 298 421 re f 0 0 0 1 k 298 0 297 421 re f",
    ]
    .concat();
    for (page, dark_corner) in [
        (written.as_bytes(), 0),
        (outlined.as_bytes(), 2),
        (&boxed[..], 3),
    ] {
        let sandbox = Sandbox::new();
        let (_model, eyes) = with_vision(&sandbox);
        sandbox.write("x.pdf", pdf(&[page, b"0 9 m 99 9 l S"]));
        assert_eq!(text_of(&sandbox, "x.pdf").trim(), BILL);
        assert_eq!(eyes.count(), 1);
        let (_, jpeg) = pictures_in(&eyes.chats()[0]).remove(0);
        assert_eq!(size_and_dark_corner(&jpeg).1, dark_corner);
    }
}

#[test]
fn pictures_in_a_format_that_cannot_be_sent_are_counted_in_the_status() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.heic", "a")
        .write("b.TIFF", "b")
        .ok(&["run", "--due"]);
    assert_lacks(&sandbox.status(), "HEIC");
    let _models = with_vision(&sandbox);
    sandbox.ok(&["run", "--due"]);
    assert_has(&sandbox.status(), "not searched, and the vault has 2.");
}

#[test]
fn a_mark_that_was_added_over_a_scan_hides_what_it_covers() {
    const WHITE: &[u8] = b"q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID FF> EI Q";
    let numbers = |all: &[i64]| Object::Array(all.iter().map(|&it| it.into()).collect());
    let look = |content: &str| {
        let form = dictionary! {"Subtype" => "Form", "BBox" => numbers(&[7, 7, 8, 8])};
        Some(Stream::new(form, content.into()))
    };
    let (black, corners) = (numbers(&[0]), [298, 421, 595, 421, 298, 0, 595, 0]);
    let marks = [
        (dictionary! {"Subtype" => "Square"}, look("7 7 1 1 re f")),
        (dictionary! {"Subtype" => "Highlight"}, look("7 7 1 1 re f")),
        (dictionary! {"Subtype" => "Redact"}, look("")),
        (
            dictionary! {"Subtype" => "Square", "IC" => black.clone()},
            None,
        ),
        (
            dictionary! {"Subtype" => "Highlight", "C" => black.clone(), "QuadPoints" => numbers(&corners)},
            None,
        ),
        (
            dictionary! {"Subtype" => "Ink", "C" => black, "BS" => dictionary! {"W" => 90}, "InkList" => vec![numbers(&[400, 84, 590, 84])]},
            None,
        ),
    ];
    for (mut mark, look) in marks {
        let mut scan = Document::load_mem(&pdf(&[WHITE])).unwrap();
        mark.set("Rect", numbers(&[298, 0, 595, 421]));
        if let Some(look) = look {
            mark.set("AP", dictionary! {"N" => scan.add_object(look)});
        }
        // A bright highlighter and an outline leave their corners readable.
        let marks = [
            mark,
            dictionary! {"Subtype" => "Highlight", "C" => numbers(&[0, 1, 1]), "Rect" => numbers(&[0, 0, 298, 421])},
            dictionary! {"Subtype" => "Square", "C" => numbers(&[0]), "Rect" => numbers(&[0, 421, 298, 842])},
        ];
        let first = scan.get_pages()[&1];
        let page = scan.get_dictionary_mut(first).unwrap();
        page.set("Annots", Vec::from(marks.map(Object::from)));
        let (sandbox, mut bytes) = (Sandbox::new(), Vec::new());
        scan.save_to(&mut bytes).unwrap();
        let (_model, eyes) = with_vision(&sandbox);
        text_of(sandbox.write("x.pdf", bytes), "x.pdf");
        let (_, jpeg) = pictures_in(&eyes.chats()[0]).remove(0);
        assert_eq!(size_and_dark_corner(&jpeg).1, 3);
    }
}
