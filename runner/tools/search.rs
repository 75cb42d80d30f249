//! `search`: the best sections for a query.

use serde::Deserialize;
use serde_json::json;

use super::evidence::Excerpt;
use super::scope::{FOLDER, Scope, WHERE};
use super::shelved::{is_document, shelved_text};
use super::{
    Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox, Vigil,
    evidence,
};
use crate::catalog::{Entry, NoteMeta, Snapshot};
use crate::changes::{DraftError, View, without_placeholders};
use crate::documents::{FileKind, Shelved};
use crate::search::{Corpus, Query};
use crate::vault::VaultPath;

pub(super) static TOOL: Tool = Tool {
    name: "search",
    aliases: &["vault_search", "search_vault", "semantic_search"],
    description: "Find the best sections for words or a \"phrase\".",
    parameters: &[
        Parameter::text("query", "").required(),
        FOLDER,
        WHERE,
        Parameter::integer("limit", ""),
    ],
    offer: Offer::Reading,
    run: ToolFunction::Async(|toolbox, arguments| Box::pin(run(toolbox, arguments))),
};

/// No hit takes fewer bytes, so a page has no room for more of them.
const SMALLEST_HIT: usize = 200;
const SHOWN_TAGS: usize = 8;

#[derive(Deserialize)]
struct Args {
    query: String,
    folder: Option<String>,
    r#where: Option<String>,
    limit: Option<usize>,
}

async fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let args: Args = arguments.parse()?;
    let mut scope = Scope::new(toolbox, &args.folder, &args.r#where)?;
    let view = toolbox.view();
    let documents = scope.files_before_where(is_document);
    let (shelved, unread) = toolbox
        .read_ahead(&documents, scope.file().is_some())
        .await?;
    let corpus = Searchable::new(view, shelved, toolbox.vigil().clone());
    let subject = toolbox.subject();
    // A model has that note already. One that passes it means "for this note", not "in it".
    if toolbox.is_models_call() && scope.file() == subject.as_ref() {
        scope = scope.beyond_file();
    }
    let left_out = subject.filter(|_| scope.file().is_none());
    let limit = args
        .limit
        .unwrap_or(toolbox.limits.hits)
        .min(toolbox.limits.page.div_ceil(SMALLEST_HIT));
    let query = Query {
        text: &args.query,
        limit,
        filter: &|path| Some(path) != left_out.as_ref() && scope.admits(path),
    };
    let found = toolbox
        .services
        .search
        .query(&corpus, &query, &toolbox.payer)
        .await
        .map_err(ToolError::failed)?;

    let mut parts: Vec<String> = found
        .notices
        .into_iter()
        .filter(|notice| toolbox.notify(notice))
        .collect();
    parts.extend(toolbox.report_unread(unread + found.unindexed));
    if !found.absent_words.is_empty() {
        parts.push(format!("In no note: {}.", found.absent_words.join(", ")));
    }
    if scope.file().is_some() {
        parts.push("`folder` names one note, so no other was searched.".to_owned());
    }
    parts.extend(scope.report_unclear(toolbox));
    let mut rows = Vec::new();
    let mut room = toolbox.limits.page;
    for hit in found.hits.iter() {
        if room == 0 {
            parts.push(format!(
                "{} more hits did not fit.",
                found.hits.len() - rows.len()
            ));
            break;
        }
        let id = toolbox.deliver(Excerpt::of(&hit.path, &corpus.view).at(hit.heading.as_deref()));
        let part = evidence::present(
            &id,
            &hit.path,
            hit.heading.as_deref(),
            &[
                (
                    "tags",
                    &hit.tags[..hit.tags.len().min(SHOWN_TAGS)].join(" "),
                ),
                ("also", &hit.other_headings.join(" | ")),
            ],
            &hit.excerpt,
        );
        room = room.saturating_sub(part.len());
        parts.push(part);
        let mut row = json!(hit);
        row["id"] = id.into();
        row["link"] = format!("[[{}]]", hit.path.link_text()).into();
        rows.push(row);
    }
    if rows.is_empty() {
        parts
            .push("Nothing found. Try other or fewer words, without quotes or filters.".to_owned());
    }
    Ok(ToolOutput::new(rows.into(), parts.join("\n")))
}

/// What search may see of a view.
pub(crate) struct Searchable {
    view: View,
    notes: Vec<VaultPath>,
    shelved: Shelved,
    vigil: Vigil,
}

impl Searchable {
    /// Of the files that are not notes, it has those whose text is on the shelf.
    pub(crate) fn new(view: View, shelved: Shelved, vigil: Vigil) -> Self {
        let has_text = |path: &VaultPath| {
            let card = || shelved.card(view.entry(path)?);
            NoteMeta::applies_to(path) || (FileKind::of(path).is_some() && card().is_some())
        };
        let notes = view.files_where(|path| has_text(path) && !view.is_set_aside(path));
        Self {
            view,
            notes,
            shelved,
            vigil,
        }
    }
}

impl Corpus for Searchable {
    fn snapshot(&self) -> &Snapshot {
        self.view.snapshot()
    }

    fn notes(&self) -> &[VaultPath] {
        &self.notes
    }

    fn shelved(&self) -> &Shelved {
        &self.shelved
    }

    fn drafted(&self) -> Vec<VaultPath> {
        self.view.drafted()
    }

    fn text(&self, path: &VaultPath) -> Option<String> {
        let text = match NoteMeta::applies_to(path) {
            true => self.view.text_with_data(path).map(|text| text.to_string()),
            false => shelved_text(&self.view, &self.shelved, path).map(Option::unwrap_or_default),
        };
        match text {
            Err(DraftError::NotFound(_)) => None,
            text => Some(text.unwrap_or_default()),
        }
    }

    fn is_unchanged(&self, path: &VaultPath) -> bool {
        let is_as_listed =
            |entry: &Entry| self.view.vault().stat(&entry.path).ok() == Some(Some(entry.stat));
        self.view.contains(path)
            && (self.view.is_rewritten(path) || self.view.entry(path).is_some_and(is_as_listed))
    }

    fn keep_watch(&self) -> Option<u64> {
        self.vigil.inform(&self.view);
        self.vigil.rules_hold().then(|| self.view.heeded())
    }

    fn own_words(&self, passage: &str) -> String {
        without_placeholders(passage).into_owned()
    }
}
