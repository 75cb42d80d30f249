//! Search works in any script with no set-up.

use serde_json::json;
use unicode_normalization::UnicodeNormalization;

use super::{found, text, vault_of};
use crate::support::{assert_has, assert_lacks};

/// Each note, with queries that must find it first.
const NOTES: &[(&str, &[&str])] = &[
    ("The studies were running late.", &["study", "RUNS"]),
    (
        "我今天在图书馆学习机器学习的基础知识，然后回家喂猫。",
        &[
            "图书馆",
            "机器学习",
            "猫",
            "喂",
            "\"基础知识\"",
            "图书馆的知识",
        ],
    ),
    ("用Rust写了一个命令行工具", &["rust", "Rust命令行"]),
    (
        "東京タワーでデータベースの勉強をしました。",
        &[
            "タワー",
            "ﾃﾞｰﾀﾍﾞｰｽ",
            "勉強",
            "たわー",
            "でーたべーす",
            "シマシタ",
            "強を",
            "\"勉強をし\"",
        ],
    ),
    (
        "서울에서 친구와 김치찌개를 먹었습니다.",
        &["서울", "김치찌개", "친구"],
    ),
    (
        "Мы читали интересные книги про ёжиков.",
        &["книга", "интересный", "ежик", "КНИГАМИ"],
    ),
    (
        "ذهب الطالب إلى المَكْتَبَة لقراءة المجلات",
        &["مكتبة", "طالب", "المجلة", "والمكتبه"],
    ),
    ("Οι άνθρωποι διαβάζουν βιβλία.", &["ανθρωπος", "ΒΙΒΛΙΟ"]),
    ("ฉันชอบกินข้าวผัดกุ้ง", &["ข้าวผัด"]),
    ("मुझे किताबें पढ़ना पसंद है", &["किताब"]),
    ("שָׁלוֹם לכולם", &["שלום"]),
    (
        "Un café à Zürich, Łódź, Straße, İstanbul, ﬁancé.",
        &[
            "cafe",
            "ZURICH",
            "lodz",
            "strasse",
            "istanbul",
            "ｆｉａｎｃｅ",
        ],
    ),
];

#[test]
fn every_script_is_found_in_either_unicode_form() {
    for decomposed in [false, true] {
        let sandbox = vault_of(&[]);
        for (number, (text, _)) in NOTES.iter().enumerate() {
            sandbox.write(
                &format!("n{number}.md"),
                if decomposed {
                    text.nfd().collect()
                } else {
                    text.to_string()
                },
            );
        }
        for (number, (_, queries)) in NOTES.iter().enumerate() {
            for query in *queries {
                assert_eq!(
                    found(&sandbox, query).first(),
                    Some(&format!("n{number}.md")),
                    "{query}, decomposed: {decomposed}"
                );
            }
        }
        assert!(found(&sandbox, "量子物理学").is_empty());
    }
}

#[test]
fn the_language_of_the_vault_decides_the_forms_of_a_word() {
    for (text, other, query) in [
        (
            "Die Häuser in der Stadt sind alt und das ist gut.",
            "Der Baum und das Feld.",
            "das Haus",
        ),
        (
            "Die Steuererklärung ist nicht fertig und das stört.",
            "Der Baum und das Feld.",
            "Steuer",
        ),
        (
            "Les chevaux sont dans une prairie.",
            "Les arbres sont dans une forêt.",
            "le cheval",
        ),
        (
            "Las canciones del grupo son para los niños.",
            "Los árboles del parque.",
            "la cancion",
        ),
        (
            "Nie jest łatwo czytać się z książkami.",
            "To nie jest dla mnie.",
            "książka",
        ),
    ] {
        assert_eq!(
            found(&vault_of(&[("a.md", text), ("b.md", other)]), query),
            ["a.md"],
            "{query}"
        );
    }
    let english = vault_of(&[
        ("a.md", "The reach of the plan."),
        ("b.md", "The team and the way it reacted."),
    ]);
    assert_eq!(found(&english, "react"), ["b.md"]);
}

#[test]
fn a_korean_noun_of_one_syllable_is_found_with_any_particle() {
    let sandbox = vault_of(&[("a.md", "집에서 책을 읽었다."), ("b.md", "사람이 많다.")]);
    for query in ["책이", "집은?", "집으로"] {
        assert_eq!(found(&sandbox, query), ["a.md"], "{query}");
    }
    assert!(found(&sandbox, "사과").is_empty());
}

#[test]
fn a_word_is_found_with_or_without_its_hyphen() {
    let filler = "Nothing happens in this sentence. ".repeat(30);
    let sandbox = vault_of(&[
        ("a.md", &format!("{filler}Send two E-Mails. {filler}")),
        ("b.md", "An email about the to\u{2011}do list."),
        ("c.md", "The rapist was caught on 2024-11-05."),
    ]);
    for query in ["email", "e-mail"] {
        let mut paths = found(&sandbox, query);
        paths.sort();
        assert_eq!(paths, ["a.md", "b.md"], "{query}");
    }
    let shown = text(&sandbox, "search", json!({"query": "emails todo"}));
    assert_has(&shown, "Send two E-Mails.");
    assert_lacks(&shown, "In no note");
    assert_eq!(found(&sandbox, "\"send two e-mails\""), ["a.md"]);
    assert!(found(&sandbox, "therapist 202411").is_empty());
}

#[test]
fn punctuation_parts_a_pair_of_characters() {
    let sandbox = vault_of(&[("a.md", "他不知，识字也难。"), ("b.md", "这是新的知识。")]);
    assert_eq!(found(&sandbox, "\"知识\""), ["b.md"]);
    assert_eq!(found(&sandbox, "知识")[0], "b.md");
}
