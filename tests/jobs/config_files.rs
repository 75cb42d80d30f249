use std::time::Duration;

use proptest::prelude::*;
use vaultrun::config::Config;
use vaultrun::policy::Level;

use crate::support::assert_has;

const CLEAN: &str = "model: local/small
providers:
  local:
    api: openai-chat
    base-url: \"http://127.0.0.1:9/v1\"
budget:
  day: 0.75
max-permission: read-only
private: [\"Journal/**\", Health]
deny: [\"edit(Archive)\"]
settle: 5s
";

fn meaning(config: &Config) -> String {
    let Config {
        model,
        gateway,
        ceiling,
        settle,
        ..
    } = config;
    let hides = |path: &str| {
        ceiling
            .private
            .iter()
            .any(|glob| glob.covers(&path.parse().unwrap()))
    };
    let hidden = (
        hides("Journal/a.md"),
        hides("Health/a.md"),
        hides("Other/a.md"),
    );
    format!(
        "{model:?} {:?} {:?} {} {hidden:?} {:?} {settle:?}",
        gateway.providers, gateway.budget, ceiling.max, ceiling.deny
    )
}

#[test]
fn an_empty_file_gives_the_defaults() {
    for text in [
        "",
        "# nothing yet\n",
        "---\nbudget:\nprivate:\nproviders:\n",
    ] {
        let config = Config::parse(text).unwrap();
        assert_eq!(
            (config.ceiling.max, config.ceiling.max_changes),
            (Level::Vault, 25)
        );
        assert_eq!((config.backlog, config.concurrency), (25, 4));
        assert_eq!(
            (config.settle, config.keep),
            (Duration::from_secs(60), Duration::from_hours(720))
        );
        assert_eq!(
            (config.folder.as_str(), config.gateway.budget.day.dollars()),
            ("Automation", 2.0)
        );
    }
}

#[test]
fn a_file_as_people_save_and_type_it_means_the_same() {
    for variant in [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        format!("---\n{CLEAN}"),
        CLEAN.replace(": ", ":\u{a0}").replace("  ", "\u{a0} "),
        CLEAN.replace("private:", "private: &mine"),
        CLEAN
            .replace("max-permission", "maxPermission")
            .replace("base-url", "Base_URL")
            .replace("day", "Day"),
        CLEAN
            .replace("openai-chat", "OpenAI_Chat")
            .replace("read-only", "Plan"),
        CLEAN
            .replace(" \"", " “")
            .replace("[\"", "[“")
            .replace('"', "”"),
        CLEAN.replace("[\"Journal/**\", Health]", "Journal/**, Health"),
        CLEAN.replace(
            "[\"Journal/**\", Health]",
            "\n  - Journal/\n  - **/Health/**",
        ),
        CLEAN
            .replace("0.75", "\"$0.75\"\n  month:")
            .replace("5s", "5"),
    ] {
        let config =
            Config::parse(&variant).unwrap_or_else(|error| panic!("{variant}\n{error:#?}"));
        assert_eq!(
            meaning(&config),
            meaning(&Config::parse(CLEAN).unwrap()),
            "{variant}"
        );
    }
}

#[test]
fn a_comma_in_a_private_folder_keeps_it_private() {
    let private = Config::parse("private: Love, Actually")
        .unwrap()
        .ceiling
        .private;
    assert!(
        private
            .iter()
            .any(|glob| glob.covers(&"Love, Actually/a.md".parse().unwrap()))
    );
}

#[test]
fn a_mistake_names_its_line_and_its_fix() {
    for (from, to, expected) in [
        (
            "private",
            "privat",
            "config:9: there is no key `privat`. Did you mean `private`?",
        ),
        (
            "  day",
            "  dya",
            "config:7: `budget.dya`: there is no such key. Did you mean `day`?",
        ),
        ("  day", "  daily", "The keys here are run, day, month"),
        ("  day", "day", "there is no key `day`"),
        (
            "\n  day: 0.75",
            " 0.75",
            "config:6: `budget`: expected a table",
        ),
        ("0.75", "#0.75", "config:7:"),
        ("read-only", "!read-only", "config:8: `max-permission`"),
        ("0.75", "&0.75", "config:7:"),
        ("0.75", "-1", "config:7: `budget.day`"),
        (
            "base-url",
            "base-ulr",
            "config:5: `providers.local.base-ulr`",
        ),
        (
            "max-permission",
            "  max-permission",
            "config:8: `budget.max-permission`",
        ),
        ("read-only", "none", "config:8: `max-permission`"),
        ("model: local", "model: locl", "no provider named `locl`"),
        ("settle: 5s", "settle: 5s\nPrivate: [A]", "given twice"),
        ("settle: 5s", "settle: -5s", "length of time"),
        ("settle: 5s", "concurrency: 0", "1 or more"),
        ("settle: 5s", "timezone: Mars/Olympus", "not a time zone"),
        ("settle: 5s", "folder: ../x", "outside the vault"),
        ("settle: 5s", "---\nsettle: 5s", "not valid YAML"),
        ("[\"Journal/**\", Health]", "#private", "comment"),
        ("    api", "\tapi", "config:4: this is not valid YAML"),
    ] {
        let problems = Config::parse(&CLEAN.replace(from, to))
            .map(|c| meaning(&c))
            .expect_err(to);
        let text: Vec<_> = problems
            .iter()
            .map(|problem| problem.in_file("config"))
            .collect();
        assert_has(&text.join("\n"), expected);
    }
}

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn no_single_slip_loses_a_restriction(
        at in 0..CLEAN.len(),
        removed in 0..2usize,
        typed in "[ \t\n\"'“”:：,a\\[\\]{}*&!|>%@`?\u{a0}\u{200b}-]?",
    ) {
        let text = format!("{}{typed}{}", &CLEAN[..at], &CLEAN[(at + removed).min(CLEAN.len())..]);
        if let Ok(config) = Config::parse(&text) {
            prop_assert_eq!(config.ceiling.max, Level::ReadOnly, "{}", text);
            prop_assert_ne!(config.gateway.budget.day.dollars(), 2.0, "{}", text);
            prop_assert!(!config.ceiling.private.is_empty() && config.ceiling.deny.len() == 1, "{}", text);
        }
    }
}
