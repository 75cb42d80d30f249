//! The classifier, what corrections teach it, and `backtest`.

mod backtest;
mod classifier;
mod lessons;
mod real_vaults;

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use vaultrun::changes::View;
use vaultrun::filing::{Classifier, FilingField, Suggestions, Syllabus, Topic};
use vaultrun::policy::{Glob, Level};
use vaultrun::run::{Attendance, Locations, Runner};
use vaultrun::vault::VaultPath;

use crate::support::Sandbox;

const FOLDER: FilingField = FilingField::Folder;
const COMMON: &str =
    "the a of and today then with some more again first later next after before good";
const SUBJECTS: [(&str, &str); 4] = [
    (
        "Garden",
        "slugs lettuce seedlings bed mulch compost watering weeds tomatoes pruning soil frost",
    ),
    (
        "Recipes",
        "butter onion simmer stock flour bake salt oven dough pepper whisk sauce",
    ),
    (
        "Bicycle",
        "chain tyre brake wheel gears pedal cable rim saddle spoke pump frame",
    ),
    (
        "Taxes",
        "invoice receipt refund deduction income return allowance pension audit form rate due",
    ),
];

/// `length` words, of which every second is one of `words`.
fn prose(random: &mut fastrand::Rng, words: &str, length: usize) -> String {
    let pools = [words, COMMON].map(|pool| Vec::from_iter(pool.split(' ')));
    let words = (0..length).map(|place| *random.choice(&pools[place % 2]).unwrap());
    Vec::from_iter(words).join(" ")
}

/// `each` notes on each subject, in its folder, with its tag and its category.
fn tidy_vault(each: usize) -> Sandbox {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    for (subject, words) in SUBJECTS {
        for number in 0..each {
            let (name, body) = (prose(&mut random, words, 3), prose(&mut random, words, 50));
            let tag = subject.to_lowercase();
            sandbox.write(
                &format!("{subject}/{name} {number}.md"),
                format!("---\ntags: [{tag}]\ncategories: [\"[[{subject}]]\"]\ncreated: 2024-01-0{}\nsummary: {subject} {number}\n---\n{body}\n", 1 + number % 3),
            );
        }
    }
    sandbox.job("Filing", "for-each: Inbox\nmodel: none\nfill: folder", "");
    sandbox
}

/// What a new process would make for the job `Filing`.
fn classifier(sandbox: &Sandbox, source: &str, fields: &[FilingField]) -> Arc<Classifier> {
    let (vault, state, config) = (sandbox.vault(), sandbox.state(), sandbox.config());
    let locations = Locations::resolve(Some(&vault), Some(&state), Some(&config)).unwrap();
    let runner = Runner::open(locations, Attendance::Attended, CancellationToken::new()).unwrap();
    let snapshot = runner.catalog.refresh().unwrap();
    let topic = |field: &FilingField| Topic {
        field: field.clone(),
        choices: Vec::new(),
    };
    let syllabus = Syllabus {
        job: snapshot.get(&path("Automation/Jobs/Filing.md")).unwrap().id,
        sources: vec![Glob::parse(source).unwrap()],
        feed_folders: Vec::new(),
        fields: fields.iter().map(topic).collect(),
    };
    let view = View::new(
        runner.vault.clone(),
        snapshot,
        runner.policy_at(Level::ReadOnly),
    );
    runner.filing.classifier(&view, &syllabus).unwrap()
}

fn suggest(sandbox: &Sandbox, field: &FilingField, text: &str) -> Suggestions {
    classifier(sandbox, "Inbox", std::slice::from_ref(field))
        .compare(&path("Inbox/Untitled.md"), text)
        .suggest(field)
}

/// The values that it would write unasked.
fn sure(suggestions: &Suggestions) -> Vec<&str> {
    let sure = suggestions.ranked.iter().filter(|it| it.confidence >= 0.9);
    sure.map(|it| it.value.as_str()).collect()
}

fn path(text: &str) -> VaultPath {
    VaultPath::parse(text).unwrap()
}
