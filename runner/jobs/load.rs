//! All the jobs of a vault, with the mistakes that show only between them.

use std::collections::{BTreeSet, HashMap};

use super::parse::{job_name, note_name};
use super::skills::bundle_of;
use super::{Job, ModelChoice};
use crate::catalog::{Entry, NoteId, Snapshot};
use crate::config::spelling::near_miss;
use crate::config::{Config, Problem};
use crate::providers::ModelRef;
use crate::vault::{PathKey, Vault, VaultPath};

const MAX_JOB_BYTES: u64 = 1024 * 1024;

/// Both lists are in the order of their paths.
#[derive(Clone, Debug, Default)]
pub(crate) struct Jobs {
    pub valid: Vec<Job>,
    pub broken: Vec<BrokenJob>,
}

/// A job note that cannot run, with all its mistakes.
#[derive(Clone, Debug)]
pub struct BrokenJob {
    pub id: NoteId,
    pub name: String,
    pub path: VaultPath,
    pub problems: Vec<Problem>,
}

/// Why a name gives no job that can run.
#[derive(Debug, thiserror::Error)]
pub enum NoSuchJob {
    #[error("there is no job named `{name}`. {advice}")]
    Missing { name: String, advice: String },
    #[error("{}", .0.messages().join("\n"))]
    Broken(Box<BrokenJob>),
}

/// Reads the notes under `folder`'s `Jobs/`. One that cannot be read is a broken job.
pub(crate) fn load(vault: &Vault, snapshot: &Snapshot, folder: &VaultPath) -> Jobs {
    let mut jobs = Jobs::default();
    let Ok(home) = folder.join("Jobs") else {
        return jobs;
    };
    let mut entries: Vec<_> = snapshot
        .entries()
        .within(&home)
        .filter(|entry| entry.path.is_note())
        .collect();
    // The other notes in a skill's folder are its reference files.
    let bundles: Vec<_> = entries
        .iter()
        .filter_map(|entry| bundle_of(&entry.path))
        .filter(|folder| folder.key() != home.key())
        .collect();
    entries.retain(|entry| {
        bundle_of(&entry.path).is_some()
            || !bundles.iter().any(|folder| entry.path.is_within(folder))
    });
    for entry in &entries {
        match read(vault, entry) {
            Ok(job) => jobs.valid.push(with_real_folders(job, snapshot)),
            Err(problems) => jobs.broken.push(BrokenJob {
                id: entry.id,
                name: job_name(&entry.path),
                path: entry.path.clone(),
                problems,
            }),
        }
    }
    jobs.reject(|job| exclusions(job, snapshot));
    let mut namesakes = HashMap::<_, Vec<_>>::new();
    for entry in &entries {
        namesakes
            .entry(PathKey::of(&job_name(&entry.path)))
            .or_default()
            .push(&entry.path);
    }
    jobs.reject(|job| {
        let other = namesakes.get(&PathKey::of(&job.name)).into_iter().flatten();
        let other = other.filter(|path| ***path != job.path);
        other
            .map(|path| Problem::new(1, format!("{path} has the same name"), "Rename one of them"))
            .collect()
    });
    for job in &mut jobs.valid {
        follow_rename(job, &entries, |name| {
            namesakes.contains_key(&PathKey::of(name))
        });
    }
    let unlinked: HashMap<_, _> = jobs
        .valid
        .iter()
        .filter_map(|job| Some((job.id, jobs.check_after(job)?)))
        .collect();
    jobs.reject(|job| unlinked.get(&job.id).into_iter().cloned().collect());
    jobs
}

pub(crate) fn read(vault: &Vault, entry: &Entry) -> Result<Job, Vec<Problem>> {
    let refuse = |cause: &dyn std::fmt::Display, fix| vec![Problem::new(1, cause, fix)];
    if entry.stat.size > MAX_JOB_BYTES {
        let fix = "Move the bulk to another note, and embed that with ![[Note]]";
        return Err(refuse(&"the job is larger than 1 MB", fix));
    }
    let bytes = vault
        .read(&entry.path)
        .map_err(|error| refuse(&error, ""))?;
    let bytes = bytes.ok_or_else(|| refuse(&"the file is not on this disk", "Let it sync"))?;
    let text = String::from_utf8(bytes)
        .map_err(|_| refuse(&"the file is not UTF-8 text", "Save it as UTF-8"))?;
    Job::parse(entry.id, &entry.path, &text)
}

fn with_real_folders(mut job: Job, snapshot: &Snapshot) -> Job {
    if let Some(source) = &mut job.source
        && let Some(whole) = source.unsplit.take()
        && let Some(base) = whole.base().filter(|base| base.as_str().contains(','))
        && snapshot
            .folders()
            .iter()
            .any(|folder| folder.key() == base.key())
    {
        source.globs = vec![whole];
    }
    job
}

/// Other tools exclude with `!`. Here it would name a folder, and exclude nothing.
fn exclusions(job: &Job, snapshot: &Snapshot) -> Vec<Problem> {
    let Some(source) = job.source.as_ref().filter(|source| source.globs.len() > 1) else {
        return Vec::new();
    };
    let bases = source
        .globs
        .iter()
        .filter_map(|glob| glob.base().or(glob.as_str().parse().ok()));
    let missing = bases.filter(|base| {
        !snapshot
            .folders()
            .iter()
            .any(|folder| folder.is_within(base))
    });
    let refuse = |base: VaultPath| {
        let fix = format!(
            "To leave it out, write `where: -path:\"{}\"`",
            base.as_str().strip_prefix('!')?
        );
        Some(Problem::new(
            job.line_of(source.key()),
            format!("there is no folder `{base}`"),
            fix,
        ))
    };
    missing.filter_map(refuse).collect()
}

fn follow_rename(job: &mut Job, entries: &[&Entry], exists: impl Fn(&str) -> bool) {
    let Some(name) = job.after.as_ref().filter(|name| !exists(name)) else {
        return;
    };
    let had_name = |path: &VaultPath| PathKey::of(&job_name(path)) == PathKey::of(name);
    if let Some(entry) = entries
        .iter()
        .find(|entry| entry.former_paths().iter().any(had_name))
    {
        job.after = Some(job_name(&entry.path));
    }
}

impl Jobs {
    /// Those of the config and of the enabled jobs.
    pub(crate) fn named_models<'a>(&'a self, config: &'a Config) -> BTreeSet<&'a ModelRef> {
        let of_jobs = self.valid.iter().flat_map(|job| match &job.model {
            ModelChoice::Listed(models) if job.enabled => models.as_slice(),
            _ => &[],
        });
        (config.model.iter())
            .chain(&config.embeddings)
            .chain(&config.transcription)
            .chain(&config.vision)
            .chain(&config.images)
            .chain(config.speech.iter().map(|speaker| &speaker.model))
            .chain(of_jobs)
            .collect()
    }

    pub(crate) fn by_id(&self, id: NoteId) -> Option<&Job> {
        self.valid.iter().find(|job| job.id == id)
    }

    /// By name or path, in any letter case.
    pub(crate) fn find(&self, name: &str) -> Result<&Job, NoSuchJob> {
        let wanted = PathKey::of(&note_name(name));
        if let Some(job) = self
            .valid
            .iter()
            .find(|job| PathKey::of(&job.name) == wanted)
        {
            return Ok(job);
        }
        if let Some(job) = self
            .broken
            .iter()
            .find(|job| PathKey::of(&job.name) == wanted)
        {
            return Err(NoSuchJob::Broken(Box::new(job.clone())));
        }
        let valid = self.valid.iter().map(|job| job.name.as_str());
        let names = valid.chain(self.broken.iter().map(|job| job.name.as_str()));
        let advice = match near_miss(name, names) {
            Some(meant) => format!("Did you mean `{meant}`?"),
            None => "A job is named by its file; `vaultrun check` lists them".to_owned(),
        };
        Err(NoSuchJob::Missing {
            name: name.to_owned(),
            advice,
        })
    }

    /// Also for a job that is broken.
    pub(crate) fn id_of(&self, name: &str) -> Option<NoteId> {
        match self.find(name) {
            Ok(job) => Some(job.id),
            Err(NoSuchJob::Broken(job)) => Some(job.id),
            Err(NoSuchJob::Missing { .. }) => None,
        }
    }

    /// Moves each job in which `check` finds problems to the broken ones.
    pub(crate) fn reject(&mut self, check: impl Fn(&Job) -> Vec<Problem>) {
        self.valid.retain(|job| {
            let problems = check(job);
            if problems.is_empty() {
                return true;
            }
            let (name, path) = (job.name.clone(), job.path.clone());
            self.broken.push(BrokenJob {
                id: job.id,
                name,
                path,
                problems,
            });
            false
        });
        self.broken
            .sort_by(|left, right| left.path.cmp(&right.path));
    }

    fn check_after(&self, job: &Job) -> Option<Problem> {
        let line = job.line_of("after");
        if let Err(missing @ NoSuchJob::Missing { .. }) = self.find(job.after.as_ref()?) {
            return Some(Problem::new(line, format!("`after`: {missing}"), ""));
        }
        let mut chain = vec![job.name.as_str()];
        let mut current = job;
        while chain.len() <= self.valid.len() {
            current = self.find(current.after.as_ref()?).ok()?;
            chain.push(&current.name);
            if current.id == job.id {
                let cause = format!("`after` forms a cycle: {}", chain.join(" after "));
                return Some(Problem::new(
                    line,
                    cause,
                    "Remove `after` from one of these jobs",
                ));
            }
        }
        None
    }
}

impl BrokenJob {
    /// Each problem with its file and line.
    pub(crate) fn messages(&self) -> Vec<String> {
        self.problems
            .iter()
            .map(|problem| problem.in_file(&self.path))
            .collect()
    }
}

/// One job as it is on disk, for a process that has no catalogue. Its `id` means nothing.
pub(crate) fn read_by_name(
    vault: &Vault,
    folder: &VaultPath,
    name: &str,
) -> Option<Result<Job, Vec<Problem>>> {
    let home = vault.root().join(folder.join("Jobs").ok()?.as_str());
    let wanted = PathKey::of(&note_name(name));
    let files = walkdir::WalkDir::new(home).into_iter().flatten();
    let path = files
        .filter_map(|file| {
            VaultPath::parse(file.path().strip_prefix(vault.root()).ok()?.to_str()?).ok()
        })
        .find(|path| path.is_note() && PathKey::of(&job_name(path)) == wanted)?;
    let bytes = vault.read(&path).ok()??;
    Some(Job::parse(
        NoteId(0),
        &path,
        &String::from_utf8_lossy(&bytes),
    ))
}
