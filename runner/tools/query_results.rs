//! The results of the queries that stand in a note, for whoever is shown that note.
//!
//! They go beside its text and never into it, so that lines keep their numbers, and nothing that
//! copies or edits the text can take them along.

use std::ops::Range;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::{ToolError, ToolOutput, Toolbox, data};
use crate::markdown::{self, natural_break};
use crate::query::{BaseAddress, EmbeddedQuery, Inquiry, WrittenQuery, set_apart};
use crate::vault::VaultPath;

/// For all the notes that one run reads.
const TIME_FOR_RUN: Duration = Duration::from_secs(60);
const MAX_QUERIES_IN_NOTE: usize = 200;
/// What a model is shown of one note's results.
const SHOWN_BYTES: usize = 12_000;

#[derive(Debug, Serialize)]
pub(super) struct QueryAnswer {
    line: usize,
    query: String,
    /// Markdown, or why there is none.
    result: String,
}

impl Toolbox {
    /// For the queries that start in `part` of the note's text.
    pub(super) fn answer_queries(
        &self,
        note: &VaultPath,
        text: &str,
        part: Range<usize>,
    ) -> Vec<QueryAnswer> {
        let mut queries = EmbeddedQuery::all_in(text);
        queries.retain(|query| part.contains(&query.range.start));
        let answer = |query: &EmbeddedQuery| QueryAnswer {
            line: query.line,
            query: query.label.clone(),
            result: (self.run_embedded(Some(note), query))
                .unwrap_or_else(|it| format!("(Not run: {it}.)")),
        };
        let mut answers: Vec<_> = queries
            .iter()
            .take(MAX_QUERIES_IN_NOTE)
            .map(answer)
            .collect();
        answers.extend(queries.get(MAX_QUERIES_IN_NOTE).map(|next| QueryAnswer {
            line: next.line,
            query: "and below".to_owned(),
            result: format!("(Not run: a note may have {MAX_QUERIES_IN_NOTE} queries.)"),
        }));
        answers
    }

    /// The one note that the run is about, where it is now.
    pub(super) fn own_note(&self) -> Option<VaultPath> {
        let view = self.view();
        view.file(view.follow(self.about.as_ref()?)).cloned()
    }

    /// For a `.base` file that is read.
    pub(super) fn answer_base(&self, file: &VaultPath, view: Option<&str>) -> QueryAnswer {
        let address = BaseAddress::of(file.as_str(), view);
        QueryAnswer {
            line: 1,
            query: address.to_string(),
            result: self
                .base_from(address, None)
                .unwrap_or_else(|it| format!("(Not run: {it}.)")),
        }
    }

    /// A view that a job embeds, as markdown. It is seen from the run's note.
    pub(crate) fn base_view(&self, address: BaseAddress) -> Result<String, ToolError> {
        self.base_from(address, self.own_note())
    }

    /// A query block in the job's own text, as markdown. It too is seen from the run's note.
    pub(crate) fn block_result(&self, block: &EmbeddedQuery) -> Result<String, ToolError> {
        self.run_embedded(self.own_note().as_ref(), block)
    }

    fn base_from(
        &self,
        address: BaseAddress,
        this: Option<VaultPath>,
    ) -> Result<String, ToolError> {
        let view = self.view();
        let inquiry = Inquiry::new(&view, self.now().clone()).seen_from(this);
        let result = WrittenQuery::BaseFile(address).run(&inquiry);
        Ok(result.map_err(ToolError::failed)?.markdown())
    }

    /// What a model gets below `part` of the note's text. Empty if that holds no query.
    pub(crate) fn results_below(&self, note: &VaultPath, text: &str, part: Range<usize>) -> String {
        present(note, &self.answer_queries(note, text, part))
    }

    /// `part` as Obsidian shows it, each result in its query's place, for an answer with no model.
    pub(crate) fn with_results(
        &self,
        note: &VaultPath,
        text: &str,
        part: Range<usize>,
    ) -> Result<String, ToolError> {
        let mut replacements = Vec::new();
        for query in EmbeddedQuery::all_in(text) {
            if !part.contains(&query.range.start) {
                continue;
            }
            let mut result = (self.run_embedded(Some(note), &query))
                .map_err(|error| ToolError::Failed(format!("{note}: {error}")))?;
            let end = query.range.end.min(part.end);
            if !query.is_inline() {
                result = set_apart(&text[..query.range.start], &result, &text[end..]);
            }
            replacements.push((query.range.start - part.start..end - part.start, result));
        }
        Ok(markdown::splice(&text[part], replacements))
    }

    fn run_embedded(
        &self,
        this: Option<&VaultPath>,
        query: &EmbeddedQuery,
    ) -> Result<String, ToolError> {
        let used = Duration::from_micros(self.query_micros.load(Ordering::Relaxed));
        if used > TIME_FOR_RUN {
            let cause = "the queries in this run's notes have had their 60 seconds";
            return Err(ToolError::failed(cause));
        }
        let (view, start) = (self.view(), Instant::now());
        let inquiry = Inquiry::new(&view, self.now().clone()).seen_from(this.cloned());
        let result = query.run(&inquiry);
        (self.query_micros).fetch_add(start.elapsed().as_micros() as u64, Ordering::Relaxed);
        result.map_err(ToolError::failed)
    }
}

/// Puts the answers between a page of a file and its hint at the next.
pub(super) fn add_answers(output: &mut ToolOutput, file: &VaultPath, answers: &[QueryAnswer]) {
    let end = data::blocks(&output.text).last().map(|it| it.range.end);
    (output.text).insert_str(end.unwrap_or(output.text.len()), &present(file, answers));
    output.value["queries"] = serde_json::json!(answers);
}

/// Starts on a line of its own. Short results are whole, and long ones share the room that is left.
fn present(note: &VaultPath, answers: &[QueryAnswer]) -> String {
    if answers.is_empty() {
        return String::new();
    }
    let mut lengths: Vec<usize> = answers.iter().map(|it| it.result.len()).collect();
    lengths.sort_unstable();
    let (mut left, mut share) = (SHOWN_BYTES, 0);
    for (place, length) in lengths.iter().enumerate() {
        share = left / (lengths.len() - place);
        left -= share.min(*length);
    }
    let one = |QueryAnswer {
                   line,
                   query,
                   result,
               }: &QueryAnswer| {
        let (shown, rest) = result.split_at(natural_break(result, share.max(1)));
        let gap = if result.contains('\n') { "\n" } else { " " };
        let cut = match rest.lines().count() {
            0 => String::new(),
            lines => format!("\n({lines} more lines; `query` gives them.)"),
        };
        format!("Line {line}, {query}:{gap}{}{cut}", shown.trim_end())
    };
    let results: Vec<String> = answers.iter().map(one).collect();
    format!(
        "\nWhat its queries show now. This is not in the file:\n{}",
        data::mark(&[("results", note.as_str())], &results.join("\n\n"))
    )
}
