//! Makes a classifier: reads the notes that are not kept yet, and calibrates it when the vault has moved on.

use std::collections::{BTreeMap, HashMap};

use super::calibration::{Calibration, Probe};
use super::features::HashedFeature;
use super::kept::KeptFile;
use super::neighbours::Neighbourhood;
use super::space::Space;
use super::study::{self, Studied};
use super::syllabus::Stance;
use super::values::{Example, FieldModel};
use super::{Classifier, Syllabus, record};
use crate::catalog::Entry;
use crate::changes::View;
use crate::store::{Store, StoreError};
use crate::vault::{Hash, parallel};

/// So many of the notes that jobs have filed last are studied, however large the vault.
const MOST_FOLLOWED: usize = 2_000;
/// For each field, so many notes are taken for new, once whole and once cut short.
const PROBED_NOTES: usize = 120;
const PROBED_TOGETHER: usize = 12;
const CAPTURE_CHARACTERS: [usize; 3] = [200, 200, 80];

pub(super) fn train(
    store: &Store,
    view: &View,
    syllabus: &Syllabus,
) -> Result<Classifier, StoreError> {
    let (topics, held_out) = (&syllabus.fields, view.held_out());
    let choices = topics
        .iter()
        .map(|topic| record::past_choices(store, &topic.field));
    let mut choices = choices.collect::<Result<Vec<_>, _>>()?;
    let is_visible = |id| view.snapshot().by_id(id).is_some_and(|it| !view.hides(it));
    choices
        .iter_mut()
        .for_each(|all| all.retain(|it| is_visible(it.note)));
    let latest = choices
        .iter()
        .flat_map(|all| all.iter().rev().take(MOST_FOLLOWED));
    let list = syllabus.reading_list(view, &latest.map(|it| it.note).collect());

    let shelf = KeptFile::of(store, syllabus);
    let kept = shelf.read().unwrap_or_default();
    let knows_secrets =
        (kept.notes.iter()).any(|it| view.privacy().hides_id(view.snapshot(), it.id));
    let (mut notes, changed) = catch_up(view, syllabus, &list, kept.notes);
    let features = notes
        .iter_mut()
        .map(|(.., it)| std::mem::take(&mut it.features));
    let space = Space::new(features.collect());
    let model = |(place, choices)| {
        let examples = notes.iter().map(|(entry, stance, studied)| Example {
            entry,
            stance: *stance,
            values: &studied.answers[place],
        });
        FieldModel::new(view, &topics[place], &Vec::from_iter(examples), choices)
    };
    let mut models: Vec<_> = choices.into_iter().enumerate().map(model).collect();
    let entries: Vec<_> = notes.iter().map(|(entry, ..)| *entry).collect();

    let is_fresh = kept.calibrations.len() == models.len()
        && changed <= (notes.len() / 40).max(10).min(notes.len() / 5);
    if is_fresh && !knows_secrets && held_out.is_empty() {
        for (model, weights) in models.iter_mut().zip(kept.calibrations) {
            model.calibration = Calibration(weights);
        }
    } else {
        calibrate(view, &space, &entries, &mut models);
        let weights: Vec<_> = models.iter().map(|model| model.calibration.0).collect();
        let notes = notes.iter().enumerate();
        let notes = notes.map(|(place, (.., studied))| (studied, space.features(place)));
        if held_out.is_empty()
            && let Err(error) = shelf.write(&weights, notes, view.snapshot())
        {
            tracing::warn!("what filing has learned cannot be kept in the state folder: {error}");
        }
    }
    let paths = entries.iter().map(|entry| entry.path.clone()).collect();
    Ok(Classifier {
        paths,
        space,
        models,
    })
}

/// The notes of `list` that can be read, and how many differ from those `kept`.
fn catch_up<'v>(
    view: &View,
    syllabus: &Syllabus,
    list: &[(&'v Entry, Stance)],
    kept: Vec<Studied>,
) -> (Vec<(&'v Entry, Stance, Studied)>, usize) {
    let mut kept: HashMap<_, _> = kept.into_iter().map(|it| (it.id, it)).collect();
    let mut take = |entry: &Entry| {
        kept.remove(&entry.id)
            .filter(|it| it.version == study::version(entry))
    };
    let mut studied: Vec<_> = list.iter().map(|(entry, _)| take(entry)).collect();
    let missing: Vec<_> = (0..list.len())
        .filter(|&it| studied[it].is_none())
        .collect();
    let changed = missing.len() + kept.len();
    drop(kept);
    for places in missing.chunks(512) {
        let metas = view
            .snapshot()
            .metas(places.iter().map(|&place| list[place].0));
        let read = parallel::compute(&Vec::from_iter(metas), |(entry, meta)| {
            study::study(view, entry, meta, &syllabus.fields)
        });
        for (&place, note) in places.iter().zip(read) {
            studied[place] = note;
        }
    }
    let notes = list.iter().zip(studied);
    let notes = notes.filter_map(|(&(entry, stance), it)| Some((entry, stance, it?)));
    (notes.collect(), changed)
}

/// Files some of the owner's notes as if they were new, and fits each field's confidence to the results.
fn calibrate(view: &View, space: &Space, notes: &[&Entry], models: &mut [FieldModel]) {
    let mut shuffled: Vec<_> = (0..notes.len()).collect();
    shuffled.sort_by_cached_key(|&note| Hash::of(notes[note].path.as_str()).to_bytes());
    let mut fields_of: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (field, model) in models.iter().enumerate().filter(|(_, it)| it.usage.repeats) {
        let is_owners = |turn: &usize| {
            let filed = &model.filed[shuffled[*turn]];
            !filed.values.is_empty() && filed.trust == 1.0
        };
        for turn in (0..notes.len()).filter(is_owners).take(PROBED_NOTES) {
            fields_of.entry(turn).or_default().push(field);
        }
    }
    let probe = |turns: &&[(usize, Vec<usize>)]| {
        let mut asked = Vec::new();
        for (turn, fields) in *turns {
            let note = shuffled[*turn];
            let forms = as_new(view, notes[note], *turn).into_iter().flatten();
            asked.extend(forms.map(|features| (note, fields, features)));
        }
        let compared = space.compare(&Vec::from_iter(asked.iter().map(|it| &it.2[..])));
        let mut probes: Vec<(usize, Probe)> = Vec::new();
        for ((note, fields, features), similarities) in asked.iter().zip(compared) {
            let mut around = Neighbourhood::new(space, features, similarities, Some(*note));
            for &field in *fields {
                let FieldModel { filed, values, .. } = &models[field];
                let contenders = around.contenders(filed, values.len()).into_iter();
                let judged =
                    contenders.map(|it| (it.signals, filed[*note].values.contains(&it.value)));
                probes.push((field, judged.collect()));
            }
        }
        probes
    };
    let turns = Vec::from_iter(fields_of);
    let mut probes = vec![Vec::new(); models.len()];
    let found = parallel::compute_long(&Vec::from_iter(turns.chunks(PROBED_TOGETHER)), probe);
    for (field, probe) in found.into_iter().flatten() {
        probes[field].push(probe);
    }
    for (model, probes) in models.iter_mut().zip(probes) {
        model.calibration = model.calibration.fitted(model.arity(), &probes);
    }
}

/// The note without its answers: whole, and as a capture, which is short and often has no telling name.
fn as_new(view: &View, note: &Entry, turn: usize) -> Option<[Vec<HashedFeature>; 2]> {
    let (path, text) = (&note.path, study::text_of(view, note)?);
    let text = study::without_answers(study::beginning(&text));
    let kind = turn % CAPTURE_CHARACTERS.len();
    let capture: String = text.chars().take(CAPTURE_CHARACTERS[kind]).collect();
    let name = if kind == 0 || text.is_empty() {
        path.stem()
    } else {
        ""
    };
    Some([
        study::features_of_new(path.stem(), path, &text),
        study::features_of_new(name, path, &capture),
    ])
}
