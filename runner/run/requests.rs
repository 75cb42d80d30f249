//! `take-requests`: each open `@agent` line of a note is the owner's instruction for one conversation.
//!
//! What the runner writes cannot be such a line: answers are made inert, and a change that adds one waits
//! for approval. What a stranger wrote can, so clippings are left out.

use std::time::Instant;

use super::execute::Run;
use super::halt::{Halt, failed};
use super::template::TemplateScope;
use crate::catalog::NoteMeta;
use crate::changes::{DraftError, Edit, View};
use crate::jobs::Requests;
use crate::markdown;
use crate::passes::{Ending, RunResult};
use crate::tools::Toolbox;
use crate::vault::VaultPath;

const MOST_IN_A_RUN: usize = 10;
/// Stands for an empty answer, so that the request is not asked again.
const NO_ANSWER: &str = "No answer.";
/// The Web Clipper's folder and tag.
const CLIPPINGS: &str = "clippings";
/// Where clippers put the page's address.
const ADDRESS_PROPERTIES: [&str; 2] = ["source", "url"];

impl Run {
    /// As [`Self::answer`], once for each open request, which is the template's `input`.
    pub(super) async fn answer_requests(
        &self,
        scope: &TemplateScope,
        skills: &str,
        revision: Option<&str>,
        mut is_resumed: bool,
        began: Instant,
    ) -> Result<RunResult, Halt> {
        let Some(note) = &scope.note else {
            return Err(failed(
                "`take-requests` needs a note. Give the job `for-each`, or run it with --note",
            ));
        };
        let mut total = RunResult::default();
        for answered in 0.. {
            let mut toolbox = scope.toolbox.lock().await;
            let input = match is_resumed {
                true => None,
                false => match self.next_request(note, &mut toolbox).map_err(failed)? {
                    None => break,
                    request => request,
                },
            };
            if answered == MOST_IN_A_RUN {
                total.ending = Ending::Limited(format!(
                    "a run answers {MOST_IN_A_RUN} requests; edit the note for the rest to be answered"
                ));
                break;
            }
            let start = toolbox.draft().savepoint();
            drop(toolbox);
            let asking = TemplateScope {
                input,
                input_is_data: false,
                ..scope.clone()
            };
            let ended = self
                .answer(&asking, skills, revision, is_resumed, began)
                .await;
            is_resumed = false;
            let toolbox = &mut *scope.toolbox.lock().await;
            let result = match ended {
                // The answers so far are paid for.
                Err(Halt::Ended(result)) if answered > 0 => {
                    toolbox.draft_mut().roll_back(start);
                    total.ending = Ending::Limited(result.problem().unwrap_or_default());
                    break;
                }
                ended => ended?,
            };
            let goes_on = match result.ending {
                Ending::Done => put_answer(note, &result.answer, toolbox)?,
                _ => !result.answer.is_empty() && put_answer(note, &result.answer, toolbox)?,
            };
            total = total.followed_by(result);
            if !goes_on {
                break;
            }
        }
        Ok(total)
    }

    /// The first open request as a model may see it. The toolbox keeps it as it is written.
    fn next_request(
        &self,
        note: &VaultPath,
        toolbox: &mut Toolbox,
    ) -> Result<Option<String>, DraftError> {
        let view = toolbox.draft().view();
        let path = view.follow(note);
        let first = |view: &View| {
            let text = view.text(path)?;
            Ok::<_, DraftError>(
                markdown::open_requests(&text)
                    .first()
                    .map(ToString::to_string),
            )
        };
        let is_owners = view
            .entry(path)
            .is_some_and(|entry| !entry.is_runners_own());
        if !path.is_note() || !is_owners {
            return Ok(None);
        }
        let Some(request) = first(&view)? else {
            return Ok(None);
        };
        if self.job.requests != Requests::Anywhere && is_clipping(path, &*view.meta(path)?) {
            toolbox.notify(&format!(
                "A request in {path} was not taken, since a clipping's lines may be a stranger's. Ask in a \
                 note of your own and link to it, or set `take-requests` to `anywhere`."
            ));
            return Ok(None);
        }
        toolbox.request = toolbox
            .draft_mut()
            .as_output(|draft| first(&draft.view()))?;
        Ok(Some(request))
    }
}

/// False if the request is gone, as it is when the owner has typed on.
fn put_answer(note: &VaultPath, answer: &str, toolbox: &mut Toolbox) -> Result<bool, Halt> {
    let view = toolbox.draft().view();
    let path = view.follow(note);
    let edit = Edit::Answer {
        request: toolbox.request.take().unwrap_or_default(),
        text: match view.unmask(answer) {
            answer if answer.is_empty() => NO_ANSWER.to_owned(),
            answer => markdown::inert(&answer),
        },
    };
    match toolbox
        .draft_mut()
        .as_output(|draft| draft.edit(path, edit))
    {
        Ok(_) => Ok(true),
        Err(DraftError::Edit { .. } | DraftError::NotFound(_)) => {
            toolbox.notify(&format!(
                "A request in {path} changed while it was answered, so that answer is only here."
            ));
            Ok(false)
        }
        Err(cause) => Err(failed(format!(
            "The answer could not go to {path}: {cause}"
        ))),
    }
}

fn is_clipping(path: &VaultPath, meta: &NoteMeta) -> bool {
    let mut labels = (path.folder().split('/')).chain(meta.tags.iter().map(String::as_str));
    let is_address = |name: &&str| {
        markdown::property(&meta.properties, name)
            .is_some_and(|(_, it)| it.to_string().contains("://"))
    };
    labels.any(|label| label.eq_ignore_ascii_case(CLIPPINGS))
        || ADDRESS_PROPERTIES.iter().any(is_address)
}
