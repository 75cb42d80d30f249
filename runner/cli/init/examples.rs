//! The example jobs, the skills and the sample vault, which are compiled into the program.

use std::collections::HashSet;

use include_dir::{Dir, DirEntry, File, include_dir};

use crate::cli::CliError;
use crate::config::Config;
use crate::reports::Reports;
use crate::vault::{PathKey, Vault, VaultPath};

static EXAMPLES: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/jobs-examples");

/// Creates the runner's folder and adds the examples that it lacks. Returns their paths.
pub(crate) fn install(vault: &Vault, config: &Config) -> Result<Vec<VaultPath>, CliError> {
    Reports::new(
        vault.clone(),
        config.folder.clone(),
        config.timezone.clone(),
    )
    .ensure_layout()?;
    let (jobs, skills) = (config.folder.join("Jobs")?, config.folder.join("Skills")?);
    let mut wanted = Vec::new();
    for file in EXAMPLES.files() {
        wanted.push((jobs.join(&file.path().to_string_lossy())?, file));
    }
    for (path, file) in files_in("skills") {
        wanted.push((skills.join(&path)?, file));
    }

    // Two jobs of one name would both stop, so one that the owner has moved still counts.
    let name = |path: &VaultPath| {
        let name = if path.name() == "SKILL.md" {
            path.folder().rsplit('/').next()
        } else {
            None
        };
        (
            path.is_within(&jobs),
            PathKey::of(name.unwrap_or(path.stem())),
        )
    };
    let present = vault.walk()?.files.into_iter().map(|(path, _)| path);
    let present: HashSet<_> = present
        .filter(|path| path.is_within(&jobs) || path.is_within(&skills))
        .map(|path| name(&path))
        .collect();
    wanted.retain(|(path, _)| !present.contains(&name(path)));
    for (path, file) in &wanted {
        vault.write_own(path, file.contents())?;
    }
    Ok(wanted.into_iter().map(|(path, _)| path).collect())
}

pub(crate) fn copy_sample_vault(vault: &Vault) -> Result<(), CliError> {
    for (path, file) in files_in("sample-vault") {
        vault.write_own(&path.parse()?, file.contents())?;
    }
    Ok(())
}

/// The files at any depth below `folder`, with their paths from it.
fn files_in(folder: &str) -> Vec<(String, &'static File<'static>)> {
    let mut entries: Vec<&DirEntry> = EXAMPLES.get_entry(folder).into_iter().collect();
    let mut files = Vec::new();
    while let Some(entry) = entries.pop() {
        entries.extend(entry.children());
        if let (Some(file), Ok(path)) = (entry.as_file(), entry.path().strip_prefix(folder)) {
            files.push((path.to_string_lossy().into_owned(), file));
        }
    }
    files
}
