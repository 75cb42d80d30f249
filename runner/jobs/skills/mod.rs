//! Skills: instructions that a job or its model loads by name, with any files that come with them.
//!
//! A skill is only text. Its `allowed-tools` and other keys grant nothing, so it never widens a job.

mod note;

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

pub(super) use note::{bundle_of, is_skill_key};

use crate::changes::View;
use crate::config::spelling::{fold, near_miss};
use crate::policy::Glob;
use crate::vault::{Vault, VaultPath, is_debris};

const MAIN_FILE: &str = "SKILL.md";
/// Enough for a whole repository of skills, cloned into the folder.
const MAX_DEPTH: usize = 6;
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_BUNDLED_FILES: usize = 200;

/// Instructions that can be loaded by name, and when to suggest them.
#[derive(Clone, Debug)]
pub(crate) struct Skill {
    pub name: String,
    pub description: String,
    /// If there are any, it is suggested only for a run whose note matches one.
    pub paths: Vec<Glob>,
    /// Only a job's `skills` can load it.
    pub by_name_only: bool,
    body: String,
    /// Its note's or its folder's name, which `skills` may use as well.
    file_name: String,
    /// The folder that holds its `SKILL.md`.
    bundle: Option<PathBuf>,
}

/// A skill note that cannot be used, and why.
#[derive(Clone, Debug)]
pub(crate) struct BrokenSkill {
    pub name: String,
    /// With its file.
    pub problem: String,
}

/// All the skills that were found, usable or not.
#[derive(Clone)]
pub(crate) struct Skills {
    pub valid: Vec<Skill>,
    pub broken: Vec<BrokenSkill>,
    shelf: Shelf,
}

/// File access for skills, which may lie in a dot folder or outside the vault.
#[derive(Clone)]
struct Shelf {
    vault: Vault,
    view: View,
}

/// Why a skill, or one of its files, cannot be given.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SkillError {
    #[error("there is no skill `{name:.60}`. {advice}")]
    Missing { name: String, advice: String },
    #[error("the skill `{}` cannot be used: {}", .0.name, .0.problem)]
    Broken(BrokenSkill),
    #[error("the skill has no file \"{wanted:.200}\". It has: {files}")]
    NoSuchFile { wanted: String, files: String },
    #[error("{0}")]
    Unreadable(String),
}

impl Skills {
    /// `folders` are absolute or relative to the vault. Of two skills with one name, the first wins.
    /// What `view` hides is left out.
    pub(crate) fn load(view: View, folders: &[PathBuf]) -> Self {
        let vault = view.vault().clone();
        let shelf = Shelf {
            vault: vault.clone(),
            view,
        };
        let (mut valid, mut broken) = (Vec::<Skill>::new(), Vec::new());
        for file in folders
            .iter()
            .flat_map(|folder| shelf.skill_files(&vault.root().join(folder)))
        {
            match shelf
                .read(&file)
                .and_then(|text| Skill::parse(&file, &text))
            {
                Ok(skill)
                    if valid
                        .iter()
                        .any(|earlier| fold(&earlier.name) == fold(&skill.name)) => {}
                Ok(skill) => valid.push(skill),
                Err(cause) => broken.push(BrokenSkill {
                    name: note::file_name(&file),
                    problem: format!(
                        "{}: {cause}",
                        file.strip_prefix(vault.root()).unwrap_or(&file).display()
                    ),
                }),
            }
        }
        Self {
            valid,
            broken,
            shelf,
        }
    }

    /// In any letter case, and with spaces or hyphens alike.
    pub(crate) fn find(&self, name: &str) -> Result<&Skill, SkillError> {
        let is_meant = |known: &str| fold(known) == fold(name);
        let by_name = self.valid.iter().find(|skill| is_meant(&skill.name));
        if let Some(skill) =
            by_name.or_else(|| self.valid.iter().find(|skill| is_meant(&skill.file_name)))
        {
            return Ok(skill);
        }
        if let Some(broken) = self.broken.iter().find(|skill| is_meant(&skill.name)) {
            return Err(SkillError::Broken(broken.clone()));
        }
        let advice = match near_miss(name, self.valid.iter().map(|skill| skill.name.as_str())) {
            Some(meant) => format!("Did you mean `{meant}`?"),
            None => format!(
                "Skills lie in {}/Skills or the config's `skill-folders`, as NAME.md or NAME/{MAIN_FILE}",
                self.shelf.view.policy().ceiling().folder
            ),
        };
        Err(SkillError::Missing {
            name: name.to_owned(),
            advice,
        })
    }

    /// The files that come with a skill, relative to its folder. Symlinks are not among them.
    pub(crate) fn files_of(&self, skill: &Skill) -> Vec<String> {
        let Some(bundle) = &skill.bundle else {
            return Vec::new();
        };
        (self.shelf.files(bundle, false))
            .filter_map(|file| Some(file.strip_prefix(bundle).ok()?.to_str()?.to_owned()))
            .filter(|file| !file.eq_ignore_ascii_case(MAIN_FILE))
            .take(MAX_BUNDLED_FILES)
            .collect()
    }

    /// One of [`Self::files_of`], by its path or by its name alone. Nothing else can be reached.
    pub(crate) fn read_file(&self, skill: &Skill, wanted: &str) -> Result<String, SkillError> {
        let files = self.files_of(skill);
        let path = wanted.trim().trim_start_matches("./");
        let is_meant = |known: &str| known.eq_ignore_ascii_case(path);
        let by_name = || {
            files
                .iter()
                .find(|file| file.rsplit('/').next().is_some_and(is_meant))
        };
        match files
            .iter()
            .find(|file| is_meant(file))
            .or_else(by_name)
            .zip(skill.bundle.as_ref())
        {
            Some((file, bundle)) => self
                .shelf
                .read(&bundle.join(file))
                .map_err(|cause| SkillError::Unreadable(format!("{file}: {cause}"))),
            None => Err(SkillError::NoSuchFile {
                wanted: wanted.to_owned(),
                files: if files.is_empty() {
                    "none".to_owned()
                } else {
                    files.join(", ")
                },
            }),
        }
    }
}

impl Shelf {
    fn skill_files(&self, folder: &Path) -> Vec<PathBuf> {
        // Installers link skills into the folders of each agent. In the vault no link is followed.
        let follows_links = !folder.starts_with(self.vault.root());
        let files: Vec<PathBuf> = self
            .files(folder, follows_links)
            .filter(|file| is_markdown(file))
            .collect();
        let is_main = |file: &Path| note::is_main_file(file);
        let is_bundle = files
            .iter()
            .any(|file| file.parent() == Some(folder) && is_main(file));
        let stands_alone = |file: &Path| {
            !is_bundle
                && file.parent() == Some(folder)
                && !note::file_name(file).eq_ignore_ascii_case("readme")
        };
        files
            .iter()
            .filter(|file| is_main(file) || stands_alone(file))
            .cloned()
            .collect()
    }

    fn files(&self, folder: &Path, follows_links: bool) -> impl Iterator<Item = PathBuf> {
        let is_skipped =
            |name: &str| name.starts_with('.') || name == "node_modules" || is_debris(name);
        (WalkDir::new(folder)
            .max_depth(MAX_DEPTH)
            .follow_links(follows_links)
            .sort_by_file_name()
            .into_iter())
        .filter_entry(move |entry| {
            entry.depth() == 0 || !entry.file_name().to_str().is_none_or(is_skipped)
        })
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .map(walkdir::DirEntry::into_path)
        .filter(|file| !self.is_private(file))
    }

    fn is_private(&self, file: &Path) -> bool {
        // A folder outside the vault may lead back into it.
        let Ok(file) = file.canonicalize() else {
            return false;
        };
        let path = self
            .in_vault(&file)
            .and_then(|path| VaultPath::parse(path).ok());
        path.is_some_and(|path| match self.view.snapshot().get(&path) {
            Some(entry) => self.view.hides_now(entry),
            None => self.view.policy().hides(&path),
        })
    }

    fn in_vault<'a>(&self, file: &'a Path) -> Option<&'a str> {
        file.strip_prefix(self.vault.root()).ok()?.to_str()
    }

    fn read(&self, file: &Path) -> Result<String, String> {
        if fs::metadata(file).is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES) {
            return Err("the file is larger than 1 MB. Split it into reference files".into());
        }
        let bytes = match self.in_vault(file).filter(|path| !path.contains("../")) {
            Some(path) => self
                .vault
                .read_hidden(path)
                .map_err(|error| error.to_string())?
                .unwrap_or_default(),
            None => fs::read(file).map_err(|error| error.to_string())?,
        };
        String::from_utf8(bytes).map_err(|_| "the file is not UTF-8 text".into())
    }
}

fn is_markdown(file: &Path) -> bool {
    file.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}
