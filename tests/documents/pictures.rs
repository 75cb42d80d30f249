//! Pictures are scaled down before a model gets them.

use super::{fixture, photo, pictures_in, png, refusal, saying, size_and_dark_corner};
use crate::support::{Sandbox, assert_has};

fn sent(files: &[(&str, Vec<u8>)]) -> Vec<(String, Vec<u8>)> {
    let (sandbox, model) = (Sandbox::new(), saying("Nice."));
    for (name, bytes) in files {
        sandbox.write(&format!("Photos/{name}"), bytes);
    }
    let properties = "gather: Photos/*.{jpg,png,gif,webp}";
    sandbox
        .use_model(&model)
        .job("Look", properties, "Describe.")
        .ok(&["run", "Look"]);
    pictures_in(&model.chats()[0])
}

#[test]
fn a_phone_photo_is_sent_small_upright_and_without_its_place() {
    let original = photo(4032, 3024, 6, 1);
    assert!(original.len() > 3_000_000, "{}", original.len());
    let (kind, jpeg) = sent(&[("a.jpg", original)]).remove(0);
    assert_eq!(kind, "image/jpeg");
    assert!(jpeg.len() <= 200_000, "{}", jpeg.len());
    assert_eq!(size_and_dark_corner(&jpeg), ((1134, 1512), 1));
    assert_eq!(memchr::memmem::find(&jpeg, b"52N"), None);
}

#[test]
fn each_orientation_is_undone() {
    let names = Vec::from_iter((1..=8).map(|number| format!("{number}.jpg")));
    let files = (1..)
        .zip(&names)
        .map(|(turn, name)| (name.as_str(), photo(80, 40, turn, 1)));
    let pictures = sent(&Vec::from_iter(files));
    let seen = Vec::from_iter(pictures.iter().map(|(_, jpeg)| size_and_dark_corner(jpeg)));
    let (wide, tall) = ((80, 40), (40, 80));
    assert_eq!(
        seen,
        [
            (wide, 0),
            (wide, 1),
            (wide, 3),
            (wide, 2),
            (tall, 0),
            (tall, 1),
            (tall, 3),
            (tall, 2)
        ]
    );
}

#[test]
fn other_formats_are_scaled_too_and_a_small_picture_goes_as_it_is_under_its_true_type() {
    let small = png(30, 20, 7);
    let pictures = sent(&[
        ("a.gif", fixture("scan.gif")),
        ("b.webp", fixture("scan.webp")),
        ("c.jpg", small.clone()),
    ]);
    for (_, jpeg) in &pictures[..2] {
        assert_eq!(size_and_dark_corner(jpeg), ((1189, 1682), 0));
    }
    assert_eq!(pictures[2], ("image/png".to_owned(), small));
}

#[test]
fn what_is_no_picture_that_models_take_is_refused() {
    let sandbox = Sandbox::new();
    for name in ["fake.png", "phone.heic"] {
        assert_has(
            &refusal(sandbox.write(name, "<html>"), name),
            "not a PNG, JPEG, GIF or WebP",
        );
    }
}
