//! Work grows in step with its input. Each test compares CPU time at two sizes.

use std::time::Duration;

use vaultrun::markdown::parse;

use super::{Workshop, path};
use crate::support::Sandbox;

fn cpu_time(work: impl FnOnce()) -> Duration {
    let now = || {
        // The kernel brings the figure up to date when the thread leaves the processor.
        std::thread::sleep(Duration::from_micros(100));
        let figures = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap();
        Duration::from_nanos(figures.split(' ').next().unwrap().parse().unwrap())
    };
    let start = now();
    work();
    now() - start
}

/// Eight times the input would take 64 times as long if the work were quadratic.
#[track_caller]
fn assert_linear(what: &str, size: usize, measure: impl Fn(usize) -> Duration) {
    let (small, large) = (measure(size / 8), measure(size));
    println!("{what:?}: {small:.2?}, then {large:.2?}");
    assert!(
        large < 24 * small + Duration::from_millis(50),
        "{what:?}: {small:?}, then {large:?}"
    );
}

fn parsing(piece: &str, size: usize) -> Duration {
    let text = piece.repeat(size / piece.len());
    cpu_time(|| drop(parse(&text)))
}

#[test]
fn a_10_mb_note_parses_in_linear_time() {
    let piece = "## Heading\n\nSome prose with a [[Link|label]], a #tag, `code` and [another](Note.md), running on for a while as prose does. ^id\n\n- [ ] A task [due:: today]\n\n";
    assert_linear("10 MB", 10 << 20, |size| parsing(piece, size));
}

#[test]
fn no_repeated_fragment_makes_parsing_quadratic() {
    for piece in [
        "[[",
        "[[a",
        "[[a]]",
        "![",
        "[a](",
        "[a](b)",
        "[a](<",
        "#",
        "#a",
        " #1",
        "\\",
        "\\#",
        "%%",
        "%% ",
        "%%\n",
        "`",
        "`a``",
        "$a ",
        "<!--",
        "<a ",
        "> ",
        "- ",
        "- [ ] ",
        "1. ",
        "*a _",
        "a::",
        "(a:: ",
        "[a:: b]",
        "^a ",
        "|a",
        "|a|\n|-|\n",
        "[^a]",
        "[^a]: b\n",
        "[a]: b\n",
        "# a\n",
        "\r",
        "# a\r",
        "- [ ] a\r",
        "---\n",
        ">- ",
    ] {
        assert_linear(piece, 160_000, |size| parsing(piece, size));
    }
    for (open, close) in [
        ("![", "](a)"),
        ("(a:: ", ")"),
        ("[", "]"),
        ("- ", "a ^b"),
        ("> ", "# a"),
        ("*\t", "<a\n"),
        (">", "<a\r]]"),
        (" ", "%%"),
        ("\\", "#"),
    ] {
        assert_linear(open, 30_000, |depth| {
            let text = open.repeat(depth) + &close.repeat(depth);
            cpu_time(|| drop(parse(&text)))
        });
    }
}

#[test]
fn a_note_with_2000_backlinks_moves_in_linear_time() {
    assert_linear("backlinks", 2_000, |count| {
        let sandbox = Sandbox::new();
        sandbox.write("Hub.md", "");
        for number in 0..count {
            sandbox.write(&format!("Notes/N{number}.md"), "See [[Hub]] and [[N0]].\n");
        }
        let workshop = Workshop::new(&sandbox);
        let spent = cpu_time(|| {
            let mut draft = workshop.draft();
            assert_eq!(
                draft
                    .move_to(&path("Hub.md"), &path("Centre.md"))
                    .unwrap()
                    .repaired
                    .len(),
                count
            );
            workshop.apply(&draft, "move");
        });
        assert_eq!(
            sandbox.read(&format!("Notes/N{}.md", count - 1)),
            "See [[Centre]] and [[N0]].\n"
        );
        spent
    });
}
