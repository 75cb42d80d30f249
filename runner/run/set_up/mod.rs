//! `set-up`: one request turns a job's plain words into its properties.
//!
//! This is the only way by which a model's text reaches a job note. It is an ordinary change, under
//! a [policy](crate::policy::Policy::setting_up) that opens this one note, and always asks.

mod keys;
mod reading;

use serde_json::Value;

use super::execute::Run;
use super::fill::Setting;
use super::halt::{Halt, failed, infeasible};
use super::{check_job, outside::check_reach};
use crate::catalog::NoteMeta;
use crate::changes::{Edit, View};
use crate::config::Problem;
use crate::config::spelling::fold;
use crate::jobs::Job;
use crate::markdown::{self, Properties, PropertyEdit};
use crate::passes::{Idleness, RunResult};
use crate::providers::Part;
use crate::tools::data;

const ROLE: &str = "You set up a job for a program that works unattended on an Obsidian vault.";
/// The shallowest are named.
const MOST_FOLDERS: usize = 60;

impl Run {
    pub(super) async fn set_up(&self, setting: Setting<'_>) -> Result<RunResult, Halt> {
        let (job, toolbox) = (&self.job, &setting.scope.toolbox);
        let view = toolbox.lock().await.draft().view();
        if !view.contains(&job.path) {
            return Err(infeasible(format!(
                "{} is private, so no model may read it. Write its properties yourself",
                job.path
            )));
        }
        let mut open = keys::proposable(&self.runner.config);
        self.keep_unset(&mut open, &view)?;
        let mut prompt = vec![
            format!(
                "The owner wants this:\n{}",
                view.mask_links(job.body.trim(), &job.path)
            ),
            format!("The vault's folders:\n{}", data::mark(&[], &folders(&view))),
            keys::explain(&open),
        ];
        prompt.extend(setting.revision.map(str::to_owned));
        let (system, prompt) = (
            self.system_for(ROLE, setting.scope).await,
            prompt.join("\n\n"),
        );
        let reply = self
            .ask_once(
                &system,
                vec![Part::Text(prompt)],
                keys::schema(&open),
                setting.began,
            )
            .await?;

        // The owner may have set one in the meantime.
        let text = self.keep_unset(&mut open, &view)?;
        let mut set = keys::read_reply(&open, &reply.value);
        let mut remarks = Vec::new();
        let proposed = self.without_mistakes(&text, &mut set, &mut remarks)?;
        let answer = match set.is_empty() {
            true => {
                "The model proposed no property. Say when the job should run, and on which notes."
                    .to_owned()
            }
            false => reading::describe(&proposed, &self.runner, &view),
        };
        let no_change = set.is_empty();
        if !no_change {
            let edit = Edit::Properties(PropertyEdit {
                set,
                ..PropertyEdit::default()
            });
            let toolbox = &mut *toolbox.lock().await;
            toolbox.draft_mut().edit(&job.path, edit).map_err(failed)?;
        }
        Ok(RunResult {
            answer: Vec::from_iter([answer].into_iter().chain(remarks)).join("\n"),
            model: Some(reply.model.to_string()),
            idleness: no_change.then_some(Idleness::NoChange),
            ..RunResult::default()
        })
    }

    /// Gives the job note as it is now.
    fn keep_unset(&self, open: &mut Vec<keys::OpenKey>, view: &View) -> Result<String, Halt> {
        let path = &self.job.path;
        let text = view.unmask(&view.text(path).map_err(failed)?);
        let meta = NoteMeta::of(path, &text);
        if let Some(error) = meta.frontmatter_error {
            return Err(infeasible(format!(
                "the properties of {path} are not valid YAML ({}). Put its values in quotes, and tick `set-up` again",
                error.message
            )));
        }
        let given = (meta.properties.iter()).filter(|(_, value)| !value.is_null() && *value != "");
        let given: Vec<_> = given.map(|(name, _)| fold(name)).collect();
        open.retain(|key| !given.contains(&fold(key.name)));
        Ok(text)
    }

    /// The job as it would be, once the properties that `check` refuses are taken out of `set`.
    fn without_mistakes(
        &self,
        text: &str,
        set: &mut Properties,
        remarks: &mut Vec<String>,
    ) -> Result<Job, Halt> {
        loop {
            let edit = PropertyEdit {
                set: set.clone(),
                ..PropertyEdit::default()
            };
            let after = markdown::edit_properties(text, &edit).map_err(infeasible)?;
            let problems = match Job::parse(self.job.id, &self.job.path, &after) {
                Err(problems) => problems,
                Ok(job) => {
                    let mut problems = check_job(&job, &self.runner.config);
                    problems.extend(check_reach(&self.runner, &job));
                    problems.extend(keys::excess(&job, set));
                    if problems.is_empty() {
                        return Ok(job);
                    }
                    problems
                }
            };
            let culprit = problems.iter().find_map(|problem| {
                let (key, _) = after.lines().nth(problem.line - 1)?.split_once(':')?;
                Some((set.shift_remove_entry(key.trim())?, problem))
            });
            let Some(((key, value), problem)) = culprit else {
                return Err(self.broken(&problems));
            };
            let value = Value::to_string(&value);
            remarks.push(format!(
                "Left out `{key}` as {value:.200}: {}.",
                problem.cause
            ));
        }
    }

    fn broken(&self, problems: &[Problem]) -> Halt {
        let problems: Vec<_> = (problems.iter())
            .map(|it| it.in_file(&self.job.path))
            .collect();
        failed(format!(
            "With the proposed properties the job would not run: {}. Reword it, and tick `set-up` again",
            problems.join("; ")
        ))
    }
}

fn folders(view: &View) -> String {
    let mut folders = view.folders();
    folders.sort_by_key(|folder| folder.as_str().matches('/').count());
    folders.truncate(MOST_FOLDERS);
    folders.sort();
    Vec::from_iter(folders.iter().map(|folder| folder.as_str())).join("\n")
}
