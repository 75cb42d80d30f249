//! From a job note's keys to a validated job.

use super::frontmatter::{self, JobNote};
use super::job::{
    CatchUp, Errand, Job, ModelChoice, Output, OutputMode, Requests, Source, SourceKind, Trigger,
};
use super::queries::{base_in, read_dataview, read_places};
use super::skills::{bundle_of, is_skill_key};
use super::{Schedule, fill, keys};
use crate::catalog::{NoteId, Selector};
use crate::config::{Fields, Problem, duration, parse_flag, read_timeout, zone};
use crate::markdown::{unbracketed, wikilink_inside};
use crate::policy::{Glob, Rules};
use crate::vault::{Hash, VaultPath};

const TRIGGERS: &[(&str, Trigger)] = &[
    ("new", Trigger::New),
    ("changed", Trigger::Changed),
    ("always", Trigger::Always),
    ("any", Trigger::Any),
];

const OUTPUT_MODES: &[(&str, OutputMode)] = &[
    ("replace", OutputMode::Replace),
    ("append", OutputMode::Append),
    ("prepend", OutputMode::Prepend),
];

impl Job {
    /// Reports every mistake that it can find, not only the first.
    pub fn parse(id: NoteId, path: &VaultPath, text: &str) -> Result<Self, Vec<Problem>> {
        let JobNote {
            mut fields,
            body,
            body_line,
        } = frontmatter::split(text)?;
        let schedule = read_schedule(&mut fields);
        let requests = fields
            .read("take-requests", parse_requests)
            .unwrap_or(Requests::Ignored);
        let usual_trigger = if schedule.is_some() || requests != Requests::Ignored {
            Trigger::Changed
        } else {
            Trigger::New
        };
        let job = Self {
            id,
            name: job_name(path),
            path: path.clone(),
            hash: Hash::of(text),
            body: body.replace("\r\n", "\n"),
            body_line,
            description: fields.items("description").map(|parts| parts.join(", ")),
            enabled: fields.flag("enabled").unwrap_or(true),
            schedule,
            timezone: fields.read("timezone", zone::named),
            catch_up: fields
                .read("catch-up", parse_catch_up)
                .unwrap_or(CatchUp::Always),
            source: read_source(&mut fields),
            trigger: fields.choice("trigger", TRIGGERS).unwrap_or(usual_trigger),
            after: fields.text("after").map(|job| note_name(&job)),
            run_now: fields.flag("run-now").unwrap_or(false),
            errand: read_errand(&mut fields),
            dry_run: fields.flag("dry-run").unwrap_or(false),
            tools: read_tools(&mut fields, "allowed-tools"),
            template_tools: read_tools(&mut fields, "template-tools").unwrap_or_default(),
            requests,
            level: fields.parsed("permission").unwrap_or_default(),
            rules: Rules {
                allow: fields.rules("allow"),
                ask: fields.rules("ask"),
                deny: fields.rules("deny"),
            },
            skills: fields
                .list("skills")
                .iter()
                .flatten()
                .map(|skill| note_name(skill))
                .collect(),
            model: read_model(&mut fields),
            effort: fields.parsed("effort").unwrap_or_default(),
            budget: fields.parsed("budget"),
            max_turns: fields.count("max-turns", 1),
            timeout: read_timeout(&mut fields),
            limit: fields.count("limit", 1).map(|notes| notes as usize),
            concurrency: fields.count("concurrency", 1).map(|runs| runs as usize),
            batch: fields.flag("batch").unwrap_or(false),
            output: read_output(&mut fields),
            notify: fields.flag("notify").unwrap_or(false),
            fill: fill::read(&mut fields),
            lines: keys::KEYS
                .iter()
                .map(|key| (*key, fields.line(key)))
                .collect(),
        };
        let gathers = (job.source.as_ref()).is_some_and(|it| it.kind == SourceKind::Gather);
        if requests != Requests::Ignored && (gathers || job.output.is_some() || job.fill.is_some())
        {
            let cause = "each request is answered below its own line";
            fields.complain(
                "take-requests",
                cause,
                "Remove `gather`, `output` and `fill`",
            );
        }
        for problem in fill::conflicts(&job) {
            fields.report(problem);
        }
        if job.trigger == Trigger::Any && !gathers {
            let fix = "Name the notes with `gather`, or choose another trigger";
            fields.complain(
                "trigger",
                "`any` needs `gather`, since a deleted note can have no run of its own",
                fix,
            );
        }
        if body.trim().is_empty() && (job.fill.is_none() || job.errand == Some(Errand::SetUp)) {
            let fix = "Write what it should do below the frontmatter";
            fields.report(Problem::new(body_line, "the job has no prompt", fix));
        }
        let others = fields
            .untaken()
            .filter(|(key, _, value)| !is_skill_key(path, key, value))
            .filter_map(|(key, line, value)| keys::mistake(key, line, value));
        for problem in others.collect::<Vec<_>>() {
            fields.report(problem);
        }
        fields.finish().map(|()| job)
    }
}

fn read_errand(fields: &mut Fields) -> Option<Errand> {
    let ticked = Errand::ALL.map(|it| (fields.flag(it.key()) == Some(true)).then_some(it));
    ticked.into_iter().flatten().next()
}

fn read_schedule(fields: &mut Fields) -> Option<Schedule> {
    let items = fields.items("schedule").filter(|items| !items.is_empty())?;
    let lines: Vec<_> = items.iter().flat_map(|item| item.lines()).collect();
    let fix = "Write a phrase such as `weekdays at 7:30` or `every 2 hours`, a crontab such as \
               `\"30 7 * * 1-5\"`, or a date-time such as 2027-03-31T09:00";
    Schedule::parse(&lines)
        .map_err(|error| fields.complain("schedule", error, fix))
        .ok()
}

fn parse_catch_up(text: &str) -> Result<CatchUp, String> {
    match parse_flag(text) {
        Some(true) => Ok(CatchUp::Always),
        Some(false) => Ok(CatchUp::Never),
        None => duration::parse(text, None)
            .map(CatchUp::Within)
            .map_err(|_| format!("`{text}` is not true, false or a window such as 3h")),
    }
}

fn read_source(fields: &mut Fields) -> Option<Source> {
    let (for_each, gather) = (
        read_places(fields, "for-each"),
        read_places(fields, "gather"),
    );
    let (selector, dataview) = (read_selector(fields), read_dataview(fields));
    let (key, kind, places) = match (for_each, gather) {
        (Some(places), None) => ("for-each", SourceKind::ForEach, places),
        (None, Some(places)) => ("gather", SourceKind::Gather, places),
        (Some(_), Some(_)) => {
            let fix = "Keep `for-each` for one run per note, or `gather` for one run over all";
            fields.complain(
                "gather",
                "a job cannot have both `for-each` and `gather`",
                fix,
            );
            return None;
        }
        (None, None) if dataview.is_some() => ("for-each", SourceKind::ForEach, vec!["**".into()]),
        (None, None) => {
            if selector.is_some() && fields.is_clean() {
                let fix = "Add `for-each` or `gather` with a folder, or \"**\" for the whole vault";
                fields.complain("where", "`where` has no notes to narrow", fix);
            }
            if fields.count("limit", 1).is_some() && fields.is_clean() {
                let fix = "Add `for-each` or `gather`. If the property is your own, rename it";
                fields.complain("limit", "`limit` has no notes to count", fix);
            }
            return None;
        }
    };
    let was_split = places.len() > 1 && fields.is_string(key);
    let globs = places
        .iter()
        .filter(|place| base_in(place).is_none())
        .filter_map(|place| fields.accept(key, parse_place(place)))
        .collect();
    let unsplit = was_split.then(|| fields.text(key)?.parse().ok()).flatten();
    Some(Source {
        kind,
        globs,
        bases: places.iter().filter_map(|place| base_in(place)).collect(),
        selector,
        dataview,
        unsplit,
    })
}

fn parse_place(place: &str) -> Result<Glob, String> {
    if place.starts_with('#') {
        return Err(format!(
            "this takes folders; for a tag use \"**\" and `where: \"tag:{place}\"`"
        ));
    }
    Glob::parse(unbracketed(place)).map_err(|error| error.to_string())
}

fn read_selector(fields: &mut Fields) -> Option<Selector> {
    if fields.is_string("where") {
        return fields.parsed("where");
    }
    // This is what Obsidian's property editor makes of an unquoted `[status:done]`.
    let items = fields.items("where").filter(|items| !items.is_empty())?;
    let terms: Vec<_> = items
        .iter()
        .map(|item| {
            Selector::parse(item)
                .ok()
                .filter(|_| item.contains(':') || item.starts_with('#'))
        })
        .collect();
    if terms.iter().all(Option::is_some) {
        let joined: Vec<_> = items.iter().map(|item| format!("({item})")).collect();
        return fields.accept("where", Selector::parse(&joined.join(" ")));
    }
    let fix = format!(
        "Make it one text in quotes, such as `where: \"[{}]\"`",
        items.join("] [")
    );
    fields.complain("where", "`where` is a list here, not a search", fix);
    None
}

fn parse_requests(text: &str) -> Result<Requests, String> {
    match parse_flag(text) {
        Some(true) => Ok(Requests::OutsideClippings),
        Some(false) => Ok(Requests::Ignored),
        None if text.eq_ignore_ascii_case("anywhere") => Ok(Requests::Anywhere),
        None => Err(format!("`{text}` is not true, false or anywhere")),
    }
}

fn read_tools(fields: &mut Fields, key: &'static str) -> Option<Vec<String>> {
    let items = fields.list(key)?;
    // Agent Skills separate tool names with spaces.
    let names = items.iter().flat_map(|item| item.split([' ', ',']));
    let names = names.filter(|name| !name.is_empty() && !name.eq_ignore_ascii_case("none"));
    Some(names.map(str::to_owned).collect())
}

fn read_model(fields: &mut Fields) -> ModelChoice {
    match &fields.list("model").unwrap_or_default()[..] {
        [] => ModelChoice::Default,
        [name] if name.eq_ignore_ascii_case("none") => ModelChoice::None,
        names => {
            let models = names
                .iter()
                .filter_map(|name| fields.accept("model", name.parse()));
            ModelChoice::Listed(models.collect())
        }
    }
}

fn read_output(fields: &mut Fields) -> Option<Output> {
    let mode = fields
        .choice("output-mode", OUTPUT_MODES)
        .unwrap_or(OutputMode::Replace);
    let create_daily = fields.flag("create-daily").unwrap_or(false);
    Some(Output {
        target: fields.text("output")?,
        mode,
        create_daily,
    })
}

/// Its file's name, or for a skill its folder's.
pub(super) fn job_name(path: &VaultPath) -> String {
    bundle_of(path).map_or_else(|| path.stem().to_owned(), |folder| folder.name().to_owned())
}

/// The name in `Name`, `Name.md` or `[[Folder/Name|label]]`.
pub(super) fn note_name(written: &str) -> String {
    let link = wikilink_inside(written);
    let path = link
        .map_or(written, |link| {
            link.split(['|', '#']).next().unwrap_or(link)
        })
        .trim();
    let path = path.strip_suffix(".md").unwrap_or(path);
    let path = path.strip_suffix("/SKILL").unwrap_or(path);
    path.rsplit('/').next().unwrap_or(path).to_owned()
}
