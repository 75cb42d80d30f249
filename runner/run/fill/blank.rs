//! A field that a note lacks, with what the vault suggests for it.

use std::collections::HashMap;

use super::folders::{is_archive, takes_only_periodic_notes};
use super::form::{FieldForm, plain};
use super::mentions::mentions;
use super::names::{is_stock_name, stem_from};
use crate::catalog::NoteMeta;
use crate::changes::{View, without_placeholders};
use crate::filing::{Classifier, ComparedNote, FilingField, Suggestion};
use crate::jobs::{FillField, FillTarget, Job};
use crate::markdown::{self, is_tag};
use crate::policy::{Decision, Effect};
use crate::vault::{PathKey, VaultPath};

/// The value of `folder` for the vault's root.
pub(super) const ROOT: &str = "/";
/// The commonest values that tell a field's form, and fill up its shortlist.
const SAMPLES: usize = 40;
/// With folders and tags, the usual way to file. Like them it is never free text.
const CATEGORIES: &str = "categories";
/// A guess that is less likely than this is noise.
const LONG_SHOT: f32 = 0.15;

/// The note that is being filed, and what there is to go by.
#[derive(Clone, Copy)]
pub(super) struct Case<'a> {
    pub job: &'a Job,
    pub view: &'a View,
    pub classifier: &'a Classifier,
    pub comparison: &'a ComparedNote<'a>,
    pub path: &'a VaultPath,
    pub text: &'a str,
}

pub(super) struct Blank<'a> {
    pub field: &'a FillField,
    pub form: FieldForm,
    /// Its values are chosen among known ones. Otherwise it is free text.
    pub is_choice: bool,
    /// Best first, spelled as they would be written. For free text these only show the style.
    pub shortlist: Vec<Suggestion>,
    /// What the classifier would write if it had to.
    pub guess: Vec<String>,
    pub too_little: Option<String>,
    /// The owner's comments on similar notes.
    pub remarks: Vec<String>,
    /// A way to file that the owner does not use for notes like this one.
    pub is_unusual: bool,
    case: Case<'a>,
}

/// Whether the owner has given the note this field. The tags that a job picks its notes by, such
/// as `inbox`, say nothing of where they belong.
pub(super) fn is_set(job: &Job, target: &FillTarget, meta: &NoteMeta) -> bool {
    match target {
        FillTarget::Folder | FillTarget::Name => false,
        FillTarget::Tags => {
            let tags = markdown::tags_of(&meta.properties);
            let selector = (job.source.as_ref()).and_then(|source| source.selector.as_ref());
            let search = selector.map(ToString::to_string).unwrap_or_default();
            mentions(&search, target, &tags).len() < tags.len()
        }
        FillTarget::Property(name) => {
            let is_inline = |(key, value): &(String, String)| {
                PathKey::of(key) == PathKey::of(name) && !value.trim().is_empty()
            };
            markdown::property(&meta.properties, name).is_some_and(|(_, value)| has_content(value))
                || meta.fields.iter().any(is_inline)
        }
    }
}

fn has_content(value: &serde_json::Value) -> bool {
    match value {
        serde_json::Value::Null => false,
        serde_json::Value::String(text) => !text.trim().is_empty(),
        serde_json::Value::Array(items) => items.iter().any(has_content),
        _ => true,
    }
}

impl<'a> Blank<'a> {
    pub(super) fn study(case: Case<'a>, field: &'a FillField) -> Self {
        let mut blank = Self {
            field,
            form: FieldForm::TEXT,
            is_choice: false,
            shortlist: Vec::new(),
            guess: Vec::new(),
            too_little: None,
            remarks: Vec::new(),
            is_unusual: false,
            case,
        };
        let Some(learned) = field.target.filing_field() else {
            return blank;
        };
        let usage = case.classifier.usage(&learned);
        let mut samples = blank.commonest(&learned, SAMPLES);
        let name = field.target.name().to_lowercase();
        let is_way_to_file = !matches!(learned, FilingField::Property(_)) || name == CATEGORIES;
        blank.form = match &field.target {
            FillTarget::Property(written) => {
                let is_list = usage.is_list
                    || ["aliases", "cssclasses"].contains(&name.as_str())
                    || (name == CATEGORIES && usage.notes == 0);
                let declared = case.view.vault().property_type(written);
                let known = if samples.is_empty() {
                    &field.choices
                } else {
                    &samples
                };
                FieldForm::of(declared.as_deref(), known, is_list)
            }
            target => FieldForm {
                is_list: *target == FillTarget::Tags,
                ..FieldForm::TEXT
            },
        };
        blank.is_choice = is_way_to_file
            || !field.choices.is_empty()
            || (usage.repeats && !blank.form.kind.is_time());
        if !blank.is_choice {
            blank.add(samples);
            return blank;
        }
        let choices: Vec<_> = (field.choices.iter())
            .map(|choice| blank.spell(choice).unwrap_or_else(|| choice.clone()))
            .collect();
        let mut found = case.comparison.suggest(&learned);
        found.ranked.retain(|it| {
            blank.admits(&it.value)
                && (choices.is_empty() || choices.iter().any(|own| learned.same(own, &it.value)))
        });
        if field.target == FillTarget::Folder && choices.is_empty() {
            let is_closed = |it: &mut Suggestion| takes_only_periodic_notes(case, it);
            for closed in found.ranked.extract_if(.., is_closed) {
                samples.retain(|folder| *folder != closed.value);
            }
        }
        let guess = found.best_guess(blank.form.is_list).iter();
        blank.guess = guess.map(|it| it.value.clone()).collect();
        blank.is_unusual = is_way_to_file
            && field.target != FillTarget::Folder
            && choices.is_empty()
            && !field.allows_new
            && (usage.notes == 0 || found.empty >= 0.5);
        blank.too_little = found.too_little.map(|why| why.to_string());
        (blank.shortlist, blank.remarks) = (found.ranked, found.remarks);
        if choices.is_empty() {
            blank.add(samples);
            let is_short = blank.too_little.is_some() && blank.shortlist.len() < SAMPLES;
            if is_short && field.target == FillTarget::Folder {
                blank.add(blank.folders_for_notes());
            }
        } else {
            blank.add(choices);
            if blank.guess.is_empty() {
                blank.guess = Vec::from_iter(blank.shortlist.first().map(|it| it.value.clone()));
            }
        }
        blank
    }

    pub(super) fn name(&self) -> &str {
        self.field.target.name()
    }

    /// The values of which the classifier is at least this sure. It is never certain.
    pub(super) fn sure(&self, confidence: f32) -> Vec<String> {
        let is_sure = |it: &&Suggestion| {
            it.confidence >= confidence && it.confidence > 0.0 && confidence < 1.0
        };
        let guessed = (self.shortlist.iter()).filter(|it| self.guess.contains(&it.value));
        (guessed.filter(is_sure).map(|it| it.value.clone())).collect()
    }

    /// Tags so unlikely that they would only be in the way of approving the rest.
    pub(super) fn is_long_shot(&self) -> bool {
        self.field.target == FillTarget::Tags
            && self.field.choices.is_empty()
            && (self.shortlist.first()).is_some_and(|it| it.confidence < LONG_SHOT)
    }

    /// Whether the owner's `comment` asks for the field to be left as it is.
    pub(super) fn is_waived_in(&self, comment: &str) -> bool {
        let said = |value: &str| mentions(comment, &self.field.target, &[value.to_owned()]);
        match self.field.target {
            FillTarget::Folder => (said(self.case.path.folder()).iter()).any(|it| !it.is_refusal),
            _ => said(self.name()).iter().any(|it| it.is_refusal),
        }
    }

    pub(super) fn suggestion(&self, value: &str) -> Option<&Suggestion> {
        self.shortlist.iter().find(|it| it.value == value)
    }

    /// Every value that it could get without `allow-new`, the likeliest first.
    pub(super) fn known_values(&self) -> Vec<String> {
        let mut values: Vec<_> = self.shortlist.iter().map(|it| it.value.clone()).collect();
        if let Some(learned) = self.field.target.filing_field()
            && self.field.choices.is_empty()
        {
            values.extend(match learned {
                FilingField::Folder => (self.case.view.folders().iter())
                    .map(VaultPath::to_string)
                    .collect(),
                _ => self.commonest(&learned, usize::MAX),
            });
        }
        values
    }

    /// Makes sure that the values which `text` names are on even the shortest list.
    pub(super) fn promote_named(&mut self, text: &str) {
        if !self.is_choice {
            return;
        }
        let named = mentions(text, &self.field.target, &self.known_values());
        let named: Vec<_> = named.into_iter().map(|mention| mention.value).collect();
        self.add(named.clone());
        let mut place = 0;
        self.shortlist.sort_by_cached_key(|it| {
            place += 1;
            place > 2 && !named.contains(&it.value)
        });
    }

    /// `written` as the vault has it or would write it. `None` if it cannot be such a value.
    pub(super) fn spell(&self, written: &str) -> Option<String> {
        let written = written.trim();
        let Some(learned) = self.field.target.filing_field() else {
            return stem_from(written, self.case.path);
        };
        let listed = self.shortlist.iter().map(|it| &it.value);
        let known = (listed
            .into_iter()
            .find(|it| learned.same(it, written))
            .cloned())
        .or_else(|| self.case.classifier.known(&learned, written));
        let spelled = known.or_else(|| match learned {
            FilingField::Folder if written == ROOT => Some(ROOT.to_owned()),
            FilingField::Folder => {
                let path = VaultPath::parse(plain(written).trim_matches('/')).ok()?;
                Some(self.case.view.folder(&path).unwrap_or(&path).to_string())
            }
            FilingField::Tags => {
                let words: Vec<_> = written.trim_start_matches('#').split_whitespace().collect();
                Some(words.join("-")).filter(|tag| is_tag(tag))
            }
            FilingField::Property(_) => self.form.kind.spell(written),
        });
        spelled.filter(|value| !value.is_empty())
    }

    /// Whether the job may give the note this value, and a model may hear of it.
    pub(super) fn admits(&self, value: &str) -> bool {
        let Case {
            job, view, path, ..
        } = self.case;
        if self.field.target != FillTarget::Folder {
            return view.mask_links(value, path) == value && without_placeholders(value) == value;
        }
        let is_source = |path: Option<&VaultPath>| {
            let source = job.source.as_ref().zip(path);
            source.is_some_and(|(source, path)| source.covers(path, &path.key()))
        };
        // A job that picks its notes from the whole vault has no inbox to keep them out of.
        let has_inbox = !is_source(place_in("any/folder", path.name()).as_ref());
        place_in(value, path.name()).is_some_and(|to| {
            let stays_in_inbox = has_inbox && is_source(Some(&to)) && self.field.choices.is_empty();
            !stays_in_inbox
                && !view.settings().is_template(&to)
                && view.policy().judge(Effect::Move, &[&to]).decision != Decision::Deny
        })
    }

    /// Why it takes the owner's word to give the note these values, however sure they are.
    pub(super) fn misgiving(&self, values: &[String]) -> Option<&'static str> {
        let Case {
            classifier, path, ..
        } = self.case;
        match self.field.target {
            FillTarget::Name if values.first()? != path.stem() && !is_stock_name(path) => {
                Some("it replaces a name that you may have chosen")
            }
            FillTarget::Folder if self.follows_into_archive(values.first()?) => Some(
                "a similar note may have gone into that archive only when you were done with it",
            ),
            FillTarget::Folder if !path.folder().is_empty() && values.first()? != path.folder() => {
                let is_filed = classifier.known(&FilingField::Folder, path.folder());
                is_filed.map(|_| "it leaves a folder that you may have chosen")
            }
            _ => None,
        }
    }

    fn follows_into_archive(&self, folder: &str) -> bool {
        is_archive(folder) && (self.suggestion(folder)).is_some_and(|it| it.lesson.is_some())
    }

    /// Those that hold a note or nothing yet, as in a vault that has only just been laid out.
    fn folders_for_notes(&self) -> Vec<String> {
        let (view, files) = (self.case.view, self.case.view.files());
        let mut has_note = HashMap::<_, bool>::new();
        for file in &files {
            *has_note.entry(file.folder()).or_default() |= file.is_note() && view.selectable(file);
        }
        let folders = view.folders().into_iter().map(|folder| folder.to_string());
        let usable = folders.filter(|folder| has_note.get(folder.as_str()) != Some(&false));
        usable.take(SAMPLES).collect()
    }

    fn commonest(&self, learned: &FilingField, most: usize) -> Vec<String> {
        let counted = self.case.classifier.commonest(learned, most);
        counted.into_iter().map(|(value, _)| value).collect()
    }

    fn add(&mut self, values: Vec<String>) {
        for value in values {
            if self.suggestion(&value).is_none() && self.admits(&value) {
                self.shortlist.push(Suggestion {
                    value,
                    confidence: 0.0,
                    alike: 0,
                    examples: Vec::new(),
                    lesson: None,
                    turned_down_for: None,
                });
            }
        }
    }
}

pub(super) fn place_in(folder: &str, name: &str) -> Option<VaultPath> {
    VaultPath::parse(&format!("./{}/{name}", folder.trim_matches('/'))).ok()
}
