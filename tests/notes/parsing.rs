//! What counts as a link, tag, heading, block, task and field.

use vaultrun::markdown::{LinkPlace, parse, yaml};

fn targets(text: &str) -> Vec<String> {
    parse(text)
        .links
        .into_iter()
        .map(|link| link.target)
        .collect()
}

#[test]
fn links_are_found_in_every_syntax() {
    let text = "[[A]] ![[b.png|100]] [[ C # H | label ]] [x](D%20E.md#h) ![](<f g.png> \"title\") [[h*i*_j_]] [![](k.png)](L\\(1\\).md)\n\n\
                | a | b |\n|---|---|\n| [[M\\|label]] | [[N|cut]] |\n\n[^1]: [[O]]\n\n[ref]: [[P]]\n";
    assert_eq!(
        targets(text),
        [
            "A", "b.png", "C # H", "D E.md#h", "f g.png", "h*i*_j_", "L(1).md", "k.png", "M", "N",
            "O", "P"
        ]
    );
    let written: Vec<&str> = parse(text)
        .links
        .into_iter()
        .map(|link| &text[link.path_range])
        .collect();
    assert_eq!(written[..5], ["A", "b.png", "C", "D%20E.md", "f g.png"]);
}

#[test]
fn code_maths_html_and_the_web_hold_no_links() {
    let text = "`[[a]]` \\[[b]] $[[c]]$ <!-- [[d]] --> [e](https://e.example) [f](mailto:f@f.example) [[g\nh]] [[]]\n\n```\n[[i]]\n```\n\n    [[j]]\n";
    assert_eq!(targets(text), [""; 0]);
    assert_eq!(
        targets("$5/[[price]]/$6 %% [[hidden]] %% [[[nested]]] [[open [[shut]]"),
        ["price", "hidden", "nested", "shut"]
    );
}

#[test]
fn only_whole_quoted_values_are_links_in_properties() {
    let text = "---\n# \"[[A]]\"\nup: \"[[A]]\"\nlist: ['[[It''s]]', \"[x](B.md)\"]\nprose: \"see [[C]]\"\nbare: [[D]]\nescaped: \"[[\\u82B1]]\"\n---\n";
    assert_eq!(targets(text), ["A", "It's", "B.md", "花"]);
    let first = &parse(text).links[0];
    assert_eq!(
        (first.line, &first.place),
        (
            3,
            &LinkPlace::Property {
                name: "up".into(),
                single_quoted: false
            }
        )
    );
}

#[test]
fn tags_need_a_boundary_and_a_non_digit() {
    let text = "---\ntags: ['#One', two words, 2026]\n---\n#one #a/b-c_d, **#bold** #日本語 #1984 #y1984 a#b \\#c `#d` [[E #f]] https://g.example/#h\n# heading\n>#quoted";
    assert_eq!(
        parse(text).all_tags(),
        ["One", "a/b-c_d", "bold", "日本語", "y1984", "quoted"]
    );
}

#[test]
fn tasks_know_their_parents_and_skip_comments() {
    let text = "- [ ] one\n\t- plain\n\t\t- [x] two\n%%\n- [ ] hidden\n%%\n\n> 1. [/] three\n\n- [a](b.md)\n- []\n";
    let tasks: Vec<_> = parse(text)
        .tasks
        .into_iter()
        .map(|task| (task.status, task.text, task.line, task.parent))
        .collect();
    assert_eq!(
        tasks,
        [
            (' ', "one".into(), 1, None),
            ('x', "two".into(), 3, Some(0)),
            ('/', "three".into(), 8, None)
        ]
    );
}

#[test]
fn a_block_id_covers_its_block() {
    let text = "One\ntwo ^para\n\n- a ^item\n  - b\n\n> quote\n\n^below\n\nx^2\n\n`a ^code`\n";
    let blocks: Vec<_> = parse(text)
        .blocks
        .into_iter()
        .map(|block| (block.id, &text[block.range]))
        .collect();
    assert_eq!(
        blocks,
        [
            ("para".into(), "One\ntwo ^para"),
            ("item".into(), "- a ^item"),
            ("below".into(), "> quote\n\n^below")
        ]
    );
}

#[test]
fn inline_fields_are_read_in_all_three_forms() {
    let text = "**Read on**:: today\n- [ ] call [who:: [[Ann]]] (due:: 2026-01-02)\n- rating:: 4\n`std::fmt` and `[a:: b]`\n";
    let fields: Vec<String> = parse(text)
        .fields
        .iter()
        .map(|field| format!("{}={}", field.key, field.value))
        .collect();
    assert_eq!(
        fields,
        ["Read on=today", "who=[[Ann]]", "due=2026-01-02", "rating=4"]
    );
}

#[test]
fn a_note_saved_on_windows_parses_like_a_clean_one() {
    let clean = "---\ntags:\n  - a\nup: \"[[B]]\"\n---\n# Title #\nSub\n---\n- [ ] task #c ^id\nkey:: value\n";
    let facts = |text: &str| {
        let parsed = parse(text);
        let headings: Vec<_> = parsed
            .headings
            .iter()
            .map(|heading| (heading.text.clone(), heading.line))
            .collect();
        (
            parsed.all_tags(),
            targets(text),
            headings,
            parsed.tasks[0].text.clone(),
            parsed.fields[0].value.clone(),
            parsed.properties,
        )
    };
    assert_eq!(
        facts(&format!("\u{feff}{}", clean.replace('\n', "\r\n"))),
        facts(clean)
    );
    assert_eq!(facts(clean).2, [("Title".into(), 6), ("Sub".into(), 7)]);
}

#[test]
fn invalid_frontmatter_names_its_line_and_leaves_the_body_readable() {
    let parsed = parse("---\na: 1\nb: c: d\n---\n[[Link]]");
    assert_eq!(parsed.frontmatter_error.unwrap().line, 3);
    assert_eq!(parsed.links.len(), 1);
}

#[test]
fn yaml_that_would_exhaust_the_machine_is_refused() {
    let mut aliases = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n".to_owned();
    for level in 1..12 {
        aliases += &format!(
            "a{level}: &a{level} [{}]\n",
            vec![format!("*a{}", level - 1); 10].join(", ")
        );
    }
    let wide = format!(
        "a: &a {}\nb: [{}]",
        "x".repeat(30_000),
        ["*a"; 5_000].join(",")
    );
    assert!(yaml::parse(&aliases).is_err());
    assert!(yaml::parse(&wide).unwrap_err().message.contains("aliases"));
    assert!(
        yaml::parse(&"[".repeat(60_000))
            .unwrap_err()
            .message
            .contains("brackets")
    );
    assert!(
        yaml::parse(&"a".repeat(70_000))
            .unwrap_err()
            .message
            .contains("64 KB")
    );
    assert!(
        yaml::parse("a: 1\na: 2")
            .unwrap_err()
            .message
            .contains("duplicate")
    );
    assert!(yaml::parse(&format!("[{}]", "1,".repeat(32_000))).is_ok());
    assert_eq!(
        yaml::parse("id: 202601311230451234567").unwrap()["id"],
        "202601311230451234567"
    );
    assert_eq!(yaml::parse("a: &x 1\nb: *x").unwrap()["b"], 1);
    assert!(yaml::parse(&"- \"[[Note]]\"\n".repeat(3_000)).is_ok());
}
