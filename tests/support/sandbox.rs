//! A throwaway vault, state folder and config file.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;
use vaultrun::run::{Attendance, Locations, Runner};
use vaultrun::service::{ServiceError, Summary, run_due};
use vaultrun::vault::Clock;

use super::{Finished, Running, Server, outside_data, wait_for};

pub struct Sandbox {
    dir: TempDir,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    /// An empty vault with `settle: 0s`, in UTC, and no model.
    pub fn new() -> Self {
        let sandbox = Self {
            dir: TempDir::new().unwrap(),
        };
        fs::create_dir_all(sandbox.vault().join(".obsidian")).unwrap();
        fs::write(sandbox.config(), "settle: 0s\ntimezone: UTC\n").unwrap();
        sandbox
    }

    /// A copy of one of the real vaults in the outside data.
    pub fn copy_of(name: &str) -> Self {
        let sandbox = Self::new();
        for (path, content) in files_below(&outside_data(name)) {
            sandbox.write(&path, content);
        }
        sandbox
    }

    /// Holds the vault, the state and the config, and serves as `HOME`.
    pub fn root(&self) -> &Path {
        self.dir.path()
    }

    pub fn vault(&self) -> PathBuf {
        self.root().join("vault")
    }

    pub fn state(&self) -> PathBuf {
        self.root().join("state")
    }

    pub fn config(&self) -> PathBuf {
        self.root().join("config.yaml")
    }

    /// Sets top-level config keys, given as YAML.
    pub fn configure(&self, yaml: &str) -> &Self {
        let parse = |text: &str| serde_yaml::from_str::<serde_yaml::Mapping>(text).unwrap();
        let mut config = parse(&fs::read_to_string(self.config()).unwrap());
        config.extend(parse(yaml));
        fs::write(self.config(), serde_yaml::to_string(&config).unwrap()).unwrap();
        self
    }

    /// Makes `server` the default model, `local/scripted`, at $1 in and $4 out per million tokens.
    pub fn use_model(&self, server: &Server) -> &Self {
        let config = json!({
            "model": "local/scripted",
            "providers": {"local": {"api": "openai-chat", "base-url": format!("{}/v1", server.url())}},
            "prices": {"local/scripted": {"input": 1.0, "output": 4.0}},
        });
        self.configure(&config.to_string())
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let file = self.vault().join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        // Through a dot file, so that a running `watch` never sees half of it.
        let staged =
            tempfile::Builder::new().make_in(self.vault(), |path| fs::write(path, &content));
        staged.unwrap().persist(file).unwrap();
        self
    }

    pub fn job(&self, name: &str, properties: &str, body: &str) -> &Self {
        self.write(
            &format!("Automation/Jobs/{name}.md"),
            format!("---\n{properties}\n---\n{body}\n"),
        )
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        self.try_read(path)
            .unwrap_or_else(|| panic!("{path} is not among {:#?}", self.list("")))
    }

    pub fn try_read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.vault().join(path)).ok()
    }

    pub fn exists(&self, path: &str) -> bool {
        self.vault().join(path).exists()
    }

    pub fn remove(&self, path: &str) {
        fs::remove_file(self.vault().join(path)).unwrap();
    }

    /// Replaces the first `old` in a note, which must hold it.
    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) -> &Self {
        let text = self.read(path);
        super::assert_has(&text, old);
        self.write(path, text.replacen(old, new, 1))
    }

    pub fn tick(&self, path: &str, label: &str) -> &Self {
        self.replace(path, &format!("- [ ] {label}"), &format!("- [x] {label}"))
    }

    /// Vault paths of the files below `folder`, sorted, without dot files.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let files = paths_below(&self.vault().join(folder));
        (files.filter(|file| {
            !file
                .file_name()
                .unwrap()
                .as_encoded_bytes()
                .starts_with(b".")
        }))
        .map(|file| relative(&file, &self.vault()))
        .collect()
    }

    /// Every file of the owner's: all but the runner's folder and the trash.
    pub fn owner_files(&self) -> BTreeMap<String, Vec<u8>> {
        let mut files = files_below(&self.vault());
        files.retain(|path, _| !path.starts_with("Automation/") && !path.starts_with(".trash/"));
        files
    }

    pub fn approval_notes(&self) -> Vec<String> {
        self.list("Automation/Approvals")
    }

    pub fn run_notes(&self) -> Vec<String> {
        self.list("Automation/Runs")
    }

    /// Waits for the first approval note, and gives its path.
    #[track_caller]
    pub fn approval_note(&self) -> String {
        wait_for("an approval note", || {
            self.approval_notes().into_iter().next()
        })
    }

    /// The id of the oldest pending approval.
    #[track_caller]
    pub fn pending_id(&self) -> String {
        self.json(&["approvals"])[0]["id"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub fn status(&self) -> String {
        self.try_read("Automation/Status.md").unwrap_or_default()
    }

    /// The binary with a clean environment that names this sandbox.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_vaultrun"));
        command
            .args(args)
            .current_dir(self.root())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap_or_default())
            .env("HOME", self.root())
            .env("VAULTRUN_VAULT", self.vault())
            .env("VAULTRUN_STATE", self.state())
            .env("VAULTRUN_CONFIG", self.config());
        command
    }

    pub fn run(&self, args: &[&str]) -> Finished {
        Finished::of(&mut self.command(args))
    }

    /// Runs a command that must exit with 0.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> Finished {
        self.run(args).exits(0)
    }

    /// Runs a command that must exit with 0, with `--json`.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.ok(&[args, &["--json"]].concat()).json()
    }

    /// What `run --due` does, in this process and by this clock.
    pub fn due_by(&self, clock: Clock) -> Result<Summary, ServiceError> {
        self.due_until(clock, CancellationToken::new())
    }

    pub fn due_until(
        &self,
        clock: Clock,
        stop: CancellationToken,
    ) -> Result<Summary, ServiceError> {
        let (vault, state, config) = (self.vault(), self.state(), self.config());
        let locations = Locations::resolve(Some(&vault), Some(&state), Some(&config)).unwrap();
        let runner = Runner::with_clock(locations, Attendance::Unattended, stop, clock)?;
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build();
        runtime.unwrap().block_on(run_due(&runner))
    }

    #[track_caller]
    pub fn due_in(&self, ahead: SignedDuration) -> Summary {
        self.due_by(Clock::new(move || Timestamp::now() + ahead))
            .unwrap()
    }

    #[track_caller]
    pub fn due_in_days(&self, days: i64) -> Summary {
        self.due_in(SignedDuration::from_hours(24 * days))
    }

    pub fn watch(&self) -> Running {
        Running::start(&mut self.command(&["watch"]))
    }
}

/// The content of every regular file below `root`, by relative path.
pub fn files_below(root: &Path) -> BTreeMap<String, Vec<u8>> {
    (paths_below(root).filter_map(|file| Some((relative(&file, root), fs::read(&file).ok()?))))
        .collect()
}

fn paths_below(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    (walkdir::WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .flatten())
    .filter(|entry| entry.file_type().is_file())
    .map(walkdir::DirEntry::into_path)
}

fn relative(file: &Path, root: &Path) -> String {
    file.strip_prefix(root)
        .unwrap()
        .to_string_lossy()
        .into_owned()
}
